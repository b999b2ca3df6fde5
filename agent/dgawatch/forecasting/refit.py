"""The scheduled refit: a candidate for each peer group, which must prove itself on the latest days."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dgawatch.forecasting.features import CONTEXT_DAYS
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.forecasting.loading import load_kinds
from dgawatch.forecasting.peers import classes, peer_group, similarity
from dgawatch.forecasting.pool import Pool, gather
from dgawatch.forecasting.scoring import band_loss, relative_loss
from dgawatch.forecasting.training import Recipe, train
from dgawatch.readings import DAY, moment
from dgawatch.settings import Settings
from dgawatch.window import Array, Series

TRIAL_DAYS = 60
MIN_WINDOWS, MOST_WINDOWS = 180, 1200
MIN_TRIAL_WINDOWS, MOST_TRIAL_WINDOWS = 30, 200
MIN_GAIN = 0.03  # over the starting model; in so short a trial, less than this is mostly luck


@dataclass(frozen=True, slots=True)
class Refit:
    group: str
    forecaster: Forecaster | None  # None: the one in service stays
    reason: str


def refit(
    series: Mapping[str, Series], settings: Settings, current: Mapping[str, Forecaster], start: Forecaster, seed: int
) -> list[Refit]:
    """`current` holds the groups that already have a model of their own; the others are served by `start`.

    Every candidate sets out from `start`, so one bad year cannot be handed down from refit to refit.
    """
    names = sorted(name for name in series if len(series[name]))
    if not names:
        return []
    today = max(series[name].last_day for name in names)
    year, rng = moment(today * DAY).year, np.random.default_rng(seed)
    units = [classes(settings.tuning(name), year) for name in names]
    groups = [peer_group(settings.tuning(name), year) for name in names]

    first, cut = today - settings.forecast.window_days + 1, today - TRIAL_DAYS
    history = [series[name].between(first - CONTEXT_DAYS, today) for name in names]
    earlier = [one.between(one.first_day, cut) for one in history]
    enough = sum(np.count_nonzero(one.between(first, cut).count) for one in earlier) >= MIN_WINDOWS
    pool = gather(earlier, MOST_WINDOWS, rng, since=first) if enough else None

    results = []
    for group, target in sorted(dict(zip(groups, units)).items()):
        if pool is None or len(pool.day) < MIN_WINDOWS:
            reason = f"too little history: a refit needs {MIN_WINDOWS} transformer-days before the last {TRIAL_DAYS}"
            results.append(Refit(group, None, reason))
            continue
        own = [one for one, its_group in zip(history, groups) if its_group == group]
        trial = gather(own, MOST_TRIAL_WINDOWS, rng, since=cut + 1)
        if trial is None or len(trial.day) < MIN_TRIAL_WINDOWS:
            results.append(Refit(group, None, f"too few readings in the last {TRIAL_DAYS} days to try a new model on"))
            continue
        recipe = Recipe(load_kinds(settings.forecast.members), start=start)
        candidate = train(pool, similarity(units, target)[pool.unit], recipe, seed)
        results.append(_judge(group, candidate, current.get(group, start), start, trial))
    return results


def _judge(group: str, candidate: Forecaster, incumbent: Forecaster, start: Forecaster, trial: Pool) -> Refit:
    new, old, first = (_losses(forecaster, trial) for forecaster in (candidate, incumbent, start))
    judged = ~np.isnan(old).all(0)
    if not judged.any():
        return Refit(group, None, f"nothing in the last {TRIAL_DAYS} days tells a new model from the one in service")
    (error, band), over_start, back = (ratio[:, judged].mean(1) for ratio in (new / old, new / first, first / old))
    figures = f"over the last {TRIAL_DAYS} days, error {error - 1:+.1%} and band score {band - 1:+.1%}"
    no_worse = error <= 1 and band <= 1
    if no_worse and over_start[0] <= 1 - MIN_GAIN and over_start[1] <= 1:
        return Refit(group, candidate, f"the new model is no worse: {figures}")
    if back[0] < 1:
        return Refit(group, start, f"back to the starting model: over {TRIAL_DAYS} days, error {back[0] - 1:+.1%}")
    verdict = "gains too little on the starting one" if no_worse else "is worse"
    return Refit(group, None, f"the new model {verdict}: {figures}")


def _losses(forecaster: Forecaster, trial: Pool) -> Array:
    low, median, high = forecaster.predict(trial.features)
    losses = np.abs(trial.truth - median), band_loss(trial.truth, low, high)
    return np.array([relative_loss(trial, loss)[:, 0] for loss in losses])
