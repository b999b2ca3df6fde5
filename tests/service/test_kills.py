"""kill -9 at seeded moments, against a real Mosquitto."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from dgawatch.readings import DAY
from dgawatch.simulation.substation import DAYS, substation
from dgawatch.storage import journal
from support.agent import Site
from support.broker import Broker, wait_for
from support.field import START, arcing, events, first_copies, healthy, journalled, messages

KILLS = 200
STAGES = ("starting", "receiving", "stored", "analysed", "analysed")

# Each agent is forked from a process that has done the imports, which would otherwise be nearly all of the test's time.
FORKER = """
import os, pathlib, sys
from dgawatch.service.agent import Agent
from dgawatch.service.supervising import supervise
from dgawatch.settings.loading import load_settings
load = lambda: load_settings(pathlib.Path(sys.argv[1]))
Agent(load())
for _ in sys.stdin:
    if not (pid := os.fork()):
        os._exit(supervise(load))
    print(pid, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


@contextmanager
def forker(site):
    """Gives a context manager within which an agent runs, and at whose end it is killed."""
    command, pipe = [sys.executable, "-c", FORKER, site.file], subprocess.PIPE
    with (
        site.log_file.open("ab") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, bufsize=0) as parent,
    ):

        @contextmanager
        def agent():
            parent.stdin.write(b"\n")
            pid = int(parent.stdout.readline())
            try:
                yield
            finally:
                os.kill(pid, signal.SIGKILL)
            assert int(parent.stdout.readline()) == -signal.SIGKILL

        yield agent


def interrupt(site, monitor, share, stage):
    """Publish, and return as soon as the agent reaches this stage. A delay would not find it on a loaded machine."""
    with site.store() as store:
        before, deadline = journal.last_position(store.db), time.monotonic() + 90
        monitor.publish_all(share)
        while stage in ("stored", "analysed"):
            if journal.last_position(store.db) > before and (stage == "stored" or not journal.backlog(store.db)):
                return
            assert time.monotonic() < deadline
            time.sleep(0.0005)


def outcome(site):
    with site.store() as store:
        names = store.watched()
        return {
            "readings": [
                (k.reading.transformer, k.reading.time, k.reading.ppm, k.flag) for n in names for k in store.readings(n)
            ],
            "days": [repr(day) for name in names for day in store.days(name)],
            "forecasts": [store.forecast(name) for name in names],
            "statuses": store.statuses(),
            "events": events(site),
            "rejects": [reject.excerpt for reject in store.rejects()],
        }


def test_two_hundred_kills_change_nothing(program, tmp_path):
    chance = random.Random(7)
    sent = messages(substation(START + DAYS * DAY), *(arcing(f"A{n}", start=START + n * 9 * DAY) for n in range(8)))
    for n in range(40):
        sent.insert(chance.randrange(len(sent)), ("dga/sim-healthy/reading", f"garbled {n}"))
    readings = len(sent) - 40
    fixed = {"service": {"tick_s": 1e6}, "console": {"enabled": False}}

    with Broker(program("mosquitto"), tmp_path) as broker, Site(tmp_path / "calm", broker.port, **fixed) as calm:
        broker.client().publish_all(sent)
        calm.settle(readings)
        calm.stop()
    expected = outcome(calm)
    assert {event["alarm"] for event in expected["events"]} >= {"gassing", "monitor"}

    with (
        Broker(program("mosquitto"), tmp_path, persistence=True) as broker,
        Site(tmp_path / "rough", broker.port, **fixed) as site,
    ):
        site.kill()
        room, monitor = broker.client(f"{site.root}/events", client_id="control-room"), broker.client()
        caught = Counter()
        with forker(site) as agent:
            for kill in range(KILLS):
                share = sent[kill * len(sent) // KILLS : (kill + 1) * len(sent) // KILLS]
                stage, started = chance.choice(STAGES), len(site.logged("subscribed"))
                with agent():
                    if stage != "starting":
                        wait_for(lambda started=started: len(site.logged("subscribed")) > started)
                    interrupt(site, monitor, share, stage)
                    time.sleep(chance.random() ** 3 * (0.15 if stage == "starting" else 0.005))
                caught.update({table: bool(site.count(table)) for table in ("journal", "outbox")})
                if kill % 50 == 25:
                    broker.stop()
                    broker.start()
        assert 10 < caught["journal"] < KILLS - 10 and caught["outbox"], "the kills did not fall at every stage"
        site.start()
        site.settle(readings)
        wait_for(lambda: len(first_copies(room.on(f"{site.root}/events"))) >= len(expected["events"]))
        site.stop()
    assert outcome(site) == expected
    assert first_copies(room.on(f"{site.root}/events")) == expected["events"]


def gone(pid):
    try:
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_kills_during_a_refit_leave_the_old_model_and_no_orphan(broker, site):
    site.service |= {"refit": True, "refit_check_s": 0.1}
    site.tables = '[forecast]\nmembers = ["grey", "svr"]'
    history = [reading for n in range(3) for reading in healthy(f"T{n}", days=200)]
    journalled(site.data_dir, history)

    def fitting(attempt):
        pid = wait_for(lambda: site.logged("refit_started")[attempt:])[0]["pid"]
        wait_for(lambda: "/sklearn/" in Path(f"/proc/{pid}/maps").read_text(), timeout=600)
        return pid

    site.service["refit"] = False
    site.start()
    site.settle(len(history))
    site.service["refit"] = True
    site.reload()
    os.kill(fitting(0), signal.SIGKILL)
    assert site.problem("the last refit failed")["ok"]

    site.reload()  # which tries again at once
    orphan = fitting(1)
    site.kill()
    wait_for(lambda: gone(orphan))
    with site.store() as store:
        assert not store.refit() and not store.models()

    site.service["refit_timeout_s"] = 0.01
    site.start()
    site.problem("it took more than")
    del site.service["refit_timeout_s"]
    site.reload()
    (done,) = wait_for(lambda: site.logged("refit_done"), timeout=600)
    assert "the new model is" in str(done["groups"])
    wait_for(lambda: site.health()["problems"] == [])
    assert "/sklearn/" not in Path(f"/proc/{site.process.pid}/maps").read_text()
    assert site.count() == len(history)
