"""Estimates, credible regions, and the range of nulls that the data do not reject."""

import math
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri

from .._hypotheses import as_side
from .._models.protocol import Model, Parameter, as_model
from .._numerics.checks import FRACTION, POSITIVE, Requirement
from .._numerics.domains import Anchor, Domain
from .._numerics.elementary import arcsinh, at_least, log
from .._numerics.precision import apply, as_real, by_precision
from .._numerics.records import Real, static
from .._numerics.roots import find_root
from .._numerics.tasks import Task, evaluate
from .bayes_factors import prior_in_use
from .posteriors import PosteriorTask, posterior, value_of
from .reference import Window, free_support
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


def estimate(
    data: Model, level: Any = 0.95, prior: Any = None, side: str | None = None
) -> Estimate:
    """The intrinsic estimate, which minimises d, and the credible region {d ≤ c} of mass `level`.

    With a `prior`, or for a model with no loss, they are the posterior median and equal tails.
    `side="greater"` gives a lower bound alone, and `"less"` an upper bound alone. A mean life
    or rate with no failures gets the classical one-sided bound, and says so.

    >>> import bayesjax as bj
    >>> print(bj.estimate(bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)))
    1.196, 95% credible region 0.507 to 2.819.
    """
    level, side = as_real("level", level), as_side("side", side)
    parameter = as_model(data).parameter
    if prior is None and data.has("loss"):
        return _intrinsic_estimate(data, level, side)
    if prior is None and parameter.no_effect is None:
        raise ValueError(
            f"estimate needs a prior, since {type(data).__name__} has no intrinsic loss"
        )
    belief = posterior(data, prior_in_use(data, parameter.no_effect, prior))
    value, lower, upper = evaluate(_EqualTails(belief, level, side))
    return Estimate(value, lower, upper, level, np.False_, parameter)


def _intrinsic_estimate(data: Model, level: Real, side: str | None) -> Estimate:
    if not data.has("classical_bound"):
        value, lower, upper = _in_place(_Intrinsic(data.standard(), level, side), data)
        return Estimate(value, lower, upper, level, np.False_, data.parameter)
    bound = apply(lambda xp, data, level: data.classical_bound(xp.log1p(-level)), data, level)
    ends = _in_place(_Intrinsic(bound.stand_in.standard(), level, side), bound.stand_in)
    limits = data.parameter.domain.bounds

    def choose(xp: Any, ends: Any, applies: Real, lower: Real, upper: Real) -> Any:
        lower = limits.low if side == "less" else lower
        upper = limits.high if side == "greater" else upper
        applies = (applies != 0) & ~xp.isnan(ends[0])
        pairs = zip((math.nan, lower, upper), ends, strict=True)
        return *(xp.where(applies, *pair)[()] for pair in pairs), applies

    value, lower, upper, classical = apply(choose, ends, *bound[:3])
    return Estimate(value, lower, upper, level, classical, data.parameter)


def compatible(data: Model, threshold: Any = 5) -> Compatible:
    """The range of nulls with d ≤ `threshold`. It may be empty, or end at the edge of the domain.

    >>> import bayesjax as bj
    >>> print(bj.compatible(bj.Binomial(successes=2, trials=10)))
    Not rejected at d > 5: 0 to 0.6925.
    """
    as_model(data).require("loss", "compatible")
    threshold = as_real("threshold", threshold)
    lower, upper = _in_place(_Compatible(data.standard(), threshold), data)
    return Compatible(lower, upper, threshold)


def _in_place(task: "_OnStandard", data: Model) -> Any:
    """Solve for the standard data set, which a batch often shares, and then shift the answer."""
    return evaluate(_Shifted(data, evaluate(task), task.may_be_empty))


class _Shifted(Task):
    data: Model
    free: tuple[Real, ...]
    may_be_empty: bool = static()

    def run(self) -> Any:
        domain, (low, high) = self.data.parameter.domain, self.data.support()
        values = [value_of(domain, free + self.data.shift()) for free in self.free]
        return tuple(jnp.where(v < low, low, jnp.where(v > high, high, v)) for v in values)

    def cost(self) -> float:
        return 30

    def failure(self) -> str | None:
        return None if self.may_be_empty else super().failure()


class _OnStandard(Task):
    data: Model
    argument: Real
    may_be_empty = False

    def cost(self) -> float:
        return 3000 * (self.data.likelihood_cost + 3)


def _loss_at(position: Real, window: Window) -> Real:
    return window.expected_loss(window.free(position))


def _slope(position: Real, window: Window) -> Real:
    return jax.jvp(lambda at: _loss_at(at, window), (position,), (jnp.ones_like(position),))[1]


def _least_loss(window: Window) -> Real:
    guess = Anchor(jnp.zeros_like(window.first), jnp.full_like(window.first, 0.25))
    return find_root(_slope, window, guess, window.first, window.last)


