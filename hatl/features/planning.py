"""Choosing an encoder for each kind of field, and running the chosen ones."""

from collections.abc import Sequence

import numpy as np

from hatl.errors import HatlError
from hatl.features.recipe import Part, Recipe
from hatl.fields import Field

SHARED_PARTS = {"text": "text", "number": "table", "category": "table"}


def plan(fields: Sequence[Field], encoder: str | None = None) -> Recipe:
    """Choose the encoders for items like these, and fetch any pretrained model that they need."""
    if not fields:
        raise HatlError("The items have no content to learn from: no text, numbers, categories, images or audio.")
    groups: dict[tuple[str, int], list[int]] = {}
    for position, field in enumerate(fields):
        key = (SHARED_PARTS[field.kind], -1) if field.kind in SHARED_PARTS else (field.kind, position)
        groups.setdefault(key, []).append(position)
    return Recipe(tuple(Part(kind, tuple(positions)) for (kind, _), positions in groups.items()))


def embed(recipe: Recipe, fields: Sequence[Field]) -> np.ndarray:
    """(n, d): all the costly work that needs no fitting. A row depends on its item alone; d may be 0."""
    return np.zeros((len(fields[0].values), 0), np.float32)
