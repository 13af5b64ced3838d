"""The difference of means, in the data's own units."""

import jax.numpy as jnp

from .._engine.arguments import as_real
from .._engine.checks import FRACTION
from .._engine.labels.matching import by_label
from .._engine.rowwise import rowwise
from .._hypotheses import Side, as_side
from .._models.protocol import Model, as_model
from .._numerics.distributions.tails import beta_tails
from .._numerics.elementary import at_least, exp, log, log1p, magnitude
from .._numerics.roots import find_root
from .._numerics.types import Anchor, ArrayLike, Real
from .results import Result


class Difference(Result):
    """A difference of means, or one mean, with its confidence interval."""

    value: Real
    lower: Real
    upper: Real
    level: Real
    stderr: Real
    df: Real
    columns = ("value", "lower", "upper", "level", "stderr", "df")

    def report(self) -> str:
        return (
            f"{self.value:.4g} in the data's units, {100 * self.level:g}% confidence interval"
            f" {self.lower:.4g} to {self.upper:.4g}."
        )


@by_label
def mean_difference(data: Model, level: ArrayLike = 0.95, side: Side | None = None) -> Difference:
    """Mean 1 − mean 2, or the mean of one sample or of paired differences, with its t interval.

    For Student's tests that is also the credible interval under the usual reference prior. For
    `WelchT` it is Welch's. `mu` does not move it.

    Args:
        data: A t-test made from samples, summaries or a file, or from `t` and its `stderr`.
        level: The interval's confidence.
        side: "greater" for a lower bound alone, or "less" for an upper bound alone.

    Returns:
        The difference, its interval, and the standard error and degrees of freedom behind that.

    >>> import bayesjax as bj
    >>> print(bj.mean_difference(bj.OneSampleT.from_summaries(mean=3, sd=2, n=16)))
    3 in the data's units, 95% confidence interval 1.934 to 4.066.
    """
    as_model(data).require("mean_difference", "mean_difference")
    level = as_real("level", level)
    value, lower, upper, stderr, df = _interval(data, level, as_side("side", side))
    return Difference(value, lower, upper, level, stderr, df)


def _excess_log_odds(log_t: Real, given: tuple[Real, Real]) -> Real:
    df, log_odds = given
    # t²/(df + t²) is a beta variable.
    inside, outside = beta_tails(2 * log_t - log(df), jnp.full_like(df, 0.5), df / 2)
    return inside - outside - log_odds


@rowwise(requirements=lambda data, level, side: [FRACTION.requirement("level", level)])
def _interval(data: Model, level: Real, side: str | None) -> tuple[Real, ...]:
    value, stderr, df = data.mean_difference()
    central = 2 * level - 1 if side else level
    chance = at_least(magnitude(central), 1e-30)
    guess, far = Anchor(jnp.full_like(df, 0.7), jnp.full_like(df, 0.2)), jnp.full_like(df, 100)
    log_t = find_root(_excess_log_odds, (df, log(chance) - log1p(-chance)), guess, -far, far)
    margin = jnp.sign(central) * exp(log_t) * stderr
    lower = -jnp.inf if side == "less" else value - margin
    upper = jnp.inf if side == "greater" else value + margin
    return value, lower, upper, stderr, df
