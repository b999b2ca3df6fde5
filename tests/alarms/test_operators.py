import pytest

from dgawatch.engine.outputs import Audit, Moved, Retain, Retired
from dgawatch.readings import DAY, iso
from support.rig import START, Rig, day_of, simulated

DISCHARGE = ("D1", 20.1, 0.05, 28)


def standing(rig, name="T1"):
    return {alarm.alarm: alarm.phase for alarm in rig.engine.status(name).alarms}


def after_discharge(*more, edits=(), **site):
    readings = simulated(days=90, faults=[DISCHARGE, *more], edits=edits)
    rig = Rig(**site).feed(readings, 0, 25)
    return rig, readings, rig.heard()[0].occurrence


def test_acknowledging_is_by_occurrence():
    rig, readings, first = after_discharge(("D1", 60.1, 0.05, 28))
    assert rig.command("acknowledge", occurrence=first).ok
    assert (rig.events()[-1].by, standing(rig)) == ("duty", {"gassing": "acknowledged"})
    rig.feed(readings, 25, 62)
    assert not rig.command("acknowledge", occurrence=first).ok
    assert standing(rig) == {"gassing": "unacknowledged"}


def test_an_alarm_that_returned_waits_to_be_acknowledged():
    rig = Rig().feed(simulated(days=30, edits=[{"from": 10, "to": 15, "gap": True}]))
    assert standing(rig) == {"monitor": "returned"}
    rig.command("acknowledge", occurrence=rig.heard()[0].occurrence)
    assert standing(rig) == {}


def test_shelving_expires_through_a_restart():
    rig, readings, _ = after_discharge()
    assert rig.command("shelve", alarm="gassing", hours=48, reason="outage planned").ok
    rig.restart()
    assert rig.engine.status("T1").alarms[0].note == "duty: outage planned"
    rig.feed(readings, 25, 28)
    assert (rig.events()[-1].event, round(day_of(rig.events()[-1]))) == ("unshelved", 27)


def test_shelving_hides_no_new_episode():
    rig, readings, _ = after_discharge(("D1", 60.1, 0.05, 28))
    rig.command("shelve", alarm="gassing", hours=2000, reason="known")
    rig.feed(readings, 25, 62)
    assert round(day_of(rig.heard("gassing")[-1])) == 60


def test_closing_ends_a_discharge_and_its_gas_does_not_reopen_it():
    rig, readings, occurrence = after_discharge()
    assert rig.command("close", occurrence=occurrence, outcome="real").ok
    rig.feed(readings, 25)
    assert (rig.events("gassing")[-1].event, rig.events("gassing")[-1].outcome) == ("cleared", "real")


def test_closing_within_hours_of_a_jump_sticks():
    readings = simulated(days=30, faults=[("D1", 20.55, 0.05, 28)])
    rig = Rig().feed(readings, 0, 20.9)
    rig.command("close", occurrence=rig.heard()[0].occurrence, outcome="real")
    assert len(rig.feed(readings, 20.9).heard("gassing")) == 1


def test_closing_an_unconfirmed_jump_sticks():
    rig = Rig().feed(simulated(days=20.1, edits=[{"from": 20, "set": {"c2h2": 30}}]))
    rig.wait_until(20.45)
    rig.command("close", occurrence=rig.heard()[0].occurrence, outcome="monitor")
    rig.wait_until(22)
    assert len(rig.heard("gassing")) == 1


def test_closing_does_not_hide_gas_that_keeps_coming():
    readings = simulated(days=50, faults=[("T3", 20, 30, 50)])
    rig = Rig().feed(readings, 0, 30)
    rig.command("close", occurrence=rig.heard()[0].occurrence, outcome="nuisance")
    assert 30 < day_of(rig.feed(readings, 30).heard("gassing")[1]) < 40


@pytest.mark.parametrize("declared", [True, False])
def test_degassing_leaves_a_discharge_unresolved(declared):
    rig, readings, occurrence = after_discharge(edits=[{"from": 25, "times_all": 0.15}])
    if declared:
        rig.command("degassed")
    rig.feed(readings, 25, 40)
    assert len(rig.heard()) == 1 and "degassed" in rig.events()[-1].message
    assert [alarm.occurrence for alarm in rig.engine.status("T1").alarms if alarm.unresolved] == [occurrence]
    assert rig.command("close", occurrence=occurrence, outcome="real").ok
    assert standing(rig) == {}


def test_a_declared_recalibration_is_no_rise():
    readings = simulated(days=40, edits=[{"from": 20, "times": {"h2": 2, "ch4": 2}}])
    assert Rig().feed(readings).heard()
    rig = Rig().feed(readings, 0, 20)
    rig.command("recalibrated")
    assert not rig.feed(readings, 20).heard()


