"""One row's posterior under a mixture prior. With no data, it is the prior itself."""

import math

import jax
import jax.numpy as jnp

from ..._models.protocol import Model
from ..._numerics.elementary import EPSILON, clamp, log, sinh_cosh
from ..._numerics.quadrature.sinh_rule import log_sum
from ..._numerics.roots import find_root
from ..._numerics.types import Anchor, Real
from ...priors import Mixture, Prior
from ...priors._discrete import PointMasses
from ...priors._mixture import terms
from ..marginals import Integrand, LogIntegrals, atom_log_weights, domain_of, mixture_integrals
from .sums import map_components


def cdf(data: Model | None, prior: Mixture, value: Real) -> Real:
    below, at, above = _log_masses(data, prior, value)
    return jnp.exp(log_sum(jnp.stack([below, at])) - log_sum(jnp.stack([below, at, above])))


def log_marginal(data: Model, prior: Prior) -> Real:
    """The log of the likelihood's mean under any prior, with all its atoms."""
    whole = Mixture.unchecked(components=(prior,), weights=(jnp.ones(()),))
    return log_sum(_log_masses(data, whole, jnp.asarray(-math.inf)))


def log_density(data: Model | None, prior: Mixture, value: Real) -> Real:
    """That of the continuous components."""

    def height_and_mass(component: Prior) -> LogIntegrals:
        found = _component_masses(data, component, -math.inf)
        height: Real = -math.inf
        if not isinstance(component, PointMasses):
            height = Integrand(component, data, domain_of(data)).log_density(value)
        return found._replace(logs=jnp.stack([height, found.logs[2]]))

    height, total = mixture_integrals(height_and_mass, prior).checked()
    return height - total


def quantile(data: Model | None, prior: Mixture, probability: Real) -> Real:
    inside = (probability > 0) & (probability < 1)
    chance = jnp.where(inside, probability, 0.5)
    log_odds = log(chance / (1 - chance))
    shares, (lows, highs, anchors) = map_components(lambda c: _range_and_peak(data, c), prior)
    low = jnp.where(shares > 0, lows, jnp.inf).min()
    high = jnp.where(shares > 0, highs, -jnp.inf).max()
    anchor = jax.tree.map(lambda part: part[jnp.argmin(anchors.scale)], anchors)
    given = data, prior, jax.lax.stop_gradient(anchor), log_odds
    far, guess = 60.0, Anchor(0 * chance, 0.05)
    found = _value_at(find_root(_log_odds_excess, given, guess, -far, far), data, given[2])
    atoms = [each.table.value.values for _, each in terms(prior) if isinstance(each, PointMasses)]
    if atoms:
        # The search closes in on a jump of the distribution function, but never lands on it.
        values = jnp.concatenate(atoms)
        nearest = values[jnp.argmin(jnp.abs(values - found))]
        logs = _log_masses(data, prior, nearest)
        below, at, _ = jnp.exp(logs - log_sum(logs))
        reached = chance * (1 - 8 * EPSILON)
        found = jnp.where((below < reached) & (reached <= below + at), nearest, found)
        found = jnp.where((at > 0) & (jnp.abs(below + at - chance) < 1e-12), nearest, found)
    end = jnp.where(probability > 0, high, low)
    return jnp.where(inside | jnp.isnan(found), clamp(found, low, high), end)


def _log_masses(data: Model | None, prior: Mixture, value: Real) -> Real:
    """The unnormalised log mass below a value, at it, and above it."""
    return mixture_integrals(lambda each: _component_masses(data, each, value), prior).checked()


def _component_masses(data: Model | None, prior: Prior, value: Real) -> LogIntegrals:
    if isinstance(prior, PointMasses):
        values, log_weights, likelihoods = atom_log_weights(data, prior, domain_of(data))
        parts = jnp.stack([values < value, values == value, values > value])
        return LogIntegrals(
            jax.vmap(log_sum)(jnp.where(parts, log_weights + likelihoods, -jnp.inf))
        )
    integrand, far = Integrand(prior, data, domain_of(data)), math.inf
    found = integrand.over(*integrand.ends(jnp.stack([-far, value]), jnp.stack([value, far])))
    return found._replace(logs=jnp.stack([found.logs[0], -far, found.logs[1]]))


def _range_and_peak(data: Model | None, prior: Prior) -> tuple[Real, Real, Anchor]:
    """The least and greatest value of a component's posterior, and its narrowest peak."""
    domain = domain_of(data)
    if isinstance(prior, PointMasses):
        values, log_weights, likelihoods = atom_log_weights(data, prior, domain)
        possible = log_weights + likelihoods > -jnp.inf
        low, high = jnp.where(possible, values, jnp.inf), jnp.where(possible, values, -jnp.inf)
        return low.min(), high.max(), Anchor(jnp.zeros(()), jnp.ones(()))
    low, high = jnp.array([domain.bounds.low, domain.bounds.high], float)
    for part in (prior,) if data is None else (prior, data):
        low, high = jnp.maximum(low, part.support()[0]), jnp.minimum(high, part.support()[1])
    anchors = [domain.convert_anchor(each, prior.domain) for each in prior.anchors()]
    anchors += [] if data is None else [Anchor(*data.location())]
    centres, scales = (jnp.array(parts, float) for parts in zip(*anchors, strict=True))
    anchor = Anchor(centres[jnp.argmin(scales)], scales.min())
    return jnp.where(low < high, low, jnp.inf), jnp.where(low < high, high, -jnp.inf), anchor


def _value_at(position: Real, data: Model | None, anchor: Anchor) -> Real:
    return domain_of(data).value(anchor.centre + anchor.scale * sinh_cosh(position)[0])


def _log_odds_excess(position: Real, given: tuple[Model | None, Mixture, Anchor, Real]) -> Real:
    data, prior, anchor, log_odds = given
    logs = _log_masses(data, prior, _value_at(position, data, anchor))
    return log_sum(logs[:2]) - logs[2] - log_odds
