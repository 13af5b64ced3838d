"""How the evidence moves with the null and with the prior, by automatic differentiation."""

from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp

from .._engine.checks import Requirement
from .._engine.labels.matching import by_label
from .._engine.methods import Answer, Method, RowFunction, as_answer
from .._engine.problems import Tabulation
from .._engine.rowwise import rowwise
from .._hypotheses import Alternative, Hypothesis, Interval, as_point, interior_requirement
from .._models.protocol import Model, as_model, with_reduced_data
from .._numerics.elementary import value_and_slope
from .._numerics.types import ArrayLike, Real
from ..priors._base import PriorLike
from ..priors._parameters import parameters_of
from .bayes_factors.bayes_factor import BayesFactorMethod
from .bayes_factors.comparisons import Comparison
from .criterion.brc import criterion_requirements
from .criterion.expected_loss import PosteriorQuadrature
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


@by_label
def sensitivity(data: Model, null: ArrayLike | None = None) -> Sensitivity:
    """The criterion d with its first and second derivative in the null.

    Args:
        data: A model holding one data set or a batch.
        null: The value to test. By default, the one that means no effect.

    Returns:
        d, its gradient and its curvature.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> print(bj.sensitivity(data, null=1))
    0.5952, with gradient -0.9374 and curvature 6.162.
    """
    as_model(data).require("loss", "sensitivity")
    null = as_point("null", data.null_in_use(null), "sensitivity")
    return Sensitivity(*_loss_derivatives(data, null))


@by_label
def bayes_factor_sensitivity(
    data: Model,
    null: Hypothesis | None = None,
    alternative: Alternative | None = None,
    prior: PriorLike | None = None,
    method: BayesFactorMethod = "prior",
    *,
    to: str = "null",
) -> Sensitivity:
    """log BF10 with its first and second derivative in the null or in a parameter of the prior.

    A default prior moves with the null, and so does the end of a one-sided alternative. An
    `Interval` null is moved as a whole.

    Args:
        data: A model holding one data set or a batch.
        null: As in `bayes_factor`.
        alternative: As in `bayes_factor`.
        prior: As in `bayes_factor`.
        method: As in `bayes_factor`.
        to: "null", or a parameter's name such as "scale" ("params[0]" for a `Density`).

    Returns:
        log BF10, its gradient and its curvature.

    >>> import bayesjax as bj
    >>> data, prior = bj.NormalMean(mean=0.5, n=20, sigma=1), bj.priors.Normal(0, 1)
    >>> float(bj.bayes_factor_sensitivity(data, 0, prior=prior, to="scale").gradient)
    -0.726
    """
    comparison = Comparison.of(data, null, alternative, prior, method, fix_prior=to != "null")
    known = ["null", *parameters_of(comparison.prior)]
    if to not in known:
        raise ValueError(f"to must be one of {', '.join(known)}, but is {to!r}")
    return Sensitivity(*_factor_derivatives(comparison, to))


def _derivatives(with_slope: Callable[[Real], tuple[Real, Real]], x: Real) -> tuple[Real, ...]:
    (value, slope), (_, curvature) = value_and_slope(with_slope, x)
    return value, slope, curvature


def _loss_requirements(data: Model, null: Real) -> Iterable[Requirement]:
    yield from criterion_requirements(data, null)
    yield interior_requirement("null", null, data.parameter.domain)


def _loss_methods(data: Model, null: Real) -> Iterable[Method]:
    return [method.within(_derivatives_of_formula) for method in data.criterion_methods()]


def _derivatives_of_formula(formula: RowFunction, data: Model, null: Real) -> Answer:
    def value(at: Real) -> Real:
        return as_answer(formula(data, at)).values

    found = _derivatives(lambda at: value_and_slope(value, at), null)
    return Answer(found, as_answer(formula(data, null)).failures)


@rowwise(
    requirements=_loss_requirements,
    methods=_loss_methods,
    table=Tabulation(1e-9, reductions=(with_reduced_data,)),
)
def _loss_derivatives(data: Model, null: Real) -> tuple[Real, ...]:
    def with_slope(null: Real) -> tuple[Real, Real]:
        free, stretch = value_and_slope(data.parameter.domain.free, null)
        probe = PosteriorQuadrature.of(data).loss_and_tails(free)
        return probe.loss, probe.slope * stretch

    return _derivatives(with_slope, null)


def _factor_requirements(comparison: Comparison, to: str) -> Iterable[Requirement]:
    if to == "null" and not isinstance(comparison.null, Interval):
        yield interior_requirement("null", comparison.null, comparison.data.parameter.domain)


@rowwise(requirements=_factor_requirements, explain=lambda comparison, to: comparison.log_bf10())
def _factor_derivatives(comparison: Comparison, to: str) -> tuple[Real, ...]:
    def log_bf10(step: Real) -> Real:
        if to == "null":
            null = jax.tree.map(lambda end: end + step, comparison.null)
            return comparison.replace(null=null).log_bf10()
        value = parameters_of(comparison.prior)[to] + step
        return comparison.with_parameters({to: value}).log_bf10()

    value, *slopes = _derivatives(lambda step: value_and_slope(log_bf10, step), jnp.zeros(()))
    # Where the data rule one side out, the factor is infinite for every input nearby.
    return value, *(jnp.where(jnp.isinf(value), 0.0, slope) for slope in slopes)
