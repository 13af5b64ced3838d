"""Gaussian quadrature rules."""

import functools

import jax.numpy as jnp
import numpy as np
from numpy.polynomial import hermite, legendre

from ..types import Real


@functools.cache
def legendre_rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss–Legendre nodes and weights on [0, 1]."""
    nodes, weights = legendre.leggauss(size)
    return (nodes + 1) / 2, weights / 2


@functools.cache
def legendre_tail(size: int, count: int = 2) -> np.ndarray:
    """Weights that give the highest Legendre coefficients of the values at a rule's nodes."""
    nodes, weights = legendre_rule(size)
    degrees = np.arange(size - count, size)
    return legendre.legvander(2 * nodes - 1, size - 1)[:, degrees] * weights[:, None] * size * 2


@functools.cache
def laguerre_rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Generalised Gauss–Laguerre for the weight s^(−½)·e^(−s), less the nodes too light to count.

    With s = x² this is the positive half of a Gauss–Hermite rule of twice the size.
    """
    nodes, weights = hermite.hermgauss(2 * size)
    kept = (nodes > 0) & (weights > 1e-18)
    return nodes[kept] ** 2, 2 * weights[kept]


def weighted_sum(values: Real, weights: np.ndarray) -> Real:
    """Sum over the last axis. XLA's CPU products are faster than its reductions."""
    return jnp.matmul(values, jnp.asarray(weights, float), precision="highest")
