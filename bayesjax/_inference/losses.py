"""The intrinsic loss itself, before any averaging."""

from collections.abc import Iterable
from typing import Any

from .._hypotheses import point_requirements
from .._models.protocol import Model, as_model
from .._numerics.checks import Requirement
from .._numerics.precision import as_real
from .._numerics.records import Real
from .._numerics.tasks import Task, evaluate


def intrinsic_loss(data: Model, value: Any, null: Any) -> Real:
    """The information lost by acting on `null` when the parameter is `value`.

    It is the smaller of the two Kullback–Leibler divergences between the true model and the
    nearest one with the null. Only the sizes of `data` enter it.
    """
    as_model(data).require("loss", "intrinsic_loss")
    return evaluate(_Loss(data, as_real("value", value), as_real("null", null)))


class _Loss(Task):
    data: Model
    value: Real
    null: Real

    def run(self) -> Any:
        domain = self.data.parameter.domain
        return self.data.loss(domain.free(self.value), domain.free(self.null))

    def cost(self) -> float:
        return 20

    def requirements(self) -> Iterable[Requirement]:
        for name in ("value", "null"):
            yield from point_requirements(name, getattr(self, name), self.data.parameter.domain)
