"""Two normal means whose variances may differ: the Behrens–Fisher problem.

The variances are 2ρσ² and 2(1 − ρ)σ². Given ρ the data make a t statistic, so the likelihood is
that of Student's test, averaged over ρ. Here ρ is on its free scale, the log of the variance ratio.
"""

from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from ..._domains import EFFECTS, PROBABILITIES
from ..._engine.checks import FINITE, POSITIVE, quantity
from ..._engine.methods import Answer, Configured, Method, only_if
from ..._engine.precision import is_zero
from ..._numerics.distributions.log_densities import beta_location, binomial_kernel
from ..._numerics.distributions.noncentral_t import noncentral_kernel
from ..._numerics.elementary import clamp, exp, log, log1p, log_ratio, sqrt
from ..._numerics.quadrature.hermite import hermite_log_integral
from ..._numerics.types import Anchor, ArrayLike, Quantity, Real
from ...priors import Beta, Cauchy, Prior
from ..nuisance import as_nuisance_prior, integrate_out
from ..protocol import MeanDifference, Parameter
from ..raw.columns import Column, RawData, Summary, by_group
from ..studies import Totals
from .moments import both_vary, mean_and_sd, mean_difference
from .t_bayes_factors import default_factor, default_factor_on_few_nodes
from .t_tests import StandardisedEffect
from .two_spreads import GROUP_SIZE, TwoSpreadsStudy

_UNIFORM = Beta(1, 1)
# Beyond these, the log variance ratio and δ would overflow in squares.
_WIDEST_RATIO, _LARGEST_EFFECT = 300.0, 1e60


class WelchTStudy(TwoSpreadsStudy):
    sd_ratio: Quantity = quantity(POSITIVE, "the true sd 1 / sd 2", default=1.0)
    nuisance_prior: Prior | None = None

    def __post_init__(self) -> None:
        self.__dict__["nuisance_prior"] = as_nuisance_prior(self.nuisance_prior)
        super().__post_init__()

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


class _GivenRatio(NamedTuple):
    """Student's test as it would be if the variance ratio were known."""

    t: Real
    df: Real
    effective_size: Real
    #: The part of the log likelihood that does not depend on δ.
    log_weight: Real

    def log_likelihood_at_zero(self) -> Real:
        """Up to a term in the degrees of freedom alone."""
        return self.log_weight - (self.df + 1) / 2 * log1p(self.t * self.t / self.df)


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
    parameter = Parameter(
        "δ", "mean of {0} − mean of {1}, in standard deviations", EFFECTS, no_effect=0
    )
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

    def __post_init__(self) -> None:
        self.__dict__["nuisance_prior"] = as_nuisance_prior(self.nuisance_prior)
        super().__post_init__()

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
        """From two independent samples, with the observations on the last axis."""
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

    def _given(self, ratio: Real) -> _GivenRatio:
        effect, one, two = self._in_sds()
        df1, df2 = self.n1 - 1, self.n2 - 1
        odds = exp(clamp(ratio, -_WIDEST_RATIO, _WIDEST_RATIO))
        variance = odds / self.n1 + 1 / self.n2
        squares = (df1 * one / odds + df2 * two) * variance
        fit = binomial_kernel(ratio - self._log_squares_ratio(), df2 / 2, df1 / 2)
        t = effect * jnp.sqrt((df1 + df2) / squares)
        return _GivenRatio(t, df1 + df2, (1 + odds) / (2 * variance), fit - log(squares) / 2)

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
        if isinstance(prior, Cauchy) and side is None and is_zero(prior.loc) and is_zero(null):
            if self.nuisance_prior is None:
                for nodes in (12, 32):
                    yield Method(Configured(_quick_factor, nodes), partial=True, least_rows=256)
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
            lambda *each: default_factor(_GivenRatio(*each), null, given[1], side)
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
    """The same, on a scale on which the ratio's posterior is nearly standard normal."""
    # The log ratio is the logit of a beta variable. This is its series in the root of the deviance.
    first, second = (data.n1 - 1) / 2, (data.n2 - 1) / 2
    share, scale = second / (first + second), jnp.sqrt(1 / first + 1 / second)
    skew, flare = (2 * share - 1) * scale / 6, (1 - share * (1 - share)) * scale**2 / 36
    # The prior draws the peak towards equal variances.
    centre = 2 * log_ratio(data.sd1, data.sd2) + scale**2 * (1 - data._in_sds()[1])

    def log_joint(z: Real, effect: bool) -> Real:
        ratio = centre + scale * z * (1 + z * (skew + z * flare))
        test = data._given(ratio)
        stretch = log(1 + z * (2 * skew + 3 * z * flare)) + PROBABILITIES.log_jacobian(ratio)
        height = test.log_likelihood_at_zero() + stretch
        if not effect:
            return height

        def factor(t: Real, size: Real) -> Real:
            return default_factor_on_few_nodes(test._replace(t=t, effective_size=size), prior)

        return height + jax.vmap(factor)(test.t, test.effective_size)

    without, settled = hermite_log_integral(lambda z: log_joint(z, False), 3 * nodes)
    with_effect, converged = hermite_log_integral(lambda z: log_joint(z, True), nodes)
    df = data.n1 + data.n2 - 2
    ample = (df >= 3) & (df <= 1e6) & (jnp.minimum(data.n1, data.n2) * prior.scale**2 >= 2)
    # Under the null, either group may take up the difference. That makes a second peak only if
    # the difference is large against the standard deviations.
    _, one, two = data._in_sds()
    one_peak = data._in_sds()[0] ** 2 < 4 * jnp.maximum(one, two)
    return only_if(settled & converged & ample & one_peak, with_effect - without)
