"""Support vector regression with a radial kernel. The horizons share one set of support vectors."""

import numpy as np

from dgawatch.forecasting.features import HORIZONS, Features, Floats
from dgawatch.forecasting.members import Arrays, MemberKind, Samples

ROWS = 750  # for a model of the whole pool; fitting grows with the square of this, and forecasting in step with it
COST = 2.0
EPSILON = 0.05
GAMMA = 0.004


def fit(samples: Samples, seed: int) -> Arrays:
    from sklearn import config_context
    from sklearn.svm import SVR

    most = round(ROWS * samples.share)
    x = samples.features.values[:most]
    vectors = np.zeros((x.shape[1], most), np.float32)
    vectors[:, : len(x)] = x.T
    squares = (vectors**2).sum(0, keepdims=True)
    kernel = _kernel(x, vectors, squares).astype(float)
    duals, bias = np.zeros((most, len(HORIZONS)), np.float32), np.zeros((1, len(HORIZONS)), np.float32)
    for horizon in range(len(HORIZONS)):
        rows = np.flatnonzero(samples.weight[:most, horizon])
        if len(rows):
            model = SVR(kernel="precomputed", C=COST, epsilon=EPSILON, tol=0.01)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                model.fit(kernel[rows][:, rows], samples.change[rows, horizon], samples.weight[rows, horizon])
            duals[rows[model.support_], horizon], bias[0, horizon] = model.dual_coef_[0], model.intercept_[0]
    return {"vectors": vectors, "squares": squares, "duals": duals, "bias": bias}


def predict(arrays: Arrays, features: Features) -> Floats:
    return _kernel(features.values, arrays["vectors"], arrays["squares"]) @ arrays["duals"] + arrays["bias"]


def _kernel(x: Floats, vectors: Floats, squares: Floats) -> Floats:
    exponent = (2 * GAMMA * x) @ vectors
    exponent -= GAMMA * squares
    exponent -= GAMMA * (x * x).sum(1, keepdims=True)
    return np.exp(exponent, out=exponent)


svr = MemberKind(fit, predict)
