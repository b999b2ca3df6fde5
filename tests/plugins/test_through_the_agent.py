"""Each input and notifier through `dgawatch run`, a real Mosquitto and real servers."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from dgawatch.plugins import load_inputs, load_notifiers
from dgawatch.readings import GASES, HOUR, iso
from dgawatch.settings.loading import load_settings
from dgawatch.storage import journal
from dgawatch.storage.database import FILE_NAME, open_to_write
from support.agent import Site
from support.broker import Broker, wait_for
from support.servers import MailServer, ModbusDevice, WebServer, words

DOCS = Path(__file__).resolve().parents[2] / "docs"
SECRET = "s3cr3t-t0ken"
HEALTHY = dict(zip(GASES, (40.2, 22.8, 0.5, 6.1, 12.4, 310.0, 3300.0)))
ARCING = HEALTHY | {"h2": 900.0, "ch4": 160.0, "c2h2": 700.0, "c2h4": 300.0}


@pytest.fixture
def broker(program, tmp_path):
    with Broker(program("mosquitto"), tmp_path) as running:
        yield running


def discharge():
    """Stamps and gases of three quiet days and then an arc, ending now."""
    start = int(time.time()) - 76 * HOUR
    for hour in range(76):
        gases = HEALTHY if hour < 72 else ARCING
        yield (
            start + hour * HOUR,
            {gas: round(ppm * (1 + (hour * 7 + i) % 5 / 200), 2) for i, (gas, ppm) in enumerate(gases.items())},
        )


def test_mapped_json_gas_topics_and_modbus_give_the_same_status(broker, tmp_path):
    now = int(time.time())
    room = broker.client("dgawatch/#")
    with ModbusDevice([*words("f", *HEALTHY.values()), *words("I", now)]) as device:
        registers = ", ".join(f"{key} = {2 * i}" for i, key in enumerate((*GASES, "time")))
        tables = f"""
            [[inputs]]
            type = "json"
            topic = "gateway"
            fields = {{ transformer = "head.item", time = "head.at" }}
            [[inputs]]
            type = "topics"
            [[inputs]]
            type = "modbus"
            transformer = "polled"
            host = "127.0.0.1"
            port = {device.port}
            every_s = 0.3
            timeout_s = 60
            profile.registers = {{ {registers} }}
        """
        with Site(tmp_path, broker.port, tables=tables) as site:
            parts = [(f"dga/parts/{gas.upper()}", {"value": ppm, "time": now}) for gas, ppm in HEALTHY.items()]
            room.publish_all(parts[:3])
            # Messages are taken in order: once this one shows, the first three parts are stored.
            room.publish("gateway", {"head": {"item": "mapped", "at": now * 1000}, "dga": HEALTHY})
            room.expect(f"{site.root}/mapped/status", gases=HEALTHY, time=iso(now))
            site.kill()
            room.publish_all(parts[3:])
            site.start()
            for name in ("parts", "polled"):
                room.expect(f"{site.root}/{name}/status", gases=HEALTHY, time=iso(now))
            polls = len(device.requests)
            wait_for(lambda: len(device.requests) > polls + 1)
            assert site.count() == 3


def test_what_can_be_read_of_a_bad_message_is_kept(broker, tmp_path):
    room, now = broker.client("dgawatch/#"), int(time.time())
    with Site(tmp_path, broker.port) as site:
        batch = [{"time": now - HOUR, "h2": "garbled"}, {"time": now, **HEALTHY}]
        bad = [b"[" * 100_000, b" " * 3_000_000, json.dumps(batch)]
        room.publish_all(("dga/T1/reading", payload) for payload in bad)
        room.expect(f"{site.root}/T1/status", gases=HEALTHY)
        assert (site.count(), site.count("rejects")) == (1, 3)
    assert all(reason in site.log_file.read_text() for reason in ("nested more than", "limit", "reading 1 of 2"))


def test_a_dead_notifier_delays_nothing_and_catches_up_after_a_restart(broker, tmp_path):
    room = broker.client("dgawatch/#")
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        WebServer(503) as failing,
        WebServer() as second,
        MailServer() as mail,
    ):
        tables = f"""
            [[notifiers]]
            type = "webhook"
            name = "mute"
            url = "http://127.0.0.1:{mute.getsockname()[1]}/{SECRET}"
            timeout_s = 300
            [[notifiers]]
            type = "webhook"
            name = "failing"
            url = "{failing.url}/{SECRET}"
            headers.Authorization = "{SECRET}"
            [[notifiers]]
            type = "webhook"
            name = "second"
            url = "{second.url}"
            from_reminder = 1
            [[notifiers]]
            type = "email"
            host = "127.0.0.1"
            port = {mail.port}
            from = "box@example.org"
            to = "duty@example.org"
            min_severity = "fault"
        """
        with Site(tmp_path, broker.port, tables=tables) as site:
            room.publish_all(("dga/T1/reading", {"time": stamp, **gases}) for stamp, gases in discharge())
            site.settle(76)
            alarm = room.expect(f"{site.root}/events", alarm="gassing")
            wait_for(lambda: any(alarm["message"] in " ".join(m.get_content().split()) for _, m in mail.letters))
            wait_for(lambda: len(failing.requests) > 1, what="a retry")
            shown = site.get("/health")[1] + site.get("/metrics")[1] + site.cli("status").stdout
            site.kill()
            failing.status = 204
            site.start()
            wait_for(lambda: alarm in failing.accepted)
    assert not second.requests
    stored = b"".join(file.read_bytes() for file in site.data_dir.rglob("*") if file.is_file())
    assert "HTTP 503" in site.log_file.read_text()
    assert SECRET not in f"{site.log_file.read_text()}{shown}{room.messages}{stored}"


def test_an_unacknowledged_fault_is_sent_again_and_then_to_the_second_contact(broker, tmp_path):
    with WebServer() as first, WebServer() as second:
        tables = f"""
            [[notifiers]]
            type = "webhook"
            url = "{first.url}"
            [[notifiers]]
            type = "webhook"
            name = "second"
            url = "{second.url}"
            from_reminder = 2
        """

        def reminders(server, name):
            return [e["reminder"] for e in server.accepted if e["transformer"] == name and e["alarm"] == "gassing"]

        with Site(tmp_path, broker.port, tables=tables) as site:
            for name in ("heeded", "ignored"):
                messages = ((f"dga/{name}/reading", {"time": stamp, **gases}) for stamp, gases in discharge())
                broker.client().publish_all(messages)
            site.settle(152)
            assert site.cli("ack", "heeded").returncode == 0
            with closing(open_to_write(site.data_dir / FILE_NAME)) as db:  # half an hour passes, twice
                journal.append(db, [journal.tick(int(time.time()), 1801, listening=True)] * 2)
            wait_for(lambda: 2 in reminders(first, "ignored") and reminders(second, "ignored"))
    assert reminders(first, "ignored")[-3:] == [0, 1, 2] and reminders(second, "ignored") == [2]
    assert set(reminders(first, "heeded")) == {0} and not reminders(second, "heeded")


def test_numeric_points(broker, tmp_path):
    room = broker.client("dgawatch/#")

    def point(name, key):
        topic = f"dgawatch/north/{name}/points/{key}"
        return [int(message.payload) for message in list(room.messages) if message.topic == topic]

    service = {"tick_s": 0.2, "heartbeat_s": 0.2}
    with Site(tmp_path, broker.port, mqtt={"points": True}, service=service, tables="[transformers.unseen]"):
        room.publish("dga/well/reading", {"time": int(time.time()), **HEALTHY})
        room.publish_all(("dga/arcing/reading", {"time": stamp, **gases}) for stamp, gases in discharge())
        for name, values in {"unseen": (-1, 0), "well": (0, 1), "arcing": (3, 1)}.items():
            wait_for(lambda n=name, v=values: (*point(n, "severity")[-1:], *point(n, "quality")[-1:]) == v, what=name)
        wait_for(lambda: len(set(point("unseen", "heartbeat"))) > 1, what="a heartbeat that counts")
    assert 0 not in point("unseen", "severity")


def test_the_plugin_page_s_example_installs_and_runs(broker, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    files = dict(re.findall(r"`([\w/.]+)`:\n\n```\w+\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL))
    tables = files.pop("site.toml")
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", installed, source], check=True)
    site, book = Site(tmp_path, broker.port, tables=tables), tmp_path / "logbook.txt"
    site.start(env={"PYTHONPATH": os.pathsep.join(filter(None, [str(installed), os.environ.get("PYTHONPATH")]))})
    try:
        lines = ["garbled", f"T1;{10**30};1;1", *(f"T1;{t};{g['h2']};{g['c2h2']}" for t, g in discharge())]
        broker.client().publish_all(("rtu/lines", line) for line in lines)
        wait_for(lambda: book.exists() and re.search("T1 (fault|danger) .*cetylene", book.read_text()))
    finally:
        site.kill()
    assert site.count("rejects") == 2


@pytest.mark.parametrize("page", ["inputs.md", "notifiers.md"])
def test_the_manual_s_examples_load(page, tmp_path, monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", SECRET)
    monkeypatch.setenv("HOOK_AUTHORIZATION", SECRET)
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "site.toml").write_text(example)
        settings = load_settings(tmp_path / "site.toml")
        inputs = load_inputs(settings)
        assert all(inputs.decode(*sampler.sample(0), 0) for sampler in inputs.samplers)
        assert len(load_notifiers(settings)) == example.count("[[notifiers]]")
