"""Starting, stopping, reloading and breaking down."""

import socket
from contextlib import suppress

import pytest

from dgawatch.readings import iso
from dgawatch.service.publisher import WINDOW
from dgawatch.storage.database import FILE_NAME
from support.broker import free_port, wait_for
from support.field import START, Relay, arcing, command, events, healthy, journalled, messages


@pytest.fixture
def systemd(tmp_path_factory):
    """The environment that systemd gives a service, and a function for what has been said to it since last asked."""
    path = str(tmp_path_factory.mktemp("sd") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(path)
        listener.setblocking(False)

        def said():
            lines = []
            with suppress(BlockingIOError):
                while True:
                    lines.append(listener.recv(100).decode())
            return lines

        yield {"NOTIFY_SOCKET": path, "WATCHDOG_USEC": "200000"}, said


def test_sigterm_finishes_the_work_in_hand_and_says_goodbye(broker, site, systemd):
    env, said = systemd
    site.start(env=env)
    room = broker.client(f"{site.root}/#")
    room.expect(f"{site.root}/agent", online=True, ok=True)
    assert wait_for(said)[0] == "READY=1" and wait_for(said)[0] == "WATCHDOG=1"
    second = site.cli("run")
    assert second.returncode == 2 and "another agent is already running" in second.stderr
    journalled(site.data_dir, arcing())
    assert site.stop() == 0
    assert site.count() == len(arcing()) and not site.count("journal") and not site.count("outbox")
    room.expect(f"{site.root}/agent", online=False, problems=["the agent was stopped"])
    assert room.on(f"{site.root}/events") == events(site) != []
    shown = site.cli("status").stdout
    assert "NOT RUNNING" in shown and "not commissioned" in shown


def test_the_agent_does_not_load_rich(site):
    site.start(patch="import atexit, sys; atexit.register(lambda: print('loaded', *sys.modules, file=sys.stderr))")
    site.get("/")
    site.stop()
    loaded = site.log_file.read_text().splitlines()[-1].split()
    assert "numpy" in loaded and not {"rich", "sklearn", "scipy", "pandas"} & set(loaded)


def test_sighup_applies_a_good_site_file_and_refuses_a_bad_one_whole(broker, site):
    site.start()
    room = broker.client(f"{site.root}/#")
    moved = '[[inputs]]\ntype = "json"\ntopic = "plant/{transformer}/gas"\n'
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = site.console["port"]
        for n, (key, change) in enumerate(
            [
                ("voltage", {"tables": moved + "[transformers.T1]\nvoltage = 1"}),
                ("model.npz", {"tables": moved + '[forecast]\nmodel = "model.npz"'}),
                ("cannot listen", {"tables": moved, "console": {"port": taken.getsockname()[1]}}),
                ("takes a restart", {"console": {"port": port}, "top": 'data_dir = "other"'}),
            ]
        ):
            vars(site).update(change)
            site.reload()
            assert key in wait_for(lambda n=n: site.logged("reload_refused")[n:])[0]["reason"]
            assert site.problem(key)["ok"]
    room.publish(*messages(healthy())[0])
    site.settle(1)

    site.top, site.tables = "", moved + "[transformers.T1]\nvoltage_kv = 220"
    site.reload()
    wait_for(lambda: len(site.logged("subscribed")) == 2)
    room.expect(f"{site.root}/T1/status", commissioned=True)
    room.publish(*messages(healthy())[1])
    room.publish("plant/T1/gas", messages(healthy())[2][1])
    site.settle(2)
    assert site.count() == 2 and not site.count("rejects"), "the old subscription lives on in the session"
    assert site.health()["problems"] == []


def test_a_broker_that_a_reload_leaves_is_not_left_saying_online(broker, site):
    site.start()
    room = broker.client(f"{site.root}/agent")
    room.expect(f"{site.root}/agent", online=True)
    site.mqtt["port"] = free_port()
    site.reload()
    room.expect(f"{site.root}/agent", timeout=20, online=False)


class OneWay(Relay):
    """Once stalled, it loses the broker's answers."""

    stalled = False

    def _copy(self, source, sink, from_client):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if from_client or not self.stalled:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def test_a_goodbye_that_is_stuck_behind_a_backlog_leaves_it_to_the_will(broker, site):
    room = broker.client(f"{site.root}/agent")
    with OneWay(broker.port) as relay:
        site.mqtt["port"] = relay.port
        site.start(patch="from dgawatch.service.loop import Loop; Loop.drain.__defaults__ = (lambda: True, 1)")
        room.expect(f"{site.root}/agent", online=True)
        relay.stalled = True
        journalled(site.data_dir, [healthy(f"T{n}", days=1)[0] for n in range(2 * WINDOW)])
        site.settle(2 * WINDOW)
        assert site.stop() == 0
        room.expect(f"{site.root}/agent", timeout=20, online=False)


POISON = """
import time
from dgawatch.engine import Engine
step = Engine.step
def poisoned(self, entry):
    if getattr(entry, "transformer", "") == "poison":
        time.sleep(1000)
    return step(self, entry)
Engine.step = poisoned
"""


def test_a_stuck_engine_fails_health_and_the_watchdog_and_its_cause_is_passed_over(broker, site, systemd):
    env, said = systemd
    site.service["stuck_s"] = 2
    site.start(env=env, patch=POISON)
    room = broker.client(f"{site.root}/agent")
    room.publish("dga/poison/reading", {"time": iso(START), "h2": 1})
    room.publish_all(messages(healthy(days=1)))
    assert not site.problem("stuck")["ok"]
    said()
    assert site.process.wait(60) == 1
    assert len(said()) <= 1
    room.expect(f"{site.root}/agent", online=False, problems=["the broker lost the agent"])
    del site.service["stuck_s"]
    site.start(patch=POISON)
    site.settle(6)
    with site.store() as store:
        assert [(reject.topic, "hung" in reject.reason) for reject in store.rejects()] == [("dga/poison/reading", True)]


def test_a_dead_thread_fails_health_and_ends_the_agent(broker, site):
    site.service["stuck_s"] = 2
    site.tables = f'[[notifiers]]\ntype = "webhook"\nurl = "http://127.0.0.1:{free_port()}/"'
    site.start(patch="from dgawatch.plugins import Notifier; Notifier.wants = None")
    broker.client().publish_all([*messages(healthy(days=1)), (f"{site.root}/command", command("test_alarm"))])
    assert not site.problem("notifier webhook thread has died")["ok"]
    assert site.process.wait(60) == 1


FAILING = """
from dgawatch.forecasting.forecaster import Forecaster
forecast = Forecaster.forecast
def failing(self, series, *more, **named):
    return 1 / 0 if series.median[-1, 5] > 900 else forecast(self, series, *more, **named)
Forecaster.forecast = failing
"""


def test_one_transformers_exception_stops_no_other(broker, site):
    site.start(patch=FAILING)
    bad = [(topic, payload | {"co": payload["co"] + 800}) for topic, payload in messages(healthy("T2", days=45))]
    broker.client().publish_all(sent for pair in zip(bad, messages(arcing())) for sent in pair)
    wait_for(lambda: any(event["alarm"] == "gassing" for event in events(site, "T1")))
    assert any("ZeroDivisionError" in line.get("exception", "") for line in site.logged("rejected"))
    assert site.health()["ok"]


def test_damage_found_while_running_stops_the_agent_with_the_way_to_recover(broker, site):
    site.start()
    journalled(site.data_dir, healthy(days=100))
    site.settle(600)
    site.stop()
    path = site.data_dir / FILE_NAME
    with site.store() as store:
        (page,) = store.db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'days'").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    # As for a database too large to be checked whole before the start.
    site.start(patch="from dgawatch.storage import database; database.CHECKED_AT_ONCE_BYTES = 0")
    site.problem("is damaged")
    broker.client().publish_all(messages(healthy(days=101)[600:]))
    assert site.process.wait(90) == 2
    assert "dgawatch restore" in site.log_file.read_text().splitlines()[-1] and not site.count("rejects")
