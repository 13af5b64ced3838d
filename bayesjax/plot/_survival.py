"""Survival curves with limits that assume no law."""

from .._analysis.lifetimes.survival_curve import SurvivalCurve
from .._engine.checks import FRACTION
from .._numerics.types import ArrayLike
from ._axes import Axes, legend, literal, prepared
from ._observations import one_group, thinned


def survival(
    x: ArrayLike,
    event: ArrayLike | None = None,
    *,
    entry: ArrayLike | None = None,
    level: float = 0.95,
    label: str = "lifetimes",
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One group's Kaplan–Meier curve, with a band of limits that assume no law.

    Call it again on the same Axes for each further group.

    Args:
        x: The lifetimes.
        event: 1 for a failure and 0 for a censored time.
        entry: The age at which each unit came under observation, if that was late.
        level: The band's confidence at each age.
        label: The group's name in the legend.
        unit: That in which durations are read, such as "hours".
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.survival([3, 5, 8], event=[1, 1, 0])
    """
    group = one_group(x, event, entry, unit)
    curve = SurvivalCurve.of(group, float(FRACTION.accept("level", level)))
    shown, ax = thinned(len(curve.times)), prepared(ax)
    times = curve.times[shown].clip(group.entry.min())
    share, lower, upper = curve.shares[:, shown]
    colour = ax.step(times, share, where="post", label=literal(label))[0].get_color()
    ax.fill_between(times, lower, upper, step="post", color=colour, alpha=0.15, linewidth=0)
    ax.set(xlabel=unit or "time", ylabel="share surviving", ylim=(-0.02, 1.03))
    legend(ax, title=f"Kaplan–Meier, with {100 * level:g}% limits")
    return ax
