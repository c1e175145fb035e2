"""What a strategy is given, and what it must do."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from hatl.engine.pool import Pool

NO_NODE = -1


class Answers(NamedTuple):
    """The standing answers, oldest first, one for each answered item. Each array is (n_answers,)."""

    items: np.ndarray = np.zeros(0, int)
    labels: np.ndarray = np.zeros(0, int)  # class numbers
    drawn_from: np.ndarray = np.zeros(0, int)  # a node of the tree, or NO_NODE
    at_random: np.ndarray = np.zeros(0, bool)

    @property
    def size(self) -> int:
        return len(self.items)

    def select(self, which: slice | np.ndarray) -> "Answers":
        return Answers(*(column[which] for column in self))

    def followed_by(self, later: "Answers") -> "Answers":
        return Answers(*map(np.concatenate, zip(self, later, strict=True)))

    def shared_start(self, other: "Answers") -> int:
        """How many of the first answers are the same in both."""
        n = min(self.size, other.size)
        differs = np.logical_or.reduce([mine[:n] != theirs[:n] for mine, theirs in zip(self, other, strict=True)])
        return int(differs.argmax()) if differs.any() else n

    def starts_with(self, earlier: "Answers") -> bool:
        """Whether these only add to `earlier`, so that a strategy may go on from where it was."""
        return self.shared_start(earlier) == earlier.size

    def same_as(self, other: "Answers") -> bool:
        return self.size == other.size and self.starts_with(other)


class Strategy(Protocol):
    """A way to choose questions and to impute labels. It is built from a `Pool`; `Learner` does all the rest."""

    def learn(self, answers: Answers) -> None:
        """Take in all standing answers. Called before the other methods, and again whenever the answers change."""

    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        """`n` distinct rows among those where `available` (n_items,) is true; there are at least n >= 1 of them.

        `pending` rows are out with annotators: they are not available, and their answers are still to come.
        """

    def scores(self, items: np.ndarray) -> np.ndarray:
        """(len(items), n_classes), the largest being each item's label: probabilities, if the strategy has them.

        They must depend on the pool and the answers alone, not on earlier calls.
        """


StrategyFactory = Callable[[Pool], Strategy]


def draw_available(n: int, available: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to `n` distinct available rows, uniformly, without a pass over the pool while most of it is available."""
    if 2 * n < len(available):
        drawn = rng.choice(len(available), 2 * n, replace=False)
        drawn = drawn[available[drawn]]
        if len(drawn) >= n:
            return drawn[:n]
    return rng.permutation(np.flatnonzero(available))[:n]
