"""Estimates, credible regions, and the range of nulls that the data do not reject."""

import math
from types import ModuleType

import jax
import numpy as np

from .._engine.arguments import as_real
from .._engine.labels.matching import by_label
from .._engine.precision import apply
from .._engine.records import static
from .._hypotheses import Side, as_side
from .._models.protocol import Model, Parameter, as_model
from .._numerics.types import ArrayLike, Real
from ..priors._base import PriorLike
from .bayes_factors.bayes_factor import prior_in_use
from .criterion.regions import compatible_ends, intrinsic_region
from .empirical_bayes.fit_prior import FittedPrior
from .empirical_bayes.two_groups import equal_tails_with_nulls
from .posteriors.equal_tails import equal_tails
from .posteriors.posterior import Posterior, posterior
from .results import Result


def _range_in_words(lower: float, upper: float) -> str:
    if math.isinf(upper):
        return "every value" if math.isinf(lower) else f"{lower:.4g} upwards, with no upper bound"
    if math.isinf(lower):
        return f"up to {upper:.4g}, with no lower bound"
    return f"{lower:.4g} to {upper:.4g}"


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
        value, lower, upper = equal_tails_with_nulls(data, prior, level, side)
        return Estimate(value, lower, upper, level, np.False_, parameter)
    if prior is None and data.has("loss"):
        return _intrinsic_estimate(data, level, side)
    if prior is None and data.has_reference_prior():
        law = Posterior(data, None)
    elif prior is None and parameter.no_effect is None:
        raise ValueError(
            f"estimate needs a prior, since {type(data).__name__} has no intrinsic loss"
        )
    else:
        law = posterior(data, prior_in_use(data, parameter.no_effect, prior))
    value, lower, upper = equal_tails(law.data, law.prior, level, side)
    return Estimate(value, lower, upper, level, np.False_, parameter)


def _intrinsic_estimate(data: Model, level: Real, side: str | None) -> Estimate:
    if not data.has("classical_bound"):
        value, lower, upper = intrinsic_region(data, level, side)
        return Estimate(value, lower, upper, level, np.False_, data.parameter)
    bound = apply(lambda xp, data, level: data.classical_bound(xp.log1p(-level)), data, level)
    ends = intrinsic_region(bound.stand_in, level, side)
    limits = data.parameter.domain.bounds

    def choose(
        xp: ModuleType, ends: tuple[Real, ...], applies: Real, lower: Real, upper: Real
    ) -> tuple[Real, ...]:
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
