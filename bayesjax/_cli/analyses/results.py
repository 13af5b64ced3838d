"""Gather what `bayesjax test` finds of each data set."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..._analysis.checks.base import ModelCheck
from ..._analysis.checks.common_parameter import check_common_parameter
from ..._analysis.checks.declared import run_checks
from ..._inference.results import Result
from ..._models.combined.pool import Pool
from ..._models.protocol import Model
from ..arguments.assumptions import DESIGNS, has_field
from ..arguments.censoring import require_design
from ..arguments.inputs import Input
from ..arguments.inputs.options import axes_of, observation_columns
from ..arguments.question import Question
from .records import CheckRecord, ResultRecord, add_outcome, transposed
from .supplements import supplements
from .verbs import VERBS, Settings, run_verb

#: The results themselves, by name, which can put one data set into words.
Results = dict[str, Result | None]


def analyse(
    given: Input, question: Question, settings: Settings
) -> tuple[list[ResultRecord], Results]:
    """The findings of each level, and the results themselves if there is one data set."""
    further = supplements(given, settings)
    # Most of a verb's time is spent compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor(len(VERBS) + len(further) + 3) as pool:
        asking = pool.submit(require_design, question, given, settings.threshold)
        checking = pool.submit(_check_assumptions, given)
        running = {name: pool.submit(run_verb, name, given, question, settings) for name in VERBS}
        strata = given.strata and pool.submit(analyse, given.strata, question, settings)
        found = _described(given)
        tested = [each for each in found if not each["skipped"]]
        adding = {
            name: pool.submit(add, given, question, settings, tested)
            for name, add in further.items()
        }
    results = {name: add_outcome(name, x.result(), tested) for name, x in running.items()}
    asking.result()
    if results["bayes_factor"] is None:
        raise ValueError(tested[0]["unavailable"]["bayes_factor"])
    for name, each in adding.items():
        results[name] = each.result()
    if strata:
        found[0]["strata"] = strata.result()[0]
    _add_fields(given.data, tested)
    for check in checking.result():
        _add_check(check, found)
    return found, results


def _described(given: Input) -> list[ResultRecord]:
    """What was read of each level, with room for the results."""
    names = [" and ".join(given.labels)] if given.paired else given.labels
    columns = ({"rows": given.reading.sizes} if given.reading else {}) | given.summaries
    names = names if columns else []
    columns = {key: x for key, x in columns.items() if x.shape[1] == len(names)}
    levels: Sequence[str | None] = given.levels or (None,)
    count = len(names)
    groups = transposed({"name": np.tile(np.array(names, object), (len(levels), 1))} | columns)
    return [
        {"level": level, "skipped": given.skipped.get(level or "")}
        | {"groups": groups[at * count : (at + 1) * count]}
        | dict.fromkeys(VERBS)
        | {"unavailable": {}}
        for at, level in enumerate(levels)
    ]


def _add_fields(data: Model, tested: list[ResultRecord]) -> None:
    model, columns = type(data), {}
    for name, axes in axes_of(model).items():
        if not (axes and observation_columns(model)):  # Observations are not repeated.
            field = np.asarray(getattr(data, name))
            inner = field.shape[field.ndim - axes :]
            columns[name] = np.broadcast_to(field, (len(tested), *inner)).tolist()
    for at, each in enumerate(tested):
        each["data"] = {name: values[at] for name, values in columns.items()}
    if has_field(data, "fixed_time"):
        flags = np.broadcast_to(vars(data)["fixed_time"], len(tested)).astype(bool).tolist()
        for each, flag in zip(tested, flags, strict=True):
            each["data"]["fixed_time"], each["design"] = flag, DESIGNS[flag]


def _check_assumptions(given: Input) -> list[ModelCheck]:
    if isinstance(given.data, Pool):
        return [check_common_parameter(given.data)]
    samples = given.reading.as_modelled if given.reading else []
    return run_checks(type(given.data), samples, given.statistics)


def _add_check(check: ModelCheck, found: list[ResultRecord]) -> None:
    owners = [group for each in found for group in each["groups"]] if check.by_group else found
    for owner, values in zip(owners, transposed(check.to_arrays()), strict=True):
        owner[check.key] = CheckRecord(values)
        owner[check.key].kind = type(check)
