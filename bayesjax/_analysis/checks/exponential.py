"""Check that lifetimes are exponential, against Weibull laws of any shape."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from ..._engine.labels.matching import with_index
from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged
from ..._numerics.types import ArrayLike, Real
from ..samples import observed_lifetimes
from .base import ModelCheck, chi_squared_tail, refuse_tracers
from .weibull_fit import BARTLETT, FEWEST_FAILURES, fit_weibull
from .weibull_late_entry import fit_with_late_entry


class ExponentialCheck(ModelCheck):
    """The Weibull shape that fits best. It is 1 for exponential lifetimes, and above 1 for wear."""

    shape: Real
    p_value: Real
    columns = ("shape", "p_value", "contradicted")
    key = "exponential_check"
    by_group = True
    tabulated = ("shape",)

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        shapes = (f"{name} (Weibull shape {x['shape']:.3g})" for name, x in contradicted.items())
        return f"the lifetimes are not exponential in {' and '.join(shapes)}"

    def report(self) -> str:
        if np.isnan(self.shape):
            return f"Not checked: there are fewer than {FEWEST_FAILURES} failures."
        trend = "rises" if self.shape > 1 else "falls"
        verdict = f"not exponential, as the hazard {trend} with age"
        return (
            f"Weibull shape {self.shape:.3g} (p = {self.p_value:.2g}):"
            f" {verdict if self.contradicted else 'no clear departure from the exponential'}."
        )


def check_exponential(
    x: ArrayLike,
    event: ArrayLike | None = None,
    *,
    entry: ArrayLike | None = None,
    unit: str | None = None,
) -> ExponentialCheck:
    """Fit a Weibull law by maximum likelihood, and test whether its shape is 1.

    The test is the likelihood ratio's, with a Bartlett correction for few failures. Times of zero,
    which have no Weibull likelihood, are left out. With fewer than three failures the result is
    NaN. It runs in NumPy, and cannot be traced.

    Args:
        x: The lifetimes, on the last axis.
        event: 1 for a failure and 0 for a censored time.
        entry: The age at which each unit came under observation, if that was late.
        unit: That in which durations are read, such as "hours".

    Returns:
        The shape, and the p-value of a shape of 1.

    >>> import bayesjax as bj
    >>> print(bj.check_exponential([96, 99, 100, 103, 104, 108]))
    Weibull shape 27.9 (p = 6.8e-07): not exponential, as the hazard rises with age.
    """
    refuse_tracers("check_exponential", x, event, entry)
    sample, shape, index = observed_lifetimes(x, event, entry, unit)
    return with_index(_check(sample, shape), index)


def check_groups(
    samples: Sequence[Ragged], summaries: Sequence[Summary]
) -> ExponentialCheck | None:
    """The check as a model declares it. It needs the lifetimes themselves."""
    with ThreadPoolExecutor() as pool:  # NumPy releases the GIL for most of a fit.
        each = list(pool.map(lambda sample: _check(sample, (sample.count,)), samples))
    return jax.tree.map(lambda *parts: np.stack(parts, -1), *each) if each else None


def _check(sample: Ragged, shape: tuple[int, ...]) -> ExponentialCheck:
    """Many data sets of any sizes at once, with the results in this shape."""
    times = sample["x"]
    failed = sample.get("event", np.broadcast_to(1.0, times.shape))
    with np.errstate(all="ignore"):
        if "entry" in sample:
            fit = fit_with_late_entry(times, failed, sample["entry"], sample.owner, sample.count)
        else:
            fit = fit_weibull(times, failed, sample.owner, sample.count)
        p_value = chi_squared_tail(fit.ratio / (1 + BARTLETT / (fit.failures - 1)))
    return ExponentialCheck(fit.shape.reshape(shape)[()], p_value.reshape(shape)[()])
