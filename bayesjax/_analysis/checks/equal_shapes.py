"""Check that two groups of Weibull lifetimes have one shape, as `WeibullRatio` assumes."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np

from ..._engine.labels.matching import with_index
from ..._models.lifetimes.weibull.ratio import WeibullRatio
from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged
from ..._numerics.types import ArrayLike, Real
from ..samples import as_ragged, observed_groups
from .base import ModelCheck, chi_squared_tail, refuse_tracers
from .weibull_fit import BARTLETT, FEWEST_FAILURES, fit_weibull

# As `BARTLETT`, for r failures in two groups with one shape: about 1 + 4/(r − 2).
_POOLED_BARTLETT = 4.0


class ShapeCheck(ModelCheck):
    """The Weibull shape that fits each group best."""

    shape1: Real
    shape2: Real
    p_value: Real
    columns = ("shape1", "shape2", "p_value", "contradicted")
    key = "shape_check"

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return "the two groups' Weibull shapes differ"

    def report(self) -> str:
        if np.isnan(self.p_value):
            return f"Not checked: a group has under {FEWEST_FAILURES} failures, or no finite shape."
        verdict = "they differ" if self.contradicted else "no clear difference"
        return (
            f"The Weibull shapes are {self.shape1:.3g} and {self.shape2:.3g}"
            f" (p = {self.p_value:.2g}): {verdict}."
        )


def check_equal_shapes(
    x1: ArrayLike,
    x2: ArrayLike,
    event1: ArrayLike | None = None,
    event2: ArrayLike | None = None,
    *,
    unit: str | None = None,
) -> ShapeCheck:
    """Fit a Weibull law to each group, and test whether their shapes are equal.

    The test is the likelihood ratio's, with a Bartlett correction for few failures. Times of zero
    are left out. If a group has fewer than three failures, or leaves its shape unbounded, the
    p-value is NaN. It runs in NumPy, and cannot be traced.

    Args:
        x1: The lifetimes of group 1, on the last axis.
        x2: Those of group 2.
        event1: 1 for a failure and 0 for a censored time.
        event2: The same for group 2.
        unit: That in which durations are read, such as "hours".

    Returns:
        The two shapes, and the p-value of their being equal.

    >>> import bayesjax as bj
    >>> print(bj.check_equal_shapes([96, 99, 100, 103, 104, 108], [12, 45, 80, 150, 310]))
    The Weibull shapes are 27.9 and 1.08 (p = 4e-06): they differ.
    """
    refuse_tracers("check_equal_shapes", x1, x2, event1, event2)
    named = {"event1": event1, "event2": event2, "unit": unit}
    groups, index = observed_groups(WeibullRatio.raw_data, x1, x2, **named)
    samples, shape = as_ragged(*groups)
    return with_index(jax.tree.map(lambda x: x.reshape(shape)[()], _check(*samples)), index)


def check_groups(samples: Sequence[Ragged], summaries: Sequence[Summary]) -> ShapeCheck | None:
    """The check as a model declares it. It needs the lifetimes themselves."""
    return _check(*samples) if samples else None


def _check(one: Ragged, two: Ragged) -> ShapeCheck:
    count = one.count
    times = np.concatenate([one["x"], two["x"]])
    failed = np.concatenate([each.get("event", np.ones(len(each.owner))) for each in (one, two)])
    owner = np.concatenate([one.owner, two.owner + count])
    with np.errstate(all="ignore"):
        apart = fit_weibull(times, failed, owner, 2 * count)
        failures, shapes, ratios = (each.reshape(2, count) for each in apart)
        together = fit_weibull(times, failed, owner, count, groups=2)
        # Both ratios are against a shape of 1, which cancels.
        ratio = np.maximum(ratios.sum(0) - together.ratio, 0)
        mean = 1 + (BARTLETT / (failures - 1)).sum(0) - _POOLED_BARTLETT / (together.failures - 2)
        p_value = np.where(np.isfinite(shapes).all(0), chi_squared_tail(ratio / mean), np.nan)
    return ShapeCheck(shapes[0], shapes[1], p_value)
