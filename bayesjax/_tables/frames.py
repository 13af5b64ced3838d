"""Tables that come by way of pandas: data frames, Parquet files and workbooks."""

import io
import warnings
import zipfile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from . import text
from .choices import Choices, listed
from .columns import Column, Table
from .limits import MOST_BYTES, MOST_ROWS, MOST_WORKBOOK_BYTES, within_limit
from .sheets import HEAD_ROWS, Header


def from_frame(source: Any, name: str) -> Table:
    if not isinstance(source, pd.DataFrame | pd.Series | dict):
        raise ValueError(f"source must be a path or a pandas data frame, but is {source!r:.60}")
    frame = pd.DataFrame(_as_columns(source))
    within_limit(name, len(frame), MOST_ROWS, "rows")
    rows = frame.index
    if any(rows.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [Column(str(title), _cells(series), name, rows) for title, series in frame.items()]
    return Table(name, columns)


def _as_columns(source: Any) -> Any:
    """A series gets a name, and lists of different lengths end in missing values."""
    if isinstance(source, pd.Series) and source.name is None:
        return source.rename("value")
    if isinstance(source, dict) and all(isinstance(x, list | np.ndarray) for x in source.values()):
        return {name: pd.Series(values) for name, values in source.items()}
    return source


def from_parquet(raw: bytes, name: str) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(raw))
        within_limit(name, file.metadata.num_rows, MOST_ROWS, "rows")
        cells = file.metadata.num_rows * file.metadata.num_columns
        within_limit(name, cells, MOST_BYTES // 2, "cells")
        return from_frame(file.read().to_pandas(), name)
    except (pa.ArrowException, OSError):
        raise ValueError(f"{name} is not a readable Parquet file") from None


def from_workbook(raw: bytes, name: str, choices: Choices) -> Table:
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
    header = Header.find(grid.head(HEAD_ROWS).to_numpy().tolist(), name, choices)
    return header.table([_cells(grid[each].iloc[header.rows :]) for each in grid])


def _chosen_sheet(sheets: dict[str, Any], name: str, wanted: str | None) -> Any:
    filled = [title for title, sheet in sheets.items() if not sheet.empty] or list(sheets)[:1]
    found = [each for each in filled if wanted is None or text.keys([each]) == text.keys([wanted])]
    if len(found) != 1:
        raise ValueError(f"{name} has data on the sheets {listed(filled)}: name one with --sheet")
    return sheets[found[0]]


def _cells(series: Any) -> Any:
    """Numbers stay numbers. Anything else, dates and durations too, is read as its text."""
    if series.dtype.kind in "biuf":
        return pa.chunked_array([pa.array(series)])
    return pa.chunked_array([pa.array(series.astype("string[python]").fillna(""), pa.string())])
