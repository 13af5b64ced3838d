"""The ratio of two normal variances, which is the exponential ratio in other terms."""

from collections.abc import Iterable
from types import ModuleType
from typing import Self

import jax.numpy as jnp
import numpy as np

from ..._domains import POSITIVES
from ..._engine.checks import POSITIVE, quantity
from ..._engine.methods import Method, RowFunction
from ..._numerics.distributions.log_densities import beta_location
from ..._numerics.distributions.tails import Tails
from ..._numerics.elementary import log, log_ratio
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Prior
from ..formulas.quick_tails import fraction_methods
from ..lifetimes.exponential_ratio import ExponentialRatio
from ..protocol import Model, Parameter, scale_prior
from ..raw.columns import Column, RawData, Summary
from ..reporting import Wording
from ..studies import ScalarStudy, Totals
from .moments import both_vary, mean_and_sd
from .two_spreads import GROUP_SIZE, TwoSpreadsStudy

_ONE = np.float64(1)


class VarianceRatioStudy(TwoSpreadsStudy, ScalarStudy):
    def _with_sds(self, sd1: Real, sd2: Real) -> "VarianceRatio":
        return VarianceRatio.unchecked(sd1=sd1, n1=self.n, sd2=sd2, n2=self.n2)

    def summarise(self, totals: Totals, truth: Real) -> "VarianceRatio":
        (_, sd1), (_, sd2) = self.noise(totals)
        return self._with_sds(sd1 * jnp.sqrt(truth), sd2)

    def statistic(self, data: "VarianceRatio") -> Real:
        return data.shift()

    def data(self, statistic: Real) -> "VarianceRatio":
        return self._with_sds(jnp.exp(statistic / 4), jnp.exp(-statistic / 4))

    def location(self, free: Real) -> Anchor:
        one, two = (self.n - 1) / 2, (self.n2 - 1) / 2
        centre, scale = beta_location(one, two)
        return Anchor(free + centre - log(one / two), scale)


def _spreads(xp: ModuleType, one: Summary, two: Summary) -> Summary:
    return {"sd1": one["sd"], "n1": one["n"], "sd2": two["sd"], "n2": two["n"]}


class VarianceRatio(Model):
    """Two normal samples. The parameter is variance 1 / variance 2, and the p-value the F test's.

    A sum of squares is a total time on test with half a failure for each degree of freedom, so
    every result is that of `ExponentialRatio`. It is sensitive to tails that are not normal.

    >>> import bayesjax as bj
    >>> float(bj.brc(bj.VarianceRatio(sd1=4, n1=8, sd2=0.9, n2=60)).statistic)
    7.41
    """

    sd1: Quantity = quantity(POSITIVE, "the standard deviation of group 1, with divisor n − 1")
    n1: Quantity = quantity(GROUP_SIZE, "the size of group 1")
    sd2: Quantity = quantity(POSITIVE, "the standard deviation of group 2, with divisor n − 1")
    n2: Quantity = quantity(GROUP_SIZE, "the size of group 2")
    classical_test = "F test"
    parameter = Parameter("φ", "variance of {0} / variance of {1}", POSITIVES, no_effect=1)
    wording = Wording(comparison="{more} has {size} times the variance of {less}")
    study = VarianceRatioStudy
    raw_data = RawData(
        [Column("x")], mean_and_sd, groups=2, combine=_spreads, requirements=both_vary, least=2
    )
    training_size = ExponentialRatio.training_size

    @classmethod
    def from_samples(cls, x1: ArrayLike, x2: ArrayLike, *, unit: str | None = None) -> Self:
        """From two independent samples.

        Args:
            x1: Group 1's observations, on the last axis.
            x2: Group 2's observations.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> float(VarianceRatio.from_samples([1, 3, 5], [2, 3, 4]).sd1)
        2.0
        """
        return super().from_samples(x1, x2, unit=unit)

    def _lifetimes(self) -> ExponentialRatio:
        # Both times are divided by sd1·sd2, which keeps the squares from overflowing.
        events1, events2, ratio = (self.n2 - 1) / 2, (self.n1 - 1) / 2, self.sd1 / self.sd2
        return ExponentialRatio.unchecked(
            events1=events1, time1=events1 / ratio, events2=events2, time2=events2 * ratio
        )

    def standard(self) -> Self:
        return self.replace(sd1=_ONE, sd2=_ONE)

    def shift(self) -> Real:
        return 2 * log_ratio(self.sd1, self.sd2)

    def reduced(self) -> Self:
        return self.replace(sd1=self.sd1 / self.sd2, sd2=_ONE)

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def log_likelihood(self, free: Real) -> Real:
        return self._lifetimes().log_likelihood(free)

    def location(self) -> Anchor:
        return self._lifetimes().location()

    def sample_size(self) -> Real:
        return self._lifetimes().sample_size()

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        return self._lifetimes().log_tempered_posterior(free, fraction)

    def log_likelihood_maximum(self) -> Real:
        return self._lifetimes().log_likelihood_maximum()

    def loss(self, free: Real, null: Real) -> Real:
        return self._lifetimes().loss(free, null)

    def criterion_methods(self) -> Iterable[Method]:
        methods = self.standard()._lifetimes().criterion_methods()
        return [each.within(_of_lifetimes) for each in methods]

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods()

    def log_tails(self, free: Real, depth: int | None = None) -> Tails:
        return self._lifetimes().log_tails(free, depth)


def _of_lifetimes(formula: RowFunction, data: VarianceRatio, null: Real) -> PyTree:
    return formula(data._lifetimes(), null)
