import json
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from dgawatch.errors import InputError
from dgawatch.readings import DAY, Flag, iso
from dgawatch.report.month import latest_month, review
from dgawatch.simulation.monitors import HEALTHY, Failure, Fault, Unit, simulate
from dgawatch.storage.database import FILE_NAME, open_to_write, set_note
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import record
from dgawatch.window import Mark
from support.stores import START, event, history, status

FEBRUARY = date(2024, 2, 1)  # days 31 to 59


def day(number):
    return START + number * DAY


def readings(name, *faults, failure=None):
    return simulate(Unit(name, faults=faults, failure=failure), START, 70)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    hot = readings("degassed", Fault("T3", 34, 6, 100))
    degassed = [one if one.time < day(48) else replace(one, ppm=HEALTHY) for one in hot]
    zeros = readings("zeros", failure=Failure("zeros", 45))
    outputs = [
        *history(readings("steady")),
        *history(readings("arcing", Fault("D1", 40, 2, 60))),
        *history(readings("earlier", Fault("D1", 10, 2, 300))),
        *history(degassed, marks={day(48) // DAY: Mark.BASELINE}),
        *history(zeros, {one.time: Flag.ZERO for one in zeros if one.time >= day(45)}),
        *history(readings("silent", failure=Failure("silent", 20))),
        event("earlier", day(10)),
        event("earlier", day(20), "cleared"),
        event("arcing", day(40), occurrence="a"),
        event("arcing", day(41), "escalated", "fault", "a", cause="D1"),
        event("arcing", day(65), "cleared", "fault", "a", outcome="real", by="ann"),
        event("degassed", day(25), occurrence="d"),
    ]
    names = ("steady", "arcing", "earlier", "degassed", "zeros", "silent")
    record(folder := tmp_path_factory.mktemp("data"), outputs, map(status, names))
    with StoreReader(folder) as store:
        yield store


@pytest.fixture(scope="module")
def units(store):
    return {unit.transformer: unit for unit in review(store, store.watched(), FEBRUARY)}


def test_a_little_acetylene_outranks_more_of_a_milder_gas(units):
    assert list(units)[:2] == ["arcing", "degassed"]
    assert units["arcing"].made["c2h2"] == pytest.approx(0.29 * 60, abs=0.5)


def test_degassing_does_not_hide_the_gas_made_before_it(units):
    assert units["degassed"].made["c2h4"] == pytest.approx(53, abs=1.5)
    assert units["degassed"].new_baseline


def test_noise_and_old_gas_are_not_gas_made(units):
    assert units["steady"].share == units["earlier"].share == 0


def test_a_silent_monitor_is_unknown_rather_than_zero(units):
    assert (units["silent"].share, units["silent"].made, units["silent"].days_watched) == (None, {}, 0)


def test_availability_counts_only_days_with_a_usable_reading(units):
    assert (units["steady"].days_watched, units["steady"].days) == (29, 29)
    assert (units["zeros"].days_watched, units["zeros"].flagged, units["zeros"].readings) == (14, 15 * 6, 29 * 6)


def test_episodes_that_touch_the_month_are_listed_with_their_outcome(units):
    (arcing,), (standing,) = units["arcing"].episodes, units["degassed"].episodes
    assert (arcing.severity, arcing.cause, arcing.outcome, arcing.closed_by) == ("fault", "D1", "real", "ann")
    assert (standing.end, standing.outcome) == (None, None)
    assert units["earlier"].episodes == []


def test_the_default_is_the_last_whole_month_and_an_empty_one_is_refused(store):
    assert latest_month(store) == FEBRUARY
    with pytest.raises(InputError, match="2024-01 to 2024-03"):
        review(store, store.watched(), date(2023, 6, 1))


def test_a_lone_monitor_that_falls_silent_under_a_running_agent_is_not_available(tmp_path):
    record(tmp_path, history(readings("T1", failure=Failure("silent", 41))), [status("T1")])
    with closing(open_to_write(tmp_path / FILE_NAME)) as db:
        set_note(db, "health", json.dumps({"time": iso(day(65))}))
    with StoreReader(tmp_path) as store:
        (unit,) = review(store, ["T1"], latest_month(store))
    assert (unit.days_watched, unit.days) == (10, 29)
