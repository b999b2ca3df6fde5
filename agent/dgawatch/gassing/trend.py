"""Rises over days to a month, each measured against how this unit's gases have moved over the same span before."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dgawatch.readings import CO, DAY
from dgawatch.screening.noise import APART_S
from dgawatch.screening.screen import Footing
from dgawatch.window import Array, Mark, Series

Floats = NDArray[np.float32]

# Days in the recent mean, days back to the earlier mean, and days in that.
SPANS = ((1, 2, 6), (2, 4, 10), (3, 7, 14), (4, 13, 16), (7, 26, 20), (10, 50, 20))
DRIFT_DAYS = 30
ORIGINS = np.r_[0, 8:150:6]  # days back: today, then the past that it is measured against
DAYS = 250
FAULT = slice(0, 5)

# The most that counts as a unit's ordinary drift: the top of IEC 60599's typical yearly rises, in ppm a day.
TYPICAL_RATE = np.array([132, 120, 4, 146, 90]) / 365
# Smaller changes than these mean nothing, however steady the monitor.
FLOOR_PPM = np.array([0.35, 0.2, 0.15, 0.15, 0.5])
FLOOR_SHARE = 0.005
PRIOR_SHARE = 0.012  # of the level: the wander assumed of a unit with no past
MEAN_TO_SIGMA = 1.25
WHITE_ERRORS = 1.8  # a day's median is noisier than its mean, and one reading's noise lingers into the next
OXIDE_REMOVED, OXIDE_DOUBT = 0.5, 0.7
OXIDE_LEAST_PPM = np.array([20, 200])


def _mean(back: int, days: int) -> Array:
    weights = np.zeros(2 * DAYS)
    weights[back : back + days] = 1 / days
    return weights


def _weights(drift: bool) -> Floats:
    """For each span and origin, the weights on the daily increments that give its rise, or its earlier drift."""
    rows = [
        _mean(at + back, earlier) - _mean(at + back + DRIFT_DAYS, earlier)
        if drift
        else _mean(at, recent) - _mean(at + back, earlier)
        for recent, back, earlier in SPANS
        for at in ORIGINS
    ]
    return np.ascontiguousarray(np.cumsum(rows, axis=1)[:, DAYS - 1 :: -1], np.float32)


LAGS = np.array([back + (earlier - recent) / 2 for recent, back, earlier in SPANS])  # days between the two means
_EACH_LAG = np.repeat(LAGS, len(ORIGINS))[:, None].astype(np.float32)
_RISE = _weights(drift=False)
BOTH = np.vstack([_RISE, _weights(drift=True) * _EACH_LAG / DRIFT_DAYS])
TODAY, COVER = _RISE[:: len(ORIGINS)].copy(), _RISE / _EACH_LAG
MOST_DRIFT = (TYPICAL_RATE * LAGS[:, None, None]).astype(np.float32)
RECENT, BACK, EARLIER = np.array(SPANS).T[:, :, None]
PRIOR_GROWTH = np.sqrt(LAGS[:, None]) / 2
RATE_SPAN = 1


@dataclass(frozen=True, slots=True)
class Trend:
    """For each span and fault gas: the rise that nothing ordinary explains, and its standard error."""

    rise: Array
    error: Array
    rate: Array  # ppm a day of all seven gases, over about a week

    def scores(self) -> Array:
        """For each span, the squared standard errors of the gases that rose, less those of any that fell."""
        z = self.rise / self.error
        score: Array = (z * np.abs(z)).sum(axis=1)
        return score


def trend(series: Series, footing: Footing, first_day: int) -> Trend:
    """Only what happened from `first_day` on, and since the last new baseline, counts as today's rise."""
    window = series.between(series.last_day - DAYS + 1, series.last_day)
    steps, quiet, level, since = _increments(window)
    since = min(max(since, first_day - window.first_day), len(window))
    start, shape = DAYS - len(window), (len(SPANS), len(ORIGINS), -1)
    rise, drift = (BOTH[:, start:] @ steps).reshape(2, *shape)
    if since:  # earlier days teach how the gases move, but are no part of today's rise
        rise[:, 0] = TODAY[:, start + since :] @ steps[since:]
    change = rise[:, :, FAULT] - np.minimum(np.maximum(drift[:, :, FAULT], 0), MOST_DRIFT)

    learned = (COVER[:, start:] @ quiet).reshape(shape[0], 1, -1)[:, :, 1:] > 0.9
    past = (learned.astype(np.float32) @ np.abs(change[:, 1:]))[:, 0]
    floor = np.maximum(FLOOR_PPM, footing.resolution[FAULT]) + FLOOR_SHARE * level[FAULT]
    # Where the earlier mean reaches back past the start, the one first day stands in for the rest of it.
    lone = np.minimum(np.maximum((BACK + EARLIER - len(window) + since) / EARLIER, 0), 1)
    independent = min(max(float(window.table[-1, -2]), 1), DAY / APART_S)  # of a day's readings
    white = np.array(footing.noise[FAULT]) * np.sqrt((1 / RECENT + lone * lone) / independent)
    prior = np.hypot(1.5 * white, (FLOOR_PPM + PRIOR_SHARE * level[FAULT]) * PRIOR_GROWTH)
    usual = (MEAN_TO_SIGMA * past + prior) / (learned.sum(axis=2) + 1)

    # Load, season and regrowth after degassing move the fault gases in step with the carbon oxides.
    shares = np.maximum(rise[:, 0, CO:] / (level[CO:] + OXIDE_LEAST_PPM), 0)
    common = (shares[:, :1] + shares[:, 1:]) / 2 * level[FAULT]
    error = np.hypot(np.hypot(np.maximum(usual, WHITE_ERRORS * white), floor), OXIDE_DOUBT * common)
    today = change[:, 0]
    unexplained = today - np.minimum(np.maximum(today, 0), OXIDE_REMOVED * common)
    covered = max(float(TODAY[RATE_SPAN, start + since :].sum()), 1)
    return Trend(unexplained, error, rise[RATE_SPAN, 0] / covered)


def _increments(window: Series) -> tuple[Floats, Floats, Floats, int]:
    """Daily increments without the steps to new baselines, the quiet days, today's levels, and the baseline's start."""
    ppm, marks = window.median, window.marks
    quiet = (window.table[:, -2] > 0) & (marks & Mark.GASSING.value == 0)
    if np.isnan(ppm.sum()):
        ppm, days = ppm.copy(), np.arange(len(ppm))
        for gas, seen in enumerate((ppm == ppm).T):
            ppm[:, gas] = np.interp(days, days[seen], ppm[seen, gas]) if seen.any() else 0
    steps, since = np.zeros_like(ppm), 0
    np.subtract(ppm[1:], ppm[:-1], out=steps[1:])
    for day in np.flatnonzero(marks & Mark.BASELINE.value).tolist():
        earlier = np.flatnonzero(window.table[:day, -2])
        first, since = earlier[-1] + 1 if len(earlier) else 0, day + 2  # the level takes a day to settle
        steps[first:since], quiet[first:since] = 0, False
    return steps, quiet.astype(np.float32), ppm[-1], since
