"""Check that lifetimes are exponential, against Weibull laws of any shape."""

import math
from typing import Any

import numpy as np

from .._inference.results import Result
from .._models.samples import indicators, observations, paired
from .._numerics.checks import NON_NEGATIVE
from .._numerics.precision import is_traced
from .._numerics.records import Real

#: A model is said to be contradicted when a check's p-value is below this.
CHECK_LEVEL = 0.05
FEWEST_FAILURES = 3
# With r failures the likelihood ratio statistic has mean about 1 + 1.8/(r − 1), by simulation.
_BARTLETT = 1.8
_MOST_STEPS = 60
_CHUNK = 2**17


class ExponentialCheck(Result):
    """The Weibull shape that fits best. It is 1 for exponential lifetimes, and above 1 for wear."""

    shape: Real
    p_value: Real
    columns = ("shape", "p_value", "contradicted")

    @property
    def contradicted(self) -> Real:
        return self.p_value < CHECK_LEVEL

    def report(self) -> str:
        if np.isnan(self.shape):
            return f"Not checked: there are fewer than {FEWEST_FAILURES} failures."
        trend = "rises" if self.shape > 1 else "falls"
        verdict = f"not exponential, as the hazard {trend} with age"
        return (
            f"Weibull shape {self.shape:.3g} (p = {self.p_value:.2g}):"
            f" {verdict if self.contradicted else 'no clear departure from the exponential'}."
        )


def check_exponential(x: Any, event: Any = None) -> ExponentialCheck:
    """Fit a Weibull law by maximum likelihood, and test whether its shape is 1.

    The lifetimes are on the last axis, and `event` is 1 for a failure and 0 for a censored time.
    The test is the likelihood ratio's, with a Bartlett correction for few failures. Times of zero,
    which no Weibull law can weigh, are left out. With fewer than three failures the result is NaN.
    It runs in NumPy, and cannot be traced.

    >>> import bayesjax as bj
    >>> print(bj.check_exponential([96, 99, 100, 103, 104, 108]))
    Weibull shape 27.9 (p = 6.8e-07): not exponential, as the hazard rises with age.
    """
    refuse_tracers("check_exponential", x, event)
    times = observations("x", x, NON_NEGATIVE)
    failed = np.ones(times.shape[-1]) if event is None else indicators("event", event)
    paired(x=times, event=failed)
    times, failed = np.broadcast_arrays(np.asarray(times, float), np.asarray(failed, float))
    shape = times.shape[:-1]
    sample = np.arange(times.size) // times.shape[-1]
    return check_samples(times.ravel(), failed.ravel(), sample, shape)


def refuse_tracers(verb: str, *arguments: Any) -> None:
    if is_traced(arguments):
        raise ValueError(f"{verb} needs concrete data: call it outside jit, vmap and grad")


def check_samples(
    times: np.ndarray, failed: np.ndarray | None, sample: np.ndarray, shape: tuple[int, ...]
) -> ExponentialCheck:
    """Many samples of any sizes at once. `sample` is each time's flat index into `shape`."""
    with np.errstate(all="ignore"):
        likelihood = _Profile(times, failed, sample, int(np.prod(shape)))
        shapes, ratio = likelihood.maximise()
        corrected = ratio / (1 + _BARTLETT / (likelihood.failures - 1))
        # The tail of χ² on one degree of freedom, without the wait for SciPy to load.
        p_value = np.vectorize(math.erfc, [float])(np.sqrt(corrected / 2))
    enough = likelihood.failures >= FEWEST_FAILURES
    return ExponentialCheck(
        *(np.where(enough, each, np.nan).reshape(shape)[()] for each in (shapes, p_value))
    )


class _Profile:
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
