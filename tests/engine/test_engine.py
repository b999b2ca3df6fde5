from dataclasses import replace
from math import inf, nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgawatch.engine.entries import Import, Tick, Unreadable
from dgawatch.engine.outputs import Kept, Refused
from dgawatch.payloads import Event, Forecast, LabResult
from dgawatch.readings import DAY, HOUR, NO_PPM, Flag, Part, Reading
from dgawatch.window import Day
from support.rig import START, Rig, day_of, simulated

EVENTFUL = simulated(
    days=45,
    faults=[("T3", 12, 10, 40), ("D1", 36.1, 0.05, 200)],
    edits=[
        {"from": 8, "to": 8.1, "set": {"h2": 90}},
        {"from": 24, "to": 26, "gap": True},
        {"from": 27, "to": 28.5, "times_all": 0},
        {"from": 31.5, "times_all": 0.2},
    ],
)


def published(rig):
    return [output.model_dump_json() for output in rig.of(Event | Forecast)]


def live(reading, stamp_error_s=0, box_error_s=0):
    return replace(reading, time=reading.time + stamp_error_s, arrived=reading.time + box_error_s)


def test_a_restart_at_any_reading_changes_nothing():
    steady, restarted = Rig().feed(EVENTFUL), Rig()
    for reading in EVENTFUL:
        restarted.feed([reading]).restart()
    assert len(steady.heard()) >= 3
    assert published(restarted) == published(steady)
    assert restarted.engine.status("T1") == steady.engine.status("T1")


def test_cutting_the_readings_short_changes_nothing_earlier():
    whole, part = published(Rig().feed(EVENTFUL)), published(Rig().feed(EVENTFUL, 0, 33.4))
    assert part == whole[: len(part)] and len(part) < len(whole)


def test_a_days_forecast_owes_nothing_to_the_reading_that_closed_the_day():
    readings = simulated(days=30.1)
    wild = [*readings[:-1], replace(readings[-1], ppm=(900.0,) * 7)]
    usual, other = (Rig().feed(run).of(Forecast)[29] for run in (readings, wild))
    assert usual == other and usual.gases and day_of(usual) == 30


def test_gassing_brings_a_forecast_at_once():
    rig = Rig().feed(simulated(days=30.5, faults=[("D1", 30.1, 0.05, 28)]))
    assert rig.of(Forecast)[-1].time == rig.heard()[0].time
    assert rig.of(Forecast)[-1].gases["c2h2"].median[0] > 7


def test_duplicates_change_nothing():
    rig = Rig()
    for place, reading in enumerate(EVENTFUL):
        rig.feed([reading])
        for back in (0, 1, 40):
            rig.step(EVENTFUL[max(place - back, 0)])
    assert published(rig) == published(Rig().feed(EVENTFUL))


def test_a_late_reading_joins_its_day_and_rewinds_nothing():
    readings = simulated(days=22, faults=[("D1", 20.6, 0.05, 28)])
    late = readings.pop(120)
    rig = Rig().feed(readings)
    kept, day = rig.step(late)
    assert (kept.flag, day.count) == (Flag.LATE, 6)


@pytest.mark.parametrize("error_s", [HOUR, -START, 70 * 365 * DAY, -400 * DAY, 30 * DAY])
def test_a_wrong_monitor_clock_is_reported_and_blinds_nothing(error_s):
    rig = Rig()
    for place, reading in enumerate(simulated(days=22, faults=[("D1", 20.1, 0.05, 28)])):
        rig.step(live(reading, error_s if place > 60 else 0))
    assert [event.alarm for event in rig.heard()] == ["monitor", "gassing"]
    assert rig.heard()[0].evidence["problems"] == ["clock"] and 20 < day_of(rig.heard()[1]) < 20.3


def test_one_stamp_from_the_future_makes_no_other_late():
    rig = Rig()
    for place, reading in enumerate(simulated(days=5)):
        rig.step(live(reading, 365 * DAY if place == 9 else 0))
    assert {kept.flag for kept in rig.of(Kept)} == {Flag.OK} and len(rig.of(Day)) == 4


@pytest.mark.parametrize("error_s", [-START, -90 * DAY, 90 * DAY])
def test_a_wrong_box_clock_blinds_nothing(error_s):
    rig = Rig()
    for place, reading in enumerate(simulated(days=22, faults=[("D1", 20.1, 0.05, 28)])):
        rig.step(live(reading, box_error_s=error_s if place > 60 else 0))
    assert 20 < day_of(rig.heard("gassing")[0]) < 20.3


def test_a_stepped_box_clock_is_no_silence():
    rig = Rig().feed(simulated(days=5))
    assert rig.step(Tick(rig.now + 3000 * DAY, 60)) == []


def test_a_lost_broker_is_one_alarm_and_no_unit_is_normal():
    rig = Rig().feed([reading for name in "ABC" for reading in simulated(name, 5)])
    rig.wait_until(9, listening=False)
    assert len(rig.heard()) == 1 and {rig.engine.status(name).state for name in "ABC"} == {"unknown"}


def test_unreadable_messages_raise_the_monitor_alarm():
    rig = Rig().feed(simulated(days=2))
    for name in ("T1", "stray") * 3:
        rig.step(Unreadable(name, rig.now, "not JSON"))
    assert "not JSON" in rig.heard("monitor")[0].message and rig.engine.transformers() == ["T1"]


