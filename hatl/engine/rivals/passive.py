"""Passive transfer: random questions, and a classifier trained on the source's labels and the answers."""

import numpy as np

from hatl.engine.rivals.logistic import Rival


class Passive(Rival):
    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        return self.shuffled[available[self.shuffled]][:n]
