"""Rises over days to a month, each measured against how this unit's gases have moved over the same span before."""

from dataclasses import dataclass

import numpy as np

from dgawatch.readings import CO, CO2, Ppm
from dgawatch.window import Array, Mark, Series

# Days in the recent mean, days back to the earlier mean, and days in that.
SPANS = ((1, 1, 3), (1, 3, 4), (2, 5, 6), (3, 9, 8), (5, 16, 10), (7, 30, 12))
DRIFT_DAYS = 30
ORIGINS = np.r_[0, 8:150:3]  # days back: today, then the past that it is measured against
DAYS = 200
FAULT = slice(0, 5)

# The most that counts as a unit's ordinary drift: the top of IEC 60599's typical yearly rises, in ppm a day.
TYPICAL_RATE = np.array([132, 120, 4, 146, 90, 1060, 10000]) / 365
# Smaller changes than these mean nothing, however steady the monitor.
FLOOR_PPM = np.array([0.6, 0.35, 0.1, 0.25, 0.8])
FLOOR_SHARE = 0.01
PRIOR_WEIGHT, PRIOR_SHARE = 4.0, 0.012
OXIDE_REMOVED, OXIDE_DOUBT = 0.5, 0.7
OXIDE_LEAST_PPM = np.array([20, 200])


def _mean(back: int, days: int) -> Array:
    weights = np.zeros(2 * DAYS)
    weights[back : back + days] = 1 / days
    return weights


def _filters() -> tuple[Array, Array, Array, Array]:
    """Rise, earlier drift and coverage, as weights on daily increments [span, origin, day], and each span's days."""
    rise, drift, lags = [], [], []
    for recent, back, earlier in SPANS:
        lags.append(back + (earlier - recent) / 2)
        rise.append([_mean(at, recent) - _mean(at + back, earlier) for at in ORIGINS])
        drift.append([_mean(at + back, earlier) - _mean(at + back + DRIFT_DAYS, earlier) for at in ORIGINS])
    rises, drifts = (np.cumsum(w, axis=2)[:, :, :DAYS][:, :, ::-1].reshape(-1, DAYS) for w in (rise, drift))
    whole = np.repeat(lags, len(ORIGINS))[:, None]
    return rises.copy(), drifts / DRIFT_DAYS, rises / whole, np.array(lags)


RISE, DRIFT, COVER, LAGS = _filters()
RECENT = np.array([[span[0]] for span in SPANS])
BOTH = np.vstack([RISE, DRIFT]).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Trend:
    """For each span and fault gas: the rise that nothing ordinary explains, and its standard error."""

    rise: Array
    error: Array
    rate: Array  # ppm a day of all seven gases, over about ten days

    def scores(self) -> Array:
        """For each span, the squared standard errors of the gases that rose, less those of any that fell."""
        z = self.rise / self.error
        score: Array = (np.square(z) * np.where(z > 0, 1, -0.5)).sum(axis=1)
        return score


def trend(series: Series, noise: Ppm) -> Trend:
    window = series.between(series.last_day - DAYS + 1, series.last_day)
    steps, known, quiet, level = _increments(window)
    start, shape = DAYS - len(window), (len(SPANS), len(ORIGINS), -1)
    both = BOTH[:, start:] @ steps
    rise, drift = both[: len(RISE)].reshape(shape), both[len(RISE) :].reshape(shape)
    lags = LAGS[:, None]
    change = rise - np.clip(drift, 0, TYPICAL_RATE) * lags[:, None]

    learned = (COVER[:, start:] @ quiet).reshape(shape)[:, 1:] > 0.9
    past = np.abs(change[:, 1:, FAULT]) * learned
    white = np.array(noise[FAULT]) / np.sqrt(max(float(window.table[-1, -2]), 1) * RECENT)
    prior = np.hypot(1.5 * white, (FLOOR_PPM + PRIOR_SHARE * level[FAULT]) * np.sqrt(lags) * 0.5)
    usual = (1.25 * past.sum(axis=1) + PRIOR_WEIGHT * prior) / (learned.sum(axis=1) + PRIOR_WEIGHT)

    # Load, season and regrowth after degassing move the fault gases in step with the carbon oxides.
    shares = np.maximum(rise[:, 0, CO:] / (level[CO:] + OXIDE_LEAST_PPM), 0)
    common = shares.mean(axis=1, keepdims=True) * level[FAULT]
    floor = FLOOR_PPM + FLOOR_SHARE * level[FAULT]
    error = np.sqrt(np.maximum(usual, 1.3 * white) ** 2 + floor**2 + (OXIDE_DOUBT * common) ** 2)
    today = change[:, 0, FAULT]
    covered = max(float(COVER[3 * len(ORIGINS), start:] @ known), 0.2)
    rate = rise[3, 0] / (LAGS[3] * covered)
    return Trend(np.where(today > 0, np.maximum(today - OXIDE_REMOVED * common, 0), today), error, rate)


def _increments(window: Series) -> tuple[Array, Array, Array, Array]:
    """Daily increments without the steps to new baselines; which days are known, and quiet; today's levels."""
    ppm, marks = window.median, window.marks
    missing = np.isnan(ppm)
    if missing.any():
        ppm, days = ppm.copy(), np.arange(len(ppm))
        for gas in range(CO2 + 1):
            seen = ~missing[:, gas]
            ppm[:, gas] = np.interp(days, days[seen], ppm[seen, gas]) if seen.any() else 0
    steps = np.zeros_like(ppm)
    steps[1:] = ppm[1:] - ppm[:-1]
    known = ~missing.all(axis=1)
    for day in np.flatnonzero(marks & Mark.BASELINE):
        earlier = np.flatnonzero(known[:day])
        start = earlier[-1] + 1 if len(earlier) else 0
        steps[start : day + 2], known[start : day + 2] = 0, False
    quiet = known & (marks & Mark.GASSING == 0)
    return steps, known.astype(np.float64), quiet.astype(np.float64), ppm[-1].astype(np.float64)
