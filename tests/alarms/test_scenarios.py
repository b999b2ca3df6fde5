import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from dgawatch.readings import C2H4
from dgawatch.simulation.monitors import NOISE
from support.rig import Rig, day_of, simulated

SCENARIOS = tomllib.loads(Path(__file__).with_name("scenarios.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name):
    scenario = SCENARIOS[name]
    site = scenario.get("site", {})
    rig = Rig(**site).feed(simulated(**scenario["unit"]))

    heard = rig.heard()
    told = "\n".join(f"{day_of(event):.2f} {event.alarm} {event.severity} {event.message}" for event in heard)
    assert [[event.alarm, event.severity] for event in heard] == [row[:2] for row in scenario["heard"]], told
    for event, (_, _, first, last, *cause) in zip(heard, scenario["heard"]):
        assert first <= day_of(event) <= last, told
        assert not cause or (event.cause or "none").startswith(cause[0]), told
    if "standing" in scenario:
        assert [alarm.alarm for alarm in rig.engine.status("T1").alarms if alarm.active] == scenario["standing"]


def test_higher_sensitivity_alarms_sooner():
    readings = simulated(faults=[("T2", 60, 40, 30)])
    days = [day_of(Rig(defaults={"sensitivity": s}).feed(readings).heard("gassing")[0]) for s in (0.3, 1, 3)]
    assert days[0] > days[1] > days[2] > 60


def test_a_discharge_explains_itself_and_sends_nobody_to_the_tank():
    rig = Rig(alarms={"actions": {"fault": "Ring the north desk."}})
    rig.feed(simulated(days=63, faults=[("D1", 60.1, 0.05, 28)]))
    (event,) = rig.heard()
    for words in ("cetylene", "from 0.2 to 8.", "in 4 h", "limit of 5 ppm", "discharge", "% confident"):
        assert words in event.message
    assert event.advice.startswith("Ring the north desk. Keep people away")
    assert not any("sample" in event.advice for event in rig.events())


def test_a_condition_names_its_limit_and_source():
    (event,) = Rig().feed(simulated(days=3, baseline={"ch4": 250})).heard()
    assert "over the limit of 180 (fault level, CIGRE TB 771" in event.message


def test_a_hydrogen_monitor_says_what_it_cannot_know():
    status = Rig().feed(simulated(days=5, gases=["h2"])).engine.status("T1")
    assert list(status.gases) == list(status.rates) == ["h2"]
    assert any("cannot name a fault" in spot for spot in status.monitor.cannot_know)


@pytest.fixture
def shared_monitor():
    return Rig(transformers={name: {"monitor": "bank"} for name in ("red", "blue")})


def test_a_shared_monitor_fails_once(shared_monitor):
    rig = shared_monitor.feed(simulated("red", 20) + simulated("blue", 20))
    rig.wait_until(25)
    (event,) = rig.heard()
    sister = rig.engine.status("red" if event.transformer == "blue" else "blue")
    assert (sister.state, sister.monitor.quality, sister.monitor.reported_on) == ("unknown", "stale", event.transformer)


def test_a_sister_still_sick_takes_over_the_alarm(shared_monitor):
    gap = {"from": 20, "gap": True}
    rig = shared_monitor.feed(simulated("blue", 30, edits=[gap | {"to": 25}]) + simulated("red", 30, edits=[gap]))
    assert [event.transformer for event in rig.heard()] == ["blue", "red"]


def test_a_discharge_long_after_a_sisters_is_no_echo(shared_monitor):
    sister = simulated("red", 35, faults=[("D1", 20.1, 0.05, 500)])
    rig = shared_monitor.feed(sister + simulated("blue", 35, faults=[("D1", 27.1, 0.05, 28)]))
    assert [event.severity for event in rig.heard() if event.transformer == "blue"] == ["fault"]


@pytest.mark.parametrize(("ppm", "severity", "carried"), [(24, "care", "red"), (200, "danger", None)])
def test_an_echo_of_a_sister_is_at_most_care(shared_monitor, ppm, severity, carried):
    sister, own = simulated("red", 64, faults=[("D1", 60.1, 0.05, 300)]), [("D1", 60.25, 0.05, ppm)]
    rig = shared_monitor.feed(sister + simulated("blue", 64, faults=own))
    last = [event for event in rig.heard("gassing") if event.transformer == "blue"][-1]
    assert (last.severity, last.evidence.get("carry_over")) == (severity, carried)


def test_a_rise_during_an_outage_is_told_in_full():
    readings = simulated(days=200, faults=[("T3", 140, 5, 100)], edits=[{"from": 100, "to": 190, "gap": True}])
    (event,) = Rig().feed(readings).heard("gassing")
    before, after = (round(reading.ppm[C2H4]) for reading in (readings[0], readings[-1]))
    low, high = map(float, re.search(r"thylene (?:rose )?from ([\d.]+) to ([\d.]+)", event.message).groups())
    assert (low, high) == pytest.approx((before, after), abs=2)


def test_a_steady_rise_read_weekly_does_not_clear():
    rig = Rig(defaults={"cadence_minutes": 7 * 24 * 60})
    rig.feed(simulated(days=700, cadence_h=7 * 24, faults=[("T3", 400, 300, 500)]))
    assert rig.heard("gassing")
    assert not [event for event in rig.events() if (event.alarm, event.event) == ("gassing", "cleared")]


def test_the_rate_falls_once_a_discharge_has_stopped():
    rates = [
        Rig().feed(simulated(days=days, faults=[("D1", 60.1, 0.05, 100)])).engine.status("T1").rates["c2h2"]
        for days in (61, 64, 69)
    ]
    assert rates[0] > 20
    assert rates[1:] == pytest.approx([0, 0], abs=1)


def test_another_future_from_the_same_state_reuses_no_id():
    """As after restoring a backup."""
    first, second = (Rig().feed(simulated(days=70, faults=[("D1", day, 0.05, 28)])).heard()[0] for day in (60.1, 65.1))
    assert first.id != second.id
    assert first.occurrence != second.occurrence


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_monitor_whose_error_lingers_is_quiet(seed):
    readings, keep = simulated(days=40, cadence_h=1 / 6, noise=0), 0.85  # an error lasts about an hour
    fresh = np.random.default_rng(seed).standard_normal((len(readings), len(NOISE))) * NOISE * 3
    errors = lfilter([(1 - keep**2) ** 0.5], [1, -keep], fresh, axis=0)
    noisy = [replace(r, ppm=tuple(np.maximum(r.ppm + e, 0).round(1).tolist())) for r, e in zip(readings, errors)]
    assert Rig().feed(noisy).heard() == []
