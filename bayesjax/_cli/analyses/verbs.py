"""The verbs of `bayesjax test`, each run on all levels. What does not exist gets a reason."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from ..._engine.batches import map_rows
from ..._engine.checks import FRACTION, POSITIVE
from ..._hypotheses import Side
from ..._inference.criterion.brc import brc
from ..._inference.differences import mean_difference
from ..._inference.estimates import compatible, estimate
from ..._inference.p_values import p_value
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import Real
from ..._tables.forms import reason_in_words
from ..._tables.row_errors import Partial, without_failed_rows
from ...priors._base import PriorError
from ..arguments.inputs import Input
from ..arguments.question import Question

VERBS = ("brc", "bayes_factor", "estimate", "compatible", "p_value")
_SIDES: dict[str | None, Side | None] = {None: None, "lower": "greater", "upper": "less"}


@dataclasses.dataclass(frozen=True)
class Settings:
    prior_odds01: float | None
    threshold: float
    level: float
    bound: str | None
    #: That at which to give each group's reliability.
    age: float | None = None
    #: The prior over the subsets of predictors, if they are to be compared.
    subsets: str | None = None

    def __post_init__(self) -> None:
        POSITIVE.accept("--threshold", self.threshold)
        FRACTION.accept("--level", self.level)
        if self.prior_odds01 is not None:
            POSITIVE.accept("--prior-odds01", self.prior_odds01)
        if self.age is not None:
            POSITIVE.accept("--age", self.age)
        if self.bound not in _SIDES:
            raise ValueError(f"--bound must be lower or upper, but is {self.bound!r}")


class PValue(Result):
    value: Real
    columns = ("value",)


def run_verb(name: str, given: Input, question: Question, settings: Settings) -> Partial[Result]:
    data, verb = given.data, _verbs(given.data, question, settings)[name]
    rows = np.arange(math.prod(data.shape))
    if isinstance(verb, str):
        return Partial(rows[:0], None, dict.fromkeys(rows.tolist(), verb))

    def on_rows(rows: np.ndarray) -> Result:
        return verb(map_rows(lambda field, _: field[rows], data))

    reason = functools.partial(reason_in_words, type(data), given.groups)
    return without_failed_rows(on_rows, rows, reason, common=PriorError)


def _verbs(data: Model, question: Question, settings: Settings) -> dict[str, Any]:
    """Each verb as a function of the data, or the reason why it does not apply."""
    null, side = question.null, question.alternative
    prior = None if data.has_reference_prior() else question.prior_for(data)
    verbs: dict[str, Any] = {
        "bayes_factor": lambda d: question.bayes_factor(d, settings.prior_odds01),
        "brc": lambda d: brc(d, null, settings.threshold),
        "estimate": lambda d: estimate(d, settings.level, prior, _SIDES[settings.bound]),
        "compatible": lambda d: compatible(d, settings.threshold),
        "p_value": lambda d: PValue(p_value(d, null, side)),
        "mean_difference": lambda d: mean_difference(d, settings.level, _SIDES[settings.bound]),
    }
    if not (side is None or isinstance(side, str)):
        verbs["p_value"] = "it takes no point or interval as the alternative"
    if not question.point_null:
        verbs["brc"] = verbs["p_value"] = "it takes a point null only"
    if prior is None and not data.has_reference_prior():
        verbs["estimate"] = "for this model it comes from the prior, and the test uses none"
    return verbs | never_applies(data)


def never_applies(data: Model) -> dict[str, str]:
    """The verbs that this model lacks whatever is asked, each with its reason."""
    reasons = {}
    if not (data.has("log_tails") or data.has("omnibus_log_p_value")):
        reasons["p_value"] = "this model has no exact classical test"
    if not data.has("loss"):
        reasons["brc"] = reasons["compatible"] = "this model has no intrinsic loss"
    if not data.has("parameter"):
        reasons["estimate"] = "this model has no single parameter"
    return reasons
