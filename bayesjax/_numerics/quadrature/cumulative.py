"""Distribution functions as Chebyshev series in pieces, so that one pass gives every quantile."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from ..elementary import at_most, exp, log
from ..interpolation.chebyshev import clenshaw
from ..types import Anchor, Real
from .gauss import weighted_sum
from .sinh_rule import NEGLIGIBLE, SCAN_POINTS, EffectiveSupport, LogFunction

#: The nodes in each window that are worth trying, in turn.
WINDOW_NODES = (96, 256)
_HALVINGS = 44


@functools.cache
def integrating_rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes inside (−1, 1), and the weights from values at them to the series of their integral."""
    nodes = chebyshev.chebpts1(size)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, size - 1))
    return nodes, chebyshev.chebint(to_series, lbnd=-1).T


class PiecewiseCdf(NamedTuple):
    #: For each piece, the chance of lying below it, and the series of the chance gained within it.
    below: Real
    series: Real

    @classmethod
    def of(cls, series: Real) -> "PiecewiseCdf":
        """From the series of each piece's unnormalised mass, from left to right."""
        masses = series.sum(1)
        return cls((jnp.cumsum(masses) - masses) / masses.sum(), series / masses.sum())

    def at(self, piece: Real, position: Real) -> Real:
        return self.below[piece] + clenshaw(self.series[piece], position)

    def inverse(self, chance: Real) -> tuple[Real, Real]:
        """The piece that holds a quantile, and its position there, in [−1, 1]."""
        piece = jnp.sum(self.below[1:] < chance)
        rest, series = chance - self.below[piece], self.series[piece]

        def bisect(excess: Callable[[Real], Real], start: Real) -> Real:
            def halve(step: int, position: Real) -> Real:
                return position - jnp.sign(excess(position)) * 0.5 ** (step + 1.0)

            return jax.lax.fori_loop(0, _HALVINGS, halve, start)

        return piece, jax.lax.custom_root(
            lambda at: clenshaw(series, at) - rest, 0 * chance, bisect, lambda g, y: y / g(1.0)
        )


def quantiles_of(
    log_f: LogFunction, anchors: Sequence[Anchor], low: Real, high: Real, chances: Real, size: int
) -> tuple[Real, Real]:
    """Those of the density exp(log_f) on [low, high], and a bound on the error of any chance.

    The pieces are the windows of `sinh_rule`, which suit heavy tails and finite ends alike.
    """
    windows = EffectiveSupport.find(log_f, anchors, low, high, SCAN_POINTS)
    segments, (nodes, integrating) = windows.segments, integrating_rule(size)
    middle, half = (windows.last + windows.first) / 2, (windows.last - windows.first) / 2

    def place(position: Real) -> tuple[Real, Real]:
        # Where a segment points left, t falls as the position rises.
        rightwards = jnp.sign(segments.step) * half
        return segments.place(middle[:, None] + rightwards[:, None] * position)

    x, stretch = place(nodes)
    values = exp(at_most(log_f(x) + log(stretch) - windows.peak, 40.0))
    series = weighted_sum(values, integrating) * half[:, None]
    law = PiecewiseCdf.of(series)
    pieces, positions = jax.lax.map(law.inverse, chances)
    found = place(positions)[0][pieces, jnp.arange(len(chances))]
    leaks = jnp.isinf(jnp.stack([low, high])) * exp(windows.integral(series.sum()).log_leak)
    error = jnp.abs(law.series[:, -8:]).sum() + leaks.sum() + math.exp(-NEGLIGIBLE)
    return found, jnp.where(windows.empty, jnp.inf, error)
