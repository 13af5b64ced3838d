"""Cox's model, from raw censored times to the default Bayes factor.

The expert's Numba sorts each data set, finds the peak by Newton's method and sums a logarithm for
each failure at each node. The limit multiplies the factors instead. R's `coxph` only fits.
"""

import math
import shutil
from functools import partial

import numba
import numpy as np
from scipy import special, stats

import bayesjax as bj
from benchmarks.harness import (
    CONTEXT,
    EXPERT,
    LIMIT,
    Case,
    Peer,
    Target,
    columns,
    faster,
    scaled,
)
from benchmarks.peers import tools
from benchmarks.peers.life_tests import estimates_in_r, life_tests


def ours(x1, x2, event1, event2):
    return bj.bayes_factor(bj.CoxRatio.from_samples(x1, x2, event1=event1, event2=event2)).log_bf10


def exact(x1, x2, event1, event2):
    """The log Bayes factor and the best log hazard ratio of one data set, which has no ties."""
    times = np.concatenate([x1[event1 == 1], x2[event2 == 1]])
    a, b = (len(x) - np.searchsorted(np.sort(x), times) for x in (x1, x2))

    def log_likelihood(free):
        return np.array([event1.sum() * x - np.log(a * math.exp(x) + b).sum() for x in free])

    peak = 0.0
    for _ in range(12):
        chances = a / (a + b * math.exp(-peak))
        information = chances @ (1 - chances)
        peak += np.clip((event1.sum() - chances.sum()) / information, -1, 1)
    free, step = np.linspace(-25, 25, 201, retstep=True)
    free, step = peak + free / math.sqrt(information), step / math.sqrt(information)
    heights = log_likelihood(free) - log_likelihood([0.0]) + stats.logistic.logpdf(free)
    return special.logsumexp(heights) + math.log(step), peak


@tools.inline
def _risk_sets(x1, x2, event1, event2, times, kinds, a, b):
    """Fill a and b for each failure, by Efron's rule, and return the number of failures."""
    size = len(x1) + len(x2)
    for unit in range(size):
        first = unit < len(x1)
        time = x1[unit] if first else x2[unit - len(x1)]
        kind = 2 + int(event1[unit]) if first else int(event2[unit - len(x1)])
        place = unit
        while place and times[place - 1] > time:
            times[place], kinds[place] = times[place - 1], kinds[place - 1]
            place -= 1
        times[place], kinds[place] = time, kind
    left1, left2, count, start = len(x1), len(x2), 0, 0
    while start < size:
        end, gone1, tied1, tied = start, 0, 0, 0
        while end < size and times[end] == times[start]:
            gone1 += kinds[end] >> 1
            tied1 += kinds[end] == 3
            tied += kinds[end] & 1
            end += 1
        for turn in range(tied):
            a[count], b[count] = left1 - turn * tied1 / tied, left2 - turn * (tied - tied1) / tied
            count += 1
        left1, left2, start = left1 - gone1, left2 - (end - start - gone1), end
    return count


@tools.inline
def _log_denominator(a, b, ratio, by_products):
    if by_products:
        product = 1.0
        for j in range(len(a)):
            product *= a[j] * ratio + b[j]
        return tools.log(product)
    total = 0.0
    for j in range(len(a)):
        total += tools.log(a[j] * ratio + b[j])
    return total


@tools.parallel
def _kernel(x1, x2, event1, event2, nodes, weights, by_products, result):
    size = x1.shape[1] + x2.shape[1]
    for block in numba.prange((len(x1) + 255) // 256):
        times, kinds = np.empty(size), np.empty(size, np.int64)
        all_a, all_b = np.empty(size), np.empty(size)
        for row in range(256 * block, min(256 * block + 256, len(x1))):
            count = _risk_sets(
                x1[row], x2[row], event1[row], event2[row], times, kinds, all_a, all_b
            )
            a, b, first = all_a[:count], all_b[:count], event1[row].sum()
            peak, information = 0.0, 1.0
            for _ in range(3):
                ratio = tools.exp(peak)
                prior = ratio / (1 + ratio)
                score, information = first + 1 - 2 * prior, 2 * prior * (1 - prior)
                for j in range(count):
                    chance = a[j] * ratio / (a[j] * ratio + b[j])
                    score -= chance
                    information += chance * (1 - chance)
                peak += score / information
            scale, at_null = information**-0.5, _log_denominator(a, b, 1.0, by_products)
            total = 0.0
            for node in range(len(nodes)):
                free = peak + scale * nodes[node]
                ratio = tools.exp(free)
                height = first * free - _log_denominator(a, b, ratio, by_products) + at_null
                total += weights[node] * tools.exp(height) * ratio / (1 + ratio) ** 2
            result[row] = math.log(total * scale)


def in_numba(by_products, size):
    nodes, weights = special.roots_hermitenorm(size)
    return tools.filling(_kernel, nodes, weights * np.exp(nodes**2 / 2), by_products)


def in_r(*arrays):
    return estimates_in_r("-coef(coxph(lives ~ group))", *arrays)


def checked(arrays, rows):
    """Checks of the log Bayes factor, and of R's estimate."""
    expected = np.transpose([exact(*row) for row in zip(*(x[:rows] for x in arrays), strict=True)])

    def check(wanted, tolerance, found, count):
        wanted = wanted[:count]
        return (
            np.max(np.abs(found[: len(wanted)] - wanted) / np.maximum(abs(wanted), 1)) / tolerance
        )

    return partial(check, expected[0], 1e-6), partial(check, expected[1], 1e-4)


def many_small():
    arrays = life_tests(scaled(10**5), 20)
    check, check_fit = checked(arrays, 200)
    with_r = shutil.which("Rscript") is not None

    def peers():
        yield Peer(EXPERT, "Numba", partial(in_numba, False), range(6, 49, 2))
        yield Peer(LIMIT, "products", partial(in_numba, True), range(6, 49, 2))
        if with_r:
            yield Peer(CONTEXT, "R `coxph`", in_r, rows=3000, check=check_fit)

    targets = [faster(2), *[faster(100, "R `coxph`")] * with_r]
    return Case(ours, len(arrays[0]), columns(*arrays), check, peers, targets)


def one_large():
    arrays = life_tests(1, scaled(500_000))
    check, _ = checked(arrays, 1)
    return Case(ours, 1, columns(*arrays), check, targets=[Target(3e6, "µs")], per_call=True)


CASES = {
    "Cox BF, 20 + 20 censored units": many_small,
    "Cox BF, one data set of a million units": one_large,
}
