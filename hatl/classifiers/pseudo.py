"""Pseudo-labels (Lee, 2013): a network learns from the answers, and more and more from its own guesses."""

import numpy as np

from hatl.classifiers.network import BATCH, Layer, Loss, cross_entropy, descend, forward, steps_for

RAMP = (0.1, 0.6)  # the shares of the training at which the guesses' weight starts and stops rising
FULL_WEIGHT = 1


def ramp(done: float) -> float:
    """The weight of the guesses, the answers weighing 1."""
    return float(np.interp(done, RAMP, (0, FULL_WEIGHT)))


def self_train(
    layers: list[Layer], X: np.ndarray, answered: np.ndarray, answers: np.ndarray, rng: np.random.Generator
) -> None:
    """`answers` (n_answers, n_classes) are the one-hot labels of the `answered` rows of `X`."""
    others = np.delete(np.arange(len(X)), answered)
    one_hot = np.eye(answers.shape[1], dtype=np.float32)

    def batch(done: float) -> tuple[np.ndarray, Loss]:
        known, unknown = rng.integers(len(answers), size=BATCH), rng.choice(others, BATCH if len(others) else 0)
        guesses = one_hot[forward(layers, X[unknown])[-1].argmax(1)]
        targets = np.vstack([answers[known], ramp(done) * guesses])
        return X[np.r_[answered[known], unknown]], cross_entropy(targets / BATCH)

    descend(layers, batch, steps_for(len(X)), rng)
