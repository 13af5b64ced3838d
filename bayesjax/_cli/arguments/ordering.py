"""Refuse an answer that rests on an order of the groups which the user has not stated."""

import math
from typing import Any

import numpy as np

from ..._models.protocol import Model
from ..._tables.choices import listed
from ...plot._grids import ends_of, is_positive
from .inputs import Input
from .question import Question


def require_order(question: Question, given: Input) -> None:
    given = given.unpooled
    reading = given.reading
    if reading is None or reading.ordered or reading.swapped is None:
        return
    if cause := _asymmetry(question, given, given.as_stated(reading.swapped)):
        raise ValueError(
            f"with {cause}, the answer depends on which group comes first. Give the order of"
            f" {listed(given.labels)} with --groups; in that order the parameter is"
            f" {given.meaning()}"
        )


def _asymmetry(question: Question, given: Input, swapped: Model) -> str | None:
    if given.choices.mu:
        return "--mu"
    if not _balanced(question.model, question.null):
        return "a null other than no difference"
    if isinstance(question.alternative, str) or not _balanced(question.model, question.alternative):
        return "a one-sided alternative"
    if question.prior is not None and question.uses_prior:
        one, other = (question.bayes_factor(data).log_bf10 for data in (given.data, swapped))
        return None if np.allclose(one, other, rtol=1e-7, atol=1e-7) else "a lopsided prior"
    return None


def _balanced(model: type[Model], hypothesis: Any) -> bool:
    """Whether swapping the groups leaves it as it is."""
    ends = ends_of(hypothesis)
    if is_positive(model.parameter.domain.bounds):
        ends = [math.log(end) if end > 0 else -math.inf for end in ends]
    return not ends or math.isclose(ends[0], -ends[-1], rel_tol=1e-9)
