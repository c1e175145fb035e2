"""TIWCAL (Kale and Liu, ICDM 2013): items stream by, and each is asked with a chance that the answer is weighed by."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hatl.engine.pool import Matrix, Pool, dense
from hatl.engine.rivals.logistic import INVERSE_PENALTY, SOURCE_WEIGHT, Examples, Model, logistic, margins
from hatl.engine.rivals.rounds import InRounds, round_size
from hatl.engine.strategy import Answers

TARGET_SHARE = 0.7  # the paper's alpha
CAUTION = 1e-5  # the paper's C0
MAX_DIMENSIONS = 256


def chance_of_asking(gaps: np.ndarray, steps: np.ndarray, n_source: int, share: float, caution: float) -> np.ndarray:
    """For items at `steps` of the stream (from 2 on), where disagreeing would cost `gaps` of extra loss."""
    slack = caution * np.log(steps) / (steps - 1)
    sure = share * (np.sqrt(slack) + slack)
    gaps = np.maximum(gaps - (1 - share) * np.sqrt(caution * np.log(2) / (2 * max(n_source, 1))), sure)
    root = share * np.sqrt(slack) + np.sqrt(share**2 * slack + 4 * gaps * share * slack)
    return np.where(gaps > sure, (root / (2 * gaps)) ** 2, 1)


def cost_of_disagreeing(examples: Examples, n_classes: int, points: np.ndarray) -> np.ndarray:
    """(len(points),) the extra loss of the best model that is forced to change its mind on each point.

    With the count of errors as the loss this is intractable. For ridge regression on one-hot labels, it is exact.
    """
    known, points = (np.c_[rows, np.ones(len(rows))] for rows in (examples.points, points))
    weighted = known.T * examples.weights
    inverse = np.linalg.inv(weighted @ known + np.eye(known.shape[1]) / INVERSE_PENALTY)
    scores = points @ (inverse @ (weighted @ np.eye(n_classes)[examples.labels]))
    return margins(scores) ** 2 / (2 * np.einsum("ij,ij->i", points @ inverse, points) * examples.weights.sum())


class Stream(NamedTuple):
    seen: int  # items that have streamed by; after the last, the unanswered ones come again
    weights: np.ndarray  # (n_answers,)
    items: np.ndarray  # (n_unanswered,) those that the coins pick, as they come, and then the others
    steps: np.ndarray  # (n_unanswered,) where each comes in the stream
    chances: np.ndarray  # (n_unanswered,)


class Tiwcal(InRounds[Stream]):
    def __init__(self, pool: Pool, target_share: float = TARGET_SHARE, caution: float = CAUTION) -> None:
        super().__init__(pool)
        self.n_source, self.caution = len(pool.usable_source), caution
        self.share = target_share if self.n_source else 1

    def first(self) -> Stream:
        return self._look_ahead(0, np.zeros(0), Answers())

    def after(self, memory: Stream, answers: Answers, n_new: int) -> Stream:
        return self._look_ahead(*self._weigh(memory, answers), answers)

    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        items = self.memory().items
        return items[available[items]][:n]

    def fit(self) -> Model:
        return logistic(self._examples(*self._weigh(self.memory(), self.answers), self.answers), self.pool.n_classes)

    def _weigh(self, stream: Stream, answers: Answers) -> tuple[int, np.ndarray]:
        """The items seen and all answers' weights. An answer that the stream was not about to ask for weighs 1."""
        due = stream.items[: 2 * round_size(len(stream.weights))].tolist()
        places = [due.index(item) if item in due else None for item in answers.items[len(stream.weights) :]]
        weights = [1 if place is None else 1 / stream.chances[place] for place in places]
        seen = max([stream.seen, *(stream.steps[place] for place in places if place is not None)])
        return seen, np.r_[stream.weights, weights]

    def _examples(self, seen: int, weights: np.ndarray, answers: Answers) -> Examples:
        """The paper's loss, scaled to the total weight that the other rivals' examples have."""
        total = SOURCE_WEIGHT * self.n_source + answers.size
        target = self.target(answers.items, answers.labels, total * self.share * weights / max(seen, answers.size, 1))
        return self.source(total * (1 - self.share) / max(self.n_source, 1)).plus(target)

    def _look_ahead(self, seen: int, weights: np.ndarray, answers: Answers) -> Stream:
        items = np.roll(self.shuffled, -seen)
        waiting = np.flatnonzero(~np.isin(items, answers.items))
        items, steps, chances = items[waiting], seen + 1 + waiting, np.ones(len(waiting))
        if len(set(answers.labels)) >= 2:
            examples = self._examples(seen, weights, answers)
            examples = examples._replace(points=self._narrowed(examples.points))
            gaps = cost_of_disagreeing(examples, self.pool.n_classes, self._narrow_points[items])
            chances = chance_of_asking(gaps, np.maximum(steps, 2), self.n_source, self.share, self.caution)
        passed = self.pool.rng(f"coins {answers.size}").random(len(items)) >= chances
        order = np.argsort(passed, kind="stable")
        return Stream(seen, weights, items[order], steps[order], np.where(passed, 1, chances)[order])

    def _narrowed(self, points: Matrix) -> np.ndarray:
        return dense(points) if points.shape[1] <= MAX_DIMENSIONS else points @ self._axes

    @cached_property
    def _narrow_points(self) -> np.ndarray:
        return self._narrowed(self.points)

    @cached_property
    def _axes(self) -> np.ndarray:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(self.points[self.pool.sample()], MAX_DIMENSIONS, n_iter=2, random_state=0)[2].T
