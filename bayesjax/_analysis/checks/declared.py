"""Run the checks that a model declares."""

from collections.abc import Callable, Sequence

from ..._models.protocol import Model
from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged
from . import (
    equal_shapes,
    equal_variances,
    exponential,
    overdispersion,
    proportional_hazards,
    weibull_law,
)
from .base import ModelCheck

# Models lie below the checks and cannot import them, so they give these names.
_BY_NAME = {
    "exponential": exponential.check_groups,
    "weibull": weibull_law.check_groups,
    "equal_shapes": equal_shapes.check_groups,
    "proportional_hazards": proportional_hazards.check_groups,
    "equal_variances": equal_variances.check_groups,
    "overdispersion": overdispersion.check_groups,
}


def run_checks(
    model: type[Model], samples: Sequence[Ragged], summaries: Sequence[Summary]
) -> list[ModelCheck]:
    """The results of those checks that the input allows. From summaries there are no samples."""
    declared = model.raw_data.checks if model.has("raw_data") else ()
    checks: list[Callable] = [_BY_NAME[x] if isinstance(x, str) else x for x in declared]
    return [found for check in checks if (found := check(samples, summaries)) is not None]
