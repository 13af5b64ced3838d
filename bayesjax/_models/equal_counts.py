"""The exponential ratio's criterion at equal counts, by generalised Gauss–Laguerre.

With r = η₀·time1/time2 and S = (r − 1)²/(4r), the posterior of log r is symmetric, and averaging
the loss over mirrored points gives

    d = n·E[log(1/W + S)],    W ~ Beta(n, ½).

Put W = exp(−u) and s = n·u. Then s has density ∝ s^(−½)·e^(−s)·√(u/(1 − e^(−u))), so the nodes
do not depend on n.
"""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np

from .._numerics import elementary
from .._numerics.elementary import clamp, log, log1p, magnitude, sinh_cosh
from .._numerics.gauss import laguerre_rule, weighted_sum
from .._numerics.precision import by_precision, is_traced, to_host
from .._numerics.records import Real, static
from .._numerics.series import Series
from .protocol import Route

# The least count at which each number of nodes is right to 1e-11.
_NODES = ((16, 4), (4, 8), (1, 64))


def equal_counts_route(events1: Real, events2: Real, many: bool) -> Route | None:
    single = isinstance(events1, float) and isinstance(events2, float)
    if not single:
        if is_traced((events1, events2)):
            return None
        events1, events2 = to_host(events1), to_host(events2)
        single = events1.ndim == events2.ndim == 0
    equal = events1 == events2 if single else np.all(events1 == events2)
    least = events1 if single else np.min(events1, initial=np.inf)
    if not equal or not least >= 1:
        return None
    if not many:
        return _FOR_ANY_COUNT
    return (single and _fitted(float(least))) or Laguerre(next(k for n, k in _NODES if least >= n))


class Laguerre(Route):
    size: int = static()

    def __call__(self, data: Any, null: Real) -> Real:
        log_r = log(null) - data.shift()
        # Far out, S dwarfs 1/W and d is linear in log r.
        far = by_precision(log_r, 40.0, 20.0)
        near = clamp(log_r, -far, far)
        spread = sinh_cosh(near / 2)[0] ** 2
        n = data.events1
        leading = log1p(spread) + magnitude(log_r - near)
        return n * leading + _remainder(jnp, n, 1 / (1 + spread), self.size)

    def on_host(self, data: Any, null: float) -> float | None:
        if not all(1e-30 < each < 1e30 for each in (null, data.time1, data.time2)):
            return None
        n, spread = np.float64(data.events1), _spread(data, null)
        return n * np.log1p(spread) + _remainder(np, n, 1 / (1 + spread), self.size)

    def cost(self) -> float:
        return 10 + 2 * self.size


def _spread(data: Any, null: Real) -> Real:
    r = null * (data.time1 / data.time2)
    return (r - 1) * (r - 1) / (4 * r)


def _remainder(xp: Any, n: Real, shrink: Real, size: int) -> Real:
    """d − n·log(1 + S), where `shrink` is 1/(1 + S); in a kernel or on the host."""
    nodes, weights = laguerre_rule(size)
    math, total = (np, np.matmul) if xp is np else (elementary, weighted_sum)
    u = xp.asarray(nodes.astype(n.dtype)) / n
    excess = math.expm1(u)
    factor = xp.sqrt(u + u / excess)
    return n * total(factor * math.log1p(excess * shrink), weights) / total(factor, weights)


_FOR_ANY_COUNT = Laguerre(_NODES[-1][1])


class FittedLaguerre(Route):
    """d as n·log(1 + S) plus a series in S/(1 + S), fitted to the rule for one count."""

    remainder: Series
    partial = True  # r may overflow

    def __call__(self, data: Any, null: Real) -> Real:
        spread = _spread(data, null)
        d = data.events1 * log1p(spread) + self.remainder(1 - 2 / (1 + spread))
        return jnp.where(d < jnp.inf, d, jnp.nan)

    def cost(self) -> float:
        return 4


@functools.lru_cache(maxsize=1024)
def _fitted(n: float) -> Route | None:
    def remainder(x: np.ndarray) -> np.ndarray:
        return _remainder(np, np.float64(n), (1 - x[:, None]) / 2, _NODES[-1][1])

    series = Series.fit(remainder, 1e-11, (8, 16, 32, 64))
    return None if series is None else FittedLaguerre(series)
