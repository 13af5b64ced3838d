"""Gather what `bayesjax test` finds of each data set."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._analysis.checks.equal_variances import check_deviations
from .._analysis.checks.exponential import ExponentialCheck, check_samples
from .._inference.results import Result
from .._models.protocol import Model
from .._tables.forms import form_of
from .assumptions import DESIGNS, has_field
from .censoring import require_design
from .inputs import Input
from .question import Question
from .verbs import VERBS, Outcome, PValue, Settings, run_verb

#: What is known of one data set: plain numbers and text, under the names that --json prints.
Findings = dict[str, Any]


def analyse(
    given: Input, question: Question, settings: Settings
) -> tuple[list[Findings], dict[str, Any]]:
    """The findings of each level, and the results themselves if there is one data set."""
    # Most of a verb's time is spent compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor(len(VERBS) + 2) as pool:
        asking = pool.submit(require_design, question, given, settings.threshold)
        checking = pool.submit(_check_assumption, given)
        running = {name: pool.submit(run_verb, name, given, question, settings) for name in VERBS}
        found = _described(given)
        tested = [each for each in found if not each["skipped"]]
        results = {name: _add_outcome(name, x.result(), tested) for name, x in running.items()}
    asking.result()
    if results["bayes_factor"] is None:
        raise ValueError(tested[0]["unavailable"]["bayes_factor"])
    _add_fields(given.data, tested)
    _add_assumption(checking.result(), found)
    return found, results | {"assumption": checking.result()}


def _described(given: Input) -> list[Findings]:
    """What was read of each level, with room for the results."""
    names = [" and ".join(given.labels)] if given.paired else given.labels
    columns = ({"rows": given.reading.sizes} if given.reading else {}) | given.summaries
    columns = {key: x for key, x in columns.items() if x.shape[1] == len(names)}
    groups = _transposed({"name": np.array(names, object)} | columns)
    levels: Any = given.levels or [None]
    skipped = given.reading.skipped if given.reading else {}
    return [
        {"level": level, "skipped": skipped.get(level), "groups": groups[at : at + len(names)]}
        | dict.fromkeys(VERBS)
        | {"unavailable": {}}
        for level, at in zip(levels, range(0, len(groups), len(names)), strict=True)
    ]


def _add_outcome(name: str, outcome: Outcome, tested: list[Findings]) -> Result | None:
    """Enter a verb's outcome in the findings, and return its first result."""
    for row, reason in outcome.reasons.items():
        tested[row]["unavailable"][name] = reason
    for rows, result in outcome.parts:
        for row, values in zip(rows.tolist(), _transposed(result.to_arrays()), strict=True):
            tested[row][name] = values["value"] if isinstance(result, PValue) else values
        if chance := getattr(result, "reliability", None):
            for row, values in zip(rows.tolist(), _transposed(chance.to_arrays()), strict=True):
                tested[row]["reliability"] = values
    return outcome.parts[0][1] if outcome.parts else None


def _transposed(columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = [values.ravel().tolist() for values in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _add_fields(data: Model, tested: list[Findings]) -> None:
    fields = _transposed({name: getattr(data, name) for name in data.quantities()})
    for each, values in zip(tested, fields, strict=True):
        each["data"] = values
    if has_field(data, "fixed_time"):
        flags = np.broadcast_to(vars(data)["fixed_time"], len(tested)).astype(bool).tolist()
        for each, flag in zip(tested, flags, strict=True):
            each["data"]["fixed_time"], each["design"] = flag, DESIGNS[flag]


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
    for owner, values in zip(owners, _transposed(check.to_arrays()), strict=True):
        owner["exponential_check" if by_group else "variance_check"] = values
