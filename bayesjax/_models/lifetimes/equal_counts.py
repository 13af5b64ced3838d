"""The exponential ratio's criterion at equal counts, by generalised Gauss–Laguerre.

With r = η₀·time1/time2 and S = (r − 1)²/(4r), the posterior of log r is symmetric, and averaging
the loss over mirrored points gives

    d = n·E[log(1/W + S)],    W ~ Beta(n, ½).

Put W = exp(−u) and s = n·u. Then s has density ∝ s^(−½)·e^(−s)·√(u/(1 − e^(−u))), so the nodes
do not depend on n.
"""

import functools
import math
from types import ModuleType
from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np

from ..._engine.methods import Configured, Method
from ..._engine.precision import is_traced
from ..._numerics import elementary
from ..._numerics.elementary import clamp, log, log1p, magnitude, sinh_cosh
from ..._numerics.quadrature.gauss import laguerre_rule, weighted_sum
from ..._numerics.types import Real

if TYPE_CHECKING:
    from .exponential_ratio import ExponentialRatio

# The least count at which each number of nodes is right to 1e-11.
_NODES = ((16, 4), (4, 8), (1, 64))
# Enough for the least count that has a criterion, which is ½.
_NODES_FOR_ANY_COUNT = 160


def equal_counts_methods(events1: Real, events2: Real) -> list[Method]:
    """None, unless the counts are known to be equal in every row."""
    if isinstance(events1, float) and isinstance(events2, float):
        equal, least = events1 == events2, events1
    elif is_traced((events1, events2)):
        return [Method(Configured(_criterion, _NODES_FOR_ANY_COUNT))] if events1 is events2 else []
    else:
        equal, least = bool((events1 == events2).all()), float(events1.min(initial=np.inf))
    return _methods(next(size for n, size in _NODES if least >= n)) if equal and least >= 1 else []


@functools.cache
def _methods(nodes: int) -> list[Method]:
    # One data set takes the rule for any count, so that a loop over counts compiles once.
    return [
        Method(Configured(_criterion, nodes), least_rows=2, in_numpy=Configured(_in_numpy, nodes)),
        Method(Configured(_criterion, _NODES[-1][1])),
    ]


def _criterion(size: int, data: "ExponentialRatio", null: Real) -> Real:
    log_r = log(null) - data.shift()
    # Far out, S dwarfs 1/W and d is linear in log r.
    near = clamp(log_r, -40.0, 40.0)
    n, spread = data.events1, sinh_cosh(near / 2)[0] ** 2
    leading = log1p(spread) + magnitude(log_r - near)
    return n * leading + remainder(jnp, n, 1 / (1 + spread), size)


def _in_numpy(size: int, data: "ExponentialRatio", null: Real) -> Real | None:
    with np.errstate(all="ignore"):
        root = null**0.5 * (data.time1**0.5 / data.time2**0.5)
        n, spread = data.events1 + 0 * data.events2, (root - 1 / root) ** 2 / 4
        d = n * np.log1p(spread) + remainder(np, n, 1 / (1 + spread), size)
    return d if math.isfinite(d.sum() if d.ndim else d) else None


def remainder(xp: ModuleType, n: Real, shrink: Real, size: int) -> Real:
    """d − n·log(1 + S), where `shrink` is 1/(1 + S), on `size` nodes."""
    nodes, weights = laguerre_rule(size)
    functions, total = (np, np.dot) if xp is np else (elementary, weighted_sum)
    n, shrink = (x[..., None] if x.ndim else x for x in (n, shrink))
    u = xp.asarray(nodes) / n
    excess = functions.expm1(u)
    factor = xp.sqrt(u + u / excess)
    terms = n * factor * functions.log1p(excess * shrink)
    return total(terms, weights) / total(factor, weights)
