"""Bayes factors and prior odds."""

import math
from collections.abc import Iterable
from types import ModuleType
from typing import Literal, TypeAlias, get_args

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import POSITIVE, broadcast_shape
from ..._engine.errors import RowError
from ..._engine.labels.matching import by_label
from ..._engine.methods import Answer, Failure, Method, RowFunction, as_answer
from ..._engine.precision import apply
from ..._engine.problems import Tabulation
from ..._engine.rowwise import Rowwise, rowwise
from ..._hypotheses import Alternative, Hypotheses, Hypothesis, is_region
from ..._models.protocol import Model, as_model, with_reduced_data
from ..._numerics.types import ArrayLike, Real
from ...priors._base import Prior, PriorError, PriorLike
from ...priors._conversion import as_prior
from ...priors._discrete import PointMasses
from ...priors._mixture import terms
from ..marginals import (
    check_prior_suits,
    domain_of,
    likelihood_position,
    marginal_likelihoods,
    quick_rule_methods,
)
from .odds import BayesFactor, PriorOdds
from .without_prior import without_prior

BayesFactorMethod: TypeAlias = Literal["prior", "fractional", "schwarz"]
METHODS = get_args(BayesFactorMethod)

_IMPROPER = Failure("the prior is improper, or its tail is too heavy to integrate", PriorError)
_NO_MASS = [
    Failure(f"the prior has no mass on the {x}", PriorError) for x in ("null", "alternative")
]
_UNCONVERGED = Failure(
    "the prior's density could not be integrated: two node counts disagree. It must be a number"
    " everywhere between low and high, with few steps; loc and scale can say where its mass is",
    PriorError,
)
_TOO_NARROW = Failure(
    "the prior is too narrow, or has next to no mass on a hypothesis, to be integrated in"
    " floating point; a point hypothesis says the same",
    PriorError,
)
_IMPOSSIBLE = Failure("the data are impossible under both hypotheses", RowError)


@by_label
def bayes_factor(
    data: Model,
    null: Hypothesis | None = None,
    alternative: Alternative | None = None,
    prior: PriorLike | None = None,
    method: BayesFactorMethod = "prior",
    prior_odds01: ArrayLike | None = None,
) -> BayesFactor:
    """The ratio of marginal likelihoods, with the prior restricted to each hypothesis.

    Args:
        data: A model holding one data set or a batch.
        null: A number or an `Interval`. By default, the value that means no effect.
        alternative: A number, an `Interval`, "greater" or "less". By default, all but the null.
        prior: From `bayesjax.priors`, or a NumPyro distribution. By default, the model's own.
        method: "prior"; or "fractional" or "schwarz", which need no prior and take a point null.
        prior_odds01: By default, the ratio of the prior's masses, or 1 if either side is a point.

    Returns:
        The Bayes factor in each direction, with the prior and posterior odds.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> float(bj.bayes_factor(data, null=1).bf10)
    0.2802
    """
    if prior_odds01 is not None:
        prior_odds01 = POSITIVE.accept("prior_odds01", prior_odds01)
    compute, inputs = plan_bayes_factor(data, null, alternative, prior, method)
    log_bf10, *from_prior = compute(*inputs)
    if prior_odds01 is not None:
        broadcast_shape(data=log_bf10, prior_odds01=prior_odds01)
        return BayesFactor(log_bf10, apply(_log_odds, prior_odds01))
    return BayesFactor(log_bf10, from_prior[0] if from_prior else np.float64(0))


def _log_odds(xp: ModuleType, odds: Real) -> Real:
    """Traced odds have not been checked, and are NaN if they are out of range."""
    return xp.log(xp.where(POSITIVE.contains(odds), odds, np.nan))


@by_label
def prior_odds(
    prior: PriorLike, null: Hypothesis, alternative: Alternative | None = None
) -> PriorOdds:
    """The ratio of a prior's mass on the null to its mass on the alternative.

    Args:
        prior: From `bayesjax.priors`, or a NumPyro distribution.
        null: A number or an `Interval`.
        alternative: As in `bayes_factor`.

    Returns:
        The odds in each direction, and the side that they favour.

    >>> import bayesjax as bj
    >>> float(bj.prior_odds(bj.priors.Exponential(1), bj.Interval(0, 1)).odds01)
    1.718
    """
    prior = as_prior(prior)
    hypotheses = Hypotheses.parse(null, alternative, prior.domain)
    return PriorOdds(_log_ratios(None, prior, hypotheses)[0])


