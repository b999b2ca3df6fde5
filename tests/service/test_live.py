"""The agent's main job, through a real Mosquitto."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from dgawatch.forecasting.loading import forecaster_bytes, load_forecaster
from dgawatch.forecasting.peers import peer_group
from dgawatch.payloads import Event
from dgawatch.readings import DAY, HOUR, iso
from dgawatch.replaying import replay
from dgawatch.service.offline import StandIn
from dgawatch.settings import Settings
from dgawatch.settings.loading import load_settings
from dgawatch.storage import journal
from dgawatch.storage.database import open_to_write, prepare
from dgawatch.storage.journal import Row
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import MAX_REJECTS
from dgawatch.tables.reader import read_readings
from support.broker import wait_for
from support.field import START, arcing, events, healthy, journalled, messages
from support.servers import ModbusDevice, words


def test_the_real_discharge_is_retained_and_is_what_replay_reports(shared, broker, site):
    table = read_readings([shared / "monitors" / "J.csv"], ZoneInfo("UTC"))
    readings = [r for r in table.readings if r.transformer == "J-yellow" and "2013-09" < iso(r.time) < "2014-09-25"]
    site.start()
    room = broker.client(f"{site.root}/events")
    room.publish_all(messages(readings))
    site.settle(len(readings))
    stored = events(site)
    wait_for(lambda: room.on(f"{site.root}/events") == stored)

    def gas_alarms(found):
        return [event for event in found if event["alarm"] != "monitor"]

    outputs = replay(readings, load_settings(site.file), refit=False)
    assert gas_alarms(stored) == gas_alarms([e.model_dump(mode="json") for e in outputs if isinstance(e, Event)])
    assert any(
        e["time"].startswith("2014-09-21") and e["severity"] != "care" and e["cause"] in ("D1", "D2") for e in stored
    )

    assert site.stop() == 0
    late = broker.client(f"{site.root}/#")
    alarm = late.expect(f"{site.root}/J-yellow/alarm/gassing", active=True)
    forecast = late.expect(f"{site.root}/J-yellow/forecast", start="2014-09-24")
    status = late.expect(f"{site.root}/J-yellow/status", time=iso(readings[-1].time))
    assert alarm["severity"] in ("fault", "danger") and alarm["cause"] in ("D1", "D2")
    assert len(forecast["gases"]["c2h2"]["median"]) == 30
    assert status["state"] in ("fault", "danger")
    assert all(message.retain for message in late.messages) and not late.on(f"{site.root}/events")


def test_a_refit_leaves_no_heavy_library_in_the_agent(broker, site):
    site.service |= {"refit": True, "refit_check_s": 0.1}
    site.start()
    broker.client().publish_all(messages(healthy(days=31)))
    (done,) = wait_for(lambda: site.logged("refit_done"))
    assert "too little history" in str(done["groups"])
    assert wait_for(lambda: site.health()["refit"])["groups"] == done["groups"]
    assert "dgawatch_refit_time_seconds" in site.get("/metrics")[1]
    mapped = Path(f"/proc/{site.process.pid}/maps").read_text()
    assert "/numpy/" in mapped and not any(f"/{name}/" in mapped for name in ("sklearn", "scipy", "pandas"))
    assert len(site.logged("refit_started")) == 1


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_malformed_message_is_counted_logged_kept_and_passed_over(broker, site, protocol):
    site.mqtt["protocol"] = protocol
    site.start()
    bad = [b"{not json", b"\xff\xfe", b"[" * 100_000, b"x" * 30_000_000, b'{"h2": "high"}']
    monitor = broker.client()
    monitor.publish_all([("dga/T1/reading", payload) for payload in bad])
    monitor.publish(f"dga/{'n' * 65}/reading", {"time": iso(START), "h2": 1})
    monitor.publish_all(messages(healthy(days=1)))
    site.settle(6)
    with site.store() as store:
        rejects = store.rejects()[::-1]
    assert len(rejects) == 6 and rejects[0].excerpt == bad[0] and "larger than the limit" in rejects[3].reason
    assert [(line["topic"], line["reason"]) for line in site.logged("rejected")] == [
        (r.topic, r.reason) for r in rejects
    ]
    wait_for(lambda: "dgawatch_rejects_total 6.0" in site.get("/metrics")[1])
    peak_kib = int(Path(f"/proc/{site.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    assert peak_kib < 110 * 1024, "the oversized message was held whole"


def test_a_polled_monitor_that_never_gave_a_reading_raises_its_alarm(broker, site):
    with ModbusDevice(words("f", 40.0)) as device:
        site.tables = f"""
            [[inputs]]
            type = "modbus"
            transformer = "T1"
            host = "127.0.0.1"
            port = {device.port}
            every_s = 0.1
            timeout_s = 60
            profile.registers = {{ h2 = 50 }}
        """
        site.start()
        alarm = broker.client(f"{site.root}/#").expect(f"{site.root}/T1/alarm/monitor", active=True)
    assert "no such address" in alarm["message"]


def test_a_flood_of_bad_messages_fills_neither_the_table_nor_the_log(broker, site):
    site.start()
    broker.client().publish_all([("dga/T1/reading", f"junk {n}") for n in range(3000)] + messages(healthy(days=1)))
    site.settle(6)
    assert site.count("rejects") == MAX_REJECTS and len(site.logged("rejected")) < 500
    listed = [json.loads(line) for line in site.cli("status", "--rejects", "--json").stdout.splitlines()]
    assert listed[-1]["excerpt"] == "junk 2999"
    assert "Refused so far: 3,000" in site.cli("status").stdout


def test_duplicate_late_and_shuffled_readings_rewind_no_alarm(broker, site):
    site.start()
    sent = messages(arcing())
    held_back = [sent.pop(index) for index in (-8, -30, -100)]
    monitor = broker.client()
    monitor.publish_all(sent)
    site.settle(len(sent))
    before = events(site)
    assert before[-1]["active"]
    monitor.publish_all([*sent[::-7], *held_back])
    site.settle(len(sent) + 3)
    assert site.count() == len(sent) + 3 and events(site) == before


def test_a_retained_reading_without_a_stamp_counts_once(broker, site):
    monitor = broker.client()
    monitor.publish("dga/T1/reading", {"h2": 40, "ch4": 20}, retain=True)
    site.start()
    site.settle(1)
    site.stop()
    site.start(patch="import time; now = time.time; time.time = lambda: now() + 7200")
    monitor.publish_all(messages(healthy("T2", days=1)))
    site.settle(7)
    with site.store() as store:
        assert len(store.readings("T1")) == 1


@pytest.mark.parametrize("stamp", [{}, {"time": iso(HOUR)}], ids=["no stamp", "1970"])
def test_a_retained_reading_that_was_left_behind_is_not_news_at_each_connection(broker, site, stamp):
    site.start()
    monitor = broker.client()
    monitor.publish("dga/T1/reading", {"h2": 999, "ch4": 20, **stamp}, retain=True)
    monitor.publish("dga/T1/reading", {"h2": 40, "ch4": 20})
    site.settle(2)
    site.stop()
    site.start()
    monitor.publish("dga/T1/reading", {"h2": 41, "ch4": 20})
    site.settle(3)
    with site.store() as store:
        assert [kept.reading.ppm[0] for kept in store.readings("T1")] == [999, 40, 41]
        assert "of any age" in store.rejects()[0].reason


def test_a_stamped_reading_that_only_the_retained_copy_brings_is_taken(broker, site):
    site.start()
    monitor, (first, (topic, payload), *_) = broker.client(), messages(healthy())
    monitor.publish(*first)
    site.settle(1)
    site.stop()
    monitor.client.publish(topic, json.dumps(payload), qos=0, retain=True)
    site.start()
    site.settle(2)


def test_a_hostile_looking_name_stays_a_name(broker, site):
    names = ["..", "=SUM(A1)", "x'; DROP TABLE readings; --", 'a"b,c', "%s{0}*[", "变压器 1", "events"]
    site.start()
    room = broker.client(f"{site.root}/+/status")
    room.publish_all(messages(*(healthy(name, days=1) for name in names)))
    for name in names:
        room.expect(f"{site.root}/{name}/status", transformer=name, time=iso(START + DAY - 4 * HOUR))
    exported = site.folder / "all.csv"
    exported.write_text(site.cli("export").stdout)
    assert "\n=SUM" not in exported.read_text()
    assert {reading.transformer for reading in read_readings([exported], ZoneInfo("UTC")).readings} == set(names)
    assert all(path.suffix == ".lock" or "sqlite3" in path.name for path in site.data_dir.iterdir())


def test_past_the_limit_on_transformers_the_others_are_still_watched(broker, site):
    site.top = "max_transformers = 2"
    site.start()
    broker.client().publish_all(messages(*(healthy(name, days=1) for name in "ABC")))
    site.settle(12)
    wait_for(lambda: site.count("rejects") == 6)
    with site.store() as store:
        assert store.watched() == ["A", "B"] and "max_transformers" in store.rejects()[0].reason


def test_a_refitted_model_serves_from_its_row_on_and_after_a_restart(tmp_path):
    readings, shipped = healthy(days=62), load_forecaster(None)
    other = forecaster_bytes(replace(shipped, bands=replace(shipped.bands, edges=shipped.bands.edges * 3)))

    def last_forecast(name, *models):
        settings = Settings(data_dir=tmp_path / name)
        journalled(settings.data_dir, readings[:-6])
        with closing(open_to_write(prepare(settings.data_dir))) as db:
            journal.append(db, [Row("model", peer_group(settings.defaults, 2022), 0, model) for model in models])
        for more in (readings[-6:], ()) if name == "at once" else ((), readings[-6:]):
            journalled(settings.data_dir, more)
            with StandIn(settings) as stand_in:
                stand_in.work()
        with StoreReader(settings.data_dir) as store:
            return store.forecast("T1")

    refitted = last_forecast("at once", other)
    assert refitted == last_forecast("restarted", other) == last_forecast("then damaged", other, other[:999])
    assert refitted != last_forecast("shipped")
