"""Run a batch in which some rows may be refused, and keep each refusal beside its row."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from .errors import Index, RowError

T = TypeVar("T")


class Partial(NamedTuple, Generic[T]):
    """A result for `rows`, or None if none are left, and the reason for each other row."""

    rows: np.ndarray
    result: T | None
    reasons: dict[int, str]


def without_failed_rows(
    function: Callable[[np.ndarray], T],
    rows: np.ndarray,
    reason: Callable[[RowError, Index], str],
    common: type[ValueError] | tuple[()] = (),
) -> Partial[T]:
    """Call `function(rows)`, and again without the rows that each error marks.

    A lone row is passed as a scalar. An error of the type `common` is no row's fault: it is raised.
    """
    reasons: dict[int, str] = {}
    while rows.size:
        try:
            return Partial(rows, function(rows if rows.size > 1 else rows[0]), reasons)
        except ValueError as caught:
            if isinstance(caught, common):
                raise
            error = caught if isinstance(caught, RowError) else RowError(str(caught))
        # A field with axes of its own fails at places within a row.
        failed = np.zeros(rows.shape, bool)
        by_row = rows.size > 1 and error.failed.shape[:1] == rows.shape
        for index in map(tuple, np.argwhere(error.failed)[::-1] if by_row else [error.index]):
            places = [index[0]] if by_row else slice(None)
            failed[places] = True
            reasons |= dict.fromkeys(rows[places].tolist(), reason(error, index))
        rows = rows[~failed]
    return Partial(rows, None, reasons)
