"""Follows a fault. An ensemble that learned from quiet years expects every rise to stop, and a fault's does not.

While the detector has an episode, the fault gases are fitted together by one curve, each with its own amount. Every
candidate curve (steady, accelerating, levelling off, stopped; each from many onsets) is weighed by how well it
explains the window, and the forecast is the weighted median. A monitor's wander must not pass for a fault, so
each gas's background is white noise plus a random walk, in whichever proportion fits it best.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dgawatch.forecasting.features import HORIZONS, Floats
from dgawatch.window import Array

FIT_DAYS = 80
DOUBLING_DAYS = (7, 8.5, 10, 12, 14, 17, 21, 28, 45)
LEVELLING_DAYS = (0.3, 1, 3, 10, 30)
STOPPED_AFTER = (0.5, 0.7, 0.85)  # of the time since the onset
WANDER = (0.03, 0.15, 0.4, 1.0)  # the random walk's step over the white noise
BURST_PPM_A_DAY = 8  # a rise much faster than this is seldom kept up
BURST_PENALTY = 1.25
EVENING_DAYS = 0.4  # from the middle of a day's readings to its last
REPEAT_DAYS = 3
MOST_SPEED_UP = 8  # times today's rate: a fast runaway is not trusted to keep doubling for a whole month
SLOWED = 0.5  # of today's rate, which the band always holds: most real episodes ease off
CLEAR_RISE = 2  # standard errors at which a gas follows the curve halfway
RISE_ERROR = 0.15  # of the rise ahead, from the errors on simulated faults
TEMPER = 0.5  # the gases' errors are not independent, so the likelihood overstates its case


@dataclass(frozen=True, slots=True)
class _Curves:
    """Each has risen by 1 today."""

    log_prior: Array  # [curve]
    ahead: Array  # [curve, day], the further rise
    by_evening: Array  # [curve], the further rise by today's last reading
    again: Array  # [curve, day], the further rise if that of the last REPEAT_DAYS comes once more
    whiten: Floats  # [wander, day, day]: takes out the level, and leaves the background independent from day to day
    directions: Floats  # [wander, day, curve], whitened and of unit length
    lengths: Floats  # [wander, curve]
    smoother: Array  # [wander, day]: the background's level today
    smoothed: Array  # [wander, curve]


def follow(median: Floats, last_reading: Floats, ensemble: Array) -> Array:
    """The ensemble's [low, median and high; gas; day], moved onto the fault's curve. `median` is [gas, day]."""
    curves, ppm = _curves(), _without_gaps(median)
    white = (ppm - ppm[:, -1:]).astype(np.float32) @ curves.whiten
    along = np.maximum(white @ curves.directions, 0)  # [wander, gas, curve]; a fault only adds gas
    energy = (white**2).sum(-1, keepdims=True)
    variance = np.maximum(energy - along**2, 1e-6 * energy) / FIT_DAYS + 0.03**2
    fit = -FIT_DAYS / 2 * np.log(variance)
    evidence = TEMPER * fit.max(0).sum(0) + curves.log_prior

    best = evidence.argmax()
    wander, gases = fit[..., best].argmax(0), np.arange(len(ppm))
    along, variance = along[wander, gases], variance[wander, gases]
    amounts = along / curves.lengths[wander]  # [gas, curve]
    total = amounts.sum(0)
    evidence -= BURST_PENALTY * np.log1p((total * curves.ahead[:, 0] / BURST_PPM_A_DAY) ** 2)
    # On a fault's first day, only the day's last reading can say whether it is still going.
    if (since := (last_reading - ppm[:, -1])[:, None]).any():
        spread = 6 * variance[:, best, None] + (0.5 * since) ** 2 + (0.03 * amounts[:, best, None]) ** 2
        evidence -= 2 * np.log1p((since - amounts * curves.by_evening) ** 2 / (3 * spread)).sum(0)

    order = np.argsort(total * curves.ahead[:, -1])
    mass = np.exp(evidence - evidence.max())[order].cumsum()
    chosen = order[np.searchsorted(mass, mass[-1] * np.array([0.1, 0.5, 0.9]))]
    middle = chosen[1]
    today = (ppm * curves.smoother[wander]).sum(1) + amounts[:, middle] * (1 - curves.smoothed[wander, middle])
    rises = amounts[:, chosen].T[..., None] * curves.ahead[chosen, None]
    clarity = (along[:, middle] ** 2 / variance[:, middle])[:, None]
    share = clarity / (clarity + CLEAR_RISE**2)
    # Gas that the last reading has already shown is in the oil, whichever curve won.
    curve = np.maximum(today[:, None] + rises[1], (last_reading - 3 * np.sqrt(variance[:, middle]))[:, None])
    centre = np.maximum(ensemble[1] + share * (curve - ensemble[1]), 0)

    # The ensemble takes a jump for a spike that may go back. This one is confirmed, and may well be repeated.
    usual = np.abs(ensemble[::2] - ensemble[1])
    usual += share * (usual.min(0) - usual)
    doubt = np.hypot(rises[::2] - rises[1], RISE_ERROR * rises[1])
    doubt[0] = np.maximum(doubt[0], rises[1] - SLOWED * rises[1, :, :1] * np.arange(1, HORIZONS[-1] + 1))
    doubt[1] = np.maximum(doubt[1], amounts[:, middle, None] * curves.again[middle] - rises[1])
    below, above = np.hypot(usual, share * doubt)
    return np.array([np.maximum(centre - below, 0), centre, centre + above])


def _without_gaps(median: Floats) -> Array:
    days = np.arange(FIT_DAYS - median.shape[1], FIT_DAYS)
    return np.array([np.interp(np.arange(FIT_DAYS), days[~np.isnan(gas)], gas[~np.isnan(gas)]) for gas in median])


@cache
def _curves() -> _Curves:
    onsets = np.unique(np.geomspace(1, FIT_DAYS, 44).round())[:, None]
    times = np.append(np.arange(1 - FIT_DAYS, HORIZONS[-1] + 1), EVENING_DAYS)
    age = np.maximum(onsets + times - 0.25, 0)
    families = [
        (0.35, [age]),
        (0.3, [2 ** (age / days) - 1 for days in DOUBLING_DAYS]),
        (0.25, [-np.expm1(-age / days) for days in LEVELLING_DAYS]),
        (0.1, [np.minimum(age, share * onsets) for share in STOPPED_AFTER]),
    ]
    made = np.concatenate([shape for _, shapes in families for shape in shapes])
    made /= made[:, FIT_DAYS - 1, None]
    prior = np.repeat([mass / len(shapes) for mass, shapes in families for _ in shapes], len(onsets))
    past, days = made[:, :FIT_DAYS], np.arange(FIT_DAYS)
    daily = np.diff(made[:, FIT_DAYS - 1 : -1])

    whiten, smoother = [], []
    for step in WANDER:
        background = step**2 * np.minimum.outer(days, days) + 1e6  # the constant leaves the level free
        covariance = background + np.eye(FIT_DAYS)
        root = np.linalg.cholesky(covariance)
        size = np.exp(np.log(root.diagonal()[1:]).mean())  # makes the likelihoods of different wanders comparable
        whiten.append(np.linalg.inv(root).T * size)
        smoother.append(np.linalg.solve(covariance, background[-1]))
    directions = past @ np.array(whiten)
    lengths = np.linalg.norm(directions, axis=-1)
    return _Curves(
        np.log(prior),
        np.minimum(daily, MOST_SPEED_UP * daily[:, :1]).cumsum(1),
        made[:, -1] - 1,
        np.outer(1 - past[:, -1 - REPEAT_DAYS], np.minimum(times[FIT_DAYS:-1] / REPEAT_DAYS, 1)),
        np.array(whiten, np.float32),
        np.ascontiguousarray((directions / lengths[..., None]).transpose(0, 2, 1), np.float32),
        lengths.astype(np.float32),
        np.array(smoother),
        np.array(smoother) @ past.T,
    )
