"""A back-propagation network with one hidden layer.

It is trained here because scikit-learn's network only minimises squared error. Gas series have heavy tails, and
the forecast is a median, which takes absolute error.
"""

import numpy as np

from dgawatch.forecasting.features import HORIZONS, Features, Floats
from dgawatch.forecasting.members import Arrays, MemberKind, Samples

HIDDEN = 48
BATCH = 256
JITTER = 0.4  # noise on the inputs, so that no one feature lets the network recognise a stretch that it has seen
EPOCHS, MIN_STEPS, RATE, DECAY = 6, 150, 4e-3, 1.0
LEAD = 0.5  # of the smoothers' forecast; the network learns the rest, so weight decay falls back on something sound
# A refit only nudges the starting network: a site's year is far less than what that network learned from.
REFIT_STEPS, REFIT_RATE = 30, 5e-4


def fit(samples: Samples, seed: int) -> Arrays:
    rng, x = np.random.default_rng(seed), samples.features.values
    start = samples.start or _untrained(x, rng)
    steps = REFIT_STEPS if samples.start else max(EPOCHS * len(x) // BATCH, MIN_STEPS)
    rate = REFIT_RATE if samples.start else RATE
    x = (x - start["mean"]) * start["gain"]
    change = samples.change - LEAD * samples.features.smoothed
    layers = {key: start[key].copy() for key in ("hidden", "hidden_bias", "output", "output_bias")}
    moments = {key: (np.zeros_like(layer), np.zeros_like(layer)) for key, layer in layers.items()}
    jitter = JITTER * rng.standard_normal((4 * BATCH, x.shape[1]), np.float32)
    for step, rows in enumerate(rng.integers(len(x), size=(steps, BATCH)), 1):
        pace = rate * min(30 * step / steps, 1.01 - step / steps)
        inputs = x[rows] + jitter[rng.integers(len(jitter) - BATCH) :][:BATCH]
        for key, gradient in _gradients(layers, inputs, change[rows], samples.weight[rows]).items():
            # Adam, with decoupled weight decay.
            mean, square = moments[key]
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            layers[key] -= pace * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-6) + DECAY * layers[key])
    return {**start, **layers}


def predict(arrays: Arrays, features: Features) -> Floats:
    return _forward(arrays, (features.values - arrays["mean"]) * arrays["gain"])[1] + LEAD * features.smoothed


def _untrained(x: Floats, rng: "np.random.Generator") -> Arrays:
    def layer(inputs: int, outputs: int) -> Floats:
        return rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)

    return {
        "mean": x.mean(0, keepdims=True),
        "gain": 1 / np.maximum(x.std(0, keepdims=True), 0.3),
        "hidden": layer(x.shape[1], HIDDEN),
        "hidden_bias": np.zeros((1, HIDDEN), np.float32),
        "output": layer(HIDDEN, len(HORIZONS)) / 4,
        "output_bias": np.zeros((1, len(HORIZONS)), np.float32),
    }


def _forward(layers: Arrays, x: Floats) -> tuple[Floats, Floats]:
    hidden = np.maximum(x @ layers["hidden"] + layers["hidden_bias"], 0)
    return hidden, hidden @ layers["output"] + layers["output_bias"]


def _gradients(layers: Arrays, x: Floats, change: Floats, weight: Floats) -> Arrays:
    """Of the weighted absolute error, rounded within 0.1 of zero."""
    hidden, output = _forward(layers, x)
    outer = np.clip(10 * (output - change), -1, 1) * weight
    inner = (outer @ layers["output"].T) * (hidden > 0)
    return {"hidden": x.T @ inner, "hidden_bias": inner.sum(0), "output": hidden.T @ outer, "output_bias": outer.sum(0)}


bpnn = MemberKind(fit, predict)
