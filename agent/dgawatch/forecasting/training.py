"""E-Bagging: draw a subset for each member, fit it, and combine the kinds by their out-of-bag errors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dgawatch.forecasting.bands import fit_bands
from dgawatch.forecasting.entropy import draw_subset
from dgawatch.forecasting.features import HORIZONS, Floats, Indices
from dgawatch.forecasting.forecaster import Forecaster, Members
from dgawatch.forecasting.members import Arrays, MemberKind, Samples
from dgawatch.forecasting.pool import Pool
from dgawatch.window import Array

MEMBERS = 10
SHARE = 1 / 3  # the paper's 400 of 1,200
BLOCK_DAYS, MIN_BLOCKS = 30, 24
MOST_JUDGED = 40_000
MOST_JUDGED_IN_REFIT = 2_500
MIN_WEIGHT = 0.03  # a kind that counts for less is not worth its time in every forecast
START_ROWS = 2_000  # how much the starting model's combination counts in a refit


@dataclass(frozen=True, slots=True)
class Recipe:
    kinds: Mapping[str, MemberKind]
    members: int = MEMBERS
    share: float = SHARE
    entropy: bool = True  # False, with ω ≡ 1, is plain bagging
    start: Forecaster | None = None


def train(pool: Pool, similarity: Array, recipe: Recipe, seed: int) -> Forecaster:
    """`similarity` is ω for each window of the pool; 0 leaves it out."""
    rng, start, change = np.random.default_rng(seed), recipe.start, pool.change
    information = similarity * pool.entropy if recipe.entropy else similarity  # equation 12
    size = max(round(recipe.share * np.count_nonzero(similarity)), 1)
    blocks = (pool.day - pool.day.min()) // min(BLOCK_DAYS, np.ptp(pool.day) // MIN_BLOCKS + 1)
    subsets = [rng.permutation(pool.rows(draw_subset(information, blocks, size, rng))) for _ in range(recipe.members)]
    weight = pool.weight / np.maximum(pool.weight.mean(0), 1e-6)
    fitted: dict[str, list[Arrays]] = {name: [] for name in recipe.kinds}
    for number, rows in enumerate(subsets):
        subset = pool.features[rows], change[rows], weight[rows], recipe.share
        for name, kind in recipe.kinds.items():
            fitted[name].append(kind.fit(Samples(*subset, _member(start, name, number)), int(rng.integers(2**31))))
    arrays = {name: {key: np.stack([one[key] for one in each]) for key in each[0]} for name, each in fitted.items()}

    # The combination and the bands are for the target's like, so unlike units are thinned out here too.
    alike = pool.rows(np.flatnonzero(rng.random(len(similarity)) * similarity.max() < similarity))
    most = MOST_JUDGED_IN_REFIT if start else MOST_JUDGED
    judged, unseen = _out_of_bag(rng.permutation(alike)[:most], subsets)
    features = pool.features[judged]
    votes = np.stack(
        [(kind.each(arrays[name], features) * unseen[..., None]).sum(0) for name, kind in recipe.kinds.items()]
    )
    shares = _combination(votes, change[judged], weight[judged])
    if start and set(start.members) == set(recipe.kinds):
        rows_with_target = (weight[judged] > 0).sum(0)
        before = np.array([start.members[name].weight for name in recipe.kinds])
        shares += (before - shares) * START_ROWS / (START_ROWS + rows_with_target)
    shares[shares < MIN_WEIGHT] = 0
    combined = (votes * shares[:, None]).sum(0)
    error = np.where(weight[judged] > 0, change[judged] - combined, np.nan)
    members = {name: Members(kind, arrays[name], share) for (name, kind), share in zip(recipe.kinds.items(), shares)}
    return Forecaster(members, fit_bands(combined, features, error, start.bands if start else None))


def _member(start: Forecaster | None, name: str, number: int) -> Arrays | None:
    if start is None or name not in start.members:
        return None
    return {key: stacked[number % len(stacked)] for key, stacked in start.members[name].arrays.items()}


def _out_of_bag(rows: Indices, subsets: list[Indices]) -> tuple[Indices, Floats]:
    """The rows that some member did not see, and [member, row] weights that average over those members.

    A lone model trained on everything has no such rows, and is judged on its own.
    """
    unseen = np.array([~np.isin(rows, subset, kind="table") for subset in subsets], np.float32)
    if not unseen.any():
        unseen[:] = 1
    some = unseen.any(0)
    return rows[some], unseen[:, some] / unseen[:, some].sum(0)


def _combination(votes: Floats, change: Floats, weight: Floats) -> Floats:
    """[kind, horizon]: the non-negative weights of least absolute error, by reweighted least squares."""
    from scipy.optimize import nnls

    shares = np.zeros((len(votes), len(HORIZONS)), np.float32)
    for horizon in range(len(HORIZONS)):
        x, y = votes[..., horizon].T, change[:, horizon]
        for _ in range(10):
            root = np.sqrt(weight[:, horizon] / np.maximum(np.abs(y - x @ shares[:, horizon]), 0.05))
            shares[:, horizon] = nnls(x * root[:, None], y * root)[0]
    return shares
