"""The binomial criterion, and the comparison of two proportions."""

import math

import numba
import numpy as np
from scipy import integrate, optimize, special

from benchmarks.peers.tools import exp, filling, log, panels, parallel


def _binomial_loss(p, n, null):
    there = special.rel_entr(p, null) + special.rel_entr(1 - p, 1 - null)
    return n * np.minimum(there, special.rel_entr(null, p) + special.rel_entr(1 - null, 1 - p))


def quad_binomial_d(k, n, null):
    def integrand(p):
        logs = (k - 0.5) * math.log(p) + (n - k - 0.5) * math.log1p(-p)
        return _binomial_loss(p, n, null) * math.exp(logs - special.betaln(k + 0.5, n - k + 0.5))

    return integrate.quad(integrand, 0, 1, points=[null, 1 - null], epsabs=0, epsrel=1e-11)[0]


def binomial_d(k, n, null, size):
    """For each count: Gauss–Legendre panels in the log odds, which meet at the loss's kinks."""
    a, b, kink = k[:, None] + 0.5, n - k[:, None] + 0.5, abs(special.logit(null))
    low, high = (np.log(a / b) + side * np.sqrt(1 / a + 1 / b) for side in (-8, 8))
    x, weights = panels(np.clip([-np.inf, -kink, kink, np.inf], low, high), size)
    p = special.expit(x)
    weights *= np.exp(a * np.log(p) + b * np.log1p(-p) - special.betaln(a, b))
    return (weights * _binomial_loss(p, n, null)).sum(1)


@parallel
def gather(k, table, result):
    for row in numba.prange(len(k)):
        result[row] = table[np.uint64(k[row])]


def each_count_once(function, k):
    """Counts are small whole numbers, so their range serves as `np.unique`, with no sorting."""
    low, high = int(k.min()), int(k.max())
    table = np.zeros(high + 1)
    table[low:] = function(np.arange(low, high + 1.0))
    return filling(gather, table)(k)


def each_pair_once(function, k, n):
    width = int(n.max()) + 1
    keys = (k * width + n).astype(np.intp)
    table = np.zeros(width * width)
    table[keys] = 1
    seen = np.flatnonzero(table)
    table[seen] = function(1.0 * (seen // width), 1.0 * (seen % width))
    return table.take(keys)


def _log_odds_density(x, s, n):
    return np.exp(s * x - n * np.logaddexp(0, x) - special.betaln(s, n - s))


class TwoProportions:
    """With no empty cell, the likelihood is the density of a difference of two log odds."""

    def __init__(self, s1, n1, s2, n2):
        self.first, error = (s1, n1), math.sqrt(1 / s2 + 1 / (n2 - s2))
        self.x2, self.weights = panels(special.logit(s2 / n2) + error * np.linspace(-16, 16, 9), 32)
        self.weights *= _log_odds_density(self.x2, s2, n2)
        self.centre = special.logit(s1 / n1) - special.logit(s2 / n2)
        self.error = math.sqrt(error**2 + 1 / s1 + 1 / (n1 - s1))
        self.at_zero = (
            special.betaln(s1 + s2, n1 + n2 - s1 - s2)
            - special.betaln(s1, n1 - s1)
            - special.betaln(s2, n2 - s2)
        )

    def mass_below(self, end):
        psi, weights = panels(np.linspace(self.centre - 14 * self.error, end, 4), 32)
        likelihood = _log_odds_density(psi[:, None] + self.x2, *self.first) @ self.weights
        return weights * np.exp(-psi * psi / 2) @ likelihood / math.sqrt(2 * math.pi)

    def log_bf10(self):
        return math.log(self.mass_below(self.centre + 14 * self.error)) - self.at_zero

    def estimate(self):
        ends, whole = self.centre + self.error * np.array([-6, 6]), self.log_bf10() + self.at_zero
        return [
            optimize.brentq(lambda x, q: self.mass_below(x) / math.exp(whole) - q, *ends, args=q)
            for q in (0.5, 0.025, 0.975)
        ]


@parallel
def _two_proportions(s1, n1, s2, n2, scores, weights, result):
    for block in numba.prange(-(-len(result) // 256)):
        x, mass = np.empty((2, len(scores))), np.empty((2, len(scores)))
        for row in range(256 * block, min(256 * (block + 1), len(result))):
            constant = 0.0
            for group, (s, n) in enumerate(((s1[row], n1[row]), (s2[row], n2[row]))):
                centre, error = log(s / (n - s)), math.sqrt(1 / s + 1 / (n - s))
                top = s * centre - n * log(n / (n - s))
                constant += top + log(error)
                for k in range(len(scores)):
                    x[group, k] = at = centre + error * scores[k]
                    mass[group, k] = weights[k] * exp(s * at - n * log(1 + exp(at)) - top)
            total = 0.0
            for j in range(len(scores)):
                for k in range(len(scores)):
                    total += mass[0, j] * mass[1, k] * exp(-((x[0, j] - x[1, k]) ** 2) / 2)
            s, n = s1[row] + s2[row], n1[row] + n2[row]
            at_zero = math.lgamma(s) + math.lgamma(n - s) - math.lgamma(n)
            result[row] = log(total / math.sqrt(2 * math.pi)) + constant - at_zero


def numba_two_proportions(size):
    """log BF10 under the default priors, by a Gauss–Hermite rule in each group's log odds."""
    scores, weights = special.roots_hermitenorm(size)
    return filling(_two_proportions, scores, weights * np.exp(scores**2 / 2))
