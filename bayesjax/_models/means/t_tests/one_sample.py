"""Student's t-test of one sample, or of paired differences."""

from collections.abc import Iterable
from types import ModuleType
from typing import Self

import jax
import jax.numpy as jnp

from ...._domains import EFFECTS
from ...._engine.checks import (
    FINITE,
    POSITIVE,
    Requirement,
    between,
    quantity,
)
from ...._numerics.samplers import normal_pair
from ...._numerics.types import ArrayLike, PyTree, Quantity, Real
from ...protocol import LARGEST_COUNT, Parameter
from ...raw.columns import Column, RawData, Summary
from ...raw.reduction import from_summaries
from ...studies import Totals
from ..moments import ChiSquare, mean_and_sd, mean_difference
from .student import TStudy, TTest

_SAMPLE = between(2, LARGEST_COUNT)


class OneSampleTStudy(TStudy):
    n: Quantity = quantity(_SAMPLE, "the number of observations or pairs")

    def with_t(self, t: Real) -> "OneSampleT":
        return OneSampleT.unchecked(t=t, n=self.n)

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n - 1)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        mean, spread = normal_pair(key, (size,), truth.dtype)
        return mean * jnp.sqrt(self.n), mean * mean + tables(spread)

    def summarise(self, totals: Totals, truth: Real) -> TTest:
        mean = totals[0] / self.n
        return self._observed(truth + mean, totals[1] - mean * totals[0])


def _one_sample(xp: ModuleType, one: Summary, *, mu: Real = 0.0) -> Summary:
    root = xp.sqrt(one["n"])
    t = mean_difference(one, None, mu) / one["sd"] * root
    return {"t": t, "n": one["n"], "stderr": one["sd"] / root}


def _varies(one: Summary) -> Iterable[Requirement]:
    yield Requirement("x − y" if "_paired" in one else "x", None, one["sd"] != 0, "not be constant")


class OneSampleT(TTest):
    """One normal sample, or paired differences. The parameter is δ = (mean − mu) / sd.

    A null is in standard deviations. To compare with a value in the data's own units, give `mu`.

    >>> import bayesjax as bj
    >>> float(bj.bayes_factor(bj.OneSampleT(t=-4.062128, n=10), null=0).bf10)
    17.259
    """

    n: Quantity = quantity(_SAMPLE, "the number of observations or pairs")
    parameter = Parameter("δ", "mean − mu, in standard deviations", EFFECTS, no_effect=0)
    study = OneSampleTStudy
    raw_data = RawData(
        [Column("x"), Column("y", optional=True)],
        mean_and_sd,
        combine=_one_sample,
        requirements=_varies,
        least=2,
        paired=True,
    )

    @classmethod
    def from_samples(
        cls, x: ArrayLike, y: ArrayLike | None = None, *, mu: ArrayLike = 0, unit: str | None = None
    ) -> Self:
        """From one sample, or from pairs.

        Args:
            x: The observations, on the last axis.
            y: Their partners, if they are paired. Then x − y is tested.
            mu: The mean, or mean difference, at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.OneSampleT.from_samples([1, 2, 3])
        >>> float(data.t)
        3.464
        """
        return super().from_samples(x, y, mu=mu, unit=unit)

    @classmethod
    def from_summaries(
        cls,
        *,
        mean: ArrayLike,
        sd: ArrayLike,
        n: ArrayLike,
        mu: ArrayLike = 0,
        unit: str | None = None,
    ) -> Self:
        """From published summaries.

        Args:
            mean: The sample mean.
            sd: The standard deviation, with divisor n − 1.
            n: The sample size.
            mu: The mean, or mean difference, at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each element of the summaries.

        >>> import bayesjax as bj
        >>> data = bj.OneSampleT.from_summaries(mean=1, sd=2, n=16)
        >>> float(data.t)
        2.0
        """
        one = {"mean": (mean, FINITE), "sd": (sd, POSITIVE), "n": (n, _SAMPLE)}
        return from_summaries(cls, [one], {"mu": mu}, unit)

    @property
    def df(self) -> Real:
        return self.n - 1

    @property
    def effective_size(self) -> Real:
        return self.n

    def sample_size(self) -> Real:
        return self.n
