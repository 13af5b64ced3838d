"""Run the verbs and the checks on each data set, and gather what they find."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import numpy as np

from ..._engine.partial import Partial
from ..._models.protocol import Model
from ..._models.raw.columns import side_by_side
from ..checks.base import ModelCheck
from .ambiguities import require_design
from .assumptions import DESIGNS, has_field
from .inputs import Input
from .questions import Question, Settings
from .records import (
    CheckRecord,
    Findings,
    ResultRecord,
    add_outcome,
    failed_checks,
    failed_in_strata,
    transposed,
)
from .supplements import supplements
from .verbs import VERBS, run_verb, under_prior, verbs_for

P = ParamSpec("P")
T = TypeVar("T")


def gather(given: Input, question: Question, settings: Settings, *, lives: bool = True) -> Findings:
    """All that is found under the model as it was given."""
    findings = Findings(given, question, settings, _described(given))
    tested = [each for each in findings.records if not each["skipped"]]
    verbs = verbs_for(given.data, question, settings)
    further = {k: x for k, x in supplements(findings).items() if lives or k != "life"}
    # Most of a verb's time is spent compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor(len(verbs) + len(further) + 2) as pool:

        def start(work: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> Future[T]:
            return pool.submit(contextvars.copy_context().run, work, *arguments, **named)  # type: ignore[arg-type]

        asking = start(require_design, question, given, settings.threshold)
        running = {name: start(run_verb, verb, given) for name, verb in verbs.items()}
        studies = given.strata
        apart = start(gather, studies, question, settings, lives=lives) if studies else None
        checks = given.checks  # before the lives, which are chosen by them
        adding = {name: start(add, findings, tested) for name, add in further.items()}
    outcomes = {name: each.result() for name, each in running.items()}
    asking.result()
    _require_an_answer(question, outcomes)
    if question.uses_prior and "estimate_under_prior" not in outcomes:
        # Data with no reference posterior, such as a group with no failures, still have this one.
        lacking = np.array(sorted(outcomes["estimate"].reasons), int)
        if lacking.size and given.data.has_reference_prior():
            estimates = run_verb(under_prior(question, settings), given, lacking)
            outcomes["estimate_under_prior"] = estimates
    for name, outcome in outcomes.items():
        # Such as the difference for a t statistic with no units: that is not worth a remark.
        add_outcome(name, outcome if name in VERBS else outcome._replace(reasons={}), tested)
    for name, added in adding.items():
        outcomes[name] = Partial(np.arange(len(tested)), added.result(), {})
    _add_fields(given.data, tested)
    for check in checks:
        _add_check(check, findings.records)
    strata = apart.result() if apart else None
    if strata:
        findings.records[0]["strata"] = strata.records
    for record in findings.records:
        record["contradicted"] = bool(failed_checks(record) or failed_in_strata(record))
    return Findings(given, question, settings, findings.records, outcomes, strata)


def _require_an_answer(question: Question, outcomes: dict[str, Partial]) -> None:
    names = ["bayes_factor"] if question.is_test else ["estimate", "estimate_under_prior"]
    if all(outcomes[name].result is None for name in names if name in outcomes):
        raise ValueError(outcomes[names[0]].reasons[0])


def _described(given: Input) -> list[ResultRecord]:
    """What was read of each level, with room for the results."""
    names = [" and ".join(given.labels)] if given.paired else given.labels
    columns = {}
    if given.rows:
        columns["rows"] = np.stack([each.size for each in given.rows], -1).astype(int)
    columns |= side_by_side(given.statistics)
    columns = {key: x for key, x in columns.items() if x.shape[1] == len(names)}
    levels: Sequence[str | None] = given.levels or (None,)
    count = len(names) if columns else 0
    named = {"name": np.tile(np.array(names[:count], object), (len(levels), 1))}
    groups, results = transposed(named | columns), dict.fromkeys(VERBS)
    return [
        {
            "level": level,
            "skipped": given.skipped.get(level or ""),
            "groups": groups[at * count : (at + 1) * count],
            **results,
            "unavailable": {},
        }
        for at, level in enumerate(levels)
    ]


def _add_fields(data: Model, tested: list[ResultRecord]) -> None:
    columns = {}
    for name, axes in data.axes().items():
        if not (axes and data.observation_columns()):  # Observations are not repeated.
            field = np.asarray(getattr(data, name))
            inner = field.shape[field.ndim - axes :]
            columns[name] = np.broadcast_to(field, (len(tested), *inner)).tolist()
    for at, each in enumerate(tested):
        each["data"] = {name: values[at] for name, values in columns.items()}
    if has_field(data, "fixed_time"):
        flags = np.broadcast_to(vars(data)["fixed_time"], len(tested)).astype(bool).tolist()
        for each, flag in zip(tested, flags, strict=True):
            each["data"]["fixed_time"], each["design"] = flag, DESIGNS[flag]


def _add_check(check: ModelCheck, found: list[ResultRecord]) -> None:
    owners = [group for each in found for group in each["groups"]] if check.by_group else found
    for owner, values in zip(owners, transposed(check.to_arrays()), strict=True):
        owner[check.key] = CheckRecord(values)
        owner[check.key].kind = type(check)
