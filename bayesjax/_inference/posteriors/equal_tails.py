"""The posterior median, and the credible region with equal tails."""

from collections.abc import Iterable

import jax
import jax.numpy as jnp

from ..._engine.checks import FRACTION
from ..._engine.methods import Answer, Configured, Method, only_if
from ..._engine.problems import Tabulation
from ..._engine.rowwise import rowwise
from ..._models.protocol import Model, with_reduced_data
from ..._numerics.quadrature.cumulative import WINDOW_NODES
from ..._numerics.types import Real
from ...priors._base import Prior
from ..marginals import is_unimodal, likelihood_position
from . import panels
from .posterior import Posterior, free_range, unless_improper, value_of
from .series_quantiles import series_quantiles

_PANELS = 24


def _chances(level: Real, side: str | None) -> list[Real]:
    tail = (1 - level) / (1 if side else 2)
    return [jnp.full_like(tail, 0.5), tail, 1 - tail]


def _for_side(
    data: Model, prior: Prior | None, found: Real, side: str | None
) -> tuple[Real, Real, Real]:
    """The quantiles at `_chances`, with the parameter's own limit for an open end."""
    median, lower, upper = found
    integrand = Posterior(data, prior).integrand()
    low, high = (value_of(integrand.domain, end) for end in free_range(integrand))
    return median, low if side == "less" else lower, high if side == "greater" else upper


def _by_series(data: Model, prior: Prior, level: Real, side: str | None) -> Answer:
    found, failures = series_quantiles(data, prior, _chances(level, side))
    return Answer(_for_side(data, prior, found, side), failures)


def _on_panels(data: Model, prior: Prior, level: Real, side: str | None) -> Answer:
    """One pass over the likelihood, where a search would integrate it anew at every step."""
    law, chances = panels.Panels.of(data, prior, _PANELS), jnp.stack(_chances(level, side))
    found = jax.lax.map(law.one_quantile, chances)
    return only_if(_negligible(law.error, chances), _for_side(data, prior, found, side))


def _on_windows(
    nodes: int, data: Model, prior: Prior | None, level: Real, side: str | None
) -> Answer:
    """One pass too, after a scan that follows heavy tails and finds the ends of a support."""
    integrand, chances = Posterior(data, prior).integrand(), jnp.stack(_chances(level, side))
    free, error = integrand.quantiles(chances, nodes)
    found = _for_side(data, prior, integrand.domain.value(free), side)
    return only_if(_negligible(error, chances), found)


def _negligible(error: Real, chances: Real) -> Real:
    return error < 1e-9 * chances.min()


def _methods(data: Model, prior: Prior | None, level: Real, side: str | None) -> Iterable[Method]:
    if not is_unimodal(prior):
        return
    if prior is not None and not data.has("support"):
        yield Method(_by_series, partial=True, least_rows=128)
        # A variance's likelihood stays level all the way down to 0, beyond the panels' reach.
        variance = data.parameter.no_effect == data.parameter.domain.bounds.low
        if panels.suits(data, prior) and not variance:
            yield Method(_on_panels, partial=True)
    yield from (Method(Configured(_on_windows, nodes), partial=True) for nodes in WINDOW_NODES)


@rowwise(
    requirements=lambda data, prior, level, side: [
        FRACTION.requirement("level", level),
        *Posterior(data, prior).requirements(),
    ],
    methods=_methods,
    table=Tabulation(
        1e-9,
        reductions=(with_reduced_data,),
        resolution=lambda data, prior, level, side: likelihood_position(data, prior),
    ),
)
def equal_tails(data: Model, prior: Prior, level: Real, side: str | None) -> Answer:
    """The posterior median, and the ends of the region."""
    shares = {None: (0.5, 0.5), "greater": (1, 0), "less": (0, 1)}[side]
    below, above = ((1 - level) * share for share in shares)
    chances = jnp.stack([jnp.full_like(below, 0.5), below, 1 - above])
    return unless_improper(tuple(jax.lax.map(Posterior(data, prior).one_quantile, chances)))
