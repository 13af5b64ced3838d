"""Check that counts vary no more than Poisson counts of one rate would."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..._engine.labels.matching import with_index
from ..._models.counts.poisson_rate import PoissonRate
from ..._models.counts.poisson_ratio import PoissonRatio
from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged, Sample
from ..._numerics.types import ArrayLike, Real
from ..samples import observed_groups
from .base import ModelCheck, refuse_tracers


class DispersionCheck(ModelCheck):
    """The variance of the counts within groups, over the variance of Poisson counts."""

    dispersion: Real
    p_value: Real
    columns = ("dispersion", "p_value", "contradicted")
    key = "dispersion_check"

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return "the counts vary more than Poisson counts do"

    def report(self) -> str:
        if np.isnan(self.p_value):
            return "Not checked: no group has two rows and two events."
        verdict = "the counts are overdispersed" if self.contradicted else "no clear overdispersion"
        return (
            f"The variance is {self.dispersion:.3g} times that of Poisson counts"
            f" (p = {self.p_value:.2g}): {verdict}."
        )


def check_overdispersion(
    x1: ArrayLike,
    x2: ArrayLike | None = None,
    *,
    exposure1: ArrayLike | None = None,
    exposure2: ArrayLike | None = None,
    unit: str | None = None,
) -> DispersionCheck:
    """Test whether counts vary more than Poisson counts with one rate in each group.

    The statistic is that of Potthoff and Whittinghill (1966), with less weight on rows that expect
    few events. For equal exposures it is the index of dispersion. Its p-value uses three exact
    moments given each group's total, and so holds for rare events too.
    It runs in NumPy, and cannot be traced.

    Args:
        x1: The counts of group 1, on the last axis.
        x2: Those of group 2, if there is one.
        exposure1: The exposure of each count of group 1. By default, 1.
        exposure2: The same for group 2.
        unit: That in which durations are read, such as "hours".

    Returns:
        The variance over that of Poisson counts, and the one-sided p-value of a ratio of 1.

    >>> import bayesjax as bj
    >>> print(bj.check_overdispersion([12, 30, 9, 25, 14]))
    The variance is 4.53 times that of Poisson counts (p = 0.0012): the counts are overdispersed.
    """
    refuse_tracers("check_overdispersion", x1, x2, exposure1, exposure2)
    if x2 is None and exposure2 is None:
        groups, index = observed_groups(PoissonRate.raw_data, x1, exposure=exposure1, unit=unit)
    else:
        named = {"exposure1": exposure1, "exposure2": exposure2, "unit": unit}
        groups, index = observed_groups(PoissonRatio.raw_data, x1, x2, **named)
    return with_index(_check(groups), index)


def check_groups(samples: Sequence[Ragged], summaries: Sequence[Summary]) -> DispersionCheck | None:
    """The check as a model declares it. It needs more than one count in some group."""
    return _check(samples) if any((each.size > 1).any() for each in samples) else None


def _check(samples: Sequence[Sample]) -> DispersionCheck:
    from scipy.special import gammaincc

    with np.errstate(all="ignore"):
        terms = zip(*map(_moments, samples), strict=True)
        excess, df, variance, third, steps = map(sum, terms)
        # The tail of a gamma law with these moments, with a continuity correction of half a step.
        # Two events in two rows have no skew, which a gamma law needs.
        scale = np.maximum(third / (2 * variance), 1e-3)
        shape = variance / scale**2
        p_value = gammaincc(shape, np.maximum(shape + (excess - steps / variance / 2) / scale, 0))
        return DispersionCheck(np.maximum(1 + excess / df, 0)[()], p_value[()])


def _moments(sample: Sample) -> np.ndarray:
    """One group's terms, which add over groups, stacked on a first axis.

    They are the statistic less its mean, the degrees of freedom, the statistic's variance and third
    central moment, and its step times its variance. Given the total, each event falls in a row with
    that row's share of the exposure, and the statistic is a U-statistic over pairs of events.
    """
    x, add, each = sample["x"], sample.total, sample.each
    exposure = sample.get("exposure", np.ones_like(x, float))
    total, share = add(x), exposure / each(add(exposure))
    # Uncapped, two events in a row of tiny exposure would make all of the statistic's variance.
    weight = 1 / np.maximum(share, each(1 / np.maximum(total, sample.size)))
    squares = (x - each(total) * share) ** 2 - x * (1 - 2 * share) - each(total) * share**2
    excess = add(weight * squares) / total

    # The kernel of a pair in rows a and b is weight·[a = b] − d[a] − d[b] + m1.
    d = weight * share
    m1, m2, m3 = (add(share * d**power) for power in (1, 2, 3))
    apart = each(m1) - 2 * d
    kernel_squared = add(d**2) - 2 * m2 + m1**2
    kernel_cubed = add(share**2 * ((weight + apart) ** 3 - apart**3)) - 2 * m3 + m1**3
    triangle = add(d**3) - 3 * m3 + 3 * m1 * m2 - m1**3

    pairs = 1 - 1 / total
    variance = 2 * pairs * kernel_squared
    third = 4 * pairs * (kernel_cubed + 2 * (total - 2) * triangle) / total
    influence = (d * (1 - share)) ** 2
    step = 2 * add(influence * weight) / add(influence) / total
    terms = np.broadcast_arrays(excess, add(d) - m1, variance, third, variance * step)
    return np.where((total > 1) & (sample.size > 1), terms, 0.0)
