"""d over a grid of nulls, and the Bayes factor over a grid of priors, with their derivatives."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import NamedTuple

import numpy as np

from .._engine.checks import Bounds, all_hold
from .._inference.bayes_factors.odds import BayesFactor
from .._inference.sensitivities import bayes_factor_sensitivity, sensitivity
from .._inference.ties import exceeds
from .._models.protocol import Model
from .._wording import option_name
from ..priors._base import Prior, PriorLike
from .findings.ambiguities import require_design, require_order
from .findings.inputs import Input
from .findings.questions import Question
from .grids import around, nulls_around, value_in_use, varied, width_name

_ROWS = 9


class OverNulls(NamedTuple):
    """d at each null, with its derivatives in the null."""

    null: np.ndarray
    statistic: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray
    reject: np.ndarray


class OverPriors(NamedTuple):
    """BF10 at each value of one parameter of the prior, with the derivative of its logarithm."""

    parameter: str
    value: np.ndarray
    log_bf10: np.ndarray
    bf10: np.ndarray
    favours: np.ndarray
    evidence: np.ndarray
    gradient: np.ndarray


def sensitivity_tables(
    question: Question,
    given: Input,
    threshold: float,
    nulls: np.ndarray | None,
    parameter: str | None,
    values: np.ndarray | None,
) -> tuple[OverNulls | None, OverPriors | None]:
    """Each table that the data allow. What is given as None is chosen to suit them."""
    question.check(given.data)
    require_order(question, given)
    variation = _variation(question.prior_for(given.data), parameter, values)
    # Most of the time goes on compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor() as pool:
        design = pool.submit(copy_context().run, require_design, question, given, threshold)
        first = pool.submit(_over_nulls, given.data, question, threshold, nulls)
        over_priors = _over_priors(given.data, question, variation) if variation else None
    design.result()
    over_nulls = first.result()
    if not (over_nulls or over_priors):
        raise ValueError("there is no d for these data, and no parameter of a prior to vary")
    return over_nulls, over_priors


def _over_nulls(
    data: Model, question: Question, threshold: float, nulls: np.ndarray | None
) -> OverNulls | None:
    if nulls is None:
        if not (data.has("loss") and all_hold(data.reference_requirements())):
            return None
        nulls = _usual_nulls(data, question, threshold)
    result = sensitivity(data, nulls)
    reject = exceeds(result.statistic, threshold) | data.rules_out(nulls)
    return OverNulls(nulls, result.statistic, result.gradient, result.curvature, reject)


def _usual_nulls(data: Model, question: Question, threshold: float) -> np.ndarray:
    bounds = data.parameter.domain.bounds
    grid = nulls_around(data, question.null, threshold, _ROWS)
    # Rounded to a digit or two more than tells each point from its neighbours.
    steps = 10 ** np.floor(np.log10(np.gradient(grid)) - 0.5)
    rounded = np.array([float(f"{x:.12g}") for x in np.round(grid / steps) * steps])
    # At an end of the parameter's range, d has no derivative.
    interior = Bounds(bounds.low, bounds.high)
    nulls = np.where(interior.contains(rounded), rounded, grid)
    nulls = np.union1d(nulls, [question.null] if isinstance(question.null, float) else [])
    return nulls[interior.contains(nulls)]


class _Variation(NamedTuple):
    """A parameter of the prior, the values that it is to take, and the priors that these make."""

    name: str
    values: np.ndarray
    priors: PriorLike


def _variation(
    prior: PriorLike | None, name: str | None, values: np.ndarray | None
) -> _Variation | None:
    if isinstance(prior, Prior):
        name = name or width_name(prior) or next(iter(prior.quantities()), None)
    if prior is None or name is None:
        if name is None and values is None:
            return None
        given = option_name("vary" if values is None else "values")
        raise ValueError(f"{given} is for a parameter of the prior, and there is none to vary")
    values = around(value_in_use(prior, name), _ROWS) if values is None else values
    return _Variation(name, values, varied(prior, name, values))


def _over_priors(data: Model, question: Question, variation: _Variation) -> OverPriors:
    name, values, priors = variation
    asked = (data, question.null, question.alternative, priors)
    shares = {name: 1}
    if name == "concentration":  # a and b move together, each by its share of their sum.
        shares = {each: getattr(priors, each) / values for each in "ab"}
    with ThreadPoolExecutor() as pool:
        slopes = list(pool.map(lambda to: bayes_factor_sensitivity(*asked, to=to), shares))
    gradient = sum(x.gradient * share for x, share in zip(slopes, shares.values(), strict=True))
    factor = BayesFactor(slopes[0].statistic, np.float64(0)).to_arrays()
    columns = {key: factor[key] for key in ("log_bf10", "bf10", "favours", "evidence")}
    return OverPriors(name, values, gradient=np.asarray(gradient), **columns)
