"""Estimates, credible regions, and the range of nulls that the data do not reject."""

import math
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._engine.arguments import as_real
from .._engine.checks import FRACTION
from .._engine.labels.matching import by_label
from .._engine.methods import Answer, Method
from .._engine.precision import apply
from .._engine.problems import Tabulation
from .._engine.records import static
from .._engine.rowwise import rowwise
from .._hypotheses import Hypotheses, Interval, Side, as_side
from .._models.protocol import Model, Parameter, as_model, with_reduced_data
from .._numerics.types import ArrayLike, Real
from ..priors._base import Prior, PriorLike
from ..priors._mixture import Mixture, is_discrete, terms
from .bayes_factors.bayes_factor import bayes_factor, prior_in_use
from .criterion.regions import compatible_ends, intrinsic_region
from .empirical_bayes.fit_prior import FittedPrior, chance_of_null
from .empirical_bayes.share_of_nulls import log_bf10_by_component
from .empirical_bayes.two_groups import equal_tails_with_nulls
from .marginals import is_unimodal, likelihood_position, quick_rule_methods
from .posteriors.posterior import Posterior, free_range, posterior, unless_improper, value_of
from .posteriors.series_quantiles import series_quantiles
from .results import Result


def _range_in_words(lower: float, upper: float) -> str:
    if math.isinf(upper):
        return "every value" if math.isinf(lower) else f"{lower:.4g} upwards, with no upper bound"
    return (
        f"up to {upper:.4g}, with no lower bound"
        if math.isinf(lower)
        else (f"{lower:.4g} to {upper:.4g}")
    )


class Estimate(Result):
    """A point estimate with a credible region.

    Where `classical` is true there is no posterior, as for lifetimes with no failure: the value is
    NaN, and the region is the classical one-sided confidence bound.
    """

    value: Real
    lower: Real
    upper: Real
    level: Real
    classical: Real
    parameter: Parameter | None = static()
    columns = ("value", "lower", "upper", "level", "classical")

    @property
    def reliability(self) -> "Estimate | None":
        """The estimate of P(X₂ > X₁), the stress–strength reliability, if the model has one."""
        convert = self.parameter and self.parameter.reliability
        if not convert:
            return None
        values = {"value": self.value, "lower": self.lower, "upper": self.upper}
        chances = apply(lambda _, values: jax.tree.map(convert, values), values)
        return self.replace(**chances, parameter=None)

    def report(self) -> str:
        if self.classical and self.lower == 0 and math.isinf(self.upper):
            return "These data give no posterior, and no classical bound on that side."
        if self.classical:
            bound = f"at least {self.lower:.4g}" if self.lower else f"at most {self.upper:.4g}"
            return (
                "These data give no posterior, and so no estimate. The classical one-sided"
                f" {100 * self.level:g}% confidence bound is {bound}."
            )
        region = _range_in_words(self.lower, self.upper)
        return f"{self.value:.4g}, {100 * self.level:g}% credible region {region}."


class Compatible(Result):
    """The nulls that are not rejected. Both ends are NaN if there is none."""

    lower: Real
    upper: Real
    threshold: Real
    columns = ("lower", "upper", "threshold", "empty")

    @property
    def empty(self) -> Real:
        return apply(lambda xp, lower: xp.isnan(lower), self.lower)

    def report(self) -> str:
        if self.empty:
            return f"The range is empty: every null has d > {self.threshold:g}."
        return f"Not rejected at d > {self.threshold:g}: {_range_in_words(self.lower, self.upper)}."


@by_label
def estimate(
    data: Model,
    level: ArrayLike = 0.95,
    prior: PriorLike | FittedPrior | None = None,
    side: Side | None = None,
) -> Estimate:
    """The intrinsic estimate, which minimises d, and the credible region {d ≤ c} of mass `level`.

    A mean life or rate with no failures gets the classical one-sided bound, and says so.

    Args:
        data: A model holding one data set or a batch.
        level: The region's posterior probability.
        prior: With one, or for a model with no loss, the result is the posterior median and equal
            tails. By default they are under the model's reference prior, or else its default one.
            The result of `fit_prior` brings its share of true nulls too.
        side: "greater" for a lower bound alone, or "less" for an upper bound alone.

    Returns:
        The estimate, and the ends of its region.

    >>> import bayesjax as bj
    >>> print(bj.estimate(bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)))
    1.196, 95% credible region 0.507 to 2.819.
    """
    level, side = as_real("level", level), as_side("side", side)
    parameter = as_model(data).parameter
    if isinstance(prior, FittedPrior):
        value, lower, upper = _with_share_of_nulls(data, prior, level, side)
        return Estimate(value, lower, upper, level, np.False_, parameter)
    if prior is None and data.has("loss"):
        return _intrinsic_estimate(data, level, side)
    if prior is None and data.has_reference_prior():
        belief = Posterior(data, None)
    elif prior is None and parameter.no_effect is None:
        raise ValueError(
            f"estimate needs a prior, since {type(data).__name__} has no intrinsic loss"
        )
    else:
        belief = posterior(data, prior_in_use(data, parameter.no_effect, prior))
    value, lower, upper = _equal_tails(belief.data, belief.prior, level, side)
    return Estimate(value, lower, upper, level, np.False_, parameter)


