"""The reports of `bayesjax test`: in words for one data set, and as a table for many."""

from typing import Any

import jax

from ..._inference.bayes_factors.odds import show_ratio
from ..analyses.results import ResultRecord, checks_in
from ..analyses.verbs import VERBS
from ..arguments.inputs import Input
from ..arguments.question import Question
from .conclusions import conclude, remarks
from .printing import Fields, print_fields, print_table, say, show

_HEADINGS = dict(
    zip(VERBS, ("Criterion", "Bayes factor", "Estimate", "Compatible", "p-value"), strict=True)
)


def print_report(
    given: Input, question: Question, found: ResultRecord, results: dict[str, Any]
) -> None:
    groups = found["groups"]
    heading = "pairs of" if given.paired else "group"
    columns = {key: [show(g[key], 7) for g in groups] for key in _statistics(groups[0])}
    if given.reading or len(groups) > 1:
        columns = {heading: [group["name"] for group in groups]} | columns
    print_table(columns, words=[heading])
    if "t" in found["data"]:
        say(f"t = {found['data']['t']:.5g}{' for the differences' * given.paired}")
    say()
    print_fields(
        [
            *question.preamble(given),
            ("", ""),
            *((_HEADINGS[name], _result(name, given, question, found, results)) for name in VERBS),
            *_reliability(given, found),
            *(field for check in results["checks"] for field in _checks(given, check)),
            ("", ""),
            ("Conclusion", " ".join(conclude(found, question))),
        ]
    )


def _statistics(group: dict[str, Any]) -> list[str]:
    repeated = "n" if "rows" in group else None
    return [key for key, x in group.items() if isinstance(x, float | int) and key != repeated]


def _result(
    name: str, given: Input, question: Question, found: ResultRecord, results: dict[str, Any]
) -> str:
    if name in found["unavailable"]:
        reason = found["unavailable"][name]
        same = name != "brc" and reason == found["unavailable"].get("brc")
        subject = "There is no d" if name == "brc" else "None"
        return "None, for the same reason as d." if same else f"{subject}: {reason}."
    if name == "p_value":
        return _p_value(given, question, found)
    text = results[name].report()
    if name == "estimate" and not found[name]["classical"]:
        return f"{question.model.parameter.symbol} = {text}"
    return f"{text} It is two-sided." if name == "brc" and question.alternative else text


def _p_value(given: Input, question: Question, found: ResultRecord) -> str:
    if given.data.rules_out(question.null):
        return "0, since the data are impossible under the null."
    size = f"{found['p_value']:.4g}" if found["p_value"] else "Below 1e-300"
    sides = "one" if question.alternative else "two"
    return f"{size}, by the classical exact test ({sides}-sided), for comparison."


def _reliability(given: Input, found: ResultRecord) -> Fields:
    chance = found.get("reliability")
    if chance is None:
        return []
    text = (
        f"A unit of {given.groups[1]} outlives one of {given.groups[0]} with probability"
        f" {chance['value']:.3g} ({chance['lower']:.3g} to {chance['upper']:.3g})."
    )
    return [("Reliability", text)]


def _checks(given: Input, check: Any) -> Fields:
    each = [jax.tree.map(lambda x, at=at: x.flat[at], check) for at in range(check.p_value.size)]
    names = [f"{name}: " for name in given.groups] if len(each) > 1 else [""]
    return [("Model check", name + one.report()) for name, one in zip(names, each, strict=True)]


def print_levels(given: Input, question: Question, found: list[ResultRecord]) -> None:
    print_fields(question.preamble(given))
    say()
    # The space keeps the user's name for the column apart from the table's own.
    level = f"{given.choices.by} "
    columns = {level: [each["level"] for each in found]} | _of_groups(found) | _of_results(found)
    designs = [each.get("design") for each in found]
    if len(set(designs) - {None}) > 1:
        columns["design"] = designs
    columns["conclusion"] = [remarks(each, question) for each in found]
    print_table(columns, words=[level, "design", "conclusion"])
    say('\nEach level is tested on its own. "Not rejected" does not show that the null is true.')


def _of_groups(found: list[ResultRecord]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for place, first in enumerate(found[0]["groups"]):
        groups = [each["groups"][place] for each in found]
        suffix = f" {first['name']}" if len(found[0]["groups"]) > 1 else ""
        columns |= {key + suffix: [g[key] for g in groups] for key in _statistics(first)}
        for kind in (check.kind for check in checks_in(first)):
            columns |= {k + suffix: [g[kind.key][k] for g in groups] for k in kind.tabulated}
    return columns


def _of_results(found: list[ResultRecord]) -> dict[str, list[Any]]:
    def column(verb: str, key: str) -> list[Any]:
        return [each[verb] and each[verb][key] for each in found]

    columns = {
        "d": column("brc", "statistic"),
        "BF10": [x if x is None else show_ratio(x) for x in column("bayes_factor", "log_bf10")],
        "estimate": column("estimate", "value"),
        "lower": column("estimate", "lower"),
        "upper": column("estimate", "upper"),
        "p": [each["p_value"] for each in found],
    }
    return {name: x for name, x in columns.items() if any(each is not None for each in x)}


def as_columns(found: list[ResultRecord]) -> dict[str, list[Any]]:
    """One row for each level, under names such as brc.statistic and groups.1.events."""
    rows = [_flat(each, "", {}) for each in found]
    fullest_first = sorted({tuple(row): None for row in rows}, key=len, reverse=True)
    names = dict.fromkeys(name for keys in fullest_first for name in keys)
    return {name: [row.get(name) for row in rows] for name in names}


def _flat(value: Any, prefix: str, row: dict[str, Any]) -> dict[str, Any]:
    for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if isinstance(each, dict | list):
            _flat(each, f"{prefix}{key}.", row)
        elif each is not None:
            row[f"{prefix}{key}"] = each
    return row
