"""Two normal means whose variances may differ: the Behrens–Fisher problem.

The variances are 2ρσ² and 2(1 − ρ)σ². Given ρ the data make a t statistic, so the likelihood is
that of Student's test, averaged over ρ. Here ρ is on its free scale, the log of the variance ratio.
"""

from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ...._domains import EFFECTS, PROBABILITIES
from ...._engine.checks import FINITE, POSITIVE, quantity
from ...._engine.methods import Answer, Configured, Method
from ...._engine.precision import is_traced
from ...._numerics.distributions.log_densities import beta_location, binomial_kernel
from ...._numerics.distributions.noncentral_t import noncentral_kernel
from ...._numerics.elementary import clamp, exp, log, log_ratio, sqrt
from ...._numerics.types import Anchor, ArrayLike, Quantity, Real
from ....priors import Beta, Cauchy, Prior
from ...formulas.nuisance import integrate_out
from ...protocol import MeanDifference
from ...raw.columns import Column, RawData, Summary, by_group
from ...reporting import Nuisance
from ...studies import Totals
from ..moments import both_vary, mean_and_sd, mean_difference
from ..two_spreads import GROUP_SIZE, TwoSpreadsStudy
from .bayes_factors import default_factor, is_default_test
from .standardised_effect import TWO_GROUP_EFFECT, StandardisedEffect
from .welch_quick_rule import QUICK_NODES, GivenRatio, quick_log_bf10

_UNIFORM = Beta(1, 1)
# Beyond these, the log variance ratio and δ would overflow in squares.
_WIDEST_RATIO, _LARGEST_EFFECT = 300.0, 1e60


class WelchTStudy(TwoSpreadsStudy):
    sd_ratio: Quantity = quantity(POSITIVE, "the true sd 1 / sd 2", default=1.0)
    nuisance_prior: Prior | None = None

    def summarise(self, totals: Totals, truth: Real) -> "WelchT":
        (mean1, sd1), (mean2, sd2) = self.noise(totals)
        second = 2**0.5 / jnp.hypot(1, self.sd_ratio)
        first = self.sd_ratio * second
        one = {"mean1": truth + first * mean1, "sd1": first * sd1, "n1": self.n}
        two = {"mean2": second * mean2, "sd2": second * sd2, "n2": self.n2}
        return WelchT.unchecked(**one, **two, nuisance_prior=self.nuisance_prior)


def _fields(xp: ModuleType, one: Summary, two: Summary) -> Summary:
    remainder = mean_difference(one, two, one["mean"] - two["mean"])
    return by_group(xp, one, two) | {"remainder": remainder}


