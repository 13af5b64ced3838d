"""Load a table from delimited text, a workbook, Parquet or a data frame."""

import csv
import io
import itertools
import os
import sys
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import text
from .choices import Choices, listed, quoted
from .columns import Column, Table
from .headers import HEAD_ROWS, Rows, find_header, find_separator, is_header

MOST_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**28
MOST_ROWS = 50_000_000
# In order of preference: text that is valid UTF-8 is UTF-8, however odd it looks.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file: save it as .xlsx or CSV",
    b"\x1f\x8b": "compressed: unpack it first",
    b"%PDF": "a PDF file, not a table",
}


def load(source: Any, choices: Choices) -> Table:
    """`source` is a path, "-" for standard input, or what makes a data frame."""
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source, "the data frame")
    name, raw = _contents(os.fspath(source))
    for signature, what in _UNREADABLE.items():
        if raw.startswith(signature):
            raise ValueError(f"{name} is {what}")
    if raw.startswith(b"PK\x03\x04"):
        return _from_workbook(raw, name, choices)
    if choices.sheet is not None:
        raise ValueError(f"--sheet is for workbooks, and {name} is not one")
    if raw.startswith(b"PAR1"):
        return _from_parquet(raw, name)
    raw = _as_utf8(raw, name, choices.encoding)
    return _from_text(raw, name, choices)


