"""The derivatives of the places at which a user's density has a step or a kink."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jax.lax import stop_gradient

from .._numerics.elementary import value_and_slope
from .._numerics.quadrature.sinh_rule import LogFunction
from .._numerics.switches import switches
from .._numerics.types import Real
from ._search import MOST_ZEROS, Zeros


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def moving_breaks(
    function: Callable[..., Real], params: Sequence[object], height: LogFunction, breaks: Zeros
) -> tuple[Real, Real]:
    """The breaks of `function(x, *params)`, and a 0 whose derivative is NaN if theirs is unknown.

    `height` is the log density as a pytree. Only a derivative does any work.
    """
    return breaks.points, jnp.zeros(())


@moving_breaks.defjvp
def _tangent(
    function: Callable[..., Real], primals: Sequence[Real], tangents: Sequence[Real]
) -> tuple[tuple[Real, Real], tuple[Real, Real]]:
    params, height, breaks = primals
    points, zero = moving_breaks(function, *primals)
    flat, unravel = ravel_pytree(params)
    change = ravel_pytree(tangents[0])[0].astype(zero.dtype)
    used = jnp.isfinite(points)
    start = jnp.where(used, points, 0.5)

    def zero_of(flat: Real, x: Real, branch: Real) -> tuple[Real, Real]:
        """One step of Newton's method, and how far its result moves with each parameter."""

        def difference(x: Real, flat: Real) -> Real:
            return switches(function, x, unravel(flat)).branches[branch.astype(int)]

        # Forward mode keeps one branch's NaN out of the others' derivatives.
        value, slope = value_and_slope(lambda x: difference(x, flat), x)
        return x - value / slope, -jax.jacfwd(difference, 1)(x, flat) / slope

    solved, velocities = jax.vmap(zero_of, (None, 0, 0))(flat, start, breaks.entries)
    start = stop_gradient(start)
    near = 1e-10 * (jnp.abs(start) + 1e-3)
    heights = stop_gradient(height(start + near * jnp.asarray([[-1], [1], [-100], [100]], float)))
    # A difference that jumps across 0 does so at another's zero, which is the one to follow.
    real = used & (jnp.abs(solved - start) < near) & (heights[:2] > -jnp.inf).any(axis=0)
    velocities = jnp.where(real[:, None], velocities, 0)
    together = used & used[:, None] & (jnp.abs(start - start[:, None]) < near)
    leader = jnp.argmax(together & real, axis=1)
    shared = jnp.where((together & real).any(axis=1)[:, None], velocities[leader], 0)
    parting = real & ~jnp.isclose(shared, velocities, 1e-4, 1e-9).all(axis=1)
    rising = (heights[:2] - heights[2:] > 0.01) & (heights[2:] > -jnp.inf)
    pole = rising.any(axis=0) & shared.any(axis=1)
    too_many = used[-1] & (len(used) == MOST_ZEROS)
    hidden = switches(function, start[0], params).incomplete
    lost = hidden | too_many | parting.any() | pole.any()
    unknown = jnp.where(lost, jnp.nan, zero) * change.sum()
    return (points, zero), (shared @ change, unknown)