class WelchT(StandardisedEffect):
    """Two normal samples whose variances may differ.

    The parameter is δ = (mean 1 − mean 2 − mu) / √(the mean of the two variances). Group 1's share
    of the two variances has the same prior under every hypothesis: uniform, or any continuous
    `nuisance_prior`. The p-value is Welch's. There is no reference criterion, so an estimate uses
    the prior on δ.

    >>> import bayesjax as bj
    >>> data = bj.WelchT(mean1=10.2, sd1=4, n1=8, mean2=7.1, sd2=0.9, n2=60)
    >>> float(bj.bayes_factor(data).bf10), float(bj.p_value(data))
    (2.2587, 0.06468)
    """

    mean1: Quantity = quantity(FINITE, "the mean of group 1")
    sd1: Quantity = quantity(POSITIVE, "the standard deviation of group 1, with divisor n − 1")
    n1: Quantity = quantity(GROUP_SIZE, "the size of group 1")
    mean2: Quantity = quantity(FINITE, "the mean of group 2")
    sd2: Quantity = quantity(POSITIVE, "the standard deviation of group 2, with divisor n − 1")
    n2: Quantity = quantity(GROUP_SIZE, "the size of group 2")
    nuisance_prior: Prior | None = None
    #: What mean1 − mean2 loses by the rounding of two large means. `from_samples` sets it.
    remainder: Real | None = None
    classical_test = "Welch t-test"
    nuisance = Nuisance("group 1's share of the two variances", _UNIFORM)
    for_more_groups = "OneWayAnova"
    parameter = TWO_GROUP_EFFECT
    study = WelchTStudy
    raw_data = RawData(
        [Column("x")],
        mean_and_sd,
        groups=2,
        combine=_fields,
        requirements=both_vary,
        least=2,
        settings=("mu", "nuisance_prior"),
    )
    optional_numbers = (("mu", FINITE), ("remainder", FINITE))

    @classmethod
    def from_samples(
        cls,
        x1: ArrayLike,
        x2: ArrayLike,
        *,
        mu: ArrayLike | None = None,
        nuisance_prior: Prior | None = None,
        unit: str | None = None,
    ) -> Self:
        """From two independent samples.

        Args:
            x1: Group 1's observations, on the last axis.
            x2: Group 2's observations.
            mu: The difference of means that δ = 0 stands for, in the data's units.
            nuisance_prior: That of group 1's share of the two variances.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> float(WelchT.from_samples([1, 3, 5], [2, 3, 7]).mean2)
        4.0
        """
        return super().from_samples(x1, x2, mu=mu, nuisance_prior=nuisance_prior, unit=unit)

    def _excess(self, mu: Real | None) -> Real:
        difference = self.mean1 - self.mean2 - (0.0 if mu is None else mu)
        return difference + (0.0 if self.remainder is None else self.remainder)

    def _in_sds(self) -> tuple[Real, Real, Real]:
        """The difference and the two variances, in units in which those have the mean 1."""
        larger = jax.lax.stop_gradient((self.sd1 + self.sd2) / 2)
        unit = larger * sqrt(((self.sd1 / larger) ** 2 + (self.sd2 / larger) ** 2) / 2)
        return self._excess(self.mu) / unit, (self.sd1 / unit) ** 2, (self.sd2 / unit) ** 2

    def student(self) -> tuple[Real, Real, Real]:
        effect, one, two = self._in_sds()
        one, two = one / self.n1, two / self.n2
        df = (one + two) ** 2 / (one * one / (self.n1 - 1) + two * two / (self.n2 - 1))
        return effect / sqrt(one + two), df, 1 / (one + two)

    def mean_difference(self) -> MeanDifference:
        stderr = jnp.hypot(self.sd1 / sqrt(self.n1), self.sd2 / sqrt(self.n2))
        return MeanDifference(self._excess(None), stderr, self.student()[1])

    def _log_squares_ratio(self) -> Real:
        return 2 * log_ratio(self.sd1, self.sd2) + log((self.n1 - 1) / (self.n2 - 1))

    def _given(self, ratio: Real) -> GivenRatio:
        effect, one, two = self._in_sds()
        df1, df2 = self.n1 - 1, self.n2 - 1
        odds = exp(clamp(ratio, -_WIDEST_RATIO, _WIDEST_RATIO))
        variance = odds / self.n1 + 1 / self.n2
        squares = (df1 * one / odds + df2 * two) * variance
        fit = binomial_kernel(ratio - self._log_squares_ratio(), df2 / 2, df1 / 2)
        t = effect * jnp.sqrt((df1 + df2) / squares)
        return GivenRatio(t, df1 + df2, (1 + odds) / (2 * variance), fit - log(squares) / 2)

    def _ratio_locations(self, _: Real) -> Sequence[Anchor]:
        # A δ far from the data is explained by a larger variance in either group. That makes one
        # peak on each side of this one, where the quadrature's scan finds it.
        centre, scale = beta_location((self.n2 - 1) / 2, (self.n1 - 1) / 2)
        return [Anchor(centre + self._log_squares_ratio(), scale)]

    def _log_joint(self, free: Real, ratio: Real) -> Real:
        t, df, size, log_weight = self._given(ratio)
        effect = clamp(EFFECTS.value(free), -_LARGEST_EFFECT, _LARGEST_EFFECT)
        scaled = effect * jnp.sqrt(size / (df + 1))
        return log_weight + noncentral_kernel(t / sqrt(df), scaled, df + 1)

    def log_likelihood(self, free: Real) -> Real:
        return _log_likelihood(self, free)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        if is_default_test(prior, null, side):
            if self.nuisance_prior is None:
                # A traced batch tries one quick rule only, which must serve small groups too.
                mean_sizes = (np.sum(n) / max(np.size(n), 1) for n in (self.n1, self.n2))
                large = not is_traced(self) and min(mean_sizes) >= 50
                rules = list(zip(QUICK_NODES, (4096, 512, 8), strict=True))
                for nodes, rows in rules if large else rules[-1:]:
                    yield Method(Configured(_quick_factor, nodes), partial=True, least_rows=rows)
            yield Method(_default_factor)


@jax.jit
def _log_likelihood(data: WelchT, free: Real) -> Real:
    prior = data.nuisance_prior or _UNIFORM
    return integrate_out(
        WelchT._log_joint, WelchT._ratio_locations, prior, data, free, PROBABILITIES
    )


def _default_factor(data: WelchT, null: Real, prior: Cauchy, side: None) -> Real:
    """Student's default Bayes factor, averaged over the ratio's posterior under the null."""

    def log_marginal(given: tuple[WelchT, Cauchy], effect: Real, ratio: Real) -> Real:
        test = given[0]._given(ratio)
        factor = jnp.vectorize(
            lambda *each: default_factor(GivenRatio(*each), null, given[1], side)
        )
        return test.log_likelihood_at_zero() + effect * factor(*test)

    def locations(given: tuple[WelchT, Cauchy], effect: Real) -> Sequence[Anchor]:
        return given[0]._ratio_locations(effect)

    without, with_effect = integrate_out(
        log_marginal,
        locations,
        data.nuisance_prior or _UNIFORM,
        (data, prior),
        jnp.arange(2.0),
        PROBABILITIES,
    )
    return with_effect - without


def _quick_factor(nodes: int, data: WelchT, null: Real, prior: Cauchy, side: None) -> Answer:
    return quick_log_bf10(nodes, *data._in_sds(), data.n1, data.n2, prior)
