"""The different ways in which the SVMs see a gas mix. None sees the amount of gas."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dgawatch.diagnosis.arrays import Floats, sigmoid
from dgawatch.readings import C2H2, C2H4, C2H6, CH4, FAULT_GASES, H2

SVMS = 3
TRACE = 3e-4  # added to every share, so that a ratio to an absent gas is finite

# Where the ratio methods divide their ratios, and the weight of each: IEC and Rogers, then Doernenburg.
_BORDERS = [
    *((C2H2, C2H4, at, 0.5) for at in (0.1, 1, 3)),
    *((CH4, H2, at, 0.5) for at in (0.1, 1)),
    *((C2H4, C2H6, at, 0.5) for at in (1, 3)),
    (C2H2, CH4, 0.3, 0.3),
    (C2H6, C2H2, 0.4, 0.3),
]
_ABOVE, _BELOW, _AT, _WEIGHT = (np.array(column) for column in zip(*_BORDERS))
BORDER_SLOPE = 12
_FIRST, _SECOND = np.array(list(combinations(FAULT_GASES, 2))).T
_TRIANGLES = np.array([[CH4, C2H4, C2H2], [H2, CH4, C2H6], [CH4, C2H4, C2H6]])


def shares(ppm: Floats) -> Floats:
    """Hydrogen and the hydrocarbons as shares of their sum, which must not be zero."""
    gases = ppm[..., : len(FAULT_GASES)]
    mix: Floats = gases / gases.sum(axis=-1, keepdims=True)
    return mix


@dataclass(frozen=True)
class Normalisation:
    """The slope a and centre c of the paper's sigmoid, for the logarithm of each share."""

    slope: Floats
    centre: Floats

    @classmethod
    def fit(cls, mixes: Floats) -> "Normalisation":
        logs = np.log(mixes + TRACE)
        return cls(1.5 / (logs.std(axis=0) + 0.1), np.median(logs, axis=0))


def _roots(mixes: Floats, _: Normalisation) -> Floats:
    return np.sqrt(mixes)


def _triangles(mixes: Floats, _: Normalisation) -> Floats:
    corners = mixes[:, _TRIANGLES] + TRACE
    points = corners / corners.sum(axis=2, keepdims=True)
    return np.hstack([0.5 * points.reshape(len(mixes), -1), np.sqrt(mixes)])


def _sigmoids(mixes: Floats, fitted: Normalisation) -> Floats:
    return sigmoid(fitted.slope * (np.log(mixes + TRACE) - fitted.centre))


def _log_ratios(mixes: Floats, _: Normalisation) -> Floats:
    logs = np.log(mixes + TRACE)
    return sigmoid(logs[:, _FIRST] - logs[:, _SECOND])


def _hydrocarbons(mixes: Floats, _: Normalisation) -> Floats:
    return np.sqrt(shares(mixes[:, CH4:] + TRACE))


VIEWS: dict[str, Callable[[Floats, Normalisation], Floats]] = {
    "shares": _roots,
    "triangles": _triangles,
    "sigmoids": _sigmoids,
    "log ratios": _log_ratios,
    "hydrocarbons": _hydrocarbons,
}
"""A classifier of n SVMs uses the first n."""


def features(mixes: Floats, fitted: Normalisation, count: int) -> list[Floats]:
    """Each view, with the side of each ratio border that the mix lies on. Every view is worse without those."""
    logs = np.log(mixes + TRACE)
    sides = _WEIGHT * sigmoid(BORDER_SLOPE * (logs[:, _ABOVE] - logs[:, _BELOW] - np.log(_AT)))
    return [np.concatenate([sides, view(mixes, fitted)], axis=1) for view in list(VIEWS.values())[:count]]


def separation(these: Floats, those: Floats) -> Floats:
    """Euclidean distances [these, those]."""
    squares = np.einsum("ij,ij->i", these, these)[:, None] + np.einsum("ij,ij->i", those, those) - (2 * these) @ those.T
    apart: Floats = np.sqrt(np.abs(squares))
    return apart
