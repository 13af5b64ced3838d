"""Run a batch in which some rows may be refused, and keep each refusal beside its row."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._engine.errors import RowError

T = TypeVar("T")


def sift(
    function: Callable[[Any], T],
    rows: np.ndarray,
    reasons: dict[int, str],
    common: type[RowError] | tuple[()] = (),
) -> Iterator[tuple[np.ndarray, T]]:
    """Yield `function(rows)` with its rows, in as few calls as will succeed.

    The rows that raise a ValueError by themselves are found by halving, and go into `reasons`.
    An error of the type `common` is no one row's fault, and is raised.
    """
    try:
        if rows.size:
            # Asked about a row alone, the function names no index in its message.
            yield rows, function(rows if rows.size > 1 else rows[0])
    except ValueError as error:
        if isinstance(error, common):
            raise
        if rows.size == 1:
            reasons[int(rows[0])] = str(error)
            return
        for half in np.array_split(rows, 2):
            yield from sift(function, half, reasons, common)
