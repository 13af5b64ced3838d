"""Integrate a nuisance parameter out of a likelihood, under any continuous prior."""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from ..._domains import REALS, Domain
from ..._engine.records import Record, static
from ..._numerics.elementary import at_least, at_most, clamp, log
from ..._numerics.quadrature.adaptive import adaptive_log_integral
from ..._numerics.quadrature.sinh_rule import log_integral, log_sum
from ..._numerics.types import Anchor, Real
from ...priors import Mixture, Prior
from ...priors._base import Belief
from ...priors._conversion import as_prior
from ...priors._discrete import PointMasses
from ...priors._mixture import terms
from ...priors._unverified import CustomPrior

# An integral that is cut off must have fallen to this log share of its mass there.
_NEGLIGIBLE_AT_CUT = -18.0
_SEARCH_STEPS = np.linspace(-1, 1, 17)
_ZOOMS = 8


def as_nuisance_prior(prior: object) -> Prior | None:
    """Convert a prior to the form that `integrate_out` takes.

    A field called `nuisance_prior` is converted when its model or study is built.

    Args:
        prior: A continuous prior from `bayesjax.priors` or NumPyro, or None.

    Returns:
        The converted prior. None stays None.

    >>> import bayesjax as bj
    >>> print(as_nuisance_prior(bj.priors.Normal(0, 1)))
    Normal(0, 1)
    """
    if prior is None:
        return None
    if not isinstance(prior, Prior | Belief) and not hasattr(prior, "log_prob"):
        raise ValueError(
            "nuisance_prior must be from bayesjax.priors or a NumPyro distribution,"
            f" but is {prior!r:.60}"
        )
    converted = as_prior(prior)
    if any(isinstance(each, PointMasses) for _, each in terms(converted)):
        raise ValueError("nuisance_prior must be continuous, but has mass on single values")
    return converted


def convert_nuisance_prior(record: Record) -> None:
    """For a model or a study that is being built: convert its `nuisance_prior`, if it has one."""
    fields = record.__dict__
    if "nuisance_prior" in fields:
        fields["nuisance_prior"] = as_nuisance_prior(fields["nuisance_prior"])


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
        prior: The model's `nuisance_prior`, or another that came from `as_nuisance_prior`.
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
    components = _components(prior)

    def at(value: Real) -> Real:
        peaks = [Anchor(*peak) for peak in locations(*jax.lax.stop_gradient((data, value)))]
        likelihood = Partial(log_likelihood, data, value)
        logs = [
            log_weight + _Joint(component, likelihood, domain).log_integral(peaks)
            for log_weight, component in components
        ]
        return log_sum(jnp.stack(logs))

    return jnp.vectorize(at)(free)


def nuisance_mode(
    log_profile: Callable[[Real], Real], location: Anchor, prior: Prior, domain: Domain = REALS
) -> Real:
    """The nuisance parameter's most probable free value, for a model's `location` to build on.

    `log_profile` is its profile log likelihood, which peaks at `location`.
    """
    modes, scores = [], []
    for log_weight, component in _components(jax.lax.stop_gradient(prior)):
        places, log_masses = _Joint(component, log_profile, domain).peaks(location)
        modes.append(places)
        scores.append(log_weight + log_masses)
    return jax.lax.stop_gradient(jnp.concatenate(modes)[jnp.argmax(jnp.concatenate(scores))])


def _components(prior: Prior) -> list[tuple[Real, Prior]]:
    """The prior itself, or a mixture's components, each with the log of its weight."""
    prior = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), prior)
    if not isinstance(prior, Mixture):
        return [(0.0, prior)]

    def log_total(component: Prior) -> Real:
        alone = _Joint(component, Partial(jnp.zeros_like), REALS)
        return 0.0 if component.verified else alone.log_integral([])

    return [(log(share) - log_total(each.original), each) for share, each in terms(prior)]


class _Joint(Record):
    """Prior times likelihood, on the nuisance parameter's free scale that suits both."""

    prior: Prior
    log_likelihood: Callable[[Real], Real]
    nuisance_domain: Domain = static()

    @property
    def domain(self) -> Domain:
        return self.nuisance_domain.within(self.prior.domain)

    def __call__(self, free: Real) -> Real:
        own = self.nuisance_domain.convert(free, self.domain)
        return self.prior.log_density_on(self.domain, free) + self.log_likelihood(own)

    def _anchors(self, peaks: list[Anchor]) -> list[Anchor]:
        anchors = [self.domain.convert_anchor(a, self.prior.domain) for a in self.prior.anchors()]
        return anchors + [self.domain.convert_anchor(a, self.nuisance_domain) for a in peaks]

    def _ends(self) -> list[Real]:
        ends = (jnp.asarray(end, float) for end in self.prior.support())
        return [self.domain.free(end, math.inf) for end in ends]

    def log_integral(self, peaks: list[Anchor]) -> Real:
        anchors, (low, high) = self._anchors(peaks), self._ends()
        original = self.prior.original
        if not isinstance(original, CustomPrior):
            return log_integral(self, anchors, low, high).log_value
        least, greatest = self.prior.computable_range(self.domain)
        features, zero = original.features(self.domain)
        found, converged = adaptive_log_integral(
            self, anchors, features, at_least(low, least), at_most(high, greatest)
        )
        leaks = jnp.stack([low <= least, high >= greatest]) & (found.log_leak > _NEGLIGIBLE_AT_CUT)
        return jnp.where(converged & ~leaks.any(), found.log_value + zero, jnp.nan)

    def peaks(self, location: Anchor) -> tuple[Real, Real]:
        """The peak that a search finds from each anchor, and the rough log mass under it."""
        low, high = self._ends()
        centres, scales = map(jnp.stack, zip(*self._anchors([location]), strict=True))
        centres, steps = clamp(centres, low, high), jnp.asarray(_SEARCH_STEPS, float)

        def height(free: Real) -> Real:
            return jnp.nan_to_num(self(free), nan=-jnp.inf)

        def zoom(_: int, state: tuple[Real, Real]) -> tuple[Real, Real]:
            best, reach = state
            grid = clamp(best[:, None] + reach[:, None] * steps, low, high)
            best = grid[jnp.arange(len(best)), jnp.argmax(height(grid), axis=1)]
            return best, reach * (steps[1] - steps[0])

        # Each search starts wide enough to reach the likelihood's own peak.
        start = centres, jnp.abs(centres - centres[-1]) + 4 * scales
        modes, _ = jax.lax.fori_loop(0, _ZOOMS, zoom, start)
        log_masses = height(modes) + log(scales.min())
        return self.nuisance_domain.convert(modes, self.domain), log_masses
