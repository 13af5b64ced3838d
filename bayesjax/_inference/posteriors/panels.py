"""One row's posterior as Chebyshev series on panels across its likelihood.

One pass over the nodes gives every chance and quantile, however many peaks the prior has.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..._domains import Domain
from ..._models.protocol import Model
from ..._numerics.elementary import arcsinh, clamp, exp, sinh_cosh
from ..._numerics.quadrature.cumulative import PiecewiseCdf, integrating_rule
from ..._numerics.types import Anchor, Real
from ...priors import Prior
from ...priors._mixture import terms
from ..mixtures.sums import map_components

_NODES = 16
# A position u in [−1, 1] lies _STRETCH·sinh(_SPAN·u) of the likelihood's widths from its centre.
_STRETCH, _SPAN = 3.0, 2.5


def suits(data: Model, prior: Prior) -> bool:
    """Whether the likelihood and each part of the prior are smooth over the whole domain."""
    domain, parts = data.parameter.domain, [each for _, each in terms(prior)]
    whole = all(type(each).support is Prior.support and each.domain.holds(domain) for each in parts)
    return whole and prior.verified and not data.has("support")


class Panels(NamedTuple):
    domain: Domain
    anchor: Anchor
    law: PiecewiseCdf
    #: A bound on the error of any chance.
    error: Real

    @classmethod
    def of(cls, data: Model, prior: Prior, count: int) -> "Panels":
        domain, (nodes, integrating) = data.parameter.domain, integrating_rule(_NODES)
        centre, width = anchor = Anchor(*jax.lax.stop_gradient(data.location()))
        angles = _SPAN * ((2 * np.arange(count)[:, None] + 1 + nodes) / count - 1)
        free = (centre + _STRETCH * width * np.sinh(angles)).ravel()

        def of_part(part: Prior) -> tuple[Real, Real]:
            scale = domain.convert_anchor(part.location(), part.domain).scale
            return part.log_density_on(domain, free), scale

        shares, (log_priors, scales) = map_components(of_part, prior)
        log_likelihood = data.log_likelihood(free)
        peak = jax.lax.stop_gradient(log_likelihood.max())
        step = _STRETCH * _SPAN * width / count

        def integrated(density: Real) -> Real:
            return step * (density.reshape(count, -1) * np.cosh(angles)) @ integrating

        prior_density = shares @ exp(log_priors)
        series = integrated(prior_density * exp(log_likelihood - peak))
        of_prior = integrated(prior_density)
        # Outside, the likelihood is below its value at the ends, or has levelled off there.
        outside = jnp.abs(1 - of_prior.sum()) + jnp.abs(of_prior[:, -2:]).sum()
        beyond = outside * exp(jnp.maximum(log_likelihood[0], log_likelihood[-1]) - peak)
        error = (beyond + jnp.abs(series[:, -2:]).sum()) / series.sum()
        # A much narrower peak could lie unseen between the nodes.
        error = jnp.where(scales.min() > step / 4, error, jnp.inf)
        return cls(domain, anchor, PiecewiseCdf.of(series), error)

    def one_cdf(self, value: Real) -> Real:
        centre, width = self.anchor
        angle = arcsinh(
            (self.domain.free(clamp(value, -1e100, 1e100)) - centre) / (_STRETCH * width)
        )
        count = len(self.law.below)
        place = (clamp(angle / _SPAN, -1.0, 1.0) + 1) / 2 * count
        at = jnp.minimum(place.astype(int), count - 1)
        return self.law.at(at, 2 * (place - at) - 1)

    def one_quantile(self, chance: Real) -> Real:
        at, position = self.law.inverse(chance)
        angle = _SPAN * ((2 * at + 1 + position) / len(self.law.below) - 1)
        return self.domain.value(
            self.anchor.centre + _STRETCH * self.anchor.scale * sinh_cosh(angle)[0]
        )
