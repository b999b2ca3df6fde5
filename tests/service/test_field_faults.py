"""Faults that users of other MQTT and alarm products have reported, each as a scenario."""

import re
import resource
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from dgawatch.payloads import Event
from dgawatch.readings import DAY, HOUR, iso
from dgawatch.replaying import replay
from dgawatch.settings.loading import load_settings
from dgawatch.simulation.monitors import Fault, Unit, simulate
from dgawatch.storage.database import FILE_NAME, MIB, wal_bytes
from support.agent import Site
from support.broker import Broker, wait_for
from support.field import START, Relay, arcing, command, events, first_copies, healthy, journalled, messages


def with_hydrogen(readings, ppm):
    """The readings with their hydrogen raised by `ppm(day)`."""
    return [replace(r, ppm=(r.ppm[0] + ppm((r.time - START) / DAY), *r.ppm[1:])) for r in readings]


def twice_too_high():
    return with_hydrogen(healthy(days=100), lambda day: 200 * (20 <= day < 35 or day >= 80))


def conditions(site):
    return [event for event in events(site) if event["alarm"] == "condition"]


def test_a_broker_that_forgot_everything_is_subscribed_to_and_told_again(broker, site):
    site.start()
    monitor, sent = broker.client(), messages(arcing())
    monitor.publish_all(sent[:-1])
    site.settle(len(sent) - 1)
    broker.stop(kill=True)
    assert not site.problem("broker")["ok"]
    broker.start()
    wait_for(lambda: len(site.logged("subscribed")) == 2)
    room = broker.client(f"{site.root}/#")
    room.expect(f"{site.root}/T1/alarm/gassing", active=True)
    room.expect(f"{site.root}/T1/forecast")
    room.expect(f"{site.root}/agent", online=True, ok=True)
    room.publish(*sent[-1])
    site.settle(len(sent))
    assert len(site.logged("session_lost")) == 1


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_broker_with_persistence_keeps_the_queue_through_its_restart(program, tmp_path, protocol):
    with (
        Broker(program("mosquitto"), tmp_path, persistence=True) as broker,
        Site(tmp_path, broker.port, mqtt={"protocol": protocol}) as site,
    ):
        site.stop()
        broker.client().publish_all(messages(healthy(days=50)))
        broker.stop()
        site.start(until="disconnected")
        broker.start()
        site.settle(300)
        assert not site.logged("session_lost")


def test_rejected_messages_do_not_use_up_the_window(broker, site):
    site.start()
    monitor, sent = broker.client(), messages(healthy(days=1))
    monitor.publish_all([("dga/T1/reading", "offline")] * 25 + [("dga/T1/reading", "")] * 25 + sent[:1])
    site.settle(1)
    assert site.count("rejects") == 50
    site.stop()
    site.start()
    monitor.publish(*sent[1])
    site.settle(2)
    assert site.count("rejects") == 50 and wait_for(lambda: site.health()["figures"]["messages"]) == 1


def test_an_alarm_decided_as_the_link_dies_arrives_after_a_kill(broker, site):
    ramp = simulate(Unit("T1", faults=(Fault("T3", 40, 80, 700),)), START, 110)
    room = broker.client(f"{site.root}/events")
    with Relay(broker.port) as link:
        site.mqtt["port"], site.tables = link.port, "[alarms]\ngassing = false"
        site.start()
        link.mute()  # dead, though the agent does not know it yet
        journalled(site.data_dir, ramp[:-100])
        site.settle(len(ramp) - 100)
        link.cut()
        site.problem("broker")
        journalled(site.data_dir, ramp[-100:])
        site.settle(len(ramp))
        site.kill()
        decided = events(site)
        assert "forecast" in {event["alarm"] for event in decided} and not room.messages
        link.restore()
        site.start()
        wait_for(lambda: first_copies(room.on(f"{site.root}/events")) == decided)


def test_a_reading_whose_acknowledgement_was_lost_counts_once(broker, site):
    monitor = broker.client()
    with Relay(broker.port) as link:
        site.mqtt["port"] = link.port
        site.start()
        link.mute()
        monitor.publish("dga/T1/reading", {"h2": 40, "ch4": 20})
        site.settle(1)
        site.kill()
        link.restore()
        site.start(patch="import time; now = time.time; time.time = lambda: now() + 7200")
        monitor.publish_all(messages(healthy("T2", days=1)))
        site.settle(7)
    with site.store() as store:
        assert len(store.readings("T1")) == 1