def _tail_excess(outward: Real, given: tuple[Window, Real, Real]) -> Real:
    window, sign, log_mass = given
    position = sign * outward
    low, high = (
        jnp.where(sign < 0, window.first, position),
        jnp.where(sign < 0, position, window.last),
    )
    return log_mass - log(at_least(window.mass(low, high), 0.0))


def _cut(window: Window, sign: Real, tail: Real) -> Real:
    """The position that leaves the share `tail` beyond it, on the left (−1) or right (+1)."""
    log_mass = log(tail * window.mass(window.first, window.last))
    inner, outer = (sign * jnp.where(sign * way < 0, window.first, window.last) for way in (-1, 1))
    guess = Anchor(arcsinh(-ndtri(tail)), jnp.full_like(tail, 0.05))
    return sign * find_root(_tail_excess, (window, sign, log_mass), guess, inner, outer)


def _region(split: Real, window: Window, level: Real) -> Real:
    """The ends of the region of mass `level` whose two tails have this log ratio."""
    signs = jnp.array([-1, 1], split.dtype)
    return jax.vmap(_cut, (None, 0, 0))(window, signs, (1 - level) / (1 + jnp.exp(signs * split)))


def _imbalance(split: Real, given: tuple[Window, Real]) -> Real:
    at_lower, at_upper = jax.vmap(_loss_at, (0, None))(_region(split, *given), given[0])
    return at_upper - at_lower


class _Intrinsic(_OnStandard):
    side: str | None = static()

    def run(self) -> Any:
        window, level = Window.of(self.data), self.argument
        if self.side is None:
            far = jnp.full_like(level, by_precision(level, 24.0, 10.0))
            guess = Anchor(jnp.zeros_like(level), jnp.full_like(level, 0.5))
            split = find_root(_imbalance, (window, level), guess, -far, far)
            lower, upper = window.free(_region(split, window, level))
            open_below, open_above = split == -far, split == far
        else:
            open_below, open_above = self.side == "less", self.side == "greater"
            sign = jnp.full_like(level, 1 if open_below else -1)
            lower = upper = window.free(_cut(window, sign, 1 - level))
        return (
            window.free(_least_loss(window)),
            jnp.where(open_below, -jnp.inf, lower),
            jnp.where(open_above, jnp.inf, upper),
        )

    def requirements(self) -> Iterable[Requirement]:
        yield FRACTION.requirement("level", self.argument)
        yield from self.data.reference_requirements()


def _loss_excess(outward: Real, given: tuple[Window, Real, Real]) -> Real:
    window, sign, threshold = given
    return log(_loss_at(sign * outward, window) / threshold)


class _Compatible(_OnStandard):
    may_be_empty = True

    def run(self) -> Any:
        window, threshold = Window.of(self.data), self.argument
        best = jax.lax.stop_gradient(_least_loss(jax.lax.stop_gradient(window)))
        # On a curved scale, values further out than this cannot be told from the domain's end.
        flat = type(self.data.parameter.domain) is Domain
        size = jnp.abs(window.anchor.centre)
        curved = at_least(size + by_precision(best, 100.0, 20.0), by_precision(best, 300.0, 40.0))
        far = size + 1e9 * window.anchor.scale if flat else curved

        def end(sign: Real, limit: Real) -> Real:
            outermost = sign * window.position(sign * jnp.minimum(sign * limit, far))
            guess = Anchor(arcsinh(jnp.sqrt(2 * threshold)), jnp.full_like(best, 0.1))
            root = find_root(_loss_excess, (window, sign, threshold), guess, sign * best, outermost)
            return jnp.where(root == outermost, sign * jnp.inf, window.free(sign * root))

        signs = jnp.array([-1, 1], best.dtype)
        ends = jax.vmap(end)(signs, jnp.stack(free_support(self.data, best)))
        return tuple(jnp.where(_loss_at(best, window) > threshold, jnp.nan, ends))

    def requirements(self) -> Iterable[Requirement]:
        yield POSITIVE.requirement("threshold", self.argument)
        yield from self.data.reference_requirements()

    def failure(self) -> None:
        return None


class _EqualTails(PosteriorTask):
    side: str | None = static()

    def run(self) -> Any:
        shares = {None: (0.5, 0.5), "greater": (1, 0), "less": (0, 1)}[self.side]
        below, above = ((1 - self.argument) * share for share in shares)
        chances = jnp.stack([jnp.full_like(below, 0.5), below, 1 - above])
        return tuple(jax.vmap(self.posterior.one_quantile)(chances))

    def cost(self) -> float:
        return 24 * self.posterior.cost()

    def requirements(self) -> Iterable[Requirement]:
        yield FRACTION.requirement("level", self.argument)
