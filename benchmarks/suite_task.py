"""A task of the label-efficiency suite: fixed vectors and true classes in an .npz file."""

from pathlib import Path

import numpy as np

from hatl.engine import Learner


class Task:
    def __init__(self, path: Path) -> None:
        arrays = np.load(path)
        self.name, self.n_classes = path.stem, len(arrays["classes"])
        self.X, self.truth = arrays["X_target"].astype("f4"), arrays["y_target"].astype(int)
        self.X_source = arrays["X_source"].astype("f4").reshape(-1, self.X.shape[1])
        self.y_source = arrays["y_source"].astype(int)
        self.opinions = [arrays["opinion"]] if "opinion" in arrays else []

    def learner(self, seed: int) -> Learner:
        source = (self.X_source, self.y_source) if len(self.y_source) else ()
        return Learner(self.X, range(self.n_classes), *source, opinions=self.opinions, seed=seed)
