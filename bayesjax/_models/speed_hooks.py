"""What a model may provide so that the verbs run faster. None of it changes a result."""

from collections.abc import Iterable
from typing import Self

from .._engine.methods import Method
from .._numerics.types import Real
from ..priors import Prior


class SpeedHooks:
    """The part of `Model` that offers shared work and quicker formulas. All of it is optional."""

    def standard(self) -> Self:
        """A data set whose posterior and loss are this one's, less `shift` on the free scale.

        It uses no arithmetic on arrays.
        """
        return self

    def shift(self) -> Real:
        """How far the posterior lies from that of `standard`, on the free scale."""
        return 0.0

    def reduced(self) -> Self:
        """A data set with the same results, in which one field stands for two or more.

        A batch in which only that field then differs is looked up in a table.
        """
        return self

    def criterion_methods(self) -> Iterable[Method]:
        """Formulas for d, the quickest first. Each is a function of `(data, null)`."""
        return ()

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        """Formulas for `log_tails` at this null. Each is a function of `(data, free)`."""
        return ()

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        """Formulas for log BF10, for a point null against one side or (None) both.

        Each is a function of `(data, null, prior, side)`.
        """
        return ()
