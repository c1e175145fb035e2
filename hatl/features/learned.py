"""A greedy search for a chain of steps under which the source's labels are quickest to learn."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hatl.features.alc import alc
from hatl.features.linear import UnitLength, balanced, principal_axes, standardised, within_class_whitening
from hatl.features.networks import Selection, SparseFilter, denoising_autoencoders
from hatl.features.proximity import ForestLeaves, GaussianKernel, Memberships, squared_distances
from hatl.features.steps import Beside, Chain, Step
from hatl.progress import Progress

MAX_STEPS = 3
LEAST_GAIN = 0.015
WEIGHTS = (0.0, 0.5, 1.0, 2.0, 4.0)
LEAST_LABELS = 40
TARGET, SCORED, CLASSES = 2000, 1000, 20
"""At most so many of the target's items are used; so many of the source's, from so many classes, are scored."""


class Material(NamedTuple):
    """What a step may be fitted on: a sample of all items, and labelled source items that are not scored."""

    pool: np.ndarray
    labelled: np.ndarray
    labels: np.ndarray


def _forest_proximity(material: Material) -> Step:
    leaves = ForestLeaves.fit(material.pool)
    return Chain([leaves, principal_axes(leaves(material.pool), 128)])


def _selected_sparse_filters(material: Material) -> Step:
    filters = SparseFilter.fit(material.pool)
    return Chain([filters, Selection.fit(filters(material.labelled), material.labels)])


CANDIDATES: dict[str, Callable[[Material], Step]] = {
    "standardising": lambda material: standardised(material.pool),
    "unit length": lambda material: UnitLength(),
    "PCA": lambda material: principal_axes(material.pool, min(32, (material.pool.shape[1] + 1) // 2)),
    "whitening": lambda material: principal_axes(material.pool, 64, whitening=1),
    "within-class whitening": lambda material: within_class_whitening(material.labelled, material.labels),
    "k-means memberships": lambda material: Memberships.fit(material.pool),
    "forest proximity": _forest_proximity,
    "a wide Gaussian kernel": lambda material: GaussianKernel.fit(material.pool, 1),
    "a narrow Gaussian kernel": lambda material: GaussianKernel.fit(material.pool, 0.3),
    "feature selection": lambda material: Selection.fit(material.labelled, material.labels),
    "sparse filtering with feature selection": _selected_sparse_filters,
    "stacked denoising auto-encoders": lambda material: denoising_autoencoders(material.pool),
}


def labelled_rows(labels: Sequence[str | None]) -> np.ndarray:
    """A shuffled sample of the source's rows to search with, from its commonest classes."""
    common = dict(Counter(label for label in labels if label is not None).most_common(CLASSES))
    rows = np.flatnonzero([label in common for label in labels])
    return np.random.default_rng(0).permutation(rows)[: 2 * SCORED]


def search(target: np.ndarray, source: np.ndarray, labels: np.ndarray, progress: Progress) -> tuple[Step, str]:
    """The step to apply to the usual features, and a sentence about it. `source` is in random order.

    The ALC rewards only what a linear classifier can use, and may be raised by throwing away detail that the engine
    needs, or by fitting the source alone. So the chain's result goes beside the usual features, at the weight under
    which neighbours agree most, in the source and in the target.
    """
    if len(labels) < LEAST_LABELS or len(set(labels)) < 2:
        return Chain([]), f"Features were not learned: that takes {LEAST_LABELS} source labels, of two or more classes."
    scaling, split = balanced(pool := np.vstack([target, source[:SCORED]])), len(labels) // 2
    material = Material(scaling(pool), scaling(source[:split]), labels[:split])
    scored, labels = scaling(source[split:]), labels[split:]
    chain, names, scores = _greedy_chain(material, scored, labels, progress)
    if not names:
        return Chain([]), f"No learned step beat the usual features, whose ALC on the source is {scores[0]:.2f}."
    found = f"{', then '.join(names)} took the source's ALC from {scores[0]:.2f} to {scores[-1]:.2f}"
    weight = _best_weight(chain, scaling(target), scored, labels)
    if not weight:
        return Chain([]), f"The usual features were kept: {found}, but brought like items no closer."
    return Chain([scaling, Beside(chain, weight)]), f"Learned features were added at weight {weight:g}: {found}."


def _greedy_chain(
    material: Material, scored: np.ndarray, labels: np.ndarray, progress: Progress
) -> tuple[Chain, list[str], list[float]]:
    """The chain, its steps' names, and the ALC of `scored` at the start and after each step."""
    chain, names, scores = Chain([]), [], [alc(scored, labels)]
    for depth in range(1, MAX_STEPS + 1):
        trials = []
        for number, (name, fit) in enumerate(CANDIDATES.items(), 1):
            step = fit(material)
            step = Chain([step, balanced(step(material.pool))])
            trials.append((alc(step(scored), labels), name, step))
            progress(f"Learning features, step {depth}", number, len(CANDIDATES))
        score, name, step = max(trials, key=lambda trial: trial[0])
        if score < scores[-1] + LEAST_GAIN:
            break
        chain.steps.append(step)
        names.append(name)
        scores.append(score)
        material, scored = Material(step(material.pool), step(material.labelled), material.labels), step(scored)
    return chain, names, scores


def _best_weight(chain: Step, target: np.ndarray, source: np.ndarray, labels: np.ndarray) -> float:
    """The target has no labels, so each of its items takes that of the nearest source item."""
    neighbours = _neighbours(target)

    def merit(weight: float) -> float:
        step = Beside(chain, weight)
        carried = labels[squared_distances(step(target), step(source)).argmin(1)]
        agreement = _agreement(labels, _neighbours(step(source))) + _agreement(carried, neighbours)
        return agreement - LEAST_GAIN * weight

    return max(WEIGHTS, key=merit)


def _neighbours(X: np.ndarray) -> np.ndarray:
    """(n, 10): each item's nearest others."""
    distances = squared_distances(X, X)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances)[:, :10]


def _agreement(labels: np.ndarray, neighbours: np.ndarray) -> float:
    """How much more often than by chance an item's neighbours have its label."""
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(np.mean(labels[neighbours] == labels[:, None]) - shares @ shares)
