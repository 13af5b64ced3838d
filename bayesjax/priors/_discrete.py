"""A prior on a finite set of values."""

from collections.abc import Iterable

import numpy as np

from .._engine.checks import FINITE, NON_NEGATIVE, Requirement, enforce
from .._engine.precision import is_traced, to_host
from .._engine.records import Shared
from .._numerics.types import Quantity, Real
from ._base import Prior


class Discrete(Prior):
    """Mass on each of `values`, in proportion to `weights`. Both are lists, shared by a batch."""

    values: Quantity
    weights: Quantity

    def __post_init__(self) -> None:
        values = FINITE.accept("values", self.values)
        weights = NON_NEGATIVE.accept("weights", self.weights)
        if values.ndim != 1 or not values.size or weights.shape != values.shape:
            raise ValueError(
                "values and weights must be two lists of one length,"
                f" but have shapes {values.shape} and {weights.shape}"
            )
        self.__dict__.update(values=values, weights=weights)
        if not is_traced(weights):
            enforce(to_host(self).constraints())

    def constraints(self) -> Iterable[Requirement]:
        usable = (self.weights >= 0).all() & (self.weights.sum() > 0)
        yield Requirement("weights", None, usable, "give the prior some mass")

    def support(self) -> tuple[Real, Real]:
        return self.values.min(), self.values.max()

    def __str__(self) -> str:
        return f"Discrete({np.size(self.values)} values)"


class PointMasses(Prior):
    """A `Discrete` prior as the verbs hold it: its lists are not axes of the batch."""

    table: Shared

    def constraints(self) -> Iterable[Requirement]:
        return self.table.value.constraints()

    def log_factors(self, values: Real) -> Real:
        """What earlier data add to the log weights of these values."""
        return 0.0

    def __str__(self) -> str:
        return str(self.table.value)
