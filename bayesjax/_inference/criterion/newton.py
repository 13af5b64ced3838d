"""The intrinsic estimate and both ends of its region at once, by Newton's method.

It needs no nested search, but has no safeguard either. It declines a row that does not settle,
as when the region reaches an end of the domain.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri

from ..._engine.methods import Answer, only_if
from ..._numerics.elementary import clamp, log
from ..._numerics.types import Real
from .expected_loss import LossAndTails, PosteriorQuadrature

_MOST_STEPS = 12


class _Search(NamedTuple):
    points: Real  # the estimate, the lower end and the upper end, on the free scale
    steps: Real  # the last Newton step of each point
    slope: Real  # the slope of d at the previous estimate
    curvature: Real
    count: Real


def newton_region(quadrature: PosteriorQuadrature, level: Real) -> Answer:
    centre, scale = quadrature.anchor
    tolerance = scale * 1e-6

    def advance(state: _Search) -> _Search:
        probes = jax.lax.map(quadrature.loss_and_tails, state.points)
        best, lower, upper = (LossAndTails(*column) for column in zip(*probes, strict=True))
        # The estimate moves by secants: the first between the ends, and none too short to trust.
        across = (upper.slope - lower.slope) / (state.points[2] - state.points[1])
        secant = (best.slope - state.slope) / state.steps[0]
        curvature = jnp.where(jnp.abs(state.steps[0]) > tolerance, secant, state.curvature)
        curvature = jnp.where(state.count == 0, across, curvature)
        steps = jnp.stack([-best.slope / curvature, *_end_steps(lower, upper, level)])
        valid = (curvature > 0) & (lower.slope < 0) & (upper.slope > 0)
        steps = jnp.where(valid, clamp(steps, -2 * scale, 2 * scale), jnp.nan)
        return _Search(state.points + steps, steps, best.slope, curvature, state.count + 1)

    def moving(state: _Search) -> Real:
        return jnp.any(jnp.abs(state.steps) > tolerance)

    reach = -scale * ndtri((1 - level) / 2)
    points = jnp.stack([centre, centre - reach, centre + reach])
    start = _Search(points, jnp.full_like(points, jnp.inf), reach, reach, 0)
    found = jax.lax.while_loop(lambda s: moving(s) & (s.count < _MOST_STEPS), advance, start)
    return only_if(jnp.all(jnp.abs(found.steps) <= tolerance), tuple(found.points))


def _end_steps(lower: LossAndTails, upper: LossAndTails, level: Real) -> tuple[Real, Real]:
    """Towards one value of d at both ends, and the right log mass beyond them."""
    outside = lower.below + upper.above
    mass, loss = outside * log((1 - level) / outside), lower.loss - upper.loss
    determinant = lower.density * upper.slope - upper.density * lower.slope
    return (
        (mass * upper.slope + loss * upper.density) / determinant,
        (mass * lower.slope + loss * lower.density) / determinant,
    )
