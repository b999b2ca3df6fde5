"""The fuzzy system that fuses n SVMs (Barle, Sarojinee and Jha).

Its inputs are each SVM's AUROC (low, high) and a sample's distance to its hyperplane (negative, positive). A
chromosome holds four control points for the AUROC sets, four for the distance sets, and 4**n rule consequents.
With product firing, the firing-weighted mean of the consequents is a linear interpolation along one input after
another. So the rules are never listed, and the AUROCs, which no sample changes, are applied once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgawatch.diagnosis.arrays import Floats

AUROC_POINTS, DISTANCE_POINTS, CONSEQUENTS = slice(0, 4), slice(4, 8), slice(8, None)
LEAST_MEMBERSHIP = 1e-9  # keeps a rule firing where the two sets do not overlap


def _leaning(x: Floats, points: Floats) -> Floats:
    """The upper set's share of x's membership. The lower set falls from point 0 to 1; the upper rises from 2 to 3."""
    lower = (points[..., 1:2] - x) / (points[..., 1:2] - points[..., 0:1])
    upper = (x - points[..., 2:3]) / (points[..., 3:4] - points[..., 2:3])
    lower, upper = (np.minimum(np.maximum(grade, LEAST_MEMBERSHIP), 1) for grade in (lower, upper))
    leaning: Floats = upper / (lower + upper)
    return leaning


def _interpolate(consequents: Floats, leanings: Floats) -> Floats:
    """Apply inputs in turn. Each halves the table, whose first half is the rules on its lower set."""
    for number in range(leanings.shape[-1]):
        half = consequents.shape[-1] // 2
        lower = consequents[..., :half]
        consequents = lower + leanings[..., number, None] * (consequents[..., half:] - lower)
    return consequents


@dataclass(frozen=True)
class Fusion:
    """Several fuzzy systems side by side: a classifier's outputs, or a genetic population."""

    genes: Floats  # [system, 8 + 4**n]
    aurocs: Floats  # [system, n]

    @cached_property
    def _by_distance(self) -> Floats:
        return _interpolate(self.genes[:, CONSEQUENTS], _leaning(self.aurocs, self.genes[:, AUROC_POINTS]))

    def fuse(self, distances: Floats) -> Floats:
        """[sample, system] from distances [sample, system, n]. Zero or more is the positive class."""
        return _interpolate(self._by_distance, _leaning(distances, self.genes[:, DISTANCE_POINTS]))[..., 0]
