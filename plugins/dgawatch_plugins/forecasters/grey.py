"""The grey model GM(1,1). Bare, it extrapolates noise, so each subset chooses its window and a shrinkage."""

import numpy as np

from dgawatch.forecasting.features import HORIZONS, Features, Floats
from dgawatch.forecasting.members import Arrays, MemberKind, Samples

WINDOWS = np.array([6, 12, 24, 48])
SHRINKAGES = np.linspace(0, 1, 11, dtype=np.float32)
ROWS = 1800  # for a model of the whole pool
MOST_GROWTH = 0.1  # a day

_AGO = np.arange(WINDOWS.max())
# A window's oldest day only starts the accumulation; the regression runs over the others.
_MEANS = (_AGO[:, None] < WINDOWS - 1) / (WINDOWS - 1)
_STEPS = WINDOWS[:, None] - 2 + np.array(HORIZONS)


def extrapolate(recent: Floats) -> Floats:
    """GM(1,1) on [row, days ago], as [window, row, horizon]."""
    x = recent[:, : len(_AGO)].astype(float) + 1  # the model needs positive values
    accumulated = x[:, ::-1].cumsum(1)[:, ::-1]
    z = accumulated - x / 2
    mean_x, mean_z = x @ _MEANS, z @ _MEANS
    growth = ((x * z) @ _MEANS - mean_x * mean_z) / ((z * z) @ _MEANS - mean_z**2)  # the usual -a
    growth = np.minimum(np.maximum(growth, -MOST_GROWTH), MOST_GROWTH) + 1e-12
    second = (mean_x - growth * (mean_z - accumulated[:, WINDOWS - 1])) * np.expm1(growth) / growth
    ahead: Floats = (second.T[..., None] * np.exp(growth.T[..., None] * _STEPS[:, None]) - 1).astype(np.float32)
    return ahead


def fit(samples: Samples, seed: int) -> Arrays:
    most = round(ROWS * samples.share)
    features = samples.features[:most]
    tried = SHRINKAGES[:, None, None, None] * features.to_change(extrapolate(features.recent))
    loss = np.einsum("swrh,rh->hsw", np.abs(tried - samples.change[:most]), samples.weight[:most])
    shrinkage = np.zeros((len(WINDOWS), len(HORIZONS)), np.float32)
    for horizon, losses in enumerate(loss):
        best, window = np.unravel_index(losses.argmin(), losses.shape)
        shrinkage[window, horizon] = SHRINKAGES[best]
    return {"shrinkage": shrinkage}


def predict(arrays: Arrays, features: Features) -> Floats:
    change: Floats = np.einsum("mwh,wrh->mrh", arrays["shrinkage"], features.to_change(extrapolate(features.recent)))
    return change


grey = MemberKind(fit, predict)
