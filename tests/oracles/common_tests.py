"""The t-tests, the correlation and the two-count models, from their definitions.

An integral inside a likelihood has its large terms in 40 digits and the rest on a fine grid.
"""

import bisect
import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from . import models, priors
from .integration import log_integral, mp
from .models import Exact
from .priors import Curve, log

_LINE = (-mp.inf, mp.inf)
_GRID, _STEP = np.linspace(-80, 16, 769, retstep=True)


def log_tilted_chi(k, a):
    """log ∫ r^(k − 1)·exp(a·r − r²/2) dr over r > 0."""
    larger = (abs(a) + mp.sqrt(a * a + 4 * k)) / 2
    mode = larger if a > 0 else k / larger
    square = float(min(mode * mode, 1e40))
    v = _GRID / math.sqrt(k + square)
    rest = np.exp(float(k) * (v - np.expm1(v)) - square * np.expm1(v) ** 2 / 2).sum() * _STEP
    return k * log(mode) + mode * (a - mode / 2) + math.log(rest) - log(k + mode * mode) / 2


def _t_test(t, df, size, total):
    tilt, factor = t / mp.sqrt(df + t * t), mp.sqrt(size / total)

    def log_likelihood(effect):
        noncentrality = effect * mp.sqrt(size)
        return log_tilted_chi(df + 1, noncentrality * tilt) - noncentrality**2 / 2

    def divergence(true, other):
        # From N(a, 1) to the nearest N(b/p, 1/p²), whose precision p solves a quadratic.
        a, b = factor * true, factor * other
        larger = (abs(a * b) + mp.sqrt((a * b) ** 2 + 4 * (1 + a * a))) / 2
        p = larger / (1 + a * a) if a * b > 0 else 1 / larger
        return total * ((p * p - 1 + (a * p - b) ** 2) / 2 - log(p))

    landmarks = [(t / mp.sqrt(size), mp.sqrt((1 + t * t / (2 * df)) / size)), (0, 1)]
    return Exact(
        Curve(log_likelihood, *_LINE, landmarks),
        _LINE,
        lambda effect: -log(1 + (factor * effect) ** 2 / 2) / 2,
        divergence,
        lambda null: [null, -null],
    )


def _t_upper_tail(t, df, noncentrality):
    """The mean of a normal tail over the law of the sample standard deviation s."""
    spread = priors.gamma(df / 2, df / 2)

    def log_joint(square):
        z = noncentrality - t * mp.sqrt(square)
        return spread.log(square) + (-z * z / 2 if z < -1e9 else log(mp.ncdf(min(z, 50))))

    cliff = [((noncentrality / t) ** 2, 2 * (abs(noncentrality) + 1) / t**2)] if t else []
    whole = mp.loggamma(df / 2) - df / 2 * log(df / 2)
    return log_integral(log_joint, 0, mp.inf, spread.landmarks + cliff) - whole


def _two_sizes(n1, n2):
    return n1 + n2 - 2, n1 * n2 / (n1 + n2)


def _hypergeometric(c, x):
    """₂F₁(½, ½; c; x)."""
    if c < 40:
        return mp.hyp2f1(0.5, 0.5, c, x)
    j = np.arange(60)
    return 1 + np.cumprod((j + 0.5) ** 2 / ((j + 1) * (float(c) + j)) * float(x)).sum()


def _log_unexplained(rho):
    return log((1 - rho) * (1 + rho))


def _log_pearson(r, rho, n):
    """Hotelling's density of r, less the factors that do not hold ρ."""
    hypergeometric = _hypergeometric(n - 0.5, (1 + rho * r) / 2)
    return (n - 1) / 2 * _log_unexplained(rho) + (1.5 - n) * log(1 - rho * r) + log(hypergeometric)


def _near(centre, n):
    return [(centre, (1 - centre * centre) / mp.sqrt(n))]


def correlation(r, n):
    return Exact(
        Curve(lambda rho: _log_pearson(r, rho, n), -1, 1, _near(r, n)),
        (-1, 1),
        lambda rho: -_log_unexplained(rho),
        lambda a, b: n * (log(1 - a * b) - (_log_unexplained(a) + _log_unexplained(b)) / 2),
    )


def _correlation_upper_tail(null, r, n):
    def log_density(x):
        return _log_pearson(x, null, n) + (n - 4) / 2 * _log_unexplained(x)

    above, whole = (log_integral(log_density, low, 1, _near(null, n)) for low in (r, -1))
    return above - whole


def poisson_ratio(count1, exposure1, count2, exposure2):
    balance, total = exposure2 / exposure1, count1 + count2

    def log_likelihood(ratio):
        return count1 * log(ratio) - total * log(ratio + balance)

    def divergence(a, b):
        return total * (a / (a + balance) * log(a / b) + log((b + balance) / (a + balance)))

    return Exact(
        priors.beta_prime(count1, count2, balance)._replace(log=log_likelihood),
        (0, mp.inf),
        priors.beta_prime(mp.mpf(0.5), mp.mpf(0.5), balance).log,
        divergence,
        lambda null: [null, balance**2 / null],
    )


def _poisson_ratio_upper_tail(null, count1, exposure1, count2, exposure2):
    if count1 == 0:
        return 0
    curve = models.binomial(count1 - 1, count1 + count2 - 1).likelihood
    chance = null * exposure1 / (null * exposure1 + exposure2)
    return log_integral(curve.log, 0, chance, curve.landmarks) - log(mp.beta(count1, count2 + 1))


