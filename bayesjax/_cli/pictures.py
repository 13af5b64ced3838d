"""The panels that --plot draws for one data set."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import plot, priors
from .._tables.forms import form_of
from ..plot._grids import width_name
from .inputs import Input
from .output import plot_file
from .question import Question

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
    samples = given.reading.samples() if given.reading else {}
    if samples and form_of(question.model).takes("event"):
        panels.append(functools.partial(_survival, samples))
    elif len(samples) == 2 and "sd" in given.summaries and not given.paired:
        values = [values for values, _ in samples.values()]
        panels.append(functools.partial(plot.spreads, *values, groups=given.groups))
    return panels


def _survival(samples: dict[str, Any], ax: Any) -> None:
    for name, (times, failed) in samples.items():
        plot.kaplan_meier(times, failed, label=name, ax=ax)