def test_no_value_is_never_zero_and_clears_nothing(broker, site):
    site.start()
    sent = messages(with_hydrogen(healthy(days=30), lambda _: 200))
    for (_, payload), h2 in zip(sent[-5:], (220, 221, 65535, None, 222)):
        payload["h2"] = h2
    broker.client().publish_all(sent)
    site.settle(len(sent))
    with site.store() as store:
        assert [str(kept.reading.ppm[0]) for kept in store.readings("T1")[-5:]] in (
            ["220.0", "221.0", marker, "nan", "222.0"] for marker in ("nan", "65535.0")
        )
        assert store.readings("T1")[-3].flag == "partial"
    assert [(event["alarm"], event["event"]) for event in events(site)] == [("condition", "raised")]


def test_a_second_occurrence_is_announced_afresh(broker, site):
    site.tables = "[alarms]\ngassing = false"
    site.start()
    room, sent = broker.client(f"{site.root}/#"), messages(twice_too_high())
    room.publish_all(sent[:200])
    first = room.expect(f"{site.root}/events", alarm="condition", event="raised")
    room.publish(f"{site.root}/command", command("acknowledge", occurrence=first["occurrence"]))
    room.expect(f"{site.root}/reply", ok=True)
    room.publish_all(sent[200:])
    site.settle(len(sent))
    story = [event for event in conditions(site) if event["event"] in ("raised", "cleared")]
    assert [event["event"] for event in story] == ["raised", "cleared", "raised"]
    assert story[2]["occurrence"] != first["occurrence"] and not story[2]["acknowledged"]
    room.expect(f"{site.root}/events", id=story[2]["id"])


DIE_BEFORE_PUBLISHING_A_CLEAR = """
import os
from dgawatch.service.link import Link
publish = Link.publish
def or_die(self, topic, payload, retain):
    if '"cleared"' in payload and '"alarm":"condition"' in payload:
        os.kill(os.getpid(), 9)
    return publish(self, topic, payload, retain)
Link.publish = or_die
"""


def test_a_clear_committed_just_before_a_kill_is_published_with_no_new_reading(broker, site):
    site.tables = "[alarms]\ngassing = false"
    site.start(patch=DIE_BEFORE_PUBLISHING_A_CLEAR)
    room = broker.client(f"{site.root}/#")
    readings = twice_too_high()
    told = [output for output in replay(readings, load_settings(site.file), refit=False) if isinstance(output, Event)]
    clearing = next(event.time for event in told if (event.alarm, event.event) == ("condition", "cleared"))
    room.publish_all(messages(reading for reading in readings if reading.time <= clearing.timestamp()))
    assert site.process.wait(60) == -9
    cleared = conditions(site)[-1]
    assert cleared["event"] == "cleared" and cleared not in room.on(f"{site.root}/events")
    room.expect(f"{site.root}/agent", online=False)
    site.start()
    room.expect(f"{site.root}/events", **cleared)
    room.expect(f"{site.root}/T1/alarm/condition", **cleared)


FAKE_CLOCK = """
import datetime, os, pathlib, time
real, setting = time.time, pathlib.Path(os.environ["CLOCK"])
time.time = lambda: real() + float(setting.read_text())
import dgawatch.service.logs
import apscheduler.executors.base, apscheduler.schedulers.base, apscheduler.job
class Fake(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.datetime.fromtimestamp(time.time(), tz)
apscheduler.schedulers.base.datetime = apscheduler.executors.base.datetime = Fake
from dgawatch.service import scheduling
scheduling.is_due = lambda *_: dgawatch.service.logs.log.info("looked")
"""


def test_a_box_that_boots_in_1970_and_is_stepped_both_ways_goes_on(broker, site):
    clock, now = site.folder / "clock", int(time.time())

    def set_clock(offset):
        (draft := clock.with_suffix(".new")).write_text(str(offset))
        draft.replace(clock)

    def keeps_looking():
        so_far = len(site.logged("looked"))
        wait_for(lambda: len(site.logged("looked")) >= so_far + 3)

    set_clock(-now)
    site.service |= {"refit": True, "refit_check_s": 0.2, "tick_s": 0.2}
    started = time.monotonic()
    site.start(env={"CLOCK": str(clock)}, patch=FAKE_CLOCK)
    monitor, sent = broker.client(), messages(healthy(days=3, start=now - 3 * DAY))
    monitor.publish_all(sent[:6])
    site.settle(6)
    site.problem("clock is not set")
    for step, (offset, batch) in enumerate([(0, sent[6:12]), (-HOUR, sent[12:])], 1):
        set_clock(offset)
        wait_for(lambda step=step: len(site.logged("clock_stepped")) == step)
        keeps_looking()
        monitor.publish_all(batch)
    site.settle(18)
    assert len(site.logged("looked")) <= (time.monotonic() - started) / 0.2 + 2
    with site.store() as store:
        assert [iso(kept.reading.time) for kept in store.readings("T1")] == [payload["time"] for _, payload in sent]
    assert not site.count("rejects") and not events(site) and site.health()["problems"] == []


