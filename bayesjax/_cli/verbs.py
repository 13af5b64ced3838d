"""The verbs of `bayesjax test`, each run on all levels. What does not exist gets a reason."""

import dataclasses
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._engine.batches import map_rows
from .._engine.checks import FRACTION, POSITIVE, Requirement
from .._inference.criterion.brc import brc
from .._inference.estimates import compatible, estimate
from .._inference.p_values import p_value
from .._inference.results import Result
from .._models.protocol import Model
from .._numerics.types import Real
from .._tables.row_errors import sift
from ..priors._base import PriorError
from .inputs import Input
from .question import Question

VERBS = ("brc", "bayes_factor", "estimate", "compatible", "p_value")
_SIDES = {None: None, "lower": "greater", "upper": "less"}


@dataclasses.dataclass(frozen=True)
class Settings:
    prior_odds01: float | None
    threshold: float
    level: float
    bound: str | None

    def __post_init__(self) -> None:
        POSITIVE.accept("--threshold", self.threshold)
        FRACTION.accept("--level", self.level)
        if self.prior_odds01 is not None:
            POSITIVE.accept("--prior-odds01", self.prior_odds01)
        if self.bound not in _SIDES:
            raise ValueError(f"--bound must be lower or upper, but is {self.bound!r}")


class PValue(Result):
    value: Real
    columns = ("value",)


class Outcome(NamedTuple):
    """A verb's results, each with its rows, and the reason for each row that has none."""

    parts: list[tuple[np.ndarray, Result]]
    reasons: dict[int, str]


def run_verb(name: str, given: Input, question: Question, settings: Settings) -> Outcome:
    data, verb = given.data, _verbs(given.data, question, settings)[name]
    count = math.prod(data.shape)
    if isinstance(verb, str):
        return Outcome([], dict.fromkeys(range(count), verb))

    def on_rows(rows: Any) -> Result:
        return verb(map_rows(lambda field, _: field[rows], data))

    reasons = _improper_rows(given, _requirements(name, question, data), count)
    rows = np.setdiff1d(np.arange(count), list(reasons))
    return Outcome(list(sift(on_rows, rows, reasons, common=PriorError)), reasons)


def _verbs(data: Model, question: Question, settings: Settings) -> dict[str, Any]:
    """Each verb as a function of the data, or the reason why it does not apply."""
    null, side = question.null, question.alternative
    prior = None if data.has("loss") else question.prior_for(data)
    verbs: dict[str, Any] = {
        "bayes_factor": lambda d: question.bayes_factor(d, settings.prior_odds01),
        "brc": lambda d: brc(d, null, settings.threshold),
        "estimate": lambda d: estimate(d, settings.level, prior, _SIDES[settings.bound]),
        "compatible": lambda d: compatible(d, settings.threshold),
        "p_value": lambda d: PValue(p_value(d, null, side)),
    }
    if not (side is None or isinstance(side, str)):
        verbs["p_value"] = "it takes no point or interval as the alternative"
    if not question.point_null:
        verbs["brc"] = verbs["p_value"] = "it takes a point null only"
    if not data.has("log_tails"):
        verbs["p_value"] = "this model has no exact classical test"
    if not data.has("loss"):
        verbs["brc"] = verbs["compatible"] = "this model has no intrinsic loss"
    if prior is None and not data.has("loss"):
        verbs["estimate"] = "for this model it comes from the prior, and the test uses none"
    return verbs


def _requirements(name: str, question: Question, data: Model) -> Iterable[Requirement]:
    """What the verb needs of the data in order to have a proper posterior."""
    if name == "bayes_factor":
        return () if question.method == "prior" else data.training_requirements()
    falls_back = name == "estimate" and data.has("classical_bound")
    applies = data.has("loss") or name == "p_value"
    return data.reference_requirements() if applies and not falls_back else ()


def _improper_rows(given: Input, needs: Iterable[Requirement], count: int) -> dict[int, str]:
    """The rows with no reference posterior. Finding them here spares a search by halving."""
    reasons: dict[int, str] = {}
    meanings = {f.name: f.metadata.get("meaning") for f in dataclasses.fields(given.data)}
    for need in needs:
        subject = meanings.get(need.name) or need.name
        subject = re.sub(r"group ([12])", lambda found: given.groups[int(found[1]) - 1], subject)
        # "The number of failures must count a failure" would say it twice.
        reason = f"{subject} must {need.text.replace('count a failure', 'be one')}"
        for row in np.flatnonzero(~np.broadcast_to(need.holds, count)).tolist():
            reasons.setdefault(row, reason)
    return reasons
