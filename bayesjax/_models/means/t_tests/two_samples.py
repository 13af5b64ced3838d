"""Student's t-test of two samples with equal variances."""

from collections.abc import Iterable
from types import ModuleType
from typing import Self

import jax
import jax.numpy as jnp

from ...._engine.checks import (
    FINITE,
    NON_NEGATIVE,
    Requirement,
    between,
    quantity,
)
from ...._numerics.samplers import normal_pair
from ...._numerics.types import ArrayLike, PyTree, Quantity, Real
from ...protocol import LARGEST_COUNT
from ...raw.columns import Column, RawData, Summary
from ...raw.reduction import from_summaries
from ...reporting import WELCH
from ...studies import Totals
from ..moments import ChiSquare, mean_and_sd, mean_difference
from .standardised_effect import TWO_GROUP_EFFECT
from .student import TStudy, TTest

_GROUP = between(1, LARGEST_COUNT)


def _enough(name: str, total: Real) -> Requirement:
    return Requirement(name, total, total >= 3, "be at least 3 observations")


class TwoSampleTStudy(TStudy):
    n: Quantity = quantity(_GROUP, "the size of group 1")
    n2: Quantity = quantity(_GROUP, "the size of group 2")

    def constraints(self) -> Iterable[Requirement]:
        yield _enough("n + n2", self.n + self.n2)

    def with_t(self, t: Real) -> "TwoSampleT":
        return TwoSampleT.unchecked(t=t, n1=self.n, n2=self.n2)

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n + self.n2 - 2)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        first, second = normal_pair(jax.random.fold_in(key, 0), (size,), truth.dtype)
        within = tables(normal_pair(jax.random.fold_in(key, 1), (size,), truth.dtype)[0])
        return first * jnp.sqrt(self.n), second * jnp.sqrt(self.n2), first**2 + second**2 + within

    def summarise(self, totals: Totals, truth: Real) -> TTest:
        mean1, mean2 = totals[0] / self.n, totals[1] / self.n2
        between_groups = mean1 * totals[0] + mean2 * totals[1]
        return self._observed(truth + mean1 - mean2, totals[2] - between_groups)


def _two_samples(xp: ModuleType, one: Summary, two: Summary, *, mu: Real = 0.0) -> Summary:
    n1, n2 = one["n"], two["n"]
    length = xp.hypot(one["sd"] * xp.sqrt(n1 - 1), two["sd"] * xp.sqrt(n2 - 1))
    weight = xp.sqrt((n1 + n2 - 2) * n1 * n2 / (n1 + n2))
    t = mean_difference(one, two, mu) / length * weight
    return {"t": t, "n1": n1, "n2": n2, "stderr": length / weight}


def _either_varies(one: Summary, two: Summary) -> Iterable[Requirement]:
    yield _enough("n1 + n2", one["n"] + two["n"])
    first, second = ((each["sd"] != 0) & (each["n"] > 1) for each in (one, two))
    yield Requirement("the two groups", None, first | second, "not both be constant")


class TwoSampleT(TTest):
    """Two normal samples of equal variance. The parameter is δ = (mean 1 − mean 2 − mu) / sd.

    `t` is Student's statistic with the pooled variance, not Welch's.

    >>> import bayesjax as bj
    >>> data = bj.TwoSampleT.from_summaries(mean1=6.2, sd1=0.8, n1=20, mean2=5.4, sd2=0.7, n2=20)
    >>> float(bj.bayes_factor(data, null=0, alternative="greater").bf10)
    39.3
    """

    n1: Quantity = quantity(_GROUP, "the size of group 1")
    n2: Quantity = quantity(_GROUP, "the size of group 2")
    remedies = (WELCH,)
    for_more_groups = "OneWayAnova"
    parameter = TWO_GROUP_EFFECT
    study = TwoSampleTStudy
    raw_data = RawData(
        [Column("x")],
        mean_and_sd,
        groups=2,
        combine=_two_samples,
        requirements=_either_varies,
        checks=("equal_variances",),
    )

    @classmethod
    def from_samples(
        cls, x1: ArrayLike, x2: ArrayLike, *, mu: ArrayLike = 0, unit: str | None = None
    ) -> Self:
        """From two independent samples.

        Args:
            x1: The observations of group 1, on the last axis.
            x2: Those of group 2.
            mu: The difference of means at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.TwoSampleT.from_samples([1, 2, 3], [2, 4, 6, 8])
        >>> float(data.n2)
        4.0
        """
        return super().from_samples(x1, x2, mu=mu, unit=unit)

    @classmethod
    def from_summaries(
        cls,
        *,
        mean1: ArrayLike,
        sd1: ArrayLike,
        n1: ArrayLike,
        mean2: ArrayLike,
        sd2: ArrayLike,
        n2: ArrayLike,
        mu: ArrayLike = 0,
        unit: str | None = None,
    ) -> Self:
        """From each group's published summaries.

        Args:
            mean1: Group 1's mean.
            sd1: Its standard deviation, with divisor n − 1.
            n1: Its size.
            mean2: Group 2's mean.
            sd2: Its standard deviation.
            n2: Its size.
            mu: The difference of means at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each element of the summaries.

        >>> import bayesjax as bj
        >>> data = bj.TwoSampleT.from_summaries(mean1=1, sd1=2, n1=8, mean2=3, sd2=2, n2=8)
        >>> float(data.n2)
        8.0
        """
        one = {"mean1": (mean1, FINITE), "sd1": (sd1, NON_NEGATIVE), "n1": (n1, _GROUP)}
        two = {"mean2": (mean2, FINITE), "sd2": (sd2, NON_NEGATIVE), "n2": (n2, _GROUP)}
        return from_summaries(cls, [one, two], {"mu": mu}, unit)

    def constraints(self) -> Iterable[Requirement]:
        yield _enough("n1 + n2", self.n1 + self.n2)

    @property
    def df(self) -> Real:
        return self.n1 + self.n2 - 2

    @property
    def effective_size(self) -> Real:
        return self.n1 * self.n2 / (self.n1 + self.n2)

    def sample_size(self) -> Real:
        return self.n1 + self.n2
