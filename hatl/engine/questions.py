"""Which items `auto` asks about: the doubtful ones whose answers would say most about other doubtful ones."""

import numpy as np
from scipy import linalg

from hatl.engine.posterior import Posterior, Watch, subtract_products
from hatl.engine.strategy import draw_available

P = dict(W=3072, C=256, beta=1.2, own=0.5, temp=3, selfw=1, zn=0.1, gap=4, maxgap=64, f=0, fresh=16, vd=0)
MAX_PENDING = 64


class Questions:
    """Weighs a shortlist of candidates against a working set, which is renewed bit by bit from a larger pool."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.rng = posterior, posterior.pool.rng("questions")
        self.watch = Watch(posterior, draw_available(P["W"], np.ones(posterior.pool.n_items, bool), self.rng))
        self.candidates = np.zeros(0, int)  # slots of the working set
        self.covariances = np.zeros((0, len(self.watch.items)), np.float32)  # (candidates, slots); 0 with itself
        self.renewed_at = 0

    def choose(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        watch, n_answers = self.watch, self.posterior.answers.size
        moves = watch.catch_up()
        stale = n_answers + n - self.renewed_at > np.clip(n_answers // P["gap"], 4, P["maxgap"])
        if moves is None or stale or 2 * available[watch.items[self.candidates]].sum() <= len(self.candidates):
            self._renew(n, available)
        else:
            subtract_products(self.covariances, moves[:, self.candidates], moves)
        chosen = watch.items[self._pick(n, pending[:MAX_PENDING], self._doubt(available))]
        if len(chosen) < n:  # a batch beyond the working set
            others = draw_available(n + len(chosen), available, self.rng)
            chosen = np.r_[chosen, others[~np.isin(others, chosen)]][:n]
        return chosen

    def _doubt(self, available: np.ndarray) -> np.ndarray:
        """(slots,) falling from 1 with the lead of an item's best class over the next; 0 where it is not available."""
        scores = self.watch.scores.T
        best = scores.max(0)
        leading = scores == best
        lead = np.where(leading.sum(0, dtype=np.int16) > 1, 0, best - (scores - np.float32(10) * leading).max(0))
        deviations = np.sqrt(2 * (self.watch.latent + P["zn"] * self.posterior.noise))
        return np.exp(-np.minimum(P["beta"] * lead / deviations, 30)) * available[self.watch.items]

    def _by_lot(self, doubt: np.ndarray, power: float) -> np.ndarray:
        """The slots in a random order that favours the doubtful. Those without doubt come last."""
        with np.errstate(divide="ignore"):
            return np.argsort(-power * np.log(doubt) - self.rng.gumbel(size=len(doubt)))

    def _renew(self, n: int, available: np.ndarray) -> None:
        watch, n_answers = self.watch, self.posterior.answers.size
        if len(watch.items) < len(available):
            n_spent = np.count_nonzero(~available[watch.items])
            wanted = min(n_spent + P["fresh"] * abs(n_answers - self.renewed_at), max(n_spent, len(watch.items) // 3))
            fresh = np.setdiff1d(draw_available(wanted, available, self.rng), watch.items)
            watch.replace(self._by_lot(self._doubt(available), 1)[::-1][: len(fresh)], fresh)
        doubt = self._doubt(available)
        self.candidates = self._by_lot(doubt, P["temp"])[: min(max(P["C"], 2 * n), np.count_nonzero(doubt))]
        features = watch.described.features
        self.covariances = self.posterior.covariances(features[self.candidates]) @ features.T
        self.renewed_at = n_answers

    def _pick(self, n: int, pending: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        """Up to `n` slots, greedily: each counts as asked for the next, as the pending items do for all."""
        candidates, covariances, noise = self.candidates, self.covariances, self.posterior.noise
        diagonal, variances = (np.arange(len(candidates)), candidates), self.watch.variances
        worth, own, left = doubt / variances, doubt[candidates], variances[candidates]
        moves = self._pending_moves(pending) if len(pending) else None
        if moves is not None or n > 1:
            covariances = covariances.copy()
        chosen = []
        for _ in range(min(n, np.count_nonzero(own))):
            if moves is not None:
                subtract_products(covariances, moves[:, candidates], moves)
                left = np.maximum(left - (moves[:, candidates] ** 2).sum(0), noise)
            covariances[diagonal] = 0
            if P["f"] == 0:
                told = (
                    np.concatenate([np.square(covariances[s : s + 32]) @ worth for s in range(0, len(covariances), 32)])
                    / left
                )
            else:
                told = P["f"](covariances, doubt, variances, left, noise, self.watch.latent, candidates)
            pick = (own ** P["own"] * (told + P["selfw"] * own) - (own == 0)).argmax()
            chosen.append(candidates[pick])
            moves = covariances[pick : pick + 1] / np.sqrt(left[pick])
            own[pick] = worth[candidates[pick]] = 0
        return np.array(chosen, int)

    def _pending_moves(self, pending: np.ndarray) -> np.ndarray:
        """(len(pending), slots), whose products the pending answers will take from the covariances."""
        features = self.posterior.likeness.describe(pending).features
        covariances = self.posterior.covariances(features)
        root = np.linalg.cholesky(covariances @ features.T + self.posterior.noise * np.eye(len(pending)))
        return (
            linalg.solve_triangular(root, covariances, lower=True).astype(np.float32) @ self.watch.described.features.T
        )
