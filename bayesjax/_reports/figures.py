"""Several pictures in one figure."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from .._wording import option_name
from .files import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: It draws on the Axes that it is given as `ax`.
Panel: TypeAlias = Callable[..., object]

PLOT_FORMATS = (".png", ".svg", ".pdf")


def figure(panels: Sequence[Panel]) -> "Figure":
    """Two abreast. pyplot is left out, so nothing is shown or kept."""
    from ..plot._axes import require_matplotlib

    require_matplotlib()
    from matplotlib.figure import Figure

    if not panels:
        raise ValueError(f"{option_name('plot')} has nothing to draw for this model and prior")
    across, down = min(len(panels), 2), (len(panels) + 1) // 2
    drawn = Figure(figsize=(5.6 * across, 4 * down), layout="constrained")
    for index, panel in enumerate(panels):
        panel(ax=drawn.add_subplot(down, across, index + 1))
    return drawn


def draw(path: Path, panels: Sequence[Panel]) -> None:
    drawn = figure(panels)
    with whole_file(path) as draft:
        drawn.savefig(draft, dpi=130)
