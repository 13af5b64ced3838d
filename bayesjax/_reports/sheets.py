"""Results for spreadsheets and programs. Users' text stays text."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_core import to_json

from .blocks import Block, Code, Columns, Heading, Table, spelt_out

if TYPE_CHECKING:
    from openpyxl.worksheet._write_only import WriteOnlyWorksheet

_SHEET_ROWS, _SHEET_COLUMNS = 2**20 - 1, 2**14


def as_json(value: object) -> str:
    """Strict JSON has no NaN or infinity, so they become null."""
    text = to_json(value, inf_nan_mode="null", ensure_ascii=True, fallback=lambda x: x.tolist())
    return text.decode()


def flattened(records: Iterable[Mapping[str, object]]) -> dict[str, list[object]]:
    """One row for each record, under names such as brc.statistic and groups.1.events."""
    rows = [_flat(each, "", {}) for each in records]
    fullest_first = sorted({tuple(row): None for row in rows}, key=len, reverse=True)
    names = dict.fromkeys(name for keys in fullest_first for name in keys)
    return {name: [row.get(name) for row in rows] for name in names}


def _flat(value: Mapping | Sequence, prefix: str, row: dict[str, object]) -> dict[str, object]:
    for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if isinstance(each, dict | list | tuple):
            _flat(each, f"{prefix}{key}.", row)
        elif each is not None:
            row[f"{prefix}{key}"] = each
    return row


def write_csv(path: Path, columns: Columns, delimiter: str = ",") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(_csv_cell, columns))
        writer.writerows(zip(*(map(_csv_cell, each) for each in columns.values()), strict=True))


def _csv_cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula, so a quote goes before it."""
    if isinstance(value, str):
        formula = re.match(r"\s*[=+\-@]|[\t\r]", value) and not re.fullmatch(r"-[\d.]+", value)
        return f"'{value}" if formula else value
    return None if value != value else value


def write_workbook(path: Path, columns: Columns, blocks: Iterable[Block]) -> None:
    """One sheet has the columns of the CSV file, and another the report."""
    import openpyxl

    if len(Table(columns)) > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
        raise ValueError(
            f"a workbook holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns: write CSV"
        )
    book = openpyxl.Workbook(write_only=True)
    results, report = book.create_sheet("Results"), book.create_sheet("Report")
    results.freeze_panes, report.column_dimensions["A"].width = "A2", 18
    for sheet, rows in ((results, _rows(Table(columns))), (report, _report_rows(blocks))):
        for row in rows:
            sheet.append([_workbook_cell(sheet, value) for value in row])
    book.save(path)


def _rows(table: Table) -> Iterator[Sequence[object]]:
    yield list(table.columns)
    yield from zip(*table.columns.values(), strict=True)


def _report_rows(blocks: Iterable[Block]) -> Iterator[Sequence[object]]:
    for block in filter(None, blocks):
        if isinstance(block, Table):
            yield from [[block.title]] if block.title else []
            yield from _rows(block)
            yield from [[block.note]] if block.note else []
        elif isinstance(block, list):
            yield from block
        else:
            yield [block.text if isinstance(block, Heading | Code) else block]
        yield []


def _workbook_cell(sheet: "WriteOnlyWorksheet", value: object) -> object:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if not isinstance(value, str):
        return value
    if not value.startswith(("=", "#", "+", "-", "@")):
        return spelt_out(value)
    # openpyxl would store these as a formula or an error, and Excel would on editing them.
    cell = WriteOnlyCell(sheet, spelt_out(value))
    cell.data_type, cell.quotePrefix = "s", True
    return cell
