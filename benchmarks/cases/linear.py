"""ANOVA and regression.

Each row of the table has 200,000 data sets. The expert writes the likelihood of g as it is defined,
and sums it in parallel Numba at even steps in log g about a rough peak. The targets in µs are a
thousandth of the time of R's BayesFactor in a loop: 8 ms for a regression and 17 ms for an ANOVA.
"""

import functools
import math

import numba
import numpy as np
from scipy import integrate

import bayesjax as bj
from benchmarks.harness import EXPERT, NODES, Case, Peer, Target, against, columns, faster, scaled
from benchmarks.peers import tools
from benchmarks.peers.tools import exp, log

ROWS, GROUPS = scaled(200_000), 4
REGRESSION_RATE, ANOVA_RATE = 1 / 16, 1 / 8  # scale²/2 of the default priors


@tools.inline
def _window(df, estimate, rate, size):
    """The first node in log g and the step: a wall on the left, and a power of g on the right."""
    shape = (df + 1) / 2
    peak, width = log((rate + df * estimate / 2) / shape), 1 / math.sqrt(shape)
    first, last = log(rate / (22 + 3 * shape)), peak + 20 / shape + 3 * width
    return first, (last - first) / (size - 1)


@tools.inline
def _regression_log_joint(t, r2, n, p):
    g = exp(t)
    fit = (n - p - 1) / 2 * log(1 + n * g) - (n - 1) / 2 * log(1 + n * g * (1 - r2))
    return fit - t / 2 - REGRESSION_RATE / g


@tools.parallel
def _regressions(r2, n, p, size, result):
    for row in numba.prange(len(r2)):
        own = r2[row], n[row], p[row]
        estimate = r2[row] / (1 - r2[row]) / p[row]
        first, step = _window(p[row], estimate, REGRESSION_RATE, size)
        height, total = _regression_log_joint(first + 3, *own), 0.0
        for node in range(size):
            total += exp(_regression_log_joint(first + node * step, *own) - height)
        result[row] = height + log(total * step * math.sqrt(REGRESSION_RATE / math.pi))


@tools.inline
def _anova_likelihood(g, means, n, within, half_df):
    weights, first, second, product = 0.0, 0.0, 0.0, 1.0
    for group in range(GROUPS):
        growth = 1 + n[group] * g
        weight = n[group] / growth
        weights += weight
        first += weight * means[group]
        second += weight * means[group] ** 2
        product *= growth
    return -log(product * weights) / 2 - half_df * log(within + second - first * first / weights)


@tools.parallel
def _anovas(means, sds, n, size, result):
    for row in numba.prange(len(means)):
        m = means[row, 0], means[row, 1], means[row, 2], means[row, 3]
        sizes = n[row, 0], n[row, 1], n[row, 2], n[row, 3]
        within, count, between, centre = 0.0, 0.0, 0.0, (m[0] + m[1] + m[2] + m[3]) / GROUPS
        for group in range(GROUPS):
            within += (sizes[group] - 1) * sds[row, group] ** 2
            count += sizes[group]
            between += (m[group] - centre) ** 2
        own = m, sizes, within, (count - 1) / 2
        estimate = between / (GROUPS - 1) * (count - GROUPS) / within
        first, step = _window(GROUPS - 1.0, estimate, ANOVA_RATE, size)
        height, total = _anova_likelihood(exp(first + 3), *own), 0.0
        for node in range(size):
            t = first + node * step
            g = exp(t)
            total += exp(_anova_likelihood(g, *own) - height - t / 2 - ANOVA_RATE / g)
        marginal = height + log(total * step * math.sqrt(ANOVA_RATE / math.pi))
        result[row] = marginal - _anova_likelihood(0.0, *own)


def _by_quad(log_likelihood, rate):
    def log_joint(t):
        return log_likelihood(math.exp(t)) - t / 2 - rate * math.exp(-t)

    height = max(map(log_joint, range(-8, 8)))
    area, _ = integrate.quad(
        lambda t: math.exp(log_joint(t) - height), -15, 40, points=range(-6, 6), epsrel=1e-11
    )
    return height + math.log(area * math.sqrt(rate / math.pi)) - log_likelihood(0.0)


def exact_regression(r2, n, p):
    def log_likelihood(g):
        return (n - p - 1) / 2 * math.log1p(n * g) - (n - 1) / 2 * math.log1p(n * g * (1 - r2))

    return _by_quad(log_likelihood, REGRESSION_RATE)


def exact_anova(*fields):
    means, sds, n = map(np.array, fields)

    def log_likelihood(g):
        weights = n / (1 + n * g)
        between = weights @ (means - np.average(means, weights=weights)) ** 2
        determinant = np.log1p(n * g).sum() + math.log(weights.sum())
        return -determinant / 2 - (n.sum() - 1) / 2 * math.log((n - 1) @ sds**2 + between)

    return _by_quad(log_likelihood, ANOVA_RATE)


def _case(ours, kernel, exact, arrays, most_microseconds):
    def peers():
        yield Peer(EXPERT, "Numba", functools.partial(tools.filling, kernel), NODES)

    check, targets = against(exact, *arrays, floor=1), [faster(2), Target(most_microseconds, "µs")]
    return Case(ours, ROWS, columns(*arrays), check, peers, targets)


def regression(shared):
    random = np.random.default_rng(1)
    n, p = random.integers([[20], [1]], [[500], [9]], (2, ROWS)).astype(float)
    if shared:
        n, p = np.full(ROWS, 100.0), np.full(ROWS, 3.0)
    explained = random.chisquare(p) * (1 + n * random.exponential(0.03, ROWS))
    r2 = explained / (explained + random.chisquare(n - p - 1))

    def ours(r2, n, p):
        n, p = (n[0], p[0]) if shared else (n, p)
        return bj.bayes_factor(bj.Regression(r2=r2, n=n, predictors=p)).log_bf10

    return _case(ours, _regressions, exact_regression, (r2, n, p), 8)


def anova():
    random = np.random.default_rng(2)
    n = random.integers(8, 60, (ROWS, GROUPS)).astype(float)
    means = random.normal(0, np.sqrt(1 / n + random.exponential(0.05, (ROWS, 1))))
    sds = np.sqrt(random.chisquare(n - 1) / (n - 1))

    def ours(means, sds, n):
        return bj.bayes_factor(bj.OneWayAnova(means=means, sds=sds, n=n)).log_bf10

    return _case(ours, _anovas, exact_anova, (means, sds, n), 17)


CASES = {
    "regression, n = 100 with 3 predictors": functools.partial(regression, True),
    "regression, sizes differ by row": functools.partial(regression, False),
    "ANOVA of 4 unequal groups": anova,
}
