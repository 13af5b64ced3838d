"""Fit a Weibull law to each of many censored samples at once."""

from typing import Any

import numpy as np

FEWEST_FAILURES = 3
_MOST_STEPS = 60
_CHUNK = 2**17


class Profile:
    """The Weibull likelihood of each sample's shape k, with the scale maximised out."""

    def __init__(self, times: np.ndarray, failed: Any, sample: np.ndarray, count: int) -> None:
        longest = np.zeros(count)
        np.maximum.at(longest, sample, times)
        self.count, self.chunks = count, []
        self.failures, total = np.zeros((2, count))
        size, ceiling = max(_CHUNK, 4 * count), np.log(longest)
        for start in range(0, len(times), size):
            part = slice(start, start + size)
            positive = times[part] > 0
            kept = slice(None) if positive.all() else positive
            owner, events = sample[part][kept], None if failed is None else failed[part][kept]
            # Measured from the longest time, no power of a time overflows.
            logs = np.log(times[part][kept]) - ceiling[owner]
            self.chunks.append((logs, owner))
            self.failures += np.bincount(owner, events, count)
            total += np.bincount(owner, logs if events is None else logs * events, count)
        self.mean_log = total / self.failures

    def moments(self, k: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood for each failure, and the mean and variance of log t under tᵏ."""
        sums = np.zeros((3, self.count))
        for logs, owner in self.chunks:
            weights = np.exp(k[owner] * logs)
            for total in sums:
                total += np.bincount(owner, weights, self.count)
                weights *= logs
        mean = sums[1] / sums[0]
        height = np.log(k) + k * self.mean_log - np.log(sums[0])
        return height, mean, sums[2] / sums[0] - mean**2

    def maximise(self) -> tuple[np.ndarray, np.ndarray]:
        """The best shape, and twice the log of its likelihood over that of shape 1.

        Newton's method works on 1/k, in which the score is nearly straight, inside a bracket.
        """
        unbounded = self.mean_log == 0  # Every failure is at the longest time.
        solving = (self.failures >= FEWEST_FAILURES) & ~unbounded
        inverse, low, high = np.ones(self.count), np.zeros(self.count), -self.mean_log
        for step in range(_MOST_STEPS):
            height, mean, variance = self.moments(1 / inverse)
            if step == 0:
                exponential = height
            score = inverse + self.mean_log - mean
            low = np.where(score < 0, inverse, low)
            high = np.where(score > 0, np.minimum(inverse, high), high)
            change = score / (1 + variance / inverse**2)
            inside = (inverse - change > low) & (inverse - change <= high)
            settled = ~solving | (np.abs(change) < 1e-4 * inverse)
            # The last step's gain, to second order, saves a pass over the data.
            gain = score * change / (2 * inverse**2)
            inverse = np.where(inside | settled, inverse - change, (low + high) / 2)
            if settled.all():
                break
        ratio = 2 * self.failures * np.maximum(height + gain - exponential, 0)
        return np.where(unbounded, np.inf, 1 / inverse), np.where(unbounded, np.inf, ratio)
