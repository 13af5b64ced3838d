"""Findings as plain numbers and text."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._analysis.checks.base import CHECK_LEVEL, ModelCheck
from ..._inference.results import Result
from ..._tables.row_errors import Partial
from .verbs import PValue

#: What is known of one data set, under the names that --json prints.
ResultRecord = dict[str, Any]


class CheckRecord(dict[str, float]):
    """One check's numbers, which print as any others do. Its class can put them into words."""

    kind: type[ModelCheck]

    def report(self) -> str:
        return self.kind(*(self[each.name] for each in dataclasses.fields(self.kind))).report()


def transposed(columns: Mapping[str, np.ndarray]) -> list[ResultRecord]:
    lists = [values.ravel().tolist() for values in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def add_outcome(name: str, outcome: Partial[Result], tested: list[ResultRecord]) -> Result | None:
    """Enter a verb's outcome in the findings, and return its result."""
    for row, reason in outcome.reasons.items():
        tested[row]["unavailable"][name] = reason
    rows, result = outcome.rows.tolist(), outcome.result
    if result is None:
        return None
    for row, values in zip(rows, transposed(result.to_arrays()), strict=True):
        tested[row][name] = values["value"] if isinstance(result, PValue) else values
    if chance := getattr(result, "reliability", None):
        for row, values in zip(rows, transposed(chance.to_arrays()), strict=True):
            tested[row]["reliability"] = values
    return result


def checks_in(owner: ResultRecord) -> list[CheckRecord]:
    """The checks of a data set, or of one of its groups."""
    return [each for each in owner.values() if isinstance(each, CheckRecord)]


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
        (f"{name} at {each['level']}", check)
        for each in strata
        for name, check in failed_checks(each, len(strata))
    ]
