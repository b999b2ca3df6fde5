import json
import signal
import subprocess
import sys

import pytest

from support.agent import Site
from support.broker import Broker, free_port
from support.servers import ModbusDevice, WebServer, certificate, words

SECRET = "s3cr3t-t0ken"
MAPPED = """
[[inputs]]
type = "json"
topic = "gw/+/up"
readings = "body.log"
time_format = "%d.%m.%Y %H:%M"
scale = { c2h2 = 0.1 }
fields = { transformer = "head.item", time = "head.at", h2 = "ch.a", c2h2 = "ch.b" }

[[inputs]]
type = "topics"
names = { h2 = "AI_1" }
"""


@pytest.fixture
def broker(program, tmp_path):
    with Broker(program("mosquitto"), tmp_path) as running:
        yield running


def findings(result, check):
    return [found for found in map(json.loads, result.stdout.splitlines()) if found["check"] == check]


def test_every_input_is_tried_and_nothing_is_stored_or_published(broker, tmp_path):
    watcher = broker.client("#")
    with ModbusDevice(words("f", 12.5)) as device:
        modbus = f'type = "modbus"\ntransformer = "M"\nhost = "127.0.0.1"\nport = {device.port}\ntimeout_s = 60'
        site = Site(tmp_path, broker.port, tables=f"{MAPPED}\n[[inputs]]\n{modbus}\nprofile.registers.h2 = 0")
        result = site.cli("check", "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    read = [found["readings"][0]["gases"] for found in findings(result, "sample") + findings(result, "poll")]
    assert read == [{"h2": 40.2, "c2h2": 0.5}, {"h2": 40.2}, {"h2": 12.5}]
    watcher.publish("last", {"last": 1})
    watcher.expect("last")
    assert len(watcher.messages) == 1 and not site.data_dir.exists()


def test_without_a_broker_it_fails_and_still_shows_the_sample(tmp_path):
    result = Site(tmp_path, free_port()).cli("check")
    assert result.returncode == 1 and "FAILED broker" in result.stdout and "h2 40.2" in result.stdout
    assert "Traceback" not in result.stderr


def test_a_bad_plugin_table_exits_2_with_its_key(tmp_path):
    result = Site(tmp_path, free_port(), tables='[[inputs]]\ntype = "json"\ntopik = "a"').cli("check")
    assert (result.returncode, result.stderr) == (2, "dgawatch: inputs.0.topik: unknown key\n")


def test_one_message_needs_no_broker(tmp_path):
    site, file = Site(tmp_path, free_port()), tmp_path / "message.json"
    file.write_text('{"time": "2099-01-01T00:00:00Z", "H2": "40,2", "co": 65535}')
    result = site.cli("check", "--message", f"@{file}")
    assert result.returncode == 0
    assert all(text in result.stdout for text in ("h2 40.2", "ahead of this box", "counts as no value: co"))
    result = site.cli("check", "--message", "\x1b[2Joffline")
    assert result.returncode == 2 and "not JSON" in result.stdout and "\x1b" not in result.stdout


def test_listening_shows_each_message_or_why_not(broker, tmp_path):
    monitor = broker.client()
    monitor.publish("dga/T1/reading", {"Hydrogen": 40}, retain=True)
    command = [sys.executable, "-m", "dgawatch", "check", "-c", Site(tmp_path, broker.port).file, "--listen", "--json"]
    with subprocess.Popen([*command, "--topic", "#", "--seconds", "120"], stdout=subprocess.PIPE) as process:
        lines = map(json.loads, process.stdout)
        retained = next(found for found in lines if found["check"] == "retained")
        monitor.publish_all([("dga/T2/reading", "offline"), ("plant/T3", {"h2": 1})])
        garbled, astray = next(lines), next(lines)
        process.send_signal(signal.SIGINT)
    assert retained["readings"][0]["gases"] == {"h2": 40} and process.returncode == 0
    assert garbled["topic"] == "dga/T2/reading" and garbled["problem"].startswith("not JSON")
    assert astray["problem"] == "no input reads this topic"


def test_hearing_nothing_is_a_failure(broker, tmp_path):
    result = Site(tmp_path, broker.port).cli("check", "--listen", "--seconds", 0.1)
    assert result.returncode == 1 and "nothing came" in result.stdout


def test_logins_are_tried_and_never_shown(program, tmp_path):
    users = tmp_path / "users"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "box", SECRET], check=True, capture_output=True)
    with (
        Broker(program("mosquitto"), tmp_path, f"password_file {users}", anonymous=False) as broker,
        WebServer() as web,
    ):
        hook = f'[[notifiers]]\ntype = "webhook"\nurl = "{web.url}/{SECRET}"\nheaders.Authorization = "{SECRET}"'
        site = Site(tmp_path, broker.port, mqtt={"username": "box", "password": SECRET}, tables=hook)
        good = site.cli("check", "--notify")
        web.status, site.mqtt["username"] = 401, "other"
        site.write()
        bad = site.cli("check", "--notify")
    assert good.returncode == 0 and [event["test"] for event in web.accepted] == [True]
    assert bad.returncode == 1 and "Not authorized" in bad.stdout and "HTTP 401" in bad.stdout
    assert SECRET not in good.stdout + good.stderr + bad.stdout + bad.stderr


def test_a_broker_that_is_not_trusted_fails(tmp_path):
    context, _ = certificate(tmp_path)
    with WebServer(tls=context) as server:
        result = Site(tmp_path, int(server.url.rpartition(":")[2]), mqtt={"tls": True}).cli("check")
    assert result.returncode == 1 and "certificate verify failed" in result.stdout
