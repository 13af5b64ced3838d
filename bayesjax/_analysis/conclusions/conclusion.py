"""The conclusion of one data set, from a model that it does not contradict."""

import collections
import math

from ..._wording import counted, model_name, option_name, quoted
from ..checks.base import ModelCheck
from ..findings.records import Findings, FollowUp, ResultRecord, failed_checks, failed_in_strata
from .claims import claim, mean_lives
from .evidence import (
    disagreement,
    effect_in_words,
    evidence,
    odds_against_evidence,
    show_factor,
    side_supported,
    sides_in_words,
)

_MOST_STRATA_NAMED = 6


def conclude(findings: Findings, record: ResultRecord) -> str:
    """What was found, the evidence, and any doubt about the model. Each pair has its own line."""
    if reason := why_untested(findings, record):
        return f"not tested: {reason}"
    causes, steps = record["contradicted"] and _causes_of_doubt(record), answers_in(record)
    lives = mean_lives(findings, record) if len(findings.given.groups) == 2 else None
    asked = causes and name_of(findings)
    sentences: list[object]
    if not causes or (difference_stands(findings, record) and not steps):
        sentences = [claim(findings, record), lives, *evidence(findings, record)]
        sentences.append(causes and _only_an_average(causes))
    elif steps and steps[0].whole:
        sentences = _from_follow_up(steps[0], lives, f"the data contradict {asked}: {causes}")
    elif steps:
        models = dict.fromkeys(f"{name_of(x.findings)}, for {x.allows}" for x in steps)
        lines = [_in_brief(x.findings, x.record or {}) for x in steps]
        pairs = math.comb(len(findings.given.groups), 2)
        tested = "Each pair is tested by itself"
        if len(steps) < pairs:
            tested = f"This is only {len(steps)} of the {pairs:,} pairs. Each is tested by itself"
        lines.append(
            f"{tested}, by {', or '.join(models)}, since the data contradict {asked}: {causes}."
            " Nothing allows for the number of pairs."
        )
        return "\n".join(lines)
    else:
        sentences = _without_a_model(findings, record, causes)
    return " ".join(str(each) for each in sentences if each)


def why_untested(findings: Findings, record: ResultRecord) -> str | None:
    needed = "bayes_factor" if findings.question.is_test else "estimate"
    if record[needed] or (needed == "estimate" and record.get("estimate_under_prior")):
        return None
    return record["skipped"] or record["unavailable"][needed]


def name_of(findings: Findings) -> str:
    return model_name(type(findings.given.unpooled.data).__name__)


def answers_in(record: ResultRecord) -> list[FollowUp]:
    """The follow-ups that were run."""
    return [step for step in record.get("remedies", ()) if step.record]


def trusted(findings: Findings, record: ResultRecord) -> list[tuple[Findings, ResultRecord]]:
    """The findings to rely on: those asked for, or those that were gone on to, or none."""
    if why_untested(findings, record):
        return []
    if not record["contradicted"]:
        return [(findings, record)]
    if steps := answers_in(record):
        return [each for step in steps for each in trusted(step.findings, step.record or {})]
    return [(findings, record)] if difference_stands(findings, record) else []


def _causes_of_doubt(record: ResultRecord) -> str:
    """How the data contradict the model, or "" if they do not."""
    failed: dict[type[ModelCheck], dict[str, ResultRecord]] = {}
    for name, check in (*failed_in_strata(record), *failed_checks(record)):
        failed.setdefault(check.kind, {})[quoted(name)] = check
    return "; and ".join(kind.cause(results) for kind, results in failed.items())


def difference_stands(findings: Findings, record: ResultRecord) -> bool:
    """Whether groups that did not differ would have passed every check that failed."""
    failed, question = (*failed_in_strata(record), *failed_checks(record)), findings.question
    return (
        all(check.kind.holds_with_no_effect for _, check in failed)
        and question.of_no_effect
        and question.alternative is None
        and side_supported(record) == "alternative"
    )


def _only_an_average(causes: str) -> str:
    return (
        f"The estimate is only an average, since {causes}. The evidence that the groups differ"
        " stands, as equal groups would pass that check."
    )


def _from_follow_up(step: FollowUp, lives: str | None, reason: str) -> list[object]:
    findings, record = step.findings, step.record or {}
    name, causes = name_of(findings), _causes_of_doubt(record)
    source = f"This is from {name}, for {step.allows}, since {reason}."
    if step.dropped:
        source += f" It is on another scale, so {' and '.join(step.dropped)} that you gave"
        source += " could not be used."
    if why := why_untested(findings, record):
        return [f"There is no conclusion, since {reason}, and {name} fails: {why}."]
    doubt = causes and f"But {causes}, so read it with care: the effect is not one number."
    if causes and difference_stands(findings, record):
        doubt = _only_an_average(causes)
    elif _strata_differ(findings, record):
        return [*_without_a_model(findings, record, causes), source]
    return [claim(findings, record), lives, *evidence(findings, record), source, doubt]


