"""What the checks of a model's assumptions share."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ..._engine.precision import is_traced
from ..._inference.results import Result
from ..._numerics.types import Real

#: A model is said to be contradicted when a check's p-value is below this.
CHECK_LEVEL = 0.05


class ModelCheck(Result):
    """Each subclass has a statistic, and then its `p_value`."""

    #: Its name in JSON and CSV output.
    key: ClassVar[str] = "model_check"
    #: Whether it has a result for each group, on the last axis, and not one for each data set.
    by_group: ClassVar[bool] = False
    #: The statistics that a table of many data sets shows for each group.
    tabulated: ClassVar[tuple[str, ...]] = ()
    #: Whether groups that do not differ meet the assumption, so that a difference that was found
    #: stands even if the check fails.
    holds_with_no_effect: ClassVar[bool] = False

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        """What is wrong, given the results that contradict the model under their groups' names."""
        return "a check of its assumptions fails"

    @property
    def contradicted(self) -> Real:
        return vars(self)["p_value"] < CHECK_LEVEL


def chi_squared_tail(statistic: Real) -> Real:
    """The upper tail of χ² on one degree of freedom, without the wait for SciPy to load."""
    return np.vectorize(math.erfc, [float])(np.sqrt(statistic / 2))[()]


def refuse_tracers(verb: str, *arguments: object) -> None:
    if is_traced(arguments):
        raise ValueError(f"{verb} needs concrete data: call it outside jit, vmap and grad")
