"""The noncentral t distribution, in logs, by one smooth formula at every size.

With ν degrees of freedom, k = ν + 1, τ = t/√ν and d = noncentrality/√k, the density of asinh τ is

    const(ν) · √(1 + τ²) · ∫ exp(−k·D(σ)) dσ/σ,    D = (σ² − 1)/2 − log σ + (d − τσ)²/2.

D is least at the root of a quadratic. Laplace's method there leaves a factor near 1 that depends
on two numbers alone, so it is integrated once on the host and kept as a polynomial.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from ..elementary import arcsinh, at_most, clamp, log, log1p, magnitude, sinh_cosh, sqrt
from ..interpolation.surfaces import Surface
from ..types import Anchor, Real
from .log_densities import log_gamma_peak
from .tails import Tails, log_tails


def least_divergence(tau: Real, d: Real) -> tuple[Real, Real]:
    """The least D, and σ·√(1 + τ²) where it is reached. Nothing cancels when d is near τ.

    D is also the Kullback–Leibler divergence from N(τ, 1) to the normal law whose standard
    deviation is 1/σ and whose mean is d standard deviations.
    """
    far = 1e70
    tau, d = clamp(tau, -far, far), clamp(d, -far, far)
    shrink = 1 / sqrt(1 + tau * tau)
    pull = d * (tau * shrink / 2)
    larger = magnitude(pull) + jnp.sqrt(1 + pull * pull)
    root = jnp.where(pull < 0, 1 / larger, larger)
    sigma = root * shrink
    # At the root, σ² − 1 = τσ·(d − τσ), which gives both small differences from d − τ.
    slope = tau * sigma / (1 + sigma)
    miss = (d - tau) / (1 + tau * slope)
    excess = slope * miss
    below = excess < 0
    size = log1p(magnitude(excess) / jnp.where(below, sigma, 1.0))
    return excess + jnp.where(below, size, -size) + (excess * excess + miss * miss) / 2, root


@functools.cache
def _laplace_remainder() -> Surface:
    """log(integral / Laplace's value), against 2/(2 + root²) and 2/k."""

    def remainder(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        k, square, step = 2 / y[..., None], 2 / x[:, None] - 2, 0.2
        v = np.arange(-70, 10, step) / np.sqrt(k * (1 + square))
        grown = np.expm1(v)
        heights = np.exp(-k * (grown - v + square * grown**2 / 2))
        return np.log(heights.sum(-1) * step / math.sqrt(2 * math.pi))

    return Surface.fit(remainder, 40, 16)


@jax.jit
def noncentral_kernel(tau: Real, d: Real, k: Real) -> Real:
    """The log of the integral above, less a term in k alone. It is near 0 where d is near τ."""
    divergence, root = least_divergence(tau, d)
    curvature = 1 + root * root
    return _laplace_remainder()(2 / (1 + curvature), 2 / k) - k * divergence - log(curvature) / 2


def angle_location(noncentrality: Real, df: Real) -> Anchor:
    """The rough centre and spread of asinh(t/√df)."""
    ratio = noncentrality / sqrt(df)
    return Anchor(arcsinh(ratio), jnp.sqrt((1 + 1 / (1 + ratio * ratio)) / (2 * df)))


def noncentral_t_tails(t: Real, df: Real, noncentrality: Real) -> Tails:
    """log P(T ≤ t) and log P(T ≥ t)."""
    height = df / 2 * log1p(1 / df) + log_gamma_peak(df / 2) + math.log(2) - 0.5

    def log_density(angle: Real) -> Real:
        # Far out, the density falls as exp(−df·|angle|).
        near = at_most(magnitude(angle), 150.0)
        tau, cosh = sinh_cosh(jnp.where(angle < 0, -near, near))
        kernel = noncentral_kernel(tau, noncentrality / sqrt(df + 1), df + 1)
        return height + log(cosh) + kernel - df * (magnitude(angle) - near)

    return log_tails(log_density, angle_location(noncentrality, df), arcsinh(t / sqrt(df)))
