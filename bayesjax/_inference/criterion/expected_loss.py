"""One data set's reference posterior, ready for quadrature."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax.lax import stop_gradient

from ..._engine.records import Record
from ..._models.protocol import Model
from ..._numerics.elementary import (
    arcsinh,
    at_least,
    at_most,
    clamp,
    exp,
    sinh_cosh,
    value_and_slope,
)
from ..._numerics.quadrature.gauss import legendre_rule, weighted_sum
from ..._numerics.quadrature.single_peak import reach
from ..._numerics.quadrature.sinh_rule import NEGLIGIBLE, in_order
from ..._numerics.types import Anchor, Real

_PANEL_NODES = 32
# Two panels meet just beside the peak: a kink of the loss could fall on the peak itself.
_CUT = 0.0123456789


def _log_reference_posterior(data: Model, free: Real) -> Real:
    return data.log_likelihood(free) + data.log_reference_prior(free)


def free_support(data: Model) -> tuple[Real, Real]:
    domain = data.parameter.domain
    low, high = (domain.free(jnp.asarray(end, float), math.inf) for end in data.support())
    return low, high


class LossAndTails(NamedTuple):
    """At one value on the free scale: d and its slope, and the posterior's tails and density."""

    loss: Real
    slope: Real
    below: Real
    above: Real
    density: Real


class PosteriorQuadrature(Record):
    """Integrates over the posterior, with free = centre + scale·sinh t and t from first to last."""

    data: Model
    anchor: Anchor
    height: Real
    first: Real
    last: Real

    @classmethod
    def of(cls, data: Model) -> "PosteriorQuadrature":
        frozen = stop_gradient(data)
        anchor = Anchor(*frozen.location())
        height = _log_reference_posterior(frozen, anchor.centre)
        floor = height - NEGLIGIBLE - 2
        ends = reach(lambda x: _log_reference_posterior(frozen, x), anchor, floor, 12, 7)
        quadrature = cls(data, anchor, height, *map(arcsinh, ends))
        if not data.has("support"):
            return quadrature
        low, high = free_support(data)
        return quadrature.replace(
            first=at_least(quadrature.first, quadrature.position(low)),
            last=at_most(quadrature.last, quadrature.position(high)),
        )

    def position(self, free: Real) -> Real:
        return arcsinh(clamp((free - self.anchor.centre) / self.anchor.scale, -1e9, 1e9))

    def free(self, position: Real) -> Real:
        return self.anchor.centre + self.anchor.scale * sinh_cosh(position)[0]

    def density(self, position: Real) -> Real:
        """The posterior density in t, up to a constant."""
        log_density = _log_reference_posterior(self.data, self.free(position))
        return exp(log_density - self.height) * sinh_cosh(position)[1]

    def _edges(self, low: Real, high: Real, kinks: list[Real]) -> Real:
        cuts = [clamp(cut, low, high) for cut in (_CUT, *kinks)]
        return jnp.stack([low, *in_order(cuts), high])

    def mass(self, low: Real, high: Real) -> Real:
        """The integral of `density` between two positions."""
        edges = self._edges(low, high, [])
        return sum(_integrals(self.density(_nodes(edges)), edges))

    def expected_loss(self, null: Real) -> Real:
        """d at a null on the free scale. The panels follow the kinks, also in a derivative."""
        edges = self._edges(self.first, self.last, [*map(self.position, self.data.kinks(null))])
        positions = _nodes(edges)
        density = self.density(positions)
        loss = self.data.loss(self.free(positions), null)
        return sum(_integrals(density * loss, edges)) / sum(_integrals(density, edges))

    def loss_and_tails(self, null: Real) -> LossAndTails:
        """The loss is continuous, so its slope needs no term for the moving panels."""
        kinks = [null, *(kink for kink in self.data.kinks(null) if kink is not null)]
        cuts = [*map(self.position, kinks)]
        edges = self._edges(self.first, self.last, cuts)
        positions = _nodes(edges)
        density, free = self.density(positions), self.free(positions)
        loss, slope = value_and_slope(lambda at: self.data.loss(free, at), null)
        masses = _integrals(density, edges)
        below = edges[1:] <= cuts[0]
        moments = (sum(_integrals(density * each, edges)) for each in (loss, slope))
        height = exp(_log_reference_posterior(self.data, null) - self.height) / self.anchor.scale
        parts = (*moments, sum(masses * below), sum(masses * ~below), height)
        return LossAndTails(*(part / sum(masses) for part in parts))


def _nodes(edges: Real) -> Real:
    """One row for each panel."""
    nodes = jnp.asarray(legendre_rule(_PANEL_NODES)[0], float)
    return edges[:-1, None] + jnp.diff(edges)[:, None] * nodes


def _integrals(values: Real, edges: Real) -> Real:
    return weighted_sum(values, legendre_rule(_PANEL_NODES)[1]) * jnp.diff(edges)
