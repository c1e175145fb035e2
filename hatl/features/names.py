"""The opinion that the classes' names and descriptions give."""

from collections.abc import Mapping, Sequence

import numpy as np

from hatl.features.recipe import Recipe


def name_opinion(
    recipe: Recipe,
    embeddings: np.ndarray,
    classes: Sequence[str],
    descriptions: Mapping[str, str] | Sequence[str] | None = None,
) -> np.ndarray | None:
    """(n, classes) probabilities, or None where the names say nothing about the items."""
    return None
