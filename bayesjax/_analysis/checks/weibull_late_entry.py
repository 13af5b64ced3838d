"""Fit a Weibull law to each of many samples whose units entered late."""

import numpy as np

from .weibull_fit import FEWEST_FAILURES, WeibullFit

# With late entry the best shape can be 0, so the search is by bisection within these.
_LEAST_SHAPE, _GREATEST_SHAPE = 1e-3, 1e5
_HALVINGS = 26


def fit_with_late_entry(
    times: np.ndarray, failed: np.ndarray, entries: np.ndarray, sample: np.ndarray, count: int
) -> WeibullFit:
    """As `fit_weibull`. A unit's cumulative hazard is proportional to timeᵏ − entryᵏ."""
    seen = times > entries
    times, failed, entries, sample = (each[seen] for each in (times, failed, entries, sample))
    longest = np.zeros(count)
    np.maximum.at(longest, sample, times)
    logs, spans = np.log(times / longest[sample]), np.minimum(np.log(times / entries), 1e10)
    failures = np.bincount(sample, failed, count)
    mean_log = np.bincount(sample, failed * logs, count) / failures

    def height_and_slope(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the log likelihood for each failure, with the scale maximised out. It is concave."""
        powers, kept = np.exp(shape[sample] * logs), -np.expm1(-shape[sample] * spans)
        mass = np.bincount(sample, powers * kept, count)
        moment = np.bincount(sample, powers * (logs * kept + spans * (1 - kept)), count)
        return np.log(shape / mass) + shape * mean_log, 1 / shape + mean_log - moment / mass

    low, high = np.full(count, _LEAST_SHAPE), np.full(count, _GREATEST_SHAPE)
    for _ in range(_HALVINGS):
        shape = np.sqrt(low * high)
        height, slope = height_and_slope(shape)
        low, high = np.where(slope > 0, shape, low), np.where(slope > 0, high, shape)
    ratio = 2 * failures * np.maximum(height - height_and_slope(np.ones(count))[0], 0)
    known = np.where(failures >= FEWEST_FAILURES, 1.0, np.nan)
    return WeibullFit(failures, shape * known, ratio * known)
