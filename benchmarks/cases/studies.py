"""Welch's test and pooled t-tests.

There are 100,000 data sets, with sample sizes from 12 to 600 that differ by row. A pool has five
studies. The Numba loops integrate the definitions by Gauss–Hermite rules about each peak.
"""

import itertools
import math

import numba
import numpy as np
from numpy.polynomial.hermite_e import hermegauss

import bayesjax as bj
from benchmarks.harness import EXPERT, Case, Peer, against, columns, faster, scaled
from benchmarks.peers.t_test import WIDTH
from benchmarks.peers.tools import exp, filling, legendre, log, parallel
from tests.oracles.studies import pooled_t_log_bf10, welch_log_bf10

ROWS, STUDIES = scaled(10**5), 5
_SIZES = 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96
NODE_PAIRS = sorted(itertools.product(_SIZES, _SIZES), key=math.prod)


def hermite(size):
    """Nodes, and weights for an integrand that holds its own normal factor."""
    nodes, weights = hermegauss(size)
    return nodes, weights * np.exp(nodes**2 / 2)


@parallel
def _welch(mean1, sd1, n1, mean2, sd2, n2, z, z_weights, s, s_weights, result):
    """Over the logit of ρ, and over s, where δ is normal with standard deviation WIDTH/s."""
    for row in numba.prange(len(result)):
        df1, df2, square = n1[row] - 1, n2[row] - 1, (mean1[row] - mean2[row]) ** 2
        k, variance1, variance2 = (df1 + df2 + 1) / 2, sd1[row] ** 2, sd2[row] ** 2
        centre, width = log(variance1 / variance2), math.sqrt(2 / df1 + 2 / df2)
        without = with_effect = 0.0
        for i in range(len(z)):
            odds = exp(centre + width * z[i])
            two = 2 / (1 + odds)
            one = two * odds
            squares = df1 * variance1 / one + df2 * variance2 / two
            unit, error = squares / (df1 + df2), one / n1[row] + two / n2[row]
            fit = df1 * log(one * unit / variance1) + df2 * log(two * unit / variance2)
            weight, ratio = z_weights[i] * one * two / math.sqrt(squares), square / squares
            without += weight * exp(-fit / 2 - k * log(1 + ratio / error)) / math.sqrt(error)
            total = 0.0
            for j in range(len(s)):
                precision = s[j] ** 2 / (error * s[j] ** 2 + WIDTH**2)
                height = exp(-fit / 2 - k * log(1 + ratio * precision))
                total += s_weights[j] * height * math.sqrt(precision)
            with_effect += weight * total
        result[row] = log(with_effect / without)


def numba_welch(sizes):
    nodes, weights = legendre(sizes[1])
    # s is half normal. A large effect has its mass at small s, so the nodes crowd there.
    s = 6.5 * nodes**2
    weights = weights * 13 * nodes * np.exp(-s * s / 2) * math.sqrt(2 / math.pi)
    return filling(_welch, *hermite(sizes[0]), s, weights)


@parallel
def _pooled(t, n, z, z_weights, v, v_weights, result):
    """Over the effect, whose last node is the null, and over each study's log 1/σ."""
    for row in numba.prange(len(result)):
        precision = centre = 0.0
        for study in range(STUDIES):
            size = n[row, study]
            weight = size / (1 + t[row, study] ** 2 / (2 * size))
            precision += weight
            centre += weight * t[row, study] / math.sqrt(size)
        width = 1 / math.sqrt(precision)
        effect = np.append(centre / precision + width * z, 0.0)
        logs, total = np.zeros_like(effect), np.empty_like(effect)
        peak, step = np.empty_like(effect), np.empty_like(effect)
        for study in range(STUDIES):
            size = n[row, study]
            tilt = t[row, study] * math.sqrt(size / (size - 1 + t[row, study] ** 2))
            for i in range(len(effect)):
                pull = effect[i] * tilt
                peak[i] = pull / 2 + math.sqrt(pull * pull / 4 + size)
                step[i], total[i] = 1 / math.sqrt(peak[i] ** 2 + size), 0.0
            for j in range(len(v)):
                for i in range(len(effect)):
                    u = peak[i] * exp(step[i] * v[j])
                    rise = (u - peak[i]) * (effect[i] * tilt - (u + peak[i]) / 2)
                    total[i] += v_weights[j] * exp(size * step[i] * v[j] + rise)
            for i in range(len(effect)):
                top = size * log(peak[i]) + peak[i] * (effect[i] * tilt - peak[i] / 2)
                logs[i] += top + log(total[i] * step[i]) - size * effect[i] ** 2 / 2
        highest, marginal = logs.max(), 0.0
        for i in range(len(z)):
            marginal += z_weights[i] * exp(logs[i] - highest) / (WIDTH**2 + effect[i] ** 2)
        result[row] = log(marginal * width * WIDTH / math.pi) + highest - logs[-1]


def numba_pooled(sizes):
    def call(t, n):
        result = np.empty(len(t))
        _pooled(t, n, *rules, result)
        return result

    rules = *hermite(sizes[0]), *hermite(sizes[1])
    return call


def _case(ours, exact, peer, arrays):
    return Case(
        ours,
        ROWS,
        columns(*arrays),
        against(exact, *arrays, floor=1, rows=100),
        lambda: [Peer(EXPERT, "parallel Numba", peer, NODE_PAIRS)],
        [faster(2)],
    )


def welch():
    random = np.random.default_rng(5)
    n = random.integers(12, 601, (2, ROWS)).astype(float)
    n[:, :3] = [[12, 12, 600], [12, 600, 600]]
    sigma = random.lognormal(0, 0.3, n.shape)
    mean, sd = random.normal(0, sigma / n**0.5), sigma * np.sqrt(random.chisquare(n - 1) / (n - 1))
    mean[0] += random.normal(0.1, 0.12, ROWS)

    def ours(mean1, sd1, n1, mean2, sd2, n2):
        data = bj.WelchT(mean1=mean1, sd1=sd1, n1=n1, mean2=mean2, sd2=sd2, n2=n2)
        return bj.bayes_factor(data).log_bf10

    return _case(ours, welch_log_bf10, numba_welch, (mean[0], sd[0], n[0], mean[1], sd[1], n[1]))


def pooled():
    random = np.random.default_rng(6)
    n = random.integers(12, 601, (ROWS, STUDIES)).astype(float)
    n[:2] = [[12], [600]]
    shifted = random.normal(size=n.shape) + random.normal(0.1, 0.12, (ROWS, 1)) * n**0.5
    t = shifted / np.sqrt(random.chisquare(n - 1) / (n - 1))

    def ours(t, n):
        return bj.bayes_factor(bj.pool(bj.OneSampleT(t=t, n=n))).log_bf10

    return _case(ours, pooled_t_log_bf10, numba_pooled, (t, n))


CASES = {"Welch's default Bayes factor": welch, "five pooled t-tests": pooled}
