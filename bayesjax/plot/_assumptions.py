"""Raw observations against the model that was fitted to them."""

from collections.abc import Sequence

import numpy as np

from .._models.means.t_tests.two_samples import TwoSampleT
from .._numerics.types import ArrayLike
from ._axes import GROUPS, Axes, legend, literal, prepared
from ._observations import thinned


def spreads(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    groups: Sequence[str] = GROUPS,
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each group's empirical distribution, with the t-test's normal fit of one variance dashed.

    Args:
        x1: The observations of group 1.
        x2: Those of group 2.
        groups: The groups' names, for the labels.
        unit: That in which durations are read, such as "hours".
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.spreads([1, 9, 4, 16, 12], [5, 6, 5, 7, 6])
    """
    from scipy.special import ndtr

    samples = []
    for name, x in TwoSampleT.raw_data.observed(x1, x2, unit=unit).samples.items():
        if x.size > x.shape[-1]:
            raise ValueError(f"{name} must be one list of observations, but has shape {x.shape}")
        samples.append(np.sort(np.asarray(x, float), axis=None))
    both = np.concatenate(samples)
    squares = sum(len(x) * x.var() for x in samples)
    if not squares > 0:
        raise ValueError("x1 and x2 must not both be constant")
    pooled = np.sqrt(squares / (len(both) - 2))
    values = np.linspace(both.min() - pooled / 2, both.max() + pooled / 2, 200)
    ax = prepared(ax)
    for name, x in zip(groups, samples, strict=True):
        shown = thinned(len(x))
        steps = [values[0], *x[shown], values[-1]], [0, *(shown + 1) / len(x), 1]
        colour = ax.step(*steps, where="post", label=literal(name))[0].get_color()
        ax.plot(values, ndtr((values - x.mean()) / pooled), "--", color=colour, linewidth=1)
    ax.set(xlabel=unit or "value", ylabel="share at or below")
    legend(ax, title="dashed: fit with one variance")
    return ax