_PANEL_NODES, _PANEL_WEIGHTS = np.polynomial.legendre.leggauss(10)
_DOUBLINGS = 2.0 ** np.arange(-1, 60, 0.5)


def two_proportions(successes1, trials1, successes2, trials2, precision=0):
    """The mean log odds has a normal prior about 0 of this precision, so 0 is the flat one."""
    groups = [(successes1, trials1 - successes1, 1), (successes2, trials2 - successes2, -1)]
    counts, precision = [tuple(map(float, group)) for group in groups], float(precision)

    def log_likelihood(difference):
        if not precision and successes1 + successes2 in (0, trials1 + trials2):
            return mp.zero
        half = min(max(difference / 2, -1e12), 1e12)
        h = float(half)

        def slope(b):
            terms = (s * expit(-b - w * h) - f * expit(b + w * h) for s, f, w in counts)
            return sum(terms) - precision * b

        mode = brentq(slope, -abs(h) - 200, abs(h) + 200, xtol=1e-9, maxiter=500)
        curvature = 1 + sum(
            (s + f) * expit(mode + w * h) * expit(-mode - w * h) for s, f, w in counts
        )
        # Panels widen with the distance from the mode, and are short where either group bends.
        outward = np.concatenate([-_DOUBLINGS, [0], _DOUBLINGS])
        bends = np.concatenate([np.arange(-30.0, 31), outward[abs(outward) > 30]])
        edges = [outward / math.sqrt(curvature), bends - mode - h, bends - mode + h]
        edges = np.unique(np.concatenate(edges))
        widths = np.diff(edges)[:, None] / 2
        x = edges[:-1, None] + widths * (1 + _PANEL_NODES)
        peak, rest = -precision * mp.mpf(mode) ** 2 / 2, -precision * x * (mode + x / 2)
        for s, f, sign in groups:
            logit = mode + sign * half
            rare, way = (s, 1) if logit < 0 else (f, -1)
            peak -= rare * abs(logit) + (s + f) * mp.log1p(mp.exp(-abs(logit)))
            size = abs(float(logit))
            near = np.log1p(expit(-size) * np.expm1(np.minimum(way * x, 1)))
            far = np.logaddexp(0, way * x - size) - np.logaddexp(0, -size)
            rest += float(rare) * way * x - float(s + f) * np.where(way * x < 1, near, far)
        total = (np.exp(rest - rest.max()) * widths * _PANEL_WEIGHTS).sum()
        return peak + rest.max() + math.log(total)

    centre = sum(sign * log((s + 0.5) / (f + 0.5)) for s, f, sign in groups)
    width = mp.sqrt(sum(1 / (s + 0.5) + 1 / (f + 0.5) for s, f, _ in groups))
    return Exact(Curve(log_likelihood, *_LINE, [(centre, width)]), _LINE, None, None)


def _two_proportions_upper_tail(null, successes1, trials1, successes2, trials2):
    """The noncentral hypergeometric law, summed over the counts that matter."""
    total = successes1 + successes2
    low, high = int(max(total - trials2, 0)), int(min(trials1, total))

    def log_ratio(k):
        """Of the chances of k + 1 and of k."""
        n1, n2, both = float(trials1), float(trials2), float(total)
        return float(null) + np.log((n1 - k) / (k + 1) * (both - k) / (n2 - both + k + 1))

    def log_sum(first):
        top = first + bisect.bisect(range(first, high), False, key=lambda k: log_ratio(k) < 0)
        reach = 40 + 5 * math.isqrt(high - low)
        above = np.cumsum(log_ratio(np.arange(top, min(top + reach, high))))
        below = np.cumsum(-log_ratio(np.arange(top - 1, max(top - reach, first) - 1, -1)))
        weight = log(mp.binomial(trials1, top) * mp.binomial(trials2, total - top)) + top * null
        return weight + math.log1p(np.exp(above).sum() + np.exp(below).sum())

    return log_sum(int(successes1)) - log_sum(low)


MODELS = {
    "OneSampleT": lambda t, n: _t_test(t, n - 1, n, n),
    "TwoSampleT": lambda t, n1, n2: _t_test(t, *_two_sizes(n1, n2), n1 + n2),
    "Correlation": correlation,
    "PoissonRatio": poisson_ratio,
    "TwoProportions": two_proportions,
}


def _two_sample_upper_tail(null, t, n1, n2):
    df, size = _two_sizes(n1, n2)
    return _t_upper_tail(t, df, null * mp.sqrt(size))


_UPPER_TAILS = {
    "OneSampleT": lambda null, t, n: _t_upper_tail(t, n - 1, null * mp.sqrt(n)),
    "TwoSampleT": _two_sample_upper_tail,
    "Correlation": _correlation_upper_tail,
    "PoissonRatio": _poisson_ratio_upper_tail,
    "TwoProportions": _two_proportions_upper_tail,
}


def _precise(fields):
    return {name: mp.mpf(value) for name, value in fields.items()}


def model(name, **fields):
    return MODELS[name](**_precise(fields))


def upper_tail(name, **null_and_fields):
    """The p-value against "greater"."""
    return float(mp.exp(_UPPER_TAILS[name](**_precise(null_and_fields))))
