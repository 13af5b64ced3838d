"""The intrinsic loss itself, before any averaging."""

from collections.abc import Iterable
from typing import Any

from ..._engine.arguments import as_real, by_label
from ..._engine.checks import Requirement
from ..._engine.rowwise import rowwise
from ..._hypotheses import as_point, point_requirements
from ..._models.protocol import Model, as_model
from ..._numerics.types import Real


@by_label
def intrinsic_loss(data: Model, value: Any, null: Any = None) -> Real:
    """The information lost by acting on `null` when the parameter is `value`.

    It is the smaller of the two Kullback–Leibler divergences between the true model and the
    nearest one with the null. Only the sizes of `data` enter it.
    """
    as_model(data).require("loss", "intrinsic_loss")
    null = as_point("null", data.null_in_use(null), "intrinsic_loss")
    return _loss(data, as_real("value", value), null)


def _requirements(data: Model, value: Real, null: Real) -> Iterable[Requirement]:
    yield from point_requirements("value", value, data.parameter.domain)
    yield from point_requirements("null", null, data.parameter.domain)


@rowwise(requirements=_requirements)
def _loss(data: Model, value: Real, null: Real) -> Real:
    domain = data.parameter.domain
    return data.loss(domain.free(value), domain.free(null))
