"""From a prior as users give it, NumPyro's included, to the form that kernels use."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from .._numerics.domains import smallest_domain
from .._numerics.functions import PureFunction
from .._numerics.precision import HOST, as_real, is_traced, to_host
from .._numerics.records import Real, Whole
from . import _families
from ._base import Prior
from ._custom import Density, Unverified
from ._discrete import Atoms, Discrete

# NumPyro's families that are built in too, with its names for their parameters.
_NUMPYRO_FAMILIES = {
    "Beta": ("concentration1", "concentration0"),
    "Cauchy": ("loc", "scale"),
    "Exponential": ("rate",),
    "Gamma": ("concentration", "rate"),
    "LogNormal": ("loc", "scale"),
    "Normal": ("loc", "scale"),
    "StudentT": ("df", "loc", "scale"),
    "Uniform": ("low", "high"),
}


def as_prior(prior: Any) -> Prior:
    """The form of a prior that kernels use. Its concrete arrays follow the data's precision."""
    if isinstance(prior, Discrete):
        return Atoms(Whole(to_host(prior)))
    if isinstance(prior, Density):
        prior = to_host(prior)
        examples = [np.float64(0.5)] * (1 + len(prior.params))
        function = PureFunction.traced_on(prior.log_density, *examples)
        return _unverified(function, prior.params, prior.low, prior.high, prior.loc, prior.scale)
    if isinstance(prior, Prior):
        return to_host(prior)
    if hasattr(prior, "log_prob") and hasattr(prior, "support"):
        return _from_numpyro(prior)
    raise ValueError(
        f"prior must be from bayesjax.priors or a NumPyro distribution, but is {prior!r:.60}"
    )


def is_numpyro(prior: Unverified) -> bool:
    return prior.function is _numpyro_log_density


def _unverified(
    function: Callable[..., Real], params: Any, low: Real, high: Real, loc: Real, scale: Real
) -> Prior:
    least = -math.inf if is_traced(low) else np.min(low)
    greatest = math.inf if is_traced(high) else np.max(high)
    domain = smallest_domain(least, greatest)
    return Unverified(
        function=function, domain=domain, params=params, low=low, high=high, loc=loc, scale=scale
    )


def _numpyro_log_density(x: Real, distribution: Any) -> Real:
    return (distribution.value if isinstance(distribution, Whole) else distribution).log_prob(x)


def _from_numpyro(distribution: Any) -> Prior:
    if distribution.event_shape:
        raise ValueError("prior must be a distribution of one number, but is of a vector")
    if distribution.support.is_discrete:
        if not distribution.has_enumerate_support or distribution.batch_shape:
            raise ValueError("prior must have one finite set of values if it is discrete")
        with HOST._replace(traced=is_traced(distribution)).scope():
            values = distribution.enumerate_support()
            return as_prior(Discrete(values, jnp.exp(distribution.log_prob(values))))
    kind = type(distribution)
    if kind.__module__.startswith("numpyro.") and kind.__name__ in _NUMPYRO_FAMILIES:
        values = (to_host(getattr(distribution, name)) for name in _NUMPYRO_FAMILIES[kind.__name__])
        return getattr(_families, kind.__name__)(*values)
    support = distribution.support
    low = as_real("prior", to_host(getattr(support, "lower_bound", -math.inf)))
    high = as_real("prior", to_host(getattr(support, "upper_bound", math.inf)))
    held = to_host(distribution) if distribution.batch_shape else Whole(to_host(distribution))
    return _unverified(_numpyro_log_density, (held,), low, high, None, None)
