"""Log densities of the gamma and beta families, centred so that large counts do not cancel."""

import math

import jax
import jax.numpy as jnp

from ..elementary import at_most, expm1, log, log1p, log_ratio, ordinary_log1p, sqrt
from ..interpolation.chebyshev import polynomial
from ..types import Anchor, Real

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
_SHIFT = 8


@jax.jit
def log_gamma_peak(x: Real) -> Real:
    """x·log x − x − log Γ(x): the height of the log density of log G, for G ~ Gamma(x)."""
    small = x < _SHIFT
    near = jnp.where(small, x, 1.0)
    shifted = jnp.where(small, x + _SHIFT, x)
    inverse = 1 / shifted
    remainder = inverse * polynomial(_STIRLING, inverse * inverse)
    # Γ(x) = Γ(x + 8)/(x (x + 1) … (x + 7)), with the factors in pairs, each divided by x + 8.
    pair = near * (near + 7)
    rising = jnp.where(small, pair * (pair + 6) * (pair + 10) * (pair + 12) * inverse**8, 1.0)
    recurrence = jnp.where(small, near * log(near * inverse) + _SHIFT, 0.0)
    return log(shifted * rising * rising / (2 * math.pi)) / 2 + recurrence - remainder


def log_rising_factorial(x: Real, step: Real) -> Real:
    """log Γ(x + step) − log Γ(x), with no cancellation at large x."""
    powers = x * log1p(step / x) + step * (log(x + step) - 1)
    return powers + log_gamma_peak(x) - log_gamma_peak(x + step)


def bernoulli_cumulant(p: Real, logit: Real, x: Real) -> Real:
    """log(1 − p + p·eˣ) − p·x for p ≤ ½, given p and its logit.

    This is also the Kullback–Leibler divergence from p to the chance whose logit is x higher.
    """
    return _log_mixture(p, logit, x) - p * x


def _log_mixture(p: Real, logit: Real, x: Real) -> Real:
    # Once p·eˣ dwarfs 1 the logarithm is linear, and its derivatives must not overflow.
    near = at_most(x, 36.0 - logit)
    return ordinary_log1p(p * expm1(near)) + (x - near)


def binomial_kernel(logit: Real, successes: Real, failures: Real, pad: float = 0.5) -> Real:
    """log(pˢ(1 − p)ᶠ), less its value where p is the observed share with `pad` added to each."""
    flip = successes > failures
    few, many = jnp.where(flip, failures, successes), jnp.where(flip, successes, failures)
    share, centre = (few + pad) / (few + many + 2 * pad), log((few + pad) / (many + pad))
    x = jnp.where(flip, -logit, logit) - centre
    return few * x - (successes + failures) * _log_mixture(share, centre, x)


def poisson_kernel(
    log_rate: Real, count: Real, pad: float = 0.5, exposure: Real | None = None
) -> Real:
    """log(mᶜ e⁻ᵐ) for m = rate × exposure, less its value at m = count + pad."""
    x = log_rate - (log(count + pad) if exposure is None else log_ratio(count + pad, exposure))
    return count * x - (count + pad) * expm1(x)


def logit_beta_log_density(logit: Real, a: Real, b: Real) -> Real:
    """The log density of logit B, for B ~ Beta(a, b)."""
    return binomial_kernel(logit, a, b, pad=0.0) + logit_beta_peak(a, b)


def logit_beta_peak(a: Real, b: Real) -> Real:
    return log_gamma_peak(a) + log_gamma_peak(b) - log_gamma_peak(a + b)


def log_gamma_log_density(log_value: Real, shape: Real, rate: Real | None = None) -> Real:
    """The log density of log G, for G ~ Gamma(shape, rate). The rate is 1 unless given."""
    return poisson_kernel(log_value, shape, 0.0, rate) + log_gamma_peak(shape)


def beta_location(a: Real, b: Real) -> Anchor:
    """The peak of a beta kernel on the logit scale, or its cliff where a shape is near 0."""
    return Anchor(log((a + 0.5) / (b + 0.5)), at_most(jnp.sqrt(1 / (a + 0.5) + 1 / (b + 0.5)), 1.0))


def gamma_location(shape: Real, rate: Real) -> Anchor:
    """The peak of a gamma kernel on the log scale, or its cliff where the shape is near 0."""
    return Anchor(log(shape + 0.5) - log(rate), at_most(1 / sqrt(shape + 0.5), 1.0))
