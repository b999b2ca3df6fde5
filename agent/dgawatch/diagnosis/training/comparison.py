"""The paper's comparison, by nested cross-validation: no case is scored by anything that was fitted or tuned on it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from math import nan

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from dgawatch.diagnosis import duval
from dgawatch.diagnosis.arrays import Floats
from dgawatch.diagnosis.classifier import FAMILY_OF, FAULT_TYPES
from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.diagnosis.training.cases import Cases
from dgawatch.diagnosis.training.faults import fit_faults
from dgawatch.diagnosis.training.genetic import auroc
from dgawatch.diagnosis.views import VIEWS, features
from dgawatch.readings import NORMAL
from dgawatch.settings import Tuning

FUSION = "Fusion"
CONFIDENT = 0.9
TRIANGLE = "Duval triangle 1"


@dataclass(frozen=True)
class Figures:
    """One classifier on the cases that have an exact label."""

    classifier: str
    accuracy: float
    family_accuracy: float
    auroc: float  # the mean over the fault types; NaN for the triangle, which ranks nothing
    confusion: list[list[int]]  # [true type][named type]; the triangle's DT is in no column


@dataclass(frozen=True)
class Comparison:
    cases: int
    figures: list[Figures]
    confident: int  # the fusion's answers at CONFIDENT or more
    confident_right: int


@dataclass(frozen=True)
class Screening:
    """The state against the labels. The normal output never learns from them, so it needs no folds."""

    faults: int
    faults_noticed: int
    normals: int
    normals_passed: int


def screening(cases: Cases, diagnoser: Diagnoser, tuning: Tuning) -> Screening:
    normal = diagnoser.states(cases.ppm, diagnoser.levels(tuning, datetime.now(UTC).year)) == NORMAL
    faulty = cases.allowed.sum(axis=1) > 0
    return Screening(*(int(rows.sum()) for rows in (faulty, faulty & ~normal, ~faulty, ~faulty & normal)))


def scores(known: Cases, unseen: Cases, svms: int, seed: int) -> dict[str, Floats]:
    """What each classifier, trained on the known cases, makes of the unseen: [case, fault type]."""
    model = fit_faults(known, svms, seed)
    distances = model.svms.distances(unseen.mixes)
    exact = known[known.exact]
    # The forest sees all that the SVMs see, and the amounts too.
    seen, asked = (
        np.hstack([*features(cases.mixes, model.svms.normalisation, len(VIEWS)), cases.ppm[:, :5]])
        for cases in (exact, unseen)
    )
    forest = RandomForestClassifier(300, random_state=seed).fit(seen, exact.types)
    zones = [duval.triangle_1(ppm) for ppm in unseen.ppm.tolist()]
    return {
        **{f"SVM on {name}": distances[:, :, view] for view, name in zip(range(svms), VIEWS)},
        "Average of the SVMs": distances.mean(axis=2),
        FUSION: model.probabilities(unseen.mixes),
        "Random forest": forest.predict_proba(asked),
        TRIANGLE: np.array([[zone == fault for fault in FAULT_TYPES] for zone in zones], float),
    }


def compare(cases: Cases, svms: int, seed: int, watch: Callable[[list[int]], Iterable[int]] = iter) -> Comparison:
    """`watch` passes the outer folds through, for a progress bar."""
    folds = cases.folds(seed)
    held: dict[str, Floats] = {}
    for fold in watch(np.unique(folds).tolist()):
        for name, own in scores(cases[folds != fold], cases[folds == fold], svms, seed).items():
            held.setdefault(name, np.empty(cases.allowed.shape))[folds == fold] = own
    exact, fused = cases[cases.exact], held[FUSION][cases.exact]
    confident = fused.max(axis=1) >= CONFIDENT
    right = int((fused.argmax(axis=1) == exact.types)[confident].sum())
    figures = [_figures(name, own[cases.exact], exact) for name, own in held.items()]
    return Comparison(len(exact), figures, int(confident.sum()), right)


def _figures(name: str, held: Floats, cases: Cases) -> Figures:
    confusion = np.zeros((len(FAULT_TYPES), len(FAULT_TYPES)), dtype=int)
    np.add.at(confusion, (cases.types, held.argmax(axis=1)), held.any(axis=1))
    same_family = FAMILY_OF[:, None] == FAMILY_OF
    by_type = [auroc(own[:, None], truth) for own, truth in zip(held.T, cases.allowed.T)]
    return Figures(
        classifier=name,
        accuracy=float(confusion.trace() / len(cases)),
        family_accuracy=float(confusion[same_family].sum() / len(cases)),
        auroc=nan if name == TRIANGLE else float(np.mean(by_type)),
        confusion=confusion.tolist(),
    )
