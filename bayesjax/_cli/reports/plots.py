"""The panels that --plot draws for one data set."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import plot, priors
from ...plot._grids import width_name
from ..arguments.inputs import Input
from ..arguments.question import Question
from .output import plot_file

if TYPE_CHECKING:
    from ..._tables.reading import Reading

Panel = Callable[..., Any]


def draw(path: Path, panels: list[Panel]) -> None:
    if not panels:
        raise ValueError("--plot has nothing to draw for this model and prior")
    with plot_file(path, len(panels)) as axes:
        for panel, ax in zip(panels, axes, strict=True):
            panel(ax=ax)


def criterion_panel(given: Input, question: Question, threshold: float) -> Panel:
    return functools.partial(
        plot.criterion, given.data, question.null, threshold=threshold, groups=given.groups
    )


def prior_panel(given: Input, question: Question, **settings: Any) -> Panel:
    asked = (given.data, question.null, question.alternative, question.prior)
    return functools.partial(plot.prior_sensitivity, *asked, **settings)


def panels_of_test(given: Input, question: Question, threshold: float | None) -> list[Panel]:
    """Whichever pictures exist for these data. `threshold` is None if d does not."""
    panels = [] if threshold is None else [criterion_panel(given, question, threshold)]
    prior = question.prior_for(given.data)
    if prior is not None and not isinstance(prior, priors.Discrete):
        asked = (given.data, question.null, prior)
        panels.append(functools.partial(plot.prior_and_posterior, *asked, groups=given.groups))
        if width_name(prior):
            panels.append(prior_panel(given, question))
    if given.reading:
        drawn = [_CHECK_PANELS[x] for x in given.data.raw_data.checks if x in _CHECK_PANELS]
        panels += [functools.partial(each, given.reading, given.groups) for each in drawn]
    return panels


def _survival(reading: "Reading", groups: list[str], ax: Any) -> None:
    for name, (times, failed) in reading.samples().items():
        plot.kaplan_meier(times, failed, label=name, ax=ax)


def _spreads(reading: "Reading", groups: list[str], ax: Any) -> None:
    plot.spreads(*(values for values, _ in reading.samples().values()), groups=groups, ax=ax)


#: The picture that goes with each check that a model may declare.
_CHECK_PANELS: dict[object, Panel] = {"exponential": _survival, "equal_variances": _spreads}
