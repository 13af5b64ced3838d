"""The maximum likelihood weights of a mixture whose components are fixed, on the host."""

import numpy as np

_MOST_STEPS = 200


def best_weights(
    likelihoods: np.ndarray, shares: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Maximise Σ shares·log(likelihoods @ w) − penalties·w over w ≥ 0, by Newton's method.

    The problem is convex, and each step is a small non-negative least squares (Kim et al., 2020).
    """
    from scipy.optimize import nnls

    def loss(weights: np.ndarray) -> float:
        return penalties @ weights - shares @ np.log(likelihoods @ weights)

    weights, roots = np.full(len(penalties), 1 / len(penalties)), np.sqrt(shares)
    for _ in range(_MOST_STEPS):
        scores = likelihoods * (roots / (likelihoods @ weights))[:, None]
        slope, curvature = roots @ scores - penalties, scores.T @ scores
        converged = bool(slope.max() < 1e-7 and abs(slope @ weights) < 1e-9)
        if converged:
            break
        curvature += np.diag(1e-9 * curvature.diagonal() + 1e-12)
        root = np.linalg.cholesky(curvature)
        target = nnls(root.T, np.linalg.solve(root, curvature @ weights + slope), maxiter=10_000)[0]
        # A full step could take all weight from the only component that explains an outlier.
        step, before = 0.9 * (target - weights), loss(weights)
        while loss(weights + step) > before + 1e-13:
            step /= 2
        weights = weights + step
    return weights / weights.sum(), converged
