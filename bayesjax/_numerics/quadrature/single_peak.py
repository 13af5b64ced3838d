"""Cheaper quadrature for a log integrand with a single peak at a known place."""

import functools
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ..elementary import at_least, at_most, clamp, exp, log
from ..types import Anchor, Real
from .gauss import legendre_rule, legendre_tail, weighted_sum
from .sinh_rule import LogFunction

#: The sizes of the rule that are worth trying, in turn.
QUICK_NODES = (32, 80)
# Gauss–Legendre nodes crowd at the ends, where there is no mass. A term in t³ moves them inwards.
_CUBIC_SHARE = 0.35


def reach(log_f: LogFunction, anchor: Anchor, floor: Real, octaves: int, steps: int) -> Real:
    """Signed distances, left and right, beyond which `log_f` is below `floor`.

    They are in units of the anchor's scale, between 1 and 2^octaves, found by bisection.
    """
    centre, scale, floor = stop_gradient((*anchor, floor))
    # One side after the other: an axis of length 2 would keep the batch from being vectorised.
    return jax.lax.map(
        lambda outer: narrow(lambda at: log_f(centre + scale * at) > floor, outer, octaves, steps),
        jnp.asarray([-(2**octaves), 2**octaves], float),
    )


def narrow(matters: Callable[[Real], Real], outer: Real, octaves: int, steps: int) -> Real:
    """Bring a distance in by up to `octaves`, by bisection, to just beyond where it `matters`."""

    def halve(outer: Real, factor: Real) -> tuple[Real, None]:
        return jnp.where(matters(outer * factor), outer, outer * factor), None

    factors = jnp.asarray(2 ** (-octaves / 2 ** np.arange(1, steps + 1)), float)
    return jax.lax.scan(halve, outer, factors)[0]


@functools.cache
def _cubic_rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Points in [−1, 1], and weights for the mean, the two end values and the last coefficients."""
    nodes, weights = legendre_rule(size)
    t = 2 * nodes - 1
    stretch = (1 - _CUBIC_SHARE + 3 * _CUBIC_SHARE * t**2)[:, None]
    ends = np.eye(size)[:, [0, -1]]
    columns = weights[:, None] * stretch, ends, legendre_tail(size, 4) * stretch
    return (1 - _CUBIC_SHARE) * t + _CUBIC_SHARE * t**3, np.hstack(columns)


def quick_log_integral(
    log_f: LogFunction, anchors: Sequence[Anchor], ends: Real, size: int, clearance: Real
) -> tuple[Real, Real]:
    """Gauss–Legendre over the peak between the anchors, and whether that can be trusted.

    `clearance` is how far from the real line the nearest singularity of `log_f` may be.
    """
    low, high = ends
    centres, scales = (jnp.stack(parts) for parts in zip(*anchors, strict=True))
    narrowest = jnp.min(scales)
    weights = (narrowest / scales) ** 2
    mode = jnp.sum(weights * centres) / jnp.sum(weights)
    centre = clamp(mode, low, high)
    # Past the end of the interval, the peak leaves only a steep tail inside it.
    scale = narrowest / (1 + jnp.abs(centre - mode) / narrowest)
    landmarks = jnp.append(clamp(centres, low, high), centre)
    heights = jax.lax.map(log_f, landmarks)
    # Such a tail has less mass for its height than a peak, so it must fade further to be contained.
    floor = heights[-1] - jnp.where(centre == mode, 24.0, 25.0)
    left, right = centre + scale * reach(log_f, Anchor(centre, scale / 4), floor, 9, 6) / 4
    left, right = at_least(left, low), at_most(right, high)

    middle, half = (left + right) / 2, (right - left) / 2
    points, rule = _cubic_rule(size)
    # A quadratic change of variable moves the nodes towards the peak.
    s, skew = jnp.asarray(points, float), clamp((centre - middle) / half, -0.3, 0.3)
    values = exp(log_f(middle + half * s + half * skew * (1 - s * s)) - heights[-1])
    sums = weighted_sum(values * (1 - 2 * skew * s), rule)
    total, at_ends, tail = sums[0], sums[1:3], sum(map(jnp.abs, sums[3:]))

    # With no pole nearby, Legendre coefficients decay faster, so the last ones may be larger.
    no_near_pole = (right - left < 6 * clearance) & (size == QUICK_NODES[0])
    converged = tail < total * jnp.where(no_near_pole, 2e-3, 3e-5)
    faded = at_ends < total * 1e-9
    contained = (faded[0] | (left == low)) & (faded[1] | (right == high))
    resolved = right - left < 0.75 * size * narrowest
    no_other_peak = jnp.all((heights < floor) | ((landmarks >= left) & (landmarks <= right)))
    trusted = converged & contained & resolved & no_other_peak & (total < math.inf)
    value = heights[-1] + log(total * (right - left))
    return jnp.where(high <= low, -jnp.inf, value), trusted | (high <= low)
