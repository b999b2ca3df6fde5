"""The E-Bagging paper's tables 2 to 4 on a user's own readings: trained on the earlier days, tested on the later."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from dgawatch.errors import InputError
from dgawatch.forecasting.features import HORIZONS, Floats, Indices
from dgawatch.forecasting.loading import load_kinds
from dgawatch.forecasting.peers import classes, peer_group, similarity
from dgawatch.forecasting.pool import Pool, gather
from dgawatch.forecasting.scoring import relative_loss
from dgawatch.forecasting.training import Recipe, train
from dgawatch.readings import DAY, FAULT_GASES, GASES, moment
from dgawatch.settings import Settings
from dgawatch.window import Array, Series

METHODS = E_BAGGING, UNWEIGHTED, BAGGING, SINGLE = ("E-Bagging", "E-Bagging, ω ≡ 1", "bagging", "one model")
COMBINED, LAST_VALUE = "combined", "last value"
SETS = 5
TRAINING_SHARE = 2 / 3
MIN_WINDOWS, MOST_TEST_WINDOWS = 60, 1500
RESAMPLES, RESAMPLE_DAYS = 200, 30
MIN_SHARE_PPM = 1  # under this a share's relative error is all noise, and at 0 it has none

Job = tuple[int, str]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 90% interval. NaN when the readings cannot give it."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Measure:
    all: Estimate  # table 2: trained on all the windows
    over_bagging: Estimate  # that figure over plain bagging's, on the same resamples
    sets: list[float]  # table 3: trained on each of the five overlapping sets
    deviation: float  # table 4


@dataclass(frozen=True, slots=True)
class Row:
    model: str
    method: str
    days: int
    error: Measure  # mean absolute error over the last value's
    share_error: Measure  # the paper's measure: mean relative error of the five fault gases' shares


@dataclass(frozen=True, slots=True)
class Backtest:
    rows: list[Row]
    last_training_day: int
    training_windows: int
    test_windows: int
    weighted: bool  # False when no transformer differs from another in class, so that ω is 1 anyway


def backtest(
    series: Mapping[str, Series],
    settings: Settings,
    windows: int,
    seed: int,
    watch: Callable[[list[Job]], Iterable[Job]] = iter,
) -> Backtest:
    """`watch` wraps the list of fits, for a progress bar."""
    rng = np.random.default_rng(seed)
    cut, pool, test = split(list(series.values()), windows, rng)
    year = moment(cut * DAY).year
    units = [classes(settings.tuning(name), year) for name in series]
    groups = np.array([peer_group(settings.tuning(name), year) for name in series])
    weights = {group: similarity(units, target) for group, target in zip(groups, units)}
    weighted = any((weight < 1).any() for weight in weights.values())
    kinds = load_kinds(settings.forecast.members)
    sets, served = _training_sets(len(pool.day), rng), groups[test.unit[test.window]]

    def forecasts(number: int, method: str) -> dict[str, Floats]:
        recipe = Recipe(kinds, 1, 1, entropy=False) if method == SINGLE else Recipe(kinds, entropy=method != BAGGING)
        ppm = {model: np.empty_like(test.truth) for model in (COMBINED, *kinds)}
        ensembles = [(sets[number], np.arange(len(served)))]
        if method == E_BAGGING:
            ensembles = [(sets[number] * weights[g][pool.unit], np.flatnonzero(served == g)) for g in set(served)]
        for omega, rows in ensembles:
            members, features = train(pool, omega, recipe, seed + number).members, test.features[rows]
            changes = {name: one.change(features) for name, one in members.items()}
            changes[COMBINED] = np.sum([one.weight * changes[name] for name, one in members.items()], axis=0)
            for model, change in changes.items():
                ppm[model][rows] = features.to_ppm(change)
        return ppm

    made = {job: forecasts(*job) for job in watch(list(product(range(SETS + 1), METHODS[0 if weighted else 1 :])))}
    if not weighted:
        made |= {(number, E_BAGGING): made[number, UNWEIGHTED] for number in range(SETS + 1)}
    return Backtest(_rows(test, made, rng), cut, len(pool.day), len(test.day), weighted)


def split(fleet: list[Series], windows: int, rng: np.random.Generator) -> tuple[int, Pool, Pool]:
    """The last day of training, the windows up to it, and the test's windows after it."""
    days = [one.first_day + day for one in fleet for day in np.flatnonzero(one.count)]
    cut = int(np.quantile(days, TRAINING_SHARE)) if days else 0
    pool = gather([one.between(one.first_day, cut) for one in fleet], windows, rng)
    test = gather(fleet, MOST_TEST_WINDOWS, rng, since=cut + 1)
    if pool is None or test is None or min(len(pool.day), 2 * len(test.day)) < MIN_WINDOWS:
        raise InputError(
            f"too little history for a backtest: {len(days)} transformer-days have usable readings, and it takes "
            f"some {2 * MIN_WINDOWS}, mostly on consecutive days"
        )
    return cut, pool, test


