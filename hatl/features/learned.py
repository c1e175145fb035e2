"""A greedy search for a chain of steps under which the source's labels are quickest to learn."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hatl.features.alc import alc
from hatl.features.linear import UnitLength, balanced, principal_axes, standardised
from hatl.features.networks import Selection, SparseFilter, denoising_autoencoders
from hatl.features.proximity import ForestLeaves, GaussianKernel, Memberships
from hatl.features.steps import Chain, Step, sample_rows
from hatl.progress import Progress

MAX_STEPS = 3
LEAST_GAIN = 0.01
LEAST_LABELS = 40
POOL, SCORED, CLASSES = 2500, 1000, 20
"""At most so many items are fitted on; so many of the source's, from so many classes, are scored."""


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
    return np.random.default_rng(0).permutation(rows)[: SCORED * 3 // 2]


def search(pool: np.ndarray, source: np.ndarray, labels: np.ndarray, progress: Progress) -> tuple[Step, str]:
    """The best chain that was found, and a sentence about it. `source` is in random order."""
    if len(labels) < LEAST_LABELS or len(set(labels)) < 2:
        return Chain([]), (
            f"Features were not learned: that takes {LEAST_LABELS} source labels, of two or more classes."
        )
    pool, unscored = pool[sample_rows(len(pool), POOL)], len(labels) // 3
    chain, chosen = Chain([balanced(pool)]), []
    first = best = alc(chain(source[unscored:]), labels[unscored:])
    for depth in range(MAX_STEPS):
        material = Material(chain(pool), chain(source[:unscored]), labels[:unscored])
        scored, trials = chain(source[unscored:]), []
        for number, (name, fit) in enumerate(CANDIDATES.items()):
            progress("Learning features", depth * len(CANDIDATES) + number, MAX_STEPS * len(CANDIDATES))
            step = fit(material)
            step = Chain([step, balanced(step(material.pool))])
            trials.append((alc(step(scored), labels[unscored:]), name, step))
        score, name, step = max(trials, key=lambda trial: trial[0])
        if score < best + LEAST_GAIN:
            break
        best = score
        chain.steps.append(step)
        chosen.append(name)
    if not chosen:
        return Chain([]), f"No learned step beat the usual features, whose ALC on the source is {first:.2f}."
    return chain, f"Learned features: {', then '.join(chosen)}. The source's ALC rose from {first:.2f} to {best:.2f}."
