"""The peak of a log likelihood that has no formula for it."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from .elementary import at_least, clamp, value_and_slope
from .roots import find_root
from .types import Anchor, PyTree, Real

#: `log_f(given, x)`, elementwise in x. All that is traced must come through `given`.
LogLikelihood = Callable[[PyTree, Real], Real]

_GRID = np.linspace(-1, 1, 17)
_MOST_ZOOMS = 20


def find_peak(
    log_f: Callable[[Real], Real], span: tuple[Real, Real], low: Real, high: Real
) -> Anchor:
    """The place and width of a single peak in or near `span`, however narrow, or of a cliff."""
    middle, width = (span[0] + span[1]) / 2, span[1] - span[0]
    grid = jnp.asarray(_GRID, float)

    def height(x: Real) -> Real:
        # A slight pull to the middle holds the search near the cliff of a function that levels off.
        found = log_f(x) - ((x - middle) / width) ** 2 / 8
        return jnp.where(jnp.isnan(found), -jnp.inf, found)

    def zoom(state: tuple) -> tuple:
        best, reach, _, zooms = state
        places = clamp(best + reach * grid, low, high)
        heights = height(places)
        drop = heights.max() - heights.min()
        return places[jnp.argmax(heights)], reach * (grid[1] - grid[0]), drop, zooms + 1

    start = clamp(middle, low, high), 8 * width, jnp.full_like(middle, jnp.inf), 0
    centre, reach, _, _ = jax.lax.while_loop(
        lambda state: (state[2] > 0.1) & (state[3] < _MOST_ZOOMS), zoom, start
    )

    def rescale(_: int, scale: Real) -> Real:
        """Towards the distance at which the steeper side has fallen by ½."""
        heights = height(clamp(centre + scale * jnp.arange(-1.0, 2.0), low, high))
        return scale / jnp.sqrt(clamp(2 * (heights[1] - heights.min()), 1e-2, 1e2))

    return Anchor(centre, jax.lax.fori_loop(0, 5, rescale, 32 * reach))


def _descent(log_f: LogLikelihood, x: Real, given: PyTree) -> Real:
    return -value_and_slope(functools.partial(log_f, given), x)[1]


def maximum(log_f: LogLikelihood, given: PyTree, near: Anchor, low: Real, high: Real) -> Real:
    """Where the function is greatest, or far enough out that it has levelled off."""
    ends = (clamp(near.centre + way * near.scale, low, high) for way in (-200, 200))
    return find_root(functools.partial(_descent, log_f), given, near, *ends)


def signed_root(log_f: LogLikelihood, given: PyTree, near: Anchor, x: Real) -> Real:
    """The root of twice the fall from the maximum to `x`, positive if the maximum is above `x`."""
    peak = maximum(log_f, given, near, -jnp.inf, jnp.inf)
    distance, step = peak - x, near.scale / 100
    close = jnp.abs(distance) < near.scale / 1000
    # Close to the peak the fall is lost in rounding, and the curvature on the way gives it.
    at = peak - distance / 3
    top, there, *around = log_f(given, jnp.stack([peak, x, at - step, at, at + step]))
    bend = (2 * around[1] - around[0] - around[2]) / step**2
    root = jnp.sqrt(at_least(jnp.where(close, bend, 2 * (top - there)), 1e-300))
    return root * jnp.where(close, distance, jnp.sign(distance))
