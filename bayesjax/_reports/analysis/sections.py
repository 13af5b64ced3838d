"""The report of an analysis: the conclusion, the data, and then the evidence."""

from collections.abc import Iterator

from ..._analysis.conclusions.citation import sentence
from ..._analysis.conclusions.claims import claim
from ..._analysis.conclusions.conclusion import conclude, name_of, tally, trusted
from ..._analysis.findings.records import (
    MOST_LEVELS_IN_FULL,
    Findings,
    FollowUp,
    ResultRecord,
    checks_in,
)
from ..._analysis.findings.verbs import not_applicable
from ..._analysis.rates import Rates
from ..._wording import option_name
from ..blocks import Block, Code, Fields, Heading
from ..calls import follow_up_call
from ..questions import asked_of, preamble, question_fields, what_was_read
from . import tables

_HEADINGS = {
    "brc": "Criterion",
    "bayes_factor": "Bayes factor",
    "estimate": "Estimate",
    "estimate_under_prior": "With the prior",
    "mean_difference": "Difference",
    "rates": "Rates",
    "compatible": "Compatible",
    "p_value": "p-value",
    "heterogeneity": "Heterogeneity",
}
_MOST_LEVELS_IN_WORDS = 12


def of_one(findings: Findings) -> list[Block]:
    given, (record,) = findings.given, findings.records
    lead = {"Conclusion": conclude(findings, record), "To quote": sentence(findings, record) or ""}
    lines = ((k, at, line) for k, text in lead.items() for at, line in enumerate(text.splitlines()))
    blocks: list[Block] = [[("" if at else heading, line) for heading, at, line in lines]]
    if strata := findings.strata:
        note = "Each row is tested by itself. What follows is for all of them together."
        blocks += [tables.of_lives(strata), tables.of_levels(strata, note)]
    else:
        blocks += [tables.of_lives(findings), *tables.of_data(given, record)]
    blocks.append(what_was_read(given))
    blocks += _follow_ups(findings, record.get("remedies", []))
    if record["contradicted"]:
        blocks.append(Heading(f"As asked: {name_of(findings)}, which the data contradict"))
    blocks += [asked_of(findings.question, given), _answers(findings), tables.of_pairs(findings)]
    if subsets := findings.result("subsets"):
        blocks.append(Code(subsets.report()))
    return blocks


def _follow_ups(findings: Findings, steps: list[FollowUp]) -> list[Block]:
    """One that takes all the groups is given in full, and the others by their commands."""
    blocks: list[Block] = []
    calls: dict[str, list[str]] = {}
    for step in steps:
        further, call = step.findings, follow_up_call(findings, step.findings)
        if step.record and step.whole:
            asked = question_fields(further.question, further.given.data, further.given.meaning())
            title = Heading(f"By {name_of(further)}, for {step.allows}")
            blocks += [title, Code(call), asked, _answers(further)]
        else:
            calls.setdefault(f"For {step.allows}, see", []).append(call)
    return blocks + [x for k, lines in calls.items() for x in (f"{k}:", Code("\n".join(lines)))]


def _answers(findings: Findings) -> Fields:
    given, (record,) = findings.given, findings.records
    left_out = not_applicable(given.data, findings.question)
    relied_on = any(each is findings for each, _ in trusted(findings, record))
    found = claim(findings, record) if relied_on else None
    headings = _HEADINGS | ({"mean_difference": "Mean"} if len(given.groups) == 1 else {})
    advice = {}
    if found:
        advice[found.source] = f" Quote this interval{', or its reverse as above' * found.turned}."
    answers = [
        (heading, _result(name, findings) + advice.get(name, ""))
        for name, heading in headings.items()
        if record.get(name) is not None or name in record["unavailable"].keys() - left_out.keys()
    ]
    if reason := record["unavailable"].get("pairs"):
        answers.append(("Pairs", f"None: {reason}."))
    return [*answers, *_outliving(findings, record), *_checks(findings, record)]


