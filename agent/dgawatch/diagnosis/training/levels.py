"""Fit the care, paper and CO2 outputs. No public data labels them, so a rule labels real monitor readings.

The rule is the table's: care when any gas is past its level, paper when CO is, and co2 when CO2 is. It is applied
to what the reading may truly have been, given a measurement's error. That is what removes the cliff, and why two
gases just under their levels count for more than one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.isotonic import isotonic_regression
from sklearn.svm import LinearSVC

from dgawatch.diagnosis.arrays import Bools, Floats, Ints
from dgawatch.diagnosis.classifier import LevelModel, level_features
from dgawatch.diagnosis.fuzzy import Fusion
from dgawatch.diagnosis.training.genetic import tune
from dgawatch.readings import CO, CO2, GASES

ERROR = 0.25  # CIGRE TB 783: 15% is the aim, and 30% is common
READINGS, DRAWS, FOLDS, KNOTS = 5000, 32, 3, 24


def fit_levels(relative: Floats, tanks: Ints, seed: int) -> LevelModel:
    """From readings [reading, gas] divided by their care levels, and the tank of each."""
    rng = np.random.default_rng(seed)
    chosen = rng.integers(len(relative), size=READINGS)
    # Real units pass few of their limits. Rescaling stands for other tables, and rotating the gases gives each
    # the same examples.
    scaled = relative[chosen] * rng.lognormal(0, 0.8, (READINGS, len(GASES)))
    past = scaled * rng.lognormal(0, ERROR, (DRAWS, *scaled.shape)) > 1
    scaled, past = _rotated(scaled), _rotated(past)
    folds = np.tile(tanks[chosen] % FOLDS, len(GASES))
    seen = level_features(scaled)
    outputs = [_fit_output(seen, labels, folds, rng) for labels in (past.max(axis=2), past[..., CO], past[..., CO2])]
    weights, intercepts, genes, aurocs, knots, chances = map(np.array, zip(*outputs))
    return LevelModel(weights, intercepts, Fusion(genes, aurocs), knots, chances)


def _rotated(rows: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([np.roll(rows, turn, axis=-1) for turn in range(len(GASES))], axis=-2)


def _fit_output(seen: Floats, labels: Bools, folds: Ints, rng: np.random.Generator) -> tuple[Floats, ...]:
    """The SVMs learn from one draw of the error [draw, reading], and the calibration from them all."""
    label = labels[0]
    held = np.empty(seen.shape[:2])
    for fold in np.unique(folds):
        weights, intercepts = _fit_svms(seen[folds != fold], label[folds != fold])
        held[folds == fold] = (seen[folds == fold] * weights).sum(axis=2) + intercepts
    some = rng.choice(len(held), READINGS, replace=False)
    genes, aurocs = tune(held[some], label[some], folds[some], rng, monotone=True)
    fused = Fusion(genes[None], aurocs[None]).fuse(held[:, None])[:, 0]
    return *_fit_svms(seen, label), genes, aurocs, *_calibration(fused, labels.mean(axis=0))


def _calibration(fused: Floats, chance: Floats) -> tuple[Floats, Floats]:
    """Knots at even steps of the chance, from an isotonic fit. Its own many small steps would be small cliffs."""
    order = np.argsort(fused)
    fitted = isotonic_regression(chance[order])
    chances = np.linspace(fitted[0], fitted[-1], KNOTS)
    return fused[order][fitted.searchsorted(chances)], chances


def _fit_svms(seen: Floats, label: Bools) -> tuple[Floats, Floats]:
    svms = [LinearSVC(dual=False).fit(view, label) for view in seen.transpose(1, 0, 2)]
    return np.maximum([svm.coef_[0] for svm in svms], 0), np.array([svm.intercept_[0] for svm in svms])
