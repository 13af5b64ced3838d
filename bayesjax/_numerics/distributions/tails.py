"""Both tails of a distribution in logs, differentiable in everything and right at any size."""

import math

import jax.numpy as jnp
from jax.lax import stop_gradient

from ..elementary import (
    TINY,
    arcsinh,
    at_least,
    at_most,
    exp,
    expm1,
    log,
    log1p,
    magnitude,
    sinh_cosh,
    softplus,
)
from ..quadrature.gauss import legendre_rule, weighted_sum
from ..quadrature.single_peak import narrow
from ..quadrature.sinh_rule import NEGLIGIBLE, LogFunction
from ..types import Anchor, Flag, Real
from .continued_fraction import beta_fraction, gamma_fraction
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
    outer = at_most(_log_outer_tail(log_density, x, step, 1 + (x - anchor.centre) / step), 0.0)
    return _with_complement(left, outer)


def _with_complement(is_lower: Flag, log_tail: Real) -> Tails:
    other = log_complement(log_tail)
    return jnp.where(is_lower, log_tail, other), jnp.where(is_lower, other, log_tail)


def _log_outer_tail(log_density: LogFunction, start: Real, step: Real, smooth: Real) -> Real:
    """The log mass from `start` outwards. `step` gives the direction and the peak's width.

    The density has no feature narrower than `smooth` steps there, unless it fades sooner.
    """
    origin, step, smooth = stop_gradient((start, step, smooth))
    height = stop_gradient(log_density(origin))

    def matters(distance: Real) -> Real:
        # Mass for each doubling of the distance, which a heavy tail loses slowly.
        mass = log_density(origin + step * distance) + log1p(distance)
        return mass > height - NEGLIGIBLE

    nearest, farthest = -40, 100  # powers of 2
    reach = narrow(matters, jnp.full_like(height, 2.0**farthest), farthest - nearest, 9)
    scale = at_most(reach / 6, smooth)
    span = arcsinh(reach / scale)
    nodes, weights = legendre_rule(_NODES)
    sinh, cosh = sinh_cosh(span * jnp.asarray(nodes, float))
    # Rounding can put a huge log density well above where it started.
    values = exp(at_most(log_density(start + step * scale * sinh) - height, 40.0)) * cosh
    total = at_least(weighted_sum(values, weights), TINY)
    found = height + log(total) + log(span * scale * jnp.abs(step))
    return jnp.where(height == -jnp.inf, height, found)


def beta_tails(logit: Real, a: Real, b: Real, depth: int | None = None) -> Tails:
    """The log tails of Beta(a, b), for use inside the methods of a model.

    Args:
        logit: The logit of x.
        a: The first shape.
        b: The second shape.
        depth: If given, the number of terms of a continued fraction to use: quicker, but NaN where
            those are too few.

    Returns:
        log P(X ≤ x) and log P(X ≥ x).

    >>> import jax
    >>> with jax.enable_x64():
    ...     below, above = beta_tails(*jnp.array([0.0, 2.0, 1.0]))
    ...     float(jnp.exp(below))
    0.2500
    """
    if depth is None:
        return log_tails(lambda x: logit_beta_log_density(x, a, b), beta_location(a, b), logit)
    lower, ratio = beta_fraction(logit, a, b, depth)
    return _with_complement(lower, logit_beta_log_density(logit, a, b) + log(ratio))


def gamma_tails(log_value: Real, shape: Real, depth: int | None = None) -> Tails:
    """The log tails of Gamma(shape, 1), for use inside the methods of a model.

    Args:
        log_value: The logarithm of x.
        shape: The shape.
        depth: If given, the number of terms of a continued fraction to use: quicker, but NaN where
            those are too few.

    Returns:
        log P(X ≤ x) and log P(X ≥ x).

    >>> import jax
    >>> with jax.enable_x64():
    ...     below, above = gamma_tails(*jnp.array([0.0, 1.0]))
    ...     float(above)
    -1.0000
    """
    if depth is None:
        anchor = gamma_location(shape, jnp.ones_like(shape))
        return log_tails(lambda x: log_gamma_log_density(x, shape), anchor, log_value)
    lower, ratio = gamma_fraction(log_value, shape, depth)
    return _with_complement(lower, log_gamma_log_density(log_value, shape) + log(ratio))


def binomial_tails(successes: Real, failures: Real, logit: Real, depth: int | None = None) -> Tails:
    """The chances of no more and of no fewer successes than those seen."""
    # One beta tail serves both, with the chance of the count itself. The rarer outcome is counted.
    flip = successes > failures
    few, many = jnp.where(flip, failures, successes), jnp.where(flip, successes, failures)
    logit, others = jnp.where(flip, -logit, logit), jnp.where(many > 0, many, 1.0)
    more, no_more = beta_tails(logit, few + 1, others, depth)
    exactly = logit_beta_log_density(logit, few + 1, others) + softplus(-logit) - log(others)
    no_more, no_fewer = jnp.where(many > 0, no_more, 0.0), _no_fewer(few, more, exactly)
    return jnp.where(flip, no_fewer, no_more), jnp.where(flip, no_more, no_fewer)


def poisson_tails(count: Real, log_mean: Real, depth: int | None = None) -> Tails:
    """The chances of no more and of no fewer events than those seen."""
    more, no_more = gamma_tails(log_mean, count + 1, depth)
    return no_more, _no_fewer(count, more, log_gamma_log_density(log_mean, count + 1) - log_mean)


def _no_fewer(count: Real, more: Real, exactly: Real) -> Real:
    """From the log chances of more than a count, and of just that."""
    larger = jnp.where(more > exactly, more, exactly)
    total = larger + log1p(exp(-magnitude(more - exactly)))
    return jnp.where(count > 0, at_most(total, 0.0), 0.0)


def student_tails(t: Real, df: Real, depth: int) -> Tails:
    """The tails of Student's t, by the continued fraction."""
    # The tails are taken from t², which loses their derivatives at 0.
    squared = jnp.where(magnitude(t) > 1e-7, t * t, jnp.nan)
    both = beta_tails(log(df / squared), df / 2, jnp.asarray(0.5), depth)[0]
    return _with_complement(t < 0, both - math.log(2))
