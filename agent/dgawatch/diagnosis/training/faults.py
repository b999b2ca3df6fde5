"""Fit the six fault-type outputs to labelled cases."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from sklearn.cluster import KMeans
from sklearn.svm import SVC

from dgawatch.diagnosis.arrays import Floats, Ints
from dgawatch.diagnosis.classifier import FAULT_TYPES, Calibration, FaultModel, FaultSvms
from dgawatch.diagnosis.fuzzy import Fusion
from dgawatch.diagnosis.mixes import KnownMixes
from dgawatch.diagnosis.training.cases import Cases
from dgawatch.diagnosis.training.genetic import tune
from dgawatch.diagnosis.views import Normalisation, features, separation

SLACK = 1.0  # 1 / 2C
SHARPNESS = 1.0  # gamma, times the mean distance between cases
CASES_A_CLUSTER, MOST_CLUSTERS = 6, 40


def fit_faults(cases: Cases, svms: int, seed: int) -> FaultModel:
    """The fusion and its calibration see only distances of cases that their SVMs were not trained on."""
    rng = np.random.default_rng(seed)
    folds = cases.folds(seed)
    held = np.empty((len(cases), len(FAULT_TYPES), svms))
    for fold in np.unique(folds):
        held[folds == fold] = fit_svms(cases[folds != fold], svms).distances(cases.mixes[folds == fold])
    tuned = [tune(held[rows, fault], cases.allowed[rows, fault], folds[rows], rng) for fault, rows in _outputs(cases)]
    fusion = Fusion(*map(np.array, zip(*tuned)))
    exact = cases[cases.exact]
    calibration = _calibration(fusion.fuse(held[cases.exact]), held[cases.exact].mean(axis=2), exact.types)
    return FaultModel(fit_svms(cases, svms), fusion, calibration, _known_mixes(exact, seed))


def _calibration(outputs: Floats, averages: Floats, types: Ints) -> Calibration:
    """The scale is that of the SVMs' margins, and the curve the likeliest. A free curve for each type overfits."""
    scale = averages.std(axis=0) / outputs.std(axis=0)
    offset = averages.mean(axis=0) - scale * outputs.mean(axis=0)
    curves = product(np.linspace(-1.3, -0.8, 6), (0.02, 0.08, 0.25, 0.5), np.linspace(0.2, 4, 39))
    return max(
        (Calibration(scale, offset, np.array(curve)) for curve in curves),
        key=lambda tried: np.log(tried.chances(outputs)[np.arange(len(types)), types]).sum(),
    )


def _outputs(cases: Cases) -> Iterator[tuple[int, Ints]]:
    """Each fault type with the cases that settle it. One labelled T says nothing of T2, but is no D1."""
    for fault in range(len(FAULT_TYPES)):
        yield fault, np.flatnonzero(cases.exact | ~cases.allowed[:, fault])


def machines(cases: Cases, kernel: Floats) -> list[tuple[SVC, Ints]]:
    """One view's fitted SVM for each fault type, with the rows it was fitted to.

    The hinge loss is squared, which is a hard margin with the slack added to the kernel's diagonal. Under the plain
    hinge, doubtful and hopeless cases all lie at -1, and a distance ranks them poorly.
    """
    kernel = kernel + SLACK * np.eye(len(kernel))
    return [
        (SVC(kernel="precomputed", C=1e3).fit(kernel[np.ix_(rows, rows)], cases.allowed[rows, fault]), rows)
        for fault, rows in _outputs(cases)
    ]


def fit_svms(cases: Cases, count: int) -> FaultSvms:
    normalisation = Normalisation.fit(cases.mixes)
    gammas = np.empty(count)
    duals, intercepts = np.zeros((count, len(cases), len(FAULT_TYPES))), np.empty((count, len(FAULT_TYPES)))
    for view, seen in enumerate(features(cases.mixes, normalisation, count)):
        apart = separation(seen, seen)
        gammas[view] = SHARPNESS / apart.mean()
        for fault, (svm, rows) in enumerate(machines(cases, np.exp(-gammas[view] * apart))):
            duals[view, rows[svm.support_], fault] = svm.dual_coef_[0]
            intercepts[view, fault] = svm.intercept_[0]
    support = duals.any(axis=(0, 2))
    return FaultSvms(normalisation, cases.mixes[support], gammas, duals[:, support], intercepts)


def _known_mixes(cases: Cases, seed: int) -> KnownMixes:
    clusters = []
    for fault in range(len(FAULT_TYPES)):
        own = cases.mixes[cases.types == fault]
        count = min(len(np.unique(own, axis=0)) // CASES_A_CLUSTER + 1, MOST_CLUSTERS)
        member = KMeans(count, n_init=1, random_state=seed).fit_predict(np.sqrt(own))
        clusters += [own[member == cluster] for cluster in np.unique(member)]
    centres = np.array([cluster.mean(axis=0) for cluster in clusters]) + 1e-4
    # A few cases understate a cluster's width, and laboratories differ by 15%.
    spreads = np.array([cluster.std(axis=0) for cluster in clusters]) + 0.15 * centres + 0.002
    weights = np.array([len(cluster) / len(cases) for cluster in clusters])
    # New cases lie farther from the centres than those that placed them.
    reach = 1.3 * np.quantile(separation(np.sqrt(cases.mixes), np.sqrt(centres)).min(axis=1), 0.98)
    return KnownMixes(centres, spreads, weights, np.array(max(reach, 0.1)), cases.ppm[:, :5].sum(axis=1).max())
