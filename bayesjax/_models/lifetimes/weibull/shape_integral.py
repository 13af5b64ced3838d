"""The peak and the integral of a likelihood that is log-concave in the Weibull shape k.

The peak moves with the parameter of interest, by many widths in a large sample, so it is found
afresh for each value. Functions take s = log k.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ...._numerics.elementary import at_least, at_most, exp, log, value_and_slope
from ...._numerics.quadrature.gauss import legendre_rule, weighted_sum
from ...._numerics.quadrature.single_peak import reach
from ...._numerics.quadrature.sinh_rule import LogFunction
from ...._numerics.types import Anchor, Real

# The peak is sought within 2^6 of a point this far below the typical log shape. It is as low as
# −log |free|, and quadrature takes the parameter out to 1e28.
_BELOW, _OCTAVES = 48.0, 6
_NODES = 28
_NEGLIGIBLE = 25.0


def _halvings(units: int) -> int:
    """Enough to come within the peak's width, which falls as 1/√units."""
    return _OCTAVES + 5 + math.ceil(math.log2(units) / 2)


def _bracketed_peak(log_f: LogFunction, typical: Real, halvings: int) -> Real:
    def halve(at: Real, step: Real) -> tuple[Real, None]:
        rising = stop_gradient(value_and_slope(log_f, at)[1]) > 0
        return jnp.where(rising, at + step, at - step), None

    steps = jnp.asarray(2.0 ** (_OCTAVES - 1 - np.arange(halvings)), float)
    return jax.lax.scan(halve, stop_gradient(log(typical)) - _BELOW, steps)[0]


def peak(log_f: LogFunction, typical: Real) -> Anchor:
    """The best log shape, with its derivatives, and the peak's width."""

    def slope(at: Real) -> Real:
        return value_and_slope(log_f, at)[1]

    # Bisection comes close enough for one step of Newton's method to finish.
    near = _bracketed_peak(log_f, typical, 36)
    rise, curvature = value_and_slope(slope, near)
    return Anchor(near - rise / curvature, jax.lax.rsqrt(-curvature))


def log_integral(log_f: LogFunction, typical: Real, units: int) -> Real:
    """log ∫ exp(log_f(s)) ds, for a sample of at most this many units."""
    halvings = _halvings(units)
    centre = _bracketed_peak(log_f, typical, halvings)
    height, least = stop_gradient(log_f(centre)), 2.0 ** (_OCTAVES - halvings)
    ends = least * reach(log_f, Anchor(centre, least), height - _NEGLIGIBLE, halvings - 1, 7)
    # In the cube root of k, the long tail towards k = 0 is a polynomial.
    nodes, weights = legendre_rule(_NODES)
    lengths = exp(stop_gradient(ends) / 3) - 1
    roots = 1 + lengths[:, None] * jnp.asarray(nodes, float)
    values = exp(at_most(log_f(centre + 3 * log(roots)) - height, 40.0)) / roots
    total = 3 * jnp.sum(weighted_sum(values, weights) * jnp.abs(lengths))
    return height + log(at_least(total, 1e-300))
