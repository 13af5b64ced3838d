"""What the parameter of a model of lifetimes says about the lives themselves."""

from typing import NamedTuple

from ..._numerics.types import Real


class Lives(NamedTuple):
    """What the generator `Lifetimes` gets from a model's classmethod `lives(truth, shape)`.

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


def chance_of_outliving(hazard_ratio: Real) -> Real:
    """That a unit of group 2 outlives one of group 1, given hazard 1 / hazard 2."""
    return 1 / (1 + 1 / hazard_ratio)
