"""The findings of an analysis under their names in JSON and CSV."""

from ..._analysis.conclusions.citation import sentence
from ..._analysis.conclusions.conclusion import conclude
from ..._analysis.findings.records import Findings, FollowUp, ResultRecord
from ..._wording import kebab
from ..calls import follow_up_call


def about(findings: Findings) -> dict[str, str]:
    """The question, in words."""
    given = findings.given
    words = {"model": kebab(type(given.unpooled.data).__name__)}
    words |= findings.question.in_words(given.data, given.meaning())
    if findings.result("p_value") is not None:
        words["classical_test"] = given.data.classical_test
    return words


def exported(findings: Findings) -> list[ResultRecord]:
    # Many levels share each follow-up.
    described: dict[int, dict[str, str]] = {}

    def of_step(step: FollowUp) -> ResultRecord:
        further = step.findings
        if id(further) not in described:
            call = {"allows": step.allows, "command": follow_up_call(findings, further)}
            described[id(further)] = about(further) | call
        return described[id(further)] | (_record(further, step.record) if step.record else {})

    records = [_record(findings, each) for each in findings.records]
    for record in records:
        if "remedies" in record:
            record["remedies"] = list(map(of_step, record["remedies"]))
    if findings.strata:
        records[0]["strata"] = exported(findings.strata)
    return records


def _record(findings: Findings, found: ResultRecord) -> ResultRecord:
    record = found | {
        "conclusion": conclude(findings, found),
        "sentence": sentence(findings, found),
    }
    if found["level"] is None:
        del record["level"], record["skipped"]
    return record
