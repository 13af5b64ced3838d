"""The exponential ratio's criterion at unequal counts, by Gauss–Legendre on a sinh scale.

The general method has to search for the posterior's ends. Here they are known, and one exponential
serves both the density and the loss. The panels meet at the null, where the loss has a kink.
"""

from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ..._engine.methods import Answer, Method, only_if
from ..._numerics.elementary import (
    arcsinh,
    at_most,
    exp,
    expm1,
    log,
    log1p,
    magnitude,
    ordinary_log1p,
)
from ..._numerics.quadrature.gauss import legendre_rule, weighted_sum
from ..._numerics.types import Real

if TYPE_CHECKING:
    from .exponential_ratio import ExponentialRatio

_NODES = 32
# From this count on, the rule is right to 1e-10.
_LEAST_COUNT = 3


def unequal_counts_methods(events1: Real, events2: Real) -> list[Method]:
    single = isinstance(events1, float) and isinstance(events2, float)
    too_few = single and min(events1, events2) < _LEAST_COUNT
    return [] if too_few else [Method(_criterion, partial=True)]


def _criterion(data: "ExponentialRatio", null: Real) -> Answer:
    # x is log η from the posterior's mode, signed so that the long tail is on the left.
    few, many = jnp.minimum(data.events1, data.events2), jnp.maximum(data.events1, data.events2)
    at_null = log(null) + log(data.events2 / data.events1) - data.shift()
    at_null = jnp.where(data.events1 > data.events2, -at_null, at_null)
    total, share = few + many, few / (few + many)

    error = stop_gradient(jnp.sqrt(1 / few + 1 / many))
    low, high = -7.5 * error - 20 / few, log1p(8 * error + 24 / few) + 24 / many
    scale = 2 * error
    middle = jnp.where((at_null > low) & (at_null < high), at_null, 0.0)
    first, middle, last = (arcsinh(end / scale) for end in (low, middle, high))

    nodes, weights = legendre_rule(_NODES)
    left, right = jnp.asarray(np.repeat(np.eye(2), _NODES, axis=1), float)
    widths = (first - middle) * left + (last - middle) * right
    grown = exp(middle + widths * jnp.asarray(np.tile(nodes, 2), float))
    shrunk = 1 / grown
    x = scale / 2 * (grown - shrunk)
    rise = expm1(x)
    density = exp(few * x - total * ordinary_log1p(share * rise))
    density *= (grown + shrunk) * widths * (right - left)

    # e^(−|x − at_null|) − 1, from the two exponentials. A null further out changes nothing.
    null_rise = expm1(at_most(at_null, high + 36.0))
    fall = -magnitude(rise - null_rise) / (1 + jnp.where(x < at_null, null_rise, rise))
    loss = ordinary_log1p(share * fall) + share * magnitude(x - at_null)
    weights = np.tile(weights, 2)
    d = total * weighted_sum(density * loss, weights) / weighted_sum(density, weights)
    return only_if(few >= _LEAST_COUNT, d)
