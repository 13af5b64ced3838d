"""The rate of events that arrive at random."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from ..._domains import POSITIVES
from ..._engine.checks import POSITIVE, quantity
from ..._engine.methods import Method
from ..._numerics.distributions.log_densities import gamma_location, poisson_kernel
from ..._numerics.distributions.tails import Tails, poisson_tails
from ..._numerics.elementary import at_least, exp, expm1, log, magnitude
from ..._numerics.types import Anchor, ArrayLike, Quantity, Real
from ...priors import Gamma, Prior
from ..formulas.conjugate import conjugate_methods
from ..formulas.count_laws import CountLaw, PoissonLaw
from ..formulas.quick_tails import fraction_methods
from ..protocol import COUNT, Model, Parameter, scale_prior
from ..raw.columns import EXPOSURE, Column, RawData, Summary
from ..raw.samples import Sample
from ..reporting import T_FOR_COUNTS
from ..studies import CountStudy, Totals


class PoissonRateStudy(CountStudy):
    n: Quantity = quantity(POSITIVE, "the exposure")
    unit = "units of exposure"

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        return (PoissonLaw(self.n * truth),)

    def summarise(self, totals: Totals, truth: Real) -> "PoissonRate":
        return PoissonRate.unchecked(count=totals[0], exposure=self.n)


def _summary(sample: Sample) -> Summary:
    return {"count": sample.total(sample["x"]), "exposure": sample.total_or_size("exposure")}


class PoissonRate(Model):
    """A count of events over an exposure. The parameter is the rate for one unit of exposure."""

    count: Quantity = quantity(COUNT, "the number of events")
    exposure: Quantity = quantity(POSITIVE, "the exposure, such as person-years")
    parameter = Parameter("λ", "rate per unit of exposure", POSITIVES)
    remedies = (T_FOR_COUNTS,)
    study = PoissonRateStudy
    raw_data = RawData(
        [Column("x", COUNT, whole=True), EXPOSURE], _summary, checks=("overdispersion",)
    )

    @classmethod
    def from_samples(
        cls, x: ArrayLike, *, exposure: ArrayLike | None = None, unit: str | None = None
    ) -> Self:
        """From counts.

        Args:
            x: The counts, on the last axis.
            exposure: Each count's exposure. By default, 1.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.PoissonRate.from_samples([2, 0, 5])
        >>> float(data.count)
        7.0
        """
        return super().from_samples(x, exposure=exposure, unit=unit)

    def standard(self) -> Self:
        return self.replace(exposure=np.float64(1))

    def shift(self) -> Real:
        return -log(self.exposure)

    def log_likelihood(self, free: Real) -> Real:
        return poisson_kernel(free, self.count, exposure=self.exposure)

    def location(self) -> Anchor:
        return gamma_location(self.count, self.exposure)

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def updated(self, prior: Gamma) -> Gamma:
        return prior.replace(shape=prior.shape + self.count, rate=prior.rate + self.exposure)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        return conjugate_methods(prior, Gamma, side)

    def log_reference_prior(self, free: Real) -> Real:
        return (free - self.location().centre) / 2

    def loss(self, free: Real, null: Real) -> Real:
        # The divergence from the lower rate to the higher is the smaller of the two.
        distance = magnitude(free - null)
        expected = exp(at_least(free, null) + log(self.exposure))
        return -expected * (expm1(-distance) + distance * exp(-distance))

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods()

    def log_tails(self, free: Real, depth: int | None = None) -> Tails:
        return poisson_tails(self.count, free + log(self.exposure), depth)
