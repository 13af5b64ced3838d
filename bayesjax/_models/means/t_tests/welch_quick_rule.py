"""Welch's default Bayes factor on few nodes, for large batches.

Without the means, the log variance ratio is the logit of a beta variable. A cubic, its series in
the root of the deviance, makes that nearly standard normal, as Gauss–Hermite quadrature needs.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from numpy.polynomial.laguerre import laggauss

from ...._engine.methods import Answer, only_if
from ...._numerics.elementary import expm1, log, ordinary_log1p, sqrt
from ...._numerics.interpolation.chebyshev import polynomial
from ...._numerics.quadrature.gauss import weighted_sum
from ...._numerics.quadrature.hermite import hermite_log_integral
from ...._numerics.types import Flag, Real
from ....priors import Cauchy
from .bayes_factors import default_factor_on_few_nodes

#: The sizes of the rule over the ratio, in turn. The first is for large groups only.
QUICK_NODES = (12, 16, 32)
_LAGUERRE_NODES, _LAGUERRE_WEIGHTS = laggauss(8)


class GivenRatio(NamedTuple):
    """Student's test as it would be if the variance ratio were known."""

    t: Real
    df: Real
    effective_size: Real
    #: The part of the log likelihood that does not depend on δ.
    log_weight: Real

    def log_likelihood_at_zero(self) -> Real:
        """Up to a term in the degrees of freedom alone."""
        return self.log_weight - (self.df + 1) / 2 * ordinary_log1p(self.t * self.t / self.df)


def quick_log_bf10(
    nodes: int, effect: Real, one: Real, two: Real, n1: Real, n2: Real, prior: Cauchy
) -> Answer:
    """From the difference of means and the two variances, in units in which those average 1."""
    df1, df2 = n1 - 1, n2 - 1
    df, share, scale = df1 + df2, df2 / (df1 + df2), jnp.sqrt(2 / df1 + 2 / df2)
    skew, flare = (2 * share - 1) * scale / 6, (1 - share * (1 - share)) * scale**2 / 36
    # The uniform prior draws the peak towards equal variances.
    centre, observed = scale**2 * (1 - one), one / two

    def given(z: Real) -> GivenRatio:
        excess = centre + scale * z * (1 + z * (skew + z * flare))
        grown = expm1(excess)
        odds = observed * (1 + grown)
        variance = odds * (1 / n1) + 1 / n2
        root = sqrt((df1 / (1 + grown) + df2) * two * variance)
        fit = (df2 * excess - df * ordinary_log1p(share * grown)) / 2
        rest = (1 + z * (2 * skew + 3 * z * flare)) * odds / ((1 + odds) ** 2 * root)
        t = effect * jnp.sqrt(df) / root
        return GivenRatio(t, df, (1 + odds) / (2 * variance), fit + log(rest))

    marginal = _by_laguerre if nodes == QUICK_NODES[0] else _by_legendre
    without, settled = hermite_log_integral(lambda z: given(z).log_likelihood_at_zero(), 2 * nodes)
    with_effect, converged = hermite_log_integral(lambda z: marginal(given(z), prior), nodes)
    ample = (df >= 3) & (df <= 1e6) & (jnp.minimum(n1, n2) * prior.scale**2 >= 2)
    if marginal is _by_laguerre:
        ample &= jnp.all(_suits_laguerre(given(jnp.array([-2.0, 2.0])), prior))
    # Under the null, either group may take up the difference. That makes a second peak only if
    # the difference is large against the standard deviations.
    one_peak = effect**2 < 4 * jnp.maximum(one, two)
    return only_if(settled & converged & ample & one_peak, with_effect - without)


def _by_legendre(test: GivenRatio, prior: Cauchy) -> Real:
    def factor(t: Real, size: Real) -> Real:
        return default_factor_on_few_nodes(test._replace(t=t, effective_size=size), prior)

    return test.log_likelihood_at_zero() + jax.vmap(factor)(test.t, test.effective_size)


def _rates(test: GivenRatio, prior: Cauchy) -> tuple[Real, Real, Real]:
    """τ² and B of `default_factor`, and the rate at which its integrand first falls with u."""
    square, own = test.t * test.t / test.df, test.effective_size * prior.scale**2 / 2
    return square, own, own + ((test.df + 1) * square + 1) / 2


def _by_laguerre(test: GivenRatio, prior: Cauchy) -> Real:
    square, own, rate = _rates(test, prior)
    nodes = jnp.asarray(_LAGUERRE_NODES, float)[:, None]
    u = nodes * (1 / rate)
    # log(1 + τ²u/(1 + u)) = 2·atanh(s), and s is below node/df, so a short series serves.
    s = square * u / (2 + (2 + square) * u)
    fall = own * u + (test.df + 1) * s * polynomial((1, 1 / 3, 1 / 5, 1 / 7), s * s)
    total = weighted_sum((jnp.exp(nodes - fall) / sqrt(1 + u)).T, _LAGUERRE_WEIGHTS)
    return test.log_weight + log(total * jnp.sqrt(own / math.pi) / rate)


def _suits_laguerre(test: GivenRatio, prior: Cauchy) -> Flag:
    """Whether the integrand is so near an exponential that eight nodes are right to 1e-9."""
    square, own, rate = _rates(test, prior)
    bend = (test.df + 1) / 2 * square * (1 + square / 2) / rate**2
    return (own >= 7) & (bend <= 0.015) & (test.df >= 100)
