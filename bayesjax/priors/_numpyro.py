"""NumPyro's distributions as priors. NumPyro itself is imported only once one is given."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from .._engine.arguments import as_real
from .._engine.precision import HOST, is_traced, to_host
from .._engine.records import Shared
from .._numerics.types import Real
from . import _families
from ._base import Prior
from ._discrete import Discrete
from ._mixture import Mixture
from ._unverified import CustomPrior, domain_of

# NumPyro is optional, so its classes cannot be named here.
Distribution: TypeAlias = Any

# NumPyro's families that are built in too, with its names for their parameters.
_FAMILIES = {
    "Beta": ("concentration1", "concentration0"),
    "Cauchy": ("loc", "scale"),
    "Exponential": ("rate",),
    "Gamma": ("concentration", "rate"),
    "LogNormal": ("loc", "scale"),
    "Normal": ("loc", "scale"),
    "StudentT": ("df", "loc", "scale"),
    "Uniform": ("low", "high"),
}


def is_numpyro(prior: CustomPrior) -> bool:
    return prior.function is _log_density


def from_numpyro(distribution: Distribution) -> Prior:
    """The same distribution as one of this package's priors."""
    if distribution.event_shape:
        raise ValueError("prior must be a distribution of one number, but is of a vector")
    with HOST._replace(traced=is_traced(distribution)).scope():
        return _convert(distribution)


def _kind(distribution: Distribution) -> str:
    kind = type(distribution)
    return kind.__name__ if kind.__module__.startswith("numpyro.") else ""


def _convert(distribution: Distribution) -> Prior:
    kind = _kind(distribution)
    if kind in _FAMILIES:
        values = (to_host(getattr(distribution, name)) for name in _FAMILIES[kind])
        return getattr(_families, kind)(*values)
    if kind == "MaskedDistribution" and distribution._mask is True:
        return _convert(distribution.base_dist)
    if parts := _components(distribution):
        return Mixture([_convert(each) for each in parts[0]], parts[1])
    if atoms := _atoms(distribution):
        return Discrete(*atoms)
    low, high = (as_real("prior", to_host(end)) for end in _support(distribution))
    # Traced ends say nothing of the domain, but the declared ones may.
    least, greatest = _declared(distribution) if is_traced((low, high)) else (low, high)
    held = to_host(distribution) if distribution.batch_shape else Shared(to_host(distribution))
    return CustomPrior(
        function=_log_density,
        domain=domain_of(least, greatest),
        normalised=_is_normalised(distribution),
        params=(held,),
        low=low,
        high=high,
        loc=None,
        scale=None,
    )


def _components(distribution: Distribution) -> tuple[list[Distribution], list[Real]] | None:
    """The components and weights of a mixture, or of a transformed or folded one."""
    kind = _kind(distribution)
    if kind in ("TransformedDistribution", "FoldedDistribution"):
        if not (parts := _components(distribution.base_dist)):
            return None
        extra = (distribution.transforms,) if kind == "TransformedDistribution" else ()
        return [type(distribution)(each, *extra) for each in parts[0]], parts[1]
    if kind not in ("MixtureGeneral", "MixtureSameFamily"):
        return None
    weights = list(jnp.moveaxis(jnp.asarray(distribution.mixing_distribution.probs), -1, 0))
    if kind == "MixtureGeneral":
        return distribution.component_distributions, weights
    family = distribution.component_distribution
    return [_last_axis_at(family, at) for at in range(len(weights))], weights


def _last_axis_at(family: Distribution, at: int) -> Distribution:
    """One member of a batch of distributions."""
    if _kind(family) == "ExpandedDistribution":
        return _last_axis_at(family.base_dist, at)

    def pick(leaf: Real) -> Real:
        return leaf[..., at % leaf.shape[-1]] if np.ndim(leaf) else leaf

    def nested(node: object) -> bool:
        return node is not family and hasattr(node, "log_prob")

    member = jax.tree.map(
        lambda node: _last_axis_at(node, at) if nested(node) else pick(node), family, is_leaf=nested
    )
    member._batch_shape = family.batch_shape[:-1]
    return member


def _atoms(distribution: Distribution) -> tuple[Real, Real] | None:
    """The values and weights of a discrete distribution."""
    kind = _kind(distribution)
    if kind == "TransformedDistribution" and (atoms := _atoms(distribution.base_dist)):
        values = atoms[0] * 1.0
        for transform in distribution.transforms:
            values = transform(values)
        return values, atoms[1]
    if kind != "Delta" and not distribution.support.is_discrete:
        return None
    if distribution.batch_shape or not (kind == "Delta" or distribution.has_enumerate_support):
        raise ValueError("prior must have one finite set of values if it is discrete")
    if kind == "Delta":
        return jnp.asarray(distribution.v)[None], np.ones(1)
    values = distribution.enumerate_support()
    return values, jnp.exp(distribution.log_prob(values))


def _declared(distribution: Distribution) -> tuple[Real, Real]:
    support = getattr(distribution.support, "base_constraint", distribution.support)
    return getattr(support, "lower_bound", -math.inf), getattr(support, "upper_bound", math.inf)


def _support(distribution: Distribution) -> tuple[Real, Real]:
    """The ends of the support. NumPyro declares the last transform's whole range instead."""
    if _kind(distribution) in ("ExpandedDistribution", "MaskedDistribution"):
        return _support(distribution.base_dist)
    if not hasattr(distribution, "transforms"):
        return _declared(distribution)
    low, high = _support(distribution.base_dist)
    if _kind(distribution) == "FoldedDistribution":
        return jnp.maximum(0.0, jnp.maximum(low, -high)), jnp.maximum(-low, high)
    for transform in distribution.transforms:
        one, other = _image(transform, low), _image(transform, high)
        low, high = jnp.where(one < other, one, other), jnp.where(one < other, other, one)
    return low, high


def _image(transform: Callable[[Real], Real], end: Real) -> Real:
    """Where a monotone transform takes an end. An infinite one has no derivative to give."""
    end = jnp.asarray(end, float)
    fixed = jax.lax.stop_gradient(transform(end))
    finite = jnp.isfinite(end) & jnp.isfinite(fixed)
    return jnp.where(finite, transform(jnp.where(finite, end, 0.5)), fixed)


def _is_normalised(distribution: Distribution) -> bool:
    kind = _kind(distribution)
    if kind == "ImproperUniform":
        return False
    if kind == "MaskedDistribution" and (is_traced(mask := distribution._mask) or not np.all(mask)):
        return False
    return not hasattr(distribution, "base_dist") or _is_normalised(distribution.base_dist)


def _log_density(x: Real, held: Distribution) -> Real:
    distribution = held.value if isinstance(held, Shared) else held
    if _kind(distribution) != "FoldedDistribution":
        return distribution.log_prob(x)
    # Inside a kernel, NumPyro no longer masks the values outside a distribution's support.
    base = distribution.base_dist
    low, high = _support(base)
    sides = [jnp.where((at > low) & (at < high), base.log_prob(at), -jnp.inf) for at in (x, -x)]
    return jnp.logaddexp(*sides)
