"""The Bayes factor of a 2 × 2 table under a normal prior on ψ, as an Edgeworth series.

With β flat and no empty cell, the likelihood of ψ is the density of the difference between two
logit-beta variables, whose cumulants are sums of polygamma functions. The marginal likelihood is
the density of that difference plus a normal variable, which is far closer to normal.
"""

import math

import jax.numpy as jnp

from ..._engine.methods import Answer, only_if
from ..._numerics.distributions.log_densities import logit_beta_log_density, logit_beta_peak
from ..._numerics.elementary import log, magnitude, sqrt
from ..._numerics.types import Real
from .two_by_two import Cells

_ORDER = 20
_LEAST_CELL = 8
_TOLERANCE = 2e-10
# Bernoulli's numbers, by their index.
_BERNOULLI = {0: 1, 1: 1 / 2, 2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66}


def log_bf10_against_zero(cells: Cells, loc: Real, scale: Real) -> Answer:
    """For ψ = 0 against ψ ~ Normal(loc, scale). It declines unless its last terms vanish."""
    mean, variance, *higher = _cumulants(cells)
    variance += scale * scale
    precision = 1 / variance
    slope = (loc - mean) * precision
    # The series' coefficients are those of exp(Σ κₖtᵏ/k!), summed from k = 3.
    coefficients: dict[int, Real] = {0: 1.0}
    before, hermite = slope, slope * slope - precision
    terms = []
    for n in range(3, _ORDER + 1):
        parts = (higher[n - at - 3] * value for at, value in coefficients.items() if at <= n - 3)
        coefficients[n] = sum(parts) * (1 / n)
        before, hermite = hermite, slope * hermite - (n - 1) * precision * before
        terms.append(coefficients[n] * hermite)
    total = 1 + sum(terms)
    converged = sum(map(magnitude, terms[-3:])) < _TOLERANCE * total
    factor = jnp.where(converged, total, jnp.nan) / sqrt(2 * math.pi * variance)
    log_marginal = log(factor) - slope * (loc - mean) / 2
    least = jnp.minimum(jnp.minimum(cells.s1, cells.f1), jnp.minimum(cells.s2, cells.f2))
    return only_if(
        (least >= _LEAST_CELL) & (factor > 0), log_marginal - _log_density_at_zero(cells)
    )


def _cumulants(cells: Cells) -> list[Real]:
    """κₖ/(k − 1)! for k = 1, 2, …, by the asymptotic series of the polygamma functions."""
    inverses = [1 / cell for cell in cells]
    powers, even, odd = inverses, {}, {}
    for power in range(1, _ORDER + 2):
        rising, falling = powers[0] + powers[3], powers[1] + powers[2]
        even[power], odd[power] = falling + rising, falling - rising
        powers = [each * inverse for each, inverse in zip(powers, inverses, strict=True)]

    def series(n: int) -> Real:
        sums = even if n % 2 else odd
        return sum(
            math.comb(n + j, j) / (n + j) * bernoulli * sums[n + j]
            for j, bernoulli in _BERNOULLI.items()
            if n + j in sums
        )

    log_odds_ratio = log(cells.s1 * cells.f2 / (cells.f1 * cells.s2))
    return [log_odds_ratio + series(0), *map(series, range(1, _ORDER))]


def _log_density_at_zero(cells: Cells) -> Real:
    """The product of the groups' densities is that of the pooled table, times this constant."""
    successes, failures = cells.s1 + cells.s2, cells.f1 + cells.f2
    pooled = log(successes / failures)
    first = logit_beta_log_density(pooled, cells.s1, cells.f1)
    second = logit_beta_log_density(pooled, cells.s2, cells.f2)
    return first + second - logit_beta_peak(successes, failures)