def _with_share_of_nulls(
    data: Model, fit: FittedPrior, level: Real, side: str | None
) -> tuple[Real, Real, Real]:
    belief, alternative = posterior(data, fit.prior), fit.side or fit.alternative
    assert belief.prior is not None
    if any(is_discrete(each) for _, each in terms(belief.prior)):
        raise ValueError(
            "an estimate from a fitted prior needs one with no point masses of its own"
        )
    if (
        isinstance(belief.prior, Mixture)
        and fit.alternative is None
        and not isinstance(fit.null, Interval)
    ):
        log_bf10 = log_bf10_by_component(data, fit.null, fit.side, belief.prior)
    else:
        log_bf10 = bayes_factor(data, fit.null, alternative, fit.prior).log_bf10
    prob0 = apply(chance_of_null, fit.null_share, log_bf10)
    sides = Hypotheses.parse(fit.null, alternative, data.parameter.domain)
    return equal_tails_with_nulls(data, belief.prior, sides, prob0, level, side)


def _intrinsic_estimate(data: Model, level: Real, side: str | None) -> Estimate:
    if not data.has("classical_bound"):
        value, lower, upper = intrinsic_region(data, level, side)
        return Estimate(value, lower, upper, level, np.False_, data.parameter)
    bound = apply(lambda xp, data, level: data.classical_bound(xp.log1p(-level)), data, level)
    ends = intrinsic_region(bound.stand_in, level, side)
    limits = data.parameter.domain.bounds

    def choose(xp: ModuleType, ends: Any, applies: Real, lower: Real, upper: Real) -> Any:
        lower = limits.low if side == "less" else lower
        upper = limits.high if side == "greater" else upper
        applies = (applies != 0) & ~xp.isnan(ends[0])
        pairs = zip((math.nan, lower, upper), ends, strict=True)
        return *(xp.where(applies, *pair)[()] for pair in pairs), applies

    value, lower, upper, classical = apply(choose, ends, *bound[:3])
    return Estimate(value, lower, upper, level, classical, data.parameter)


@by_label
def compatible(data: Model, threshold: ArrayLike = 5) -> Compatible:
    """The range of nulls with d ≤ `threshold`. It may be empty, or end at the edge of the domain.

    Args:
        data: A model holding one data set or a batch.
        threshold: A null is rejected if d exceeds this.

    Returns:
        The ends of the range, and whether it is empty.

    >>> import bayesjax as bj
    >>> print(bj.compatible(bj.Binomial(successes=2, trials=10)))
    Not rejected at d > 5: 0 to 0.6925.
    """
    as_model(data).require("loss", "compatible")
    threshold = as_real("threshold", threshold)
    lower, upper = compatible_ends(data, threshold)
    return Compatible(lower, upper, threshold)


def _by_series(data: Model, prior: Prior, level: Real, side: str | None) -> Answer:
    tail = (1 - level) / (1 if side else 2)
    chances: list[Real] = [jnp.full_like(tail, 0.5), tail, 1 - tail]
    (median, lower, upper), failures = series_quantiles(data, prior, chances)
    integrand = Posterior(data, prior).integrand()
    low, high = (value_of(integrand.domain, end) for end in free_range(integrand))
    ends = low if side == "less" else lower, high if side == "greater" else upper
    return Answer((median, *ends), failures)


def _methods(data: Model, prior: Prior | None, level: Real, side: str | None) -> Iterable[Method]:
    if prior is not None and is_unimodal(prior) and not data.has("support"):
        yield Method(_by_series, partial=True, least_rows=128)
    yield from quick_rule_methods(_equal_tails_on, prior)


def _equal_tails_on(
    quick_nodes: int, data: Model, prior: Prior, level: Real, side: str | None
) -> Answer:
    shares = {None: (0.5, 0.5), "greater": (1, 0), "less": (0, 1)}[side]
    below, above = ((1 - level) * share for share in shares)
    chances = jnp.stack([jnp.full_like(below, 0.5), below, 1 - above])
    found = jax.lax.map(lambda p: Posterior(data, prior).one_quantile(p, quick_nodes), chances)
    return unless_improper(tuple(found))


@rowwise(
    requirements=lambda data, prior, level, side: [
        FRACTION.requirement("level", level),
        *Posterior(data, prior).requirements(),
    ],
    methods=_methods,
    table=Tabulation(
        1e-9,
        reductions=(with_reduced_data,),
        resolution=lambda data, prior, level, side: likelihood_position(data, prior),
    ),
)
def _equal_tails(data: Model, prior: Prior, level: Real, side: str | None) -> Answer:
    """The posterior median, and the ends of the region."""
    return _equal_tails_on(0, data, prior, level, side)
