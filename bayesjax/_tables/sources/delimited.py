"""Tables in text, with commas, semicolons, tabs or bars between the cells."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Sequence

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._wording import option_name, quoted
from ..cells.columns import Table
from ..choices import Choices
from .quotes import check_quotes
from .sheets import HEAD_ROWS, Header

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def from_text(raw: bytes, name: str, choices: Choices) -> Table:
    utf8 = _as_utf8(raw, name, choices.encoding)
    stream = io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")
    lines = list(itertools.islice(stream, HEAD_ROWS))
    if "\0" in next(filter(str.strip, lines), ""):
        raise ValueError(
            f"{name} is not a table. If it is text, name its encoding with"
            f" {option_name('encoding')}"
        )
    try:
        separator = _separator(lines)
        reader = csv.reader(lines, delimiter=separator)
        head, ends = zip(([], 0), *((row, reader.line_num) for row in reader), strict=True)
        header = Header.find(head[1:], name, choices)
        # A title may be quoted in any way that does not take in the lines below it.
        titles = sum(ends[row] == row for row in range(1, header.rows))
        top, start = (len("".join(lines[: ends[row]]).encode()) for row in (titles, header.rows))
        check_quotes(utf8[top:], separator, name, titles + 1)
        columns = _parse(utf8, start, header, separator)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise ValueError(f"{name} is not a table: {error!s:.200}") from None
    return header.table(columns, semicolons=separator == ";")


def _as_utf8(raw: bytes, name: str, encoding: str | None) -> bytes:
    try:
        if encoding:
            return raw.decode(encoding).removeprefix("\ufeff").encode()
        # These settings make the detector accept any valid UTF-8 as UTF-8.
        found = charset_normalizer.from_bytes(
            raw, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        )[0]
        return raw if found.encoding == "utf_8" and not found.bom else str(found).encode()
    except (LookupError, UnicodeError):
        kinds = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise ValueError(
            f"{name} is not text in {kinds}: name its encoding with {option_name('encoding')}"
        ) from None


def _separator(lines: Sequence[str]) -> str:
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


def _parse(utf8: bytes, start: int, header: Header, separator: str) -> list[pa.Array]:
    """Every row from byte `start` on as text, so that nothing is guessed and no row is lost."""
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    try:
        columns = _split(utf8, start, separator, len(header.names), None)
    except pa.ArrowInvalid:
        columns = _split(utf8, start, separator, len(header.names), set_aside)
        columns = _with_ragged_rows(columns, ragged, header, separator)
    return columns


def _split(
    utf8: bytes, start: int, separator: str, width: int, on_ragged: Callable[..., str] | None
) -> list[pa.Array]:
    """Arrow can number the rows for `on_ragged` only when it works on one thread."""
    places = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(utf8)[start:] if utf8[start : start + 1] else b"\n"),
        pyarrow.csv.ReadOptions(
            use_threads=on_ragged is None, block_size=2**21, column_names=places
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=utf8.find(b'"', start) >= 0,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(places, pa.string())
        ),
    ).columns


def _with_ragged_rows(
    columns: list[pa.Array], ragged: dict[int, str], header: Header, separator: str
) -> list[pa.Array]:
    """Short rows end in empty cells. A long row may have only empty cells to spare."""
    width, rows = len(columns), []
    for index, line in ragged.items():
        row = next(csv.reader(io.StringIO(line, newline=""), delimiter=separator))
        if "".join(row[width:]).strip():
            raise ValueError(
                f"{header.place(index)}: {quoted(line)} has {len(row)} cells, but the"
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
