"""How the evidence moves with the null and with the prior, by automatic differentiation."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp

from .._hypotheses import Interval, as_point, interior_requirement
from .._models.protocol import Model
from .._numerics.checks import Requirement
from .._numerics.elementary import value_and_slope
from .._numerics.records import Real, static
from .._numerics.tasks import Task, evaluate
from ..priors._parameters import parameters_of
from .comparisons import Comparison
from .criterion import ExpectedLoss, criterion_tasks
from .results import Result


class Sensitivity(Result):
    """A statistic with its first and second derivative in one input."""

    statistic: Real
    gradient: Real
    curvature: Real
    columns = ("statistic", "gradient", "curvature")

    def report(self) -> str:
        return (
            f"{self.statistic:.4g}, with gradient {self.gradient:.4g}"
            f" and curvature {self.curvature:.4g}."
        )


def sensitivity(data: Model, null: Any) -> Sensitivity:
    """The criterion d with its first and second derivative in the null.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> print(bj.sensitivity(data, null=1))
    0.5952, with gradient -0.9374 and curvature 6.162.
    """
    null = as_point("null", null, "sensitivity")
    return Sensitivity(*evaluate(*criterion_tasks(_LossDerivatives, data, null, "sensitivity")))


def bayes_factor_sensitivity(
    data: Model,
    null: Any,
    alternative: Any = None,
    prior: Any = None,
    method: str = "prior",
    *,
    to: str = "null",
) -> Sensitivity:
    """log BF10 with its first and second derivative in the null or in a parameter of the prior.

    `to` is "null", or a parameter's name such as "scale" ("params[0]" for a `Density`). A default
    prior moves with the null, and so does the end of a one-sided alternative. An `Interval` null
    is moved as a whole. The other arguments are those of `bayes_factor`.

    >>> import bayesjax as bj
    >>> data, prior = bj.NormalMean(mean=0.5, n=20, sigma=1), bj.priors.Normal(0, 1)
    >>> float(bj.bayes_factor_sensitivity(data, 0, prior=prior, to="scale").gradient)
    -0.726
    """
    comparison = Comparison.of(data, null, alternative, prior, method, fix_prior=to != "null")
    known = ["null", *parameters_of(comparison.prior)]
    if to not in known:
        raise ValueError(f"to must be one of {', '.join(known)}, but is {to!r}")
    return Sensitivity(*evaluate(_FactorDerivatives(comparison, to)))


def _derivatives(with_slope: Callable[[Real], tuple[Real, Real]], x: Real) -> tuple[Real, ...]:
    (value, slope), (_, curvature) = value_and_slope(with_slope, x)
    return value, slope, curvature


class _LossDerivatives(ExpectedLoss):
    def run(self) -> Any:
        return _derivatives(lambda null: self.route.with_slope(self.data, null), self.null)

    def on_host(self) -> None:
        return None

    def cost(self) -> float:
        return 4 * self.route.cost()

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        yield interior_requirement("null", self.null, self.data.parameter.domain)


class _FactorDerivatives(Task):
    comparison: Comparison
    to: str = static()

    def log_bf10(self, step: Real) -> Real:
        start = self.comparison
        if self.to == "null":
            return start.replace(null=jax.tree.map(lambda end: end + step, start.null)).log_bf10()
        value = parameters_of(start.prior)[self.to] + step
        return start.with_parameters({self.to: value}).log_bf10()

    def run(self) -> Any:
        zero = jnp.zeros_like(jax.tree.leaves(self.comparison)[0])
        return _derivatives(lambda step: value_and_slope(self.log_bf10, step), zero)

    def cost(self) -> float:
        return 4 * self.comparison.cost()

    def requirements(self) -> Iterable[Requirement]:
        null, domain = self.comparison.null, self.comparison.data.parameter.domain
        if self.to == "null" and not isinstance(null, Interval):
            yield interior_requirement("null", null, domain)

    def failure(self) -> str | None:
        self.comparison.log_bf10()  # raises with the cause, if it is the inputs' fault
        return super().failure()
