"""The starting model, which serves a site until it has history of its own.

Real exports hold few faults and one make of monitor. So the pool also gets stretches of them with a simulated fault
added, and stretches as a poorer monitor would have read them.
"""

from collections.abc import Callable, Sequence

import numpy as np

from dgawatch.errors import InputError
from dgawatch.forecasting.features import CONTEXT_DAYS, HORIZONS
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.forecasting.growth import EVENING_DAYS
from dgawatch.forecasting.loading import load_kinds
from dgawatch.forecasting.pool import Pool, gather
from dgawatch.forecasting.training import Recipe, train
from dgawatch.readings import FAULT_GASES, GASES
from dgawatch.settings.forecast import Forecasting
from dgawatch.window import Series

STRETCH_DAYS = 100
FAULTY_SHARE, POORER_SHARE = 0.05, 0.1  # of the real days
MOST_WINDOWS = 40_000
MIN_WINDOWS = 1000


def build(fleet: Sequence[Series], seed: int) -> Forecaster:
    pool = starting_pool(fleet, np.random.default_rng(seed))
    return train(pool, np.ones(len(pool.day)), Recipe(load_kinds(Forecasting().members)), seed)


def starting_pool(fleet: Sequence[Series], rng: np.random.Generator) -> Pool:
    days = np.array([np.count_nonzero(series.count) for series in fleet])
    if days.sum() < MIN_WINDOWS:
        raise InputError(f"a starting model needs {MIN_WINDOWS} transformer-days of readings, not {days.sum()}")
    variants: list[tuple[Callable[[Series, np.random.Generator], None], float]]
    variants = [(_add_fault, FAULTY_SHARE), (_read_poorly, POORER_SHARE)]
    pooled, since = list(fleet), [0] * len(fleet)
    for change, share in variants:
        for unit in rng.choice(len(fleet), int(share * days.sum() / STRETCH_DAYS), p=days / days.sum()):
            series = fleet[unit]
            first = series.first_day + int(rng.choice(np.flatnonzero(series.count)))
            stretch = series.between(first - CONTEXT_DAYS, first + STRETCH_DAYS)
            pooled.append(Series(stretch.first_day, stretch.table.copy()))
            since.append(first)
            change(pooled[-1], rng)
    pool = gather(pooled, MOST_WINDOWS, rng, since)
    if pool is None:
        raise InputError("the readings hold no run of days to learn from")
    return pool


def _add_fault(series: Series, rng: np.random.Generator) -> None:
    """A steady rise, an accelerating one or a burst, which starts with the stretch or shortly before it."""
    days = np.arange(len(series)) - len(series) + STRETCH_DAYS + rng.uniform(0, HORIZONS[-1])
    rate, shape, doubling, lasts = 0.3 * 30 ** rng.random(), rng.random(), rng.uniform(12, 30), rng.uniform(0.2, 2)
    mix = np.zeros(len(GASES))
    mix[list(FAULT_GASES)] = rng.dirichlet([0.7] * len(FAULT_GASES))
    for values, later in ((series.median, 0), (series.last, EVENING_DAYS)):
        age = np.maximum(days + later, 0)
        if shape < 0.6:
            made = rate * age
        elif shape < 0.8:
            made = 3 * (2 ** (age / doubling) - 1)
        else:
            made = 30 * rate * np.minimum(age / lasts, 1)
        values += made[:, None] * mix * rng.normal(1, 0.01, values.shape)


def _read_poorly(series: Series, rng: np.random.Generator) -> None:
    """Some of: more noise, whole ppm, fewer gases, and days without a reading."""
    median, last, scatter = series.median, series.last, series.scatter
    if rng.random() < 0.5:
        noise = rng.uniform(1, 8) * np.nan_to_num(scatter).mean(0)
        median += noise * rng.normal(size=median.shape) / np.sqrt(np.maximum(series.count, 1))[:, None]
        last += noise * rng.normal(size=last.shape)
        scatter[:] = np.hypot(scatter, 1.13 * noise)
    digits, lost = rng.choice([0, 1], p=[0.3, 0.7]), rng.random(len(GASES)) < rng.choice([0, 0.5, 0.8])
    silent = rng.random(len(series)) < rng.choice([0, 0, 0.3, 0.7])
    for values in (median, last, scatter):
        values[:] = np.maximum(values, 0).round(digits)
        values[:, lost] = values[silent] = np.nan
