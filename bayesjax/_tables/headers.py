"""Find the separator and the header from a file's first rows."""

import collections
import csv
import re
from collections.abc import Sequence

from . import text

HEAD_ROWS = 100
Rows = Sequence[Sequence[str]]


def find_separator(lines: Sequence[str]) -> str:
    """The one that splits the most rows. A comma loses ties, since it may be a decimal mark."""
    if _one_column_with_decimal_commas(lines):
        return ";"

    def rows_split(separator: str) -> int:
        return sum(len(row) > 1 for row in csv.reader(lines, delimiter=separator))

    best = max("\t;|,", key=rows_split)
    return best if rows_split(best) else ","


def _one_column_with_decimal_commas(lines: Sequence[str]) -> bool:
    lines = [line.strip() for line in lines if line.strip()]
    words = [line for line in lines if not re.fullmatch(r"-?[\d.]+(,\d+)?", line)]
    splits = any(mark in word for word in words for mark in ",;|\t")
    return bool(words) and lines[0] == words[0] and not splits and "," in "".join(lines)


def find_header(rows: Rows, wanted: Sequence[str]) -> int:
    """The index of the row that names the columns, below any titles. Some row must be filled.

    It is the row with the names that the user gave, or else the first that is as full as most.
    """
    rows = [text.keys(row) for row in rows]
    names = {name for name in text.keys(wanted) if name and not text.is_number(name)}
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
    return marked or (set_off and is_header(rows, following))


def is_header(rows: Rows, index: int) -> bool:
    """Whether a row of keys could be names: no number, no gap, and no cell repeated below it."""
    return not any(
        text.is_number(cell)
        or cell in text.MISSING_NUMBERS
        or any(row[place : place + 1] == [cell] for row in rows[index + 1 :])
        for place, cell in enumerate(rows[index])
        if cell
    )
