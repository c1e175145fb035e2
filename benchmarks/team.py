"""How many more answers a team needs than one person, for the same error.

    python benchmarks/team.py SUITE [--seeds 4]

Each annotator always holds a ticket, and they answer in random order. Quick annotators hold two tickets each.
"""

import argparse
from pathlib import Path

import numpy as np
from curves import print_header, print_row
from suite_task import Task

from hatl import Learner

TICKETS_OUT = {"one quick annotator": 2, "eight annotators": 8, "eight quick annotators": 16}
COMPARED_AT = (40, 80, 160)
MARKS = np.arange(0, 281, 10)
EQUAL_WITHIN = 0.0025


def team_curve(learner: Learner, truth: np.ndarray, tickets_out: int, rng: np.random.Generator) -> list[float]:
    """The share of wrong labels at each of MARKS."""
    pending, errors = list[int](), []
    for answers in range(MARKS[-1] + 1):
        if answers in MARKS:
            errors.append(float(np.mean(learner.labels() != truth)))
        while len(pending) < tickets_out:
            pending.append(int(learner.query(1, pending=pending)[0]))
        item = pending.pop(rng.integers(tickets_out))
        learner.teach([item], [truth[item]])
    return errors


def answers_to_reach(curve: np.ndarray, error: float) -> float:
    """On the curve's best so far, between MARKS; at least the first mark after 0, and at most the last."""
    best = np.minimum.accumulate(curve) - 1e-12 * MARKS
    return max(float(np.interp(-error - EQUAL_WITHIN, -best, MARKS)), MARKS[1])


def ratios(task: Task, seeds: int) -> list[float]:
    def mean_curve(tickets_out: int) -> np.ndarray:
        runs = [team_curve(task.learner(s), task.truth, tickets_out, np.random.default_rng(s)) for s in range(seeds)]
        return np.mean(runs, axis=0)

    alone = mean_curve(1)
    errors = [alone[: np.searchsorted(MARKS, mark) + 1].min() for mark in COMPARED_AT]
    needed = np.log([[answers_to_reach(c, e) for e in errors] for c in (alone, *map(mean_curve, TICKETS_OUT.values()))])
    return np.exp((needed[1:] - needed[0]).mean(axis=1)).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seeds", type=int, default=4)
    arguments, rows = parser.parse_args(), []
    print_header("task", *TICKETS_OUT)
    for task in map(Task, sorted(arguments.suite.glob("tasks/*.npz"))):
        rows.append(ratios(task, arguments.seeds))
        print_row(task.name, *(f"{ratio:.2f}" for ratio in rows[-1]))
    print_row("geometric mean", *(f"{ratio:.2f}" for ratio in np.exp(np.log(rows).mean(axis=0))))


if __name__ == "__main__":
    main()
