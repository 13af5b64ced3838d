"""The pictures of an analysis."""

import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from ... import plot
from ..._analysis.checks.weibull_law import Group
from ..._analysis.conclusions.claims import estimate_to_quote
from ..._analysis.conclusions.conclusion import answers_in, trusted
from ..._analysis.findings.inputs import Input
from ..._analysis.findings.questions import Question
from ..._analysis.findings.records import Findings, ResultRecord
from ..._analysis.grids import width_name
from ..._domains import is_positive
from ..._models.reporting import Names
from ...plot._axes import GUIDE, Axes, legend, literal, plain_log_scale, prepared
from ...priors._base import PriorLike
from ...priors._conversion import as_prior
from ...priors._mixture import is_discrete
from ..figures import Panel

_MOST_INTERVALS = 30


def criterion_panel(given: Input, question: Question, threshold: float) -> Panel:
    return functools.partial(
        plot.criterion, given.data, question.null, threshold=threshold, groups=given.groups
    )


def prior_panel(given: Input, question: Question, parameter: str | None = None) -> Panel:
    asked = (given.data, question.null, question.alternative, question.prior)
    return functools.partial(plot.prior_sensitivity, *asked, parameter=parameter)


def of_one(findings: Findings) -> list[Panel]:
    """The evidence is drawn under the model that the conclusion comes from."""
    given, (record,), level = findings.given, findings.records, findings.settings.level
    steps = answers_in(record)
    source = steps[0].findings if steps and steps[0].whole else findings
    panels = _of_observations(given, level) + _of_evidence(source)
    if "pairs" in record and not steps:
        ratio = not any("mean_difference" in each for each in record["pairs"])
        names = "{second} / {first}" if ratio else "{first} − {second}"
        pairs = {names.format_map(each): each for each in record["pairs"]}
        panels.append(
            functools.partial(_intervals, pairs, "estimate and limits", ratio, int(ratio))
        )
    tables = (each for each in record["data"].values() if np.ndim(each) == 2)
    return panels + [functools.partial(_shares, table, given.names) for table in tables]


def _of_evidence(findings: Findings) -> list[Panel]:
    given, question, settings = findings.given, findings.question, findings.settings
    (record,) = findings.records
    panels: list[Panel] = []
    prior, key = question.prior_for(given.data), estimate_to_quote(record)
    reference = key == "estimate" and given.data.has_reference_prior()
    used = None if reference else question.prior_for_estimate(given.data)
    if prior is not None and (given.strata or "heterogeneity" in given.data.analyses):
        each = given.unpooled
        names = [name for name in each.levels or each.groups if name not in each.skipped]
        forest = functools.partial(plot.forest, given.data, names, level=settings.level)
        panels.append(functools.partial(forest, prior=used))
    if key and not record[key]["classical"] and _has_density(given, used):
        groups = given.groups if len(given.groups) <= 2 else []
        asked = given.data, settings.level, used, settings.side
        panels.append(functools.partial(plot.estimate, *asked, null=question.null, groups=groups))
    if record["compatible"]:
        panels.append(criterion_panel(given, question, settings.threshold))
    if prior is not None and _has_density(given, prior) and width_name(prior):
        panels.append(prior_panel(given, question))
    return panels


def _has_density(given: Input, prior: PriorLike | None) -> bool:
    if prior is None:
        return not given.data.parameter.domain.whole_numbers
    return not is_discrete(as_prior(prior))


def _of_observations(given: Input, level: float) -> list[Panel]:
    if not given.samples:
        return []
    unit = given.names.quantity and literal(given.names.quantity)
    if "equal_variances" in given.data.raw_data.checks and len(given.groups) == 2:
        samples = [each["x"] for each in given.samples]
        return [functools.partial(plot.spreads, *samples, groups=given.groups)]
    if not given.data.life_law:
        return []
    groups = dict(zip(given.labels, map(Group.of, given.samples), strict=True))

    def with_bands(ax: Axes) -> None:
        for name, (x, event, entry) in groups.items():
            plot.survival(x, event, entry=entry, level=level, label=name, ax=ax)
        ax.set_xlabel(unit or "time")

    def each_group(picture: Panel, names: Iterable[str], ax: Axes) -> None:
        for name in names:
            picture(groups[name].x, groups[name].event, label=name, ax=ax)
        ax.set_xlabel(unit or "time")

    panels: list[Panel] = [with_bands]
    if any(group.entry.any() for group in groups.values()):
        return panels  # The other two take every unit as at risk from the start.
    if failing := [name for name, group in groups.items() if (group.event * group.x).any()]:
        panels.append(functools.partial(each_group, plot.weibull_probability, failing))
    if given.data.life_law == "exponential":
        panels.append(functools.partial(each_group, plot.kaplan_meier, groups))
    return panels


def of_many(findings: Findings) -> list[Panel]:
    """Only the levels that do not contradict the model are drawn."""
    given = findings.given
    kept = [x for x in findings.records if any(f is findings for f, _ in trusted(findings, x))]
    rows = {each["level"]: each for each in kept if estimate_to_quote(each)}
    if 0 < len(rows) <= _MOST_INTERVALS:
        parameter = given.data.parameter
        meaning, marked = given.meaning(), parameter.no_effect
        rows = {name: {"estimate": x[str(estimate_to_quote(x))]} for name, x in rows.items()}
        ratio = is_positive(parameter.domain.bounds)
        return [functools.partial(_intervals, rows, literal(meaning), ratio, marked)]
    if logs := [each["bayes_factor"]["log_bf10"] for each in kept if each["bayes_factor"]]:
        return [functools.partial(_factors, logs)]
    return []


def _intervals(
    rows: dict[str, ResultRecord], label: str, ratio: bool, marked: float | None, ax: Axes
) -> None:
    """Each row's difference, or else its estimate, with limits."""
    found = {name: x.get("mean_difference") or x.get("estimate") for name, x in rows.items()}
    drawn = {name: each for name, each in found.items() if each}
    value, lower, upper = ([x[end] for x in drawn.values()] for end in ("value", "lower", "upper"))
    places = range(len(drawn))
    prepared(ax).plot(value, places, "s")
    ax.plot([*lower, *upper], [*places, *places], linestyle="none")  # The axis must reach them.
    if marked is not None:
        ax.axvline(marked, **GUIDE)
    if ratio:
        plain_log_scale(ax, "x")
    # A one-sided region runs to the edge.
    edges = ax.get_xlim()
    ax.hlines(places, np.clip(lower, *edges), np.clip(upper, *edges))
    ax.set_xlim(edges)
    ax.set_yticks(places, list(map(literal, drawn)))
    ax.set(xlabel=label, ylim=(len(drawn) - 0.5, -0.5))


def _factors(logs: Sequence[float], ax: Axes) -> None:
    prepared(ax).hist(np.clip(np.divide(logs, math.log(10)), -6, 6), 60)
    ax.axvline(0, **GUIDE)
    ax.set(xlabel="log₁₀ BF10, cut off at ±6", ylabel="data sets")


def _shares(table: list[list[float]], names: Names, ax: Axes) -> None:
    shares = table / np.maximum(np.sum(table, 1, keepdims=True), 1e-300)
    for name, share, end in zip(names.categories, shares.T, shares.cumsum(1).T, strict=True):
        ax.barh(list(map(literal, names.groups)), share, left=end - share, label=literal(name))
    prepared(ax).set_xlabel("share of the row")
    ax.invert_yaxis()
    legend(ax)
