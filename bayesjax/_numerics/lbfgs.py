"""Minimisation by optax's L-BFGS, with the line search and stopping test that it lacks.

Each step takes one value and gradient, so a kernel holds a single copy of the objective, and the
same steps can be driven from the host.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import optax

from .types import PyTree, Real

T = TypeVar("T")

_MOST_STEPS = 300
_LBFGS = optax.scale_by_lbfgs(memory_size=4)

Objective = Callable[[Real], tuple[Real, Real]]  # a value and its gradient


class Descent(NamedTuple):
    point: Real  # the best so far
    value: Real
    gradient: Real
    step: Real  # the next to be tried
    memory: PyTree
    steps: Real
    converged: Real

    def unfinished(self) -> Real:
        stuck = (self.steps > 0) & ~(abs(self.step).max() > 1e-13)
        return ~(self.converged | stuck | (self.steps >= _MOST_STEPS))


@jax.jit
def _begin(start: Real) -> Descent:
    zero, worst = jnp.zeros_like(start), jnp.full((), jnp.inf, float)
    return Descent(start, worst, zero, zero, _LBFGS.init(start), jnp.int32(0), jnp.bool_(False))


def _choose(condition: Real, if_true: T, if_false: T) -> T:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


@jax.jit
def _advance(state: Descent, value: Real, gradient: Real, longest: float) -> Descent:
    """Take in the objective at the point that was tried, and move there or halve the step."""
    point, size = state.point + state.step, 1 + jnp.abs(value)
    noise = 1e-13 * size
    better = value <= state.value + 1e-4 * state.gradient @ state.step + noise
    # Near the minimum, quadrature error can hide a decrease, so a smaller gradient counts too.
    flatter = jnp.linalg.norm(gradient) < 0.9 * jnp.linalg.norm(state.gradient)
    better |= flatter & (value <= state.value + 1e-8 * size)
    better &= jnp.isfinite(value) & jnp.isfinite(gradient).all()

    # Where the objective is concave, L-BFGS would climb: go downhill, twice as far as before.
    convex = (gradient - state.gradient) @ state.step > 0
    direction, memory = _LBFGS.update(
        gradient, _choose(convex, state.memory, _LBFGS.init(point)), point
    )
    stride = jnp.where(state.steps == 0, longest / 4, 2 * jnp.linalg.norm(state.step))
    step = -jnp.where(convex, direction, gradient * stride / jnp.linalg.norm(gradient))
    step = (step * jnp.minimum(longest / jnp.linalg.norm(step), 1)).astype(point.dtype)

    flat = jnp.max(jnp.abs(gradient)) <= 1e-8
    converged = flat | convex & (jnp.abs(gradient @ direction) <= noise / 10)
    moved = Descent(point, value, gradient, step, memory, state.steps, converged)
    halved = state._replace(step=state.step / 2)
    return _choose(better, moved, halved)._replace(steps=state.steps + 1)


def minimise(objective: Objective, start: Real, longest: float, traced: bool = True) -> Descent:
    """Descend from `start` in steps of at most `longest`. A NaN counts as a step too far."""

    def step(state: Descent) -> Descent:
        return _advance(state, *objective(state.point + state.step), longest)

    if traced:
        return jax.lax.while_loop(Descent.unfinished, step, _begin(start))
    state = jax.device_get(_begin(start))
    while state.unfinished():
        state = jax.device_get(step(state))
    return state
