"""What a model of lifetimes tells the generator `Lifetimes` about its parameter."""

from typing import NamedTuple

from ..._numerics.types import Real


class Lives(NamedTuple):
    """What a model's classmethod `lives(truth, shape)` returns, given the generator's `shape`.

    Attributes:
        means: Each group's mean life under the generator's law.
        hazards: If given, each group's hazard is then multiplied by its own of these.
        shape: If given, it replaces the generator's Weibull shape.
        weibull: Whether all this holds only for Weibull lifetimes, exponential ones included.
    """

    means: tuple[Real, ...]
    hazards: tuple[Real, ...] | None = None
    shape: Real | None = None
    weibull: bool = False