def _result(name: str, findings: Findings) -> str:
    question, (record,) = findings.question, findings.records
    if (result := findings.result(name)) is None:
        reason = record["unavailable"][name]
        same = name != "brc" and reason == record["unavailable"].get("brc")
        subject = "There is no d" if name == "brc" else "None"
        return "None, for the same reason as d." if same else f"{subject}: {reason}."
    if name == "p_value":
        return _p_value(findings, record["p_value"])
    if isinstance(result, Rates):
        remark = " Only that chance uses your prior." * (question.prior is not None)
        return result.report(*findings.given.groups) + remark
    text = result.report()
    if name.startswith("estimate") and not record[name]["classical"]:
        text = f"{question.model.parameter.symbol} = {text}"
        if not question.model.has_reference_prior():
            return f"{text} It uses the prior."
        ignored = name == "estimate" and question.prior is not None
        return f"{text} It does not use your prior." if ignored else text
    if name == "mean_difference" and question.prior is not None:
        return f"{text} It does not use your prior."
    return text + " It is two-sided." * (name == "brc" and question.alternative is not None)


def _p_value(findings: Findings, p: float) -> str:
    data, question = findings.given.data, findings.question
    if isinstance(question.null, float) and data.rules_out(question.null):
        return "0, since the data are impossible under the null."
    size = f"{p:.4g}" if p else "Below 1e-300"
    sides = f" ({'one' if question.alternative else 'two'}-sided)" * data.has("log_tails")
    return f"{size}, by the classical {data.classical_test}{sides}, for comparison."


def _outliving(findings: Findings, record: ResultRecord) -> Iterator[tuple[str, str]]:
    if chance := record.get("reliability"):
        first, second = findings.given.groups
        text = (
            f"A unit of {second} outlives one of {first} with probability"
            f" {chance['value']:.3g} ({chance['lower']:.3g} to {chance['upper']:.3g})."
        )
        yield "Outliving", text


def _checks(findings: Findings, record: ResultRecord) -> Fields:
    given, groups = findings.given, record["groups"]
    names = [f"{name}: " for name in given.groups] if len(groups) > 1 else [""] * len(groups)
    owners = zip([*names, ""], [*groups, record], strict=True)
    lines = [name + check.report() for name, owner in owners for check in checks_in(owner)]
    if not (lines or given.rows) and given.data.has("raw_data") and given.data.raw_data.checks:
        lines = ["None, since that takes the observations: read them from a file or a data frame."]
    return [("Model check", line) for line in lines]


def of_many(findings: Findings) -> list[Block]:
    given, records = findings.given, findings.records
    lead = [("Conclusion", tally(findings))]
    if len(records) <= _MOST_LEVELS_IN_WORDS:
        lead += [("", f"{given.by} {x['level']}: {conclude(findings, x)}") for x in records]
    note = "Each row is analysed by itself: nothing allows for their number, or compares them."
    if any(each["brc"] for each in records):
        note += ' "Not rejected" does not show that the null is true.'
    if any(each["p_value"] is not None for each in records):
        note += f" p is from the classical {given.data.classical_test}."
    if findings.screening and (given.data.life_law or given.checks):
        lives = "for each group's life, and " * bool(given.data.life_law)
        note += (
            f" With more than {MOST_LEVELS_IN_FULL:,} rows, give {option_name('full')} {lives}to go"
            " on to a model that fits where this one is contradicted."
        )
    blocks = [lead, preamble(findings.question, given), tables.of_lives(findings)]
    blocks += [tables.of_levels(findings, note), tables.of_pairs(findings)]
    steps = {id(x.findings): x.findings for each in records for x in each.get("remedies", ())}
    if calls := dict.fromkeys(follow_up_call(findings, each) for each in steps.values()):
        blocks.append("The figures above are as asked. These give those of the models named:")
        blocks.append(Code("\n".join(calls)))
    return blocks
