"""Bayes factors and prior odds."""

import math
from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np

from .._hypotheses import Hypotheses, is_region
from .._models.protocol import Model, Route, as_model
from .._numerics.checks import POSITIVE, Requirement, broadcast_shape
from .._numerics.domains import REALS, Domain
from .._numerics.precision import apply
from .._numerics.records import static
from .._numerics.tasks import Task, evaluate, is_long
from ..priors._conversion import as_prior
from ..priors._discrete import Atoms
from .marginals import (
    Integrating,
    Weighed,
    check_prior_suits,
    integral_nodes,
    weigh,
)
from .odds import BayesFactor, PriorOdds
from .without_prior import task_without_prior

METHODS = ("prior", "fractional", "schwarz")

_UNCONVERGED = (
    "the prior's density could not be integrated: two node counts disagree. It must be a number"
    " everywhere between low and high, with few steps; loc and scale can say where its mass is"
)
_TOO_NARROW = (
    "the prior is too narrow, or has next to no mass on a hypothesis, to be integrated in"
    " floating point; a point hypothesis says the same"
)
_TOO_COARSE = "float32 is too coarse for this prior and these data: pass NumPy or float64 arrays"


def bayes_factor(
    data: Model,
    null: Any,
    alternative: Any = None,
    prior: Any = None,
    method: str = "prior",
    prior_odds01: Any = None,
) -> BayesFactor:
    """The ratio of marginal likelihoods, with the prior restricted to each hypothesis.

    Args:
        data: A model holding one data set or a batch.
        null: A number or an `Interval`.
        alternative: A number, an `Interval`, "greater" or "less". By default, all but the null.
        prior: From `bayesjax.priors`, or a NumPyro distribution. By default, the model's own.
        method: "prior"; or "fractional" or "schwarz", which need no prior and take a point null.
        prior_odds01: By default, the ratio of the prior's masses, or 1 if either side is a point.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> float(bj.bayes_factor(data, null=1).bf10)
    0.2802
    """
    if prior_odds01 is not None:
        prior_odds01 = POSITIVE.accept("prior_odds01", prior_odds01)
    log_bf10, *from_prior = evaluate(*bayes_factor_tasks(data, null, alternative, prior, method))
    if prior_odds01 is not None:
        broadcast_shape(data=log_bf10, prior_odds01=prior_odds01)
        return BayesFactor(log_bf10, apply(lambda xp, odds: xp.log(odds), prior_odds01))
    return BayesFactor(log_bf10, from_prior[0] if from_prior else np.float64(0))


def prior_odds(prior: Any, null: Any, alternative: Any = None) -> PriorOdds:
    """The ratio of a prior's mass on the null to its mass on the alternative.

    >>> import bayesjax as bj
    >>> float(bj.prior_odds(bj.priors.Exponential(1), bj.Interval(0, 1)).odds01)
    1.718
    """
    prior = as_prior(prior)
    hypotheses = Hypotheses.parse(null, alternative, prior.domain)
    return PriorOdds(evaluate(_Weighing(None, prior, hypotheses, REALS))[0])


def prior_in_use(data: Model, null: Any, prior: Any = None) -> Any:
    """The prior that `bayes_factor` uses: the one given, or the model's default for this null."""
    if prior is not None:
        return prior
    as_model(data).require("default_prior", "a Bayes factor with no prior given")
    domain = data.parameter.domain
    return data.default_prior(Hypotheses.parse(null, None, domain).centre(domain))


def bayes_factor_tasks(
    data: Model, null: Any, alternative: Any, prior: Any, method: str
) -> list[Task]:
    """The task on its fastest route, then on those that take any rows it leaves."""
    domain = as_model(data).parameter.domain
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}")
    if method != "prior":
        return [task_without_prior(data, null, alternative, prior, method)]
    hypotheses = Hypotheses.parse(null, alternative, domain)
    if not hypotheses.regions:
        return [_Weighing(data, None, hypotheses, domain)]
    # A default prior is made from the inputs, and must keep their precision.
    prior = prior_in_use(data, null) if prior is None else as_prior(prior)
    check_prior_suits(data, prior)
    # The general route comes last even after a closed form: it can say why a row has no answer.
    general = _Weighing(data, prior, hypotheses, domain)
    against_sides = not is_region(hypotheses.null) and isinstance(alternative, str | None)
    if against_sides and (route := data.bayes_factor_route(prior, hypotheses.null, alternative)):
        task = _ByRoute(data, hypotheses, route)
        shortcut = is_long(task) and route.shortcut()
        return [task.replace(route=shortcut), task, general] if shortcut else [task, general]
    return general.attempts(prior)


class _Weighing(Integrating):
    """log BF10 if there are data, then the log prior odds if the prior sets them."""

    data: Model | None
    prior: Any
    hypotheses: Hypotheses
    domain: Domain = static()

    def weighed(self) -> Weighed:
        return weigh(self.data, self.prior, self.hypotheses, self.domain, self.quick)

    def run(self) -> Any:
        weighed = self.weighed()
        ratios = [] if self.data is None else [weighed.marginals[1] - weighed.marginals[0]]
        if self.data is None or len(self.hypotheses.regions) == 2:
            ratios.append(weighed.masses[0] - weighed.masses[1])
        return tuple(jnp.where(weighed.flawed(), jnp.nan, ratio) for ratio in ratios)

    def cost(self) -> float:
        each = 3 + (0 if self.data is None else self.data.likelihood_cost)
        if isinstance(self.prior, Atoms):
            return each * np.size(self.prior.table.value.values)
        if self.prior is None:
            return each
        return each * integral_nodes(self.prior, self.quick) * max(len(self.hypotheses.pieces), 1)

    def requirements(self) -> Iterable[Requirement]:
        return self.hypotheses.requirements(self.domain)

    def failure(self) -> str | None:
        _, improper, unconverged, *logs = evaluate(_Diagnosis(**self.__dict__))
        if improper:
            return "the prior is improper, or its tail is too heavy to integrate"
        for name, log_mass in zip(("null", "alternative"), logs[:2], strict=True):
            if log_mass == -math.inf:
                return f"the prior has no mass on the {name}"
        if unconverged:
            return _TOO_NARROW if self.prior.verified else _UNCONVERGED
        if logs[2] == logs[3] == -math.inf:
            return "the data are impossible under both hypotheses"
        # The diagnosis ran in float64.
        return super().failure() if math.isnan(logs[3] - logs[2]) else _TOO_COARSE


class _Diagnosis(_Weighing):
    def run(self) -> Any:
        marginals, masses, improper, unconverged = self.weighed()
        flags = [jnp.asarray(flag, masses[0].dtype) for flag in (False, improper, unconverged)]
        return *flags, *masses, *marginals


class _ByRoute(Task):
    data: Model
    hypotheses: Hypotheses
    route: Route

    def run(self) -> Any:
        return (self.route(self.data, self.hypotheses.null),)

    def cost(self) -> float:
        return self.route.cost()

    @property
    def partial(self) -> bool:
        return self.route.partial

    def requirements(self) -> Iterable[Requirement]:
        return self.hypotheses.requirements(self.data.parameter.domain)
