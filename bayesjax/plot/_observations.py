"""Raw observations, made ready to draw."""

import numpy as np

from .._analysis.checks.weibull_law import Group
from .._analysis.samples import observed_lifetimes
from .._numerics.types import ArrayLike

# More steps than this cannot be told apart in a picture.
_MOST_STEPS = 2000


def one_group(
    x: ArrayLike, event: ArrayLike | None, entry: ArrayLike | None, unit: str | None
) -> Group:
    sample, shape, _ = observed_lifetimes(x, event, entry, unit)
    if sample.count != 1:
        raise ValueError(f"x must be one list of observations, not a batch of shape {shape}")
    return Group.of(sample)


def thinned(count: int) -> np.ndarray:
    """The indices of as many of `count` steps as are worth drawing."""
    return np.linspace(0, count - 1, min(count, _MOST_STEPS)).round().astype(int)
