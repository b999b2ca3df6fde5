"""The mixes that faults are known to make: what a noisy or partial sample could really be, and how strange it is."""

from dataclasses import dataclass

import numpy as np

from dgawatch.diagnosis.arrays import Floats, softmax
from dgawatch.diagnosis.views import separation, shares

DRAWS = 16


@dataclass(frozen=True)
class KnownMixes:
    """Clusters of the training cases, as a mixture of Gaussians over the five shares."""

    centres: Floats  # [cluster, gas]
    spreads: Floats  # [cluster, gas]
    weights: Floats  # [cluster]
    reach: Floats  # how far from a centre the outermost training cases lie
    most_ppm: Floats  # the largest total in training

    def plausible(self, ppm: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Mixes that could lie behind five measured values, and their weights. NaN is a gas that was not measured.

        Each cluster is scaled to fit the values, weighted by how well it fits, and then fills in each gas as far
        as the noise leaves it open. With no noise, every one is the measured mix.
        """
        measured = np.isfinite(ppm)
        values, errors = ppm[measured], noise[measured] ** 2 + 1e-12
        centres, spreads = self.centres[:, measured], self.spreads[:, measured]
        amount = np.full((len(centres), 1), np.maximum(values, 0).sum())
        least = 0.01 * amount
        for _ in range(3):
            pull = centres / (errors + (amount * spreads) ** 2)
            amount = np.maximum((pull @ values) / (pull * centres).sum(axis=1), least[:, 0])[:, None]
        variance = errors + (amount * spreads) ** 2
        misfit = values - amount * centres
        # The last term integrates over the amount, of which no order of magnitude is likelier than another.
        surprise = (misfit**2 / variance + np.log(variance)).sum(axis=1)
        surprise += np.log1p(((amount * centres) ** 2 / variance).sum(axis=1))
        chance = softmax(np.log(self.weights) - 0.5 * surprise)
        drawn, counts = np.unique(chance.cumsum().searchsorted((np.arange(DRAWS) + 0.5) / DRAWS), return_counts=True)
        truth = (amount * self.centres)[drawn]
        truth[:, measured] = (values - misfit * errors / variance)[drawn]
        return shares(np.maximum(truth, 1e-9)), counts / DRAWS

    def strangeness(self, mixes: Floats) -> Floats:
        """The distance to the nearest cluster. Above 1 is farther than nearly every training case."""
        strangeness: Floats = separation(np.sqrt(mixes), np.sqrt(self.centres)).min(axis=1) / self.reach
        return strangeness
