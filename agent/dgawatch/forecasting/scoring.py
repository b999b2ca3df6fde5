"""Forecast errors, set against those of repeating the last value."""

import numpy as np

from dgawatch.forecasting.features import Floats, Indices
from dgawatch.forecasting.pool import Pool
from dgawatch.forecasting.track import STILL_PPM
from dgawatch.readings import GASES
from dgawatch.window import Array

_ONCE = np.ones((1, 1))


def relative_loss(pool: Pool, loss: Floats, block: Indices | int = 0, times: Array = _ONCE) -> Array:
    """A [row, horizon] loss over the last value's error, as the geometric mean over tanks and gases.

    `times` says how often each row's `block` counts, as [resample, block]; the result is [horizon, resample].
    It is NaN for a horizon with no target, or at which no gas moved.
    """
    naive = np.abs(pool.truth - pool.features.recent[:, :1])
    _, series = np.unique(pool.unit[pool.window] * len(GASES) + pool.gas, return_inverse=True)
    sums = np.zeros((series.max() + 1, times.shape[1], 3, naive.shape[1]))
    np.add.at(
        sums,
        (series, np.broadcast_to(block, series.shape)),
        np.nan_to_num(np.stack([~np.isnan(naive), loss, naive], 1)),
    )
    count, own, last = sums.transpose(2, 0, 3, 1) @ times.T
    moving = last > STILL_PPM * count
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio: Array = np.exp(np.log(np.maximum(own / last, 0.001)).sum(0, where=moving) / moving.sum(0))
    return ratio


def band_loss(truth: Floats, low: Floats, high: Floats) -> Floats:
    """The interval score of an 80% band: its width, plus ten times any miss. Only an honest band minimises it."""
    loss: Floats = high - low + 10 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0))
    return loss
