"""How strong the evidence is. "Not rejected" is never said to mean "no difference"."""

import math

from ..._inference.bayes_factors.odds import show_ratio
from ..._wording import rounded
from ..findings.questions import Question
from ..findings.records import Findings, ResultRecord

_SUBSTANTIAL = math.log(3)


def side_supported(record: ResultRecord) -> str | None:
    """The side, "alternative" or "null", whose Bayes factor is above 3."""
    factor = record["bayes_factor"]
    return factor["favours"] if factor and abs(factor["log_bf10"]) > _SUBSTANTIAL else None


def short_ratio(log_value: float) -> str:
    return rounded(math.exp(log_value)) if abs(log_value) < 13 else show_ratio(log_value, 3)


def show_factor(record: ResultRecord) -> str:
    """In the direction in which it is above 1, to three digits."""
    log_bf10 = record["bayes_factor"]["log_bf10"]
    return f"BF{'10' if log_bf10 >= 0 else '01'} = {short_ratio(abs(log_bf10))}"


def effect_in_words(findings: Findings) -> str | None:
    """What the alternative says, if it is the usual one: that there is some effect."""
    question, given = findings.question, findings.given
    if not question.point_null or question.alternative is not None:
        return None
    if not question.of_no_effect:
        return f"a departure from {question.hypotheses()['null']}"
    mu, groups = given.settings.get("mu") or 0, given.groups
    if given.unpooled.data.has("mean_difference") and (mu or len(groups) == 1):
        # The claim may have named the groups in the other order.
        difference = f"{groups[0]} − {groups[1]} = " if len(groups) == 2 else ""
        return f"a departure from {difference}{mu:.10g}"
    return given.data.wording.effect


def sides_in_words(findings: Findings) -> dict[str, str]:
    """What evidence for each side is evidence of."""
    if effect := effect_in_words(findings):
        return {"alternative": f"for {effect}", "null": f"against {effect}"}
    null, other = findings.question.hypotheses().values()
    return {"alternative": f"for {other} against {null}", "null": f"for {null} against {other}"}


def evidence(findings: Findings, record: ResultRecord) -> list[str]:
    if record["bayes_factor"] is None:
        return []
    sentences = [
        _verdict(findings, record),
        disagreement(findings.question, record),
        _not_proved(findings.question, record),
        odds_against_evidence(record),
    ]
    return [sentence for sentence in sentences if sentence]


def _verdict(findings: Findings, record: ResultRecord) -> str:
    sides, side, criterion = sides_in_words(findings), side_supported(record), record["brc"]
    strength = record["bayes_factor"]["evidence"] if side else "inconclusive"
    verdict = f"The evidence {sides[side or 'alternative']} is {strength} ({show_factor(record)})"
    if criterion is None:
        return f"{verdict}."
    d = f"d = {criterion['statistic']:.3g}"
    if side == "alternative" and not criterion["reject"] and criterion["evidence"] != "none":
        threshold = criterion["threshold"]
        return (
            f"{verdict}. The reference criterion points the same way ({d}), but stops short"
            f" of its threshold of {threshold:g}."
        )
    agree = criterion["reject"] == (side == "alternative")
    action = "rejects" if criterion["reject"] else "does not reject"
    return (
        f"{verdict}, {'and' if agree else 'but'} the reference criterion {action} the null ({d})."
    )


def disagreement(question: Question, record: ResultRecord) -> str | None:
    """Results that differ only in strength do not disagree."""
    criterion, region, against = record["brc"], record["estimate"], []
    factor = f"BF10 = {short_ratio(record['bayes_factor']['log_bf10'])}"
    caution = " Only BF10 uses the stated alternative." * (question.alternative is not None)
    if side_supported(record) == "alternative" and criterion and criterion["evidence"] == "none":
        return (
            f"The results disagree: {factor} counts against the null, while d ="
            f" {criterion['statistic']:.3g} gives no evidence against it.{caution}"
        )
    if record["bayes_factor"]["favours"] != "null":
        return None
    if criterion and criterion["reject"]:
        against.append(f"d = {criterion['statistic']:.3g}")
    bounded = region and question.region_can_hold_null and not region["classical"]
    if bounded and not region["lower"] <= question.null <= region["upper"]:
        against.append(f"the {100 * region['level']:g}% region, which excludes {question.null:g},")
    if not against:
        return None
    return (
        f"The results disagree: {' and '.join(against)} count{'s' * (len(against) == 1)} against"
        f" the null, while {factor} favours it."
        f"{caution or ' The effect is far from those that the prior expects.'}"
    )


def odds_against_evidence(record: ResultRecord) -> str | None:
    factor = record["bayes_factor"]
    probable = "null" if factor["posterior_prob0"] > 0.5 else "alternative"
    if factor["favours"] in (probable, "neither") or factor["posterior_prob0"] == 0.5:
        return None
    return (
        f"The Bayes factor and the posterior odds point different ways: the data favour the"
        f" {factor['favours']}, but the prior odds leave the {probable} the more probable."
    )


def _not_proved(question: Question, record: ResultRecord) -> str | None:
    criterion, kept = record["brc"], record["compatible"]
    if not criterion or criterion["reject"] or not kept or kept["empty"]:
        return None
    if side_supported(record) == "alternative":
        return None
    end = "upwards" if math.isinf(kept["upper"]) else f"to {kept['upper']:.4g}"
    return (
        f"That does not make the null true: any {question.model.parameter.symbol} from"
        f" {kept['lower']:.4g} {end} would not be rejected either."
    )
