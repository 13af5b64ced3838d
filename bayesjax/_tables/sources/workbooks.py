"""Tables in .xlsx workbooks. Numbers stay numbers, and a cell with no value says why."""

import contextlib
import datetime
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

from ..._wording import listed, option_name
from ..cells import text
from ..cells.columns import Table
from ..cells.typed import TypedCells
from ..choices import Choices
from ..limits import MOST_WORKBOOK_BYTES, within_limit
from .sheets import HEAD_ROWS, Header


def from_workbook(raw: bytes, name: str, choices: Choices) -> Table:
    with _reading(name):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
    within_limit(name, unpacked, MOST_WORKBOOK_BYTES, "bytes when unpacked")
    with _reading(name):
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True)
        filled = [each.title for each in book.worksheets if _has_data(book, each.title)]
    title = _chosen_sheet(filled, name, choices.sheet)
    with _reading(name):
        written = saved = list(_rows(book, title))
        # openpyxl gives either the formulas or their saved values.
        if any(cell.data_type == "f" for row in written for cell in row):
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
            saved = list(_rows(book, title))
    rows = [list(map(_value, *both)) for both in zip(written, saved, strict=True)]
    columns = [each for each in itertools.zip_longest(*rows) if any(x is not None for x in each)]
    head = zip(*(TypedCells.of(each[:HEAD_ROWS]).text.to_pylist() for each in columns), strict=True)
    header = Header.find(list(head), name, choices)
    return header.table([TypedCells.of(each[header.rows :]) for each in columns])


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
            yield
    except Exception as error:  # Damage may surface in zipfile, zlib, the XML parser or openpyxl.
        raise ValueError(f"{name} is not a readable .xlsx workbook ({error!s:.100})") from None


def _rows(book: openpyxl.Workbook, title: str) -> Iterator[tuple[ReadOnlyCell, ...]]:
    sheet = book[title]
    sheet.reset_dimensions()  # Some programs record too small a size.
    return sheet.iter_rows()


def _has_data(book: openpyxl.Workbook, title: str) -> bool:
    return any(cell.value not in (None, "") for row in _rows(book, title) for cell in row)


def _chosen_sheet(filled: list[str], name: str, wanted: str | None) -> str:
    if not filled:
        raise ValueError(f"{name} is empty")
    found = [each for each in filled if wanted is None or text.keys([each]) == text.keys([wanted])]
    if len(found) != 1:
        raise ValueError(
            f"{name} has data on the sheets {listed(filled)}: name one with {option_name('sheet')}"
        )
    return found[0]


def _value(written: ReadOnlyCell, saved: ReadOnlyCell) -> object:
    value = saved.value
    # A formula that gave empty text is saved with the type "str".
    if value is None and written.data_type == "f" and saved.data_type != "str":
        return text.UNSAVED_FORMULA
    if isinstance(value, datetime.time):  # how a duration of less than a day is usually typed
        return datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    return value
