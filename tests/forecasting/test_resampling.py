"""Entropy, similarity, the draw, and what may become a target."""

from itertools import permutations
from math import log, nan

import numpy as np
import pytest

from dgawatch.forecasting.entropy import draw_subset, sample_entropy
from dgawatch.forecasting.features import Windows, describe
from dgawatch.forecasting.peers import MIN_SIMILARITY, classes, peer_group, similarity
from dgawatch.forecasting.pool import gather, targets
from dgawatch.settings import Tuning
from dgawatch.window import Mark
from support.series import FIRST_DAY, quiet, series_of


def test_sample_entropy_is_the_papers_equations_written_out():
    u = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)

    def share(span):
        pairs = list(permutations(range(len(u) - span + 1), 2))
        return np.mean([np.linalg.norm(u[i : i + span] - u[j : j + span], axis=1).max() < 2 for i, j in pairs])

    assert sample_entropy(u[None], 2)[0] == pytest.approx(-log(share(3) / share(2)))


def test_entropy_is_nil_for_a_flat_window_and_greatest_when_nothing_matches():
    flat, wild = np.zeros((30, 1)), 10.0 * np.arange(30)[:, None]
    assert sample_entropy(np.array([flat, wild], np.float32), 1) == pytest.approx([0, log(28 * 27 / 2)])


def test_the_draw_favours_information_and_never_repeats_a_sample():
    rng, information = np.random.default_rng(0), np.repeat([1.0, 2.0, 0.0], 400)
    drawn = draw_subset(information, np.arange(1200), 400, rng)
    poor, rich, none = np.bincount(drawn // 400, minlength=3)
    assert len(set(drawn)) == 400
    assert (rich > 1.5 * poor > 0) and none == 0


def test_a_block_of_like_windows_is_drawn_together():
    drawn = draw_subset(np.ones(120), np.arange(120) // 10, 40, np.random.default_rng(0))
    assert len(set(drawn // 10)) == 4


@pytest.mark.parametrize(
    ("kv", "year", "expected", "group"),
    [
        (110, 2010, (2, 3), "110kV-age3"),  # the paper's example: 110 kV and 15 years
        (132, 2025, (2, 1), "110kV-age1"),
        (11, 1960, (1, 5), "35kV-age5"),
        (1200, None, (7, nan), "1000kV"),
        (None, None, (nan, nan), "unclassed"),
    ],
)
def test_classes(kv, year, expected, group):
    tuning = Tuning(voltage_kv=kv, commissioned=year)
    assert classes(tuning, 2025) == pytest.approx(expected, nan_ok=True)
    assert peer_group(tuning, 2025) == group


def test_similarity():
    units = [(2, 3), (3, 3), (1, 2), (1, 5), (nan, 2), (nan, nan)]
    assert similarity(units, (2, 3)) == pytest.approx([1, 0.5, 0.25, MIN_SIMILARITY, 0.5, 1])
    assert similarity([(2, 3), (2, 3)], (2, 3)) == pytest.approx([1, 1])


def test_gaps_doubtful_days_and_degassing_are_never_targets():
    ppm = quiet(120)
    ppm[40] = np.nan
    present = ~np.isnan(targets(series_of(ppm, {60: Mark.DOUBTFUL, 100: Mark.BASELINE}))[:, 0])
    for column, days in enumerate((1, 7, 30)):
        missing = {40, 40 - days, 60 - days, *range(100 - days, 100), *range(120 - days, 120)}
        assert set(np.flatnonzero(~present[:, column])) == missing


def test_a_window_is_the_same_whatever_follows_it():
    ppm = quiet(200)
    ppm[np.random.default_rng(0).random(ppm.shape) < 0.2] = np.nan
    series = series_of(ppm, {90: Mark.BASELINE})
    for origin in (20, 89, 110):
        whole, cut = (
            describe(Windows.of(one, np.array([origin])))[0] for one in (series, series.between(0, FIRST_DAY + origin))
        )
        assert len(whole) and np.array_equal(whole.values, cut.values)


def test_the_pool_is_bounded_and_rows_without_a_target_weigh_nothing():
    pool = gather([series_of(quiet(900, seed)) for seed in range(3)], 500, np.random.default_rng(0), FIRST_DAY + 600)
    assert len(pool.day) == 500
    assert pool.day.min() >= FIRST_DAY + 600
    assert np.isnan(pool.truth).any()
    assert np.array_equal(pool.weight == 0, np.isnan(pool.truth))
