"""The distribution of Pearson's r in normal samples, on Fisher's scale z = atanh r.

With ζ = atanh ρ, Hotelling's (1953) density becomes

    const(n) · cosh(z − ζ)^(3/2 − n) · √(cosh z / cosh ζ) · ₂F₁(½, ½; n − ½; (1 + ρr)/2).

The last factor lies between 1 and 1.18. It is integrated once on the host and kept as a polynomial.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from ..elementary import at_most, exp, log, log_cosh, sqrt
from ..interpolation.chebyshev import polynomial
from ..interpolation.surfaces import Surface
from ..types import Anchor, Real
from .tails import Tails, log_tails

_HALF_STEP = (-1 / 8, 1 / 192, -1 / 640, 17 / 14336, -31 / 18432, 691 / 180224)
_SHIFT = 8


def log_gamma_half_step(x: Real) -> Real:
    """log(Γ(x + ½)/Γ(x)), by the asymptotic series at x + 8 and the recurrence back."""
    inverse = 1 / (x + _SHIFT)
    below, above = (math.prod((x + (k + h)) * inverse for k in range(_SHIFT)) for h in (0, 0.5))
    series = inverse * polynomial(_HALF_STEP, inverse * inverse)
    return log(jnp.sqrt(x + _SHIFT) * below / above) + series


@functools.cache
def _log_hypergeometric() -> Surface:
    """Against the fourth root of 1 − its argument, which hides the branch point, and 3/n."""

    def euler_integral(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # The mean of (1 − argument·B)^(−½) for B ~ Beta(½, n − 1), on a grid in its log odds.
        n = 3 / y[..., None]
        odds = np.exp(np.arange(-70, 30, 0.25)) / n
        weights = np.sqrt(odds) * np.exp((0.5 - n) * np.log1p(odds))
        values = np.sqrt((1 + odds) / (1 + x[:, None] ** 4 * odds))
        return np.log((weights * values).sum(-1) / weights.sum(-1))

    return Surface.fit(euler_integral, 24, 16)


@jax.jit
def pearson_kernel(z: Real, zeta: Real, n: Real) -> Real:
    """The log density of z, less a term in n alone."""
    apart, seen, true = log_cosh(z - zeta), log_cosh(z), log_cosh(zeta)
    root = exp(at_most(apart - seen - true - math.log(2), 0.0) / 4)
    return (1.5 - n) * apart + (seen - true) / 2 + _log_hypergeometric()(root, 3 / n)


def fisher_location(centre: Real, n: Real) -> Anchor:
    return Anchor(centre, 1 / sqrt(n - 1.5))


def pearson_tails(z: Real, zeta: Real, n: Real) -> Tails:
    """log P(Z ≤ z) and log P(Z ≥ z)."""
    height = log((n - 2) / math.sqrt(2 * math.pi)) - log_gamma_half_step(n - 1)
    return log_tails(lambda x: height + pearson_kernel(x, zeta, n), fisher_location(zeta, n), z)
