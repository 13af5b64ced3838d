"""Two chances of success, compared on the log odds scale (Kass and Vaidyanathan, 1992)."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp

from ..._domains import PROBABILITIES, REALS
from ..._engine.checks import FRACTION, Requirement, quantity
from ..._engine.methods import Answer, Method
from ..._engine.precision import is_zero
from ..._numerics.distributions.tails import Tails
from ..._numerics.elementary import clamp
from ..._numerics.types import Anchor, ArrayLike, Quantity, Real
from ...priors import Normal, Prior
from ..formulas.count_laws import BinomialLaw, CountLaw
from ..formulas.nuisance import integrate_out, nuisance_mode
from ..protocol import COUNT, SAMPLE_SIZE, Model, Parameter
from ..reporting import Nuisance, Wording
from ..studies import CountStudy, Totals
from .binomial import Binomial
from .edgeworth import log_bf10_against_zero
from .two_by_two import Cells, conditional_tails, flat_log_likelihood

_DEFAULT_PRIOR = Normal(0, 1)
# As far as any quadrature reaches.
_FARTHEST = 1e28


class TwoProportionsStudy(CountStudy):
    n2: Quantity = quantity(SAMPLE_SIZE, "the number of trials in group 2")
    baseline: Quantity = quantity(FRACTION, "the chance of success in group 2")
    nuisance_prior: Prior | None = None
    unit = "trials"

    def constraints(self) -> Iterable[Requirement]:
        for name, size in (("n", self.n), ("n2", self.n2)):
            yield Requirement(name, size, size % 1 == 0, "be a whole number of trials")

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        chance = PROBABILITIES.value(PROBABILITIES.free(self.baseline) + truth)
        return BinomialLaw(self.n, chance), BinomialLaw(self.n2, self.baseline)

    def summarise(self, totals: Totals, truth: Real) -> "TwoProportions":
        return TwoProportions.unchecked(
            successes1=totals[0],
            trials1=self.n,
            successes2=totals[1],
            trials2=self.n2,
            nuisance_prior=self.nuisance_prior,
        )


class TwoProportions(Model):
    """An A/B test. The parameter is ψ = log odds of success in group 1 − those in group 2.

    The groups' log odds are β + ψ/2 and β − ψ/2, and β has the same prior under every
    hypothesis: flat, or any continuous prior given as `nuisance_prior`. The p-value is that of
    Fisher's exact test. There is no reference criterion, so an estimate uses the prior on ψ.

    >>> import bayesjax as bj
    >>> data = bj.TwoProportions(successes1=18, trials1=1129, successes2=0, trials2=1131)
    >>> float(bj.bayes_factor(data, null=0).log_bf10)
    7.7419
    """

    successes1: Quantity = quantity(COUNT, "the number of successes in group 1")
    trials1: Quantity = quantity(SAMPLE_SIZE, "the number of trials in group 1")
    successes2: Quantity = quantity(COUNT, "the number of successes in group 2")
    trials2: Quantity = quantity(SAMPLE_SIZE, "the number of trials in group 2")
    nuisance_prior: Prior | None = None
    classical_test = "exact test of Fisher"
    nuisance = Nuisance("the mean log odds")
    for_more_groups = "Contingency"
    parameter = Parameter("ψ", "log odds of {0} − log odds of {1}", REALS, no_effect=0)
    wording = Wording(comparison="{more} has {size} times the odds of {less}", scale="log ratio")
    analyses = ("rates",)
    study = TwoProportionsStudy
    raw_data = dataclasses.replace(Binomial.raw_data, groups=2, settings=("nuisance_prior",))
    levels_off = True

    @classmethod
    def from_samples(
        cls, x1: ArrayLike, x2: ArrayLike, *, nuisance_prior: Prior | None = None
    ) -> Self:
        """From each group's outcomes: 1 (or true) for a success and 0 for a failure.

        Args:
            x1: The outcomes of group 1, on the last axis.
            x2: Those of group 2.
            nuisance_prior: As in the model itself.

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.TwoProportions.from_samples([1, 0, 0], [1, 1, 0, 1])
        >>> float(data.successes2)
        3.0
        """
        return super().from_samples(x1, x2, nuisance_prior=nuisance_prior)

    def constraints(self) -> Iterable[Requirement]:
        cells = self._cells()
        yield Requirement("successes1", cells.s1, cells.f1 >= 0, "not exceed trials1")
        yield Requirement("successes2", cells.s2, cells.f2 >= 0, "not exceed trials2")

    def _cells(self) -> Cells:
        s1, s2 = self.successes1, self.successes2
        return Cells(s1, self.trials1 - s1, s2, self.trials2 - s2)

    def log_likelihood(self, free: Real) -> Real:
        psi, prior = clamp(free, -_FARTHEST, _FARTHEST), self.nuisance_prior
        if prior is None:
            return flat_log_likelihood(self._cells(), psi)
        return _log_likelihood_under(prior, self._cells(), psi)

    def location(self) -> Anchor:
        cells = self._cells()
        one, two = cells.group_locations()
        spread = jnp.hypot(one.scale, two.scale)
        if self.nuisance_prior is None:
            return Anchor(one.centre - two.centre, spread)
        # A prior that pulls β away from the data moves the peak in ψ too. Half an outcome in each
        # cell keeps that peak finite.
        padded = Cells(*(cell + 0.5 for cell in cells))

        def profile(beta: Real) -> Real:
            return padded.log_likelihood(padded.fitted_psi(beta).centre, beta)

        observed = Anchor((one.centre + two.centre) / 2, spread / 2)
        return padded.fitted_psi(nuisance_mode(profile, observed, self.nuisance_prior))

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR.replace(loc=centre)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        if self.nuisance_prior is None and type(prior) is Normal and not side and is_zero(null):
            yield Method(_edgeworth_factor, partial=True, least_rows=1024)

    def reference_requirements(self) -> Iterable[Requirement]:
        for name in self.quantities():
            count = self.__dict__[name]
            yield Requirement(name, count, count % 1 == 0, "be a whole number for Fisher's test")

    def log_tails(self, free: Real) -> Tails:
        return conditional_tails(self._cells(), free)


def _edgeworth_factor(data: TwoProportions, null: Real, prior: Normal, side: None) -> Answer:
    return log_bf10_against_zero(data._cells(), prior.loc, prior.scale)


@jax.jit
def _log_likelihood_under(prior: Prior, cells: Cells, psi: Real) -> Real:
    return integrate_out(Cells.log_likelihood, Cells.beta_locations, prior, cells, psi)
