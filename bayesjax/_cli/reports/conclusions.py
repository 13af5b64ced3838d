"""What the findings amount to, in plain words."""

import math

from ..._analysis.checks.base import ModelCheck
from ..._inference.bayes_factors.odds import show_ratio
from ..._tables.choices import quoted
from ..analyses.results import ResultRecord, checks_in
from ..arguments.question import Question

_SUBSTANTIAL = math.log(3)


def conclude(found: ResultRecord, question: Question) -> list[str]:
    """The sentences of the conclusion. "Not rejected" is never said to mean "no difference"."""
    sentences = [
        _verdict(found),
        _disagreement(found, question),
        _not_proved(found, question),
        _odds_against_evidence(found["bayes_factor"]),
        *_contradictions(found),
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
        "MODEL CONTRADICTED": _contradictions(found),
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
    if region and question.point_null and not region["classical"]:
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


def _contradictions(found: ResultRecord) -> list[str]:
    failed: dict[type[ModelCheck], dict[str, ResultRecord]] = {}
    for owner in (*found["groups"], found):
        for check in checks_in(owner):
            if check["contradicted"]:
                failed.setdefault(check.kind, {})[quoted(owner.get("name", ""))] = check
    causes = [kind.cause(results) for kind, results in failed.items()]
    return [
        f"The data contradict the model: {cause}. Do not rely on these results." for cause in causes
    ]
