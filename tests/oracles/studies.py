"""Welch's test, pooled t-tests and random effects, by dense grids over their definitions."""

import itertools

import numpy as np
from scipy import integrate, special, stats

_STEPS = np.linspace(-1, 1, 601)


def _log_sum(logs, grid):
    return special.logsumexp(logs, axis=-1) + np.log(grid[1] - grid[0])


def welch_log_bf10(mean1, sd1, n1, mean2, sd2, n2, scale=0.5**0.5, a=1, b=1):
    """δ is normal given an inverse gamma variance g, which leaves g and the logit x of ρ."""
    df1, df2, square = n1 - 1, n2 - 1, (mean1 - mean2) ** 2
    seen, width = 2 * np.log(sd1 / sd2), np.sqrt(2 / df1 + 2 / df2)
    ends = (
        seen - np.log1p(square / sd2**2) - 30 * width,
        seen + np.log1p(square / sd1**2) + 30 * width,
    )
    x = np.linspace(*ends, int(min(np.ptp(ends) * 4 / min(width, 1), 6000)))
    one, two = 2 * special.expit(x), 2 * special.expit(-x)
    squares, variance = df1 * sd1**2 / one + df2 * sd2**2 / two, one / n1 + two / n2
    k = (df1 + df2 + 1) / 2
    # The weight is measured from the sample variances, so that large samples do not cancel.
    weight = -df1 / 2 * np.log(one * squares / (2 * k - 1) / sd1**2) + a * np.log(one)
    weight += -df2 / 2 * np.log(two * squares / (2 * k - 1) / sd2**2) + b * np.log(two)

    def at(g):
        total = variance + g
        return weight - np.log(squares * total) / 2 - k * np.log1p(square / (squares * total))

    log_g = np.log(scale**2) + np.arange(-6, 45, 0.2)
    prior = stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=scale**2 / 2) + log_g
    return _log_sum(_log_sum(at(np.exp(log_g)[:, None]), x) + prior, log_g) - _log_sum(at(0), x)


def t_log_likelihood(effect, t, df, size):
    """Up to a constant, with 1/σ integrated over a grid about its peak."""
    pull = np.asarray(effect)[..., None] * np.sqrt(size) * t / np.sqrt(df + t * t)
    peak = pull / 2 + np.sqrt(pull**2 / 4 + df + 1)
    v = _STEPS[::3] * 16 / np.sqrt(df + 1)
    u = peak * np.exp(v)
    logs = (df + 1) * np.log(u / np.sqrt(df + 1)) - (u * u - df - 1) / 2 + pull * u
    return _log_sum(logs, v) - np.square(effect) * size / 2


def pooled_t_log_bf10(t, n, scale=0.5**0.5):
    def total(effect):
        return sum(t_log_likelihood(effect, t, n - 1, n) for t, n in zip(t, n, strict=True))

    t, n = np.asarray(t, float), np.asarray(n, float)
    grid = np.linspace(min(t / n**0.5) - 1, max(t / n**0.5) + 1, 101)
    for _ in range(3):
        best = np.argmax(total(grid))
        grid = grid[best] + (grid[1] - grid[0]) * np.linspace(-1, 1, 21)
    grid = grid[10] + _STEPS[::2] * 14 * np.sqrt((1 + np.max(t * t / n)) / n.sum())
    return _log_sum(total(grid) + stats.cauchy.logpdf(grid, 0, scale), grid) - total(0.0)


def random_effects_marginals(estimates, stderrs, scale=0.5**0.5):
    """The log marginal likelihoods at μ = 0, with μ free, and with μ free and τ = 0."""
    y, log_tau, log_g = np.asarray(estimates), np.arange(-7, 25, 0.04), np.arange(-7, 45, 0.2)
    variances = np.square(stderrs) + np.append(np.exp(2 * log_tau), 0)[:, None]
    precision = np.sum(1 / variances, 1)
    mean = np.sum(y / variances, 1) / precision
    fit = stats.norm.logpdf(y, mean[:, None], variances**0.5).sum(1)
    at_zero = fit - mean**2 * precision / 2
    growth = 1 + np.exp(log_g) * precision[:, None]
    mixing = stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=scale**2 / 2) + log_g
    misses = (mean**2 * precision)[:, None] / growth + np.log(growth)
    free = fit + _log_sum(mixing - misses / 2, log_g)
    prior = stats.invgamma.logpdf(np.exp(log_tau), 1, scale=0.15) + log_tau
    return _log_sum(at_zero[:-1] + prior, log_tau), _log_sum(free[:-1] + prior, log_tau), free[-1]


def random_effects_mass(estimates, stderrs, prior, high=np.inf):
    """The integral of likelihood × prior over μ up to `high`, in units of the likelihood at 0."""
    log_tau = np.arange(-7, 25, 0.04)
    spreads = np.hypot(stderrs, np.exp(log_tau)[:, None])
    weights = stats.invgamma.logpdf(np.exp(log_tau), 1, scale=0.15) + log_tau
    weights -= np.log(spreads).sum(1)

    def likelihood(mean):
        return np.exp(weights - (((estimates - mean) / spreads) ** 2).sum(1) / 2).sum()

    cuts = np.unique(np.minimum([-np.inf, *estimates, prior.median(), np.inf], high))
    parts = (
        integrate.quad(lambda x: likelihood(x) * prior.pdf(x), *ends, epsabs=0, epsrel=1e-11)[0]
        for ends in itertools.pairwise(cuts)
    )
    return sum(parts) / likelihood(0.0)
