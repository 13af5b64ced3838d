"""The ratio of exponential means: its criterion, estimate, power and Bayes factors."""

import functools
import math

import numba
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import integrate, optimize, special

from benchmarks.peers.tools import (
    exp,
    filling,
    horner,
    inline,
    legendre,
    log,
    panels,
    parallel,
    stencil,
)


def quad_d(n1, t1, n2, t2, null=1.0, tolerance=1e-12):
    """One data set, over x = log(η·t1/t2). Equal counts have no kink, and take one call."""
    total, at_null = n1 + n2, math.log(null * t1 / t2)
    share, constant = min(n1, n2) / total, special.betaln(n1, n2)

    def integrand(x):
        y = abs(x - at_null)
        loss = total * (math.log1p(share * math.expm1(-y)) + share * y)
        return loss * math.exp(n1 * x - total * math.log1p(math.exp(x)) - constant)

    centre, error = math.log(n1 / n2), math.sqrt(1 / n1 + 1 / n2)
    ends = centre - 7 * error - 24 / n1, centre + 7 * error + 24 / n2
    kink = None if n1 == n2 or not ends[0] < at_null < ends[1] else [at_null]
    return integrate.quad(integrand, *ends, points=kink, epsabs=0, epsrel=tolerance)[0]


def laguerre(n, size):
    """The constant, nodes W and weights of d = constant + Σ weight·log(1 + S·W)."""
    s, weights = special.roots_genlaguerre(size, -0.5)
    weights = weights * np.sqrt(s / -np.expm1(-s / n))
    constant = n * (special.digamma(n + 0.5) - special.digamma(n))
    return constant, np.exp(-s / n), n * weights / weights.sum()


def numpy_equal(n, null, size):
    constant, nodes, weights = laguerre(n, size)

    def d(t1, t2):
        r = null * t1 / t2
        terms = np.multiply.outer(nodes / 4, (r - 1) ** 2 / r)
        terms += 1  # at these counts log is accurate enough, and quicker than log1p
        return weights @ np.log(terms, out=terms) + constant

    return d


