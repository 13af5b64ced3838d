"""Raw observations against the model that was fitted to them."""

from collections.abc import Sequence

import numpy as np

from .._models.lifetimes.exponential import ExponentialRate
from .._models.means.t_tests import TwoSampleT
from .._numerics.types import ArrayLike
from ._axes import GROUPS, Axes, legend, literal, prepared

# More steps than this cannot be told apart in a picture.
_MOST_STEPS = 2000


def kaplan_meier(
    x: ArrayLike,
    event: ArrayLike | None = None,
    *,
    label: str = "lifetimes",
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One group's Kaplan–Meier curve, with the fitted exponential dashed and censored times ticked.

    Call it again on the same Axes for each further group.

    Args:
        x: The lifetimes.
        event: 1 for a failure and 0 for a censored time.
        label: The group's name in the legend.
        unit: That in which durations are read, such as "hours".
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.kaplan_meier([3, 5, 8], event=[1, 1, 0])
    """
    columns = _one_data_set(ExponentialRate.raw_data.observed(x, event, unit=unit).samples)
    failed = columns.get("event")
    fit = ExponentialRate.from_samples(columns["x"], event=failed)
    times, place, leaving = np.unique(columns["x"], return_inverse=True, return_counts=True)
    failures = np.bincount(place, failed)
    survival = np.cumprod(1 - failures / np.cumsum(leaving[::-1])[::-1])
    shown = _thinned(len(times))
    ax = prepared(ax)
    steps = np.append(0, times[shown]), np.append(1, survival[shown])
    colour = ax.step(*steps, where="post", label=literal(label))[0].get_color()
    censored = shown[(leaving > failures)[shown]]
    ax.plot(times[censored], survival[censored], "|", color=colour)
    ages = np.linspace(0, times[-1], 200)
    ax.plot(ages, np.exp(-ages * float(fit.events / fit.time)), "--", color=colour, linewidth=1)
    ax.set(xlabel=unit or "time", ylabel="share surviving", ylim=(-0.02, 1.03))
    legend(ax, title="dashed: exponential fit")
    return ax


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

    columns = _one_data_set(TwoSampleT.raw_data.observed(x1, x2, unit=unit).samples)
    samples = list(map(np.sort, columns.values()))
    both = np.concatenate(samples)
    squares = sum(len(x) * x.var() for x in samples)
    if not squares > 0:
        raise ValueError("x1 and x2 must not both be constant")
    pooled = np.sqrt(squares / (len(both) - 2))
    values = np.linspace(both.min() - pooled / 2, both.max() + pooled / 2, 200)
    ax = prepared(ax)
    for name, x in zip(groups, samples, strict=True):
        shown = _thinned(len(x))
        steps = [values[0], *x[shown], values[-1]], [0, *(shown + 1) / len(x), 1]
        colour = ax.step(*steps, where="post", label=literal(name))[0].get_color()
        ax.plot(values, ndtr((values - x.mean()) / pooled), "--", color=colour, linewidth=1)
    ax.set(xlabel=unit or "value", ylabel="share at or below")
    legend(ax, title="dashed: fit with one variance")
    return ax


def _one_data_set(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    for name, x in columns.items():
        if x.size > x.shape[-1]:
            raise ValueError(f"{name} must be one list of observations, but has shape {x.shape}")
    return {name: np.asarray(x, float).ravel() for name, x in columns.items()}


def _thinned(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_STEPS)).round().astype(int)
