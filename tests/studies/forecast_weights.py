"""Do E-Bagging's two weights pay? Usage: forecast_weights.py DATA_DIR

Entropy is tried in several readings on the real exports. They give no voltage or age, so similarity is tried on
simulated fleets.
"""

import sys
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from dgawatch.forecasting.backtest import split
from dgawatch.forecasting.loading import load_kinds
from dgawatch.forecasting.peers import similarity
from dgawatch.forecasting.pool import TOLERANCE, window_entropy
from dgawatch.forecasting.scoring import relative_loss
from dgawatch.forecasting.training import Recipe, train
from dgawatch.replaying import daily_series
from dgawatch.settings import Settings
from dgawatch.tables.reader import read_readings
from support.series import NOISE, cycling, quiet, series_of

SEEDS = range(8)
RECIPE = Recipe(load_kinds(Settings().forecast.members))


def error(forecaster, test):
    return relative_loss(test, abs(test.truth - forecaster.predict(test.features)[1]))[:, 0]


def show(name, ratios):
    means, errors = np.mean(ratios, 0), np.std(ratios, 0, ddof=1) / len(ratios) ** 0.5
    print(f"{name:<44}", *(f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means, errors)), sep="  ")


def entropies(pool):
    scaled = (pool.features.recent - pool.features.recent[:, :1]) / pool.features.scale
    month = scaled[:, :30]

    def of(rows, tolerance):
        return window_entropy(rows, pool.window, pool.gas, len(pool.day), tolerance)

    return {
        "plain bagging": np.ones(len(pool.day)),
        "as shipped: the fourth root": pool.entropy,
        "at full strength": of(month, TOLERANCE),
        "30 days, tolerance 0.7": of(month, 0.7),
        "30 days, in their own standard deviations": of(month / (month.std(1, keepdims=True) + 0.05), 1),
        "30 daily steps": of(np.diff(scaled[:, :31]), 1.5),
        "96 days as 3-day means": of(scaled.reshape(-1, 32, 3).mean(-1), 1.25),
        "the inverse": 1 / of(month, TOLERANCE),
    }


def entropy_study(fleet):
    print("Error over plain bagging's at 1, 7 and 30 days, with its standard error over seeds")
    errors = {}
    for seed in SEEDS:
        _, pool, test = split(fleet, 1200, np.random.default_rng(seed))
        for name, entropy in entropies(pool).items():
            forecaster = train(replace(pool, entropy=entropy), np.ones(len(entropy)), RECIPE, seed)
            errors.setdefault(name, []).append(error(forecaster, test))
    for name, own in errors.items():
        show(name, np.array(own) / errors["plain bagging"])


def similarity_study():
    def drifting(seed):
        return quiet(600, seed, 0.1) + 0.1 * NOISE * np.arange(600)[:, None]

    fleets = {
        "classes differ in their load cycle": [lambda seed, p=p: cycling(600, seed, p) for p in (14, 10, 7)],
        "classes differ in drift and wander": [drifting, lambda s: quiet(600, s, 0.3), lambda s: quiet(600, s, 1)],
        "classes do not differ": [lambda seed: quiet(600, seed)] * 3,
    }
    print("Simulated fleets: error with ω over that with ω ≡ 1, on the units of the first of three classes")
    units = [(1 + unit // 3, 1 + unit // 3) for unit in range(9)]
    for name, makers in fleets.items():
        ratios = []
        for seed in SEEDS:
            fleet = [series_of(makers[unit // 3](9 * seed + unit)) for unit in range(9)]
            _, pool, _ = split(fleet, 1200, np.random.default_rng(seed))
            _, _, test = split(fleet[:3], 60, np.random.default_rng(seed))
            weights = similarity(units, units[0])[pool.unit], np.ones(len(pool.day))
            weighted, plain = (error(train(pool, omega, RECIPE, seed), test) for omega in weights)
            ratios.append(weighted / plain)
        show(name, ratios)


if __name__ == "__main__":
    readings = read_readings(sorted(Path(sys.argv[1], "monitors").glob("*.csv")), UTC).readings
    entropy_study(list(daily_series(readings, Settings()).values()))
    similarity_study()
