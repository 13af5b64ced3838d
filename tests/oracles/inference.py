"""The criterion, Bayes factors and estimates, straight from their definitions."""

import numpy as np

from .integration import expectation, log_integral, mp
from .priors import log


def papers_integral(n, time1, time2, null):
    """d at equal counts as Kang, Kim and Lee write it, by mpmath's own quadrature."""
    r = mp.mpf(null) * time1 / time2

    def integrand(y):  # y = log(η·time1/time2)
        ratio = mp.exp(y) / r
        return n * log((1 + ratio) ** 2 / (4 * ratio)) * (2 * mp.cosh(y / 2)) ** (-2 * n)

    cuts = [k / mp.sqrt(n) for k in (-200, -40, -12, -4, 0, 4, 12, 40, 200)]
    return float(mp.quad(lambda y: integrand(y) / mp.beta(n, n), cuts))


def _posterior(data):
    return lambda x: data.likelihood.log(x) + data.log_reference_prior(x)


def criterion(data, null):
    curve, null = data.likelihood, mp.mpf(null)
    landmarks = [*curve.landmarks, *((kink, 0) for kink in data.kinks(null))]
    loss = lambda x: data.loss(x, null)  # noqa: E731
    return expectation(loss, _posterior(data), curve.low, curve.high, landmarks)


def criterion_derivatives(data, null, step):
    """The slope and curvature of d, by five-point differences."""
    values = [criterion(data, mp.mpf(null) + k * mp.mpf(step)) for k in range(-2, 3)]
    return (
        np.dot(values, [1, -8, 0, 8, -1]) / (12 * step),
        np.dot(values, [-1, 16, -30, 16, -1]) / (12 * step**2),
    )


def reference_mass(data, low, high):
    curve = data.likelihood
    inside = log_integral(_posterior(data), max(low, curve.low), high, curve.landmarks)
    whole = log_integral(_posterior(data), curve.low, curve.high, curve.landmarks)
    return float(mp.exp(inside - whole))


def _log_mass(curves, pieces, domain):
    logs = [
        log_integral(
            lambda x: sum(curve.log(x) for curve in curves),
            max(low, domain[0], *(curve.low for curve in curves)),
            min(high, domain[1], *(curve.high for curve in curves)),
            [mark for curve in curves for mark in curve.landmarks],
        )
        for low, high in pieces
    ]
    top = max(logs)
    return top if top == -mp.inf else top + mp.log(sum(mp.exp(each - top) for each in logs))


def log_prior_mass(prior, pieces, domain=(-mp.inf, mp.inf)):
    return _log_mass([prior], pieces, domain)


def log_marginal(data, prior, hypothesis):
    """A hypothesis is a number, or a list of intervals (low, high)."""
    curve = data.likelihood
    if not isinstance(hypothesis, list):
        return curve.log(mp.mpf(hypothesis)) if curve.low <= hypothesis <= curve.high else -mp.inf
    mass = _log_mass([prior], hypothesis, data.domain)
    return mp.nan if mass == -mp.inf else _log_mass([prior, curve], hypothesis, data.domain) - mass


def log_bf10(data, prior, null, alternative):
    return float(log_marginal(data, prior, alternative) - log_marginal(data, prior, null))


def intrinsic_log_bf10(x1, x2, null, average):
    """With the whole table of pairs in hand."""
    x1, x2 = [mp.mpf(x) for x in x1], [mp.mpf(x) / null for x in x2]
    n1, n2, t1, t2 = len(x1), len(x2), sum(x1), sum(x2)
    improper = mp.beta(n1, n2) * (t1 + t2) ** (n1 + n2) / (t1**n1 * t2**n2)
    pairs = sorted(a * b / (a + b) ** 2 for a in x1 for b in x2)
    averages = {
        "arithmetic": sum(pairs) / len(pairs),
        "geometric": mp.exp(sum(map(mp.log, pairs)) / len(pairs)),
        "median": (pairs[(len(pairs) - 1) // 2] + pairs[len(pairs) // 2]) / 2,
    }
    return float(mp.log(improper * averages[average]))
