import numpy as np
import pytest

from dgawatch.errors import InputError
from dgawatch.forecasting.refit import TRIAL_DAYS, refit
from dgawatch.settings import Settings
from support.series import cycling, quiet, series_of


def fleet(make, days=400):
    return {f"T{unit}": series_of(make(days, unit)) for unit in range(3)}


def curve(forecaster):
    return forecaster.forecast(series_of(cycling(100, 9))).median


@pytest.fixture(scope="module")
def learned(shipped):
    (result,) = refit(fleet(cycling), Settings(), {}, shipped, 1)
    return result


def test_learns_a_sites_own_habit(shipped, learned):
    assert learned.group == "unclassed"
    assert "no worse" in learned.reason
    ppm = cycling(200, 7)
    new, old = (
        np.mean([abs(one.forecast(series_of(ppm[:day])).median[:, 6] - ppm[day + 6]) for day in range(100, 190)])
        for one in (learned.forecaster, shipped)
    )
    assert new < 0.8 * old


def test_the_seed_decides_the_model(shipped, learned):
    same, other = (refit(fleet(cycling), Settings(), {}, shipped, seed)[0].forecaster for seed in (1, 2))
    assert np.array_equal(curve(same), curve(learned.forecaster))
    assert not np.array_equal(curve(other), curve(learned.forecaster))


def test_a_model_that_is_worse_on_the_latest_days_is_refused(shipped, learned):
    def changed(days, seed):
        return np.concatenate([quiet(days - 2 * TRIAL_DAYS, seed), cycling(2 * TRIAL_DAYS, seed)])

    (result,) = refit(fleet(changed), Settings(), {"unclassed": learned.forecaster}, shipped, 1)
    assert result.forecaster is None
    assert "is worse" in result.reason


def test_a_gain_within_luck_keeps_the_starting_model(shipped):
    results = [refit(fleet(quiet), Settings(), {}, shipped, seed)[0] for seed in range(3)]
    assert [result.forecaster for result in results] == [None] * 3
    assert any("gains too little" in result.reason for result in results)


def test_a_habit_that_has_ended_is_unlearned(shipped, learned):
    def ended(days, seed):
        return np.concatenate([cycling(days - 2 * TRIAL_DAYS, seed), quiet(2 * TRIAL_DAYS, seed)])

    (result,) = refit(fleet(ended), Settings(), {"unclassed": learned.forecaster}, shipped, 1)
    assert result.forecaster is shipped
    assert "back to the starting model" in result.reason


def test_neither_the_trial_days_nor_days_before_the_window_are_learned_from(shipped):
    def altered(days, seed):
        ppm = cycling(days, seed)
        ppm[:400] *= 3
        ppm[-TRIAL_DAYS:] += 0.05
        return ppm

    plain, other = (refit(fleet(make, 900), Settings(), {}, shipped, 1)[0].forecaster for make in (cycling, altered))
    assert np.array_equal(curve(plain), curve(other))


def test_each_group_learns_most_from_its_like(shipped):
    def period(unit):
        return 14 if unit < 3 else 7

    series = {f"T{unit}": series_of(cycling(400, unit, period(unit))) for unit in range(6)}
    settings = Settings(transformers={f"T{unit}": {"voltage_kv": 110 if unit < 3 else 220} for unit in range(6)})
    models = {result.group: result.forecaster for result in refit(series, settings, {}, shipped, 1)}

    def error(group, period):
        ppm = cycling(200, 9, period)
        days = range(100, 190)
        return np.mean([abs(models[group].forecast(series_of(ppm[:day])).median[:, 6] - ppm[day + 6]) for day in days])

    assert error("110kV", 14) < error("220kV", 14)
    assert error("220kV", 7) < error("110kV", 7)


def test_too_little_history_is_said_plainly(shipped):
    (result,) = refit(fleet(quiet, 100), Settings(), {}, shipped, 1)
    assert result.forecaster is None
    assert "too little history" in result.reason
    assert refit({"T": series_of(quiet(0))}, Settings(), {}, shipped, 1) == []


def test_a_silent_or_motionless_site_keeps_its_model(shipped):
    silent = quiet(400)
    silent[-TRIAL_DAYS:] = np.nan
    for ppm in (silent, np.full((400, 7), 5.0), np.full((400, 7), np.nan)):
        assert refit({"T": series_of(ppm)}, Settings(), {}, shipped, 1)[0].forecaster is None


def test_members_are_the_site_files_choice(shipped):
    (result,) = refit(fleet(cycling), Settings(forecast={"members": ["svr"]}), {}, shipped, 1)
    assert list(result.forecaster.members) == ["svr"]
    with pytest.raises(InputError, match=r"'arima'.*bpnn, grey, svr"):
        refit(fleet(cycling), Settings(forecast={"members": ["arima"]}), {}, shipped, 1)
