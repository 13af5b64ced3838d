"""The beta and gamma tails by a continued fraction of fixed depth (DiDonato and Morris, 1992).

With no loop to leave early, a whole block of rows is one vectorised pass.
"""

import jax.numpy as jnp
from jax.lax import stop_gradient

from ..elementary import at_least, exp, magnitude
from ..types import Flag, Real

_TOLERANCE = 2e-11
# With a smaller shape, the complement of the tail that is computed may lose its digits.
_LEAST_SHAPE = 0.25


def beta_fraction(logit: Real, a: Real, b: Real, depth: int) -> tuple[Flag, Real]:
    """Whether Beta(a, b)'s lower tail was taken, and that tail over the density of the logit."""
    odds = exp(logit)
    x, y = odds / (1 + odds), 1 / (1 + odds)
    excess = a * y - b * x
    lower = excess > _reach(b) - _reach(a)
    own, mirrored = (x, 1 / a, b * x, excess), (y, 1 / b, a * y, -excess)
    arguments = (jnp.where(lower, *pair) for pair in zip(own, mirrored, strict=True))
    usable = (jnp.minimum(a, b) >= _LEAST_SHAPE) & (magnitude(logit) < 600)
    return lower, _fraction(usable, depth, *arguments)


def gamma_fraction(log_value: Real, shape: Real, depth: int) -> tuple[Flag, Real]:
    """The same for Gamma(shape, 1), which is the limit as the other shape grows."""
    value = exp(log_value)
    excess = shape - value
    lower = excess > -_reach(shape)
    own, mirrored = (0.0, 1 / shape, value, excess), (1.0, 0.0, shape, -excess)
    arguments = (jnp.where(lower, *pair) for pair in zip(own, mirrored, strict=True))
    return lower, _fraction((shape >= _LEAST_SHAPE) & (log_value < 300), depth, *arguments)


def _reach(shape: Real) -> Real:
    """How far past the mean the lower tail of a gamma variable is still the quicker to converge."""
    return 64 / (16 + shape)


def _fraction(usable: Flag, depth: int, x: Real, inverse_a: Real, bx: Real, excess: Real) -> Real:
    """Iₓ(a, b)·B(a, b)/(xᵃ(1 − x)ᵇ), or NaN if it has not converged. `excess` is a − (a + b)x."""

    def shifted(steps: int) -> Real:
        return 1 + steps * inverse_a  # (a + steps)/a

    # Every denominator is scaled by this, so that the convergents neither overflow nor underflow.
    scale = stop_gradient(1 / (magnitude(excess) + depth + jnp.sqrt(depth * bx)))
    shrink = scale / shifted(1)
    before: tuple[Real, ...] = (1.0, 0.0)
    now: tuple[Real, ...] = ((excess + 1) * shrink, scale)
    determinant = scale
    for m in range(1, depth + 1):
        falling, later = bx - m * x, scale / shifted(2 * m + 1)
        rising = m * shifted(m - 1) * (x * shifted(m - 1) + bx * inverse_a) * shrink * shrink
        term = m * (scale + falling * inverse_a * shrink)
        term += shifted(m) * (excess + 1 + m * (2 - x)) * later
        pairs = zip(now, before, strict=True)
        before, now = now, tuple(term * new + rising * falling * old for new, old in pairs)
        # At a whole b the fraction ends, but its derivative in b does not.
        determinant *= rising * at_least(magnitude(falling), x)
        shrink = later
    converged = determinant < _TOLERANCE * magnitude(now[1] * before[0])
    return jnp.where(usable & converged, now[1], jnp.nan) / now[0]
