"""ANOVA, regression and contingency tables, straight from their definitions."""

import mpmath as mp
import numpy as np
from scipy import stats

# The long double's extra digits stand in for the rearrangements that the package makes.
_LOG_G = np.linspace(-45, 110, 31_001).astype(np.longdouble)


def regression_likelihood(r2, n, predictors):
    r2, n = np.longdouble(r2), np.longdouble(n)
    return lambda g: (
        (n - predictors - 1) / 2 * np.log1p(n * g) - (n - 1) / 2 * np.log1p(n * g * (1 - r2))
    )


def anova_likelihood(means, sds, n):
    means, sds, n = (np.asarray(each, np.longdouble)[:, None] for each in (means, sds, n))

    def log_likelihood(g):
        weights = n / (1 + n * g)
        centre = (weights * means).sum(0) / weights.sum(0)
        between = (weights * (means - centre) ** 2).sum(0) / ((n - 1) * sds**2).sum()
        determinant = np.log1p(n * g).sum(0) + np.log(weights.sum(0))
        return -determinant / 2 - (n.sum() - 1) / 2 * np.log1p(between)

    return log_likelihood


def _log_joint(log_likelihood, law):
    g = np.exp(_LOG_G)
    return log_likelihood(g) - log_likelihood(np.zeros(1)) + law.logpdf(g.astype(float)) + _LOG_G


def zellner_siow(scale):
    return stats.invgamma(0.5, scale=scale**2 / 2)


def log_bf10(log_likelihood, law):
    """Against g = 0, by the trapezoid rule in log g. `law` is a SciPy distribution."""
    joint = _log_joint(log_likelihood, law)
    return float(joint.max() + np.log(np.exp(joint - joint.max()).sum() * np.diff(_LOG_G).mean()))


def posterior_median(log_likelihood, law):
    joint = _log_joint(log_likelihood, law)
    mass = np.exp(joint - joint.max()).astype(float)
    return np.exp(np.interp(mass.sum() / 2, np.cumsum(mass) - mass / 2, _LOG_G.astype(float)))


@mp.workdps(40)
def contingency_log_bf10(counts, fixed):
    def dirichlet(cells):
        gammas = sum(mp.loggamma(mp.mpf(cell) + 1) for cell in cells)
        return gammas + mp.loggamma(len(cells)) - mp.loggamma(mp.mpf(sum(cells)) + len(cells))

    counts = np.array(counts, float).T if fixed == "columns" else np.array(counts, float)
    if fixed == "total":
        joint = dirichlet(counts.ravel()) - dirichlet(counts.sum(1))
    else:
        joint = sum(map(dirichlet, counts))
    return float(joint - dirichlet(counts.sum(0)))
