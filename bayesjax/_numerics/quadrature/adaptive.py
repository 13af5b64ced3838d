"""Quadrature that checks and refines itself, for integrands that no sweep has verified.

The interval is cut into cells: at the windows of `sinh_rule`, and at the integrand's own features.
On each panel of a cell, the rule's two highest coefficients show how far it is from the rules with
fewer nodes, and the worst panels are halved. The nodes reach to the panel's ends, so a step or a
spike cannot hide beside one. A cell's edge follows a step that moves, which gives the derivative.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from numpy.polynomial import legendre

from ..elementary import EPSILON, log
from ..types import Anchor, PyTree, Real
from .gauss import legendre_rule, weighted_sum
from .sinh_rule import EffectiveSupport, Integral, LogFunction, Segments

_NODES = 21
_HALVED_AT_ONCE = 16
_HEADROOM = 60.0  # how far the log integrand may rise above the highest value first seen


@functools.cache
def _rule() -> tuple[np.ndarray, np.ndarray]:
    """Lobatto nodes on [0, 1], just short of the ends; weights for the sum and the two checks."""
    inner = legendre.Legendre.basis(_NODES - 1).deriv().roots().real
    nodes = np.concatenate([[-1], inner, [1]]) * (1 - 1e-9)
    coefficients = np.linalg.inv(legendre.legvander(nodes, _NODES - 1))
    return (nodes + 1) / 2, coefficients[[0, -2, -1]].T


class Features(NamedTuple):
    """Places that quadrature must not step over. Unused ones hold inf."""

    landmarks: Real  # peaks and sharp bends
    breaks: Real  # steps and kinks, with the derivatives of their positions


class _Cells(NamedTuple):
    """Ranges of t, each on the segment of its nearest anchor."""

    segments: Segments
    first: Real
    last: Real
    remote: Real  # 1 outside the scan's windows, where a function may overflow to NaN
    peak: Real


class _Panels(NamedTuple):
    cell: Real
    start: Real  # as shares of the cell
    width: Real


def adaptive_log_integral(
    log_f: LogFunction, anchors: Sequence[Anchor], features: Features, low: Real, high: Real
) -> tuple[Integral, Real]:
    """As `log_integral`, and whether it converged. `log_f` must be a pytree."""
    empty = high <= low
    low, high = jnp.where(empty, 0.0, low), jnp.where(empty, 1.0, high)
    windows = EffectiveSupport.find(log_f, anchors, *stop_gradient((low, high)), scan_points=32)
    cells = _cells(windows, features, low, high)
    heights = _heights(*stop_gradient((log_f, cells)), _whole(cells), _rule()[0])
    peak = jnp.max(jnp.where(jnp.isnan(heights), -jnp.inf, heights))
    empty |= (peak == -jnp.inf) & ~jnp.isnan(heights).any()
    peak = jnp.where(empty, 0.0, peak)
    total, error = _total(log_f, cells._replace(peak=peak))
    converged = error <= 10 * _tolerance(peak) * total
    return windows._replace(peak=peak, empty=empty).integral(total), empty | converged


def _edges(fixed: Real, breaks: Real, low: Real, high: Real, scale: Real) -> Real:
    """The cells' edges in order. One that all but meets a break or an end moves with it."""
    low = jnp.where(jnp.isinf(low), fixed.min(where=jnp.isfinite(fixed), initial=jnp.inf), low)
    high = jnp.where(jnp.isinf(high), fixed.max(where=jnp.isfinite(fixed), initial=-jnp.inf), high)
    moving = jnp.concatenate([low[None], high[None], breaks])
    edges = jnp.append(moving, fixed)
    edges = jnp.where(edges < low, low, jnp.where(edges > high, high, edges))[:, None]
    close = jnp.abs(edges - moving) <= 1e-11 * (jnp.abs(edges) + scale)
    edges = jnp.where(close.any(axis=1), moving[jnp.argmax(close, axis=1)], edges[:, 0])
    return jnp.sort(edges)


def _cells(windows: EffectiveSupport, features: Features, low: Real, high: Real) -> _Cells:
    segments, first, last = windows.segments, windows.first[:, None], windows.last[:, None]
    thirds = first + (last - first) * jnp.asarray(np.linspace(0, 1, 4), float)
    x, _ = segments.place(jnp.hstack([jnp.zeros_like(first), thirds, segments.span[:, None]]))
    fixed = stop_gradient(jnp.append(x, features.landmarks))
    edges = _edges(fixed, features.breaks, low, high, jnp.abs(segments.step).min())
    middle = stop_gradient(edges[:-1] + edges[1:])[:, None] / 2
    # Every anchor has two segments, and the second points right.
    origins, scales = segments.origin[1::2], segments.step[1::2]
    nearest = jnp.argmin(jnp.abs(middle - origins) + scales, axis=1)
    origin, scale = origins[nearest], scales[nearest]
    ends = [jnp.arcsinh((side - origin) / scale) for side in (edges[:-1], edges[1:])]
    scanned = ((middle - x[:, 1]) * (middle - x[:, 4]) <= 0).any(axis=1)
    remote = jnp.where(scanned, jnp.zeros_like(origin), 1)
    return _Cells(Segments(origin, scale, None), ends[0], ends[1], remote, None)  # type: ignore[arg-type]


