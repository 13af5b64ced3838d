"""Refuse a verdict that rests on a design of the life test which the user has not stated."""

import dataclasses

from ..._inference.criterion.brc import Criterion, brc
from ..._models.protocol import Model
from .inputs import Input
from .question import Question


def require_design(question: Question, given: Input, threshold: float) -> None:
    if not (
        given.design_is_assumed
        and given.data.has("loss")
        and not given.levels
        and question.point_null
    ):
        return
    designs = (dataclasses.replace(given.data, **{"fixed_time": x}) for x in (False, True))
    failures, time = (_criterion(data, question.null, threshold) for data in designs)
    if bool(failures and failures.reject) != bool(time and time.reject):
        raise ValueError(
            "the verdict depends on how the test stopped, which summaries do not show. Give"
            " --fixed-failures if each group ran to the end or stopped at a failure"
            f" ({_verdict(failures)}), or --fixed-time if the test stopped at a set time or units"
            f" dropped out ({_verdict(time)})"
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
