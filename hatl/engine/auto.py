"""The default strategy: the posterior labels the items, and the pool's own shape settles what it leaves open."""

from functools import cached_property

import numpy as np

from hatl.engine.likeness import Described
from hatl.engine.mixture import Mixture, fit_mixture, softmax
from hatl.engine.pool import Pool
from hatl.engine.posterior import Posterior
from hatl.engine.questions import Questions
from hatl.engine.strategy import Answers
from hatl.engine.threads import one_thread

P = dict(w=0.5, r=0.4, temp=0.7, s=2, it=2, pw=1)


class Auto:
    def __init__(self, pool: Pool) -> None:
        self.posterior = Posterior(pool)
        self._columns = np.flatnonzero(self.posterior.likeness.cloud_weights)

    def learn(self, answers: Answers) -> None:
        self.posterior.learn(answers)
        self.__dict__.pop("_second_opinion", None)

    @one_thread
    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        # The mixture has no say here: it would make items of a class that nobody has named yet look settled.
        return self._questions.choose(n, pending, available)

    @one_thread
    def scores(self, items: np.ndarray) -> np.ndarray:
        described = self.posterior.likeness.describe(items)
        mixture, weight = self._second_opinion
        scores = self.posterior.scores(described) + weight * mixture.probabilities(self._points(described))
        return scores - 2e-6 * np.arange(scores.shape[1], dtype=np.float32)  # so that rounding never breaks a tie

    @cached_property
    def _questions(self) -> Questions:
        return Questions(self.posterior)

    def _points(self, described: Described) -> np.ndarray:
        return described.features.take(self._columns, axis=1) * self.posterior.likeness.cloud_weights[self._columns]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, Described, np.ndarray, np.ndarray]:
        items = self.posterior.pool.sample()
        described = self.posterior.likeness.describe(items)
        points = self._points(described)
        return items, described, points, points.T @ points / len(points)

    @cached_property
    def _second_opinion(self) -> tuple[Mixture, float]:
        """A mixture fitted on the posterior's guesses, and its weight: the share of the doubt that is not noise."""
        posterior, (items, described, points, moments) = self.posterior, self._sample
        latent = float(posterior.variances(described.features[:: len(items) // 128 + 1]).mean())
        variance = latent + posterior.noise
        weight, scores = P["w"] * (latent / variance) ** P["pw"], posterior.scores(described)
        _, places, answered = np.intersect1d(items, posterior.answers.items, assume_unique=True, return_indices=True)
        support = 0.0
        for _ in range(P["it"]):
            guesses = softmax(P["s"] * (scores + support) / variance**0.5)
            guesses[places] = posterior.answers.labels[answered, None] == np.arange(posterior.pool.n_classes)
            mixture = Mixture(*(P["temp"] * part for part in fit_mixture(points, moments, guesses, P["r"])))
            support = weight * mixture.probabilities(points)
        return mixture, weight
