"""E-Bagging's resampling: sample entropy, and the draw of each member's subset.

Equation numbers are those of "Entropy-Based Bagging for Fault Prediction of Transformers Using Oil-Dissolved Gas Data".
"""

import numpy as np

from dgawatch.forecasting.features import Floats, Indices
from dgawatch.window import Array


def sample_entropy(sequences: Floats, tolerance: float, length: int = 2) -> Array:
    """Equations 2 to 11 for each of [sequence, time, component].

    Where no pair of longer segments matches, the entropy is that of a single match among all the pairs: the
    largest that a sequence of this length can show.
    """
    squares = (sequences**2).sum(-1)
    close = squares[:, :, None] + squares[:, None, :] - 2 * sequences @ sequences.transpose(0, 2, 1) < tolerance**2
    shares = []
    for span in (length, length + 1):
        segments = sequences.shape[1] - span + 1
        match = np.logical_and.reduce([close[:, k : k + segments, k : k + segments] for k in range(span)])
        pairs = segments * (segments - 1)
        shares.append((match.sum((1, 2)) - segments) / pairs)
    shorter, longer = shares
    entropy: Array = np.log(np.where(longer > 0, shorter, 1) / np.maximum(longer, 2 / pairs))
    return np.maximum(entropy, 0)


def draw_subset(information: Array, blocks: Indices, size: int, rng: np.random.Generator) -> Indices:
    """The `size` samples with the greatest r·p, for r uniform and p by equation 14.

    Samples of one block share their r. Windows a day apart are nearly copies, so with an r each, no window would
    really be out of the bag.
    """
    chance = rng.random(blocks.max() + 1)[blocks]
    return np.argsort(-chance * information / information.sum(), kind="stable")[:size]