@parallel
def _equal(t1, t2, null, constant, nodes, weights, d):
    for block in numba.prange(-(-len(d) // 1024)):
        rows = slice(1024 * block, 1024 * (block + 1))
        a, b, part, spread = t1[rows], t2[rows], d[rows], np.empty(1024)
        for row in range(len(part)):
            spread[row] = (null * a[row] - b[row]) ** 2 / (4 * null * a[row] * b[row])
            part[row] = constant
        for k in range(len(nodes)):
            node, weight = nodes[k], weights[k]
            for row in range(len(part)):
                part[row] += weight * log(1 + spread[row] * node)


def numba_equal(n, null, size):
    return filling(_equal, null, *laguerre(n, size))


@parallel
def _series(t1, t2, n, null, terms, d):
    for row in numba.prange(len(d)):
        shrink = 4 * null * t1[row] * t2[row] / (null * t1[row] + t2[row]) ** 2
        d[row] = horner(terms, 2 * shrink - 1) - n * log(shrink)


def numba_series(n, null, size):
    """d − n·log(1 + S) as a polynomial in 1/(1 + S), through `size` points."""
    constant, nodes, weights = laguerre(n, 32)

    def remainder(v):
        return constant + np.log(nodes + np.multiply.outer(v, 1 - nodes)) @ weights

    fitted = Chebyshev.interpolate(remainder, size - 1, domain=[0, 1])
    terms = fitted.convert(kind=Polynomial, domain=[0, 1]).coef[::-1]
    return filling(_series, float(n), null, tuple(terms))


@inline
def ratio(t1, t2):
    return t1 / t2


@parallel
def _equal_by_row(n, t1, t2, null, constants, nodes, weights, d):
    for block in numba.prange(-(-len(d) // 256)):
        start, terms = 256 * block, np.empty((256, nodes.shape[1]))
        count, flat = min(256, len(d) - start), terms.ravel()
        for row in range(count):
            a, b, at = null * t1[start + row], t2[start + row], int(n[start + row])
            spread = (a - b) ** 2 / (4 * a * b)
            for k in range(nodes.shape[1]):
                terms[row, k] = 1 + spread * nodes[at, k]
        for k in range(count * nodes.shape[1]):
            flat[k] = log(flat[k])
        for row in range(count):
            at = int(n[start + row])
            total = constants[at]
            for k in range(nodes.shape[1]):
                total += weights[at, k] * terms[row, k]
            d[start + row] = total


def _rules(most, size):
    rules = [laguerre(max(n, 1), size) for n in range(most + 1)]
    return [np.array(each) for each in zip(*rules, strict=True)]


def numba_equal_by_row(most, null, size):
    """With the rule of each whole count made beforehand."""
    return filling(_equal_by_row, null, *_rules(most, size))


def numpy_equal_by_row(most, null, size):
    constants, nodes, weights = (each.T.copy() for each in _rules(most, size))

    def d(n, t1, t2):
        at, r = n.astype(np.intp), null * t1 / t2
        terms = np.log(1 + nodes.take(at, 1) * ((r - 1) ** 2 / (4 * r)))
        return constants.take(at) + np.einsum("kr,kr->r", weights.take(at, 1), terms)

    return d


def numpy_unequal(null, size):
    """Two Gauss–Legendre panels on a sinh scale, which meet at the null."""
    nodes, weights = (each[:, None, None] for each in legendre(size))

    def d(n1, t1, n2, t2):
        few, many, total = np.minimum(n1, n2), np.maximum(n1, n2), n1 + n2
        x0 = np.log(null * t1 / t2 * n2 / n1) * np.where(n1 > n2, -1, 1)
        error, share, e0 = np.sqrt(1 / n1 + 1 / n2), few / total, np.exp(x0)
        ends = np.array([-6.5 * error - 16 / few, np.log1p(7 * error + 20 / few) + 20 / many])
        middle = np.arcsinh(np.where((x0 > ends[0]) & (x0 < ends[1]), x0, 0) / (2 * error))
        widths = np.arcsinh(ends / (2 * error)) - middle
        grown = np.exp(middle + widths * nodes)
        shrunk = 1 / grown
        x = error * (grown - shrunk)
        e = np.exp(x)
        density = np.exp(few * x - total * np.log(1 - share + share * e))
        density *= (grown + shrunk) * np.abs(widths) * weights
        loss = np.log(1 - share + share * np.minimum(e / e0, e0 / e)) + share * np.abs(x - x0)
        return total * (density * loss).sum((0, 1)) / density.sum((0, 1))

    return d


@parallel
def _unequal(n1, t1, n2, t2, null, nodes, weights, d):
    for row in numba.prange(len(d)):
        a, b = n1[row], n2[row]
        few, many, error = min(a, b), max(a, b), math.sqrt(1 / a + 1 / b)
        x0 = log(null * t1[row] / t2[row] * b / a) * (-1 if a > b else 1)
        low, high = -6.5 * error - 16 / few, log(1 + 7 * error + 20 / few) + 20 / many
        middle = math.asinh((x0 if low < x0 < high else 0.0) / (2 * error))
        total, share, e0 = a + b, few / (a + b), exp(x0)
        mass = moment = 0.0
        for end in (low, high):
            width = math.asinh(end / (2 * error)) - middle
            for k in range(len(nodes)):
                grown = exp(middle + width * nodes[k])
                x = error * (grown - 1 / grown)
                e = exp(x)
                density = exp(few * x - total * log(1 - share + share * e))
                density *= (grown + 1 / grown) * abs(width) * weights[k]
                loss = log(1 - share + share * min(e, e0) / max(e, e0))
                mass += density
                moment += density * (loss + share * abs(x - x0))
        d[row] = total * moment / mass


def numba_unequal(null, size):
    return filling(_unequal, null, *legendre(size))


def fixed_d(n1, n2, x):
    """d at each x = log(η₀·t1/t2), by a fine rule."""
    centre, error = math.log(n1 / n2), math.sqrt(1 / n1 + 1 / n2)
    low, high = centre - 8 * error - 28 / n1, centre + 8 * error + 28 / n2
    at, weights = panels(np.clip(x[..., None] + [-np.inf, 0, np.inf], low, high), 80)
    weights *= np.exp(n1 * at - (n1 + n2) * np.log1p(np.exp(at)) - special.betaln(n1, n2))
    share, y = min(n1, n2) / (n1 + n2), np.abs(at - x[..., None])
    return (n1 + n2) * (weights * (np.log1p(share * np.expm1(-y)) + share * y)).sum(-1)


def _standard_d(n1, n2, size):
    """d and its slope over their total count, as a function of log(η₀·t1/t2)."""
    total, share = n1 + n2, min(n1, n2) / (n1 + n2)
    centre, error = math.log(n1 / n2), math.sqrt(1 / n1 + 1 / n2)
    constant = special.betaln(n1, n2)

    def d_and_slope(x0):
        x, weights = panels([centre - 7 * error - 20 / n1, x0, centre + 7 * error + 20 / n2], size)
        weights = weights * np.exp(n1 * x - total * np.log1p(np.exp(x)) - constant)
        y = np.abs(x - x0)
        kept = share * np.exp(-y)
        slope = np.sign(x0 - x) * (share - kept / (1 - share + kept))
        return weights @ (np.log(1 - share + kept) + share * y), weights @ slope

    return d_and_slope, centre, error


def standard_compatible(n1, n2, size, threshold=5):
    """The compatible range of η·t1/t2, which depends on the counts alone."""
    d_and_slope, centre, error = _standard_d(n1, n2, size)

    def excess(x):
        return (n1 + n2) * d_and_slope(x)[0] - threshold

    brackets = centre + error * np.array([[-5, -2], [2, 5]])
    return np.exp([optimize.brentq(excess, *each, xtol=1e-10) for each in brackets])


def standard_estimate(n1, n2, size, level=0.95):
    """The same for the intrinsic estimate and region."""
    d_and_slope, centre, error = _standard_d(n1, n2, size)

    def quantile(chance):
        return special.logit(special.betaincinv(n1, n2, chance))

    def imbalance(below):
        return d_and_slope(quantile(below + level))[0] - d_and_slope(quantile(below))[0]

    best = optimize.brentq(lambda x: d_and_slope(x)[1], centre - error, centre + error, xtol=1e-10)
    below = optimize.brentq(imbalance, 0.1 * (1 - level), 0.9 * (1 - level), xtol=1e-11)
    return np.exp([best, quantile(below), quantile(below + level)])


def quad_estimate(n1, t1, n2, t2, level=0.95):
    """The same for one data set, by `quad` inside `brentq`."""

    def d(log_null):
        return quad_d(n1, t1, n2, t2, math.exp(log_null))

    def quantile(chance):
        return special.logit(special.betaincinv(n1, n2, chance)) + math.log(t2 / t1)

    def imbalance(below):
        return d(quantile(below + level)) - d(quantile(below))

    best = optimize.brentq(lambda x: stencil(d, x, 0.01)[1], quantile(0.3), quantile(0.7))
    below = optimize.brentq(imbalance, 0.1 * (1 - level), 0.9 * (1 - level))
    return np.exp([best, quantile(below), quantile(below + level)])


@parallel
def _rescale(t1, t2, standard, result):
    for row in numba.prange(len(t1)):
        scale = t2[row] / t1[row]
        for k in range(len(standard)):
            result[k, row] = standard[k] * scale


def numba_rescaled(standard, t1, t2):
    result = np.empty((len(standard), len(t1)))
    _rescale(t1, t2, tuple(standard), result)
    return result


def critical_values(n1, n2, threshold):
    """The two values of log(η₀·t1/t2) at which d crosses a threshold."""
    centre = math.log(n1 / n2)
    return [
        optimize.brentq(lambda x: quad_d(n1, math.exp(x), n2, 1) - threshold, centre, centre + far)
        for far in (-12, 12)
    ]


def _power(truth, n, critical):
    lower, upper = (special.expit(-critical + sign * np.log(truth)) for sign in (-1, 1))
    return special.betainc(n, n, lower) + special.betainc(n, n, upper)


def quad_power(truth, n, threshold):
    return _power(truth, n, critical_values(n, n, threshold)[1])


def numpy_power(threshold, size):
    """Equal counts: Newton's method for S at every n at once, then two tails of F."""
    s, rule = special.roots_genlaguerre(size, -0.5)

    def power(truth, n):
        n = np.asarray(n, float)
        u = s / n[..., None]
        nodes, weights = np.exp(-u), rule * np.sqrt(u / -np.expm1(-u))
        weights /= weights.sum(-1, keepdims=True)
        excess = threshold / n - special.digamma(n + 0.5) + special.digamma(n)
        spread = np.expm1(excess)
        for _ in range(4):
            terms = 1 + spread[..., None] * nodes
            slope = (weights * nodes / terms).sum(-1)
            spread = spread - ((weights * np.log(terms)).sum(-1) - excess) / slope
        return _power(truth, n, 2 * np.arcsinh(np.sqrt(spread)))

    return power


def sample_size(power_at, wanted):
    return math.ceil(optimize.brentq(lambda n: power_at(n) - wanted, 2, 2000, xtol=0.01))


@inline
def default_prior(u):
    return u - 2 * log(1 + exp(u))


@inline
def log_normal_prior(u):
    return -u * u / 2 - math.log(2 * math.pi) / 2


@inline
def _log_likelihood(x, n1, n2):
    return n1 * x - (n1 + n2) * log(1 + exp(x))


def quad_log_marginal(log_prior, n1, t1, n2, t2, low, high):
    """log ∫ likelihood × prior over log η in [low, high], less the log likelihood at η = 1."""

    def log_likelihood(u):
        x = u + math.log(t1 / t2)
        return n1 * x - (n1 + n2) * math.log1p(math.exp(x))

    centre, error = math.log(n1 / n2 * t2 / t1), math.sqrt(1 / n1 + 1 / n2)
    peak = min(max(centre, low), high)
    height = log_likelihood(peak)
    ends = max(low, peak - 7 * error - 24 / n1), min(high, peak + 7 * error + 24 / n2)
    total, _ = integrate.quad(
        lambda u: math.exp(log_likelihood(u) - height + log_prior(u)), *ends, epsabs=0, epsrel=1e-10
    )
    return math.log(total) + height - log_likelihood(0)


@functools.cache
def _marginal_kernel(log_prior):
    @parallel
    def marginals(n1, t1, n2, t2, low, high, nodes, weights, result):
        for row in numba.prange(len(t1)):
            a, b, offset = n1[row], n2[row], log(t1[row] / t2[row])
            peak = min(max(log(a / b) - offset, low), high)
            height = _log_likelihood(peak + offset, a, b) + log_prior(peak)
            left = right = 0.0
            for side in (-1.0, 1.0):
                reach = side * 32 * math.sqrt(1 / a + 1 / b)
                for factor in (0.0884, 0.2973, 0.5453, 0.7384, 0.8593):
                    u = peak + reach * factor
                    if _log_likelihood(u + offset, a, b) + log_prior(u) < height - 21:
                        reach *= factor
                left, right = right, min(max(peak + reach, low), high)
            middle, half = (left + right) / 2, (right - left) / 2
            lean, total = min(max((peak - middle) / half, -0.3), 0.3), 0.0
            for k in range(len(nodes)):
                u = middle + half * (nodes[k] + lean * (1 - nodes[k] ** 2))
                value = _log_likelihood(u + offset, a, b) + log_prior(u) - height
                total += weights[k] * (1 - 2 * lean * nodes[k]) * exp(value)
            result[row] = log(half * total) + height - _log_likelihood(offset, a, b)

    return marginals


def numba_log_marginal(log_prior, size, *arguments):
    """The same by one Gauss–Legendre panel, over a window that bisection finds."""
    *data, low, high = arguments
    t, weights = legendre(size)
    t = 2 * t - 1
    rule = 0.65 * t + 0.35 * t**3, 2 * weights * (0.65 + 1.05 * t**2)
    return filling(_marginal_kernel(log_prior), max(low, -1e9), min(high, 1e9), *rule)(*data)
