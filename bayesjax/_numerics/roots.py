"""Roots of increasing functions, differentiated implicitly."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from .elementary import EPSILON, at_least, clamp, value_and_slope
from .types import Anchor, PyTree, Real

_MOST_STEPS = 120
# In units of the guess's scale.
_TOLERANCE = 1e-10

Residual = Callable[[Real, PyTree], Real]


class _Search(NamedTuple):
    x: Real
    previous: Real
    previous_value: Real
    older_step: Real
    below: Real  # the nearest points seen on each side of the root, or ±inf
    above: Real
    steps: Real
    done: Real


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def find_root(residual: Residual, given: PyTree, guess: Anchor, low: Real, high: Real) -> Real:
    """Where `residual(x, given)` rises through zero; `low` or `high` if it keeps one sign.

    All that is traced must come through `given`. The guess's scale sets the first step and the
    tolerance. This is the secant method, with bisection whenever that stalls.
    """
    scale = guess.scale

    def advance(state: _Search) -> _Search:
        x, value = state.x, residual(state.x, given)
        below = jnp.where(value < 0, x, state.below)
        above = jnp.where(value < 0, state.above, x)
        toward = jnp.where(value < 0, 1.0, -1.0)
        last_step = jnp.abs(x - state.previous)
        secant = toward * value * (x - state.previous) / (state.previous_value - value)
        tolerance = _TOLERANCE * scale + 2 * EPSILON * jnp.abs(x)

        room = above - below
        limit = jnp.where(room < jnp.inf, jnp.minimum(room, state.older_step / 2), 8 * last_step)
        cautious = jnp.where(room < jnp.inf, room / 2, at_least(4 * last_step, scale))
        step = jnp.where((secant >= 0) & (secant < limit), secant, cautious)
        # A small step proves little if the slope came from a distant point.
        settled = (step <= tolerance) & (last_step <= 1e4 * tolerance) | (room <= 2 * tolerance)
        step = jnp.where(settled, step, at_least(step, tolerance))
        proposal = jnp.where(value == 0, x, clamp(x + toward * step, low, high))
        proposal = jnp.where(jnp.isnan(value), jnp.nan, proposal)
        done = settled | (proposal == x) | jnp.isnan(proposal) | (state.steps >= _MOST_STEPS)
        older = jnp.where(state.above - state.below < jnp.inf, last_step, jnp.inf)
        return _Search(proposal, x, value, older, below, above, state.steps + 1, done)

    x = clamp(guess.centre, low, high)
    far = jnp.full_like(x, jnp.inf)
    start = _Search(x, x, jnp.full_like(x, jnp.nan), far, -far, far, 0, False)
    return jax.lax.while_loop(lambda state: ~state.done, advance, start).x


@find_root.defjvp
def _root_tangent(residual: Residual, primals: PyTree, tangents: PyTree) -> tuple[Real, Real]:
    given, _, low, high = primals
    root = find_root(residual, *primals)
    slope = value_and_slope(lambda x: residual(x, given), root)[1]
    shift = jax.jvp(lambda g: residual(root, g), (given,), (tangents[0],))[1]
    inside = -shift / jnp.where((root == low) | (root == high) | (slope == 0), 1.0, slope)
    return root, jnp.where(root == low, tangents[2], jnp.where(root == high, tangents[3], inside))
