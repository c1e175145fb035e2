"""A Gaussian process on one-hot answers. Its mean is a blend of views, and its kernel a mix of likenesses.

The answers and every view are regressed side by side, as channels, so that trust in the views can follow each answer
for nothing. The process is refitted at fixed answer counts, and takes one step of rank one for each answer between.
That makes it a function of the answers alone, however they were batched, at a cost that stops growing.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from hatl.engine.calibration import Belief
from hatl.engine.likeness import Described, Likeness
from hatl.engine.mix import fit_mix, fit_trust, inner_products
from hatl.engine.neighbours import squared_norms
from hatl.engine.opinions import Opinions
from hatl.engine.pool import Pool, chunks
from hatl.engine.space import Space
from hatl.engine.strategy import Answers
from hatl.engine.threads import one_thread

FIRST_REFIT, REFIT_GAP = 8, 512
MIX_ANSWERS = 320


def last_doubling(n_answers: int) -> int:
    return 1 << (n_answers.bit_length() - 1) if n_answers >= FIRST_REFIT else 0


def last_refit(n_answers: int) -> int:
    return last_doubling(n_answers) if n_answers < REFIT_GAP else n_answers - n_answers % REFIT_GAP


class Posterior:
    """The features' weights have the covariance diag(prior) - directions' directions, and the mean directions' surprises.

    `directions` is (rank, n_features) and `surprises` (rank, n_channels * n_classes). Rows are only ever added while
    `epoch` stays the same.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool, self.space = pool, Space(pool)
        self.opinions = Opinions(self.space)
        self.likeness = Likeness(self.space, self.opinions)
        self.answers, self.epoch = Answers(), 0
        self._mixed, self.mix = Answers(), self.likeness.first_mix()
        self._moments = _Moments(self)
        self._refit(Answers())
        self._settle()

    @one_thread
    def learn(self, answers: Answers) -> None:
        if answers is self.answers:
            return
        known, start = self.answers.shared_start(answers), last_refit(answers.size)
        if start != self._refitted or known < start:
            self._refit(answers.select(slice(start)))
        elif known < self.answers.size:
            del self._agreements[known - start + 1 :]
            self.epoch += 1
        for place in range(start + len(self._agreements) - 1, answers.size):
            self._step(answers.select(slice(place, place + 1)))
        self.answers = answers
        self._settle()

    def observe(self, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        """The features (n, n_features) and the channels (n, 1 + n_views, n_classes) of answered items."""
        features, views = self.likeness.describe(answers.items)
        return features, np.concatenate([self._targets(answers.labels)[:, None], views], axis=1)

    def _targets(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, None] == np.arange(self.pool.n_classes)) - np.float32(1 / self.pool.n_classes)

    def _refit(self, answers: Answers) -> None:
        self._remix(answers.select(slice(last_doubling(answers.size))))
        self.prior, self.noise = (self.mix[:-1] @ self.likeness.spectra).astype(np.float32), float(self.mix[-1])
        scale = np.sqrt(self.prior.astype(float))
        if answers.size <= len(scale):
            features, channels = self.observe(answers)
            features, left_over = features * scale, 0.0
        else:
            features, channels, left_over = self._moments.condense(answers, scale)
        (rank, n_features), width = features.shape, channels.shape[1] * channels.shape[2]
        root = np.linalg.cholesky(features @ features.T + self.noise * np.eye(rank))
        solved = linalg.solve_triangular(
            root, np.c_[features * scale, channels.reshape(rank, width)], lower=True, check_finite=False
        )
        self._directions = np.empty((rank + REFIT_GAP, n_features), np.float32)
        self._surprises = np.empty((rank + REFIT_GAP, width), np.float32)
        self._directions[:rank], self._surprises[:rank] = solved[:, :n_features], solved[:, n_features:]
        self._agreements = [inner_products(solved[:, n_features:].reshape(channels.shape)) + left_over / self.noise]
        self._refitted, self._refit_rank, self.epoch = answers.size, rank, self.epoch + 1

    def _remix(self, answers: Answers) -> None:
        if answers.size == self._mixed.size and answers.starts_with(self._mixed):
            return
        self._mixed, self.mix = answers, self.likeness.first_mix()
        if answers.size:
            some = answers.select(np.linspace(0, answers.size - 1, min(answers.size, MIX_ANSWERS)).round().astype(int))
            self.mix = fit_mix(*self.observe(some), self.likeness.spectra, self.mix, self.opinions.first_trust)

    def _step(self, answer: Answers) -> None:
        (feature,), (channels,) = self.observe(answer)
        rank = self._rank
        explained = self._directions[:rank] @ feature
        direction = self.prior * feature - explained @ self._directions[:rank]
        deviation = (max(float(direction @ feature), 0) + self.noise) ** 0.5
        self._directions[rank] = direction / deviation
        self._surprises[rank] = (channels.ravel() - explained @ self._surprises[:rank]) / deviation
        self._agreements.append(
            self._agreements[-1] + inner_products(self._surprises[rank].reshape(1, *channels.shape))
        )

    @property
    def _rank(self) -> int:
        return self._refit_rank + len(self._agreements) - 1

    def _settle(self) -> None:
        self.directions, self.surprises = self._directions[: self._rank], self._surprises[: self._rank]
        self.trust = fit_trust(self._agreements[-1], self.opinions.first_trust).astype(np.float32)
        self.blend = np.concatenate(
            [np.ones(1, np.float32), -self.trust]
        )  # of the channels, leaving what the views miss
        self.__dict__.pop("_weights", None)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.directions.T @ (self.blend @ self.surprises.reshape(-1, len(self.blend), self.pool.n_classes))

    def scores(self, described: Described) -> np.ndarray:
        """(n, n_classes) regressed one-hot labels, less 1/n_classes."""
        return self.trust @ described.views + described.features @ self._weights

    def variances(self, features: np.ndarray) -> np.ndarray:
        """(n,) of each score, without the noise."""
        return np.maximum(features**2 @ self.prior - squared_norms(features @ self.directions.T), 0)

    def covariances(self, features: np.ndarray) -> np.ndarray:
        """(n, n_features): times an item's features, these give its covariance with each of the n."""
        return features * self.prior - (features @ self.directions.T) @ self.directions

    def belief(self, items: np.ndarray) -> Belief:
        described = self.likeness.describe(items)
        return Belief(self.scores(described), self.variances(described.features) + self.noise)

    def held_out(self, places: np.ndarray) -> Belief:
        """Of the answers at `places`, each as if it had not been given."""
        (scores, variances), targets = (
            self.belief(self.answers.items[places]),
            self._targets(self.answers.labels[places]),
        )
        kept = np.maximum(2 - variances / self.noise, 1e-3)
        return Belief(targets - (targets - scores) / kept[:, None], self.noise / kept)

    @cached_property
    def _sample(self) -> "Watch":
        return Watch(self, self.pool.sample())

    def sample(self) -> "Watch":
        """The pool's fixed sample, up to date."""
        self._sample.catch_up()
        return self._sample