def prior_in_use(data: Model, null: Hypothesis | None, prior: PriorLike | None = None) -> PriorLike:
    """The prior that `bayes_factor` uses: the one given, or the model's default for this null."""
    return default_prior(data, null) if prior is None else prior


def default_prior(data: Model, null: Hypothesis | None) -> Prior:
    as_model(data).require("default_prior", "a Bayes factor with no prior given")
    domain = data.parameter.domain
    return data.default_prior(Hypotheses.parse(data.null_in_use(null), None, domain).centre(domain))


def plan_bayes_factor(
    data: Model,
    null: Hypothesis | None,
    alternative: Alternative | None,
    prior: PriorLike | None,
    method: BayesFactorMethod,
) -> tuple[Rowwise, tuple]:
    """The computation of log BF10, and its inputs. Options that do not go together are refused."""
    if not as_model(data).has("parameter"):
        data.require("omnibus_log_bf10", "bayes_factor")
        chosen = None if method == "prior" else method
        data.refuse_hypotheses(null=null, alternative=alternative, prior=prior, method=chosen)
        return _omnibus, (data,)
    domain, null = data.parameter.domain, data.null_in_use(null)
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}")
    if method != "prior":
        return without_prior(data, null, alternative, prior, method)
    hypotheses = Hypotheses.parse(null, alternative, domain)
    if not hypotheses.regions:
        return _log_ratios, (data, None, hypotheses)
    # `as_prior` would move a default prior to the host, away from the null that it follows.
    prior = default_prior(data, null) if prior is None else as_prior(prior)
    check_prior_suits(data, prior)
    return _log_ratios, (data, prior, hypotheses)


@rowwise()
def _omnibus(data: Model) -> tuple[Real]:
    return (data.omnibus_log_bf10(),)


def _methods(data: Model | None, prior: Prior | None, hypotheses: Hypotheses) -> Iterable[Method]:
    """The model's own formulas, and the quick rule for any rows that they may leave."""
    if data is None or prior is None:
        return ()
    formulas: Iterable[Method] = ()
    if not is_region(hypotheses.null) and (hypotheses.everywhere or hypotheses.side):
        formulas = data.bayes_factor_methods(prior, hypotheses.null, hypotheses.side)
    own = [each.within(_by_formula) for each in formulas]
    if all(each.partial for each in own):
        own.extend(quick_rule_methods(_by_quadrature, prior))
    return own


def _by_formula(formula: RowFunction, data: Model, prior: Prior, hypotheses: Hypotheses) -> Answer:
    log_bf10, failures = as_answer(formula(data, hypotheses.null, prior, hypotheses.side))
    return Answer((log_bf10,), failures)


def _by_quadrature(
    quick_nodes: int, data: Model | None, prior: Prior | None, hypotheses: Hypotheses
) -> Answer:
    marginals, masses, improper, unconverged = marginal_likelihoods(
        data, prior, hypotheses, domain_of(data), quick_nodes
    )
    ratios = [] if data is None else [marginals[1] - marginals[0]]
    if data is None or len(hypotheses.regions) == 2:
        ratios.append(masses[0] - masses[1])
    failures = {
        _IMPROPER: improper,
        **{failure: mass == -math.inf for failure, mass in zip(_NO_MASS, masses, strict=True)},
        _TOO_NARROW if prior is None or prior.verified else _UNCONVERGED: unconverged,
        _IMPOSSIBLE: (marginals[0] == -math.inf) & (marginals[1] == -math.inf),
    }
    return Answer(tuple(ratios), failures)


def _position(data: Model | None, prior: Prior | None, hypotheses: Hypotheses) -> Real:
    position = likelihood_position(data, prior)
    if prior is None or not any(isinstance(each, PointMasses) for _, each in terms(prior)):
        return position
    # BF10 jumps where the null equals a point mass, so no table may interpolate in the null.
    null = sum(jnp.where(jnp.isinf(end), 0.0, end) for end in jax.tree.leaves(hypotheses.null))
    return jnp.stack([position, 1e200 * null])


@rowwise(
    requirements=lambda data, prior, hypotheses: hypotheses.requirements(domain_of(data)),
    methods=_methods,
    table=Tabulation(1e-9, floor=1, reductions=(with_reduced_data,), resolution=_position),
)
def _log_ratios(data: Model | None, prior: Prior | None, hypotheses: Hypotheses) -> Answer:
    """log BF10 if there are data, then the log prior odds if the prior sets them."""
    return _by_quadrature(0, data, prior, hypotheses)
