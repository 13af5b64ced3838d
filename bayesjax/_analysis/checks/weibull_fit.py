"""Fit a Weibull law to each of many censored samples at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

FEWEST_FAILURES = 3
#: With r failures the likelihood ratio statistic has mean about 1 + 1.8/(r − 1), by simulation.
BARTLETT = 1.8
_MOST_STEPS = 60
# Few enough times to stay in the cache.
_CHUNK = 2**16


class WeibullFit(NamedTuple):
    """For each sample. With too few failures the shape and the ratio are NaN."""

    failures: np.ndarray
    shape: np.ndarray
    #: Twice the log of the best shape's likelihood over that of shape 1.
    ratio: np.ndarray


def fit_weibull(
    times: np.ndarray, failed: np.ndarray | None, sample: np.ndarray, count: int, groups: int = 1
) -> WeibullFit:
    """`sample` says which of `count` samples each time is in. `failed` is None if all are.

    Several `groups` share each sample's shape, and have scales of their own. `sample` is then
    raised by `count` for each earlier group.

    Newton's method works on 1/shape, in which the score is nearly straight, inside a bracket.
    """
    profile = _Profile(times, failed, sample, count, groups)
    enough = profile.failures >= FEWEST_FAILURES
    # If every failure is at the longest time, the likelihood grows with the shape for ever.
    solving = enough & (profile.mean_log < 0)
    shape, best = np.where([enough, enough], np.inf, np.nan)
    inverse, low, high = np.ones(count), np.zeros(count), -profile.mean_log
    for step in range(_MOST_STEPS):
        height, mean, variance = profile.moments(1 / inverse)
        if step == 0:
            exponential = height
        score = inverse + profile.mean_log - mean
        low = np.where(score < 0, inverse, low)
        high = np.where(score > 0, np.minimum(inverse, high), high)
        change = score / (1 + variance / inverse**2)
        # The last step's gain, to second order, saves a pass over the data.
        best[solving] = (height + score * change / (2 * inverse**2))[solving]
        shape[solving] = 1 / (inverse - change)[solving]
        solving &= np.abs(change) >= 1e-4 * inverse
        if not solving.any():
            break
        inside = (inverse - change > low) & (inverse - change <= high)
        inverse = np.where(inside, inverse - change, (low + high) / 2)
        if solving.mean() < 0.25:
            profile.keep(solving)
    ratio = 2 * profile.failures * np.maximum(best - exponential, 0)
    return WeibullFit(profile.failures, shape, ratio)


class _Profile:
    """The Weibull likelihood of each sample's shape k, with the scale maximised out."""

    def __init__(
        self,
        times: np.ndarray,
        failed: np.ndarray | None,
        sample: np.ndarray,
        count: int,
        groups: int,
    ) -> None:
        longest = np.zeros(groups * count)
        np.maximum.at(longest, sample, times)
        self.chunks, ceiling = [], np.log(longest)
        failures, total = np.zeros((2, groups * count))
        for part, events, owner in _positive_chunks(times, failed, sample):
            # Measured from the longest time, no power of a time overflows.
            logs = np.log(part) - ceiling.take(owner)
            self.chunks.append((logs, owner))
            failures += np.bincount(owner, events, len(total))
            total += np.bincount(owner, logs * events, len(total))
        self.failures = failures.reshape(groups, count).sum(0)
        self.shares = failures.reshape(groups, count) / self.failures
        self.mean_log = total.reshape(groups, count).sum(0) / self.failures

    def keep(self, samples: np.ndarray) -> None:
        """Forget the times of all but these samples."""
        masks = (samples.take(owner, mode="wrap") for _, owner in self.chunks)
        self.chunks = [(x[m], owner[m]) for (x, owner), m in zip(self.chunks, masks, strict=True)]

    def moments(self, k: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood for each failure, and the mean and variance of log t under tᵏ."""
        mass, first, second = np.zeros((3, self.shares.size))
        shapes = np.tile(k, len(self.shares))
        for logs, owner in self.chunks:
            weights = np.exp(shapes.take(owner) * logs)
            for total in (mass, first, second):
                total += np.bincount(owner, weights, len(total))
                weights *= logs
        mean = first / mass
        each = np.stack([np.log(mass), mean, second / mass - mean**2])
        log_mass, mean, variance = (each.reshape(3, *self.shares.shape) * self.shares).sum(1)
        return np.log(k) + k * self.mean_log - log_mass, mean, variance


def _positive_chunks(
    times: np.ndarray, failed: np.ndarray | None, sample: np.ndarray
) -> Iterator[Any]:
    failed = np.broadcast_to(1.0, times.shape) if failed is None else failed
    for start in range(0, len(times), _CHUNK):
        chunk = [each[start : start + _CHUNK] for each in (times, failed, sample)]
        positive = chunk[0] > 0
        yield chunk if positive.all() else [each[positive] for each in chunk]
