"""Quadrature that checks and refines itself, for integrands that no sweep has verified.

The windows of `quadrature` are cut into panels. On each, the rule's two highest coefficients show
how far it is from the rules with fewer nodes, and the worst panels are halved. The nodes reach to
the panel's ends, so a step or a kink cannot hide beside one.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from numpy.polynomial import legendre

from .domains import Anchor
from .elementary import at_most, log
from .gauss import legendre_rule, weighted_sum
from .precision import by_precision, constant
from .quadrature import Integral, LogFunction, Spokes, Windows
from .records import Real

_NODES = 21
_FIRST_PANELS = 3
_HALVED_AT_ONCE = 8
_MOST_ROUNDS = 96


@functools.cache
def _rule() -> tuple[np.ndarray, np.ndarray]:
    """Lobatto nodes on [0, 1], just short of the ends; weights for the sum and the two checks."""
    inner = legendre.Legendre.basis(_NODES - 1).deriv().roots().real
    nodes = np.concatenate([[-1], inner, [1]]) * (1 - 1e-9)
    coefficients = np.linalg.inv(legendre.legvander(nodes, _NODES - 1))
    return (nodes + 1) / 2, coefficients[[0, -2, -1]].T


class _Panels(NamedTuple):
    spoke: Real
    start: Real  # as shares of the spoke's window
    width: Real


def adaptive_log_integral(
    log_f: LogFunction, anchors: Sequence[Anchor], low: Real, high: Real
) -> tuple[Integral, Real]:
    """As `log_integral`, and whether it converged. `log_f` must be a pytree."""
    windows = Windows.find(log_f, anchors, low, high, scan_points=32)
    total, error = _total(log_f, windows._replace(empty=None))
    allowed = 10 * _tolerance(windows.peak) * total
    return windows.integral(total), windows.empty | (error <= allowed)


def _tolerance(peak: Real) -> Real:
    return by_precision(peak, 1e-9, 1e-5) + 4 * jnp.finfo(peak.dtype).eps * jnp.abs(peak)


def _values(log_f: LogFunction, windows: Windows, panels: _Panels, nodes: np.ndarray) -> Real:
    """The integrand over its peak at each panel's nodes, times the panel's length."""
    first, length = windows.first[panels.spoke], (windows.last - windows.first)[panels.spoke]
    shares = panels.start[:, None] + panels.width[:, None] * constant(nodes, first)
    spokes = Spokes(*(part[panels.spoke] for part in windows.spokes))
    x, stretch = spokes.place(first[:, None] + length[:, None] * shares)
    heights = log_f(x) + log(stretch) - windows.peak
    # A node can round onto a pole, whose own width is nothing.
    values = jnp.exp(at_most(jnp.where(heights == jnp.inf, -jnp.inf, heights), 60.0))
    return jnp.where((length > 0)[:, None], values * (length * panels.width)[:, None], 0.0)


def _sums(log_f: LogFunction, windows: Windows, panels: _Panels) -> tuple[Real, Real]:
    """Each panel's integral, and a bound on its error."""
    nodes, weights = _rule()
    sums = weighted_sum(_values(log_f, windows, panels, nodes), weights)
    return sums[:, 0], jnp.abs(sums[:, 1]) + jnp.abs(sums[:, 2])


def _refined(log_f: LogFunction, windows: Windows) -> tuple[_Panels, Real, Real]:
    """The panels with their integrals and errors. Places that are not needed hold zeros."""
    spoke, part = np.divmod(np.arange(len(windows.first) * _FIRST_PANELS), _FIRST_PANELS)
    start = constant(part / _FIRST_PANELS, windows.first)
    panels = _Panels(jnp.asarray(spoke), start, jnp.full_like(start, 1 / _FIRST_PANELS))
    table = jax.tree.map(
        lambda column: jnp.pad(column, (0, _HALVED_AT_ONCE * _MOST_ROUNDS)),
        (panels, *_sums(log_f, windows, panels)),
    )

    def unfinished(state: Any) -> Real:
        (_, sums, errors), rounds = state
        return (errors.sum() > _tolerance(windows.peak) * sums.sum()) & (rounds < _MOST_ROUNDS)

    def halve(state: Any) -> Any:
        table, rounds = state
        worst = jax.lax.top_k(table[2].astype(jnp.float32), _HALVED_AT_ONCE)[1]
        parent = _Panels(*(column[worst] for column in table[0]))
        starts = jnp.concatenate([parent.start, parent.start + parent.width / 2])
        halves = _Panels(jnp.tile(parent.spoke, 2), starts, jnp.tile(parent.width / 2, 2))
        fresh = len(spoke) + rounds * _HALVED_AT_ONCE + jnp.arange(_HALVED_AT_ONCE)
        places, rows = jnp.concatenate([worst, fresh]), (halves, *_sums(log_f, windows, halves))
        return jax.tree.map(lambda old, new: old.at[places].set(new), table, rows), rounds + 1

    return jax.lax.while_loop(unfinished, halve, (table, 0))[0]


@jax.custom_jvp
def _total(log_f: LogFunction, windows: Windows) -> tuple[Real, Real]:
    _, sums, errors = _refined(log_f, windows)
    return sums.sum(), errors.sum()


@_total.defjvp
def _total_tangent(primals: Any, tangents: Any) -> Any:
    panels, sums, errors = _refined(*stop_gradient(primals))
    # A panel with no mass may have no derivative either, so the heaviest stands in for it.
    used = sums > 0
    panels = _Panels(*(jnp.where(used, column, column[jnp.argmax(sums)]) for column in panels))
    # These nodes avoid the panels' ends, where a kink would give the slope of its other side.
    nodes, weights = legendre_rule(_NODES - 1)

    def on_panels(log_f: LogFunction, windows: Windows) -> Real:
        return jnp.sum(weighted_sum(_values(log_f, windows, panels, nodes), weights) * used)

    total, tangent = jax.jvp(on_panels, primals, tangents)
    error = errors.sum()
    return (total, error), (tangent, jnp.zeros_like(error))
