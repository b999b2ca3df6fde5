"""The real-coded genetic algorithm that tunes one output's fuzzy system. A population is evaluated as one array."""

from itertools import product

import numpy as np

from dgawatch.diagnosis.arrays import Bools, Floats, Ints
from dgawatch.diagnosis.fuzzy import CONSEQUENTS, Fusion

POPULATION, GENERATIONS, ELITE = 40, 40, 2
MUTATION_RATE = 0.15
MUTATION_SIZES = np.geomspace(0.01, 0.3, 8)  # fine steps near the average, coarse ones away from it
NARROWEST_SET = 0.05
# AUROC given up for each unit of mean squared change from the plain average. Without it, 72 genes fit the
# noise in a thousand rows.
RESTRAINT = 0.1


def auroc(scores: Floats, positive: Bools) -> Floats:
    """Of each column of scores [sample, column], by Hand's rank formula. Ties share their rank."""
    own = scores[positive].T
    others = np.sort(scores[~positive].T, axis=1)
    below = [b.searchsorted(a, "left").sum() + b.searchsorted(a, "right").sum() for a, b in zip(own, others)]
    result: Floats = np.array(below) / (2 * own.shape[1] * others.shape[1])
    return result


def plain_average(svms: int) -> Floats:
    """The chromosome whose output is the mean of the distances, up to 3 either way."""
    by_distance = np.array(list(product((-3.0, 3.0), repeat=svms))).mean(axis=1)
    return np.concatenate([[0.5, 1, 0.5, 1], [-3, 3, -3, 3], np.tile(by_distance, 2**svms)])


def tune(
    distances: Floats, positive: Bools, folds: Ints, rng: np.random.Generator, *, monotone: bool = False
) -> tuple[Floats, Floats]:
    """The fittest chromosome and the SVMs' AUROCs, from held-out distances [sample, svm].

    Fitness is the mean AUROC over the folds. `monotone` keeps the output from falling when a distance rises.
    """
    svms = distances.shape[1]
    parts = [(distances[folds == fold], positive[folds == fold]) for fold in np.unique(folds)]
    parts = [(held, truth) for held, truth in parts if truth.any() and not truth.all()]
    aurocs = np.array([auroc(held, truth) for held, truth in parts])
    start = plain_average(svms)
    unit = np.concatenate([np.full(4, 0.25), np.full(len(start) - 4, 3.0)])

    def fitness(population: Floats) -> Floats:
        by_fold = [
            auroc(Fusion(population, own[None]).fuse(held[:, None]), truth) for own, (held, truth) in zip(aurocs, parts)
        ]
        result: Floats = np.mean(by_fold, axis=0) - RESTRAINT * (((population - start) / unit) ** 2).mean(axis=1)
        return result

    population = start + _mutations(POPULATION, unit, rng)
    population[0] = start
    for _ in range(GENERATIONS):
        population = _repaired(population, svms, monotone)
        ranked = population[np.argsort(-fitness(population), kind="stable")]
        population = np.vstack([ranked[:ELITE], _children(ranked, unit, rng)])
    return population[0], aurocs.mean(axis=0)


def _children(ranked: Floats, unit: Floats, rng: np.random.Generator) -> Floats:
    """Tournaments of three, blend crossover and Gaussian mutation."""
    mothers, fathers = ranked[rng.integers(len(ranked), size=(2, len(ranked) - ELITE, 3)).min(axis=2)]
    blended = mothers + rng.uniform(-0.25, 1.25, mothers.shape) * (fathers - mothers)
    children: Floats = blended + _mutations(len(blended), unit, rng)
    return children


def _mutations(count: int, unit: Floats, rng: np.random.Generator) -> Floats:
    sizes = rng.choice(MUTATION_SIZES, (count, 1)) * (rng.random((count, len(unit))) < MUTATION_RATE)
    mutations: Floats = sizes * unit * rng.standard_normal(sizes.shape)
    return mutations


def _repaired(population: Floats, svms: int, monotone: bool) -> Floats:
    """Each set's second point after its first and, if asked, no positive rule under its negative twin."""
    population = population.copy()
    population[:, 1:8:2] = np.maximum(population[:, 1:8:2], population[:, 0:8:2] + NARROWEST_SET)
    if monotone:
        rules = population[:, CONSEQUENTS].reshape(len(population), -1, *[2] * svms)
        for axis in range(2, rules.ndim):
            rules = np.maximum.accumulate(rules, axis=axis)
        population[:, CONSEQUENTS] = rules.reshape(len(population), -1)
    return population
