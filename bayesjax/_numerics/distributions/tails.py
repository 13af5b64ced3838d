"""Both tails of a distribution in logs, differentiable in everything and right at any size."""

import jax.numpy as jnp
from jax.lax import stop_gradient

from ..elementary import arcsinh, at_least, at_most, exp, expm1, log, log1p, sinh_cosh
from ..quadrature.gauss import legendre_rule, weighted_sum
from ..quadrature.single_peak import narrow
from ..quadrature.sinh_rule import NEGLIGIBLE, LogFunction
from ..types import Anchor, Real
from .log_densities import (
    beta_location,
    gamma_location,
    log_gamma_log_density,
    logit_beta_log_density,
)

_NODES = 56

Tails = tuple[Real, Real]  # log P(X ≤ x) and log P(X ≥ x)


def log_complement(log_chance: Real) -> Real:
    """log(1 − chance), from the log of the chance."""
    return log(-expm1(at_most(log_chance, 0.0)))


def log_tails(log_density: LogFunction, anchor: Anchor, x: Real) -> Tails:
    """From a normalised log density with one peak. The tail away from that is integrated."""
    left = x < anchor.centre
    step = jnp.where(left, -anchor.scale, anchor.scale)
    outer = at_most(_log_flank(log_density, x, step, 1 + (x - anchor.centre) / step), 0.0)
    inner = log_complement(outer)
    return jnp.where(left, outer, inner), jnp.where(left, inner, outer)


def _log_flank(log_density: LogFunction, start: Real, step: Real, smooth: Real) -> Real:
    """The log mass from `start` outwards. `step` gives the direction and the peak's width.

    The density has no feature narrower than `smooth` steps there, unless it fades sooner.
    """
    origin, step, smooth = stop_gradient((start, step, smooth))
    height = stop_gradient(log_density(origin))

    def matters(distance: Real) -> Real:
        # Mass for each doubling of the distance, which a heavy tail loses slowly.
        mass = log_density(origin + step * distance) + log1p(distance)
        return mass > height - NEGLIGIBLE

    nearest, farthest = (-40, 100)
    reach = narrow(matters, jnp.full_like(height, 2.0**farthest), farthest - nearest, 9)
    scale = at_most(reach / 6, smooth)
    span = arcsinh(reach / scale)
    nodes, weights = legendre_rule(_NODES)
    sinh, cosh = sinh_cosh(span * jnp.asarray(nodes, float))
    # Rounding can put a huge log density well above where it started.
    values = exp(at_most(log_density(start + step * scale * sinh) - height, 40.0)) * cosh
    total = at_least(weighted_sum(values, weights), jnp.finfo(span.dtype).tiny)
    found = height + log(total) + log(span * scale * jnp.abs(step))
    return jnp.where(height == -jnp.inf, height, found)


def beta_tails(logit: Real, a: Real, b: Real) -> Tails:
    """The tails of Beta(a, b) at the chance with this logit."""
    return log_tails(lambda x: logit_beta_log_density(x, a, b), beta_location(a, b), logit)


def gamma_tails(log_value: Real, shape: Real) -> Tails:
    """The tails of Gamma(shape, 1) at the value with this logarithm."""
    anchor = gamma_location(shape, jnp.ones_like(shape))
    return log_tails(lambda x: log_gamma_log_density(x, shape), anchor, log_value)


def binomial_tails(successes: Real, failures: Real, logit: Real) -> Tails:
    """The chances of no more and of no fewer successes than those seen."""
    no_more = beta_tails(logit, successes + 1, jnp.where(failures > 0, failures, 1.0))[1]
    no_fewer = beta_tails(logit, jnp.where(successes > 0, successes, 1.0), failures + 1)[0]
    return jnp.where(failures > 0, no_more, 0.0), jnp.where(successes > 0, no_fewer, 0.0)
