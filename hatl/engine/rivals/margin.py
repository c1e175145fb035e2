"""Margin sampling: ask the items whose two likeliest classes are closest."""

import numpy as np

from hatl.engine.rivals.logistic import Rival


class Margin(Rival):
    def query(self, n: int, pending: np.ndarray, available: np.ndarray) -> np.ndarray:
        order = self.by_margin(self.model)
        return order[available[order]][:n]
