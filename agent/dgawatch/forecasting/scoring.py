"""Forecast errors, set against those of repeating the last value."""

import numpy as np

from dgawatch.forecasting.features import Floats, Indices
from dgawatch.forecasting.pool import Pool
from dgawatch.forecasting.track import STILL_PPM
from dgawatch.readings import GASES
from dgawatch.window import Array


def relative_loss(pool: Pool, loss: Floats, rows: Indices | slice = slice(None)) -> Array:
    """For each horizon, a [row, horizon] loss over the last value's error: the geometric mean over tanks and gases.

    NaN for a horizon with no target, or at which no gas moved.
    """
    naive = np.abs(pool.truth - pool.features.recent[:, :1])[rows]
    series = (pool.unit[pool.window] * len(GASES) + pool.gas)[rows]
    ratios = []
    for own, last in zip(loss[rows].T, naive.T):
        present = ~np.isnan(last)
        count, own_sum, last_sum = (np.bincount(series[present], by) for by in (None, own[present], last[present]))
        moving = last_sum > STILL_PPM * count
        logs = np.log(np.maximum(own_sum[moving] / last_sum[moving], 0.001))
        ratios.append(np.exp(logs.mean()) if len(logs) else np.nan)
    return np.array(ratios)


def band_loss(truth: Floats, low: Floats, high: Floats) -> Floats:
    """The interval score of an 80% band: its width, plus ten times any miss. Only an honest band minimises it."""
    loss: Floats = high - low + 10 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0))
    return loss