def test_maintenance_silences_only_the_monitor_and_expires():
    readings = simulated(days=40, faults=[DISCHARGE], failure=("zeros", 22))
    rig = Rig().feed(readings, 0, 19)
    rig.command("maintenance", hours=240, reason="new filter")
    rig.feed(readings, 19)
    assert [(event.alarm, round(day_of(event))) for event in rig.heard()] == [("gassing", 20), ("monitor", 29)]


def test_a_discharge_while_out_of_service_is_announced_on_expiry():
    readings = simulated(days=70, faults=[DISCHARGE])
    rig = Rig().feed(readings, 0, 19)
    rig.command("out_of_service", hours=40 * 24, reason="overhaul")
    assert rig.engine.status("T1").state == "unknown"
    rig.feed(readings, 19)
    assert [(event.severity, round(day_of(event))) for event in rig.heard()] == [("fault", 59)]


def accepted(review_day, *faults, **site):
    readings = simulated(days=120, baseline={"ch4": 120}, faults=faults)
    rig = Rig(**site).feed(readings, 0, 10)
    assert rig.command("accept", reason="old gas", review=iso(START + review_day * DAY)).ok
    assert standing(rig) == {}
    return rig.feed(readings, 10).heard()[1:]


def test_an_accepted_level_comes_back_on_its_review_date():
    assert [(event.alarm, round(day_of(event))) for event in accepted(50)] == [("condition", 50)]


def test_an_accepted_level_leaves_gassing_armed():
    assert accepted(300, ("T1", 60, 20, 40))[0].alarm == "gassing"


def test_condition_is_rearmed_above_an_accepted_level():
    heard = [e for e in accepted(300, ("T1", 30, 60, 90), alarms={"gassing": False}) if e.alarm == "condition"]
    assert "accepted level" in heard[0].message and heard[0].evidence["gases"]["ch4"] > 135


def test_stale_retained_and_repeated_commands_change_nothing_and_are_audited():
    rig, _, occurrence = after_discharge()
    assert "stale" in rig.command("acknowledge", occurrence=occurrence, time=iso(rig.now - 600)).message
    assert "retained" in rig.command("acknowledge", occurrence=occurrence, retained=True).message
    assert standing(rig) == {"gassing": "unacknowledged"}
    for _ in range(2):
        assert rig.command("shelve", id="same", alarm="gassing", hours=1, reason="x").ok
        rig.restart()
    assert [event.event for event in rig.events()].count("shelved") == 1
    assert len(rig.of(Audit)) == 4


def test_renaming_keeps_the_alarm_and_the_window():
    rig, _, occurrence = after_discharge()
    assert rig.command("rename", to="SGT1").ok
    assert rig.of(Moved) == [Moved("T1", "SGT1")] and rig.of(Retain)[0].event.transformer == "SGT1"
    assert rig.engine.transformers() == ["SGT1"] and len(rig.engine.series()["SGT1"]) == 24
    assert rig.command("acknowledge", "SGT1", occurrence=occurrence).ok


def test_a_replaced_transformer_starts_afresh():
    rig, _, _ = after_discharge()
    rig.command("replace_transformer")
    rig.feed(simulated(days=40, baseline={"h2": 60, "ch4": 40}), 25)
    assert rig.of(Moved)[0].archived and len(rig.heard()) == 1 and standing(rig) == {}


def test_a_replaced_monitor_keeps_gas_alarms_and_its_offset_is_no_rise():
    rig, readings, occurrence = after_discharge(edits=[{"from": 25, "times": {"h2": 1.8, "c2h4": 2}}])
    rig.command("replace_monitor")
    rig.feed(readings, 25)
    assert len(rig.heard()) == 1 and rig.engine.status("T1").alarms[0].occurrence == occurrence


def test_a_retired_transformer_is_not_missed():
    rig, _, _ = after_discharge(transformers={"T1": {}})
    rig.command("retire")
    rig.restart()
    rig.wait_until(40)
    assert rig.of(Retired) and rig.engine.transformers() == [] and len(rig.heard()) == 1


def test_an_unacknowledged_fault_is_repeated_until_acknowledged():
    readings = simulated(days=25, faults=[DISCHARGE])
    rig = Rig(alarms={"reminders": 9, "remind_minutes": 120}).feed(readings, 0, 20.4)
    rig.command("acknowledge", occurrence=rig.heard()[0].occurrence)
    rig.feed(readings, 20.4)
    assert [event.reminder for event in rig.events() if event.reminder] == [1, 2]


def test_a_test_alarm_leaves_no_alarm():
    rig = Rig(transformers={"T1": {}})
    assert rig.command("test_alarm").ok
    assert rig.events()[0].test and standing(rig) == {}
    rig.wait_until(3)
    assert "never reported" in rig.heard("monitor")[0].message
