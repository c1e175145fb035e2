"""A ready project on the handwritten digits that scikit-learn ships (Alpaydin and Kaynak, 1998)."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import affine_transform
from sklearn.datasets import load_digits

from hatl.progress import Progress
from hatl.project.folders import project_names
from hatl.project.project import Project

NAME = "demo"
SOURCE_ITEMS = 400
SLANT = 0.3


def ensure_demo(progress: Progress) -> None:
    """The source is other digits, slanted and faded as if from another scanner. The target's labels are withheld."""
    if NAME in project_names():
        return
    digits = load_digits()
    ink, source = digits.images / digits.images.max(), slice(SOURCE_ITEMS)
    slanted = affine_transform(ink[source], [[1, 0, 0], [0, 1, 0], [0, SLANT, 1]], (0, 0, -3.5 * SLANT), order=1)
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(target := Path(scratch, "digits.npz"), X=_on_paper(ink[SOURCE_ITEMS:]))
        np.savez(shifted := Path(scratch, "slanted.npz"), X=_on_paper(0.8 * slanted), y=digits.target[source])
        with Project.create(NAME, target, [shifted], progress=progress) as project:
            project.configure(guidelines="Press the digit that you see. If you cannot tell, skip it.")


def _on_paper(ink: np.ndarray) -> np.ndarray:
    return np.round(255 * (1 - ink)).astype(np.uint8)
