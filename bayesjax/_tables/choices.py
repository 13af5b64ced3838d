"""What the user has said about a table."""

import csv
import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from .._models.raw.durations import check_unit
from .._wording import option_name

Names = str | Sequence[object]
#: The options that name a column of numbers, or give one number for every row.
AMOUNTS = ("exposure", "trials", "frequency")
#: All the options that name columns.
ROLES = ("value", "group", "by", "pair", "event", *AMOUNTS)
#: The options that say how cells are read.
CELL_OPTIONS = ("decimal", "encoding", "sheet", "match_case", "unit")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of `read`, which documents them."""

    value: Names | None = None
    group: str | None = None
    groups: Names | None = None
    by: str | None = None
    pair: str | None = None
    event: Names | None = None
    event_value: object = None
    no_censoring: bool = False
    no_late_entry: bool = False
    shifted: bool = False
    success: object = None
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
    #: The table's names for the columns that only this model has, and the model's own options.
    columns: Mapping[str, object] = dataclasses.field(default_factory=dict)
    settings: Mapping[str, object] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(
                f"{option_name('decimal')} must be '.' or ',', but is {self.decimal!r}"
            )
        check_unit(option_name("unit"), self.unit)
        if self.totals not in (None, "running", "separate"):
            raise ValueError(
                f"{option_name('totals')} must be running or separate, but is {self.totals!r}"
            )
        if self.event is not None and self.no_censoring:
            raise ValueError(
                f"{option_name('event')} and {option_name('no_censoring')} contradict each other"
            )
        if "entry" in self.columns and self.no_late_entry:
            raise ValueError(
                f"{option_name('entry')} and {option_name('no_late_entry')} contradict each other"
            )
        if self.event_value is not None and self.event is None:
            raise ValueError(
                f"{option_name('event_value')} needs {option_name('event')}, the column"
                " that holds it"
            )

    @classmethod
    def names(cls) -> list[str]:
        return [
            each.name for each in dataclasses.fields(cls) if each.default is not dataclasses.MISSING
        ]

    def given(self) -> list[str]:
        values = {name: getattr(self, name) for name in self.names()}
        return [name for name, x in values.items() if x is not None and x is not False]

    def roles(self) -> dict[str, object]:
        """The options that name columns, of those that were given."""
        named = {role: getattr(self, role) for role in ROLES} | dict(self.columns)
        return {role: names for role, names in named.items() if names is not None}

    def column_names(self) -> list[str]:
        return [name for names in self.roles().values() for name in as_list(names)]


def as_list(names: object) -> list[str]:
    """Text such as A,B (with quotes around a name that holds a comma), a list, or one value."""
    if names is None:
        return []
    if isinstance(names, str):
        return next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True)) or [""]
    return [str(name) for name in names] if isinstance(names, Iterable) else [str(names)]
