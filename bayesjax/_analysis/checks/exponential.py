"""Check that lifetimes are exponential, against Weibull laws of any shape."""

import math
from typing import Any

import numpy as np

from ..._engine.checks import NON_NEGATIVE
from ..._models.samples import indicators, observations, paired
from ..._numerics.types import Real
from .base import ModelCheck, refuse_tracers
from .weibull_fit import FEWEST_FAILURES, fit_weibull

# With r failures the likelihood ratio statistic has mean about 1 + 1.8/(r − 1), by simulation.
_BARTLETT = 1.8


class ExponentialCheck(ModelCheck):
    """The Weibull shape that fits best. It is 1 for exponential lifetimes, and above 1 for wear."""

    shape: Real
    p_value: Real
    columns = ("shape", "p_value", "contradicted")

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


def check_samples(
    times: np.ndarray, failed: np.ndarray | None, sample: np.ndarray, shape: tuple[int, ...]
) -> ExponentialCheck:
    """Many samples of any sizes at once. `sample` is each time's flat index into `shape`."""
    with np.errstate(all="ignore"):
        fit = fit_weibull(times, failed, sample, math.prod(shape))
        corrected = fit.ratio / (1 + _BARTLETT / (fit.failures - 1))
        # The tail of χ² on one degree of freedom, without the wait for SciPy to load.
        p_value = np.vectorize(math.erfc, [float])(np.sqrt(corrected / 2))
    return ExponentialCheck(fit.shape.reshape(shape)[()], p_value.reshape(shape)[()])
