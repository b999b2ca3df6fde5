"""The trained classifier, as plain arrays, and its predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgawatch.diagnosis.arrays import Floats, sigmoid
from dgawatch.diagnosis.fuzzy import Fusion
from dgawatch.diagnosis.mixes import KnownMixes
from dgawatch.diagnosis.views import Normalisation, features, separation
from dgawatch.readings import CAUSES

FAULT_TYPES = CAUSES[:6]
FAMILIES = ("PD", "D", "T")
FAMILY_OF = np.array([FAMILIES.index(fault.rstrip("123")) for fault in FAULT_TYPES])
MEMBERS = np.eye(len(FAMILIES))[FAMILY_OF]  # [type, family]
RAMP_SLOPE = 12

# One sigmoid for each level SVM, on the logarithm of a gas over its care level: at that level, past it and well past.
LEVEL_SLOPES = np.array([[8.0], [7.0], [6.0]])
LEVEL_CENTRES = np.log([[1.0], [1.15], [1.4]])


@dataclass(frozen=True)
class FaultSvms:
    """One SVM for each fault type and view. The kernel is exp(-gamma * distance)."""

    normalisation: Normalisation
    support: Floats  # [vector, gas] shares
    gammas: Floats  # [view]
    duals: Floats  # [view, vector, type]
    intercepts: Floats  # [view, type]

    @cached_property
    def _support_views(self) -> list[Floats]:
        return features(self.support, self.normalisation, len(self.gammas))

    def distances(self, mixes: Floats) -> Floats:
        """To each hyperplane: [mix, type, view]."""
        views = zip(features(mixes, self.normalisation, len(self.gammas)), self._support_views, self.gammas)
        kernels = np.array([np.exp(-gamma * separation(seen, support)) for seen, support, gamma in views])
        distances: Floats = kernels @ self.duals + self.intercepts[:, None]
        return distances.transpose(1, 2, 0)


@dataclass(frozen=True)
class Calibration:
    """From fused outputs to chances that add up to 1. AUROC fixes neither an output's zero nor its scale."""

    scale: Floats  # [type]: these two put the outputs on one scale
    offset: Floats
    curve: Floats  # one rising curve for all: where it leaves its floor, that floor, and its power

    def chances(self, outputs: Floats) -> Floats:
        """The family's chance, times the type's share of it. So a plain D2 is likelier to be D1 than T1."""
        margins = outputs * self.scale + self.offset
        # A margin of -1 is no evidence, so a family's margin adds up what its types have above that.
        families, types = self._weights((margins + 1) @ MEMBERS - 1), self._weights(margins)
        each = families / families.sum(axis=-1, keepdims=True) / (types @ MEMBERS)
        chances: Floats = types * each[..., FAMILY_OF]
        return chances

    def _weights(self, margins: Floats) -> Floats:
        start, floor, power = self.curve
        weights: Floats = (np.logaddexp(0, RAMP_SLOPE * (margins - start)) / RAMP_SLOPE + floor) ** power
        return weights


@dataclass(frozen=True)
class FaultModel:
    """Which of the six fault types makes a mix of gases."""

    svms: FaultSvms
    fusion: Fusion
    calibration: Calibration
    known: KnownMixes

    def probabilities(self, mixes: Floats) -> Floats:
        return self.calibration.chances(self.fusion.fuse(self.svms.distances(mixes)))


def level_features(relative: Floats) -> Floats:
    """[sample, view, gas], from gases divided by their care levels."""
    return sigmoid(LEVEL_SLOPES * (np.log(relative[:, None, :] + 1e-9) - LEVEL_CENTRES))


@dataclass(frozen=True)
class LevelModel:
    """The chances of care (one minus the normal output), paper degradation and CO2 excess.

    The SVMs are linear with no negative weight, and the rules are ordered, so no output falls when a gas rises.
    """

    weights: Floats  # [output, view, gas]
    intercepts: Floats  # [output, view]
    fusion: Fusion
    knots: Floats  # [output, knot]: the calibration is a rising line through (fused output, chance) points
    chances: Floats

    def probabilities(self, relative: Floats) -> Floats:
        """[sample, output]"""
        distances = np.einsum("svg,ovg->sov", level_features(relative), self.weights) + self.intercepts
        return np.array(list(map(np.interp, self.fusion.fuse(distances).T, self.knots, self.chances))).T


@dataclass(frozen=True)
class Classifier:
    faults: FaultModel
    levels: LevelModel
