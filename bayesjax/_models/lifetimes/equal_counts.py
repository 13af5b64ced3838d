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

from ..._engine.methods import Configured, Method
from ..._engine.precision import is_traced
from ..._numerics.elementary import clamp, expm1, log, log1p, magnitude, sinh_cosh
from ..._numerics.quadrature.gauss import laguerre_rule, weighted_sum
from ..._numerics.types import Real

# The least count at which each number of nodes is right to 1e-11.
_NODES = ((16, 4), (4, 8), (1, 64))


def equal_counts_methods(events1: Real, events2: Real) -> list[Method]:
    """None, unless the counts are known to be equal, and 1 or more, in every row."""
    if isinstance(events1, float) and isinstance(events2, float):
        equal, least = events1 == events2, events1
    elif is_traced((events1, events2)):
        return []
    else:
        equal, least = bool((events1 == events2).all()), float(events1.min(initial=np.inf))
    return _methods(next(size for n, size in _NODES if least >= n)) if equal and least >= 1 else []


@functools.cache
def _methods(nodes: int) -> list[Method]:
    # One data set takes the rule for any count, so that a loop over counts compiles once.
    return [
        Method(Configured(_criterion, nodes), least_rows=2),
        Method(Configured(_criterion, _NODES[-1][1])),
    ]


def _criterion(size: int, data: Any, null: Real) -> Real:
    log_r = log(null) - data.shift()
    # Far out, S dwarfs 1/W and d is linear in log r.
    near = clamp(log_r, -40.0, 40.0)
    n, spread = data.events1, sinh_cosh(near / 2)[0] ** 2
    nodes, weights = laguerre_rule(size)
    u = jnp.asarray(nodes, float) / n
    excess = expm1(u)
    factor = jnp.sqrt(u + u / excess)
    remainder = weighted_sum(factor * log1p(excess * (1 / (1 + spread))), weights)
    return n * (log1p(spread) + magnitude(log_r - near) + remainder / weighted_sum(factor, weights))
