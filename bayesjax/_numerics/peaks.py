"""Cheaper quadrature for a log integrand with a single peak at a known place."""

import math
from collections.abc import Sequence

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

PEAK_NODES = 40


def reach(log_f: LogFunction, anchor: Anchor, floor: Real, octaves: int, steps: int) -> Real:
    """Signed distances, left and right, beyond which `log_f` is below `floor`.

    They are in units of the anchor's scale, between 1 and 2^octaves, found by bisection.
    """
    centre, scale, floor = stop_gradient((*anchor, floor))
    factors = constant(2 ** (-octaves / 2 ** np.arange(1, steps + 1)), centre)

    def halve(outer: Real, factor: Real) -> tuple[Real, None]:
        nearer = outer * factor
        return jnp.where(stop_gradient(log_f(centre + scale * nearer)) > floor, outer, nearer), None

    return jax.lax.scan(halve, constant([-(2**octaves), 2**octaves], centre), factors)[0]


def quick_log_integral(
    log_f: LogFunction, anchors: Sequence[Anchor], low: Real, high: Real
) -> Real:
    """One Gauss–Legendre panel over the peak between the anchors, or NaN if that may be wrong."""
    centres, scales = (jnp.stack(parts) for parts in zip(*anchors, strict=True))
    narrowest = jnp.min(scales)
    weights = (narrowest / scales) ** 2
    summit = jnp.sum(weights * centres) / jnp.sum(weights)
    centre = clamp(summit, low, high)
    # Past the end of the interval, the peak leaves only a steep flank inside it.
    scale = narrowest / (1 + jnp.abs(centre - summit) / narrowest)
    landmarks = jnp.append(clamp(centres, low, high), centre)
    heights = log_f(landmarks)
    floor = heights[-1] - by_precision(low, 23.0, 14.0)
    left, right = centre + scale * reach(log_f, Anchor(centre, scale / 4), floor, 9, 6) / 4
    left, right = at_least(left, low), at_most(right, high)

    nodes, rule = legendre_rule(PEAK_NODES)
    values = jnp.exp(log_f(left + (right - left) * constant(nodes, low)) - heights[-1])
    ends = np.eye(PEAK_NODES)[:, [0, -1]]
    sums = weighted_sum(values, np.column_stack([rule, legendre_tail(PEAK_NODES), ends]))
    total, tail, at_ends = sums[0], jnp.abs(sums[1]) + jnp.abs(sums[2]), sums[3:]

    converged = tail < total * by_precision(low, 1e-5, 1e-3)
    faded = at_ends < total * by_precision(low, 3e-9, 1e-5)
    contained = (faded[0] | (left == low)) & (faded[1] | (right == high))
    resolved = right - left < 32 * narrowest
    no_other_peak = jnp.all((heights < floor) | ((landmarks >= left) & (landmarks <= right)))
    trusted = converged & contained & resolved & no_other_peak & (total < math.inf)
    value = jnp.where(trusted, heights[-1] + log(total * (right - left)), jnp.nan)
    return jnp.where(high <= low, -jnp.inf, value)