def _whole(cells: _Cells) -> _Panels:
    start = jnp.zeros_like(stop_gradient(cells.first))
    return _Panels(jnp.arange(len(start)), start, start + 1)


def _tolerance(peak: Real) -> Real:
    return 1e-9 + 4 * EPSILON * jnp.abs(peak)


def _heights(log_f: LogFunction, cells: _Cells, panels: _Panels, nodes: np.ndarray) -> Real:
    """The log integrand in t, at each panel's nodes."""
    first, last = cells.first[panels.cell, None], cells.last[panels.cell, None]
    shares = panels.start[:, None] + panels.width[:, None] * jnp.asarray(nodes, float)
    segments = jax.tree.map(lambda part: part[panels.cell], cells.segments)
    x, stretch = segments.place(first + (last - first) * shares)
    heights = log_f(x) + log(stretch)
    overflows = jnp.isnan(heights) & (cells.remote[panels.cell, None] > 0)
    # A node can round onto a singularity, which as a single point has no mass.
    return jnp.where((heights == jnp.inf) | overflows | (last <= first), -jnp.inf, heights)


def _values(log_f: LogFunction, cells: _Cells, panels: _Panels, nodes: np.ndarray) -> Real:
    """The integrand over its peak at each panel's nodes, times the panel's length."""
    heights = _heights(log_f, cells, panels, nodes) - cells.peak
    length = (cells.last - cells.first)[panels.cell] * panels.width
    return jnp.exp(jnp.where(heights > _HEADROOM, jnp.nan, heights)) * length[:, None]


def _sums(log_f: LogFunction, cells: _Cells, panels: _Panels) -> tuple[Real, Real]:
    """Each panel's integral, and a bound on its error."""
    nodes, weights = _rule()
    sums = weighted_sum(_values(log_f, cells, panels, nodes), weights)
    return sums[:, 0], jnp.abs(sums[:, 1]) + jnp.abs(sums[:, 2])


def _refined(log_f: LogFunction, cells: _Cells) -> tuple[_Panels, Real, Real]:
    """The panels with their integrals and errors. Places that are not needed hold zeros."""
    panels = _whole(cells)
    # An integrand with more features has more cells, and needs more halving.
    most_rounds = len(panels.cell) * 3 // 4
    table = jax.tree.map(
        lambda column: jnp.pad(column, (0, _HALVED_AT_ONCE * most_rounds)),
        (panels, *_sums(log_f, cells, panels)),
    )

    def unfinished(state: PyTree) -> Real:
        (_, sums, errors), rounds = state
        return (errors.sum() > _tolerance(cells.peak) * sums.sum()) & (rounds < most_rounds)

    def halve(state: PyTree) -> PyTree:
        table, rounds = state
        worst = jax.lax.top_k(table[2].astype(jnp.float32), _HALVED_AT_ONCE)[1]
        parent = _Panels(*(column[worst] for column in table[0]))
        starts = jnp.concatenate([parent.start, parent.start + parent.width / 2])
        halves = _Panels(jnp.tile(parent.cell, 2), starts, jnp.tile(parent.width / 2, 2))
        fresh = len(panels.cell) + rounds * _HALVED_AT_ONCE + jnp.arange(_HALVED_AT_ONCE)
        places, rows = jnp.concatenate([worst, fresh]), (halves, *_sums(log_f, cells, halves))
        return jax.tree.map(lambda old, new: old.at[places].set(new), table, rows), rounds + 1

    return jax.lax.while_loop(unfinished, halve, (table, 0))[0]


@jax.custom_jvp
def _total(log_f: LogFunction, cells: _Cells) -> tuple[Real, Real]:
    _, sums, errors = _refined(log_f, cells)
    return sums.sum(), errors.sum()


@_total.defjvp
def _total_tangent(
    primals: PyTree, tangents: PyTree
) -> tuple[tuple[Real, Real], tuple[Real, Real]]:
    panels, sums, errors = _refined(*stop_gradient(primals))
    # A panel with no mass may have no derivative either, so the heaviest stands in for it.
    used = sums > 1e-30 * sums.sum()
    panels = _Panels(*(jnp.where(used, column, column[jnp.argmax(sums)]) for column in panels))
    # These nodes avoid the panels' ends, where a kink would give the slope of its other side.
    nodes, weights = legendre_rule(_NODES - 1)

    def on_panels(log_f: LogFunction, cells: _Cells) -> Real:
        return jnp.sum(weighted_sum(_values(log_f, cells, panels, nodes), weights) * used)

    total, tangent = jax.jvp(on_panels, primals, tangents)
    error = errors.sum()
    return (total, error), (tangent, jnp.zeros_like(error))
