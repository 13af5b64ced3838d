"""The least of d and its level sets, found as roots so that they can be differentiated."""

from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri

from ..._domains import Domain
from ..._engine.checks import FRACTION, POSITIVE, Requirement
from ..._engine.methods import Answer, Method
from ..._engine.problems import Tabulation
from ..._engine.rowwise import rowwise
from ..._models.protocol import Model, with_reduced_data
from ..._numerics.elementary import arcsinh, at_least, clamp, log
from ..._numerics.roots import find_root
from ..._numerics.types import Anchor, Real
from ..posteriors.posterior import value_of
from .expected_loss import PosteriorQuadrature, free_support
from .newton import newton_region

_TABLE = Tabulation(1e-9, reductions=(with_reduced_data,))


def intrinsic_region(data: Model, level: Real, side: str | None) -> tuple[Real, Real, Real]:
    """The intrinsic estimate, and the ends of the region of this mass."""
    return _shifted(data, _standard_region(data.standard(), level, side), np.float64(0))


def compatible_ends(data: Model, threshold: Real) -> tuple[Real, Real]:
    """The ends of {d ≤ threshold}, which are NaN if it is empty."""
    *ends, empty = _standard_compatible(data.standard(), threshold)
    return _shifted(data, tuple(ends), empty)


def _unless_empty(
    values: tuple[Real, ...], data: Model, free: object, empty: Real
) -> tuple[Real, ...]:
    return tuple(jnp.where(empty > 0.5, jnp.nan, value) for value in values)


@rowwise(finish=_unless_empty)
def _shifted(data: Model, free: tuple[Real, ...], empty: Real) -> tuple[Real, ...]:
    """From the free values for the standard data set, which a batch often shares, to its own."""
    domain, (low, high) = data.parameter.domain, data.support()
    values = [value_of(domain, each + data.shift()) for each in free]
    return tuple(clamp(value, low, high) for value in values)


def _loss_at(position: Real, quadrature: PosteriorQuadrature) -> Real:
    return quadrature.expected_loss(quadrature.free(position))


def _slope(position: Real, quadrature: PosteriorQuadrature) -> Real:
    return quadrature.loss_and_tails(quadrature.free(position)).slope


def _least_loss(quadrature: PosteriorQuadrature) -> Real:
    guess = Anchor(jnp.zeros_like(quadrature.first), jnp.full_like(quadrature.first, 0.25))
    return find_root(_slope, quadrature, guess, quadrature.first, quadrature.last)


def _tail_excess(outward: Real, given: tuple[PosteriorQuadrature, Real, Real]) -> Real:
    quadrature, sign, log_mass = given
    position = sign * outward
    low = jnp.where(sign < 0, quadrature.first, position)
    high = jnp.where(sign < 0, position, quadrature.last)
    return log_mass - log(at_least(quadrature.mass(low, high), 0.0))


def _cut(quadrature: PosteriorQuadrature, sign: Real, tail: Real) -> Real:
    """The position that leaves the share `tail` beyond it, on the left (−1) or right (+1)."""
    log_mass = log(tail * quadrature.mass(quadrature.first, quadrature.last))
    inner, outer = (
        sign * jnp.where(sign * way < 0, quadrature.first, quadrature.last) for way in (-1, 1)
    )
    guess = Anchor(arcsinh(-ndtri(tail)), jnp.full_like(tail, 0.05))
    return sign * find_root(_tail_excess, (quadrature, sign, log_mass), guess, inner, outer)


def _region(split: Real, quadrature: PosteriorQuadrature, level: Real) -> Real:
    """The ends of the region of mass `level` whose two tails have this log ratio."""
    signs = jnp.array([-1, 1], float)
    tails = (1 - level) / (1 + jnp.exp(signs * split))
    return jax.vmap(_cut, (None, 0, 0))(quadrature, signs, tails)


def _imbalance(split: Real, given: tuple[PosteriorQuadrature, Real]) -> Real:
    at_lower, at_upper = jax.vmap(_loss_at, (0, None))(_region(split, *given), given[0])
    return at_upper - at_lower


def _region_requirements(data: Model, level: Real, side: str | None) -> Iterable[Requirement]:
    return FRACTION.requirement("level", level), *data.reference_requirements()


def _region_methods(data: Model, level: Real, side: str | None) -> Iterable[Method]:
    return [] if side or data.has("support") else [Method(_by_newton, partial=True)]


def _by_newton(data: Model, level: Real, side: None) -> Answer:
    return newton_region(PosteriorQuadrature.of(data), level)


@rowwise(requirements=_region_requirements, methods=_region_methods, table=_TABLE)
def _standard_region(data: Model, level: Real, side: str | None) -> tuple[Real, ...]:
    quadrature = PosteriorQuadrature.of(data)
    if side is None:
        far = jnp.full_like(level, 24.0)
        guess = Anchor(jnp.zeros_like(level), jnp.full_like(level, 0.5))
        split = find_root(_imbalance, (quadrature, level), guess, -far, far)
        lower, upper = quadrature.free(_region(split, quadrature, level))
        open_below, open_above = split == -far, split == far
    else:
        open_below, open_above = side == "less", side == "greater"
        sign = jnp.full_like(level, 1 if open_below else -1)
        lower = upper = quadrature.free(_cut(quadrature, sign, 1 - level))
    return (
        quadrature.free(_least_loss(quadrature)),
        jnp.where(open_below, -jnp.inf, lower),
        jnp.where(open_above, jnp.inf, upper),
    )


def _loss_excess(outward: Real, given: tuple[PosteriorQuadrature, Real, Real]) -> Real:
    quadrature, sign, threshold = given
    return log(_loss_at(sign * outward, quadrature) / threshold)


def _compatible_requirements(data: Model, threshold: Real) -> Iterable[Requirement]:
    return POSITIVE.requirement("threshold", threshold), *data.reference_requirements()


@rowwise(requirements=_compatible_requirements, table=_TABLE)
def _standard_compatible(data: Model, threshold: Real) -> tuple[Real, ...]:
    """The two ends on the free scale, and whether the range is empty."""
    quadrature = PosteriorQuadrature.of(data)
    best = jax.lax.stop_gradient(_least_loss(jax.lax.stop_gradient(quadrature)))
    # On a curved scale, values further out than this cannot be told from the domain's end.
    flat = type(data.parameter.domain) is Domain
    size = jnp.abs(quadrature.anchor.centre)
    curved = at_least(size + 100.0, 300.0)
    far = size + 1e9 * quadrature.anchor.scale if flat else curved

    def end(sign: Real, limit: Real) -> Real:
        outermost = sign * quadrature.position(sign * jnp.minimum(sign * limit, far))
        guess = Anchor(arcsinh(jnp.sqrt(2 * threshold)), jnp.full_like(best, 0.1))
        root = find_root(_loss_excess, (quadrature, sign, threshold), guess, sign * best, outermost)
        return jnp.where(root == outermost, sign * jnp.inf, quadrature.free(sign * root))

    signs = jnp.array([-1, 1], float)
    ends = jax.vmap(end)(signs, jnp.stack(free_support(data)))
    return *ends, _loss_at(best, quadrature) > threshold
