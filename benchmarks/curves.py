"""Error curves with a simulated annotator, and the tables that show them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def error_curve(learner: Any, truth: np.ndarray, marks: Sequence[int], said: np.ndarray | None = None) -> np.ndarray:
    """The share of all labels that are wrong after each number of answers, asked in batches of a fifth of those so far.

    The annotator answers with `said`, or with the truth.
    """
    said, answered, errors = truth if said is None else said, 0, []
    for mark in marks:
        while answered < mark:
            items = learner.query(min(max(2, answered // 5), mark - answered))
            learner.teach(items, said[items])
            answered += len(items)
        errors.append(np.mean(learner.labels() != truth))
    return np.array(errors)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: object) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def percent(errors: Iterable[float]) -> list[str]:
    return [f"{100 * error:.1f}" for error in errors]
