"""The default strategy: ask the doubtful item that says most about other doubtful items."""

import numpy as np

from hatl.engine.pool import Pool
from hatl.engine.posterior import Posterior
from hatl.engine.strategy import Answers, draw_available


class Auto:
    def __init__(self, pool: Pool) -> None:
        self.posterior, self.rng = Posterior(pool), pool.rng("query")

    def learn(self, answers: Answers) -> None:
        self.posterior.learn(answers)

    def scores(self, items: np.ndarray) -> np.ndarray:
        return self.posterior.scores(items)

    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        posterior = self.posterior
        items = draw_available(max(n, 3000), available, self.rng)
        features = posterior.features(items)
        scores, variances = posterior.belief(items, features)
        top = np.sort(scores, 1)
        log_doubt = -2 * (top[:, -1] - top[:, -2]) / np.sqrt(2 * variances)
        order = np.argsort(-3 * log_doubt - self.rng.gumbel(size=len(items)))
        short, pending = order[:512], pending[:512]
        features = np.vstack([features[short], posterior.features(pending)])
        explained = features @ posterior.explained.T
        covariance = features @ features.T - explained @ explained.T + posterior.noise * np.eye(len(features))
        doubt, chosen = np.r_[np.exp(log_doubt[short]) + 1e-30, np.zeros(len(pending))], []
        for step in range(-len(pending), min(n, len(short))):
            left = np.maximum(np.diag(covariance), posterior.noise / 2)
            pick = (
                step if step < 0 else np.where(doubt > 0, doubt * (covariance**2 @ (doubt / left)) / left, -1).argmax()
            )
            chosen += [short[pick]] if step >= 0 else []
            covariance -= np.outer(covariance[pick], covariance[pick] / left[pick])
            doubt[pick] = 0
        return items[np.r_[chosen, order[len(short) : n]].astype(int)]
