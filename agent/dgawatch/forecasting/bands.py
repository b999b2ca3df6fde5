"""The 80% band, learned from out-of-bag errors: how large they are for such a window, and their quantiles."""

from dataclasses import dataclass

import numpy as np

from dgawatch.forecasting.features import HORIZONS, Features, Floats

# By horizon. Under a tenth, because degassing and monitor failures are never targets, yet they take their share of
# misses, and more so the farther ahead.
TAILS = 0.09, 0.09, 0.07
RIDGE = 2000  # in rows: a small site mostly keeps the starting model's bands


@dataclass(frozen=True, slots=True)
class Bands:
    slopes: Floats  # [term, horizon], of the logarithm of the error's size
    edges: Floats  # [low and high, 1, horizon], in units of that size

    def around(self, change: Floats, features: Features) -> Floats:
        """[low and high, row, horizon] for a forecast change."""
        return change + self.edges * _size(_terms(change, features), self.slopes)


def fit_bands(change: Floats, features: Features, error: Floats, start: Bands | None) -> Bands:
    """`error` is the truth less the forecast `change`, and NaN where there was no target."""
    terms = _terms(change, features)
    slopes = start.slopes.copy() if start else np.zeros((terms.shape[1], len(HORIZONS)), np.float32)
    edges = start.edges.copy() if start else np.zeros((2, 1, len(HORIZONS)), np.float32)
    for horizon, tail in enumerate(TAILS):
        present = ~np.isnan(error[:, horizon])
        if not present.any():
            continue
        x, errors = terms[present], error[present, horizon]
        unexplained = np.log(np.abs(errors) + 0.05) - x @ slopes[:, horizon]
        slopes[:, horizon] += np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ unexplained)
        found = np.quantile(errors / _size(x, slopes[:, horizon]), [tail, 1 - tail])
        trust = len(errors) / (len(errors) + RIDGE) if start else 1
        edges[:, 0, horizon] += trust * (found - edges[:, 0, horizon])
    return Bands(slopes, np.stack([np.minimum(edges[0], 0), np.maximum(edges[1], 0)]))


def _terms(change: Floats, features: Features) -> Floats:
    return np.concatenate([features.values, np.abs(features.values), np.abs(change), np.ones_like(features.scale)], 1)


def _size(terms: Floats, slopes: Floats) -> Floats:
    # The cap keeps a window unlike any in training from giving an absurd band.
    size: Floats = np.exp(np.minimum(terms @ slopes, 0.3))
    return size
