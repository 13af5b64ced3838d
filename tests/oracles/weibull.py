"""Weibull likelihoods from their definitions, by SciPy and dense trapezoid rules."""

import numpy as np
from scipy import optimize, special, stats


def log_joint(kind, groups, value, k, setting=None):
    """The integrand over log k. `groups` holds (times, flags), and the setting is a life or age.

    `value` is the log of the ratio or life, or log(−log R).
    """
    counts = [np.sum(event) for _, event in groups]
    n, log_product = sum(counts), sum(np.dot(event, np.log(x)) for x, event in groups)
    log_sums = [special.logsumexp(np.multiply.outer(k, np.log(x)), axis=-1) for x, _ in groups]
    common = (n - 1) * np.log(k) + k * log_product
    if kind == "shape":
        return common - n * log_sums[0]
    if kind == "ratio":
        pooled = np.logaddexp(k * value + log_sums[0], log_sums[1])
        return common + counts[0] * k * value - n * pooled
    if kind == "reliability":
        log_rate = value - k * np.log(setting)
    else:
        mean = setting == "mean"
        log_hazard = k * special.gammaln(1 + 1 / k) if mean else np.log(-np.log1p(-setting))
        log_rate, common = log_hazard - k * value, common + np.log(k)
    return common + n * log_rate - np.exp(np.minimum(log_rate + log_sums[0], 700))


def log_bf10(kind, groups, null, setting=None, shapes=(1e-9, 300), reach=40, nodes=900):
    """Under the default prior. The grid in log k spans `shapes`, and the other ±`reach`."""
    k = np.geomspace(*shapes, nodes)
    if kind == "shape":
        logs = log_joint(kind, groups, None, k) + stats.logistic.logpdf(np.log(k / null))
        at_null = log_joint(kind, groups, None, np.float64(null))
        return special.logsumexp(logs) + np.log(np.log(k[1] / k[0])) - at_null
    steps, step = np.linspace(-1, 1, nodes, retstep=True)
    span = np.arcsinh(reach)
    offsets, widths = np.sinh(span * steps), span * step * np.cosh(span * steps)
    if kind == "reliability":
        centre = np.log(-np.log(null))
        log_prior = centre + offsets - np.exp(centre + offsets)
    else:
        centre, log_prior = np.log(null), stats.logistic.logpdf(offsets)
    grid = log_joint(kind, groups, centre + offsets[:, None], k, setting)
    above = special.logsumexp(grid + (log_prior + np.log(widths))[:, None])
    return above - special.logsumexp(log_joint(kind, groups, centre, k, setting))


def log_mean_likelihood(kind, groups, prior, pieces, setting=None):
    """Averaged over a SciPy prior, cut to these (low, high) pieces, by Gauss–Legendre rules."""
    nodes, weights = np.polynomial.legendre.leggauss(300)
    # The nodes crowd at the ends of each piece, where the integrand is not smooth.
    shares, weights = (1 + np.sin(np.pi * nodes / 2)) / 2, weights * np.cos(np.pi * nodes / 2)
    ends = prior.cdf(pieces)
    values = prior.ppf(ends[:, :1] + np.diff(ends) * shares).ravel()
    weights = (np.diff(ends) * weights).ravel()
    return special.logsumexp(log_marginal(kind, groups, values, setting), b=weights / weights.sum())


def log_marginal(kind, groups, values, setting=None):
    """The log likelihood of each of the parameter's values, up to a constant."""
    if kind == "shape":
        return log_joint(kind, groups, None, values)
    free = np.log(-np.log(values)) if kind == "reliability" else np.log(values)
    grid = log_joint(kind, groups, free[:, None], np.geomspace(1e-9, 300, 900), setting)
    return special.logsumexp(grid, axis=1)


def log_likelihood(x, event, shape, scale):
    law = stats.weibull_min(shape, scale=scale)
    return np.where(event, law.logpdf(x), law.logsf(x)).sum()


def maximum(function, size):
    """The greatest value of a function of this many positive numbers."""
    found = optimize.minimize(
        lambda logs: -function(*np.exp(logs)),
        np.full(size, 0.1),
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-12},
    )
    return -found.fun
