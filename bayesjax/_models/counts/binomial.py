"""The chance of success in independent trials."""

from collections.abc import Iterable
from typing import Self

import jax.numpy as jnp

from ..._domains import PROBABILITIES
from ..._engine.checks import Requirement, between, quantity
from ..._engine.methods import Method
from ..._numerics.distributions.log_densities import (
    bernoulli_cumulant,
    beta_location,
    binomial_kernel,
    logit_beta_log_density,
)
from ..._numerics.distributions.tails import Tails, binomial_tails
from ..._numerics.elementary import at_least, clamp, exp, larger_first, log, magnitude
from ..._numerics.types import Anchor, ArrayLike, Quantity, Real
from ...priors import Beta, Prior
from ..formulas.conjugate import conjugate_methods
from ..formulas.count_laws import BinomialLaw, CountLaw
from ..formulas.quick_tails import fraction_methods
from ..protocol import COUNT, SAMPLE_SIZE, Model, Parameter
from ..raw.columns import Column, RawData, Summary
from ..raw.samples import Sample
from ..studies import CountStudy, Totals


class BinomialStudy(CountStudy):
    unit = "trials"

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("n", self.n, self.n % 1 == 0, "be a whole number of trials")

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        return (BinomialLaw(self.n, truth),)

    def summarise(self, totals: Totals, truth: Real) -> "Binomial":
        return Binomial.unchecked(successes=totals[0], trials=self.n)


def _summary(sample: Sample) -> Summary:
    return {"successes": sample.total(sample["x"]), "trials": sample.total_or_size("trials")}


# In a file that has trials, each row's value is a number of successes.
_COLUMNS = (
    Column("x", between(0, 1), whole=True),
    Column("trials", COUNT, whole=True, optional=True),
)


class Binomial(Model):
    """Successes in independent trials. The parameter is the chance of success.

    >>> import bayesjax as bj
    >>> float(bj.brc(bj.Binomial(successes=6, trials=10), null=0.5).statistic)
    0.599
    """

    successes: Quantity = quantity(COUNT, "the number of successes")
    trials: Quantity = quantity(SAMPLE_SIZE, "the number of trials")
    parameter = Parameter("p", "chance of success", PROBABILITIES)
    study = BinomialStudy
    raw_data = RawData(_COLUMNS, _summary)

    @classmethod
    def from_samples(cls, x: ArrayLike) -> Self:
        """From outcomes that are 1 (or true) for a success and 0 for a failure.

        Args:
            x: The outcomes, on the last axis.

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.Binomial.from_samples([1, 0, 1])
        >>> float(data.successes)
        2.0
        """
        return super().from_samples(x)

    def constraints(self) -> Iterable[Requirement]:
        within = self.successes <= self.trials
        yield Requirement("successes", self.successes, within, "not exceed trials")

    @property
    def failures(self) -> Real:
        return self.trials - self.successes

    def log_likelihood(self, free: Real) -> Real:
        return binomial_kernel(free, self.successes, self.failures)

    def location(self) -> Anchor:
        return beta_location(self.successes, self.failures)

    def rules_out(self, value: Real) -> Real:
        return (value == 0) & (self.successes > 0) | (value == 1) & (self.successes < self.trials)

    def default_prior(self, centre: Real) -> Prior:
        return Beta(1, 1)

    def updated(self, prior: Beta) -> Beta:
        return prior.replace(a=prior.a + self.successes, b=prior.b + self.failures)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        return conjugate_methods(prior, Beta, side)

    def sample_size(self) -> Real:
        return self.trials

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        a, b = fraction * self.successes + 0.5, fraction * self.failures + 0.5
        return logit_beta_log_density(free, a, b)

    def log_likelihood_maximum(self) -> Real:
        odds = at_least(self.successes, 1e-20) / at_least(self.failures, 1e-20)
        return self.log_likelihood(log(odds))

    def log_reference_prior(self, free: Real) -> Real:
        return PROBABILITIES.log_jacobian(free) / 2

    def loss(self, free: Real, null: Real) -> Real:
        edge = 600.0
        free, null = clamp(free, -edge, edge), clamp(null, -edge, edge)
        # The divergence from the chance further from ½ is the smaller of the two.
        return self.trials * _divergence(*larger_first(free, null))

    def kinks(self, null: Real) -> list[Real]:
        return [null, -null]

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods()

    def log_tails(self, free: Real, depth: int | None = None) -> Tails:
        return binomial_tails(self.successes, self.failures, free, depth)


def _divergence(logit: Real, other: Real) -> Real:
    """Kullback–Leibler from one trial to another, worked on the rarer outcome."""
    odds = exp(-magnitude(logit))
    step = jnp.where(logit < 0, other - logit, logit - other)
    return bernoulli_cumulant(odds / (1 + odds), -magnitude(logit), step)
