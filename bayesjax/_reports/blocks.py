"""What a report is made of, whether it is then printed or made into a page."""

import dataclasses
import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

#: Headings, each with its paragraph.
Fields: TypeAlias = list[tuple[str, str]]
Columns: TypeAlias = Mapping[str, Sequence[object]]

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclasses.dataclass(frozen=True)
class Table:
    columns: Columns
    #: The columns that are set flush left.
    words: Collection[str] = ()
    title: str = ""
    note: str = ""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def cut_to(self, most: int) -> "Table":
        if len(self) <= most:
            return self
        note = f"The first {most:,} of {len(self):,} rows are shown. {self.note}".strip()
        columns = {name: values[:most] for name, values in self.columns.items()}
        return dataclasses.replace(self, columns=columns, note=note)

    def cells(self) -> dict[str, list[str]]:
        return {name: list(map(show, values)) for name, values in self.columns.items()}


@dataclasses.dataclass(frozen=True)
class Heading:
    text: str


@dataclasses.dataclass(frozen=True)
class Code:
    """Lines that are never wrapped, so that they can be copied."""

    text: str


#: Plain text is a paragraph. An empty block is left out.
Block: TypeAlias = Fields | Table | Heading | Code | str


def show(value: object, digits: int = 4) -> str:
    """A cell of a table. Whole numbers are given in full."""
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        whole = abs(value) < 1e12 and (value.is_integer() or 10**digits <= abs(value) < 1e9)
        return f"{value:.0f}" if whole else f"{value:.{digits}g}"
    return str(value).replace("\n", "\\n")


def spelt_out(text: str) -> str:
    """With escapes for control characters, which a terminal would obey and XML cannot hold."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
