"""The tables in the reports of `bayesjax test`."""

import math

import numpy as np

from ..._analysis.lifetimes.summary import LAWS, show_figure
from ..._inference.bayes_factors.odds import show_ratio
from ..analyses.records import ResultRecord, checks_in
from ..arguments.inputs import Input
from ..arguments.question import Question
from .conclusions import remarks
from .printing import print_paragraph, print_table, say, show

Columns = dict[str, list[object]]


def print_data(given: Input, found: ResultRecord) -> None:
    """What was read of one data set."""
    groups, fields = found["groups"], found["data"]
    if groups:
        heading = "pairs of" if given.paired else "group"
        columns = {key: [show(g[key], 7) for g in groups] for key in _statistics(groups[0])}
        if given.reading or len(groups) > 1:
            columns = {heading: [group["name"] for group in groups]} | columns
        print_table(columns, words=[heading])
    elif single := _statistics(fields):
        print_table({key: [show(fields[key], 7)] for key in single})
    for table in (each for each in fields.values() if np.ndim(each) == 2):
        rows, names = cell_labels(given, table)
        cells = dict(zip(names, zip(*table, strict=True), strict=True))
        print_table({"": rows} | cells, words=[""])
    if name := given.data.test_statistic:
        say(f"{name} = {fields[name]:.5g}{' for the differences' * given.paired}")
    say()


def cell_labels(given: Input, table: list[list[float]]) -> tuple[list[str], list[str]]:
    """The names of the rows and the columns of a field with two axes."""
    rows, columns = (
        [f"{side} {at + 1}" for at in range(size)]
        for side, size in zip(("row", "column"), np.shape(table), strict=True)
    )
    if given.reading:
        variables = vars(given.reading)["variables"]
        rows, columns = (list(variables[x.name].cat.categories) for x in given.data.variables)
    return rows, columns


def _statistics(owner: ResultRecord) -> list[str]:
    repeated = "n" if "rows" in owner else None
    return [key for key, x in owner.items() if isinstance(x, float | int) and key != repeated]


def _level_column(given: Input, owners: list[ResultRecord]) -> Columns:
    # The space keeps the user's name for the column apart from the table's own.
    return {f"{given.by} ": [each["level"] for each in owners]} if given.levels else {}


def print_lives(given: Input, found: list[ResultRecord]) -> None:
    rows = [(each, group) for each in found for group in each["groups"] if "life" in group]
    if not rows:
        return
    lives = [group["life"] for _, group in rows]
    names = _level_column(given, [each for each, _ in rows])
    names |= {"group": [group["name"] for _, group in rows]} if len(given.groups) > 1 else {}
    age, level = lives[0]["age"], lives[0]["level"]
    titles = {"mean_life": "mean life", "b10": "B10"}
    titles |= {} if math.isnan(age) else {"reliability": f"reliability at {age:g}"}
    columns = {
        "failures": [life["failures"] for life in lives],
        "time/failures": [life["time_per_failure"] if life["failures"] else None for life in lives],
        **{title: [show_figure(life, name) for life in lives] for name, title in titles.items()},
        "law": [_law(life) for life in lives],
    }
    print_table(names | columns, words=[*names, *titles.values(), "law"])
    remark = f"Limits are {100 * level:g}%. B10 is the age by which 10% have failed."
    if any(life["law"] != LAWS[0] for life in lives):
        remark += " Time/failures is the mean life only if the law is exponential."
    if given.choices.shifted:
        remark += " Ages run from each group's first failure."
    if given.reading and all(x.get("entry", np.zeros(1)).all() for x in given.reading.rows):
        youngest = min(x["entry"].min() for x in given.reading.rows)
        remark += f" No unit was seen before age {youngest:g}, so the law there is assumed."
    print_paragraph(remark)
    say()


def _law(life: ResultRecord) -> str:
    return life["law"] + ("" if math.isnan(life["shape"]) else f", shape {life['shape']:.3g}")


def print_pairs(given: Input, found: list[ResultRecord]) -> None:
    rows = [(each, pair) for each in found for pair in each.get("pairs", ())]
    if not rows:
        return
    pairs, asked = [pair for _, pair in rows], rows[0][0]["pair_question"]
    names = _level_column(given, [each for each, _ in rows])
    names |= {side: [pair[side] for pair in pairs] for side in ("first", "second")}
    columns = names | _of_results(pairs)
    size = (
        "The difference is first − second"
        if "difference" in columns
        else f"The estimate is of {asked['parameter']}"
    )
    allowance = "Nothing allows for the number of pairs."
    if given.data.has("pair_prior_odds01"):
        columns["P(null)"] = _column(pairs, "bayes_factor", "posterior_prob0")
        odds = given.data.pair_prior_odds01()
        allowance = f"Only P(null) allows for the number of pairs, by prior odds of {odds:.3g}."
    print_table(columns, words=names)
    print_paragraph(
        f"Each pair is tested by itself. {size}. BF10 has the prior {asked['prior']}, and p is from"
        f" the {asked['classical_test']}. {allowance}"
    )
    say()


def print_levels(given: Input, question: Question, found: list[ResultRecord]) -> None:
    names = _level_column(given, found)
    columns = names | _of_data(found) | _of_results(found)
    designs = [each.get("design") for each in found]
    if len(set(designs) - {None}) > 1:
        columns["design"] = designs
    columns["conclusion"] = [remarks(each, question) for each in found]
    print_table(columns, words=[*names, "design", "conclusion"])


def _of_data(found: list[ResultRecord]) -> Columns:
    columns: Columns = {}
    for place, first in enumerate(found[0]["groups"]):
        groups = [each["groups"][place] for each in found]
        suffix = f" {first['name']}" if len(found[0]["groups"]) > 1 else ""
        columns |= {key + suffix: [g[key] for g in groups] for key in _statistics(first)}
        for kind in (check.kind for check in checks_in(first)):
            columns |= {k + suffix: [g[kind.key][k] for g in groups] for k in kind.tabulated}
    fields = next(each["data"] for each in found if "data" in each)
    return columns or {key: _column(found, "data", key) for key in _statistics(fields)}


def _column(found: list[ResultRecord], verb: str, key: str) -> list:
    return [each.get(verb) and each[verb][key] for each in found]


def _of_results(found: list[ResultRecord]) -> Columns:
    logs = _column(found, "bayes_factor", "log_bf10")
    columns = {
        "d": _column(found, "brc", "statistic"),
        "BF10": [x if x is None else show_ratio(x) for x in logs],
        "estimate": _column(found, "estimate", "value"),
        "lower": _column(found, "estimate", "lower"),
        "upper": _column(found, "estimate", "upper"),
        "difference": _column(found, "mean_difference", "value"),
        "from": _column(found, "mean_difference", "lower"),
        "to": _column(found, "mean_difference", "upper"),
        "p": [each.get("p_value") for each in found],
    }
    return {name: x for name, x in columns.items() if any(each is not None for each in x)}
