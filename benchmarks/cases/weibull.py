"""The Weibull ratio, from raw censored times to the default Bayes factor.

The expert's Numba finds each peak in the shape by Newton's method, and sums the double integral of
the definition on Gauss–Hermite nodes. R's `survreg` only fits.
"""

import math
import shutil

import numba
import numpy as np
from scipy import optimize, special, stats

import bayesjax as bj
from benchmarks.harness import CONTEXT, EXPERT, Case, Peer, Target, against, columns, faster, scaled
from benchmarks.peers import tools
from benchmarks.peers.life_tests import estimates_in_r, life_tests


def ours(x1, x2, event1, event2):
    data = bj.WeibullRatio.from_samples(x1, x2, event1=event1, event2=event2)
    return bj.bayes_factor(data).log_bf10


def exact(x1, x2, event1, event2):
    """The log Bayes factor and the best log ratio of one data set."""
    logs, n1, n2 = (np.log(x1), np.log(x2)), np.sum(event1), np.sum(event2)
    n, product = n1 + n2, np.dot(event1, logs[0]) + np.dot(event2, logs[1])

    def sums(k):
        return [special.logsumexp(k * each) for each in logs]

    def joint(free, k):
        first, second = sums(k)
        pooled = np.logaddexp(k * free + first, second)
        return (n - 1) * math.log(k) + k * product + n1 * k * free - n * pooled

    def minus_profile(s):
        return np.dot([n1, n2], sums(math.exp(s))) - n * s - math.exp(s) * product

    shape = math.exp(optimize.minimize_scalar(minus_profile, (0, 1)).x)
    best = (math.log(n1 / n2) + np.diff(sums(shape))[0]) / shape
    steps, step = np.linspace(-20 / math.sqrt(n), 20 / math.sqrt(n), 161, retstep=True)
    free = best + 4 * steps / shape
    grid = [joint(free, k) + stats.logistic.logpdf(free) for k in shape * np.exp(steps)]
    above = special.logsumexp(grid) + math.log(4 * step / shape)
    return above - special.logsumexp([joint(0.0, k) for k in shape * np.exp(steps)]), best


@tools.inline
def _power_sum(logs, k):
    total = 0.0
    for unit in range(len(logs)):
        total += tools.exp(k * logs[unit])
    return total


@tools.inline
def _moments(logs, k):
    mass = first = second = 0.0
    for unit in range(len(logs)):
        power = tools.exp(k * logs[unit])
        mass, first = mass + power, first + power * logs[unit]
        second += power * logs[unit] ** 2
    return first / mass, second / mass - (first / mass) ** 2


@tools.inline
def _peak(one, two, n1, n2, product, k):
    """The best shape, and the width in its logarithm. With no second group, n2 is 0."""
    information = 1.0
    for _ in range(4):
        mean1, variance1 = _moments(one, k)
        mean2, variance2 = _moments(two, k) if n2 else (0.0, 0.0)
        information = n1 + n2 - 1 + k * k * (n1 * variance1 + n2 * variance2)
        score = n1 + n2 - 1 + k * (product - n1 * mean1 - n2 * mean2)
        k /= min(max(1 - score / information, 0.3), 3.0)
    return k, information**-0.5


@tools.parallel
def _kernel(x1, x2, event1, event2, nodes, weights, result):
    for row in numba.prange(len(x1)):
        logs = np.log(np.concatenate((x1[row], x2[row])))
        one, two = logs[: x1.shape[1]], logs[x1.shape[1] :]
        n1, n2 = event1[row].sum(), event2[row].sum()
        n, product = n1 + n2, (event1[row] * one).sum() + (event2[row] * two).sum()
        best, width = _peak(one, two, n1, n2, product, 1.0)
        tied, tied_width = _peak(logs, logs, n, 0.0, product, best)
        top = (n - 1) * math.log(tied) + tied * product - n * math.log(_power_sum(logs, tied))
        above = below = 0.0
        for node in range(len(nodes)):
            k = tied * math.exp(tied_width * nodes[node])
            height = (n - 1) * math.log(k) + k * product - n * math.log(_power_sum(logs, k))
            below += weights[node] * math.exp(height - top)
            k = best * math.exp(width * nodes[node])
            first, second = _power_sum(one, k), _power_sum(two, k)
            height = (n - 1) * math.log(k) + k * product - top
            centre, spread = math.log(n1 * second / (n2 * first)) / k, (n / (n1 * n2)) ** 0.5 / k
            inner = 0.0
            for other in range(len(nodes)):
                free = centre + spread * nodes[other]
                ratio, pooled = tools.exp(free), tools.log(tools.exp(k * free) * first + second)
                likelihood = tools.exp(height + n1 * k * free - n * pooled)
                inner += weights[other] * likelihood * ratio / (1 + ratio) ** 2
            above += weights[node] * inner * spread
        result[row] = math.log(above * width / (below * tied_width))


def in_numba(size):
    nodes, weights = special.roots_hermitenorm(size)
    return tools.filling(_kernel, nodes, weights * np.exp(nodes**2 / 2))


def in_r(*arrays):
    return estimates_in_r("coef(survreg(lives ~ group))[2]", *arrays)


def checked(part, arrays, tolerance, rows):
    return against(lambda *row: exact(*row)[part], *arrays, tolerance=tolerance, floor=1, rows=rows)


def many_small():
    arrays = life_tests(scaled(10**5), 20)
    with_r = shutil.which("Rscript") is not None

    def peers():
        yield Peer(EXPERT, "Numba", in_numba, range(8, 49, 2))
        if with_r:
            yield Peer(CONTEXT, "R `survreg`", in_r, rows=3000, check=checked(1, arrays, 1e-4, 20))

    targets = [faster(2), *[faster(100, "R `survreg`")] * with_r]
    return Case(
        ours, len(arrays[0]), columns(*arrays), checked(0, arrays, 1e-6, 100), peers, targets
    )


def one_large():
    """The null is near the truth, which keeps its peak within the check's grid."""
    x1, x2, *events = life_tests(1, scaled(500_000))
    arrays = (x1, x2 / 1.3, *events)
    check = checked(0, arrays, 1e-6, 1)
    return Case(ours, 1, columns(*arrays), check, targets=[Target(5e6, "µs")], per_call=True)


CASES = {
    "Weibull ratio BF, 20 + 20 censored units": many_small,
    "Weibull ratio BF, one data set of a million units": one_large,
}
