"""What simple smoothers would forecast, weighted by how each has just done on this very gas.

That tells a member whether the gas is noisy, wandering or trending, which it learns only roughly from other features.
"""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

# The gain of an exponentially weighted level, and how much of the trend is added to it.
SMOOTHERS = (*product((1, 0.6, 0.35, 0.2, 0.1, 0.05), [0]), *product((0.7, 0.3, 0.12), (0.5, 1)))
TREND_GAINS = {1: 0.25, 7: 0.1, 30: 0.04}  # by horizon
TRIALS = 48
SHARPNESS = 20

_WORST = 4 * np.sqrt(np.array(list(TREND_GAINS), np.float32))[:, None, None]  # one jump must not decide


def tried_smoothers(past: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For scaled [row, days ago]: the blended forecast, and its recent error over the last value's, by horizon."""
    forecasts, errors = _filters(past.shape[1])
    shape = len(past), len(TREND_GAINS), len(SMOOTHERS)
    missed = np.minimum(np.abs(past @ errors).reshape(*shape, TRIALS), _WORST).sum(-1) / TRIALS + 0.05
    weight = (missed.min(-1, keepdims=True) / missed) ** SHARPNESS
    weight /= weight.sum(-1, keepdims=True)
    return (weight * (past @ forecasts).reshape(shape)).sum(-1), (weight * missed).sum(-1) / missed[..., 0]


@cache
def _filters(days: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each smoother is linear in the window, so today's forecasts and all the past errors are two products."""
    forecasts, errors = [], []
    for horizon, (gain, trend) in product(TREND_GAINS, SMOOTHERS):
        forecasts.append(_forecast(days, gain, trend, horizon))
        for ago in range(TRIALS):
            outcome = np.zeros(horizon + ago)
            outcome[ago] = -1
            errors.append(np.concatenate([outcome, _forecast(days - len(outcome), gain, trend, horizon)]))
    # Weights this small change nothing, and as subnormal numbers they would slow every product down.
    return np.array(forecasts, np.float32).T.round(7), np.array(errors, np.float32).T.round(7)


def _forecast(days: int, gain: float, trend: float, horizon: int) -> NDArray[np.float64]:
    ago = np.arange(days)
    level, recent = (1 - gain) ** ago, (1 - TREND_GAINS[horizon]) ** ago
    level, time = level / level.sum(), recent @ ago / recent.sum() - ago
    slope = recent * time / (recent @ time**2)
    weights: NDArray[np.float64] = level + trend * slope * (horizon + level @ ago)
    return weights
