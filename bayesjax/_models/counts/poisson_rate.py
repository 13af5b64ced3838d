"""The rate of events that arrive at random."""

from collections.abc import Iterable
from typing import Any, Self

import jax.numpy as jnp
import numpy as np

from ..._domains import POSITIVES
from ..._engine.checks import POSITIVE, quantity
from ..._engine.methods import Method
from ..._engine.precision import apply
from ..._numerics.distributions.log_densities import gamma_location, poisson_kernel
from ..._numerics.distributions.tails import Tails, gamma_tails
from ..._numerics.elementary import at_least, exp, expm1, log, magnitude
from ..._numerics.types import Anchor, Real
from ...priors import Prior
from ...priors._families import Gamma
from ..conjugate import conjugate_methods
from ..count_laws import CountLaw, PoissonLaw
from ..protocol import COUNT, Model, Parameter, scale_prior
from ..samples import observations, paired
from ..studies import CountStudy, Totals


class PoissonRateStudy(CountStudy):
    n: Real = quantity(POSITIVE, "the exposure")
    unit = "units of exposure"

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        return (PoissonLaw(self.n * truth),)

    def summarise(self, totals: Totals, truth: Real) -> "PoissonRate":
        return PoissonRate.unchecked(count=totals[0], exposure=self.n)


def count_and_exposure(suffix: str, counts: Any, exposures: Any) -> tuple[Real, Real]:
    """The totals of raw counts, each of one unit of exposure unless `exposures` says otherwise."""
    counts = observations(f"x{suffix}", counts, COUNT, whole=True)
    total = apply(lambda _, x: x.sum(-1), counts)
    if exposures is None:
        return total, counts.shape[-1]
    exposures = observations(f"exposure{suffix}", exposures, POSITIVE)
    paired(**{f"x{suffix}": counts, f"exposure{suffix}": exposures})
    return total, apply(lambda _, x: x.sum(-1), exposures)


class PoissonRate(Model):
    """A count of events over an exposure. The parameter is the rate for one unit of exposure."""

    count: Real = quantity(COUNT, "the number of events")
    exposure: Real = quantity(POSITIVE, "the exposure, such as person-years")
    parameter = Parameter("λ", "rate per unit of exposure", POSITIVES)
    study = PoissonRateStudy

    @classmethod
    def from_samples(cls, x: Any, *, exposure: Any = None) -> Self:
        """From counts, each over one unit of exposure unless `exposure` lists their own."""
        count, total = count_and_exposure("", x, exposure)
        return cls(count=count, exposure=total)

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

    def updated(self, prior: Any) -> Prior:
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

    def log_tails(self, free: Real) -> Tails:
        log_mean, some = free + log(self.exposure), self.count > 0
        no_fewer = gamma_tails(log_mean, jnp.where(some, self.count, 1.0))[0]
        return gamma_tails(log_mean, self.count + 1)[1], jnp.where(some, no_fewer, 0.0)
