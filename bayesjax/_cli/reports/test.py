"""The reports of `bayesjax test`: in words for one data set, and as a table for many."""

from typing import Any

from ..analyses.records import ResultRecord, checks_in
from ..analyses.results import Results
from ..analyses.verbs import VERBS, never_applies
from ..arguments.inputs import Input
from ..arguments.question import Question
from . import tables
from .conclusions import conclude
from .printing import Fields, print_blocks, print_fields, print_paragraph, say

_HEADINGS = dict(
    zip(VERBS, ("Criterion", "Bayes factor", "Estimate", "Compatible", "p-value"), strict=True)
)
_SUPPLEMENTS = {"mean_difference": "Difference", "heterogeneity": "Heterogeneity"}


def print_report(given: Input, question: Question, found: ResultRecord, results: Results) -> None:
    if given.strata:
        tables.print_lives(given.strata, found["strata"])
        tables.print_levels(given.strata, question, found["strata"])
        say("Each row is tested by itself. What follows is for all of them together.\n")
    else:
        tables.print_lives(given, [found])
        tables.print_data(given, found)
    verbs = [name for name in VERBS if name not in never_applies(given.data)]
    headings = _SUPPLEMENTS | ({"mean_difference": "Mean"} if len(given.groups) == 1 else {})
    answers = [
        *((_HEADINGS[name], _result(name, given, question, found, results)) for name in verbs),
        *((title, x.report()) for name, title in headings.items() if (x := results.get(name))),
        *_outliving(given, found),
        *_checks(given, found),
    ]
    if reason := found["unavailable"].get("pairs"):
        answers.append(("Pairs", f"None: {reason}."))

    def details() -> None:
        tables.print_pairs(given, [found])
        if subsets := results.get("subsets"):
            say(f"{subsets.report()}\n")

    conclusion = [("Conclusion", " ".join(conclude(found, question)))]
    print_blocks([*question.preamble(given), ("", ""), *answers, ("", "")], details, conclusion)
    _print_commands([found])


def _result(
    name: str, given: Input, question: Question, found: ResultRecord, results: Results
) -> str:
    if (result := results[name]) is None:
        reason = found["unavailable"][name]
        same = name != "brc" and reason == found["unavailable"].get("brc")
        subject = "There is no d" if name == "brc" else "None"
        return "None, for the same reason as d." if same else f"{subject}: {reason}."
    if name == "p_value":
        return _p_value(given, question, found)
    text = result.report()
    if name == "estimate" and not found[name]["classical"]:
        caution = "" if given.data.has_reference_prior() else " It uses the prior."
        return f"{question.model.parameter.symbol} = {text}{caution}"
    return f"{text} It is two-sided." if name == "brc" and question.alternative else text


def _p_value(given: Input, question: Question, found: ResultRecord) -> str:
    data = given.data
    if data.has("parameter") and data.rules_out(question.null):
        return "0, since the data are impossible under the null."
    size = f"{found['p_value']:.4g}" if found["p_value"] else "Below 1e-300"
    sides = f" ({'one' if question.alternative else 'two'}-sided)" * data.has("log_tails")
    return f"{size}, by the classical {data.classical_test}{sides}, for comparison."


def _outliving(given: Input, found: ResultRecord) -> Fields:
    chance = found.get("reliability")
    if chance is None:
        return []
    text = (
        f"A unit of {given.groups[1]} outlives one of {given.groups[0]} with probability"
        f" {chance['value']:.3g} ({chance['lower']:.3g} to {chance['upper']:.3g})."
    )
    return [("Outliving", text)]


def _checks(given: Input, found: ResultRecord) -> Fields:
    groups = found["groups"]
    names = [f"{name}: " for name in given.groups] if len(groups) > 1 else [""] * len(groups)
    owners = zip([*names, ""], [*groups, found], strict=True)
    return [("Model check", name + x.report()) for name, owner in owners for x in checks_in(owner)]


def _print_commands(found: list[ResultRecord]) -> None:
    """Each is on one line, so that it can be copied."""
    steps = (step for each in found for step in each.get("remedies", ()))
    if commands := dict.fromkeys(step["command"] for step in steps):
        say("\n" + "\n".join(commands))


def print_levels(given: Input, question: Question, found: list[ResultRecord]) -> None:
    print_fields(question.preamble(given))
    say()
    tables.print_lives(given, found)
    tables.print_levels(given, question, found)
    say()
    tables.print_pairs(given, found)
    caution = ' "Not rejected" does not show that the null is true.' * given.data.has("loss")
    say(f"Each level is tested on its own.{caution}")
    if any(each["p_value"] is not None for each in found):
        say(f"p is from the classical {given.data.classical_test}.")
    if any("remedies" in each for each in found):
        print_paragraph("Where the model is contradicted, turn to the one that the row names:")
    _print_commands(found)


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
