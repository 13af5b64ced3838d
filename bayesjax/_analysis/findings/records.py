"""Findings as plain numbers and text."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._engine.partial import Partial
from ..._inference.results import Result
from ..checks.base import CHECK_LEVEL, ModelCheck
from .inputs import Input
from .questions import Question, Settings, show_prior

#: What is known of one data set, under its names in JSON.
ResultRecord = dict[str, Any]

#: Beyond this many levels, only `Settings.full` gets each one's lives and a model that fits it.
MOST_LEVELS_IN_FULL = 1000


@dataclasses.dataclass(frozen=True)
class Findings:
    given: Input
    question: Question
    settings: Settings
    #: One for each level.
    records: list[ResultRecord] = dataclasses.field(default_factory=list)
    #: The results themselves by name, each with the rows of the data that it is for.
    outcomes: dict[str, Partial[Result]] = dataclasses.field(default_factory=dict)
    #: For a pool, each stratum by itself.
    strata: "Findings | None" = None

    @property
    def screening(self) -> bool:
        return len(self.given.levels or ()) > MOST_LEVELS_IN_FULL and not self.settings.full

    @functools.cached_property
    def prior_in_words(self) -> str:
        return show_prior(self.question.prior_for_estimate(self.given.data))

    def result(self, name: str) -> Result | None:
        return self.outcomes[name].result if name in self.outcomes else None


class FollowUp(NamedTuple):
    """An analysis to turn to, for a data set that contradicts the model. Records list them."""

    #: It has no records if it answers another question, and so was not run.
    findings: Findings
    #: What it still assumes, as in "for lifetimes of any law".
    allows: str
    #: Its record of that data set.
    record: ResultRecord | None = None
    #: Whether it takes all the groups.
    whole: bool = True
    #: What it cannot take over from the question, such as "the prior".
    dropped: tuple[str, ...] = ()


class CheckRecord(dict[str, float]):
    """One check's numbers, which print as any others do. Its class can put them into words."""

    kind: type[ModelCheck]

    def report(self) -> str:
        return self.kind(*(self[each.name] for each in dataclasses.fields(self.kind))).report()


def transposed(columns: Mapping[str, np.ndarray]) -> list[ResultRecord]:
    lists = [values.ravel().tolist() for values in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def add_outcome(name: str, outcome: Partial[Result], tested: list[ResultRecord]) -> None:
    """Enter a verb's outcome in the records. A result of one column goes in as a number."""
    for row, reason in outcome.reasons.items():
        tested[row]["unavailable"][name] = reason
    if (result := outcome.result) is None:
        return
    rows, columns = outcome.rows.tolist(), result.to_arrays()
    values = transposed(columns) if len(columns) > 1 else columns.popitem()[1].ravel().tolist()
    for row, value in zip(rows, values, strict=True):
        tested[row][name] = value
    if name == "estimate" and (chance := getattr(result, "reliability", None)):
        add_outcome("reliability", Partial(outcome.rows, chance, {}), tested)


def checks_in(owner: ResultRecord) -> list[CheckRecord]:
    """The checks of a data set, or of one of its groups."""
    return [each for each in owner.values() if type(each) is CheckRecord]


def failed_checks(found: ResultRecord, among: int = 1) -> list[tuple[str, CheckRecord]]:
    """Each with its group's name. A stratum's count only if they stand out `among` all strata."""
    return [
        (owner.get("name", ""), check)
        for owner in (*found["groups"], found)
        for check in checks_in(owner)
        if check["p_value"] < CHECK_LEVEL / among
    ]


def failed_in_strata(found: ResultRecord) -> list[tuple[str, CheckRecord]]:
    strata = found.get("strata", [])
    return [
        (f"{name} at {each['level']}".strip(), check)
        for each in strata
        for name, check in failed_checks(each, len(strata))
    ]
