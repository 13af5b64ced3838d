"""What the checks of a model's assumptions share."""

from typing import Any

from ..._engine.precision import is_traced
from ..._inference.results import Result
from ..._numerics.types import Real

#: A model is said to be contradicted when a check's p-value is below this.
CHECK_LEVEL = 0.05


class ModelCheck(Result):
    """Each subclass has a statistic, and then its `p_value`."""

    @property
    def contradicted(self) -> Real:
        return vars(self)["p_value"] < CHECK_LEVEL


def refuse_tracers(verb: str, *arguments: Any) -> None:
    if is_traced(arguments):
        raise ValueError(f"{verb} needs concrete data: call it outside jit, vmap and grad")
