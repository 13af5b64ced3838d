"""What all the pictures share."""

import importlib.util
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = object  # matplotlib is an extra, and may be missing.

GROUPS = ("group 1", "group 2")


class _LineStyle(TypedDict):
    color: str
    linewidth: float
    linestyle: str
    zorder: int


#: For lines that mark a threshold or the null.
GUIDE = _LineStyle(color="0.45", linewidth=0.8, linestyle="--", zorder=1)


def require_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise ModuleNotFoundError(
            'plots need matplotlib: run pip install ".[plot]" in a clone of bayesjax',
            name="matplotlib",
        )


def prepared(ax: Axes | None) -> Axes:
    """The Axes given, or those of a new pyplot figure, in the package's style."""
    if ax is None:
        require_matplotlib()
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(
    ax: Axes, loc: Literal["upper center", "upper right"] | None = None, title: str | None = None
) -> None:
    ax.legend(framealpha=0.9, edgecolor="none", loc=loc, title=title)


def literal(label: object) -> str:
    """A user's label as text: matplotlib reads $…$ as mathematics, and hides a leading _."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(label))
    return (" " * text.startswith("_") + text).replace("$", r"\$")


def plain_log_scale(ax: Axes, which: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, with ticks that read 0.5, 1, 2 and not as powers."""
    from matplotlib import ticker

    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    low, high = axis.get_view_interval()
    if high < 3 * low:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif high < 500 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def mark_level(ax: Axes, level: float, label: str) -> None:
    """A horizontal guide with its label at the right."""
    ax.axhline(level, **GUIDE)
    coordinates = ax.get_yaxis_transform(), "offset points"
    ax.annotate(label, (1, level), (0, 2), *coordinates, ha="right", fontsize="small", color="0.3")
