"""The ratio of two exponential means (Kang, Kim and Lee, 2006)."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ..._domains import POSITIVES
from ..._engine.checks import POSITIVE, quantity
from ..._engine.methods import Method
from ..._engine.precision import is_traced
from ..._numerics.distributions.log_densities import (
    bernoulli_cumulant,
    beta_location,
    binomial_kernel,
    logit_beta_log_density,
)
from ..._numerics.distributions.tails import Tails, beta_tails
from ..._numerics.elementary import log, log_ratio, magnitude
from ..._numerics.samplers import GammaQuantile, normal_pair
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Prior
from ..counts.poisson_ratio import PoissonRatio
from ..protocol import COUNT, SAMPLE_SIZE, Parameter, scale_prior
from ..reporting import COX_RATIO, EACH_SHAPE, LASTS_LONGER, WEIBULL_RATIO
from ..studies import ScalarStudy, Totals
from .equal_counts import equal_counts_methods
from .equal_counts_polynomial import BY_POLYNOMIAL
from .fixed_time import FIXED_FAILURES
from .life_test import LifeTest
from .lives import Lives, chance_of_outliving
from .time_on_test import LIFETIMES
from .unequal_counts import unequal_counts_methods

_ONE = np.float64(1)


class ExponentialRatioStudy(ScalarStudy):
    """Each group runs until a fixed number of failures. Group 1 has mean life 1."""

    n2: Quantity = quantity(SAMPLE_SIZE, "the failures in group 2")
    unit = "failures"

    def tables(self) -> PyTree:
        return GammaQuantile.fit(float(self.n)), GammaQuantile.fit(float(self.n2))

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        first, second = normal_pair(key, (size,), truth.dtype)
        return tables[0](first), truth * tables[1](second)

    def summarise(self, totals: Totals, truth: Real) -> "ExponentialRatio":
        return ExponentialRatio.unchecked(
            events1=self.n, time1=totals[0], events2=self.n2, time2=totals[1]
        )

    def statistic(self, data: "ExponentialRatio") -> Real:
        return data.shift()

    def data(self, statistic: Real) -> "ExponentialRatio":
        return self.summarise((jnp.exp(-statistic / 2), jnp.exp(statistic / 2)), np.nan)

    def location(self, free: Real) -> Anchor:
        centre, scale = beta_location(self.n2, self.n)
        return Anchor(free + centre, scale)

    def specialised(self) -> ScalarStudy:
        equal = not is_traced(self) and np.all(self.n == self.n2)
        return _EqualFailures.unchecked(n=self.n, n2=self.n2) if equal else self


class _EqualFailures(ExponentialRatioStudy):
    """Its data hold one count twice, so the formula for equal counts serves even in a kernel."""

    def summarise(self, totals: Totals, truth: Real) -> "ExponentialRatio":
        return super().summarise(totals, truth).replace(events2=self.n)


class ExponentialRatio(LifeTest):
    """Two groups of exponential lifetimes. The parameter is η = mean 2 / mean 1.

    That is also hazard 1 / hazard 2, so a large η means that group 2 lives longer. With censoring,
    the counts are failures and the times are total times on test.

    `fixed_time` is true for a row whose test did not stop at a failure. Its d, estimate, compatible
    range and p-value are then those of `PoissonRatio`. Bayes factors do not depend on it.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> float(bj.brc(data, null=1).statistic)
    0.5952
    """

    events1: Quantity = quantity(COUNT, "the number of failures in group 1")
    time1: Quantity = quantity(POSITIVE, "the total time on test in group 1")
    events2: Quantity = quantity(COUNT, "the number of failures in group 2")
    time2: Quantity = quantity(POSITIVE, "the total time on test in group 2")
    fixed_time: Real = FIXED_FAILURES
    counts = ("events1", "events2")
    remedies = WEIBULL_RATIO, COX_RATIO, EACH_SHAPE
    for_more_groups = "ExponentialGroups"
    parameter = Parameter("η", "mean of {1} / mean of {0}", POSITIVES, 1, chance_of_outliving)
    wording = LASTS_LONGER
    study = ExponentialRatioStudy
    raw_data = dataclasses.replace(LIFETIMES, groups=2)
    training_size = 2

    @classmethod
    def from_samples(
        cls,
        x1: ArrayLike,
        x2: ArrayLike,
        *,
        event1: ArrayLike | None = None,
        event2: ArrayLike | None = None,
        entry1: ArrayLike | None = None,
        entry2: ArrayLike | None = None,
        shifted: bool = False,
        fixed_time: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Self:
        """From the lifetimes of two groups.

        Args:
            x1: The lifetimes of group 1, on the last axis.
            x2: Those of group 2.
            event1: For group 1, 1 for a failure and 0 for a censored time.
            event2: The same for group 2.
            entry1: For group 1, the age at which each unit came under observation, if late.
            entry2: The same for group 2.
            shifted: For lifetimes with an unknown threshold. Each group's times are measured from
                its first failure, which is then not counted.
            fixed_time: Whether the test stopped at a set time. By default it is true for each data
                set in which some censored time differs from the last failure time of its group.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.ExponentialRatio.from_samples([3, 5], [8, 20, 9])
        >>> float(data.time2)
        37.0
        """
        options = {"shifted": bool(shifted), "fixed_time": fixed_time, "unit": unit}
        columns = {"event1": event1, "event2": event2, "entry1": entry1, "entry2": entry2}
        return super().from_samples(x1, x2, **columns, **options)

    @classmethod
    def lives(cls, truth: Real, shape: Real | None) -> Lives:
        """A ratio leaves the unit open, so group 1's mean life is 1."""
        return Lives((1 + 0 * truth, truth))

    def standard(self) -> Self:
        return self.replace(time1=_ONE, time2=_ONE)

    def shift(self) -> Real:
        return log_ratio(self.time2, self.time1)

    def log_likelihood(self, free: Real) -> Real:
        return binomial_kernel(free - self.shift(), self.events1, self.events2)

    def location(self) -> Anchor:
        centre, scale = beta_location(self.events1, self.events2)
        return Anchor(centre + self.shift(), scale)

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def sample_size(self) -> Real:
        return self.events1 + self.events2

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        a, b = fraction * self.events1, fraction * self.events2
        return logit_beta_log_density(free - self.shift(), a, b)

    def log_likelihood_maximum(self) -> Real:
        return binomial_kernel(log(self.events1 / self.events2), self.events1, self.events2)

    def _poisson(self) -> PoissonRatio:
        return PoissonRatio.unchecked(
            count1=self.events1, exposure1=self.time1, count2=self.events2, exposure2=self.time2
        )

    def kinks(self, null: Real) -> list[Real]:
        return [null] if self._all_fixed_failures() else self._poisson().kinks(null)

    def _loss_at_fixed_failures(self, free: Real, null: Real) -> Real:
        total = self.sample_size()
        share = jnp.minimum(self.events1, self.events2) / total
        return total * bernoulli_cumulant(share, 0.0, -magnitude(free - null))

    def reduced(self) -> Self:
        return self.replace(time1=_ONE, time2=self.time2 / self.time1)

    def criterion_methods(self) -> Iterable[Method]:
        if not self._all_fixed_failures():
            return ()
        counts = self.events1, self.events2
        if equal := equal_counts_methods(*counts):
            return equal if isinstance(self.events1, float) else [BY_POLYNOMIAL, *equal]
        return unequal_counts_methods(*counts)

    def _log_tails_at_fixed_failures(self, free: Real, depth: int | None) -> Tails:
        return beta_tails(self.shift() - free, self.events2, self.events1, depth)