def within_limit(name: str, size: float, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(
            f"{name} has more than {limit:,} {unit}, which is the limit."
            " Split it, or give its summaries instead"
        )


def _contents(path: str) -> tuple[str, bytes]:
    name = "standard input" if path == "-" else path
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        size = os.fstat(file.fileno()).st_size
        within_limit(name, size, MOST_BYTES, "bytes")
        raw = file.read(size + 1 if size and file.seekable() else MOST_BYTES + 1)
    within_limit(name, len(raw), MOST_BYTES, "bytes")
    return name, raw


def _as_utf8(raw: bytes, name: str, encoding: str | None) -> bytes:
    matches = charset_normalizer.from_bytes(
        raw, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=10
    )
    ranked = sorted(matches, key=lambda each: [e != each.encoding for e in _ENCODINGS])
    unchanged = ranked and ranked[0].encoding == "utf_8" and not ranked[0].bom
    utf8 = raw if unchanged else ranked[0].output() if ranked else None
    if utf8 is None or b"\0" in utf8[:4096]:
        kinds = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise ValueError(f"{name} is not text in {kinds}: name its encoding with --encoding")
    return utf8


def _from_text(utf8: bytes, name: str, choices: Choices) -> Table:
    stream = io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")
    lines = list(itertools.islice(stream, HEAD_ROWS))
    try:
        separator = find_separator(lines)
        reader = csv.reader(lines, delimiter=separator)
        head, ends = zip(([], 0), *((row, reader.line_num) for row in reader), strict=True)
        names, skipped, notes = _header(head[1:], name, choices)
        columns = _parse(utf8, name, separator, len(names), ends[skipped], skipped)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise ValueError(f"{name} is not a table: {error!s:.200}") from None
    return _table(name, names, columns, skipped, notes, semicolons=separator == ";")


def _parse(
    utf8: bytes, name: str, separator: str, width: int, lines_skipped: int, rows_skipped: int
) -> list[Any]:
    """Every row below the header as text, so that nothing is guessed and no row is lost."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - lines_skipped - 1] = row.text
        return "skip"

    try:
        columns = _split(utf8, separator, width, lines_skipped, None)
    except pa.ArrowInvalid:
        columns = _split(utf8, separator, width, lines_skipped, set_aside)
        columns = _with_ragged_rows(columns, ragged, separator, name, rows_skipped)
    count = len(columns[0])
    last = "".join(column[-1].as_py() for column in columns) if count else ""
    if ("\n" in last or "\r" in last) and utf8.count(b'"') % 2:
        raise ValueError(f"{name}, row {rows_skipped + count}: a quotation mark is never closed")
    return columns


def _split(utf8: bytes, separator: str, width: int, skipped: int, on_ragged: Any) -> list[Any]:
    """Arrow can number the rows for `on_ragged` only when it works on one thread."""
    places = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(utf8 if utf8.endswith(b"\n") else utf8 + b"\n"),
        pyarrow.csv.ReadOptions(
            use_threads=on_ragged is None, block_size=2**22, skip_rows=skipped, column_names=places
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in utf8,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
    ).columns


def _with_ragged_rows(
    columns: list[Any], ragged: dict[int, str], separator: str, name: str, skipped: int
) -> list[Any]:
    """Short rows end in empty cells. A long row may have only empty cells to spare."""
    width, rows = len(columns), []
    for index, line in ragged.items():
        row = next(csv.reader(io.StringIO(line, newline=""), delimiter=separator))
        if "".join(row[width:]).strip():
            raise ValueError(
                f"{name}, row {skipped + index + 1}: {quoted(line)} has {len(row)} cells, but the"
                f" header has {width}. A cell that holds {separator!r} must be in quotation marks"
            )
        rows.append([*row, *[""] * width][:width])
    is_ragged = np.zeros(len(columns[0]) + len(rows), bool)
    is_ragged[list(ragged)] = True
    order = np.argsort(np.argsort(is_ragged, kind="stable"))
    return [
        pa.chunked_array([*column.chunks, pa.array(more, pa.string())]).take(order)
        for column, more in zip(columns, zip(*rows, strict=True), strict=True)
    ]


def _from_workbook(raw: bytes, name: str, choices: Choices) -> Table:
    import pandas as pd

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
        within_limit(name, unpacked, MOST_WORKBOOK_BYTES, "bytes when unpacked")
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
            sheets = pd.read_excel(
                io.BytesIO(raw), None, header=None, dtype=str, na_filter=False, engine="openpyxl"
            )
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError):
        raise ValueError(f"{name} is not a readable .xlsx workbook") from None
    grid = _chosen_sheet(sheets, name, choices.sheet).fillna("")
    names, skipped, notes = _header(grid.head(HEAD_ROWS).to_numpy().tolist(), name, choices)
    columns = [pa.chunked_array([_cells(grid[each].iloc[skipped:])]) for each in grid]
    return _table(name, names, columns, skipped, notes)


def _chosen_sheet(sheets: dict[str, Any], name: str, wanted: str | None) -> Any:
    filled = [title for title, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    found = [each for each in filled if wanted is None or text.keys([each]) == text.keys([wanted])]
    if len(found) != 1:
        raise ValueError(f"{name} has data on the sheets {listed(filled)}: name one with --sheet")
    return sheets[found[0]]


def _from_parquet(raw: bytes, name: str) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(raw))
        within_limit(name, file.metadata.num_rows, MOST_ROWS, "rows")
        cells = file.metadata.num_rows * file.metadata.num_columns
        within_limit(name, cells, MOST_BYTES // 2, "cells")
        return _from_frame(file.read().to_pandas(), name)
    except (pa.ArrowException, OSError):
        raise ValueError(f"{name} is not a readable Parquet file") from None


def _from_frame(source: Any, name: str) -> Table:
    import pandas as pd

    if not isinstance(source, pd.DataFrame | pd.Series | dict):
        raise ValueError(f"source must be a path or a pandas data frame, but is {source!r:.60}")
    frame = pd.DataFrame(source)
    within_limit(name, len(frame), MOST_ROWS, "rows")
    rows = frame.index
    if any(rows.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        Column(str(title), pa.chunked_array([_cells(series)]), name, rows)
        for title, series in frame.items()
    ]
    return _filled(Table(name, columns))


def _cells(series: Any) -> Any:
    """Numbers stay numbers. Anything else, dates and durations too, is read as its text."""
    if series.dtype.kind in "biuf":
        return pa.array(series)
    return pa.array(series.astype("string[python]").fillna(""), pa.string())


def _header(head: Rows, name: str, choices: Choices) -> tuple[list[str], int, list[str]]:
    """The columns' names, the number of rows above the data, and notes."""
    if not any(cell.strip() for row in head for cell in row):
        raise ValueError(f"{name} is empty")
    index = find_header(head, choices.column_names())
    names = text.spellings(head[index])
    titles = sum(any(cell.strip() for cell in row) for row in head[:index])
    notes = [f"In {name}, the data begin below the titles, at row {index + 1}."] * bool(titles)
    asked = set(text.keys(choices.column_names())) & set(text.keys(names))
    if len(names) == 1 and not asked and not is_header([text.keys(r) for r in head], index):
        return ["value"], index, [*notes, f"In {name} there is no header: the first row is data."]
    return names, index + 1, notes


def _table(
    name: str,
    names: Sequence[str],
    cells: list[Any],
    skipped: int,
    notes: list[str],
    semicolons: bool = False,
) -> Table:
    count = len(cells[0])
    within_limit(name, count, MOST_ROWS, "rows")
    rows = np.arange(skipped + 1, skipped + count + 1, dtype=np.int32)
    filled = np.ones(count, bool)
    filled[_blank_rows(cells)] = False
    if not filled.all() and (gaps := np.count_nonzero(~np.trim_zeros(filled))):
        notes.append(f"In {name}, {gaps:,} blank row{'s were' if gaps > 1 else ' was'} skipped.")
    columns = [
        Column(title, each, name, rows, semicolons).select(filled)
        for title, each in zip(names, cells, strict=True)
    ]
    return _filled(Table(name, columns, notes))


def _blank_rows(columns: list[Any]) -> np.ndarray:
    def blank(cells: Any) -> np.ndarray:
        return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells)).to_numpy()

    rows = np.flatnonzero(blank(columns[0]))
    for column in columns[1:]:
        rows = rows[blank(column.take(rows))] if rows.size else rows
    return rows


def _filled(table: Table) -> Table:
    if not table.columns or not len(table.columns[0].cells):
        raise ValueError(f"{table.source} has no rows of data")
    return table
