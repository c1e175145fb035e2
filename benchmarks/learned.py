"""What `--encoder learned` does to the answers needed, on the suite's tasks that are not text.

python benchmarks/learned.py SUITE/tasks [--seeds 3]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from suite_task import Task

from hatl import features
from hatl.fields import Field
from hatl.simulation import Bench, Curve

TASKS = (
    "census_us_other",
    "digits_usps_mnist",
    "gas_batch1_batch6",
    "objects_amazon_caltech",
    "speech_one_four",
    "wine_red_white",
)
SPLIT_TASKS = ("letters", "digits_usps_mnist")
BUDGET, LEVEL_AT = 320, 80


def split_by_class(task: Task) -> Task:
    """The first half of the target's classes becomes a source, which so shares no class with the target."""
    first = task.truth < task.n_classes // 2
    task.name += ", split by class"
    task.X_source, task.y_source, task.X, task.truth = (
        task.X[first],
        task.truth[first],
        task.X[~first],
        task.truth[~first],
    )
    return task


def run(task: Task, encoder: str | None, seeds: int) -> tuple[Curve, str]:
    """The error curve, and what the featuriser says it did."""
    fields, n = [Field("vector", "vector", np.vstack([task.X, task.X_source]))], len(task.X)
    recipe, start = features.plan(fields, encoder), time.process_time()
    labels = [str(label) for label in task.y_source]
    featuriser, X = features.Featuriser.fit(recipe, fields, features.embed(recipe, fields), n, labels)
    said = f"{' '.join(featuriser.notes)} ({time.process_time() - start:.0f} s)"
    bench = Bench(X[:n], task.truth, X_source=X[n:], y_source=task.y_source, seeds=seeds)
    return bench.curves(BUDGET).error["auto"], said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    print(f"| task | error at 0, 20, 80 answers: usual | learned | answers to match usual at {LEVEL_AT} | chosen |")
    print("|---|---|---|--:|---|")
    tasks = [Task(options.tasks / f"{name}.npz") for name in TASKS]
    for task in tasks + [split_by_class(Task(options.tasks / f"{name}.npz")) for name in SPLIT_TASKS]:
        (usual, _), (learned, said) = (run(task, encoder, options.seeds) for encoder in (None, "learned"))
        errors = [", ".join(f"{c.mean[c.answers.index(mark)]:.1%}" for mark in (0, 20, 80)) for c in (usual, learned)]
        needed = learned.reaches(usual.mean[usual.answers.index(LEVEL_AT)])
        shown = f"over {BUDGET}" if needed is None else f"{needed:.0f}"
        print(f"| {task.name} | {errors[0]} | {errors[1]} | {shown} | {said} |", flush=True)


if __name__ == "__main__":
    main()
