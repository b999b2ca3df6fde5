"""Array types and two functions that the classifier's parts share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def sigmoid(x: Floats) -> Floats:
    """1 / (1 + exp(-x)), in the form that cannot overflow."""
    result: Floats = 0.5 + 0.5 * np.tanh(0.5 * x)
    return result


def softmax(x: Floats) -> Floats:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    result: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return result
