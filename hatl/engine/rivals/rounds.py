"""For methods with a memory, such as free labels or importance weights.

A strategy's labels must follow from the answers alone. So the memory is built by playing the answers over in rounds
that start at fixed answer counts, and a restart or an undo arrives at the same one.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from hatl.engine.pool import UNLABELLED, Pool
from hatl.engine.rivals.logistic import Model, Rival, logistic
from hatl.engine.strategy import Answers

Memory = TypeVar("Memory")


def round_size(n_answers: int) -> int:
    """How many answers make the round that starts after `n_answers`."""
    return max(1, n_answers // 16)


class InRounds(Rival, ABC, Generic[Memory]):
    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._played = Answers()
        self._memory: Memory | None = None

    @abstractmethod
    def first(self) -> Memory:
        """The memory before any answer."""

    @abstractmethod
    def after(self, memory: Memory, answers: Answers, n_new: int) -> Memory:
        """The memory after a round, which the last `n_new` of `answers` made up."""

    def memory(self) -> Memory:
        """The memory after the last whole round."""
        if self._memory is None or not self.answers.starts_with(self._played):
            self._memory, self._played = self.first(), Answers()
        while (stop := self._played.size + round_size(self._played.size)) <= self.answers.size:
            played = self.answers.select(slice(stop))
            self._memory, self._played = self.after(self._memory, played, stop - self._played.size), played
        return self._memory


class Frugal(InRounds[tuple[np.ndarray, np.ndarray]]):
    """Proposes the items of least margin, and takes a free label for some of them instead of asking.

    Its memory is each item's free label or UNLABELLED, and the order of its next questions. Free labels train the
    classifier. They are not answers, and cost nothing of the budget.
    """

    @cached_property
    def source_weights(self) -> np.ndarray:
        return np.ones(len(self.pool.usable_source))

    @cached_property
    def source_chances(self) -> np.ndarray:
        """(n_items, n_classes) what a model of the source alone makes of the items."""
        return logistic(self.source(), self.pool.n_classes)(self.points)

    @abstractmethod
    def offers(self, answers: Answers) -> np.ndarray:
        """(n_items,) the label that each item would get for free if it were proposed now, or UNLABELLED."""

    def first(self) -> tuple[np.ndarray, np.ndarray]:
        return self._propose(np.full(self.pool.n_items, UNLABELLED), Answers())

    def after(
        self, memory: tuple[np.ndarray, np.ndarray], answers: Answers, n_new: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._propose(memory[0], answers)

    def fit(self) -> Model:
        return self._train(self.memory()[0], self.answers)

    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        order = self.memory()[1]
        return order[available[order]][:n]

    def _train(self, free: np.ndarray, answers: Answers) -> Model:
        labels = free.copy()
        labels[answers.items] = answers.labels
        items = np.flatnonzero(labels != UNLABELLED)
        return self.train(items, labels[items], self.source_weights)

    def _propose(self, free: np.ndarray, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        """Go through the items by margin until the coming round has its questions."""
        order = self.by_margin(self._train(free, answers))
        order = order[~np.isin(order, answers.items)]
        if not len(self.pool.usable_source):
            return free, order
        offers = np.where(free == UNLABELLED, self.offers(answers), free)
        spared = offers[order] != UNLABELLED
        taken = order[spared & (np.cumsum(~spared) < round_size(answers.size))]
        free = free.copy()
        free[taken] = offers[taken]
        return free, np.r_[order[~spared], order[spared]]
