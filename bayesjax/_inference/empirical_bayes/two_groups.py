"""Posterior quantiles when the null is true with some chance, and the alternative otherwise."""

from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp

from ..._engine.checks import FRACTION
from ..._engine.methods import Answer, Configured, Failure, Method, only_if
from ..._engine.precision import apply
from ..._engine.rowwise import rowwise
from ..._hypotheses import Hypotheses, Interval, Piece, is_region
from ..._models.protocol import Model
from ..._numerics.elementary import clamp
from ..._numerics.types import Real
from ...priors._base import Prior, PriorError
from ...priors._mixture import Mixture, is_discrete, terms
from ..bayes_factors.bayes_factor import bayes_factor
from ..posteriors import panels
from ..posteriors.posterior import Posterior, posterior, unless_improper
from .family import chance_of_null
from .fit_prior import FittedPrior
from .share_of_nulls import log_bf10_by_component

_PANELS = 24, 96, 768
_TOO_LITTLE = Failure("the posterior has too little mass on a hypothesis to divide", PriorError)


def equal_tails_with_nulls(
    data: Model, fit: FittedPrior, level: Real, side: str | None
) -> tuple[Real, Real, Real]:
    """The median and the region's ends, under a fitted prior and its share of true nulls."""
    law, alternative = posterior(data, fit.prior), fit.side or fit.alternative
    assert law.prior is not None
    if any(is_discrete(each) for _, each in terms(law.prior)):
        raise ValueError(
            "an estimate from a fitted prior needs one with no point masses of its own"
        )
    mixture = law.prior if isinstance(law.prior, Mixture) else None
    if mixture is not None and fit.alternative is None and not isinstance(fit.null, Interval):
        log_bf10 = log_bf10_by_component(data, fit.null, fit.side, mixture)
    else:
        log_bf10 = bayes_factor(data, fit.null, alternative, fit.prior).log_bf10
    prob0 = apply(chance_of_null, fit.null_share, log_bf10)
    sides = Hypotheses.parse(fit.null, alternative, data.parameter.domain)
    return _equal_tails(data, law.prior, sides, prob0, level, side)


def _pieces(sides: Hypotheses) -> list[Piece]:
    """The alternative below the null, the null, and the alternative above it. Some are empty."""
    null, other = (x if is_region(x) else ((x, x),) for x in (sides.null, sides.alternative))
    (low, high), start, stop = null[0], other[0][0], other[-1][1]
    below = jnp.minimum(start, low), jnp.minimum(stop, low)
    return [below, (low, high), (jnp.maximum(start, high), jnp.maximum(stop, high))]


def _all_null(
    data: Model, prior: Prior, sides: Hypotheses, prob0: Real, level: Real, side: None
) -> Answer:
    """A point null that is likely enough is the median, and both ends of the region too."""
    return only_if(prob0 > (1 + level) / 2, (jnp.asarray(sides.null, float),) * 3)


def _on_panels(
    count: int,
    data: Model,
    prior: Prior,
    sides: Hypotheses,
    prob0: Real,
    level: Real,
    side: str | None,
) -> Answer:
    law = panels.Panels.of(data, prior, count)
    found, least_mass = _quantiles(law.one_cdf, law.one_quantile, data, sides, prob0, level, side)
    return only_if(law.error < 1e-8 * least_mass, found)


def _quantiles(
    cdf: Callable[[Real], Real],
    quantile: Callable[[Real], Real],
    data: Model,
    sides: Hypotheses,
    prob0: Real,
    level: Real,
    side: str | None,
) -> tuple[tuple[Real, Real, Real], Real]:
    """From the posterior under the effects' prior alone, which has the right shape in each piece.

    Its least mass on a hypothesis that holds one of the quantiles comes back too.
    """
    ends = jnp.array(_pieces(sides), float)
    if sides.everywhere:
        at_null = cdf(ends[1, 0])
        reached = jnp.array([[0, at_null], [at_null, at_null], [at_null, 1]])
    else:
        reached = jax.lax.map(cdf, ends.ravel()).reshape(3, 2)
    masses = reached[:, 1] - reached[:, 0]
    other = masses[0] + masses[2]
    lies_below = 1.0 * (ends[0, 0] < ends[1, 0])
    share_below = jnp.where(other > 0, masses[0] / jnp.where(other > 0, other, 1), lies_below)
    weights = jnp.stack([(1 - prob0) * share_below, prob0, (1 - prob0) * (1 - share_below)])
    tops = jnp.cumsum(weights)

    def one(chance: Real) -> tuple[Real, Real]:
        at = jnp.sum(chance > tops[:2])
        point = ends[at, 0] == ends[at, 1]
        inside = reached[at, 1] - (tops[at] - chance) / weights[at] * masses[at]
        found = clamp(quantile(jnp.where(point, 0.5, inside)), ends[at, 0], ends[at, 1])
        mass = jnp.where(at == 1, masses[1], other)
        return jnp.where(point, ends[at, 0], found), jnp.where(point, 1.0, mass)

    tail = (1 - level) / (1 if side else 2)
    half, limits = jnp.full_like(tail, 0.5), data.parameter.domain.bounds
    chances = [half, half if side == "less" else tail, half if side == "greater" else 1 - tail]
    (median, lower, upper), used = jax.lax.map(one, jnp.stack(chances))
    lower = jnp.full_like(lower, limits.low) if side == "less" else lower
    upper = jnp.full_like(upper, limits.high) if side == "greater" else upper
    return (median, lower, upper), used.min()


def _methods(
    data: Model, prior: Prior, sides: Hypotheses, prob0: Real, level: Real, side: str | None
) -> Iterable[Method]:
    if side is None and not is_region(sides.null):
        yield Method(_all_null, partial=True, least_rows=128)
    if panels.suits(data, prior):
        yield from (Method(Configured(_on_panels, count), partial=True) for count in _PANELS)


@rowwise(
    requirements=lambda data, prior, sides, prob0, level, side: [
        FRACTION.requirement("level", level)
    ],
    methods=_methods,
)
def _equal_tails(
    data: Model, prior: Prior, sides: Hypotheses, prob0: Real, level: Real, side: str | None
) -> Answer:
    """The median and the region's ends, from the effects' prior and the null's posterior chance."""
    law = Posterior(data, prior)
    found, least_mass = _quantiles(law.one_cdf, law.one_quantile, data, sides, prob0, level, side)
    values, failures = unless_improper(found)
    return Answer(values, {**failures, _TOO_LITTLE: least_mass < 1e-7})
