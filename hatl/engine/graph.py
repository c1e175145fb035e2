"""The neighbour graph of the pool: its smoothest modes, and values spread along it."""

import numpy as np
from scipy import linalg, sparse


def closeness(squared_gaps: np.ndarray) -> np.ndarray:
    """Weights (n, k) for each row's neighbours, on the scale of its farthest one."""
    return np.exp(-2 * squared_gaps / (squared_gaps[:, -1:] + 1e-9))


def adjacency(near: np.ndarray, weights: np.ndarray, n_columns: int) -> sparse.csr_array:
    """(n, n_columns) with `weights` (n, k) in the columns `near` (n, k)."""
    n, k = near.shape
    return sparse.csr_array((weights.ravel(), near.ravel(), k * np.arange(n + 1)), shape=(n, n_columns))


def normalised(near: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """The symmetric graph D^-1/2 W D^-1/2, whose eigenvalues lie within -1 and 1."""
    links = adjacency(near, weights, len(near))
    links = links + links.T
    scale = sparse.diags_array((links.sum(1) + 1e-12) ** -0.5)
    return (scale @ links @ scale).astype(np.float32).tocsr()


def smoothest_modes(graph: sparse.csr_array, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The roughness (k,) and the vectors (n, k) of the graph's smoothest modes, by Chebyshev subspace iteration."""
    n = graph.shape[0]
    basis, floor = np.eye(n, dtype=np.float32), 0.3
    if n > 2 * k:
        basis = rng.standard_normal((n, k + k // 8), np.float32)
    for _ in range(3 if n > 2 * k else 0):
        # The polynomial stays within -1 and 1 below `floor` and grows fast above; float32 bounds the growth allowed.
        shifted = (2 * graph + (1 - floor) * sparse.eye_array(n)).astype(np.float32) * np.float32(2 / (1 + floor))
        before, basis = basis, shifted @ basis / 2
        for _ in range(int(np.clip(7 / np.arccosh((3 - floor) / (1 + floor)), 2, 16)) - 1):
            before, basis = basis, shifted @ basis - before
        lengths, axes = linalg.eigh((basis.T @ basis).astype(float))
        basis = basis @ (axes / np.sqrt(np.maximum(lengths, 1e-7 * lengths[-1]))).astype(np.float32)
        floor = float(np.clip(np.quantile(linalg.eigvalsh(basis.T @ (graph @ basis)), 0.05), 0, 0.98))
    smoothness, axes = linalg.eigh(basis.T @ (graph @ basis))
    return np.maximum(1 - smoothness[::-1][:k], 0), basis @ axes[:, ::-1][:, :k]


def spread(graph: sparse.csr_array, values: np.ndarray, reach: float, steps: int = 20) -> np.ndarray:
    """Each row of `values` (n, m) averaged over random walks that go on with probability `reach`."""
    start = total = np.c_[values, np.ones(len(values))].astype(np.float32)
    for _ in range(steps):
        total = start + np.float32(reach) * (graph @ total)
    return total[:, :-1] / total[:, -1:]
