"""From the posterior's scores to probabilities and intervals. All of these are estimates, not guarantees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

Z_90 = 1.645


class Belief(NamedTuple):
    """What the posterior says of some items."""

    scores: np.ndarray  # (n, n_classes) regressed one-hot labels, less 1/n_classes; the largest is the label
    variances: np.ndarray  # (n,) of each score, the noise included


class Evidence(NamedTuple):
    """What there is to calibrate on."""

    held_out: Belief  # of answered items, each as if it had not been answered
    labels: np.ndarray  # (n,) their answers
    at_random: np.ndarray  # (n,) whether each was a uniform draw
    n_answers: int  # all answers; the arrays above hold a bounded number of them
    unanswered: Belief  # of a uniform sample of the unanswered items
    n_unanswered: int


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    doubt: float  # the standard error that all the probabilities share
    n_answers: int


def calibrate(evidence: Evidence) -> Calibration:
    """The sharpness under which the held-out answers are likeliest."""
    log_sharpness = np.linspace(-1.5, 1.5, 13)
    standard, rows = _standardised(evidence.held_out), np.arange(len(evidence.labels))
    fits = [log_softmax(2 * np.exp(s) * standard, axis=1)[rows, evidence.labels].sum() for s in log_sharpness]
    best = softmax(np.array(fits) - 2 * log_sharpness**2) @ log_sharpness
    return Calibration(2 * float(np.exp(best)), 0.6 / (10 + evidence.n_answers) ** 0.5, evidence.n_answers)


def probabilities(calibration: Calibration, belief: Belief) -> np.ndarray:
    """(n, n_classes), with the largest score the likeliest class."""
    return softmax(calibration.sharpness * _standardised(belief), axis=1)


def error_range(calibration: Calibration, error: float, n_unanswered: int) -> tuple[float, float] | None:
    """A range for the share of the unanswered items that are wrong, thought to be `error`; None if it is too early."""
    if calibration.n_answers < 20:
        return None
    slack = Z_90 * np.sqrt(error * (1 - error) * (4 * calibration.doubt**2 + 1 / max(n_unanswered, 1)))
    return max(0.0, error - slack), min(1.0, error + slack)


def share_intervals(calibration: Calibration, shares: np.ndarray, n_seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """90% bounds on the class shares among the unanswered items of some groups: clusters, or the whole pool.

    `shares` (groups, n_classes) are mean probabilities over `n_seen` (groups,) >= 1 of each group's items.
    """
    slack = Z_90 * np.sqrt(shares * (1 - shares) * (4 * calibration.doubt**2 + 1 / n_seen[:, None]))
    return np.maximum(shares - slack, 0), np.minimum(shares + slack, 1)


def _standardised(belief: Belief) -> np.ndarray:
    return belief.scores.astype(np.float64) / np.sqrt(belief.variances)[:, None]
