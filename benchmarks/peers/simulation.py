"""Simulations that compare each drawn statistic with critical values found beforehand."""

import math

import numba
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from benchmarks.peers.tools import CORES, POOL, horner, inline, log, look_up, parallel, serial

_BLOCK = 16384
_LARGEST_SCORE = 8.6
_SINE = tuple((-1) ** (k // 2) * math.pi**k / math.factorial(k) for k in range(19, 0, -2))


def on_threads(total):
    """The mean over draws, where `total(generator, draws)` sums one thread's share."""

    def run(draws):
        generators = np.random.Generator(np.random.SFC64(0)).spawn(CORES)
        share = draws // CORES
        return sum(POOL.map(total, generators, [share] * CORES)) / (share * CORES)

    return run


def alias_draw(chances, values):
    """Walker's method, which is several times quicker than NumPy's own laws for counts."""
    likely = chances > 1e-14
    shares, values = chances[likely] * (likely.sum() / chances[likely].sum()), values[likely]
    size, pairs = len(values), np.repeat(values, 2).astype(float)
    poor, rich = (np.flatnonzero(each).tolist() for each in (shares < 1, shares >= 1))
    while poor and rich:
        slot = poor.pop()
        pairs[2 * slot + 1] = values[rich[-1]]
        shares[rich[-1]] -= 1 - shares[slot]
        if shares[rich[-1]] < 1:
            poor.append(rich.pop())

    def draw(generator, count):
        spot = generator.random(count) * size
        slot = np.intp(spot)
        return pairs[2 * slot + (spot - slot > shares[slot])]

    return draw


def numpy_rates(draw, lows, highs):
    """How often `draw(generator, size)` falls below each low or above its high."""

    def total(generator, draws):
        counts = np.zeros(len(lows))
        for start in range(0, draws, _BLOCK):
            x = draw(generator, min(_BLOCK, draws - start))
            counts += [0 if low == -np.inf else np.count_nonzero(x < low) for low in lows]
            counts += [0 if high == np.inf else np.count_nonzero(x > high) for high in highs]
        return counts

    return on_threads(total)


@serial
def _count(x, lows, highs, counts):
    for k in range(len(lows)):
        low, high, total = lows[k], highs[k], 0
        for row in range(len(x)):
            total += (x[row] < low) | (x[row] > high)
        counts[k] += total


def numba_rates(draw, lows, highs):
    """The same, with `draw(generator, None)` compiled into the loop."""
    draw, (lows, highs) = inline(draw), np.clip([lows, highs], -1e300, 1e300)

    @serial
    def total(generator, draws):
        counts, x = np.zeros(len(lows)), np.empty(1024)
        for start in range(0, draws, 1024):
            size = min(1024, draws - start)
            for row in range(size):
                x[row] = draw(generator, None)
            _count(x[:size], lows, highs, counts)
        return counts

    return on_threads(total)


@inline
def _uniform(index):
    """SplitMix64."""
    state = np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits = (state ^ (state >> np.uint64(31))) >> np.uint64(12) | np.uint64(1023 << 52)
    return np.uint64(bits).view(np.float64) - (1 - 2.0**-53)


@inline
def _sin_pi(x):
    return x * horner(_SINE, x * x)


def _gamma_series(shape):
    def quantile(score):
        lower = special.gammaincinv(shape, special.ndtr(score))
        return np.where(score < 0, lower, special.gammainccinv(shape, special.ndtr(-score)))

    ends = [-_LARGEST_SCORE, _LARGEST_SCORE]
    fitted = Chebyshev.interpolate(lambda score: np.log(quantile(score)), 13, ends)
    return fitted.convert(kind=Polynomial).coef[::-1]


@parallel
def _ratio_rates(draws, first, second, start, shift, terms, cuts):
    counts, lows = np.zeros((64, 16)), np.full(len(cuts), -1e300)
    for part in numba.prange(64):
        x, share = np.empty(1024), draws // 64
        for offset in range(0, share, 1024):
            size, index = min(1024, share - offset), 2 * (part * share + offset)
            for row in range(size):
                radius = math.sqrt(-2 * log(_uniform(index + 2 * row)))
                turn = 2 * _uniform(index + 2 * row + 1) - 1
                one = radius * _sin_pi(0.5 - abs(turn))
                two = math.copysign(radius * _sin_pi(0.5 - abs(abs(turn) - 0.5)), turn)
                x[row] = horner(first, one) - horner(second, two) + 96
            for row in range(size):
                x[row] = look_up(x[row], start, shift, terms, 0)
            _count(x[:size], lows, cuts, counts[part])
    return counts.sum(0)[: len(cuts)] / (draws // 64 * 64)


def numba_ratio_rates(n1, n2, table, cuts):
    """SplitMix64, Box–Muller, a series for each gamma quantile, and a table of 96 + log(t1/t2)."""
    series = [tuple(_gamma_series(n)) for n in (n1, n2)]
    return lambda draws: _ratio_rates(draws, *series, *table, np.asarray(cuts, float))


def numba_sequential(effect, looks, lows, highs):
    """The mean size at which a two-sample t statistic leaves its bounds, from sufficient totals."""

    @serial
    def total(generator, draws):
        sizes = 0.0
        for _ in range(draws):
            first = second = squares = seen = 0.0
            for look in range(len(looks)):
                n = looks[look]
                more = n - seen
                a = effect * more + math.sqrt(more) * generator.standard_normal()
                b = math.sqrt(more) * generator.standard_normal()
                squares += 2 * generator.standard_gamma(more - 1) + (a * a + b * b) / more
                first, second, seen = first + a, second + b, n
                within = squares - (first * first + second * second) / n
                t = (first - second) / math.sqrt(within * n / (n - 1))
                if not lows[look] < t < highs[look]:
                    break
            sizes += seen
        return sizes

    return on_threads(total)
