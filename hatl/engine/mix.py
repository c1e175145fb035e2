"""How much each kernel, the noise and each view should count, judged by how likely they make the answers."""

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

P = dict(stiff=3, tprec=15, total=0.85, steps=3)


def fit_trust(agreement: np.ndarray, first_trust: np.ndarray) -> np.ndarray:
    """(n_views,) weights from 0 up, held near `first_trust`.

    `agreement` (1 + n_views, 1 + n_views) holds the inner products of the answers and the views at the answered
    items, under the inverse of the kernel.
    """
    if not len(first_trust):
        return first_trust
    root = np.linalg.cholesky(agreement[1:, 1:] + P["tprec"] * np.eye(len(first_trust)))
    return nnls(root.T, np.linalg.solve(root, agreement[1:, 0] + P["tprec"] * P["total"] * first_trust))[0]


def inner_products(channels: np.ndarray) -> np.ndarray:
    """(n_channels, n_channels), of `channels` (n, n_channels, n_classes)."""
    flat = channels.transpose(1, 0, 2).reshape(channels.shape[1], -1).astype(float)
    return flat @ flat.T


def fit_mix(
    features: np.ndarray, channels: np.ndarray, spectra: np.ndarray, first_mix: np.ndarray, first_trust: np.ndarray
) -> np.ndarray:
    """The weights of the kernels and then of the noise, by Fisher scoring of their logarithms, held near `first_mix`.

    `features` (n, n_features) and `channels` (n, 1 + n_views, n_classes) are those of the answered items.
    """
    n, _, n_classes = channels.shape
    halves = (features[:, spectrum > 0] * np.sqrt(spectrum[spectrum > 0]) for spectrum in spectra)
    kernels = np.array([*(half @ half.T for half in halves), np.eye(n)], np.float32)
    flat = kernels.reshape(len(kernels), -1)
    freedom, mix = n_classes - 1, first_mix
    stiffness = P["stiff"] * np.sqrt(freedom)
    for _ in range(P["steps"]):
        covariance = (mix.astype(np.float32) @ flat).reshape(n, n) + 1e-4 * mix.sum() * np.eye(n)
        whitener = linalg.lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0].astype(np.float32)
        whitened = (whitener @ channels.reshape(n, -1)).reshape(channels.shape)
        trust = fit_trust(inner_products(whitened), first_trust)
        dual, precision = whitener.T @ (np.r_[1, -trust].astype(np.float32) @ whitened), whitener.T @ whitener
        slope = mix * (flat @ (dual @ dual.T - freedom * precision).ravel()) / 2
        # Each kernel's share of the covariance, on some rows only: the curvature need not be exact.
        some = slice(None, None, n // 64 + 1)
        shares = (precision[some] @ kernels).reshape(len(mix), -1), (kernels[:, some] @ precision).reshape(len(mix), -1)
        information = freedom / 2 * np.outer(mix, mix) * (shares[0] @ shares[1].T) * n / len(precision[some])
        curvature = (information + information.T) / 2 + np.diag(stiffness + np.abs(slope) / 2)
        step = np.linalg.solve(curvature, slope - stiffness * np.log(mix / first_mix))
        mix = mix * np.exp(np.clip(step, -1.5, 1.5))
    return mix
