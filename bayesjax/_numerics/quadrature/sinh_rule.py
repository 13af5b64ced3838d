"""Integrals of exp(log_f) over an interval, in logs, with a fixed number of nodes.

The interval is cut into segments, at each anchor (a known peak) and halfway between anchors. In a
segment the substitution x = origin ± scale·sinh t treats a narrow peak and a heavy tail alike. A
scan then narrows each segment to the window that holds its mass, and one Gauss–Legendre rule covers
that window. The scan carries no derivative; the interval's ends do.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ..elementary import TINY, arcsinh, at_least, at_most, clamp, exp, log, sinh_cosh
from ..types import Anchor, Real
from .gauss import legendre_rule, weighted_sum

LogFunction = Callable[[Real], Real]

#: How far below its peak a log integrand stops mattering.
NEGLIGIBLE = 32.0
_NODES = 64
SCAN_POINTS = 16
_MOST_SCANS = 24


class Integral(NamedTuple):
    log_value: Real
    # log of the share of mass per unit of t at the interval's lower and upper end. It shows
    # whether an integral that was cut off there would have gone on growing.
    log_leak: Real


class Segments(NamedTuple):
    origin: Real
    step: Real  # the scale, negative for a segment that points left
    span: Real  # t at the far end

    def place(self, t: Real) -> tuple[Real, Real]:
        """The points, one row for each segment, and |dx/dt| at them."""
        sinh, cosh = sinh_cosh(t)
        step = self.step[:, None]
        return self.origin[:, None] + step * sinh, jnp.abs(step) * cosh


class EffectiveSupport(NamedTuple):
    """The range of t that matters on each segment, and what the scan saw there."""

    segments: Segments
    first: Real
    last: Real
    peak: Real
    at_far_end: Real
    empty: Real

    @classmethod
    def find(
        cls, log_f: LogFunction, anchors: Sequence[Anchor], low: Real, high: Real, scan_points: int
    ) -> "EffectiveSupport":
        empty = high <= low
        low, high = jnp.where(empty, 0.0, low), jnp.where(empty, 1.0, high)
        segments = _segments(anchors, low, high)
        first, last, heights = _windows(log_f, stop_gradient(segments), scan_points)
        used, whole = segments.span > 0, last == segments.span
        peak = jnp.max(jnp.where(used[:, None], heights, -jnp.inf))
        empty |= peak == -jnp.inf
        at_far_end = jnp.where(used & whole, heights[:, -1], -jnp.inf)
        last = jnp.where(whole, segments.span, last)
        return cls(segments, first, last, jnp.where(empty, 0.0, peak), at_far_end, empty)

    def integral(self, total: Real) -> Integral:
        """From the sum of the integrand over its peak."""
        total = at_least(jnp.where(self.empty, 1.0, total), TINY)
        log_value = self.peak + log(total)
        leak = stop_gradient(self.at_far_end[np.array([0, -1])] - log_value)
        return Integral(*(jnp.where(self.empty, -jnp.inf, each) for each in (log_value, leak)))


def log_integral(log_f: LogFunction, anchors: Sequence[Anchor], low: Real, high: Real) -> Integral:
    """Integrate over [low, high], which may be infinite or empty. `log_f` acts elementwise."""
    windows = EffectiveSupport.find(log_f, anchors, low, high, SCAN_POINTS)
    first, width = windows.first, windows.last - windows.first
    nodes, weights = legendre_rule(_NODES)
    x, stretch = windows.segments.place(first[:, None] + width[:, None] * jnp.asarray(nodes, float))
    # Rounding can put a huge log integrand well above the peak that the scan saw.
    values = exp(at_most(log_f(x) + log(stretch) - windows.peak, 40.0))
    return windows.integral(jnp.sum(weighted_sum(values, weights) * width))


def _segments(anchors: Sequence[Anchor], low: Real, high: Real) -> Segments:
    centres, scales = (
        stop_gradient(jnp.stack([jnp.asarray(part, float) for part in parts]))
        for parts in zip(*anchors, strict=True)
    )
    ordered = jnp.stack(in_order(list(centres)))
    origins = jnp.where(ordered <= low, low, jnp.where(ordered >= high, high, ordered))
    # An origin close to a narrower anchor must resolve that one too.
    scales = jnp.min(scales + jnp.abs(stop_gradient(origins)[:, None] - centres), axis=1)
    borders = jnp.concatenate([low[None], (origins[1:] + origins[:-1]) / 2, high[None]])
    origin = jnp.repeat(origins, 2)
    step = jnp.stack([-scales, scales], axis=1).ravel()
    distance = (jnp.stack([borders[:-1], borders[1:]], axis=1).ravel() - origin) / step
    return Segments(origin, step, arcsinh(clamp(distance, 0.0, 1e28)))


def in_order(values: list[Real]) -> list[Real]:
    """Sort a few scalars by exchanges, which vectorise over a batch as `sort` does not."""
    values = list(values)
    for end in range(len(values) - 1, 0, -1):
        for i in range(end):
            a, b = values[i : i + 2]
            values[i : i + 2] = jnp.where(b < a, b, a), jnp.where(b < a, a, b)
    return values


def _windows(log_f: LogFunction, segments: Segments, points: int) -> tuple[Real, Real, Real]:
    """The range of t that matters on each segment, and the log integrand on the last grid."""
    grid = jnp.asarray(np.linspace(0, 1, points), float)
    spacing = 1 / (points - 1)

    def scan(state: tuple) -> tuple:
        first, last, _, _, scans = state
        width = last - first
        x, stretch = segments.place(first[:, None] + width[:, None] * grid)
        heights = stop_gradient(log_f(x)) + log(stretch)
        heights = jnp.where(heights < math.inf, heights, -jnp.inf)
        live = heights >= jnp.max(heights, axis=1, keepdims=True) - NEGLIGIBLE
        start = at_least(jnp.min(jnp.where(live, grid, 1.0), axis=1) - spacing, 0.0)
        stop = jnp.max(jnp.where(live, grid, 0.0), axis=1) + spacing
        last = jnp.where(stop > 1 - spacing / 2, last, first + width * stop)
        first += width * start
        return first, last, heights, jnp.any(last - first < 0.55 * width), scans + 1

    heights = jnp.zeros((len(segments.span), points))
    start = (jnp.zeros_like(segments.span), segments.span, heights, True, 0)
    found = jax.lax.while_loop(lambda state: state[3] & (state[4] < _MOST_SCANS), scan, start)
    return stop_gradient(found[:3])


def log_sum(log_terms: Real) -> Real:
    """log Σ exp, whose derivative stays finite when some or all terms are −inf."""
    peak = stop_gradient(jnp.max(log_terms))
    empty = peak == -jnp.inf
    total = jnp.sum(jnp.exp(log_terms - jnp.where(empty, 0.0, peak)))
    # The sum carries a NaN, which XLA's maximum may drop.
    return peak + log(total + empty)
