"""Run every verb that applies, once for all levels. What does not exist gets a reason."""

import dataclasses
import math
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from .._inference.criterion import brc
from .._inference.estimates import compatible, estimate
from .._inference.p_values import p_value
from .._inference.results import Result
from .._lifetimes.fit_check import ExponentialCheck, check_samples
from .._lifetimes.variance_check import check_deviations
from .._models.protocol import Model
from .._numerics.blocks import cores
from .._numerics.checks import FRACTION, POSITIVE
from .._numerics.records import Real
from .._tables.forms import form_of
from .._tables.sifting import sift
from .inputs import Input
from .question import Question

#: What is known of one data set: plain numbers and text, under the names that --json prints.
Findings = dict[str, Any]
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


def analyse(
    given: Input, question: Question, settings: Settings
) -> tuple[list[Findings], dict[str, Any]]:
    """The findings of each level, and the results themselves if there is one data set."""
    count = math.prod(given.data.shape)
    improper = _improper_rows(given, count)
    # Most of a verb's time here is spent compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor(cores() + 1) as pool:
        checking = pool.submit(_check_assumption, given)
        running = {
            name: pool.submit(
                _run, verb, given.data, improper if _needs_reference(name, question) else {}
            )
            for name, verb in _verbs(given.data, question, settings).items()
        }
        levels: Any = given.levels or [None]
        found = [_described(given, index, level) for index, level in enumerate(levels)]
    tested = [each for each in found if not each["skipped"]]
    results = {name: _record(name, *each.result(), tested) for name, each in running.items()}
    if results["bayes_factor"] is None:
        raise ValueError(tested[0]["unavailable"]["bayes_factor"])
    _add_fields(given.data, tested)
    _add_assumption(checking.result(), found)
    return found, results | {"assumption": checking.result()}


def _described(given: Input, index: int, level: str | None) -> Findings:
    names = [" and ".join(given.labels)] if given.paired else given.labels
    sizes = {"rows": given.reading.sizes} if given.reading else {}
    columns = {name: x[index].tolist() for name, x in (sizes | given.summaries).items()}
    groups = [
        {"name": name} | {key: x[place] for key, x in columns.items() if len(x) == len(names)}
        for place, name in enumerate(names)
    ]
    skipped = given.reading.skipped.get(level or "") if given.reading else None
    head = {"level": level, "skipped": skipped, "groups": groups}
    return head | dict.fromkeys(VERBS) | {"unavailable": {}}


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


def _needs_reference(name: str, question: Question) -> bool:
    if name == "bayes_factor":
        return question.method != "prior"
    falls_back = name == "estimate" and question.model.has("classical_bound")
    return question.model.has("loss") and not falls_back


def _improper_rows(given: Input, count: int) -> dict[int, str]:
    """The rows with no reference posterior. Finding them here spares a search by halving."""
    reasons: dict[int, str] = {}
    meanings = {f.name: f.metadata.get("meaning") for f in dataclasses.fields(given.data)}
    for name, _, holds, text in given.data.reference_requirements():
        subject = re.sub(
            r"group ([12])",
            lambda found: given.groups[int(found[1]) - 1],
            meanings.get(name) or name,
        )
        for row in np.flatnonzero(~np.broadcast_to(holds, count)).tolist():
            reasons.setdefault(row, f"{subject} must {text}".replace("count a failure", "be one"))
    return reasons


def _run(
    verb: Callable[[Model], Result] | str, data: Model, refused: dict[int, str]
) -> tuple[list[tuple[np.ndarray, Result]], dict[int, str]]:
    """The verb's results with their rows, and the reason for each row that has none."""
    count = math.prod(data.shape)
    if isinstance(verb, str):
        return [], dict.fromkeys(range(count), verb)

    def on_rows(rows: Any) -> Result:
        return verb(jax.tree.map(lambda x: x[rows] if np.ndim(x) else x, data))

    reasons = dict(refused)
    rows = np.setdiff1d(np.arange(count), list(refused))
    return list(sift(on_rows, rows, reasons, common=("the prior", "prior"))), reasons


def _record(
    name: str, parts: list[Any], reasons: dict[int, str], tested: list[Findings]
) -> Result | None:
    """Enter a verb's outcome in the findings, and return its first result."""
    for row, reason in reasons.items():
        tested[row]["unavailable"][name] = reason
    for rows, result in parts:
        named = {name: result, "reliability": getattr(result, "reliability", None)}
        for key, each in named.items():
            for row, values in zip(rows.tolist(), _rows_of(each), strict=True) if each else ():
                tested[row][key] = values["value"] if isinstance(each, PValue) else values
    return parts[0][1] if parts else None


def _rows_of(result: Result) -> list[dict[str, Any]]:
    return _transposed(result.to_arrays())


def _transposed(columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = [values.ravel().tolist() for values in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _add_fields(data: Model, tested: list[Findings]) -> None:
    fields = _transposed({name: getattr(data, name) for name in data.quantities()})
    for each, values in zip(tested, fields, strict=True):
        each["data"] = values


def _check_assumption(given: Input) -> Result | None:
    """Check the model wherever the input allows it."""
    if given.reading and form_of(type(given.data)).takes("event"):
        rows = given.reading.observations
        return check_samples(rows.value, rows.companion, rows.cell, rows.shape)
    if "sd" in given.summaries and given.summaries["sd"].shape[1] == 2:
        (sd1, sd2), (n1, n2) = given.summaries["sd"].T, given.summaries["n"].T
        return check_deviations(sd1, n1, sd2, n2)
    return None


def _add_assumption(check: Result | None, found: list[Findings]) -> None:
    if check is None:
        return
    by_group = isinstance(check, ExponentialCheck)
    owners = [group for each in found for group in each["groups"]] if by_group else found
    for owner, values in zip(owners, _rows_of(check), strict=True):
        owner["exponential_check" if by_group else "variance_check"] = values
