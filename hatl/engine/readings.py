"""Ways to read a source or a given opinion as class probabilities at the graph's nodes."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from hatl.engine.graph import neighbour_graph, spread
from hatl.engine.mixture import fit_mixture, softmax
from hatl.engine.neighbours import bump
from hatl.engine.pool import Matrix, chunks, some_rows
from hatl.engine.space import Space, covariance_power, standardised

LINEAR_ROWS = 16_000  # of a source, for its linear readings
KERNEL_ROWS = 2500
P = dict(
    raw=0.15,
    avg=0.2,
    em=0.2,
    spr=0.2,
    mbo=0.6,
    mbo0=0.03,
    C=2,
    gate=0.03,
    g_raw=0.3,
    g_spr=0.4,
    g_em=0.3,
    g_mbo=0,
    g_reach=0.7,
)


class Reading(NamedTuple):
    probabilities: np.ndarray  # (n_nodes, n_classes of the adviser)
    weight: float  # its share of the adviser's first trust, up to scale


def read_source(space: Space, rows: np.ndarray, labels: np.ndarray) -> list[Reading]:
    """The source `rows`, whose `labels` use every number from 0 up: as they are, aligned with the target, refined."""
    pool, rng, target = space.pool, space.pool.rng("readings"), space.node_points
    source, one_hot = space.source_points(rows), np.eye(labels.max() + 1, dtype=np.float32)[labels]
    as_it_is = _logistic(pool.X_source[rows] / space.scale, labels, pool.X[space.nodes] / space.scale)
    recoloured = standardised(source @ covariance_power(source, -0.5, 0.5) @ covariance_power(target, 0.5, 0.5))
    few = some_rows(len(rows), KERNEL_ROWS, rng)
    by_kernel = _kernel_ridge(source[few], one_hot[few], target)
    aligned = (2 * by_kernel + _logistic(source, labels, target) + _logistic(recoloured, labels, target)) / 4

    # Where the source's own classes are clusters of its graph, the target's probably are too.
    shares = one_hot.mean(0)
    settled_source = _settled(neighbour_graph(source[few], rng), one_hot[few], shares)
    lost = np.mean(settled_source.argmax(1) != labels[few]) / (1 - shares.max())  # 1 is no better than a blind guess
    return [
        Reading(as_it_is, P["raw"]),
        Reading(aligned, P["avg"]),
        Reading(_regrouped(target, aligned), P["em"]),
        Reading(spread(space.graph, aligned, 0.7, 10), P["spr"]),
        Reading(_settled(space.graph, by_kernel, shares), P["mbo"] * np.clip(1.5 - lost / 0.2, 0.03, 1)),
    ]


def read_opinion(space: Space, opinion: np.ndarray) -> list[Reading]:
    """A given opinion (n_nodes, n_classes): as it is, and with neighbours' guesses filling its gaps and outvoting it."""
    guessed = (np.ptp(opinion, axis=1, keepdims=True) > 1e-6).astype(np.float32)
    votes = spread(space.graph, np.c_[guessed * opinion, guessed], P["g_reach"], 10)
    filled = (votes[:, :-1] + 1e-3 / opinion.shape[1]) / (votes[:, -1:] + 1e-3)
    return [
        Reading(opinion, P["g_raw"]),
        Reading(filled, P["g_spr"]),
        Reading(_regrouped(space.node_points, filled), P["g_em"]),
    ]


def _logistic(points: Matrix, labels: np.ndarray, target: Matrix) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a rough fit serves, and bounds the time
        warnings.filterwarnings("ignore", "The number of unique classes")
        return LogisticRegression(C=P["C"], max_iter=60).fit(points, labels).predict_proba(target).astype(np.float32)


def _kernel_ridge(points: np.ndarray, one_hot: np.ndarray, target: np.ndarray) -> np.ndarray:
    shares, noise = one_hot.mean(0), np.float32(0.1) * np.eye(len(points), dtype=np.float32)
    dual = linalg.cho_solve(linalg.cho_factor(bump(points, points) + noise), one_hot - shares)
    return softmax(8 * (np.vstack([bump(target[part], points) @ dual for part in chunks(len(target))]) + shares))


def _regrouped(points: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """The guesses after two rounds of fitting a cloud to each class."""
    moments = points.T @ points / len(points)
    for _ in range(2):
        guesses = fit_mixture(points, moments, guesses, 0.2).probabilities(points)
    return guesses


def _settled(graph: sparse.csr_array, guesses: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The guesses spread and sharpened by turns until they follow the graph's clusters, with the class shares kept."""
    for _ in range(10):
        guesses = np.maximum(spread(graph, guesses, 0.9), 1e-6) ** 2
        boost = np.ones_like(shares)
        for _ in range(20):
            boost = shares * len(guesses) / ((1 / (guesses @ boost)) @ guesses)
        guesses *= boost
        guesses /= guesses.sum(1, keepdims=True)
    return guesses
