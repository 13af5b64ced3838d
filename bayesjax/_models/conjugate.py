"""The closed form of a point null's Bayes factor when the posterior is of the prior's family."""

from typing import Any

import jax.numpy as jnp

from .._numerics.precision import by_precision
from .._numerics.records import Real
from ..priors import Exponential, Gamma, Prior
from .protocol import Route


class Conjugate(Route):
    """For a model whose method `updated(prior)` returns the posterior."""

    prior: Prior

    def __call__(self, data: Any, null: Real) -> Real:
        # Marginal = likelihood × prior / posterior at any point. At the peak, nothing cancels.
        posterior = data.updated(self.prior)
        peak = posterior.location().centre
        ratio = self.prior.log_free_density(peak) - posterior.log_free_density(peak)
        at_null = data.log_likelihood(data.parameter.domain.free(null))
        return jnp.where(data.rules_out(null), jnp.inf, data.log_likelihood(peak) + ratio - at_null)

    def shortcut(self) -> Route:
        return _DensityRatio(self.prior)


class _DensityRatio(Route):
    """BF10 is the prior's density at the null over the posterior's (Savage and Dickey)."""

    prior: Prior
    partial = True

    def __call__(self, data: Any, null: Real) -> Real:
        free = data.parameter.domain.free(null)
        before = self.prior.log_free_density(free)
        ratio = before - data.updated(self.prior).log_free_density(free)
        # Far out in the prior's tail, the two logs are huge and cancel.
        return jnp.where(before > by_precision(before, -1e3, -20.0), ratio, jnp.nan)

    def cost(self) -> float:
        return 25


def gamma_route(prior: Prior, side: str | None) -> Route | None:
    """The route for a rate, if the prior is a gamma distribution and the test is two-sided."""
    prior = prior.as_gamma() if isinstance(prior, Exponential) else prior
    return Conjugate(prior) if isinstance(prior, Gamma) and side is None else None
