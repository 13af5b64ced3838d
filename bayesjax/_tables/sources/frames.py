"""Tables that come by way of pandas: data frames, Polars and Arrow tables, and Parquet files."""

import sys
from collections.abc import Hashable, Sized

import numpy as np
import pandas as pd
import pyarrow as pa

from ..cells.columns import Column, Table
from ..cells.typed import TypedCells
from ..limits import MOST_BYTES, MOST_ROWS, within_limit


def from_frame(source: object, name: str) -> Table:
    frame = _as_frame(source)
    within_limit(name, len(frame), MOST_ROWS, "rows")
    rows = frame.index
    if any(rows.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [Column.of(str(title), _cells(series), name, rows) for title, series in frame.items()]
    own_index = isinstance(source, pd.DataFrame | pd.Series) or not isinstance(rows, pd.RangeIndex)
    return Table(name, columns, indexed=own_index)


def _as_frame(source: object) -> pd.DataFrame:
    if isinstance(source, dict):
        return _aligned(source)
    if isinstance(source, pd.Series):
        return source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return source
    polars = sys.modules.get("polars")  # If it is not imported, this is no Polars object.
    if polars and isinstance(source, polars.Series | polars.DataFrame | polars.LazyFrame):
        frame = source.to_frame() if isinstance(source, polars.Series) else source
        source = frame.lazy().collect().to_arrow()
    if isinstance(source, pa.Array | pa.ChunkedArray):
        source = {"value": source}
    elif not hasattr(source, "__arrow_c_stream__"):
        raise ValueError(
            f"source must be a path or a table of pandas, Polars or Arrow, but is {source!r:.60}"
        )
    return pa.table(source).to_pandas(types_mapper=_kept_in_arrow)


def _aligned(columns: dict[Hashable, object]) -> pd.DataFrame:
    """Series are matched by label. Lists go by position, and short ones end in missing values."""
    indexes = [x.index for x in columns.values() if isinstance(x, pd.Series)]
    lists = {
        name: x
        for name, x in columns.items()
        if isinstance(x, Sized) and not isinstance(x, pd.Series | dict | str)
    }
    if all(index.equals(indexes[0]) for index in indexes):
        labels = indexes[0] if indexes else None
    elif lists:
        unlabelled = next(iter(lists))
        raise ValueError(f"the series differ in their labels, and {unlabelled!r} has none to match")
    elif any(index.has_duplicates for index in indexes):
        raise ValueError("the series differ in their labels and repeat some, so cannot be matched")
    else:
        labels = indexes[0].append(indexes[1:]).unique()
    for name, x in lists.items():
        if labels is not None and len(x) != len(labels):
            raise ValueError(f"{name!r} has no labels, and is not as long as the series")
    series = {name: _as_series(x, labels) for name, x in lists.items()}
    whole = {name: _with_room_for_gaps(x) for name, x in (columns | series).items()}
    return pd.DataFrame(whole, index=labels)


def _as_series(values: object, labels: pd.Index | None) -> pd.Series:
    series = pd.Series(values, labels)
    # Beside a gap pandas makes whole numbers floats, which merges long ones.
    rounded = series.dtype.kind == "f" and (series.abs() >= 2**53).any()
    return pd.Series(values, labels, object) if rounded else series


def _with_room_for_gaps(column: object) -> object:
    whole_numbers = isinstance(column, pd.Series) and column.dtype.kind in "iu"
    return _dense(column).convert_dtypes() if whole_numbers else column


def _dense(series: pd.Series) -> pd.Series:
    return series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series


def from_parquet(raw: bytes, name: str) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(raw))
        within_limit(name, file.metadata.num_rows, MOST_ROWS, "rows")
        cells = file.metadata.num_rows * file.metadata.num_columns
        within_limit(name, cells, MOST_BYTES // 2, "cells")
        return from_frame(file.read(), name)
    except (pa.ArrowException, OSError):
        raise ValueError(f"{name} is not a readable Parquet file") from None


def _kept_in_arrow(kind: pa.DataType) -> pd.ArrowDtype | None:
    """pandas would round whole numbers beside a gap, and fail on dates beyond Python's range."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or _is_date_or_time(kind) else None


def _is_date_or_time(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_time(kind)


def _cells(series: pd.Series) -> pa.ChunkedArray | TypedCells:
    """Numbers and durations keep their values. Anything else, dates too, is read as its text."""
    series = _dense(series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        # The code of a missing value is −1, which picks the last of these.
        each, codes = TypedCells.of([*series.cat.categories, None]), series.cat.codes.to_numpy()
        cells = each.take(codes.astype(np.intp) % len(each.text))
        return cells.text if pd.api.types.is_string_dtype(series.cat.categories) else cells
    if isinstance(series.dtype, pd.ArrowDtype) and _is_date_or_time(series.dtype.pyarrow_dtype):
        return pa.chunked_array([pa.array(series).cast(pa.string()).fill_null("")])
    if series.dtype.kind == "f" and series.dtype.itemsize not in (4, 8):
        series = series.astype(float)  # Arrow cannot work with other widths.
    if series.dtype.kind in "biuf":
        return pa.chunked_array([pa.array(series)])
    if series.dtype.kind == "m":
        seconds = (series / pd.Timedelta(seconds=1)).to_numpy(float, na_value=np.nan)
        return TypedCells(_strings(series), np.full(len(series), np.nan), seconds)
    if series.dtype.kind == "M" or pd.api.types.infer_dtype(series) == "string":
        return _strings(series)
    return TypedCells.of(series)


def _strings(series: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(series.astype("string[python]").fillna(""), pa.string())])
