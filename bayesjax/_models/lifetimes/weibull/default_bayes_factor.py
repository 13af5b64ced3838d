"""The Weibull ratio's two-sided Bayes factor under its default prior, by trapezoid rules.

With z = log ηᵏT₁/T₂, the likelihood is a function of k times e^(n₁z)/(1 + e^z)ⁿ. So one set of
nodes in z serves every k, and only the prior is evaluated on the whole grid.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ...._engine.methods import Answer, only_if
from ...._numerics.elementary import at_least, clamp, exp, log, softplus
from ...._numerics.quadrature.gauss import weighted_sum
from ...._numerics.types import Anchor, Real
from ....priors import BetaPrime
from .base import Prepared

if TYPE_CHECKING:
    from .ratio import WeibullRatio

_NODES = 24
# In widths of the peak.
_STEP = 0.7
_PLACES = _STEP * (np.arange(_NODES) - (_NODES - 1) / 2)
# The sum, the difference between its even and odd nodes, and the two ends.
_CHECKS = np.column_stack([np.ones(_NODES), (-1) ** np.arange(_NODES), np.eye(_NODES)[:, [0, -1]]])
_NEWTON_STEPS = 3


def _sum(values: Real) -> tuple[Real, Real]:
    """The sum over the last axis, and a scaled error estimate that must stay below it."""
    total, alternating, first, last = jnp.moveaxis(weighted_sum(values, _CHECKS), -1, 0)
    # Halving the step more than squares the error, which `alternating` shows for twice the step.
    return total, jnp.abs(alternating) / 1.5e-3 + (first + last) / 2e-7


def _shape_nodes(
    data: Prepared, moments: Callable[[Real], tuple[Real, Real]], start: Real
) -> tuple[Real, Anchor]:
    """Log shapes across the peak of kⁿ⁻¹·exp(−k·shortfall − G(k)). `moments` gives G′ and G″."""
    power = data.failures - 1

    def newton(_: int, state: tuple[Real, Real]) -> tuple[Real, Real]:
        # The score is nearly straight in 1/k.
        shape, (slope, bend) = state[0], moments(state[0])
        information = power + bend * shape**2
        score = power - shape * (data.shortfall + slope)
        return shape / clamp(1 - score / information, 0.3, 3.0), information

    shape, information = stop_gradient(
        jax.lax.fori_loop(0, _NEWTON_STEPS, newton, (stop_gradient(start), stop_gradient(power)))
    )
    peak = Anchor(log(shape), information**-0.5)
    # The tail towards k = 0 is the longer one.
    return peak.centre + peak.scale * (jnp.asarray(_PLACES, float) - 4 * peak.scale), peak


def _shape_integral(logs: Real, peak: Anchor, factors: Real = 1.0) -> tuple[Real, Real]:
    """Its log, and whether it can be trusted."""
    height = stop_gradient(logs[_NODES // 2])
    total, error = _sum(exp(logs - height) * factors)
    return height + log(total * peak.scale), error < total


def _alternative(data: Prepared, offset: Real) -> tuple[Real, Real, Anchor]:
    """`offset` is the log of the prior's median, in units of the groups' longest times."""
    one, two = data.groups

    def moments(shape: Real) -> tuple[Real, Real]:
        (a, b), (c, d) = one.moments(shape), two.moments(shape)
        return one.failures * a + two.failures * c, one.failures * b + two.failures * d

    log_shapes, peak = _shape_nodes(data, moments, 1.5 * data.typical_shape)
    shapes = exp(log_shapes)
    first, second = one.log_sum(shapes), two.log_sum(shapes)

    n1, n2 = stop_gradient([at_least(each.failures, 0.5) for each in data.groups])
    width = jnp.sqrt(1 / n1 + 1 / n2)
    # The tail is longer on the side of the group with fewer failures.
    z = log(n1 / n2) + width * jnp.asarray(_PLACES, float) + 4.5 * (1 / n2 - 1 / n1)
    log_weights = one.failures * z - data.failures * softplus(z)
    height = stop_gradient(log_weights[_NODES // 2])
    odds = exp((z - (first - second)[:, None]) * (1 / shapes[:, None]) - offset)
    inner, errors = _sum(exp(log_weights - height) * odds / (1 + odds) / (1 + odds))

    logs = data.shape_terms(log_shapes) - 2 * log_shapes
    logs -= one.failures * first + two.failures * second
    value, trusted = _shape_integral(logs, peak, inner)
    resolved = _sum(exp(logs - logs[_NODES // 2]) * (inner - errors))[0] > 0
    return value + height + log(_STEP * width), trusted & resolved, peak


def _null(data: Prepared, offset: Real, start: Real) -> tuple[Real, Real]:
    """Rescaled by the null, the two groups are one sample."""
    one, two = data.groups
    shifts = -at_least(-offset, 0.0), -at_least(offset, 0.0)
    pooled = one._replace(
        logs=jnp.concatenate([one.logs + shifts[0], two.logs + shifts[1]]),
        present=jnp.concatenate([one.present, two.present]),
    )
    data = data._replace(
        shortfall=data.shortfall - one.failures * shifts[0] - two.failures * shifts[1]
    )

    def moments(shape: Real) -> tuple[Real, Real]:
        slope, bend = pooled.moments(shape)
        return data.failures * slope, data.failures * bend

    log_shapes, peak = _shape_nodes(data, moments, start)
    logs = data.shape_terms(log_shapes) - log_shapes
    return _shape_integral(logs - data.failures * pooled.log_sum(exp(log_shapes)), peak)


def default_log_bf10(data: "WeibullRatio", null: Real, prior: BetaPrime, side: None) -> Answer:
    one, two = data.prepared.groups
    origin = one.log_longest - two.log_longest
    above, trusted, peak = _alternative(data.prepared, origin + log(prior.scale))
    below, also = _null(data.prepared, origin + log(null), exp(peak.centre))
    return only_if(trusted & also & (prior.a == 1) & (prior.b == 1), above - below)
