"""Cox's model from its definitions: loops over the failures, and dense grids."""

import numpy as np
from scipy import special, stats


def failures(x1, x2, event1=None, event2=None, entry1=None, entry2=None):
    """The failures in group 1, and each failure's units at risk in the two groups, by Efron."""
    groups = [
        (
            np.asarray(x, float),
            np.ones(len(x), bool) if event is None else np.asarray(event) == 1,
            np.full(len(x), -1.0) if entry is None else np.asarray(entry, float),
        )
        for x, event, entry in ((x1, event1, entry1), (x2, event2, entry2))
    ]
    rows = []
    for t in np.unique(np.concatenate([x[failed] for x, failed, _ in groups])):
        at_risk = np.array([np.sum((entry < t) & (t <= x)) for x, _, entry in groups])
        tied = np.array([np.sum(failed & (x == t)) for x, failed, _ in groups])
        rows += [at_risk - m * tied / tied.sum() for m in range(tied.sum())]
    return groups[0][1].sum(), *np.reshape(rows, (-1, 2)).T


class Grid:
    """The posterior of log η on an even grid, which is fine enough for the loss's kinks."""

    def __init__(self, first, a, b, points=12001):
        both = (a > 0) & (b > 0)
        self.size, self.first = len(a), first - np.sum(b == 0)
        self.log_odds = np.log(a[both] / b[both])
        free = np.linspace(-70, 70, 561)
        for _ in range(2):
            height = self.log_likelihood(free) + self.log_prior(free)
            live = free[height > height.max() - 30]
            step = free[1] - free[0]
            free = np.linspace(live[0] - step, live[-1] + step, 561)
        self.free = np.linspace(free[0], free[-1], points)

    def _logits(self, free):
        return np.add.outer(free, self.log_odds)

    def log_likelihood(self, free):
        return self.first * free - np.logaddexp(0, self._logits(free)).sum(-1)

    def log_prior(self, free):
        return np.log((0.25 / np.cosh(self._logits(free) / 2) ** 2).sum(-1)) / 2

    def _log_integral(self, log_f, free):
        return special.logsumexp(log_f(free)) + np.log(free[1] - free[0])

    def log_bf10(self, null):
        def log_f(free):
            return self.log_likelihood(free) + stats.logistic.logpdf(free - np.log(null))

        return self._log_integral(log_f, self.free[::10]) - self.log_likelihood(np.log(null))

    def fractional(self, null):
        def log_ratio(power, free):
            log_f = lambda x: power * self.log_likelihood(x) + self.log_prior(x)  # noqa: E731
            return self._log_integral(log_f, free) - power * self.log_likelihood(np.log(null))

        return log_ratio(1, self.free[::10]) - log_ratio(1 / self.size, np.linspace(-70, 70, 1401))

    def d(self, null):
        logits, null_logits = self._logits(self.free), self._logits(np.log(null))
        there, back = 0, 0
        for sign in (1, -1):
            log_p, log_q = special.log_expit(sign * logits), special.log_expit(sign * null_logits)
            there += (np.exp(log_p) * (log_p - log_q)).sum(-1)
            back += (np.exp(log_q) * (log_q - log_p)).sum(-1)
        return self.weights() @ np.minimum(there, back)

    def weights(self):
        return special.softmax(self.log_likelihood(self.free) + self.log_prior(self.free))
