"""The notions of likeness between items, as fixed features whose weights the answers set."""

import numpy as np
from scipy import linalg

from hatl.engine.graph import smoothest_modes
from hatl.engine.neighbours import k_means, squared_distances
from hatl.engine.pool import Arrays
from hatl.engine.space import Space

LANDMARKS = 384
MODES = 256


def bump(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.exp(-np.sqrt(squared_distances(points, landmarks)))


class Likeness:
    """Each row of `spectra` (n_kernels, n_features) weights the features to make one kernel of variance 1."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.parts = space.pool.prepare("likeness", self._fit)
        self.spectra = self.parts["spectra"]

    def _fit(self) -> Arrays:
        space, rng = self.space, self.space.pool.rng("likeness")
        points = space.points(space.nodes)
        variances, axes = linalg.eigh(points.T @ points / len(points))
        variances = np.maximum(variances, 0)
        linear = axes / (variances + 0.3 * variances.mean() + 1e-9) ** 0.25
        landmarks = k_means(points, LANDMARKS, rng, 2)
        values, axes = linalg.eigh(bump(landmarks, landmarks))
        whitener = axes / np.sqrt(np.maximum(values, 1e-4))
        bumps = bump(points[:4096], landmarks)
        roughness, modes = smoothest_modes(space.graph, MODES, rng)
        modes -= modes.mean(0)
        modes /= np.sqrt(modes**2 @ (roughness + 0.05) ** -2 + 1e-12)[:, None]
        energies = [(points @ linear).var(0), (bumps @ whitener).var(0), modes.var(0)]
        shapes = [np.ones((1, len(linear))), np.ones((1, len(whitener))), (roughness + np.c_[[0.02, 0.15]]) ** -2]
        spectra = [shape / (shape @ energy + 1e-9)[:, None] for shape, energy in zip(shapes, energies, strict=True)]
        return {
            "linear": linear,
            "landmarks": landmarks,
            "whitener": whitener,
            "bump_centre": bumps.mean(0),
            "modes": modes,
            "spectra": linalg.block_diag(*spectra, [[1]]).astype(np.float32),
        }

    def features(self, items: np.ndarray) -> np.ndarray:
        points, parts = self.space.points(items), self.parts
        bumps = (bump(points, parts["landmarks"]) - parts["bump_centre"]) @ parts["whitener"]
        modes = self.space.from_nodes(items) @ parts["modes"]
        return np.hstack([points @ parts["linear"], bumps, modes, np.ones((len(items), 1), np.float32)])