def _in_brief(findings: Findings, record: ResultRecord) -> str:
    """The claim and the Bayes factor in one sentence."""
    found = claim(findings, record)
    text = str(found)[:-1] if found else " and ".join(findings.given.groups)
    if not record["bayes_factor"]:
        return f"{text}."
    side = side_supported(record)
    strength = record["bayes_factor"]["evidence"] if side else "inconclusive"
    words = f" evidence {sides_in_words(findings)[side]}" if side else ""
    return f"{text}: {strength}{words}, {show_factor(record)}."


def _strata_differ(findings: Findings, record: ResultRecord) -> bool:
    """A pool's one check of its own is that its strata share the parameter."""
    return bool(findings.strata and failed_checks(record))


def _without_a_model(findings: Findings, record: ResultRecord, causes: str) -> list[object]:
    doubt = f"The data contradict {name_of(findings)}: {causes}. Do not rely on its results."
    if (strata := findings.strata) and _strata_differ(findings, record):
        fitting = [each for each in strata.records if not each["contradicted"]]
        sure = [each for each in fitting if side_supported(each) == "alternative"]
        named = [
            f"For {strata.given.by} {each['level']}: {_in_brief(strata, each)}"
            for each in sure[:_MOST_STRATA_NAMED]
        ]
        first = f"No one result holds for every {strata.given.by}. {tally(strata)}"
        return ["\n".join([first, *named, doubt])]
    if lives := mean_lives(findings, record, limits=True):
        return [lives, "That rests on no law that the data contradict.", doubt]
    if findings.screening:
        return [doubt, f"Give {option_name('full')} to go on to a model that fits."]
    advice = f"If the rows differ in a known way, give that column as {option_name('strata')}."
    return [doubt, "No other model here fits these data.", advice * bool(findings.given.rows)]


def remarks(findings: Findings, record: ResultRecord) -> str:
    """The conclusion in a few words, for a row of a table."""
    if reason := why_untested(findings, record):
        return f"not tested: {reason}"
    steps, contradicted = answers_in(record), record["contradicted"]
    if contradicted and not difference_stands(findings, record):
        if not (steps and steps[0].whole and steps[0].record and steps[0].record["bayes_factor"]):
            names = dict.fromkeys(name_of(step.findings) for step in record.get("remedies", ()))
            return "; see ".join(["MODEL CONTRADICTED", *names])
        further, answer = steps[0].findings, steps[0].record
        return f"MODEL CONTRADICTED; by {name_of(further)}, {show_factor(answer)}: {_grade(answer)}"
    words, criterion = [_grade(record)] if record["bayes_factor"] else [], record["brc"]
    if criterion:
        words.append("rejected by d" if criterion["reject"] else "not rejected by d")
    elif isinstance(findings.question.null, float) and findings.question.model.has("loss"):
        words.append(f"no d: {record['unavailable']['brc']}")
    flags = {
        "the bound is classical": record["estimate"] and record["estimate"]["classical"],
        "results disagree": record["bayes_factor"] and disagreement(findings.question, record),
        "posterior odds point the other way": record["bayes_factor"]
        and odds_against_evidence(record),
        "the estimate is an average": contradicted,
    }
    return "; ".join([*words, *(flag for flag, raised in flags.items() if raised)])


def _grade(record: ResultRecord) -> str:
    side = side_supported(record)
    return f"{record['bayes_factor']['evidence']} for the {side}" if side else "inconclusive"


def tally(findings: Findings) -> str:
    """The conclusion of many data sets. Evidence for and against the null is kept apart."""
    counts = collections.Counter(_outcome(findings, each) for each in findings.records)
    phrases = {
        "unanalysed": ("could not be analysed",) * 2,
        "contradicted": ("contradicts the model", "contradict the model"),
        "estimated": ("has an estimate", "have an estimate"),
    }
    phrases = {key: each for key, each in phrases.items() if counts[key]}
    if findings.question.is_test:
        sides = sides_in_words(findings)
        sides["null"] = "against it" if effect_in_words(findings) else sides["null"]
        evident = {key: (f"gives evidence {x}", f"give evidence {x}") for key, x in sides.items()}
        phrases = evident | {"neither": ("is inconclusive", "are inconclusive")} | phrases
    *parts, last = (
        f"{counts[key]:,} {several}" if counts[key] > 1 else f"{counts[key] or 'none'} {one}"
        for key, (one, several) in phrases.items()
    )
    count, by = len(findings.records), str(findings.given.by)
    whole = counted(count, by) if by in ("row", "pair") else f"{counted(count, 'level')} of {by}"
    return f"Of {whole}, {' and '.join(filter(None, [', '.join(parts), last]))}."


def _outcome(findings: Findings, record: ResultRecord) -> str:
    if why_untested(findings, record):
        return "unanalysed"
    sides = {side_supported(each) for _, each in trusted(findings, record)}
    if not (sides and findings.question.is_test):
        return "estimated" if sides else "contradicted"
    if "alternative" in sides:
        return "alternative"
    return "null" if sides == {"null"} else "neither"
