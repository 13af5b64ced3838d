"""Gather what `bayesjax test` finds of each data set."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..._analysis.checks.base import ModelCheck
from ..._analysis.checks.declared import run_checks
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._tables.row_errors import Partial
from ..arguments.assumptions import DESIGNS, has_field
from ..arguments.censoring import require_design
from ..arguments.inputs import Input
from ..arguments.question import Question
from .verbs import VERBS, PValue, Settings, run_verb

#: What is known of one data set: plain numbers and text, under the names that --json prints.
ResultRecord = dict[str, Any]


class CheckRecord(dict[str, float]):
    """One check's numbers, which print as any others do. Its class can put them into words."""

    kind: type[ModelCheck]


def analyse(
    given: Input, question: Question, settings: Settings
) -> tuple[list[ResultRecord], dict[str, Any]]:
    """The findings of each level, and the results themselves if there is one data set."""
    # Most of a verb's time is spent compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor(len(VERBS) + 2) as pool:
        asking = pool.submit(require_design, question, given, settings.threshold)
        checking = pool.submit(_check_assumptions, given)
        running = {name: pool.submit(run_verb, name, given, question, settings) for name in VERBS}
        found = _described(given)
        tested = [each for each in found if not each["skipped"]]
        results = {name: _add_outcome(name, x.result(), tested) for name, x in running.items()}
    asking.result()
    if results["bayes_factor"] is None:
        raise ValueError(tested[0]["unavailable"]["bayes_factor"])
    _add_fields(given.data, tested)
    for check in checking.result():
        _add_check(check, found)
    return found, results | {"checks": checking.result()}


def _described(given: Input) -> list[ResultRecord]:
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


def _add_outcome(name: str, outcome: Partial[Result], tested: list[ResultRecord]) -> Result | None:
    """Enter a verb's outcome in the findings, and return its result."""
    for row, reason in outcome.reasons.items():
        tested[row]["unavailable"][name] = reason
    rows, result = outcome.rows.tolist(), outcome.result
    if result is None:
        return None
    for row, values in zip(rows, _transposed(result.to_arrays()), strict=True):
        tested[row][name] = values["value"] if isinstance(result, PValue) else values
    if chance := getattr(result, "reliability", None):
        for row, values in zip(rows, _transposed(chance.to_arrays()), strict=True):
            tested[row]["reliability"] = values
    return result


def _transposed(columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = [values.ravel().tolist() for values in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _add_fields(data: Model, tested: list[ResultRecord]) -> None:
    fields = _transposed({name: getattr(data, name) for name in data.quantities()})
    for each, values in zip(tested, fields, strict=True):
        each["data"] = values
    if has_field(data, "fixed_time"):
        flags = np.broadcast_to(vars(data)["fixed_time"], len(tested)).astype(bool).tolist()
        for each, flag in zip(tested, flags, strict=True):
            each["data"]["fixed_time"], each["design"] = flag, DESIGNS[flag]


def _check_assumptions(given: Input) -> list[ModelCheck]:
    samples = given.reading.as_modelled if given.reading else []
    return run_checks(type(given.data), samples, given.statistics)


def _add_check(check: ModelCheck, found: list[ResultRecord]) -> None:
    owners = [group for each in found for group in each["groups"]] if check.by_group else found
    for owner, values in zip(owners, _transposed(check.to_arrays()), strict=True):
        owner[check.key] = CheckRecord(values)
        owner[check.key].kind = type(check)


def checks_in(owner: ResultRecord) -> list[CheckRecord]:
    """The checks of a data set, or of one of its groups."""
    return [each for each in owner.values() if isinstance(each, CheckRecord)]
