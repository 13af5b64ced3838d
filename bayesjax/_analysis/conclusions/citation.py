"""The sentence to paste into a paper."""

import math

from ..._wording import rounded
from ..findings.records import Findings, ResultRecord
from .claims import claim
from .conclusion import trusted
from .evidence import effect_in_words, short_ratio, sides_in_words


def sentence(findings: Findings, record: ResultRecord) -> str | None:
    """The finding with its interval, statistic, Bayes factor and prior, from a model that fits."""
    given, level = findings.given, record["level"]
    place = f"For {given.by} {level}: " if level and not given.groups_by_level else ""
    sentences = [place + _sentence(*each) for each in trusted(findings, record)]
    return "\n".join(sentences) or None


def _sentence(findings: Findings, record: ResultRecord) -> str:
    found = claim(findings, record)
    # A signed statistic goes the way of the words, unless the sentence states hypotheses on δ.
    plain = findings.question.is_test and findings.question.alternative is None
    sign = -1 if found and found.turned and plain and findings.question.of_no_effect else 1
    details = [found and found.interval, _means(findings, record, sign)]
    details += [_statistics(findings, record, sign), _factor(findings, record)]
    if not findings.question.is_test and findings.question.prior is not None:
        details.append(f"prior {findings.prior_in_words}")
    text = found.text if found else f"The {findings.given.meaning()} has no estimate"
    text += " on average" * record["contradicted"]
    return f"{text} ({'; '.join(filter(None, details))})."


def _means(findings: Findings, record: ResultRecord, sign: int) -> str:
    """Beside a difference in the data's units, journals ask for each group and the effect size."""
    groups, parts = record["groups"], []
    if "mean_difference" not in record or findings.question.prior is not None:
        return ""
    for name, each in zip(findings.given.groups, groups, strict=False):
        if len(groups) == 2 and "sd" in each:
            mean, sd = rounded(each["mean"], each["sd"]), rounded(each["sd"])
            parts.append(f"{name}: M = {mean}, SD = {sd}, n = {each['n']:,.0f}")
    if record["estimate"]:
        parts.append(f"standardised effect {sign * record['estimate']['value']:.2f}")
    return "; ".join(parts)


def _statistics(findings: Findings, record: ResultRecord, sign: int) -> str:
    data, parts = findings.given.data, []
    if statistic := record.get("statistic"):
        df = (
            f"{round(x, 1):.12g}" for x in (statistic["df"], statistic["df2"]) if not math.isnan(x)
        )
        parts.append(f"{data.test_statistic}({', '.join(df)}) = {sign * statistic['value']:.3g}")
    elif record["brc"]:
        parts.append(f"reference criterion d = {record['brc']['statistic']:.3g}")
    if (p := record["p_value"]) is not None:
        sides = "one-sided " * (findings.question.alternative is not None)
        plain = statistic and data.classical_test in ("t-test", "F test")
        test = "" if plain else f" by the {data.classical_test}"
        parts.append(f"{sides}{'p < 0.001' if p < 0.001 else f'p = {p:.2g}'}{test}")
    return ", ".join(parts)


def _factor(findings: Findings, record: ResultRecord) -> str | None:
    if not record["bayes_factor"]:
        return None
    question, given = findings.question, findings.given
    text = f"BF10 = {short_ratio(record['bayes_factor']['log_bf10'])}"
    symbol = ""
    if not (question.of_no_effect and effect_in_words(findings)):
        text += f" {sides_in_words(findings)['alternative']}"
        symbol = f"{question.model.parameter.symbol}, "
    if not question.model.has("parameter"):
        return f"{text}, with the prior: {question.model.omnibus.prior}"
    meaning = f"{symbol}the {given.meaning(record['level'])}"
    if question.uses_prior:
        return f"{text}, with the prior {findings.prior_in_words} on {meaning}"
    method = "" if question.method == "prior" else f", by the {question.method} method"
    return f"{text}, of {meaning}{method}"
