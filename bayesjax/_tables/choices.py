"""What the user has said about a table."""

import csv
import dataclasses
from collections.abc import Sequence
from typing import Any

Names = str | Sequence[Any]
#: The options that name a column of numbers, or give one number for every row.
AMOUNTS = ("exposure", "trials", "frequency")
#: All the options that name columns.
ROLES = ("value", "group", "by", "pair", "event", *AMOUNTS)
#: The seconds in each unit that durations can be read in. A year is 365.25 days.
UNITS = {
    "nanoseconds": 1e-9,
    "microseconds": 1e-6,
    "milliseconds": 1e-3,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86_400,
    "weeks": 604_800,
    "years": 31_557_600,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of `read`, which documents them."""

    value: Names | None = None
    group: str | None = None
    groups: Names | None = None
    by: str | None = None
    pair: str | None = None
    event: Names | None = None
    event_value: Any = None
    no_censoring: bool = False
    shifted: bool = False
    success: Any = None
    trials: Names | None = None
    exposure: Names | float | None = None
    frequency: Names | float | None = None
    totals: str | None = None
    sigma: float | None = None
    mu: float | None = None
    drop_missing: bool = False
    match_case: bool = False
    decimal: str | None = None
    unit: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', but is {self.decimal!r}")
        if self.unit not in (None, *UNITS):
            raise ValueError(f"--unit must be one of {', '.join(UNITS)}, but is {self.unit!r}")
        if self.totals not in (None, "running", "separate"):
            raise ValueError(f"--totals must be running or separate, but is {self.totals!r}")
        if self.event is not None and self.no_censoring:
            raise ValueError("--event and --no-censoring contradict each other")
        if self.event_value is not None and self.event is None:
            raise ValueError("--event-value needs --event, the column that holds it")

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    def given(self) -> list[str]:
        return [name for name, x in vars(self).items() if x is not None and x is not False]

    def column_names(self) -> list[str]:
        return [name for role in ROLES for name in as_list(getattr(self, role))]


def as_list(names: Any) -> list[str]:
    """Text such as A,B (with quotes around a name that holds a comma), a list, or one value."""
    if names is None:
        return []
    if isinstance(names, str):
        return next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True)) or [""]
    return [str(name) for name in names] if hasattr(names, "__iter__") else [str(names)]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def counted(count: Any, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
