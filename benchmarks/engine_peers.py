"""Other ways to the exponential ratio's criterion: SciPy, blocked NumPy and parallel Numba.

NumPy and Numba get the package's own formulas and node counts.
"""

import math

import numba
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import integrate, special

BLOCK = 8192
jit = numba.njit(fastmath=True, inline="always")
parallel = numba.njit(parallel=True, fastmath=True)


def quad_d(n1, t1, n2, t2, null=1.0, tolerance=1.49e-8):
    """One data set, over x = log(η·t1/t2). Equal counts have no kink, and take one call."""
    total, at_null = n1 + n2, math.log(null * t1 / t2)
    share, constant = min(n1, n2) / total, special.betaln(n1, n2)

    def integrand(x):
        y = abs(x - at_null)
        loss = total * (math.log1p(share * math.expm1(-y)) + share * y)
        return loss * math.exp(n1 * x - total * math.log1p(math.exp(x)) - constant)

    centre, error = math.log(n1 / n2), math.sqrt(1 / n1 + 1 / n2)
    ends = centre - 7 * error - 16 / n1, centre + 7 * error + 16 / n2
    kink = None if n1 == n2 or not ends[0] < at_null < ends[1] else [at_null]
    return integrate.quad(integrand, *ends, points=kink, epsabs=0, epsrel=tolerance)[0]


def laguerre(n, size):
    """The constant, nodes W and weights of d = constant + Σ weight·log(1 + S·W)."""
    s, weights = special.roots_genlaguerre(size, -0.5)
    weights = weights * np.sqrt(s / -np.expm1(-s / n))
    constant = n * (special.digamma(n + 0.5) - special.digamma(n))
    return constant, np.exp(-s / n), n * weights / weights.sum()


def numpy_equal(t1, t2, constant, nodes, weights):
    d = np.empty(len(t1))
    for start in range(0, len(d), BLOCK):
        rows = slice(start, start + BLOCK)
        r = t1[rows] / t2[rows]
        terms = np.multiply.outer(nodes, (r - 1) ** 2 / (4 * r))
        terms += 1  # at these counts log is accurate enough, and quicker than log1p
        d[rows] = weights @ np.log(terms, out=terms) + constant
    return d


@jit
def _equal(r, constant, nodes, weights):
    spread = (r - 1) ** 2 / (4 * r)
    for k in range(len(nodes)):
        constant += weights[k] * math.log(1 + spread * nodes[k])
    return constant


@parallel
def numba_equal(t1, t2, constant, nodes, weights):
    d = np.empty(len(t1))
    for row in numba.prange(len(d)):
        d[row] = _equal(t1[row] / t2[row], constant, nodes, weights)
    return d


def series(n):
    """d − n·log(1 + S) as a polynomial in 1/(1 + S): the package's cache of the rule above."""
    constant, nodes, weights = laguerre(n, 32)

    def remainder(v):
        return constant + np.log(nodes + np.multiply.outer(v, 1 - nodes)) @ weights

    fitted = Chebyshev.interpolate(remainder, 13, domain=[0, 1])
    return tuple(fitted.convert(kind=Polynomial, domain=[0, 1]).coef[::-1])


@parallel
def numba_series(t1, t2, n, coefficients):
    d = np.empty(len(t1))
    for row in numba.prange(len(d)):
        shrink = 4 * t1[row] * t2[row] / (t1[row] + t2[row]) ** 2
        value = 0.0
        for coefficient in coefficients:
            value = value * (2 * shrink - 1) + coefficient
        d[row] = value - n * math.log(shrink)
    return d


def panel_rule(size=32):
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return (nodes + 1) / 2, weights / 2


def numpy_unequal(n1, t1, n2, t2, nodes, weights):
    """Two Gauss–Legendre panels on a sinh scale, which meet at the null."""
    few, many = np.minimum(n1, n2), np.maximum(n1, n2)
    at_null, error = np.log(t1 / t2 * n2 / n1) * np.where(n1 > n2, -1, 1), np.sqrt(1 / n1 + 1 / n2)
    low, high = -7.5 * error - 20 / few, np.log1p(8 * error + 24 / few) + 24 / many
    middle = np.where((at_null > low) & (at_null < high), at_null, 0)
    first, middle, last = (np.arcsinh(end / (2 * error)) for end in (low, middle, high))
    columns = few, n1 + n2, at_null, error, middle
    widths, d = np.column_stack([first - middle, last - middle])[..., None], np.empty(len(t1))
    for start in range(0, len(d), 128):
        rows = slice(start, start + 128)
        a, total, x0, scale, origin = (each[rows, None, None] for each in columns)
        grown, share, e0 = np.exp(origin + widths[rows] * nodes), a / total, np.exp(x0)
        shrunk = 1 / grown
        x = scale * (grown - shrunk)
        e = np.exp(x)
        density = np.exp(a * x - total * np.log(1 - share + share * e))
        density *= (grown + shrunk) * np.abs(widths[rows])
        loss = np.log(1 - share + share * np.minimum(e / e0, e0 / e)) + share * np.abs(x - x0)
        d[rows] = (density * loss @ weights).sum(1) / (density @ weights).sum(1)
    return d * (n1 + n2)