class _Moments:
    """Running second moments of the answers' features and channels, which stand in for any number of answers."""

    def __init__(self, posterior: Posterior) -> None:
        self.observe, self.answers = posterior.observe, Answers()

    def condense(self, answers: Answers, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Scaled features and channels of n_features made-up answers that lead to the same posterior.

        Third come the inner products of what no features could explain of the channels.
        """
        if not self.answers.size or not answers.starts_with(self.answers):
            self.answers, self.squares, self.crosses, self.products = Answers(), 0.0, 0.0, 0.0
        new = answers.select(slice(self.answers.size, None))
        for part in chunks(new.size, REFIT_GAP) if new.size else ():
            features, channels = self.observe(new.select(part))
            features = features.astype(float)
            self.squares += features.T @ features
            self.crosses += np.tensordot(features, channels, (0, 0))
            self.products += inner_products(channels)
        self.answers = answers
        root = np.linalg.cholesky(self.squares * scale * scale[:, None] + 1e-8 * np.eye(len(scale)))
        crosses = self.crosses.reshape(len(scale), -1) * scale[:, None]
        channels = linalg.solve_triangular(root, crosses, lower=True, check_finite=False).reshape(self.crosses.shape)
        return root.T, channels, self.products - inner_products(channels)


class Watch:
    """Some items whose scores and variances follow the posterior, at a small cost for each answer."""

    def __init__(self, posterior: Posterior, items: np.ndarray) -> None:
        self.posterior, self.items = posterior, items
        self.described = posterior.likeness.describe(items)
        n, n_views, n_classes = self.described.views.shape
        self._channels = np.zeros(((1 + n_views) * n_classes, n), np.float32)  # regressed, less the views themselves
        self.latent = np.zeros(n, np.float32)  # variances without the noise
        self._epoch, self._rank = -1, 0

    def catch_up(self) -> np.ndarray | None:
        """Returns the moves (t, n) whose products have left the items' covariances since, or None after a refit."""
        posterior = self.posterior
        if self._epoch != posterior.epoch:
            self._epoch, self._rank = posterior.epoch, len(posterior.directions)
            self._compute(slice(None))
            return None
        moves = posterior.directions[self._rank :] @ self.described.features.T
        subtract_products(self._channels, -posterior.surprises[self._rank :], moves)
        self.latent = np.maximum(self.latent - squared_norms(moves.T), 0)
        self._rank += len(moves)
        return moves

    def replace(self, slots: np.ndarray, items: np.ndarray) -> None:
        """Watch other items in some slots. The watch must have caught up."""
        self.items[slots] = items
        self.described.features[slots], self.described.views[slots] = self.posterior.likeness.describe(items)
        self._compute(slots)

    def _compute(self, slots: slice | np.ndarray) -> None:
        posterior, features, views = self.posterior, self.described.features[slots], self.described.views[slots]
        moves = posterior.directions @ features.T
        channels = posterior.surprises.T @ moves
        channels[posterior.pool.n_classes :] -= views.reshape(len(views), views.shape[1] * views.shape[2]).T
        self._channels[:, slots] = channels
        self.latent[slots] = np.maximum(features**2 @ posterior.prior - squared_norms(moves.T), 0)

    @property
    def scores(self) -> np.ndarray:
        blend = self.posterior.blend
        return (blend @ self._channels.reshape(len(blend), -1)).reshape(-1, len(self.items)).T

    @property
    def variances(self) -> np.ndarray:
        return self.latent + self.posterior.noise


def subtract_products(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """matrix -= left' right, in place and in one pass over a C-ordered float32 matrix."""
    if len(left) == 1:
        linalg.blas.sger(-1, right[0], left[0], a=matrix.T, overwrite_a=True)
    elif len(left):
        linalg.blas.sgemm(-1, right.T, left, beta=1, c=matrix.T, overwrite_c=True)
