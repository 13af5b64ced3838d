"""The figures of an A/B test: both rates, their difference, the lift and P(B > A)."""

import statistics

import numpy as np

from .._engine.checks import FRACTION
from .._engine.labels.matching import by_label
from .._inference.bayes_factors.bayes_factor import prior_in_use
from .._inference.posteriors.posterior import posterior
from .._inference.results import Result
from .._models.counts.two_proportions import TwoProportions
from .._numerics.types import Real
from ..priors._base import PriorLike
from .checks.base import refuse_tracers


class Rates(Result):
    """Group 2 (B) against group 1 (A). The lift is rate2 / rate1 − 1, and NaN if both are 0."""

    rate1: Real
    rate2: Real
    difference21: Real
    difference21_lower: Real
    difference21_upper: Real
    lift21: Real
    lift21_lower: Real
    lift21_upper: Real
    #: The posterior probability that group 2's rate is the higher.
    prob2_higher: Real
    level: Real
    columns = (
        *("rate1", "rate2"),
        *(name + end for name in ("difference21", "lift21") for end in ("", "_lower", "_upper")),
        *("prob2_higher", "level"),
    )

    def report(self, first: str = "group 1", second: str = "group 2") -> str:
        difference, lift = (
            "{:+.3g}{unit} ({:+.3g} to {:+.3g})".format(
                *(100 * vars(self)[name + end] for end in ("", "_lower", "_upper")), unit=unit
            )
            for name, unit in (("difference21", " points"), ("lift21", "%"))
        )
        lift = f" and the lift is {lift}" if self.rate1 else ""
        return (
            f"{100 * self.rate1:.4g}% in {first} and {100 * self.rate2:.4g}% in {second}. From"
            f" {first} to {second}, the difference is {difference}{lift}, with"
            f" {100 * self.level:g}% confidence limits."
            f" P({second} > {first}) {show_chance(self.prob2_higher)}."
        )


def show_chance(chance: float) -> str:
    """With its sign, since rounding must not make it certain."""
    return "> 0.999" if chance > 0.999 else "< 0.001" if chance < 0.001 else f"= {chance:.3f}"


@by_label
def compare_rates(
    data: TwoProportions, level: float = 0.95, prior: PriorLike | None = None
) -> Rates:
    """The two rates of an A/B test, their difference, the lift and P(B > A). B is group 2.

    The confidence limits combine each rate's Wilson interval: by Newcombe's method for the
    difference, and by Donner and Zou's for the lift. It cannot be traced.

    Args:
        data: One A/B test, or a batch.
        level: The limits' confidence.
        prior: That of the log odds ratio, which only P(B > A) uses. By default, the model's.

    Returns:
        The figures, with their limits.

    >>> import bayesjax as bj
    >>> data = bj.TwoProportions(successes1=48, trials1=80, successes2=56, trials2=70)
    >>> float(bj.compare_rates(data).difference21_lower)
    0.0524
    """
    refuse_tracers("compare_rates", data, level, prior)
    if not isinstance(data, TwoProportions):
        raise ValueError(f"data must be a TwoProportions, but is a {type(data).__name__}")
    level = float(FRACTION.accept("level", level))
    z = statistics.NormalDist().inv_cdf((1 + level) / 2)
    one, low1, high1 = _wilson(data.successes1, data.trials1, z)
    two, low2, high2 = _wilson(data.successes2, data.trials2, z)
    with np.errstate(all="ignore"):
        lower = _least_ratio(two, low2, one, high1)
        lifts = two / one - 1, lower - 1, 1 / _least_ratio(one, low1, two, high2) - 1
    # The parameter is group 1's log odds less group 2's. An atom at 0 is on neither side.
    belief = posterior(data, prior_in_use(data, None, prior))
    return Rates(
        one,
        two,
        two - one,
        two - one - np.hypot(two - low2, high1 - one),
        two - one + np.hypot(high2 - two, one - low1),
        *lifts,
        belief.cdf(-1e-300),
        np.float64(level),
    )


def _wilson(successes: Real, trials: Real, z: float) -> tuple[Real, Real, Real]:
    """A rate and its limits, which are the roots of a quadratic."""
    count, size = np.asarray(successes, float)[()], np.asarray(trials, float)[()]
    rate = count / size
    high = (count + z * z / 2 + z * np.sqrt(count * (1 - rate) + z * z / 4)) / (size + z * z)
    return rate, count * rate / (size + z * z) / high, high


def _least_ratio(above: Real, its_low: Real, below: Real, its_high: Real) -> Real:
    """The lower limit of `above` / `below`, in a form that holds when either is 0."""
    top, bottom = its_low * (2 * above - its_low), its_high * (2 * below - its_high)
    product = above * below
    return np.where(top > 0, top / (product + np.sqrt(product**2 - top * bottom)), 0.0)[()]
