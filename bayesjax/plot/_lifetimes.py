"""Lifetimes against the laws that were fitted to them."""

from typing import TYPE_CHECKING

import numpy as np

from .._analysis.checks.weibull_fit import FEWEST_FAILURES, fit_weibull
from .._analysis.lifetimes.survival_curve import LifeTable
from .._inference.estimates import estimate
from .._models.lifetimes.exponential import ExponentialRate
from .._models.lifetimes.weibull.one_sample import WeibullReliability
from .._numerics.types import ArrayLike
from ._axes import Axes, legend, literal, plain_log_scale, prepared
from ._observations import one_group, thinned

if TYPE_CHECKING:
    from matplotlib.typing import ColorType

_BAND_AGES = 24
_PERCENTS = (0.001, 0.01, 0.1, 1, 2, 5, 10, 20, 30, 50, 70, 90, 99)


def _draw_steps(ax: Axes, table: LifeTable, label: str, unit: str | None) -> "ColorType":
    """The Kaplan–Meier curve, with censored times ticked. It returns the curve's colour."""
    shown, survival = thinned(len(table.times)), table.survival
    steps = np.append(0, table.times[shown]), np.append(1, survival[shown])
    colour = ax.step(*steps, where="post", label=literal(label))[0].get_color()
    censored = shown[table.censored[shown] > 0]
    ax.plot(table.times[censored], survival[censored], "|", color=colour)
    ax.set(xlabel=unit or "time", ylabel="share surviving", ylim=(-0.02, 1.03))
    return colour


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
    group = one_group(x, event, None, unit)
    table = LifeTable.of(group)
    fit = ExponentialRate.from_samples(group.x, event=group.event)
    ax = prepared(ax)
    colour, ages = _draw_steps(ax, table, label, unit), np.linspace(0, table.times[-1], 200)
    ax.plot(ages, np.exp(-ages * float(fit.events / fit.time)), "--", color=colour, linewidth=1)
    legend(ax, title="dashed: exponential fit")
    return ax


def weibull_survival(
    x: ArrayLike,
    event: ArrayLike | None = None,
    *,
    level: float = 0.95,
    label: str = "lifetimes",
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One group's Kaplan–Meier curve, with the Weibull estimate dashed and its limits as a band.

    At each age they are those of `WeibullReliability`. Call it again on the same Axes for each
    further group.

    Args:
        x: The lifetimes.
        event: 1 for a failure and 0 for a censored time.
        level: The band's posterior probability at each age.
        label: The group's name in the legend.
        unit: That in which durations are read, such as "hours".
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.weibull_survival([62, 70, 75, 81, 84, 90, 97])
    """
    from scipy.interpolate import CubicSpline

    group = one_group(x, event, None, unit)
    table = LifeTable.of(group)
    # Limits are costly, so they are found at a few ages, which crowd where the failures are.
    longest = table.times[-1]
    data = WeibullReliability.from_samples(group.x, event=group.event, age=1)
    failed = np.quantile(np.log(table.times[table.failures > 0]), np.linspace(0, 1, 4))
    ends = np.unique([min(np.log(longest / 400), failed[0] - 1), *failed, np.log(longest)])
    knots = np.interp(np.linspace(0, 1, _BAND_AGES), np.linspace(0, 1, len(ends)), ends)
    found = estimate(data.replace(age=np.exp(knots)), level)
    # On Weibull paper all three are nearly straight. Chances that round to 0 or 1 are off it.
    ages, lines = np.linspace(longest / 400, longest, 400), []
    for chances in (found.value, found.lower, found.upper):
        inside = (chances > 0) & (chances < 1 - 1e-12)
        spline = CubicSpline(knots[inside], np.log(-np.log(chances[inside])), bc_type="natural")
        log_ages = np.clip(np.log(ages), *knots[inside][[0, -1]])
        lines.append(np.exp(-np.exp(spline(log_ages))))
    ax = prepared(ax)
    colour = _draw_steps(ax, table, label, unit)
    ax.plot(ages, lines[0], "--", color=colour, linewidth=1)
    ax.fill_between(ages, *lines[1:], color=colour, alpha=0.15, linewidth=0)
    legend(ax, title=f"dashed: Weibull, with {100 * level:g}% limits")
    return ax


def weibull_probability(
    x: ArrayLike,
    event: ArrayLike | None = None,
    *,
    label: str = "lifetimes",
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One group's failures on Weibull paper, with the line of greatest likelihood.

    Weibull lifetimes lie on a straight line whose slope is the shape. A failure is drawn halfway up
    its Kaplan–Meier step, which allows for censoring. With fewer than three failures there is no
    line. Call it again on the same Axes for each further group.

    Args:
        x: The lifetimes.
        event: 1 for a failure and 0 for a censored time.
        label: The group's name in the legend.
        unit: That in which durations are read, such as "hours".
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes. A share F is drawn at the height log(−log(1 − F)).

    >>> import bayesjax as bj
    >>> ax = bj.plot.weibull_probability([62, 70, 75, 81, 84, 90, 97])
    """
    group = one_group(x, event, None, unit)
    table = LifeTable.of(group)
    (places,) = np.nonzero((table.failures > 0) & (table.times > 0))
    if not len(places):
        raise ValueError("x must hold a failure after time 0, to be drawn on Weibull paper")
    places, survival = places[thinned(len(places))], np.append(1, table.survival)
    times, middles = table.times[places], (survival[places] + survival[places + 1]) / 2
    with np.errstate(all="ignore"):
        (failures,), (shape,), _ = fit_weibull(group.x, group.event, np.zeros(len(group.x), int), 1)
    fitted = failures >= FEWEST_FAILURES and np.isfinite(shape)
    ax = prepared(ax)
    name = literal(label) + f" (shape {shape:.3g})" * bool(fitted)
    (points,) = ax.plot(times, np.log(-np.log(middles)), "o", markersize=4, label=name)
    if fitted:
        longest, ends = table.times[-1], times[[0, -1]]
        log_rate = np.log(failures / np.sum((group.x / longest) ** shape))
        ax.plot(ends, log_rate + shape * np.log(ends / longest), "--", color=points.get_color())
    _as_weibull_paper(ax)
    ax.set(xlabel=unit or "time", ylabel="share failed")
    legend(ax, title="dashed: Weibull fit")
    return ax


def _as_weibull_paper(ax: Axes) -> None:
    from matplotlib import ticker

    plain_log_scale(ax, "x")
    heights = np.log(-np.log1p(-np.divide(_PERCENTS, 100)))
    ax.yaxis.set_major_locator(ticker.FixedLocator(heights.tolist()))
    ax.yaxis.set_major_formatter(ticker.FixedFormatter([f"{each:g}%" for each in _PERCENTS]))
    ax.grid(True, color="0.9")