def _training_sets(windows: int, rng: np.random.Generator) -> list[Array]:
    """All the windows, then the paper's five sets: 800 of 1,200, with 100 more replaced each time."""
    twelfth = rng.permutation(windows) * 12 // windows
    spans = [(0, 12), *((number, number + 8) for number in range(SETS))]
    return [((twelfth >= first) & (twelfth < end)).astype(float) for first, end in spans]


def _rows(test: Pool, made: Mapping[Job, Mapping[str, Floats]], rng: np.random.Generator) -> list[Row]:
    # Whole months are resampled, for all tanks at once: neighbouring days and sister phases err together.
    _, block = np.unique(test.day[test.window] // RESAMPLE_DAYS, return_inverse=True)
    blocks = block.max() + 1
    counts = np.vstack([np.ones(blocks), rng.multinomial(blocks, np.ones(blocks) / blocks, RESAMPLES)])

    def figures(ppm: Floats, resampled: bool) -> Array:
        """[measure, horizon, the test as it is and then each resample]."""
        times = counts if resampled else counts[:1]
        error = relative_loss(test, np.abs(test.truth - ppm), block, times)
        return np.array([error, _share_error(test, ppm, block, times)])

    last = figures(test.features.recent[:, :1].repeat(len(HORIZONS), 1), True)
    results = {(LAST_VALUE, LAST_VALUE): (last, last[..., :1].repeat(SETS, -1))}
    for model, method in product(made[0, BAGGING], METHODS):
        by_set = np.concatenate([figures(made[number + 1, method][model], False) for number in range(SETS)], -1)
        results[model, method] = figures(made[0, method][model], True), by_set

    rows = []
    for (model, method), (whole, by_set) in results.items():
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = whole / results[COMBINED if model == LAST_VALUE else model, BAGGING][0]
        for h, days in enumerate(HORIZONS):
            measures = [
                Measure(_estimate(whole[m, h]), _estimate(ratio[m, h]), by_set[m, h].tolist(), by_set[m, h].std())
                for m in range(2)
            ]
            rows.append(Row(model, method, days, *measures))
    return rows


def _share_error(test: Pool, ppm: Floats, block: Indices, times: Array) -> Array:
    """Equation 15's shares, in the windows that have all five gases."""
    both = np.full((2, len(test.day), len(GASES), len(HORIZONS)), np.nan)
    both[:, test.window, test.gas] = ppm, test.truth
    five = both[:, :, list(FAULT_GASES)]
    window_block = np.zeros(len(test.day), np.intp)
    window_block[test.window] = block
    with np.errstate(invalid="ignore", divide="ignore"):
        forecast, truth = five / five.sum(2, keepdims=True)
        error = np.abs(forecast / truth - 1)
        counted = np.isfinite(error) & (five[1] >= MIN_SHARE_PPM)
        each = times[:, window_block].T
        mean: Array = (np.where(counted, error, 0).sum(1).T @ each) / (counted.sum(1).T @ each)
    return mean


def _estimate(figures: Array) -> Estimate:
    resampled = figures[1:][np.isfinite(figures[1:])]
    # Resampling a single month gives one answer every time, which is no interval.
    low, high = np.quantile(resampled, [0.05, 0.95]) if len(set(resampled)) > 1 else (np.nan, np.nan)
    return Estimate(float(figures[0]), float(low), float(high))
