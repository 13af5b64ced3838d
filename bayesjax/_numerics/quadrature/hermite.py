"""Gauss–Hermite quadrature that checks itself, for integrands that are nearly normal."""

import functools
import math

import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from numpy.polynomial import hermite_e

from ..elementary import exp, log
from ..types import Real
from .gauss import weighted_sum
from .sinh_rule import LogFunction

# The rule is exact to twice the degree of these coefficients, and so errs by far less than they.
_LAST_COEFFICIENTS = 1e-5


@functools.cache
def _rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, and weights for the integral and for the two highest Hermite coefficients."""
    nodes, weights = hermite_e.hermegauss(size)
    degrees = [0, size - 2, size - 1]
    norms = [math.sqrt(math.factorial(degree)) for degree in degrees]
    return nodes, hermite_e.hermevander(nodes, size - 1)[:, degrees] / norms * weights[:, None]


def hermite_log_integral(log_f: LogFunction, size: int) -> tuple[Real, Real]:
    """log ∫ exp(log_f(z)) dz, where log_f is close to −z²/2, and whether that can be trusted."""
    nodes, weights = _rule(size)
    z = jnp.asarray(nodes, float)
    heights = log_f(z) + z * z / 2
    middle = stop_gradient(heights[size // 2])
    total, *last = weighted_sum(exp(heights - middle), weights)
    return middle + log(total), sum(map(jnp.abs, last)) < total * _LAST_COEFFICIENTS
