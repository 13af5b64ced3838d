"""Life tests that stop at a time, in NumPy and SciPy."""

import numpy as np
from scipy import special, stats


def _totals(n, duration, means, draws):
    """Each group's failures and time on test."""
    lives = np.random.default_rng(1).exponential(size=(len(means), draws, n))
    lives *= np.reshape(means, (-1, 1, 1))
    return (lives <= duration).sum(-1), np.minimum(lives, duration).sum(-1)


def timed_p_values(n, duration, ratio, draws=200_000):
    """Given all the failures, group 1's are binomial. Its mean life is 1,000."""
    failures, times = _totals(n, duration, [1000, 1000 * ratio], draws)
    law = stats.binom(failures.sum(0), times[0] / times.sum(0))
    return 2 * np.minimum(law.cdf(failures[0]), law.sf(failures[0] - 1))


def timed_power(n, duration, ratio, alpha=0.05):
    return np.mean(timed_p_values(n, duration, ratio) < alpha)


# d is a posterior mean. These oracles average the loss over the posterior's quantiles.
_LEVELS = (np.arange(400)[:, None] + 0.5) / 400


def timed_d_of_ratio(n, duration, ratio, draws=40_000):
    """d against equal mean lives, from the binomial law of group 1's failures."""
    (one, two), times = _totals(n, duration, [1000, 1000 * ratio], draws)
    counts, place = np.unique([one, two], axis=1, return_inverse=True)
    p, q = stats.beta.ppf(_LEVELS, *(counts + 0.5))[:, place], times[0] / times.sum(0)
    ways = (special.rel_entr(a, b) + special.rel_entr(1 - a, 1 - b) for a, b in ((p, q), (q, p)))
    return (one + two) * np.minimum(*ways).mean(0)


def timed_d_of_mean(n, duration, mean, draws=40_000):
    """d against a mean life of 1,000, from the Poisson law of the failures."""
    (failures,), (time,) = _totals(n, duration, [mean], draws)
    p, q = stats.gamma.ppf(_LEVELS, np.arange(n + 1) + 0.5)[:, failures], time / 1000
    return np.minimum(special.kl_div(p, q), special.kl_div(q, p)).mean(0)
