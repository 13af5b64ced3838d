"""The verbs of an analysis, each run on all levels. What does not exist gets a reason."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._engine.batches import map_rows
from ..._engine.partial import Partial, without_failed_rows
from ..._engine.rowwise import rowwise
from ..._inference.criterion.brc import brc
from ..._inference.differences import mean_difference
from ..._inference.estimates import compatible, estimate
from ..._inference.p_values import p_value
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._models.raw.refusals import reason_in_words
from ..._numerics.types import Real
from ...priors._base import PriorError
from ..rates import compare_rates
from .inputs import Input
from .questions import Question, Settings

#: Those that every record names, if only as None.
VERBS = ("brc", "bayes_factor", "estimate", "compatible", "p_value")
Verb = Callable[[Any], Result]


class PValue(Result):
    value: Real
    columns = ("value",)


class Statistic(Result):
    """That of the classical test, with its one or two degrees of freedom."""

    value: Real
    df: Real
    df2: Real = math.nan
    columns = ("value", "df", "df2")


@rowwise()
def _statistic(data: Model) -> tuple[Real, ...]:
    return data.classical_statistic()


def run_verb(verb: Verb | str, given: Input, rows: np.ndarray | None = None) -> Partial[Result]:
    """On these rows of the data, or on all. In place of a verb there may be a reason."""
    data = given.data
    rows = np.arange(math.prod(data.shape)) if rows is None else rows
    if isinstance(verb, str):
        return Partial(rows[:0], None, dict.fromkeys(rows.tolist(), verb))

    def on_rows(rows: np.ndarray) -> Result:
        return verb(map_rows(lambda field, _: field[rows], data))

    reason = functools.partial(reason_in_words, type(data), given.groups)
    return without_failed_rows(on_rows, rows, reason, common=PriorError)


def verbs_for(data: Model, question: Question, settings: Settings) -> dict[str, Verb | str]:
    """Each verb as a function of the data. One of `VERBS` that does not apply has its reason."""
    null, side, level = question.null, question.alternative, settings.level
    reference = data.has_reference_prior()
    verbs: dict[str, Verb | str] = {
        "brc": lambda d: brc(d, null, settings.threshold),  # type: ignore[arg-type]
        "bayes_factor": lambda d: question.bayes_factor(d, settings.prior_odds01),
        "estimate": (lambda d: estimate(d, level, None, settings.side))
        if reference
        else under_prior(question, settings),
        "compatible": lambda d: compatible(d, settings.threshold),
        "p_value": lambda d: PValue(p_value(d, null, side)),  # type: ignore[arg-type]
    }
    if reference and question.prior is not None:
        verbs["estimate_under_prior"] = under_prior(question, settings)
    if data.has("mean_difference"):
        verbs["mean_difference"] = lambda d: mean_difference(d, level, settings.side)
    if "rates" in data.analyses:
        verbs["rates"] = lambda d: compare_rates(d, level, question.prior_for_estimate(d))
    if data.has("classical_statistic") and question.of_no_effect:
        verbs["statistic"] = lambda d: Statistic(*_statistic(d))
    return verbs | not_applicable(data, question)


def under_prior(question: Question, settings: Settings) -> Verb:
    return lambda d: estimate(d, settings.level, question.prior_for_estimate(d), settings.side)


def not_applicable(data: Model, question: Question) -> dict[str, str]:
    """The verbs that do not apply to this model and question, whatever the data."""
    reasons = {}
    if not isinstance(question.alternative, str | None):
        reasons["p_value"] = "it takes no point or interval as the alternative"
    if not question.point_null:
        reasons["brc"] = reasons["p_value"] = "it takes a point null only"
    if not question.is_test:
        reasons |= dict.fromkeys(("brc", "bayes_factor", "p_value"), "no null was given")
    if not (data.has("log_tails") or data.has("omnibus_log_p_value")):
        reasons["p_value"] = "this model has no exact classical test"
    if not data.has("loss"):
        reasons["brc"] = reasons["compatible"] = "this model has no intrinsic loss"
    if not data.has("parameter"):
        reasons["estimate"] = "this model has no single parameter"
    return reasons
