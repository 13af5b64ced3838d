"""The tables in the report of an analysis."""

import math

import numpy as np

from ..._analysis.conclusions.conclusion import remarks
from ..._analysis.findings.inputs import Input
from ..._analysis.findings.records import Findings, ResultRecord, checks_in
from ..._analysis.lifetimes.summary import LAWS, show_figure
from ..._inference.bayes_factors.odds import show_ratio
from ..blocks import Block, Table, show

Columns = dict[str, list[object]]


def of_data(given: Input, record: ResultRecord) -> list[Block]:
    """What was read of one data set."""
    groups, fields, tables = record["groups"], record["data"], []
    name, statistic, note = given.data.test_statistic, record.get("statistic"), ""
    if statistic and not (groups and name in groups[0]) and (groups or name not in fields):
        note = f"{name} = {statistic['value']:.5g}{' for the differences' * given.paired}"
    if groups:
        heading = "pairs of" if given.paired else "group"
        columns = {key: [show(g[key], 7) for g in groups] for key in _statistics(groups[0])}
        if given.rows or len(groups) > 1:
            columns = {heading: [group["name"] for group in groups]} | columns
        tables.append(Table(columns, [heading], note=note))
    elif single := _statistics(fields):
        tables.append(Table({key: [show(fields[key], 7)] for key in single}, note=note))
    for table in (each for each in fields.values() if np.ndim(each) == 2):
        cells = dict(zip(given.names.categories, zip(*table, strict=True), strict=True))
        tables.append(Table({"": given.names.groups} | cells, [""], note=note))
    return [*tables]


def _statistics(owner: ResultRecord) -> list[str]:
    repeated = "n" if "rows" in owner else None
    return [key for key, x in owner.items() if isinstance(x, float | int) and key != repeated]


def _level_column(given: Input, owners: list[ResultRecord]) -> Columns:
    # The space keeps the user's name for the column apart from the table's own.
    return {f"{given.by} ": [each["level"] for each in owners]} if given.levels else {}


def of_lives(findings: Findings) -> Block:
    given = findings.given
    rows = [(x, group) for x in findings.records for group in x["groups"] if "life" in group]
    if not rows:
        return ""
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
    note = f"Limits are {100 * level:g}%. B10 is the age by which 10% have failed."
    if any(life["law"] != LAWS[0] for life in lives):
        note += " Time/failures is the mean life only if the law is exponential."
    if given.settings.get("shifted"):
        note += " Ages run from each group's first failure."
    if given.rows and all(x.get("entry", np.zeros(1)).all() for x in given.rows):
        youngest = min(x["entry"].min() for x in given.rows)
        note += f" No unit was seen before age {youngest:g}, so the law there is assumed."
    return Table(names | columns, [*names, *titles.values(), "law"], note=note)


def _law(life: ResultRecord) -> str:
    return life["law"] + ("" if math.isnan(life["shape"]) else f", shape {life['shape']:.3g}")


def of_pairs(findings: Findings) -> Block:
    given = findings.given
    rows = [(each, pair) for each in findings.records for pair in each.get("pairs", ())]
    if not rows:
        return ""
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
    note = (
        f"Each pair is tested by itself. {size}. BF10 has the prior {asked['prior']}, and p is from"
        f" the {asked['classical_test']}. {allowance}"
    )
    return Table(columns, names, note=note)


def of_levels(findings: Findings, note: str) -> Table:
    records = findings.records
    names = _level_column(findings.given, records)
    columns = names | _of_each_level(records) | _of_results(records)
    designs = [each.get("design") for each in records]
    if len(set(designs) - {None}) > 1:
        columns["design"] = designs
    columns["conclusion"] = [remarks(findings, each) for each in records]
    return Table(columns, [*names, "design", "conclusion"], note=note)


def _of_each_level(records: list[ResultRecord]) -> Columns:
    columns: Columns = {}
    for place, first in enumerate(records[0]["groups"]):
        groups = [each["groups"][place] for each in records]
        suffix = f" {first['name']}" if len(records[0]["groups"]) > 1 else ""
        columns |= {key + suffix: [g[key] for g in groups] for key in _statistics(first)}
        for kind in (check.kind for check in checks_in(first)):
            columns |= {k + suffix: [g[kind.key][k] for g in groups] for k in kind.tabulated}
    fields = next(each["data"] for each in records if "data" in each)
    return columns or {key: _column(records, "data", key) for key in _statistics(fields)}


def _column(records: list[ResultRecord], verb: str, key: str) -> list:
    return [each.get(verb) and each[verb][key] for each in records]


def _of_results(records: list[ResultRecord]) -> Columns:
    logs = _column(records, "bayes_factor", "log_bf10")
    estimates = [each.get("estimate_under_prior") or each.get("estimate") for each in records]
    columns = {
        "d": _column(records, "brc", "statistic"),
        "BF10": [x if x is None else show_ratio(x) for x in logs],
        "estimate": [each and each["value"] for each in estimates],
        "lower": [each and each["lower"] for each in estimates],
        "upper": [each and each["upper"] for each in estimates],
        "difference": _column(records, "mean_difference", "value"),
        "from": _column(records, "mean_difference", "lower"),
        "to": _column(records, "mean_difference", "upper"),
        "lift": _column(records, "rates", "lift21"),
        "P(second > first)": _column(records, "rates", "prob2_higher"),
        "p": [each.get("p_value") for each in records],
    }
    return {name: x for name, x in columns.items() if any(each is not None for each in x)}
