"""From a sheet of text cells to a table: find the header below any titles, and skip blank rows."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._engine.threads import thread_pool
from ..cells import text
from ..cells.columns import Column, Table
from ..cells.typed import TypedCells
from ..choices import Choices
from ..limits import MOST_ROWS, within_limit

#: The header is among this many rows.
HEAD_ROWS = 100
Rows = Sequence[Sequence[str]]


@dataclasses.dataclass(frozen=True)
class Header:
    source: str
    names: list[str]
    #: The number of rows above the data.
    rows: int
    notes: list[str]

    @classmethod
    def find(cls, head: Rows, source: str, choices: Choices) -> Self:
        keys, wanted = [text.keys(row) for row in head], text.keys(choices.column_names())
        if not any(map(any, keys)):
            raise ValueError(f"{source} is empty")
        index = _header_index(keys, wanted)
        notes = []
        if any(map(any, keys[:index])):
            notes.append(f"In {source}, the table begins below the titles, at row {index + 1}.")
        if len(keys[index]) == 1 and keys[index][0] not in wanted and not _is_header(keys, index):
            notes.append(f"In {source} there is no header: the first row is data.")
            return cls(source, ["value"], index, notes)
        return cls(source, text.spellings(head[index]), index + 1, notes)

    def place(self, index: int) -> str:
        """Where a row of the data is, as a spreadsheet numbers it."""
        return f"{self.source}, row {self.rows + index + 1}"

    def table(
        self, cells: Sequence[pa.ChunkedArray | TypedCells], semicolons: bool = False
    ) -> Table:
        """`cells` has a column for each name. An Arrow array is of strings."""
        strings = [each.text if isinstance(each, TypedCells) else each for each in cells]
        count = len(strings[0])
        if not count:
            raise ValueError(f"{self.source} has no rows of data")
        within_limit(self.source, count, MOST_ROWS, "rows")
        numbers = pd.RangeIndex(self.rows + 1, self.rows + count + 1)
        blank, filled = _blank_rows(strings), np.ones(count, bool)
        filled[blank] = False
        columns = [
            Column.of(name, each, self.source, numbers, semicolons).select(filled)
            for name, each in zip(self.names, cells, strict=True)
        ]
        at_the_foot = blank == count - len(blank) + np.arange(len(blank))
        return Table(self.source, columns, self.notes + self._skipped(blank[~at_the_foot]))

    def _skipped(self, gaps: np.ndarray) -> list[str]:
        """A note on the blank rows among the data. In a single column they may be lost values."""
        if not gaps.size:
            return []
        count = "1 blank row was" if len(gaps) == 1 else f"{len(gaps):,} blank rows were"
        note = f"{count} skipped ({'first ' * (len(gaps) > 1)}at row {self.rows + gaps[0] + 1})."
        if len(self.names) == 1:
            note += " In a single column, that is also how a missing value looks."
        return [f"In {self.source}, {note}"]


def _blank_rows(columns: list[pa.Array]) -> np.ndarray:
    def blank(cells: pa.Array) -> np.ndarray:
        return np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)))

    rows = np.flatnonzero(np.concatenate(list(thread_pool().map(blank, columns[0].chunks))))
    for column in columns[1:]:
        rows = rows[blank(column.take(rows))] if rows.size else rows
    return rows


def _header_index(rows: Rows, wanted: Sequence[str]) -> int:
    """Among rows of keys, of which some are filled, the one that names the columns.

    It is the row with the names that the user gave, or else the first that is as full as most.
    """
    names = {name for name in wanted if name and not text.is_number(name)}
    matches = [len(names.intersection(row)) for row in rows]
    if max(matches):
        return matches.index(max(matches))
    sizes = [sum(map(bool, row)) for row in rows]
    common = collections.Counter(size for size in sizes if size > 1).most_common(1)
    usual = common[0][0] if common else 1
    # R and pandas leave the header of their index column empty.
    full = [
        index
        for index, (row, size) in enumerate(zip(rows, sizes, strict=True))
        if size >= usual or (size and size == usual - 1 and _unnamed_index(rows, index))
    ]
    while len(full) > 1 and _is_title(rows, *full[:2]):
        del full[0]
    return full[0]


def _unnamed_index(rows: Rows, index: int) -> bool:
    return not rows[index][0] and any(row and row[0] for row in rows[index + 1 :])


def _is_title(rows: Rows, index: int, following: int) -> bool:
    """A row as full as the header is a title only if it is marked or set off from one below."""
    marked = rows[index][0].startswith(("#", "sep=")) and rows[index][0] != "#"
    set_off = not all(any(row) for row in rows[index:following])
    return marked or (set_off and _is_header(rows, following))


def _is_header(rows: Rows, index: int) -> bool:
    """Whether a row of keys could be names: no number, no gap, and no cell repeated below it."""
    return not any(
        text.is_number(cell.strip("+*<> "))  # 12+ and >12 are how censored times are written.
        or cell in text.MISSING_NUMBERS
        or any(row[place : place + 1] == [cell] for row in rows[index + 1 :])
        for place, cell in enumerate(rows[index])
        if cell
    )
