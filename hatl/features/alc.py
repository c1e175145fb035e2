"""The score of the Unsupervised and Transfer Learning challenge (Guyon et al., 2012)."""

import numpy as np
import scipy

SIZES = (1, 2, 4, 8, 16, 32, 64)


def alc(X: np.ndarray, y: np.ndarray, repeats: int = 24) -> float:
    """The area under the learning curve of a Hebbian classifier: 1 if perfect from one example on, 0 for chance.

    The same rows are drawn on every call, so two representations of the same items are compared fairly.
    """
    members = y[:, None] == np.unique(y)
    rng = np.random.default_rng(0)
    curve = [
        np.mean([mean_auc(X, members, rng.permutation(len(X))[: min(size, len(X) // 2)]) for _ in range(repeats)])
        for size in SIZES
    ]
    chance = (len(SIZES) - 1) / 2
    return float((np.trapezoid(curve) - chance) / chance)


def mean_auc(X: np.ndarray, members: np.ndarray, taught: np.ndarray) -> float:
    """Over the one-against-rest tasks in `members` (n, K), the AUC on the rows that were not taught."""
    inside, outside = members[taught], ~members[taught]
    votes = inside / np.maximum(inside.sum(0), 1) - outside / np.maximum(outside.sum(0), 1)
    scores = np.delete(X @ (X[taught].T @ votes.astype(X.dtype)), taught, 0)
    members = np.delete(members, taught, 0)
    positives, negatives = members.sum(0), (~members).sum(0)
    wins = (scipy.stats.rankdata(scores, axis=0) * members).sum(0) - positives * (positives + 1) / 2
    pairs = positives * negatives
    return float(np.mean(wins[pairs > 0] / pairs[pairs > 0])) if pairs.any() else 0.5
