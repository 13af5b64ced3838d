"""Integrate a nuisance parameter out of a likelihood, under any continuous prior."""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from .._numerics.adaptive import adaptive_log_integral
from .._numerics.domains import REALS, Anchor, Domain
from .._numerics.elementary import at_least, at_most, clamp
from .._numerics.quadrature import log_integral
from .._numerics.records import Real, Record, static
from ..priors import Prior
from ..priors._conversion import as_prior
from ..priors._discrete import Atoms

# An integral that is cut off must have fallen to this log share of its mass there.
_NEGLIGIBLE_AT_CUT = -18.0
_SEARCH_POINTS = 17
_ZOOMS = 8


def as_nuisance_prior(prior: object) -> Prior | None:
    """Check a `nuisance_prior` field, and convert it to the form that `integrate_out` takes.

    Args:
        prior: A continuous prior from `bayesjax.priors` or NumPyro, or None.

    Returns:
        The prior to store in the field. None stays None.

    >>> import bayesjax as bj
    >>> print(as_nuisance_prior(bj.priors.Normal(0, 1)))
    Normal(0, 1)
    """
    if prior is None:
        return None
    if not isinstance(prior, Prior) and not hasattr(prior, "log_prob"):
        raise ValueError(
            "nuisance_prior must be from bayesjax.priors or a NumPyro distribution,"
            f" but is {prior!r:.60}"
        )
    converted = as_prior(prior)
    if isinstance(converted, Atoms):
        raise ValueError("nuisance_prior must be continuous, but is discrete")
    return converted


def integrate_out(
    log_likelihood: Callable[..., Real],
    locations: Callable[..., Sequence[Anchor]],
    prior: Prior,
    data: object,
    free: Real,
    domain: Domain = REALS,
) -> Real:
    """The log of the integral of likelihood × prior over a nuisance parameter.

    Args:
        log_likelihood: `(data, free, nuisance)`, for one value of `free` and an array of the
            nuisance parameter's free values. Whatever is traced must come through these.
        locations: `(data, free)`, giving the likelihood's peak and any cliffs in the nuisance.
        prior: The nuisance parameter's, from `as_nuisance_prior`.
        data: One data set: the model itself, or any pytree.
        free: Free values of the parameter of interest, in any shape.
        domain: The nuisance parameter's range. The prior is restricted to it.

    Returns:
        The log marginal likelihood in the shape of `free`, up to a term that depends on the prior
        alone. It is NaN where the integral does not converge.

    >>> import bayesjax as bj
    >>> def log_likelihood(reading, free, bias):
    ...     return -((reading - free - bias) ** 2) / 2
    >>> def locations(reading, free):
    ...     return [Anchor(reading - free, 1.0)]
    >>> prior = as_nuisance_prior(bj.priors.Normal(0, 1))
    >>> found = integrate_out(log_likelihood, locations, prior, 2.0, jnp.array([0.0, 2.0]))
    >>> float(found[0] - found[1])
    -1.0
    """
    prior = jax.tree.map(lambda leaf: jnp.asarray(leaf, free.dtype), prior)
    shared, of_prior, low, high = _landmarks(prior, domain, free)

    def at(value: Real) -> Real:
        joint = _Joint(log_likelihood, domain, prior, data, value)
        peaks = locations(*jax.lax.stop_gradient((data, value)))
        anchors = of_prior + [shared.convert_anchor(Anchor(*peak), domain) for peak in peaks]
        if prior.verified:
            return log_integral(joint, anchors, low, high).log_value
        least, greatest = prior.computable_range(shared, low)
        found, converged = adaptive_log_integral(
            joint, anchors, at_least(low, least), at_most(high, greatest)
        )
        leaks = jnp.stack([low <= least, high >= greatest]) & (found.log_leak > _NEGLIGIBLE_AT_CUT)
        return jnp.where(converged & ~leaks.any(), found.log_value, jnp.nan)

    return jnp.vectorize(at)(free)


def nuisance_mode(
    log_profile: Callable[[Real], Real], location: Anchor, prior: Prior, domain: Domain = REALS
) -> Real:
    """The nuisance parameter's most probable free value, for a model's `location` to build on.

    `log_profile` is its profile log likelihood, which peaks at `location`.
    """
    prior = jax.tree.map(lambda leaf: jnp.asarray(leaf, location.centre.dtype), prior)
    shared, of_prior, low, high = _landmarks(prior, domain, location.centre)
    anchors = [*of_prior, shared.convert_anchor(location, domain)]
    centres, scales = (jnp.stack(parts) for parts in zip(*anchors, strict=True))
    centres = clamp(centres, low, high)
    steps = jnp.linspace(-1, 1, _SEARCH_POINTS, dtype=low.dtype)

    def zoom(_: int, state: tuple[Real, Real]) -> tuple[Real, Real]:
        best, reach = state
        grid = clamp(best[:, None] + reach[:, None] * steps, low, high)
        index = jnp.argmax(height(grid), axis=1)
        return grid[jnp.arange(len(best)), index], reach * 2 / (_SEARCH_POINTS - 1)

    def height(nuisance: Real) -> Real:
        found = prior.log_density_on(shared, nuisance)
        found += log_profile(domain.convert(nuisance, shared))
        return jnp.where(found < jnp.inf, found, -jnp.inf)

    # One search from each peak, wide enough to reach the likelihood's.
    start = centres, jnp.abs(centres - centres[-1]) + 4 * scales
    modes, _ = jax.lax.fori_loop(0, _ZOOMS, zoom, jax.lax.stop_gradient(start))
    return jax.lax.stop_gradient(domain.convert(modes[jnp.argmax(height(modes))], shared))


def _landmarks(prior: Prior, domain: Domain, like: Real) -> tuple[Domain, list[Anchor], Real, Real]:
    """The domain that suits both the prior and the parameter, and the prior's peaks and ends."""
    shared = domain.within(prior.domain)
    anchors = [shared.convert_anchor(anchor, prior.domain) for anchor in prior.anchors()]
    low, high = (shared.free(jnp.asarray(end, like.dtype), math.inf) for end in prior.support())
    return shared, anchors, low, high


class _Joint(Record):
    """Prior times likelihood, on the nuisance parameter's free scale that suits both."""

    log_likelihood: Callable[..., Real] = static()
    domain: Domain = static()
    prior: Prior
    data: object
    free: Real

    def __call__(self, nuisance: Real) -> Real:
        shared = self.domain.within(self.prior.domain)
        own = self.domain.convert(nuisance, shared)
        log_prior = self.prior.log_density_on(shared, nuisance)
        return log_prior + self.log_likelihood(self.data, self.free, own)
