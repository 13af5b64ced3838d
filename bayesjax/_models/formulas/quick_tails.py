"""Quick p-values for the models whose statistic has a beta or gamma distribution."""

from collections.abc import Callable
from typing import Protocol

from ..._engine.methods import Configured, Method
from ..._numerics.distributions.tails import Tails
from ..._numerics.types import Real

# Near the mean, these depths serve counts of up to about 150 and 5,000. Further out, any count.
# Each comes with the number of rows for which it is worth compiling.
_DEPTHS = {32: 2**12, 96: 2**15}


class _HasDepth(Protocol):
    def log_tails(self, free: Real, depth: int | None = None) -> Tails: ...


def _at_depth(depth: int, data: _HasDepth, free: Real) -> Tails:
    return data.log_tails(free, depth)


def fraction_methods(tails: Callable[..., Tails] = _at_depth) -> list[Method]:
    """`tails(depth, data, free)` at each depth of the continued fraction."""
    return [
        Method(Configured(tails, n), partial=True, least_rows=rows) for n, rows in _DEPTHS.items()
    ]
