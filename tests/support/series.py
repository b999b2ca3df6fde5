"""Simulated daily series, for the forecaster's tests, studies and benchmark."""

import numpy as np

from dgawatch.window import Series

FIRST_DAY = 20_000
LEVELS = np.array([30, 20, 1, 8, 25, 300, 2500.0])
NOISE = np.array([0.3, 0.8, 0.1, 0.4, 2, 1.3, 6])


def quiet(days, seed=0, wander=0.3):
    """[day, gas] medians: white noise on a random walk, whose step is `wander` times the noise."""
    rng = np.random.default_rng(seed)
    steps, noise = rng.normal(size=(2, days, 7))
    return np.maximum(LEVELS + NOISE / 2 * (noise + wander * steps.cumsum(0)), 0)


def series_of(median, marks=None, first_day=FIRST_DAY):
    """A Series with these medians, from four readings a day. `marks` maps a day's position to its marks."""
    table = np.zeros((len(median), 23), np.float32)
    series = Series(first_day, table)
    series.median[:] = series.last[:] = median
    series.scatter[:] = 1.13 * NOISE + 0 * median
    table[:, -2] = 4 * ~np.isnan(median).all(1)
    for day, mark in (marks or {}).items():
        table[day, -1] = mark
    return series


def cycling(days, seed=0, period=14):
    """Medians with a load cycle, a habit that the shipped model has not met and a refit can learn."""
    phase = 2 * np.pi * (np.arange(days)[:, None] / period + np.random.default_rng(seed).random())
    return quiet(days, seed, wander=0.1) + 3 * NOISE * np.sin(phase)
