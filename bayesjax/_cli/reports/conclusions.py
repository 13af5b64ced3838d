"""What the findings amount to, in plain words."""

import math

from ..._analysis.checks.base import ModelCheck
from ..._inference.bayes_factors.odds import show_ratio
from ..._tables.choices import quoted
from ..analyses.records import ResultRecord, failed_checks, failed_in_strata
from ..arguments.question import Question

_SUBSTANTIAL = math.log(3)


def conclude(found: ResultRecord, question: Question) -> list[str]:
    """The sentences of the conclusion. "Not rejected" is never said to mean "no difference"."""
    sentences = [
        _verdict(found),
        _disagreement(found, question),
        _not_proved(found, question),
        _odds_against_evidence(found["bayes_factor"]),
        _contradictions(found, question),
        _way_out(found, question),
    ]
    return [sentence for sentence in sentences if sentence]


def remarks(found: ResultRecord, question: Question) -> str:
    """The conclusion in a few words, for a row of a table."""
    if found["bayes_factor"] is None:
        return f"not tested: {found['skipped'] or found['unavailable']['bayes_factor']}"
    factor, criterion = found["bayes_factor"], found["brc"]
    substantial = abs(factor["log_bf10"]) > _SUBSTANTIAL
    words = [f"{factor['evidence']} for the {factor['favours']}" if substantial else "inconclusive"]
    if criterion:
        words.append("rejected by d" if criterion["reject"] else "not rejected by d")
    elif question.point_null and question.model.has("loss"):
        words.append(f"no d: {found['unavailable']['brc']}")
    flags = {
        "the bound is classical": found["estimate"] and found["estimate"]["classical"],
        "results disagree": _disagreement(found, question),
        "posterior odds point the other way": _odds_against_evidence(factor),
        "MODEL CONTRADICTED": failed_checks(found),
        f"see {_remedy_names(found)}": "remedies" in found,
    }
    return "; ".join([*words, *(flag for flag, raised in flags.items() if raised)])


def _verdict(found: ResultRecord) -> str:
    factor, criterion = found["bayes_factor"], found["brc"]
    if abs(factor["log_bf10"]) > _SUBSTANTIAL:
        verdict = (
            f"The Bayes factor gives {factor['evidence']} evidence for the {factor['favours']}"
        )
    else:
        verdict = "The Bayes factor is inconclusive"
    if criterion is None:
        return f"{verdict}."
    agree = criterion["reject"] == (factor["log_bf10"] > _SUBSTANTIAL)
    action = "rejects" if criterion["reject"] else "does not reject"
    return f"{verdict}, {'and' if agree else 'but'} the criterion {action} the null."


def _disagreement(found: ResultRecord, question: Question) -> str | None:
    factor, criterion, region = found["bayes_factor"], found["brc"], found["estimate"]
    against = {f"BF10 = {show_ratio(factor['log_bf10'])}": factor["log_bf10"] > _SUBSTANTIAL}
    if criterion:
        name = f"d = {criterion['statistic']:.3g} (threshold {criterion['threshold']:g})"
        against[name] = criterion["reject"]
    if region and question.region_can_hold_null and not region["classical"]:
        inside = region["lower"] <= question.null <= region["upper"]
        name = f"the {100 * region['level']:g}% region, which"
        against[f"{name} {'includes' if inside else 'excludes'} {question.null:g},"] = not inside
    if len(set(against.values())) == 1:
        return None
    yes, no = ([name for name in against if against[name] == side] for side in (True, False))
    caution = "" if question.alternative is None else " Only BF10 uses the stated alternative."
    return (
        f"The results disagree: {' and '.join(yes)} count{'s' * (len(yes) == 1)} against the null,"
        f" while {' and '.join(no)} do{'es' * (len(no) == 1)} not.{caution}"
    )


def _odds_against_evidence(factor: dict) -> str | None:
    probable = "null" if factor["posterior_prob0"] > 0.5 else "alternative"
    if factor["favours"] in (probable, "neither") or factor["posterior_prob0"] == 0.5:
        return None
    return (
        f"The Bayes factor and the posterior odds point different ways: the data favour the"
        f" {factor['favours']}, but the prior odds leave the {probable} the more probable."
    )


def _not_proved(found: ResultRecord, question: Question) -> str | None:
    criterion, kept = found["brc"], found["compatible"]
    if not criterion or criterion["reject"] or not kept or kept["empty"]:
        return None
    return (
        "Not being rejected does not make the null true: any"
        f" {question.model.parameter.symbol} from {kept['lower']:.4g} to {kept['upper']:.4g}"
        " would not be rejected either."
    )


def _difference_stands(found: ResultRecord, question: Question) -> bool:
    failed = (*failed_in_strata(found), *failed_checks(found))
    if not all(check.kind.holds_with_no_effect for _, check in failed):
        return False
    two_sided = question.point_null and question.alternative is None
    no_effect = two_sided and question.null == question.model.parameter.no_effect
    return no_effect and found["bayes_factor"]["log_bf10"] > _SUBSTANTIAL


def _contradictions(found: ResultRecord, question: Question) -> str | None:
    failed: dict[type[ModelCheck], dict[str, ResultRecord]] = {}
    for name, check in (*failed_in_strata(found), *failed_checks(found)):
        failed.setdefault(check.kind, {})[quoted(name)] = check
    causes = "; and ".join(kind.cause(results) for kind, results in failed.items())
    if causes and _difference_stands(found, question):
        return (
            f"The data contradict the model: {causes}. The evidence that the groups differ stands,"
            " since equal groups would pass that check, but the estimate is only an average."
        )
    return causes and f"The data contradict the model: {causes}. Do not rely on these results."


def _remedy_names(found: ResultRecord) -> str:
    return " and ".join(dict.fromkeys(step["model"] for step in found.get("remedies", ())))


def _way_out(found: ResultRecord, question: Question) -> str | None:
    if not (failed_checks(found) or failed_in_strata(found)):
        return None
    groups = (group for each in found.get("strata", [found]) for group in each["groups"])
    lives = "Each group's mean life and B10 hold, since they come from a law that fits. "
    lives *= any("life" in group for group in groups)
    if steps := found.get("remedies"):
        models = dict.fromkeys(f"{step['model']}, for {step['allows']}" for step in steps)
        return f"{lives}Turn to {', and to '.join(models)}."
    if _difference_stands(found, question):
        return lives.strip()
    if "strata" in found:
        return f"{lives}No one model fits every stratum: read the row of each."
    return f"{lives}No other model here fits these data." if lives else "Check the model's fit."
