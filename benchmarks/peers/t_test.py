"""The t-test. `size` is n, or n₁n₂/N, so that the noncentrality is δ·√size."""

import functools
import itertools
import math

import numba
import numpy as np
from scipy import optimize, special

from benchmarks.peers.tools import exp, filling, inline, legendre, log, panels, parallel, stencil

WIDTH = 0.5**0.5
#: Numbers of nodes for the scale and for the effect, cheapest first.
NODE_PAIRS = sorted(
    itertools.product((2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 28), (4, 6, 8, 12, *range(16, 65, 4))),
    key=math.prod,
)


def log_likelihood(effect, t, df, size):
    """The noncentral t density, up to a constant, by a fine trapezoid rule over the log scale."""
    shift = np.asarray(effect * math.sqrt(size))[..., None]
    tilt = shift * t / math.sqrt(df + t * t)
    mode = (tilt + np.sqrt(tilt**2 + 4 * (df + 1))) / 2
    step = 1 / np.sqrt(mode**2 + df + 1)
    y = mode * np.exp(step * np.arange(-20, 9, 0.5))
    logs = (df + 1) * np.log(y) - y * y / 2 + tilt * y - shift**2 / 2 + np.log(step)
    top = logs.max(-1)
    return top + np.log(np.exp(logs - top[..., None]).sum(-1))


def _window(t, df, size):
    return t / math.sqrt(size), 9 * math.sqrt((1 + t * t / (2 * df)) / size)


def log_marginal(prior, t, df, size, low, high):
    """log ∫ likelihood × prior over [low, high], less the log likelihood at 0."""
    centre, reach = _window(t, df, size)
    peak = min(max(centre, low), high)
    effect, weights = panels(np.linspace(max(peak - reach, low), min(peak + reach, high), 7), 32)
    logs = log_likelihood(effect, t, df, size) - log_likelihood(0.0, t, df, size)
    return logs.max() + math.log(weights * prior(effect) @ np.exp(logs - logs.max()))


def _divergence(a, b):
    precision = (a * b + np.sqrt((a * b) ** 2 + 4 * (1 + a * a))) / (2 * (1 + a * a))
    return (b * b - a * b * precision) / 2 - np.log(precision)


class Posterior:
    """The reference posterior for one sample, with the criterion and what follows from it."""

    def __init__(self, t, n):
        self.t, self.n = t, n
        self.centre, self.reach = _window(t, n - 1, n)
        self.ends = self.centre - self.reach, self.centre + self.reach
        top = log_likelihood(self.centre, t, n - 1, n)
        self.density = np.polynomial.Chebyshev.interpolate(
            lambda x: np.exp(log_likelihood(x, t, n - 1, n) - top) / np.sqrt(1 + x * x / 2),
            90,
            self.ends,
        )
        self.density /= self.density.integ(lbnd=self.ends[0])(self.ends[1])

    def d(self, null):
        effect, weights = panels(np.sort(np.clip([*self.ends, null, -null], *self.ends)))
        loss = np.minimum(_divergence(effect, null), _divergence(null, effect))
        return self.n * (weights * self.density(effect)) @ loss

    def sensitivity(self, null):
        return stencil(self.d, null, 0.004)

    def compatible(self, threshold=5):
        return [
            optimize.brentq(lambda x: self.d(x) - threshold, self.centre, end) for end in self.ends
        ]

    def estimate(self, level=0.95):
        below, error = self.density.integ(), self.reach / 9

        def conditions(ends):
            return self.d(ends[1]) - self.d(ends[0]), below(ends[1]) - below(ends[0]) - level

        best = optimize.newton(lambda x: self.sensitivity(x)[1], self.centre, tol=1e-10)
        region = optimize.root(conditions, [best - 2 * error, best + 2 * error], tol=1e-11)
        return best, *region.x


# Under a flat prior the noncentrality is Z + t·χ/√df, where χ has df + 1 degrees of freedom.
def _scale_rule(df, count):
    scores, weights = special.roots_hermitenorm(count)
    half = (np.asarray(df, float)[..., None] + 1) / 2
    tail = special.ndtr(-np.abs(scores))
    gamma = np.where(scores < 0, special.gammaincinv(half, tail), special.gammainccinv(half, tail))
    return np.sqrt(gamma / (half - 0.5)), weights / weights.sum()


