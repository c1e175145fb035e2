"""What the file readers hand to the featurisers: the items' content, one field at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["text", "category", "sequence", "number", "vector", "image", "audio"]


@dataclass(frozen=True)
class Field:
    """One value per item.

    text, category, sequence: strings, "" where missing
    number:                   an (n,) float array, NaN where missing
    vector:                   an (n, d) float32 array
    image, audio:             the files' bytes, perhaps fetched only when indexed
    """

    name: str
    kind: Kind
    values: Sequence[Any] | Any
