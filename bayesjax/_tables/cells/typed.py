"""Cells that have types of their own, as in workbooks and in pandas columns of objects."""

import datetime
import decimal
import numbers
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..._models.raw.durations import in_seconds


class TypedCells(NamedTuple):
    """A column's cells as text, beside the values of those that never were text."""

    text: pa.ChunkedArray
    #: The numbers, and the durations in seconds. Each is NaN for every other cell.
    numbers: np.ndarray
    seconds: np.ndarray

    @classmethod
    def of(cls, values: Iterable[object]) -> "TypedCells":
        cells = [None if _is_missing(value) else value for value in values]
        return cls(
            pa.chunked_array([pa.array(map(_text, cells), pa.string())]),
            np.array([_number(cell) for cell in cells], float),
            np.array([_seconds(cell) for cell in cells], float),
        )

    def take(self, indices: np.ndarray) -> "TypedCells":
        return TypedCells(self.text.take(indices), self.numbers[indices], self.seconds[indices])


def _is_missing(value: object) -> bool:
    return value is np.ma.masked or pd.isna(value) is True


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None else str(cell)


def _number(cell: object) -> float:
    # NumPy counts its durations as integers.
    if isinstance(cell, bool | np.timedelta64):
        return np.nan
    if isinstance(cell, int):
        return float(decimal.Decimal(cell))  # infinite, not an error, if it is too long
    return float(cell) if isinstance(cell, numbers.Real | decimal.Decimal) else np.nan


def _seconds(cell: object) -> float:
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return float(in_seconds(cell))
    return np.nan
