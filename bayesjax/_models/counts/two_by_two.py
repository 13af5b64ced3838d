"""The mathematics of a 2 × 2 table, whose rows have the log odds β + ψ/2 and β − ψ/2."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient

from ..._numerics.distributions.log_densities import (
    beta_location,
    binomial_kernel,
    log_gamma_log_density,
    log_rising_factorial,
)
from ..._numerics.distributions.tails import Tails, log_complement
from ..._numerics.elementary import (
    arcsinh,
    at_least,
    at_most,
    clamp,
    exp,
    expm1,
    log,
    log1p,
    magnitude,
    ordinary_log1p,
    softplus,
    sqrt,
)
from ..._numerics.loops import with_reverse_mode
from ..._numerics.types import Anchor, Real

# When |ψ| exceeds log(trials1·trials2) by this much, the likelihood has its limiting form to 1e-9.
_LIMITING_GAP = 26.0
# There, of two exponentials whose rates differ by this much, the faster is negligible.
_ABOUT_EQUAL = 0.9
# The share of the integral over β by which each of its tails may be in doubt.
_TOLERANCE = 5e-11
_MOST_STEPS = 400


class Cells(NamedTuple):
    """Each group's successes and failures."""

    s1: Real
    f1: Real
    s2: Real
    f2: Real

    def log_likelihood(self, psi: Real, beta: Real) -> Real:
        first = binomial_kernel(beta + psi / 2, self.s1, self.f1)
        return first + binomial_kernel(beta - psi / 2, self.s2, self.f2)

    def group_locations(self) -> tuple[Anchor, Anchor]:
        """Each group's own log odds."""
        return beta_location(self.s1, self.f1), beta_location(self.s2, self.f2)

    def limiting_psi(self) -> Real:
        return log((self.s1 + self.f1 + 1) * (self.s2 + self.f2 + 1)) + _LIMITING_GAP

    def fitted_beta(self, psi: Real) -> Anchor:
        """The likelihood's peak in β at this ψ, or its cliff if all outcomes are alike."""
        successes, failures = at_least(self.s1 + self.s2, 0.1), at_least(self.f1 + self.f2, 0.1)
        # The score equation is a quadratic in exp(β).
        limit = self.limiting_psi()
        near = clamp(psi, -limit, limit)
        growth = exp(near / 2)
        linear = growth * (self.f1 - self.s2) + (self.f2 - self.s1) / growth
        beta = log(successes / failures) / 2 - arcsinh(linear / (2 * sqrt(successes * failures)))
        information = (self.s1 + self.f1) * _variance(beta + near / 2)
        information += (self.s2 + self.f2) * _variance(beta - near / 2)
        beta -= jnp.sign(linear) * magnitude(psi - near) / 2
        return Anchor(beta, 1 / sqrt(at_least(information, 1.0)))

    def fitted_psi(self, beta: Real) -> Anchor:
        """The likelihood's peak in ψ at this β."""
        # Swapping group 2's outcomes swaps the roles of β and ψ/2.
        half = self._replace(s2=self.f2, f2=self.s2).fitted_beta(2 * beta)
        return Anchor(2 * half.centre, 2 * half.scale)

    def beta_locations(self, psi: Real) -> list[Anchor]:
        """Where the likelihood bends as β varies: at its peak, and at each group's own."""
        one, two = self.group_locations()
        shifted = Anchor(one.centre - psi / 2, one.scale), Anchor(two.centre + psi / 2, two.scale)
        return [self.fitted_beta(psi), *shifted]


def _rarer_chance(logit: Real) -> Real:
    odds = exp(-magnitude(logit))
    return odds / (1 + odds)


def _variance(logit: Real) -> Real:
    chance = _rarer_chance(logit)
    return chance * (1 - chance)


@jax.jit
def flat_log_likelihood(cells: Cells, psi: Real) -> Real:
    """The log likelihood of ψ, with β integrated out under a flat prior."""
    cells = Cells(*(jnp.asarray(cell, float) for cell in cells))
    # With no successes or no failures the integral diverges, at the same rate for every ψ.
    alike = (cells.s1 + cells.s2 == 0) | (cells.f1 + cells.f2 == 0)
    # Such a row is replaced by a large balanced table, which converges soonest.
    cells = Cells(*(jnp.where(alike, 100.0, cell) for cell in cells))
    psi = jnp.where(alike, 0.0, psi)
    limit = stop_gradient(cells.limiting_psi())
    near = clamp(psi, -limit, limit)
    found = _extended(cells, near, magnitude(psi - near), _log_integral(*cells, near))
    return jnp.where(alike, 0.0, found)


