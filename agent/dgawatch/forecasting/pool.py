"""Training windows, pooled from every transformer and gas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgawatch.forecasting.entropy import sample_entropy
from dgawatch.forecasting.features import HORIZONS, MIN_DAYS, Features, Floats, Indices, Windows, describe
from dgawatch.readings import GASES
from dgawatch.window import Array, Mark, Series

ENTROPY_DAYS = 30
# The least keeps a steady rise, whose steps are small beside its changes, from counting for nothing.
WEIGHTS = 0.25, 5
TOLERANCE = 1.25  # in the gases' own daily steps
MIN_ENTROPY = 0.1  # a perfectly regular window can still be drawn
# A steady rise is regular. At full strength the draw all but leaves it out, and long forecasts suffer.
ENTROPY_POWER = 0.25


@dataclass(frozen=True, slots=True)
class Pool:
    """Rows of features with what came next. A window has a row for each of its gases."""

    features: Features
    truth: Floats  # [row, horizon] in ppm; NaN where there is no target
    weight: Floats  # [row, horizon]
    gas: Indices  # [row]
    window: Indices  # [row]
    unit: Indices  # [window], the transformer's position among those pooled
    day: Indices  # [window]
    entropy: Array  # [window], to the ENTROPY_POWER

    @property
    def change(self) -> Floats:
        return np.nan_to_num(self.features.to_change(self.truth))

    def rows(self, windows: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.window, windows, kind="table"))


def targets(series: Series) -> Floats:
    """[day, gas, horizon]: the median that followed each day.

    NaN where that day is missing or doubtful, or a new baseline lies between: no one can forecast a degassing.
    """
    trusted = np.where((series.marks & Mark.DOUBTFUL.value)[:, None], np.nan, series.median)
    baselines = np.cumsum(series.marks & Mark.BASELINE.value)
    truth = np.full((*trusted.shape, len(HORIZONS)), np.nan, np.float32)
    for column, days in enumerate(HORIZONS):
        comparable = (baselines[days:] == baselines[:-days])[:, None] & ~np.isnan(series.median[:-days])
        truth[:-days, :, column] = np.where(comparable, trusted[days:], np.nan)
    return truth


def gather(fleet: Sequence[Series], most: int, rng: np.random.Generator, since: int | Sequence[int] = 0) -> Pool | None:
    """At most `most` windows that end on day `since` or later and have a target. None if there are none."""
    fleet_origins = [_origins(series, first) for series, first in zip(fleet, np.broadcast_to(since, len(fleet)))]
    starts = np.cumsum([0, *map(len, fleet_origins)])
    kept = rng.permutation(starts[-1]) < most
    parts, count = [], 0
    for unit, (series, origins) in enumerate(zip(fleet, fleet_origins)):
        origins = origins[kept[starts[unit] : starts[unit + 1]]]
        if len(origins):
            parts.append(_columns(series, origins, unit, count))
            count += len(origins)
    if not parts:
        return None
    values, recent, scale, *rest = map(np.concatenate, zip(*parts))
    return Pool(Features(values, recent, scale), *rest) if len(values) else None


def window_entropy(rows: Floats, window: Indices, gas: Indices, windows: int, tolerance: float = TOLERANCE) -> Array:
    """The entropy of each window, whose [row, time] gases make one sequence of vectors."""
    vectors = np.zeros((windows, rows.shape[1], len(GASES)), np.float32)
    vectors[window, :, gas] = rows / np.sqrt(np.bincount(window))[window, None]
    return np.maximum(sample_entropy(vectors, tolerance), MIN_ENTROPY)


def _origins(series: Series, since: int) -> Indices:
    useful = ~np.isnan(targets(series)).all((1, 2)) & (np.cumsum(series.count > 0) >= MIN_DAYS)
    return np.flatnonzero(useful & (np.arange(len(series)) >= since - series.first_day))


def _columns(series: Series, origins: Indices, unit: int, first_window: int) -> tuple[np.ndarray, ...]:
    features, known = describe(Windows.of(series, origins))
    window, gas = known.nonzero()
    truth = targets(series)[origins][known]

    # Forecasts are judged in ppm, where a gas's restless spells count for more than its calm ones.
    moved = np.abs(truth - features.recent[:, :1])
    present, of_gas = ~np.isnan(truth), np.eye(known.shape[1], dtype=np.float32)[gas]
    usual = (of_gas.T @ np.nan_to_num(moved)) / np.maximum(of_gas.T @ present, 1)
    weight = np.clip(features.scale / np.maximum(usual[gas], 0.05), *WEIGHTS) * present

    scaled = (features.recent[:, :ENTROPY_DAYS] - features.recent[:, :1]) / features.scale
    entropy = window_entropy(scaled, window, gas, len(origins)) ** ENTROPY_POWER

    rows = features.values, features.recent, features.scale, truth, weight, gas, window + first_window
    return *rows, np.full(len(origins), unit), origins + series.first_day, entropy
