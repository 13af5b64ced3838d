"""The default t-test: a Cauchy prior at 0, against δ = 0 on both sides (Rouder and others, 2009).

A Cauchy law is a normal one whose variance g is inverse gamma, and δ integrates out given g. Put
k = df + 1, τ² = t²/df, B = effective size · scale²/2 and u = 1/(effective size · g). Then

    BF10 = (1 + τ²)^(k/2) · √(B/π) · ∫ exp(−B·u) · (1 + τ²u/(1 + u))^(−k/2) · (1 + u)^(−½) du.

In y = log(1 + (1 + τ²)·u), every singularity is π from the real line, so one Gauss–Legendre panel
serves, from 0 to where the integrand has faded.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from .._numerics.elementary import at_least, at_most, expm1, log, log1p
from .._numerics.gauss import legendre_rule, weighted_sum
from .._numerics.precision import constant, is_traced
from .._numerics.records import Real, static
from ..priors import Cauchy, Prior
from .protocol import Route

_FADED = 24.0
# The longest panel on which the short rule is right to 1e-10, and the sizes of both rules.
_SHORT_PANEL, _FEW, _MANY = 3.0, 24, 96
_SCALES = (1e-6, 1e6)


def is_zero(value: Real) -> bool:
    """Whether a value is one concrete 0, so that a route may leave it out."""
    return not is_traced(value) and np.ndim(value) == 0 and bool(value == 0)


def cauchy_route(data: Any, prior: Prior, null: Real) -> Route | None:
    if not (isinstance(prior, Cauchy) and is_zero(prior.loc) and is_zero(null)):
        return None
    return CauchyMixture(prior.scale, _MANY)


class CauchyMixture(Route):
    scale: Real
    size: int = static()

    def __call__(self, data: Any, null: Real) -> Real:
        half_k, square = (data.df + 1) / 2, data.t * data.t / data.df
        rate = data.effective_size * self.scale**2 / 2
        end = stop_gradient(_panel_end(half_k, square, rate))
        nodes, weights = legendre_rule(self.size)
        grown = expm1(end * constant(nodes, end))
        u = grown * (1 / (1 + square))
        shrink = 1 / (1 + u)
        heights = jnp.exp(-rate * u - half_k * log1p(square * u * shrink))
        total = weighted_sum(heights * (1 + grown) * jnp.sqrt(shrink), weights)
        return (half_k - 1) * log1p(square) + log(total * end * jnp.sqrt(rate / math.pi))

    def cost(self) -> float:
        return 20 + 4 * self.size


def _panel_end(half_k: Real, square: Real, rate: Real) -> Real:
    """Each of the two decaying factors would fade at some u; their reciprocals add."""
    drop = _FADED + 2 + log1p(1 / rate) / 2
    growth = expm1(at_most(drop / at_least(half_k - 1, 1e-3), 60.0))
    return log1p((1 + square) / (rate / _FADED + at_least(square / growth - 1, 0.0)))
