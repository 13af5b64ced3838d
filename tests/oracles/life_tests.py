"""Life tests that stop at a time, in NumPy and SciPy."""

import numpy as np
from scipy import stats


def timed_p_values(n, duration, ratio, draws=200_000):
    """Given all the failures, group 1's are binomial. Its mean life is 1,000."""
    lives = np.random.default_rng(1).exponential(size=(2, draws, n)) * [[[1000]], [[1000 * ratio]]]
    failures, times = (lives <= duration).sum(-1), np.minimum(lives, duration).sum(-1)
    law = stats.binom(failures.sum(0), times[0] / times.sum(0))
    return 2 * np.minimum(law.cdf(failures[0]), law.sf(failures[0] - 1))


def timed_power(n, duration, ratio, alpha=0.05):
    return np.mean(timed_p_values(n, duration, ratio) < alpha)
