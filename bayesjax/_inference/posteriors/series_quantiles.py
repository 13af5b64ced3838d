"""Posterior quantiles from a Chebyshev series of the density, which one pass of nodes gives.

It serves a likelihood that falls away on both sides, under a prior that is smooth across it.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import stop_gradient
from jax.scipy.special import ndtri
from numpy.polynomial import chebyshev

from ..._engine.methods import Answer, only_if
from ..._models.protocol import Model
from ..._numerics.elementary import clamp, exp, sinh_cosh, value_and_slope
from ..._numerics.interpolation.chebyshev import clenshaw, interpolation_rule
from ..._numerics.quadrature.gauss import weighted_sum
from ..._numerics.types import Real
from ...priors._base import Prior
from .posterior import Posterior, free_range

# The log likelihood is far smoother than the density, so it is interpolated from fewer nodes.
_LIKELIHOOD_NODES, _NODES = 28, 80
# A position u in [−1, 1] lies _STRETCH·sinh(_SPAN·u) of the likelihood's widths from its centre.
_STRETCH, _SPAN = 4.0, 1.75
_NEWTON_STEPS = 5
# For a quantile's position.
_TOLERANCE = 3e-10


def series_quantiles(data: Model, prior: Prior, chances: list[Real]) -> Answer:
    """The quantiles at these chances, under a prior with one peak that integrates to 1."""
    domain, (nodes, to_series) = data.parameter.domain, interpolation_rule(_NODES)
    centre, width = stop_gradient(data.location())

    def free_at(position: Real) -> Array:
        sinh, _ = sinh_cosh(_SPAN * jnp.asarray(position, float))
        return jnp.asarray(centre + _STRETCH * width * sinh)

    few, few_to_series = interpolation_rule(_LIKELIHOOD_NODES)
    smooth = weighted_sum(data.log_likelihood(free_at(few)), few_to_series.T)
    log_likelihood = weighted_sum(smooth, chebyshev.chebvander(nodes, _LIKELIHOOD_NODES - 1).T)
    free = free_at(nodes)
    log_density = log_likelihood + prior.log_density_on(domain, free)
    peak = stop_gradient(jnp.max(log_density))
    integrating = chebyshev.chebint(to_series * np.cosh(_SPAN * nodes), lbnd=-1)
    series = weighted_sum(exp(log_density - peak), integrating.T)
    total = jnp.sum(series)
    series /= total

    # Outside, the likelihood is below its value at the ends, and the prior's mass is below 1.
    beyond = exp(jnp.maximum(log_likelihood[0], log_likelihood[-1]) - peak)
    error = beyond / (total * _STRETCH * _SPAN * width) + jnp.abs(series[-4:]).sum()

    def solve(chance: Real) -> tuple[Real, Real]:
        def newton(_: int, state: tuple[Real, Real]) -> tuple[Real, Real]:
            # On the scale of normal scores, the distribution function is nearly straight.
            below, density = value_and_slope(lambda at: clenshaw(series, at), state[0])
            score, stretch = value_and_slope(ndtri, clamp(below, 1e-12, 1 - 1e-12))
            step = (ndtri(chance) - score) / (stretch * jnp.abs(density))
            return state[0] + clamp(step, -0.2, 0.2), jnp.abs(step) + error / jnp.abs(density)

        mode = jnp.asarray(nodes, float)[jnp.argmax(log_density)]
        return jax.lax.fori_loop(0, _NEWTON_STEPS, newton, (mode, jnp.zeros_like(mode)))

    positions, errors = jax.lax.map(solve, jnp.stack(chances))
    low, high = free_range(Posterior(data, prior).integrand())
    trusted = (errors < _TOLERANCE).all() & (low < free[0]) & (free[-1] < high)
    trusted &= (jnp.abs(positions) < 1).all() & (jnp.abs(smooth[-2:]).sum() < 10 * _TOLERANCE)
    return only_if(trusted, domain.value(free_at(positions)))
