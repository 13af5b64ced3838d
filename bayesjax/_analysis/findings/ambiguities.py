"""Refuse an answer that rests on what the user has not stated: an order of groups, or a design."""

import dataclasses
import math

import numpy as np

from ..._domains import is_positive
from ..._hypotheses import Interval, ends_of
from ..._inference.criterion.brc import Criterion, brc
from ..._models.protocol import Model
from ..._wording import listed, option_name
from .inputs import Input
from .questions import Question


def require_order(question: Question, given: Input) -> None:
    given = given.unpooled
    reading = given.reading
    # A level that is picked was checked with the others.
    if given.picked is not None or reading is None or reading.ordered or reading.swapped is None:
        return
    if cause := _asymmetry(question, given, given.as_stated(reading.swapped)):
        raise ValueError(
            f"with {cause}, the answer depends on which group comes first. Give the order of"
            f" {listed(given.labels)} with {option_name('groups')}; in that order the parameter is"
            f" {given.meaning()}"
        )


def _asymmetry(question: Question, given: Input, swapped: Model) -> str | None:
    if given.settings.get("mu"):
        return option_name("mu")
    if not _balanced(question.model, question.null):
        return "a null other than no difference"
    if isinstance(question.alternative, str) or not _balanced(question.model, question.alternative):
        return "a one-sided alternative"
    if question.prior is not None and question.uses_prior:
        one, other = (question.bayes_factor(data).log_bf10 for data in (given.data, swapped))
        return None if np.allclose(one, other, rtol=1e-7, atol=1e-7) else "a lopsided prior"
    return None


def _balanced(model: type[Model], hypothesis: float | Interval | None) -> bool:
    """Whether swapping the groups leaves it as it is."""
    ends = ends_of(hypothesis)
    if is_positive(model.parameter.domain.bounds):
        ends = [math.log(end) if end > 0 else -math.inf for end in ends]
    return not ends or math.isclose(ends[0], -ends[-1], rel_tol=1e-9)


def require_design(question: Question, given: Input, threshold: float) -> None:
    """Summaries do not show how a life test stopped, and d may depend on it."""
    null = question.null
    if given.levels or not (given.design_is_assumed and given.data.has("loss")):
        return
    if not isinstance(null, float):
        return
    designs = (dataclasses.replace(given.data, **{"fixed_time": x}) for x in (False, True))
    failures, time = (_criterion(data, null, threshold) for data in designs)
    if bool(failures and failures.reject) != bool(time and time.reject):
        raise ValueError(
            "the verdict depends on how the test stopped, which summaries do not show. Give"
            f" {option_name('fixed_failures')} if each group ran to the end or stopped at a failure"
            f" ({_verdict(failures)}), or {option_name('fixed_time')} if the test stopped at a set"
            f" time or units dropped out ({_verdict(time)})"
        )


def _criterion(data: Model, null: float, threshold: float) -> Criterion | None:
    try:
        return brc(data, null, threshold)
    except ValueError:  # as with fixed failures, when a group has none
        return None


def _verdict(criterion: Criterion | None) -> str:
    if criterion is None:
        return "there is then no d"
    return f"d = {criterion.statistic:.4g}, {'rejected' if criterion.reject else 'not rejected'}"
