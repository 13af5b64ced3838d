"""Check that two normal samples have one variance, as the two-sample t-test assumes."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..._engine.checks import FINITE
from ..._engine.labels.matching import with_index
from ..._models.means.moments import mean_and_sd
from ..._models.raw.arguments import checked, sample_arguments
from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged, Rectangular
from ..._numerics.types import ArrayLike, Real
from .base import ModelCheck, refuse_tracers


class VarianceCheck(ModelCheck):
    """The first group's standard deviation over the second's."""

    sd_ratio: Real
    p_value: Real
    columns = ("sd_ratio", "p_value", "contradicted")
    key = "variance_check"

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return "the two groups' variances differ"

    def report(self) -> str:
        if np.isnan(self.p_value):
            return "Not checked: the groups are too small or constant."
        verdict = "the variances differ" if self.contradicted else "no clear difference in variance"
        return (
            f"The ratio of standard deviations is {self.sd_ratio:.3g} (p = {self.p_value:.2g}):"
            f" {verdict}."
        )


def check_equal_variances(
    x1: ArrayLike, x2: ArrayLike, *, unit: str | None = None
) -> VarianceCheck:
    """The two-sided F test of equal variances, with the observations on the last axis.

    It is exact for normal data. Heavy tails also set it off, and they too contradict the t-test's
    model. It runs in NumPy, and cannot be traced.

    Args:
        x1: The observations of group 1.
        x2: Those of group 2.
        unit: That in which durations are read, such as "hours".

    Returns:
        The ratio of the standard deviations, and its p-value.

    >>> import bayesjax as bj
    >>> print(bj.check_equal_variances([1, 9, 4, 16, 12], [5, 6, 5, 7, 6]))
    The ratio of standard deviations is 7.2 (p = 0.0021): the variances differ.
    """
    refuse_tracers("check_equal_variances", x1, x2)
    with sample_arguments([{"x1": x1}, {"x2": x2}], unit=unit, least=2) as (samples, _, index):
        columns = [np.asarray(checked(name, x, FINITE), float) for name, x in samples.items()]
    summaries = [mean_and_sd(Rectangular(np, {"x": x})) for x in columns]
    return with_index(_f_test(*summaries), index)


def check_groups(samples: Sequence[Ragged], summaries: Sequence[Summary]) -> VarianceCheck | None:
    """The check as a model declares it. Published summaries will do, if they have the spreads."""
    if "sd" not in summaries[0]:
        return None
    return _f_test(*summaries) if len(summaries) == 2 else _bartlett_test(summaries)


class _SeveralVariances(VarianceCheck):
    """The largest standard deviation over the smallest."""

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return "the groups' variances differ"


def _bartlett_test(summaries: Sequence[Summary]) -> VarianceCheck:
    """A group of one says nothing of its variance, and is left out."""
    from scipy.special import chdtrc

    sd, n = (np.array(np.broadcast_arrays(*(each[k] for each in summaries))) for k in ("sd", "n"))
    used, df = n > 1, n - 1
    with np.errstate(all="ignore"):
        shares = np.where(used, sd / np.max(sd * used, 0), 1.0)
        total, count = df.sum(0), used.sum(0)
        pooled = (df * shares**2).sum(0) / total
        statistic = total * np.log(pooled) - 2 * (df * np.log(shares)).sum(0)
        correction = 1 + (np.where(used, 1 / df, 0).sum(0) - 1 / total) / (3 * (count - 1))
        tail = chdtrc(count - 1, np.maximum(statistic / correction, 0))
        p_value = np.where(count > 1, tail, np.nan)
        return _SeveralVariances(1 / shares.min(0), p_value[()])


def _f_test(one: Summary, two: Summary) -> VarianceCheck:
    from scipy.special import fdtr, fdtrc

    (sd1, n1), (sd2, n2) = ((each["sd"], each["n"]) for each in (one, two))
    with np.errstate(all="ignore"):
        ratio = np.where((n1 > 1) & (n2 > 1), np.divide(sd1, sd2), np.nan)[()]
        tails = (tail(n1 - 1, n2 - 1, ratio**2) for tail in (fdtr, fdtrc))
        return VarianceCheck(ratio, np.minimum(2 * np.minimum(*tails), 1))
