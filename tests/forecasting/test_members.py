"""One conformance suite for every forecaster plugin, and each against a reference."""

from importlib.metadata import entry_points

import numpy as np
import pytest
from sklearn.svm import SVR

from dgawatch.forecasting.loading import load_kinds
from dgawatch.forecasting.members import Samples
from dgawatch.forecasting.pool import gather
from dgawatch_plugins.forecasters import grey, svr
from support.series import quiet, series_of

KINDS = load_kinds(entry_points(group="dgawatch.forecasters").names)


def samples(seed, rows=4000):
    rng = np.random.default_rng(seed)
    pool = gather([series_of(quiet(300, seed + unit, wander=0.1)) for unit in range(3)], 600, rng)
    order = rng.permutation(len(pool.gas))[:rows]
    return Samples(pool.features[order], pool.change[order], (pool.weight[order] > 0).astype(np.float32), 1 / 3)


def predicted(kind, arrays, features):
    return kind.each({key: array[None] for key, array in arrays.items()}, features)[0]


@pytest.mark.parametrize("name", sorted(KINDS))
def test_learns_repeats_and_stacks(name):
    kind, unseen = KINDS[name], samples(10)
    arrays, again, small = kind.fit(samples(0), 1), kind.fit(samples(0), 1), kind.fit(samples(0, rows=3), 1)
    error = abs(predicted(kind, arrays, unseen.features) - unseen.change) * unseen.weight
    assert error[:, 0].mean() < 0.9 * abs(unseen.change[:, 0]).mean()
    assert all(np.array_equal(arrays[key], again[key]) for key in arrays)
    assert {key: one.shape for key, one in arrays.items()} == {key: one.shape for key, one in small.items()}


def test_svr_arrays_predict_as_scikit_learn_does():
    seen, unseen = samples(0, rows=200), samples(10, rows=50)
    reference = SVR(C=svr.COST, epsilon=svr.EPSILON, gamma=svr.GAMMA).fit(seen.features.values, seen.change[:, 0])
    own = predicted(svr.svr, svr.fit(seen, 0), unseen.features)[:, 0]
    assert own == pytest.approx(reference.predict(unseen.features.values), abs=0.02)


def test_grey_is_the_textbook_gm11():
    x0 = np.array([41.0, 43.5, 44.1, 47.9, 49.0, 53.2])
    x1 = x0.cumsum()
    a, b = np.linalg.lstsq(np.column_stack([-(x1[1:] + x1[:-1]) / 2, np.ones(5)]), x0[1:])[0]
    expected = (x0[0] - b / a) * (1 - np.exp(a)) * np.exp(-a * (5 + np.array([1, 7, 30])))
    recent = np.concatenate([x0[::-1] - 1, np.full(90, 30)])[None].astype(np.float32)
    assert grey.extrapolate(recent)[0, 0] + 1 == pytest.approx(expected, rel=1e-4)
