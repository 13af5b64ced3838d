"""The classical exact test, for comparison."""

import math
from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp

from .._hypotheses import as_point, as_side, point_requirements
from .._models.protocol import Model, as_model
from .._numerics.checks import Requirement
from .._numerics.elementary import at_most
from .._numerics.records import Real, static
from .._numerics.tasks import Task, evaluate


def p_value(data: Model, null: Any, alternative: str | None = None) -> Real:
    """The exact p-value of a point null: one tail, or by default twice the smaller tail.

    For the exponential ratio this is the F test. `alternative` is "greater" or "less".

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> float(bj.p_value(data, null=1))
    0.679
    """
    return evaluate(_PValue.of(data, null, alternative))


class LogPValue(Task):
    data: Model
    null: Real
    side: str | None = static()

    @classmethod
    def of(cls, data: Model, null: Any, alternative: str | None) -> Task:
        as_model(data).require("log_tails", "p_value")
        return cls(data, as_point("null", null, "p_value"), as_side("alternative", alternative))

    def run(self) -> Any:
        lower, upper = self.data.log_tails(self.data.parameter.domain.free(self.null))
        if self.side is not None:
            return lower if self.side == "less" else upper
        return at_most(jnp.minimum(lower, upper) + math.log(2), 0.0)

    def cost(self) -> float:
        return 200 * self.data.likelihood_cost

    def requirements(self) -> Iterable[Requirement]:
        yield from point_requirements("null", self.null, self.data.parameter.domain)
        yield from self.data.reference_requirements()


class _PValue(LogPValue):
    def run(self) -> Any:
        return jnp.exp(super().run())
