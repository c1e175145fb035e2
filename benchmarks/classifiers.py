"""Held-out accuracy of the models that `hatl train` offers, against training on the answers alone.

python benchmarks/classifiers.py SUITE/tasks/*.npz [--answers 100] [--seeds 3]
"""

import argparse
from collections import deque
from pathlib import Path

import numpy as np
from suite_task import Task

from hatl import Learner
from hatl.classifiers import MODELS, Classifier, Lessons, linear_svm, train
from hatl.simulation import Conditions
from hatl.simulation.trial import answer

HELD_OUT = 0.2


def lessons_of(task: Task, rows: np.ndarray, n_answers: int, seed: int) -> Lessons:
    """What a project would hold after answering `auto`'s questions about these rows."""
    X, classes = task.X[rows], list(range(task.n_classes))
    source = (task.X_source, task.y_source) if len(task.y_source) else ()
    learner = Learner(X, classes, *source, seed=seed)
    deque(answer(learner, task.truth[rows], Conditions(n_answers)))
    return Lessons(X, classes, learner.probabilities(), np.flatnonzero(learner.confidences() == 1), *source)


def models(lessons: Lessons, seed: int) -> dict[str, Classifier]:
    X, answers = lessons.X[lessons.answered], lessons.answers
    alone = {
        "answers alone: svm": linear_svm(X, answers.argmax(1)),
        "answers alone: network": train(Lessons(X, lessons.classes, answers, np.arange(len(X))), seed=seed),
    }
    return alone | {model: train(lessons, model, seed=seed) for model in MODELS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    means, misses = [], []
    for task in map(Task, options.tasks):
        accuracies, confidences = [], []
        for seed in range(options.seeds):
            order = np.random.default_rng(seed).permutation(len(task.X))
            held, rows = np.split(order, [round(HELD_OUT * len(order))])
            trained = models(lessons_of(task, rows, options.answers, seed), seed)
            accuracies.append([np.mean(one.predict(task.X[held]) == task.truth[held]) for one in trained.values()])
            confidences.append(trained[MODELS[0]].probabilities(task.X[held]).max(1).mean())
        if not means:
            print("| task |", " | ".join(trained), "|\n" + "|---" * (len(trained) + 1) + "|")
        means.append(100 * np.mean(accuracies, axis=0))
        misses.append(100 * np.mean(confidences) - means[-1][list(trained).index(MODELS[0])])
        print(f"| {task.name} |", *(f"{accuracy:.1f} |" for accuracy in means[-1]), flush=True)
    print("| mean |", *(f"{accuracy:.1f} |" for accuracy in np.mean(means, axis=0)))
    print(f"The default's mean confidence less its accuracy: {min(misses):+.1f} to {max(misses):+.1f} points by task,")
    print(f"{np.abs(misses).mean():.1f} in size on average.")


if __name__ == "__main__":
    main()
