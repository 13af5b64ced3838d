"""The closed form of a point null's Bayes factor when the posterior is of the prior's family."""

from typing import Protocol

import jax.numpy as jnp

from ..._engine.methods import Answer, Method, only_if
from ..._numerics.types import Real
from ...priors import Exponential, Gamma, Prior
from ..protocol import Parameter


class _Conjugate(Protocol):
    parameter: Parameter

    def updated(self, prior: Prior) -> Prior: ...
    def log_likelihood(self, free: Real) -> Real: ...
    def rules_out(self, value: Real) -> Real: ...


def conjugate_methods(prior: Prior, family: type[Prior], side: str | None) -> tuple[Method, ...]:
    """For a model whose method `updated(prior)` gives the posterior of a prior in `family`."""
    if side is None and isinstance(_in_general_form(prior), family):
        return _METHODS
    return ()


def _in_general_form(prior: Prior) -> Prior:
    return Gamma.unchecked(shape=1.0, rate=prior.rate) if isinstance(prior, Exponential) else prior


def _savage_dickey(data: _Conjugate, null: Real, prior: Prior, side: None) -> Answer:
    """BF10 is the prior's density at the null over the posterior's."""
    free = data.parameter.domain.free(null)
    before = prior.log_free_density(free)
    after = data.updated(_in_general_form(prior)).log_free_density(free)
    # Far out in the prior's tail, the two logs are huge and cancel.
    return only_if(before > -1e3, before - after)


def _at_posterior_mode(data: _Conjugate, null: Real, prior: Prior, side: None) -> Real:
    """Marginal = likelihood × prior / posterior at any point. At the mode, nothing cancels."""
    posterior = data.updated(_in_general_form(prior))
    mode = posterior.location().centre
    ratio = prior.log_free_density(mode) - posterior.log_free_density(mode)
    at_null = data.log_likelihood(data.parameter.domain.free(null))
    return jnp.where(data.rules_out(null), jnp.inf, data.log_likelihood(mode) + ratio - at_null)


_METHODS = Method(_savage_dickey, partial=True, least_rows=4096), Method(_at_posterior_mode)