def test_a_poison_reading_stops_no_other_transformer():
    rig = Rig().feed(simulated("A", 2) + simulated("B", 2))
    outputs = rig.engine.step(Reading("A", rig.now + HOUR, (1.0,)))
    assert outputs[0].error and outputs[-1].alarm == "monitor"
    assert rig.feed(simulated("B", 4), 2).engine.status("B").state == "normal"


def test_past_the_limit_no_transformer_is_adopted():
    rig = Rig(max_transformers=1).feed(simulated("A", 1) + simulated("B", 1))
    assert rig.engine.transformers() == ["A"] and "max_transformers" in rig.of(Refused)[0].reason


def test_parts_are_assembled_through_a_restart_and_a_missing_gas_stays_missing():
    rig = Rig()
    for gas in (0, 1):
        ppm = tuple(5.0 if other == gas else nan for other in range(7))
        rig.step(Part(Reading("T1", START + gas, ppm), ("h2", "ch4", "co")))
        rig.restart()
    assert not rig.of(Kept)
    rig.wait_until(0.1)
    assert rig.engine.status("T1").gases == {"h2": 5, "ch4": 5}


def test_an_import_announces_nothing_old_and_warms_the_window():
    readings = simulated(days=121, faults=[("D1", 20.1, 0.05, 12)])
    rig = Rig()
    rig.step(Import("T1", tuple(readings[:714]), readings[714].time))
    assert not rig.of(Event | Forecast)
    rig.now = readings[714].time
    rig.feed(readings, 119)
    assert not rig.heard() and rig.of(Forecast)[-1].gases


def test_an_import_behind_live_readings_fills_the_window_once():
    readings = simulated(days=60)
    rig = Rig()
    rig.now = START + 50 * DAY
    rig.feed(readings, 50)
    for _ in range(2):
        rig.step(Import("T1", tuple(readings[:330]), rig.now))
    assert rig.engine.series()["T1"].count.tolist() == [6] * 59 and len(rig.stored()) == len(readings)


def test_an_export_that_ends_in_an_old_discharge_raises_no_gas_alarm_and_is_not_normal():
    rig = Rig()
    rig.now = START + 900 * DAY
    rig.step(Import("T1", tuple(simulated(days=22, faults=[("D1", 20.1, 0.05, 300)])), rig.now))
    assert rig.engine.status("T1").state == "unknown"
    rig.wait_until(903)
    assert [event.alarm for event in rig.heard()] == ["monitor"]


@pytest.mark.parametrize(("age_days", "alarms"), [(30, ["condition"]), (900, [])])
def test_an_imported_laboratory_fault_is_announced_if_it_is_recent(age_days, alarms):
    rig = Rig()
    rig.step(Import("T1", (lab(0, 300, 90, 70, 90, 20, 210, 1650),), START + age_days * DAY))
    assert [event.alarm for event in rig.heard()] == alarms


def lab(day, *ppm):
    return Reading("T1", START + day * DAY, ppm, source="lab")


def test_a_laboratory_sample_shows_a_drifting_monitor_and_disturbs_no_trend():
    readings = simulated(days=40)
    rig = Rig().feed([*readings, lab(20, 70, 12, 0.2, 6, 14, 210, 1650), lab(30, 20, 11, 0.3, 7, 15, 200, 1700)])
    assert [result.disagrees for result in rig.of(LabResult)] == [["h2"], []]
    assert [(event.alarm, event.event, round(day_of(event))) for event in rig.events()] == [
        ("monitor", "raised", 20),
        ("monitor", "cleared", 30),
    ]
    assert [f.gases for f in rig.of(Forecast)][:19] == [f.gases for f in Rig().feed(readings).of(Forecast)][:19]
    assert rig.engine.series()["T1"].median[:, 0].max() < 20


def test_a_fault_that_only_the_laboratory_found_is_an_alarm():
    rig = Rig().feed([*simulated(days=22), lab(20, 300, 90, 70, 90, 20, 210, 1650)])
    assert "laboratory" in rig.heard("condition")[0].message and rig.heard("condition")[0].severity == "fault"


VALUES = st.sampled_from([nan, 0.0, -1.0, 1e-9, 3.0, 40.0, 600.0, 65535.0, 999_999.0, 1e300, inf])
GAPS = st.sampled_from([-3 * DAY, -HOUR, 0, 1, HOUR, 8 * HOUR, DAY, 500 * DAY])


@settings(max_examples=150)
@given(st.lists(st.tuples(GAPS, st.tuples(*[VALUES] * 7), st.integers(1, 4)), max_size=25), st.booleans())
def test_no_readings_break_the_engine(steps, warm):
    rig = Rig().feed(simulated(days=12 if warm else 0))
    time, rank = rig.now, {}
    for gap, ppm, times in steps:
        for nudge in range(times):
            time += gap
            rig.step(Reading("T1", time, tuple(x * (1 + nudge / 100) for x in ppm)))
        rig.step(Tick(time, abs(gap)))
        for name in rig.engine.transformers():
            rig.engine.status(name).model_dump_json()
    rig.restart()
    for event in rig.events():
        now = ("care", "fault", "danger").index(event.severity) + 1 if event.active else 0
        assert now <= rank.get(event.alarm, 0) or event.event in ("raised", "escalated")
        assert "nan" not in event.message.split() and "inf" not in event.message.split()
        rank[event.alarm] = now
    assert len({event.id for event in rig.events()}) == len(rig.events())


def test_a_reading_with_no_gas_is_invalid_not_zero():
    assert Rig().step(Reading("T1", START, NO_PPM))[0].flag == Flag.INVALID
