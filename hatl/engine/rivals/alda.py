"""ALDA (Saha et al., ECML 2011), from an outline: the source model labels the items that look like the source."""

from functools import cached_property

import numpy as np

from hatl.engine.pool import UNLABELLED, stacked
from hatl.engine.rivals.logistic import Examples, Model, logistic
from hatl.engine.rivals.rounds import Frugal
from hatl.engine.strategy import Answers

MAX_RATIO = 10  # so that a few source rows cannot take all the weight


class Alda(Frugal):
    def offers(self, answers: Answers) -> np.ndarray:
        return np.where(self._separator(self.points)[:, 0] > 0.5, self.source_chances.argmax(1), UNLABELLED)

    @cached_property
    def source_weights(self) -> np.ndarray:
        """(n_labelled_source,) the target's density over the source's, with a mean of 1."""
        rows = self.pool.usable_source
        if not len(rows):
            return np.zeros(0)
        of_source, of_target = self._separator(self.source_points[rows]).T + 1e-9
        ratios = np.minimum(of_target / of_source, MAX_RATIO)
        return ratios / ratios.mean()

    @cached_property
    def _separator(self) -> Model:
        """Tells the source (0) from the target (1), both weighing the same."""
        target = self.points[self.pool.sample()]
        sizes = np.array([self.source_points.shape[0], target.shape[0]])
        domains = np.repeat([0, 1], sizes)
        return logistic(Examples(stacked(self.source_points, target), domains, (sizes.min() / sizes)[domains]), 2)
