import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgawatch.readings import C2H4, CH4, CO, H2
from dgawatch.window import Mark, Series
from support.series import FIRST_DAY, NOISE, quiet, series_of


def test_beats_the_last_value_with_bands_that_hold_about_four_in_five(shipped):
    own, last, held = [], [], []
    for seed in range(150):
        ppm = quiet(150, seed)
        forecast, truth = shipped.forecast(series_of(ppm[:120])), ppm[120:].T
        own.append(abs(forecast.median - truth) / NOISE[:, None])
        last.append(abs(ppm[119, :, None] - truth) / NOISE[:, None])
        held.append((forecast.low <= truth) & (truth <= forecast.high))
    assert np.mean(own, (0, 1))[0] < 0.9 * np.mean(last, (0, 1))[0]
    assert np.mean(own) < np.mean(last)
    assert 0.72 < np.mean(held) < 0.9


@pytest.mark.parametrize("days", [0, 1, 4])
def test_too_little_history_gives_no_curve(shipped, days):
    assert shipped.forecast(series_of(quiet(days))) is None


def test_a_last_day_without_a_reading_gives_no_curve(shipped):
    ppm = quiet(100)
    ppm[-1] = np.nan
    assert shipped.forecast(series_of(ppm)) is None


@pytest.mark.parametrize("gassing_days", [0, 5])
def test_a_gas_that_is_not_measured_is_not_forecast(shipped, gassing_days):
    ppm = quiet(100)
    ppm[:, H2 + 1 :] = np.nan
    median = shipped.forecast(series_of(ppm), gassing_days=gassing_days).median
    assert median[H2] == pytest.approx(ppm[-10:, H2].mean(), abs=1.5)
    assert np.isnan(median[H2 + 1 :]).all()


def test_days_before_a_degassing_do_not_count(shipped):
    ppm = quiet(100)
    after = shipped.forecast(series_of(ppm[80:], first_day=FIRST_DAY + 80))
    ppm[:80] *= 10
    assert np.array_equal(shipped.forecast(series_of(ppm, {80: Mark.BASELINE})).median, after.median)
    assert shipped.forecast(series_of(ppm, {97: Mark.BASELINE})) is None


def test_a_whole_ppm_monitor_gets_whole_ppm_forecasts(shipped):
    median = shipped.forecast(series_of(quiet(100).round())).median
    assert np.array_equal(median, median.round())


def with_fault(made, seed, days=170):
    ppm = quiet(days, seed)
    ppm[:, [H2, CH4, C2H4]] += made(np.maximum(np.arange(days) - 120, 0))[:, None] * [0.2, 0.3, 0.5]
    return ppm


@pytest.mark.parametrize(
    "made", [lambda t: 0.7 * t, lambda t: 40.0 * t, lambda t: 3 * (2 ** (t / 9) - 1)], ids=["slow", "fast", "runaway"]
)
def test_follows_a_fault_once_gassing_is_detected(shipped, made):
    own, last = [], []
    for seed in range(20):
        ppm = with_fault(made, seed, 180)
        median, truth = shipped.forecast(series_of(ppm[:145]), gassing_days=10).median, ppm[145:175].T
        own.append(abs(median - truth)[[H2, CH4, C2H4]][:, [6, 29]])
        last.append(abs(ppm[144, :, None] - truth)[[H2, CH4, C2H4]][:, [6, 29]])
    assert (np.mean(own, 0) < 0.5 * np.mean(last, 0)).all()


def test_a_runaways_band_allows_that_it_eases_off(shipped):
    ppm = with_fault(lambda t: 3 * (2 ** (t / 9) - 1), 0)
    forecast, straight = shipped.forecast(series_of(ppm), 20), ppm[-1, C2H4] + 30 * np.diff(ppm[-3:, C2H4]).mean()
    assert ppm[-1, C2H4] < forecast.low[C2H4, -1] < straight < forecast.median[C2H4, -1]


def test_expects_a_steady_rise_to_go_on_without_the_detector(shipped):
    ppm = with_fault(lambda t: 2.0 * t, 0)
    assert shipped.forecast(series_of(ppm)).median[C2H4, -1] > ppm[-1, C2H4] + 10


@pytest.mark.parametrize("days_after", [1, 2, 10])
def test_a_burst_is_not_extrapolated(shipped, days_after):
    ppm = with_fault(lambda t: 200.0 * (t > 0), 0)[: 121 + days_after]
    median = shipped.forecast(series_of(ppm), gassing_days=days_after).median
    assert median[C2H4, -1] == pytest.approx(ppm[-1, C2H4], rel=0.25)
    assert median[CO, -1] == pytest.approx(ppm[-1, CO], rel=0.25)


def test_on_a_faults_first_day_the_forecast_starts_from_the_last_reading_and_may_rise(shipped):
    series = series_of(with_fault(lambda t: 100.0 * t, 0)[:122])
    series.last[-1, [H2, CH4, C2H4]] += [6, 9, 15]
    forecast, now = shipped.forecast(series, gassing_days=1), series.last[-1, C2H4]
    assert (forecast.median[C2H4] > 0.95 * now).all()
    assert (forecast.low[C2H4] > 0.7 * now).all()
    assert forecast.high[C2H4, 6] > 1.4 * now


@settings(max_examples=150)
@given(
    st.lists(st.one_of(st.just(np.nan), st.just(0.0), st.floats(0, 1e6)), min_size=1, max_size=12),
    st.integers(1, 12),
    st.sampled_from([0, 3]),
)
def test_any_window_gives_an_ordered_finite_band_or_none(shipped, values, stretch, gassing_days):
    ppm = np.repeat(values, stretch)[:, None] * np.linspace(0, 1, 7)
    with np.errstate(all="raise", under="ignore"):
        forecast = shipped.forecast(series_of(ppm), gassing_days=gassing_days)
    if np.isnan(values[-1]) or np.count_nonzero(~np.isnan(ppm[-96:, 0])) < 5:
        assert forecast is None
    else:
        assert np.isfinite(forecast.high).all()
        assert (np.diff([0 * forecast.low, forecast.low, forecast.median, forecast.high], axis=0) >= 0).all()
        assert forecast.median.max() <= 100 * (np.nanmax(ppm) + 1)


def test_forecasting_leaves_the_series_alone_and_repeats_exactly(shipped):
    series = series_of(quiet(100))
    series.table.flags.writeable = False
    again = Series(series.first_day, series.table.copy())
    assert np.array_equal(shipped.forecast(series, 2).high, shipped.forecast(again, 2).high)
