"""The ratio of two Poisson rates, judged given the total count."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np

from ..._domains import POSITIVES
from ..._engine.checks import POSITIVE, quantity
from ..._engine.methods import Method
from ..._numerics.distributions.log_densities import beta_location, binomial_kernel
from ..._numerics.distributions.tails import Tails, binomial_tails
from ..._numerics.elementary import at_least, log_ratio
from ..._numerics.types import Anchor, ArrayLike, Quantity, Real
from ...priors import Prior
from ..formulas.count_laws import CountLaw, PoissonLaw
from ..formulas.quick_tails import fraction_methods
from ..protocol import COUNT, Model, Parameter, scale_prior
from ..reporting import WELCH_FOR_COUNTS, Wording
from ..studies import CountStudy, Totals
from .binomial import Binomial
from .poisson_rate import PoissonRate


class PoissonRatioStudy(CountStudy):
    n: Quantity = quantity(POSITIVE, "the exposure of group 1")
    n2: Quantity = quantity(POSITIVE, "the exposure of group 2")
    baseline: Quantity = quantity(POSITIVE, "the rate in group 2, per unit of exposure")
    unit = "units of exposure"

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        return PoissonLaw(self.n * self.baseline * truth), PoissonLaw(self.n2 * self.baseline)

    def summarise(self, totals: Totals, truth: Real) -> "PoissonRatio":
        return PoissonRatio.unchecked(
            count1=totals[0], exposure1=self.n, count2=totals[1], exposure2=self.n2
        )


class PoissonRatio(Model):
    """Counts of events in two groups. The parameter is φ = rate 1 / rate 2.

    Given the total, the first count is binomial with odds φ·exposure1/exposure2, whatever the
    rates themselves are. Every verb works on that law.

    >>> import bayesjax as bj
    >>> data = bj.PoissonRatio(count1=30, exposure1=10, count2=14, exposure2=20)
    >>> float(bj.brc(data, null=2).statistic)
    3.325
    """

    count1: Quantity = quantity(COUNT, "the number of events in group 1")
    exposure1: Quantity = quantity(POSITIVE, "the exposure of group 1, such as person-years")
    count2: Quantity = quantity(COUNT, "the number of events in group 2")
    exposure2: Quantity = quantity(POSITIVE, "the exposure of group 2")
    parameter = Parameter("φ", "rate of {0} / rate of {1}", POSITIVES, no_effect=1)
    remedies = (WELCH_FOR_COUNTS,)
    wording = Wording(comparison="{more} has {size} times the rate of {less}")
    study = PoissonRatioStudy
    raw_data = dataclasses.replace(PoissonRate.raw_data, groups=2)

    @classmethod
    def from_samples(
        cls,
        x1: ArrayLike,
        x2: ArrayLike,
        *,
        exposure1: ArrayLike | None = None,
        exposure2: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Self:
        """From the counts of two groups.

        Args:
            x1: The counts of group 1, on the last axis.
            x2: Those of group 2.
            exposure1: The exposure of each count of group 1. By default, 1.
            exposure2: The same for group 2.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.PoissonRatio.from_samples([2, 0, 5], [4, 6])
        >>> float(data.exposure2)
        2.0
        """
        return super().from_samples(x1, x2, exposure1=exposure1, exposure2=exposure2, unit=unit)

    def _conditional(self) -> Binomial:
        return Binomial.unchecked(successes=self.count1, trials=self.count1 + self.count2)

    def _logit(self, free: Real) -> Real:
        return free - self.shift()

    def standard(self) -> Self:
        return self.replace(exposure1=np.float64(1), exposure2=np.float64(1))

    def reduced(self) -> Self:
        return self.replace(exposure1=np.float64(1), exposure2=self.exposure2 / self.exposure1)

    def shift(self) -> Real:
        return log_ratio(self.exposure2, self.exposure1)

    def log_likelihood(self, free: Real) -> Real:
        return binomial_kernel(self._logit(free), self.count1, self.count2)

    def location(self) -> Anchor:
        centre, scale = beta_location(self.count1, self.count2)
        return Anchor(centre + self.shift(), scale)

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def sample_size(self) -> Real:
        # With no events there is no evidence, and this makes those Bayes factors 1.
        return at_least(self.count1 + self.count2, 1.0)

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        return self._conditional().log_tempered_posterior(self._logit(free), fraction)

    def log_likelihood_maximum(self) -> Real:
        return self._conditional().log_likelihood_maximum()

    def log_reference_prior(self, free: Real) -> Real:
        return self._conditional().log_reference_prior(self._logit(free))

    def loss(self, free: Real, null: Real) -> Real:
        return self._conditional().loss(self._logit(free), self._logit(null))

    def kinks(self, null: Real) -> list[Real]:
        return [null, 2 * self.shift() - null]

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods()

    def log_tails(self, free: Real, depth: int | None = None) -> Tails:
        return binomial_tails(self.count1, self.count2, self._logit(free), depth)
