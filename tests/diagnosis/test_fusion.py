from itertools import product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dgawatch.diagnosis.classifier import Calibration
from dgawatch.diagnosis.fuzzy import Fusion
from dgawatch.diagnosis.training.genetic import auroc, plain_average, tune


def by_the_rules(genes, aurocs, distances):
    """The paper's own form: list every rule, fire it by product, and take the weighted mean."""
    grades = [
        (np.interp(x, points[:2], (1, 0)), np.interp(x, points[2:], (0, 1)))
        for inputs, points in ((aurocs, genes[:4]), (distances, genes[4:8]))
        for x in inputs
    ]
    return np.average(genes[8:], weights=[np.prod(rule) for rule in product(*grades)])


@pytest.mark.parametrize("svms", [1, 2, 3, 4])
def test_fusing_equals_firing_every_rule(svms):
    rng = np.random.default_rng(svms)
    genes = np.concatenate([[0.6, 0.95, 0.7, 1], [-2, 1, -0.5, 1.5], rng.normal(size=4**svms)])
    aurocs, distances = rng.uniform(0.6, 1, svms), rng.normal(0, 1.5, (20, svms))
    fused = Fusion(genes[None], aurocs[None]).fuse(distances[:, None])[:, 0]
    assert fused == pytest.approx([by_the_rules(genes, aurocs, row) for row in distances], abs=1e-6)


def test_the_first_chromosome_is_the_plain_average():
    genes = plain_average(3)
    assert len(genes) == 72
    assert Fusion(genes[None], np.array([[0.7, 0.8, 0.9]])).fuse(np.array([[[1, -2, 0.4]]])) == pytest.approx(-0.2)


def test_a_fault_type_lends_some_chance_to_its_family():
    calibration = Calibration(np.ones(6), np.zeros(6), np.array([-1.1, 0.25, 2.2]))
    pd, d1, d2, t1, t2, t3 = chances = calibration.chances(np.array([[-1, -1, 1, -1, -1, -1]]))[0]
    assert d2 > 0.9 and d1 > 2 * max(t1, t2, t3) and pd > 0 and chances.sum() == pytest.approx(1)


def test_auroc_matches_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(5, size=(200, 3)).astype(float), rng.random(200) < 0.3
    assert auroc(scores, truth) == pytest.approx([roc_auc_score(truth, column) for column in scores.T])


def test_tuning_learns_to_ignore_a_useless_svm():
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.4
    distances = rng.normal(size=(2000, 3)) * (1, 1, 2) + (truth[:, None] - 0.5) * (1.5, 1.5, 0)
    genes, aurocs = tune(distances[:1000], truth[:1000], np.arange(1000) % 5, rng)
    fused = Fusion(genes[None], aurocs[None]).fuse(distances[1000:, None])
    assert auroc(fused, truth[1000:]) > auroc(distances[1000:].mean(axis=1)[:, None], truth[1000:]) + 0.05
