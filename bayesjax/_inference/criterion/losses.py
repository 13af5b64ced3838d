"""The intrinsic loss itself, before any averaging."""

from collections.abc import Iterable

from ..._engine.arguments import as_real
from ..._engine.checks import Requirement
from ..._engine.labels.matching import by_label
from ..._engine.rowwise import rowwise
from ..._hypotheses import as_point, point_requirements
from ..._models.protocol import Model, as_model
from ..._numerics.types import ArrayLike, Real


@by_label
def intrinsic_loss(data: Model, value: ArrayLike, null: ArrayLike | None = None) -> Real:
    """The information lost by acting on `null` when the parameter is `value`.

    It is the smaller of the two Kullback–Leibler divergences between the true model and the
    nearest one with the null. Only the sizes of `data` enter it.

    Args:
        data: A model holding one data set or a batch.
        value: The parameter's true value.
        null: The value acted on. By default, the one that means no effect.

    Returns:
        The loss, in nats.

    >>> import bayesjax as bj
    >>> data = bj.NormalMean(mean=0, n=4, sigma=1)
    >>> float(bj.intrinsic_loss(data, value=1, null=0))
    2.0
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
