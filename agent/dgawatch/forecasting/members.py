"""The contract of a forecaster plugin: one kind of ensemble member."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from dgawatch.forecasting.features import Features, Floats

Arrays = Mapping[str, Floats]

PIECE_ROWS = 128


@dataclass(frozen=True, slots=True)
class Samples:
    """One member's subset. The rows are in random order, so a slow learner may take only the first."""

    features: Features
    change: Floats  # [row, horizon], as Features.to_change gives it; 0 where the weight is 0
    weight: Floats  # [row, horizon], 1 on average; 0 where there is no target
    share: float  # of the pool's windows; a learner that takes only the first rows takes more of a larger share
    start: Arrays | None = None  # in a refit, this member of the starting model, for a kind that can go on from it


@dataclass(frozen=True, slots=True)
class MemberKind:
    """`fit(samples, seed)` returns one member's arrays, whose shapes must not depend on the subset drawn.

    `predict(arrays, features)` gets those of every member, stacked along a new first axis, and returns the change
    as [member, row, horizon]. It runs inside the agent, so only `fit` may import scikit-learn.
    """

    fit: Callable[[Samples, int], Arrays]
    predict: Callable[[Arrays, Features], Floats]

    def each(self, arrays: Arrays, features: Features) -> Floats:
        """`predict`, a few rows at a time, which keeps a kernel matrix small."""
        pieces = (features[first : first + PIECE_ROWS] for first in range(0, len(features), PIECE_ROWS))
        return np.concatenate([self.predict(arrays, piece) for piece in pieces], 1)