@jit
def _unequal(n1, t1, n2, t2, nodes, weights):
    few, many, error = min(n1, n2), max(n1, n2), math.sqrt(1 / n1 + 1 / n2)
    x0 = math.log(t1 / t2 * n2 / n1) * (-1 if n1 > n2 else 1)
    low, high = -7.5 * error - 20 / few, math.log1p(8 * error + 24 / few) + 24 / many
    middle = math.asinh((x0 if low < x0 < high else 0.0) / (2 * error))
    total, share, e0 = n1 + n2, few / (n1 + n2), math.exp(x0)
    mass = moment = 0.0
    for end in (low, high):
        width = math.asinh(end / (2 * error)) - middle
        for k in range(len(nodes)):
            grown = math.exp(middle + width * nodes[k])
            x = error * (grown - 1 / grown)
            e = math.exp(x)
            density = math.exp(few * x - total * math.log(1 - share + share * e))
            density *= (grown + 1 / grown) * abs(width) * weights[k]
            loss = math.log(1 - share + share * (e / e0 if x < x0 else e0 / e))
            mass += density
            moment += density * (loss + share * abs(x - x0))
    return total * moment / mass


@parallel
def numba_unequal(n1, t1, n2, t2, nodes, weights):
    d = np.empty(len(t1))
    for row in numba.prange(len(d)):
        d[row] = _unequal(n1[row], t1[row], n2[row], t2[row], nodes, weights)
    return d


def numpy_simulate(draw, score, cuts, draws):
    """`draw(generator, size)` gives a block's statistics, and `score` their evidence."""
    generator, counts = np.random.Generator(np.random.SFC64(0)), np.zeros(len(cuts), np.int64)
    for start in range(0, draws, 2 * BLOCK):
        scores = score(draw(generator, min(2 * BLOCK, draws - start)))
        counts += [np.count_nonzero(scores > cut) for cut in cuts]
    return counts / draws


@parallel
def numba_simulate_equal(n, constant, nodes, weights, cuts, draws):
    counts = np.zeros((64, 16), np.int64)
    for part in numba.prange(64):
        for _ in range(draws // 64):
            # Ulrich's method: Beta(n, n) from two uniform draws.
            radius = math.sqrt(1 - np.random.random() ** (2 / (2 * n - 1)))
            x = radius * math.cos(2 * math.pi * np.random.random())
            d = _equal((1 + x) / (1 - x), constant, nodes, weights)
            for k in range(len(cuts)):
                counts[part, k] += d > cuts[k]
    return counts.sum(0)[: len(cuts)] / (draws // 64 * 64)


def cubic_table(function, low, high, pieces=4096):
    """A peer's version of the package's table: a cubic spline on an even grid."""
    from scipy.interpolate import CubicSpline

    grid = np.linspace(low, high, pieces + 1)
    return low, (high - low) / pieces, CubicSpline(grid, function(grid)).c.copy()


def numpy_look_up(x, low, step, terms):
    index = np.clip(((x - low) / step).astype(np.intp), 0, terms.shape[1] - 1)
    rest = x - (low + index * step)
    a, b, c, d = terms.take(index, axis=1)
    return ((a * rest + b) * rest + c) * rest + d


@jit
def _look_up(x, low, step, terms):
    i = min(max(int((x - low) / step), 0), terms.shape[1] - 1)
    rest = x - (low + i * step)
    return ((terms[0, i] * rest + terms[1, i]) * rest + terms[2, i]) * rest + terms[3, i]


def numba_simulator(draw):
    """A parallel simulation of a table's score, for `draw(a, b)` of one statistic."""
    draw = jit(draw)

    @parallel
    def simulate(a, b, low, step, terms, cuts, draws):
        counts = np.zeros((64, 16), np.int64)
        for part in numba.prange(64):
            for _ in range(draws // 64):
                score = _look_up(draw(a, b), low, step, terms)
                for k in range(len(cuts)):
                    counts[part, k] += score > cuts[k]
        return counts.sum(0)[: len(cuts)] / (draws // 64 * 64)

    return simulate
