"""A Gaussian process on one-hot answers. Its mean is a blend of opinions, and its kernel a mix of likenesses."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from hatl.engine.calibration import Belief
from hatl.engine.likeness import Likeness
from hatl.engine.opinions import Opinions
from hatl.engine.pool import Pool
from hatl.engine.space import Space
from hatl.engine.strategy import Answers


class Watched(NamedTuple):
    items: np.ndarray
    scores: np.ndarray
    variances: np.ndarray


class Posterior:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.space = pool, Space(pool)
        self.likeness, self.opinions = Likeness(self.space), Opinions(self.space)
        self.noise = 0.15 / pool.n_classes
        self.scale = np.sqrt(self.likeness.spectra.sum(0) * 0.14 / pool.n_classes)
        self.sample_items = pool.sample()
        self.sample_features = self.features(self.sample_items)
        self._fit(Answers())

    def features(self, items: np.ndarray) -> np.ndarray:
        return self.likeness.features(items) * self.scale

    def learn(self, answers: Answers) -> None:
        if answers is not self.answers:
            self._fit(answers)

    def _fit(self, answers: Answers) -> None:
        self.answers, n_classes = answers, self.pool.n_classes
        features, views = self.features(answers.items).astype(float), self.opinions.views(answers.items)
        targets = np.eye(n_classes)[answers.labels] - 1 / n_classes
        if len(features) > features.shape[1]:
            gram = features.T @ features
            gain = linalg.solve(gram + self.noise * np.eye(len(gram)), features.T, assume_a="pos")
            lengths, axes = linalg.eigh(gain @ features)
            self.explained = (axes * np.sqrt(np.maximum(lengths, 0))).T.astype(np.float32)
        else:
            root = np.linalg.cholesky(features @ features.T + self.noise * np.eye(len(features)))
            explained = linalg.solve_triangular(root, features, lower=True)
            gain = linalg.solve_triangular(root.T, explained).T
            self.explained = explained.astype(np.float32)
        weighted = (views - features @ (gain @ views)) / self.noise
        normal = np.einsum("itk,jtk->ij", views, weighted) + 15 * np.eye(len(views))
        agreement = np.einsum("itk,tk->i", weighted, targets) + 15 * self.opinions.first_trust
        self.trust = np.maximum(np.linalg.solve(normal, agreement), 0).astype(np.float32)
        self.weights = (gain @ (targets - np.tensordot(self.trust, views, 1))).astype(np.float32)

    def scores(self, items: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        features = self.features(items) if features is None else features
        return np.tensordot(self.trust, self.opinions.views(items), 1) + features @ self.weights

    def belief(self, items: np.ndarray, features: np.ndarray | None = None) -> Belief:
        features = self.features(items) if features is None else features
        variances = (features**2).sum(1) - ((features @ self.explained.T) ** 2).sum(1)
        return Belief(self.scores(items, features), np.maximum(variances, 0) + self.noise)

    def sample(self) -> Watched:
        return Watched(self.sample_items, *self.belief(self.sample_items, self.sample_features))

    def held_out(self, places: np.ndarray) -> Belief:
        """Of the answers at `places`, each as if it had not been given."""
        scores, variances = self.belief(self.answers.items[places])
        targets = np.eye(self.pool.n_classes)[self.answers.labels[places]] - 1 / self.pool.n_classes
        kept = np.maximum(2 - variances / self.noise, 1e-3)
        return Belief(targets - (targets - scores) / kept[:, None], self.noise / kept)

    def sample_scores_without(self, item: int) -> np.ndarray:
        place = np.flatnonzero(self.answers.items == item)
        feature, held_out = self.features(self.answers.items[place])[0], self.held_out(place)
        target = np.eye(self.pool.n_classes)[self.answers.labels[place]] - 1 / self.pool.n_classes
        covariance = self.sample_features @ (feature - self.explained.T @ (self.explained @ feature))
        return self.sample().scores - np.outer(covariance / self.noise, target - self.scores(np.array([item]))) * (
            held_out.variances / self.noise
        )
