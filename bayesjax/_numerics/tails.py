"""Both tails of a distribution in logs, differentiable in everything and right at any size."""

from collections.abc import Sequence

import jax.numpy as jnp

from .domains import Anchor
from .elementary import at_most, expm1, log
from .quadrature import LogFunction, log_integral
from .records import Real
from .special import beta_location, gamma_location, log_gamma_log_density, logit_beta_log_density

Tails = tuple[Real, Real]  # log P(X ≤ x) and log P(X ≥ x)


def log_complement(log_chance: Real) -> Real:
    """log(1 − chance), from the log of the chance."""
    return log(-expm1(at_most(log_chance, 0.0)))


def log_tails(log_density: LogFunction, anchors: Sequence[Anchor], x: Real) -> Tails:
    """From a normalised log density. The tail away from the first anchor is the one integrated."""
    left = x < anchors[0].centre
    low, high = jnp.where(left, -jnp.inf, x), jnp.where(left, x, jnp.inf)
    outer = at_most(log_integral(log_density, anchors, low, high).log_value, 0.0)
    inner = log_complement(outer)
    return jnp.where(left, outer, inner), jnp.where(left, inner, outer)


def beta_tails(logit: Real, a: Real, b: Real) -> Tails:
    """The tails of Beta(a, b) at the chance with this logit."""
    return log_tails(lambda x: logit_beta_log_density(x, a, b), [beta_location(a, b)], logit)


def gamma_tails(log_value: Real, shape: Real) -> Tails:
    """The tails of Gamma(shape, 1) at the value with this logarithm."""
    anchor = gamma_location(shape, jnp.ones_like(shape))
    return log_tails(lambda x: log_gamma_log_density(x, shape), [anchor], log_value)


def binomial_tails(successes: Real, failures: Real, logit: Real) -> Tails:
    """The chances of no more and of no fewer successes than those seen."""
    no_more = beta_tails(logit, successes + 1, jnp.where(failures > 0, failures, 1.0))[1]
    no_fewer = beta_tails(logit, jnp.where(successes > 0, successes, 1.0), failures + 1)[0]
    return jnp.where(failures > 0, no_more, 0.0), jnp.where(successes > 0, no_fewer, 0.0)