@parallel
def _criterion(t, n, scales, scores, weights, d):
    for row in numba.prange(len(t)):
        mass = moment = 0.0
        statistic = t[row]
        for k in range(len(weights)):
            square = (scores[k] + statistic * scales[k]) ** 2 * (1 / n)
            weight = weights[k] / math.sqrt(1 + square / 2)
            mass += weight
            moment += weight * log(1 + square)
        d[row] = n / 2 * moment / mass


def numba_d(n, nodes):
    """d at a null of 0, by a product of Gauss–Hermite rules."""
    scales, outer = _scale_rule(n - 1, nodes[0])
    scores, inner = special.roots_hermitenorm(nodes[1])
    grids = (each.ravel() for each in np.meshgrid(scales, scores, indexing="ij"))
    return filling(_criterion, float(n), *grids, np.outer(outer, inner).ravel())


@inline
def cauchy(effect):
    return WIDTH / (math.pi * (WIDTH**2 + effect * effect))


@inline
def informed(effect):
    """Student's t with 3 degrees of freedom, at 0.35 with scale 0.102."""
    return 2 / (math.pi * 3**0.5 * 0.102 * (1 + ((effect - 0.35) / 0.102) ** 2 / 3) ** 2)


@functools.cache
def _marginal_kernel(prior):
    @parallel
    def marginals(t, n, low, high, scales, outer, nodes, inner, result):
        for row in numba.prange(len(t)):
            root, total = math.sqrt(n[row]), 0.0
            for j in range(len(outer)):
                centre = t[row] * scales[int(n[row]), j]
                peak = min(max(centre, low * root), high * root)
                reach = math.sqrt((centre - peak) ** 2 + 40)
                start = max(centre - reach, low * root)
                width, part = min(centre + reach, high * root) - start, 0.0
                for k in range(len(nodes)):
                    x = start + width * nodes[k]
                    part += inner[k] * exp(-((x - centre) ** 2) / 2) * prior(x * (1 / root))
                total += outer[j] * width * part
            result[row] = log(total / root) + n[row] / 2 * log(1 + t[row] ** 2 / (n[row] - 1))

    return marginals


@functools.cache
def _scale_rules(most, count):
    return _scale_rule(np.maximum(np.arange(most + 1) - 1, 1), count)


def numba_log_marginal(prior, most, nodes, t, n, low, high):
    """One sample, with the rule for the scale made beforehand at each n up to `most`."""
    rules = *_scale_rules(most, nodes[0]), *legendre(nodes[1])
    return filling(_marginal_kernel(prior), max(low, -1e9), min(high, 1e9), *rules)(t, n)


@parallel
def _default(t, n, nodes, weights, result):
    for row in numba.prange(len(t)):
        half_k, square, rate = n[row] / 2, t[row] ** 2 / (n[row] - 1), n[row] / 4
        drop = 26 + log(1 + 1 / rate) / 2
        growth = exp(min(drop / max(half_k - 1, 1e-3), 60.0)) - 1
        end = log(1 + (1 + square) / (rate / 24 + max(square / growth - 1, 0.0)))
        total, inverse = 0.0, 1 / (1 + square)
        for node in range(len(nodes)):
            stretch = exp(end * nodes[node])
            u = (stretch - 1) * inverse
            shrink = 1 / (1 + u)
            height = exp(-rate * u - half_k * log(stretch * shrink))
            total += weights[node] * height * stretch * math.sqrt(shrink)
        scale = end * math.sqrt(rate / math.pi)
        result[row] = (half_k - 1) * log(1 + square) + log(total * scale)


def numba_default(size):
    """The default Bayes factor for one sample, as a single integral over the prior's precision."""
    return filling(_default, *legendre(size))


@parallel
def _mixture(t, n, scales, weights, result):
    for row in numba.prange(len(t)):
        size, square, total = n[row], t[row] ** 2 / (n[row] - 1), 0.0
        for k in range(len(scales)):
            shrink = 1 / (1 + size * scales[k])
            total += weights[k] * math.sqrt(shrink) * exp(-size / 2 * log(1 + square * shrink))
        result[row] = log(total) + size / 2 * log(1 + square)


def numba_mixture(size):
    """The same as Rouder and others write it, by a trapezoid rule that thins out as g grows."""
    u, step = np.linspace(-1.6, 2.95, size, retstep=True)
    log_g = np.exp(u) + u - 3.3
    density = WIDTH / math.sqrt(2 * math.pi) * np.exp(-log_g / 2 - WIDTH**2 / 2 * np.exp(-log_g))
    return filling(_mixture, np.exp(log_g), step * density * (1 + np.exp(u)))
