"""Cheaper quadrature for a log integrand with a single peak at a known place."""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from .domains import Anchor
from .elementary import at_least, at_most, clamp, log
from .gauss import legendre_rule, legendre_tail, weighted_sum
from .precision import by_precision, constant
from .quadrature import LogFunction
from .records import Real

_PANEL_NODES = 24
PEAK_NODES = 2 * _PANEL_NODES


def reach(log_f: LogFunction, anchor: Anchor, floor: Real, octaves: int, steps: int) -> Real:
    """Signed distances, left and right, beyond which `log_f` is below `floor`.

    They are in units of the anchor's scale, between 1 and 2^octaves, found by bisection.
    """
    centre, scale, floor = stop_gradient((*anchor, floor))
    # One side after the other: an axis of length 2 would keep the batch from being vectorised.
    return jax.lax.map(
        lambda outer: narrow(lambda at: log_f(centre + scale * at) > floor, outer, octaves, steps),
        constant([-(2**octaves), 2**octaves], centre),
    )


def narrow(matters: Callable[[Real], Real], outer: Real, octaves: int, steps: int) -> Real:
    """Bring a distance in by up to `octaves`, by bisection, to just beyond where it `matters`."""

    def halve(outer: Real, factor: Real) -> tuple[Real, None]:
        return jnp.where(matters(outer * factor), outer, outer * factor), None

    return jax.lax.scan(
        halve, outer, constant(2 ** (-octaves / 2 ** np.arange(1, steps + 1)), outer)
    )[0]


def quick_log_integral(
    log_f: LogFunction, anchors: Sequence[Anchor], low: Real, high: Real
) -> Real:
    """Gauss–Legendre over the peak between the anchors, or NaN if that may be wrong."""
    centres, scales = (jnp.stack(parts) for parts in zip(*anchors, strict=True))
    narrowest = jnp.min(scales)
    weights = (narrowest / scales) ** 2
    summit = jnp.sum(weights * centres) / jnp.sum(weights)
    centre = clamp(summit, low, high)
    # Past the end of the interval, the peak leaves only a steep flank inside it.
    scale = narrowest / (1 + jnp.abs(centre - summit) / narrowest)
    landmarks = jnp.append(clamp(centres, low, high), centre)
    heights = jax.lax.map(log_f, landmarks)
    floor = heights[-1] - by_precision(low, 23.0, 14.0)
    left, right = centre + scale * reach(log_f, Anchor(centre, scale / 4), floor, 9, 6) / 4
    left, right = at_least(left, low), at_most(right, high)

    # Two panels, which meet at the peak unless that is near an end.
    middle = clamp(centre, 0.7 * left + 0.3 * right, 0.3 * left + 0.7 * right)
    nodes, rule = legendre_rule(_PANEL_NODES)
    none = np.zeros(_PANEL_NODES)
    before, after = (
        constant(np.concatenate(pair), low) for pair in ((nodes - 1, none), (none, nodes))
    )
    widths = middle - left, right - middle
    values = jnp.exp(log_f(middle + widths[0] * before + widths[1] * after) - heights[-1])
    checks = np.column_stack([rule, legendre_tail(_PANEL_NODES)])
    ends = np.eye(PEAK_NODES)[:, [0, -1]]
    sums = weighted_sum(values, np.column_stack([np.kron(np.eye(2), checks), ends]))
    total = (sums[0] * widths[0] + sums[3] * widths[1]) / (right - left)
    tail, at_ends = sum(jnp.abs(sums[k]) for k in (1, 2, 4, 5)), sums[6:]

    converged = tail < total * by_precision(low, 5e-4, 1e-3)
    faded = at_ends < total * by_precision(low, 3e-9, 1e-5)
    contained = (faded[0] | (left == low)) & (faded[1] | (right == high))
    resolved = right - left < 48 * narrowest
    no_other_peak = jnp.all((heights < floor) | ((landmarks >= left) & (landmarks <= right)))
    trusted = converged & contained & resolved & no_other_peak & (total < math.inf)
    value = jnp.where(trusted, heights[-1] + log(total * (right - left)), jnp.nan)
    return jnp.where(high <= low, -jnp.inf, value)