@pytest.mark.parametrize("wrong", [lambda now: now + HOUR, lambda now: 60], ids=["an hour ahead", "1970"])
def test_a_monitor_with_a_wrong_clock_is_watched_and_reported(site, wrong):
    readings = arcing(start=int(time.time()) - 45 * DAY)
    journalled(site.data_dir, readings, stamp=wrong)
    site.start()
    site.settle(len(readings))
    assert any(event["alarm"] == "gassing" and event["severity"] != "care" for event in events(site))
    assert any(event["alarm"] == "monitor" and re.search("clock|ahead", event["message"]) for event in events(site))


def test_a_long_outage_raises_no_silence_alarms_but_real_silence_does(broker, site):
    # Each second of the agent's is about a day: the link is down for days, and the monitors report every four hours.
    hours = (
        "from dgawatch.storage import journal; tick = journal.tick\n"
        "journal.tick = lambda now, elapsed_s, listening: tick(now, elapsed_s * 100_000, listening)"
    )
    sent = messages(*(healthy(name, days=30, start=int(time.time()) - 30 * DAY) for name in ("T1", "T2", "T3")))
    newest = time.time() - DAY
    site.start()
    monitor = broker.client()
    monitor.publish_all(sent[:300])
    site.settle(300)
    site.stop()
    monitor.publish_all(sent[300:])
    with Relay(broker.port) as link:
        link.cut()
        site.mqtt["port"], site.service["tick_s"] = link.port, 0.3
        site.start(until="disconnected", patch=hours)
        with site.store() as store:
            revision = store.revision()
            wait_for(lambda: store.revision() > revision + 8)
        assert len(events(site)) <= 1
        link.restore()
        site.settle(len(sent))

        def silent():
            with site.store() as store:
                return all(
                    status.monitor.quality == "stale" and status.time.timestamp() > newest
                    for status in store.statuses()
                )

        wait_for(silent)
    raised = [event for event in events(site) if event["event"] == "raised"]
    assert {event["alarm"] for event in raised} == {"monitor"} and len(raised) <= 4
    with site.store() as store:
        assert "late" not in {kept.flag for kept in store.readings("T1")}


def test_a_held_read_makes_the_log_grow_which_is_reported_and_undone(broker, site):
    site.start()
    sent = messages(*(healthy(f"T{n}", days=1) for n in range(100)))
    sent = [(topic, payload | {"time": iso(START + n // 100 * 60)}) for n, (topic, payload) in enumerate(sent * 84)]
    path = site.data_dir / FILE_NAME
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT count(*) FROM readings").fetchall()
        broker.client().publish_all(sent[:50_000])
        site.settle(50_000, timeout=300)
        assert site.problem("write-ahead log")["ok"] and site.logged("wal_large")
        grown = wal_bytes(path)
    wait_for(lambda: site.logged("wal_shrunk"))
    assert wal_bytes(path) < 4 * MIB < grown and site.health()["problems"] == []


@pytest.mark.parametrize("by", ["page count", "file size"])
def test_a_full_disk_is_reported_acknowledges_nothing_and_ends(broker, site, by):
    if by == "page count":
        site.service["max_database_mib"] = 0.25
    site.start()
    if by == "file size":
        resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
    room = broker.client(f"{site.root}/agent", f"{site.root}/events")
    sent = messages(arcing("T1"), *(healthy(f"H{n}", days=45) for n in range(4)))
    room.publish_all(sent)
    assert not site.problem("cannot store readings")["ok"] and site.get("/health")[0] == 503
    wait_for(lambda: any("cannot store" in str(beat["problems"]) for beat in room.on(f"{site.root}/agent")))
    assert site.count() < len(sent)
    if by == "page count":
        site.kill()  # had it acknowledged what it could not store, that would now be lost
        site.start()
        site.problem("cannot store readings")
        del site.service["max_database_mib"]
        site.reload()
    else:
        resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    site.settle(len(sent))
    wait_for(lambda: site.health()["ok"])
    assert site.count() == len(sent) and not site.count("rejects")
    wait_for(lambda: first_copies(room.on(f"{site.root}/events")) == events(site) != [])


def test_more_than_can_be_held_on_a_full_disk_is_asked_for_again(program, tmp_path):
    with Broker(program("mosquitto"), tmp_path, "max_inflight_messages 0") as broker:
        site = Site(tmp_path, broker.port, service={"max_database_mib": 0.01})
        with closing(site):
            site.start(patch="from dgawatch.service import link; link.MAX_HELD = 200")
            broker.client().publish_all(messages(healthy(days=100)))
            site.problem("cannot store readings")
            del site.service["max_database_mib"]
            site.reload()
            site.settle(600)
            assert "sends again" in site.logged("disconnected")[0]["reason"]
            with site.store() as store:
                assert "late" not in {kept.flag for kept in store.readings("T1")}
