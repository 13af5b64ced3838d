"""A prior from a user's own log density."""

import math
from collections.abc import Callable, Iterable

from .._engine.arguments import as_real
from .._engine.checks import EXTENDED, FINITE, POSITIVE, Requirement, quantity
from .._engine.records import static
from .._numerics.types import ArrayLike, PyTree, Quantity, Real
from ._base import Prior


class Density(Prior):
    """Any prior, from its log density, which need not be normalised.

    `log_density(x, *params)` is a pure `jax.numpy` function, and what varies goes in `params`.
    It is searched for peaks, spikes and steps once, on a grid of half a million points and at the
    zeros of its own comparisons and differences. Every integral is then refined until two node
    counts agree, and it is an error if they never do.

    Args:
        log_density: The log density at one number.
        low: The lower end of the support.
        high: The upper end of the support.
        params: Numbers that broadcast against the data, and can be differentiated.
        loc: A place where there is mass, for a spike that the search cannot find.
        scale: The width of the mass at `loc`.
        normalised: Whether the density integrates to 1. Any other integral is then an error.

    >>> import bayesjax as bj
    >>> prior = bj.priors.Density(lambda x: -x, low=0, normalised=True)
    >>> float(bj.prior_odds(prior, bj.Interval(0, 1)).odds01)
    1.718
    """

    log_density: Callable[..., Real] = static()
    low: Quantity = quantity(EXTENDED, "the lower end of the support", default=-math.inf)
    high: Quantity = quantity(EXTENDED, "the upper end of the support", default=math.inf)
    params: PyTree = ()
    loc: ArrayLike | None = None
    scale: ArrayLike | None = None
    normalised: bool = static(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.log_density):
            raise ValueError(f"log_density must be a function, but is {self.log_density!r:.60}")
        params = self.params if isinstance(self.params, tuple | list) else (self.params,)
        self.__dict__.update(
            params=tuple(as_real("params", value) for value in params),
            loc=None if self.loc is None else FINITE.accept("loc", self.loc),
            scale=None if self.scale is None else POSITIVE.accept("scale", self.scale),
        )

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("high", self.high, self.high > self.low, "be above the prior's low")

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def __str__(self) -> str:
        return f"Density({getattr(self.log_density, '__name__', 'a function')})"
