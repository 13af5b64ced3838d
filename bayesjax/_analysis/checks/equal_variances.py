"""Check that two normal samples have one variance, as the two-sample t-test assumes."""

from typing import Any

import numpy as np

from ..._engine.checks import broadcast_shape
from ..._models.samples import observations
from ..._numerics.types import Real
from .base import ModelCheck, refuse_tracers


class VarianceCheck(ModelCheck):
    """The first group's standard deviation over the second's."""

    sd_ratio: Real
    p_value: Real
    columns = ("sd_ratio", "p_value", "contradicted")

    def report(self) -> str:
        if np.isnan(self.p_value):
            return "Not checked: the groups are too small or constant."
        verdict = "the variances differ" if self.contradicted else "no clear difference in variance"
        return (
            f"The ratio of standard deviations is {self.sd_ratio:.3g} (p = {self.p_value:.2g}):"
            f" {verdict}."
        )


def check_equal_variances(x1: Any, x2: Any) -> VarianceCheck:
    """The two-sided F test of equal variances, with the observations on the last axis.

    It is exact for normal data. Heavy tails also set it off, and they too contradict the t-test's
    model. It runs in NumPy, and cannot be traced.

    >>> import bayesjax as bj
    >>> print(bj.check_equal_variances([1, 9, 4, 16, 12], [5, 6, 5, 7, 6]))
    The ratio of standard deviations is 7.2 (p = 0.0021): the variances differ.
    """
    refuse_tracers("check_equal_variances", x1, x2)
    x1, x2 = observations("x1", x1, least=2), observations("x2", x2, least=2)
    sd1, sd2 = (np.asarray(x, float).std(-1, ddof=1) for x in (x1, x2))
    broadcast_shape(x1=sd1, x2=sd2)
    return check_deviations(sd1, x1.shape[-1], sd2, x2.shape[-1])


def check_deviations(sd1: Real, n1: Real, sd2: Real, n2: Real) -> VarianceCheck:
    """The same test, from each group's standard deviation and size."""
    from scipy.special import fdtr, fdtrc

    with np.errstate(all="ignore"):
        ratio = np.where((n1 > 1) & (n2 > 1), np.divide(sd1, sd2), np.nan)[()]
        tails = (tail(n1 - 1, n2 - 1, ratio**2) for tail in (fdtr, fdtrc))
        return VarianceCheck(ratio, np.minimum(2 * np.minimum(*tails), 1))
