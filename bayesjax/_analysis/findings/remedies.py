"""Where the data contradict a model, go on to one that drops the assumption and fits them."""

import dataclasses
import itertools
import math
import pkgutil
from collections.abc import Sequence

import numpy as np

from ..._hypotheses import Interval, Side
from ..._models.protocol import Model
from ..._models.reporting import Remedy
from ..checks.base import CHECK_LEVEL
from .ambiguities import require_order
from .gathering import gather
from .inputs import Input
from .questions import Question, Settings
from .records import Findings, FollowUp, failed_checks, failed_in_strata

_OPPOSITES: dict[object, Side] = {"greater": "less", "less": "greater"}
_OTHER_BOUND: dict[str | None, str] = {"lower": "upper", "upper": "lower"}
_MOST_PAIRS = 6


def investigate(given: Input, question: Question, settings: Settings) -> Findings:
    """The findings as asked. The record of a data set that contradicts them has `remedies`."""
    question.check(given.data)
    require_order(question, given)
    findings = gather(given, question, settings)
    if findings.screening:
        return findings
    failing = failed_in_strata if given.strata else failed_checks
    waiting = np.array([bool(failing(x)) and not x["skipped"] for x in findings.records])
    for groups in _parts(given.unpooled) if waiting.any() else ():
        left = waiting.copy()
        for remedy in given.unpooled.data.remedies:
            if left.any():
                left &= ~_follow(findings, remedy, groups, left)
    if findings.strata and failed_checks(record := findings.records[0]):
        record.setdefault("remedies", []).append(
            FollowUp(findings.strata, "each stratum by itself")
        )
    return findings


def _parts(given: Input) -> Sequence[tuple[int, ...]]:
    """Every pair of the groups or, if those are too many, each with the next."""
    groups = tuple(range(len(given.groups)))
    if len(groups) == 1:
        return [groups]
    pairs = list(itertools.islice(itertools.combinations(groups, 2), _MOST_PAIRS + 1))
    return pairs if len(pairs) <= _MOST_PAIRS else list(itertools.pairwise(groups))[:_MOST_PAIRS]


def _follow(
    findings: Findings, remedy: Remedy, groups: tuple[int, ...], waiting: np.ndarray
) -> np.ndarray:
    """Try a remedy on the levels that are waiting, and return a mask of those that it suits."""
    named = remedy.model
    model = pkgutil.resolve_name(f"bayesjax:{named}") if isinstance(named, str) else named
    pooled, each = bool(findings.given.strata), findings.given.unpooled
    parts = list(itertools.combinations(groups, model.raw_data.groups or len(groups)))
    suited = np.zeros_like(waiting)
    if len(parts) > 1 and (pooled or not each.rows):
        return suited
    whole = len(parts[0]) == len(each.groups)
    question, settings, own, dropped = _asked_of(findings, remedy, model, whole)
    source = each if pooled else each.at_levels(waiting)
    candidates = [source.as_model(model, part, own) for part in parts]
    if any(candidate is None for candidate in candidates):
        return suited
    fits = np.all([_suits(remedy, each, pooled) for each in filter(None, candidates)], 0)
    suited[waiting] = (fits == source.tested).all() if pooled else fits
    for candidate in filter(None, candidates) if suited.any() else ():
        given = candidate.pooled() if pooled else candidate.at_levels(fits)
        # One group by itself does not answer a question about two.
        further = Findings(given, question, settings)
        if len(parts) == 1:
            further = gather(given, question, settings, lives=False)
        records = itertools.compress(findings.records, suited)
        for record, answer in itertools.zip_longest(records, further.records):
            step = FollowUp(further, remedy.assumes, answer, whole, dropped)
            record.setdefault("remedies", []).append(step)
    return suited


def _suits(remedy: Remedy, given: Input, pooled: bool) -> np.ndarray:
    """For each level, whether the model takes it and passes its own checks."""
    suited = given.tested
    for name in set(remedy.ignores) & set(given.rows[0].columns if given.rows else ()):
        lowest = np.min([each.smallest(each[name]) for each in given.rows], 0)
        highest = np.max([each.largest(each[name]) for each in given.rows], 0)
        # A null that is a rate is a mean count only at an exposure of 1.
        suited &= (lowest == highest) & ((highest == 1) | (remedy.null_setting is None))
    for check in given.checks:
        if not check.holds_with_no_effect:
            p_values = vars(check)["p_value"].reshape(len(suited), -1)
            suited &= ~(p_values < CHECK_LEVEL / (len(suited) if pooled else 1)).any(-1)
    return suited


def _asked_of(
    findings: Findings, remedy: Remedy, model: type[Model], whole: bool
) -> tuple[Question, Settings, dict[str, object], tuple[str, ...]]:
    """The question for the other model, its own settings, and what could not be carried over."""
    asked, settings = findings.question, findings.settings
    own: dict[str, object] = dict(remedy.settings)
    null, other, prior = asked.null, asked.alternative, asked.prior
    side = other if isinstance(other, str) else None
    if not (whole and asked.model.has("parameter") and asked.model.raw_data.groups):
        plain = dataclasses.replace(settings, prior_odds01=None, bound=None)
        return Question.of(model), plain, own, ()
    if remedy.reciprocal:
        null, other, prior = _reciprocal(null), _OPPOSITES.get(side) or _reciprocal(other), None
        settings = dataclasses.replace(settings, bound=_OTHER_BOUND.get(settings.bound))
    kept = True
    if not remedy.same_scale:
        moved = remedy.null_setting and isinstance(null, float)
        own |= {str(remedy.null_setting): null} if moved else {}
        kept = bool(moved or asked.of_no_effect or not asked.is_test) and other is side
        null, other, prior = None, side, None
    lost = {"the hypotheses": not kept, "the prior": prior is not asked.prior}
    # "No effect" can stand in for lost hypotheses only if it meant something in the first model.
    testable = asked.is_test and (kept or asked.model.parameter.no_effect is not None)
    question = Question.of(model, null, other, prior) if testable else Question(model)
    question = dataclasses.replace(question, prior=prior)
    settings = settings if kept else dataclasses.replace(settings, prior_odds01=None)
    return question, settings, own, tuple(name for name in lost if lost[name])


def _reciprocal(hypothesis: float | Interval | str | None) -> float | Interval | None:
    def inverse(value: float) -> float:
        return 1 / value if value > 0 else math.inf

    if isinstance(hypothesis, Interval):
        return Interval(inverse(float(hypothesis.high)), inverse(float(hypothesis.low)))
    return inverse(hypothesis) if isinstance(hypothesis, float) else None
