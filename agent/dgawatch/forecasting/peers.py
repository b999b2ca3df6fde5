"""Which transformers are alike: voltage class, age band and the similarity weight ω."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import isnan, nan

import numpy as np

from dgawatch.settings import Tuning
from dgawatch.window import Array

# The paper's table 1 has 35, 110 and 220 kV. The classes go on upward, and a rating joins the nearest.
VOLTAGE_CLASSES_KV = (35, 110, 220, 330, 500, 750, 1000)
AGE_BANDS_YEARS = (5, 10, 15, 20)
MIN_SIMILARITY = 0.05  # so that a subset can always be filled

_VOLTAGE_EDGES = [(low * high) ** 0.5 for low, high in pairwise(VOLTAGE_CLASSES_KV)]


def classes(tuning: Tuning, year: int) -> tuple[float, float]:
    """Voltage class and age band, each counted from 1. NaN where the site file does not say."""
    voltage = nan if tuning.voltage_kv is None else 1 + bisect_right(_VOLTAGE_EDGES, tuning.voltage_kv)
    age = nan if tuning.commissioned is None else 1 + bisect_left(AGE_BANDS_YEARS, year - tuning.commissioned)
    return voltage, age


def peer_group(tuning: Tuning, year: int) -> str:
    """The name of the ensemble that serves this transformer, such as `220kV-age3`. It is safe in a file name."""
    voltage, age = classes(tuning, year)
    parts = [] if isnan(voltage) else [f"{VOLTAGE_CLASSES_KV[int(voltage) - 1]}kV"]
    parts += [] if isnan(age) else [f"age{age:.0f}"]
    return "-".join(parts) or "unclassed"


def similarity(units: Sequence[tuple[float, float]], target: tuple[float, float]) -> Array:
    """Equation 13 for each unit, with absolute differences. An unknown attribute is left out."""
    distance = np.abs(np.array(units, float) - target)
    known = ~np.isnan(distance)
    distance[~known] = 0
    # Classes are whole numbers, so a farthest distance under 1 is 0, and then so is every other.
    share = distance / np.maximum(distance.max(0), 1)
    weight: Array = np.maximum(1 - share.sum(1) / np.maximum(known.sum(1), 1), MIN_SIMILARITY)
    return weight
