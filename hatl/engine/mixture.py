"""Classes as Gaussian clouds of one shape, fitted on guessed labels. It lets unanswered items move the borders."""

from typing import NamedTuple

import numpy as np
from scipy import linalg


class Mixture(NamedTuple):
    slopes: np.ndarray  # (d, n_classes)
    offsets: np.ndarray  # (n_classes,)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        return softmax(points @ self.slopes + self.offsets)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Row by row. Vanishing probabilities are held off, since arithmetic on denormal numbers is very slow."""
    odds = np.exp(np.maximum(logits - logits.max(1, keepdims=True), -25))
    return odds / odds.sum(1, keepdims=True)


def fit_mixture(points: np.ndarray, moments: np.ndarray, guesses: np.ndarray, shrinkage: float) -> Mixture:
    """Linear discriminants for `points` (n, d), whose second `moments` are (d, d), from `guesses` (n, n_classes)."""
    sizes = guesses.sum(0) + 1e-6
    means = (guesses.T @ points / sizes[:, None]).astype(float)
    within = moments - (means.T * sizes) @ means / len(points)
    within += (shrinkage * np.trace(within) / len(within) + 1e-5) * np.eye(len(within))
    slopes = linalg.cho_solve(linalg.cho_factor(within, check_finite=False), means.T, check_finite=False)
    offsets = np.log(sizes / len(points)) - (means.T * slopes).sum(0) / 2
    return Mixture(slopes.astype(np.float32), offsets.astype(np.float32))