@with_reverse_mode
def _log_integral(s1: Real, f1: Real, s2: Real, f2: Real, psi: Real) -> Real:
    """The trapezium rule in β, taken outwards from the peak until both tails are known.

    The log integrand is concave, and its slopes tend to the total successes on the left and minus
    the total failures on the right. So what remains of a tail lies between two geometric series:
    one at the latest ratio of terms, and one at the limiting ratio.
    """
    cells = Cells(s1, f1, s2, f2)
    beta, scale = stop_gradient(cells).fitted_beta(stop_gradient(psi))
    # The rule's error is the integrand's Fourier transform at 2π/step. At these frequencies it is
    # 1e-10 for the worst shape of this curvature, which is the log of a gamma variable.
    step = 2 * math.pi / sqrt(50 / scale**2 + 240)
    groups = [
        (logit < 0, _rarer_chance(logit), successes + failures)
        for logit, successes, failures in ((beta + psi / 2, s1, f1), (beta - psi / 2, s2, f2))
    ]
    # Each group is written in terms of its rarer outcome, so that large counts do not cancel.
    slope = jnp.where(groups[0][0], s1, -f1) + jnp.where(groups[1][0], s2, -f2)
    limiting_sums = [1 / expm1(total * step) for total in (f1 + f2, s1 + s2)]

    def heights(x: Real) -> list[Real]:
        """The integrand over its peak, at β + x and at β − x."""
        up = expm1(x)
        down = -up / (1 + up)
        logs = [slope * x, -slope * x]
        for rises, chance, trials in groups:
            for side, change in enumerate((jnp.where(rises, up, down), jnp.where(rises, down, up))):
                logs[side] -= trials * ordinary_log1p(chance * change)
        # Rounding can put a huge log integrand well above its peak.
        return [exp(at_most(each, 40.0)) for each in logs]

    def advance(state: tuple) -> tuple:
        steps, _, total, *before = state
        latest = heights((steps + 0.5) * step)
        total += latest[0] + latest[1]
        doubtful = False
        for old, new, limiting in zip(before, latest, limiting_sums, strict=True):
            doubtful |= new * new > (old - new) * (new * limiting + _TOLERANCE * total)
        return steps + 1, jnp.any(doubtful) & (steps < _MOST_STEPS), total, *latest

    zero = jnp.zeros_like(beta)
    start = (jnp.zeros(()), True, zero, zero, zero)
    _, _, total, right, left = jax.lax.while_loop(lambda state: state[1], advance, start)
    total += right * limiting_sums[0] + left * limiting_sums[1]
    return cells.log_likelihood(psi, beta) + log(total * step)


def _extended(cells: Cells, psi: Real, beyond: Real, log_value: Real) -> Real:
    """The log likelihood at a distance `beyond` a limiting ψ, from its value there.

    Far out, it is the sum of two exponentials in |ψ|, whose rates are the two cells that speak
    against that sign of ψ. The faster matters only if those cells are about equal.
    """
    s1, f1, s2, f2 = cells
    first, second = jnp.where(psi > 0, f1, s1), jnp.where(psi > 0, s2, f2)
    gap = at_most(magnitude(first - second), _ABOUT_EQUAL)
    # Between the groups' own peaks the integrand is an exponential in β. Its height at β = 0 fixes
    # the constant of the formula.
    height = cells.log_likelihood(psi, 0.0) + sum(cells) * softplus(-magnitude(psi) / 2)
    trials = jnp.where(first < second, s1 + f1, s2 + f2)
    log_weight = log_rising_factorial(trials, gap) + log_rising_factorial(jnp.ones_like(gap), -gap)
    weight = exp(at_most(height - log_value + log_weight - gap * magnitude(psi) / 2, 0.0))
    length = jnp.where(gap > 0, -expm1(-gap * beyond) / jnp.where(gap > 0, gap, 1.0), beyond)
    added = jnp.where(gap < _ABOUT_EQUAL, weight * length, 0.0)
    return log_value - jnp.minimum(first, second) * beyond + log1p(added)


@jax.jit
def conditional_tails(cells: Cells, psi: Real) -> Tails:
    """The tails of group 1's successes given both margins: Fisher's noncentral hypergeometric."""
    cells = Cells(*(jnp.asarray(cell, float) for cell in cells))
    s1, f1, s2, f2 = cells = stop_gradient(cells)
    limit = cells.limiting_psi()
    near = clamp(stop_gradient(psi), -limit, limit)
    expected = (s1 + f1) * exp(-softplus(-cells.fitted_beta(near).centre - near / 2))
    excess = clamp(jnp.round(s1 - expected), -jnp.minimum(f1, s2), jnp.minimum(s1, f2))
    mode = Cells(s1 - excess, f1 + excess, s2 + excess, f2 - excess)

    # The log of chance(cells)/chance(mode), through gamma densities whose large terms cancel.
    means = [log(cell + 1) for cell in mode]
    log_chance = excess * (psi - (means[0] - means[1] - means[2] + means[3])) + sum(
        log_gamma_log_density(mean, cell + 1) - log_gamma_log_density(mean, central + 1)
        for mean, cell, central in zip(means, cells, mode, strict=True)
    )

    upper = excess >= 0
    starts = _facing(mode, psi, True), _facing(mode, psi, False), _facing(cells, psi, upper)
    columns = (jnp.stack(jnp.broadcast_arrays(excess, *x)[1:]) for x in zip(*starts, strict=True))
    above, below, outside = _sum_beyond(*columns)
    log_chance -= log1p(above + below)
    outer = at_most(log_chance + log1p(outside), 0.0)
    some = outside > 0
    inner = jnp.where(some, log_complement(log_chance + log(jnp.where(some, outside, 0.5))), 0.0)
    return jnp.where(upper, inner, outer), jnp.where(upper, outer, inner)


def _facing(cells: Cells, psi: Real, upwards: Real) -> list[Real]:
    """The table and ψ, with successes and failures swapped unless `upwards`."""
    swapped = cells.f1, cells.s1, cells.f2, cells.s2, -psi
    return [jnp.where(upwards, *pair) for pair in zip((*cells, psi), swapped, strict=True)]


@with_reverse_mode
def _sum_beyond(s1: Real, f1: Real, s2: Real, f2: Real, psi: Real) -> Real:
    """The chance of more successes in group 1 than these, over the chance of just these."""
    odds_ratio = exp(psi)

    def advance(state: tuple) -> tuple:
        moved, term, total = state
        falling = at_least(f1 - moved, 0.0) * at_least(s2 - moved, 0.0)
        term *= odds_ratio * (falling / ((s1 + moved + 1) * (f2 + moved + 1)))
        return moved + 1, term, total + term

    start = (jnp.zeros(()), jnp.ones_like(psi), jnp.zeros_like(psi))
    return jax.lax.while_loop(lambda s: jnp.any(s[1] > 1e-16 * s[2]), advance, start)[2]
