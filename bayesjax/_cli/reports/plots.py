"""The panels that --plot draws for one data set."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ... import plot, priors
from ..._analysis.checks.weibull_law import Group
from ...plot._axes import GUIDE, Axes, legend, literal
from ...plot._grids import width_name
from ..analyses.records import ResultRecord
from ..analyses.verbs import Settings
from ..arguments.inputs import Input
from ..arguments.question import Question
from .output import plot_file
from .tables import cell_labels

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


def panels_of_test(
    given: Input, question: Question, found: ResultRecord, settings: Settings
) -> list[Panel]:
    """Whichever pictures exist for these data."""
    panels = [criterion_panel(given, question, settings.threshold)] if found["compatible"] else []
    prior = question.prior_for(given.data)
    if prior is not None and not isinstance(prior, priors.Discrete):
        asked = (given.data, question.null, prior)
        groups = given.groups if len(given.groups) <= 2 else []
        panels.append(functools.partial(plot.prior_and_posterior, *asked, groups=groups))
        if width_name(prior):
            panels.append(prior_panel(given, question))
    if prior is not None and (given.strata or "heterogeneity" in given.data.analyses):
        each = given.unpooled
        names = [name for name in each.levels or each.groups if name not in each.skipped]
        forest = functools.partial(
            plot.forest, given.data, names, level=settings.level, prior=prior
        )
        panels.insert(0, forest)
    if given.reading and given.data.has("raw_data"):
        if given.data.life_law:
            panels += _lifetime_panels(given, settings.level)
        elif "equal_variances" in given.data.raw_data.checks and len(given.groups) == 2:
            samples = [values for values, _ in given.reading.samples().values()]
            panels.append(functools.partial(plot.spreads, *samples, groups=given.groups))
    if "pairs" in found:
        panels.append(functools.partial(_pairs, found["pairs"]))
    tables = (each for each in found["data"].values() if np.ndim(each) == 2)
    return panels + [
        functools.partial(_shares, table, *cell_labels(given, table)) for table in tables
    ]


def _lifetime_panels(given: Input, level: float) -> list[Panel]:
    assert given.reading is not None
    groups = dict(zip(given.labels, map(Group.of, given.reading.as_modelled), strict=True))

    def with_bands(ax: Axes) -> None:
        for name, (x, event, entry) in groups.items():
            plot.survival(x, event, entry=entry, level=level, label=name, ax=ax)

    def each_group(picture: Panel, names: Iterable[str], ax: Axes) -> None:
        for name in names:
            picture(groups[name].x, groups[name].event, label=name, ax=ax)

    panels: list[Panel] = [with_bands]
    if any(group.entry.any() for group in groups.values()):
        return panels  # The other two take every unit as at risk from the start.
    if failing := [name for name, group in groups.items() if (group.event * group.x).any()]:
        panels.append(functools.partial(each_group, plot.weibull_probability, failing))
    if given.data.life_law == "exponential":
        panels.append(functools.partial(each_group, plot.kaplan_meier, groups))
    return panels


def _pairs(pairs: list[ResultRecord], ax: Axes) -> None:
    """Each pair's difference, or else its ratio, with limits."""
    key = "mean_difference" if any("mean_difference" in each for each in pairs) else "estimate"
    pairs, ratio = [each for each in pairs if key in each], key == "estimate"
    value, lower, upper = ([x[key][end] for x in pairs] for end in ("value", "lower", "upper"))
    ax.hlines(range(len(pairs)), lower, upper)
    ax.plot(value, range(len(pairs)), "s")
    ax.axvline(int(ratio), **GUIDE)
    form = "{second} / {first}" if ratio else "{first} − {second}"
    ax.set_yticks(range(len(pairs)), [literal(form.format_map(each)) for each in pairs])
    ax.set(xlabel="estimate and limits", xscale="log" if ratio else "linear")
    ax.invert_yaxis()


def _shares(table: list[list[float]], rows: list[str], columns: list[str], ax: Axes) -> None:
    shares = table / np.maximum(np.sum(table, 1, keepdims=True), 1e-300)
    for name, share, end in zip(columns, shares.T, shares.cumsum(1).T, strict=True):
        ax.barh(list(map(literal, rows)), share, left=end - share, label=literal(name))
    ax.set_xlabel("share of the row")
    ax.invert_yaxis()
    legend(ax)
