"""Find the rows of a concrete batch that repeat, or that share their sizes."""

from collections.abc import Callable, Sequence

import jax
import numpy as np

from ..batches import Batch
from ..methods import Answers
from .on_host import write_rows
from .tables import scattered

# The rows that are looked at to see whether a column is discrete, and then to count its repeats.
_PROBE, _SAMPLE = 48, 1024
# Rows of more operations take longer than sorting does, so any repeat among them is worth finding.
_COSTLY = 2**15
# Rows of fewer operations take less time than moving them into groups does.
_CHEAP = 2**9
# Keys up to this bound are told apart by indexing an array, and others by sorting.
_DENSE_KEYS = 2**22


def solve_by_repeats(
    batch: Batch, work: Callable[[], int], least_group: int, solve: Callable[[Batch], Answers]
) -> Answers | None:
    """Solve each distinct row once, or each large group that shares its sizes by itself.

    `work` gives the operations in a row. The result is None if neither way would pay.
    """
    columns = batch.columns
    if any(column.ndim > 1 for column in columns):
        return None
    probes = [column[scattered(batch.size, _PROBE)].tolist() for column in columns]
    discrete = [len(set(each)) < _PROBE - 2 or all(map(float.is_integer, each)) for each in probes]
    if not any(discrete):
        return None
    rows = np.unique(scattered(batch.size, _SAMPLE))
    if all(discrete):
        repeats = len(rows) - len(_distinct_rows([column[rows] for column in columns])[1])
        # Among m rows drawn from D kinds, about m²/2D repeat an earlier one.
        if work() > _COSTLY or len(rows) ** 2 * 2 < repeats * batch.size:
            labels, firsts = _distinct_rows(columns)
            return jax.tree.map(lambda x: x.take(labels, axis=0), solve(batch.select(firsts)))
    most_groups = min(batch.size // least_group, len(rows) // 4)
    sizes = [at for at, x in enumerate(columns) if len(np.unique(x[rows])) <= most_groups]
    if 0 < len(sizes) < len(columns) and work() > _CHEAP:
        return _by_groups(batch, sizes, least_group, solve)
    return None


def _by_groups(
    batch: Batch, sizes: list[int], least_group: int, solve: Callable[[Batch], Answers]
) -> Answers | None:
    columns = batch.columns
    labels, firsts = _distinct_rows([columns[at] for at in sizes])
    varying = tuple(position for at, position in enumerate(batch.varying) if at not in sizes)

    def group(first: int, rows: np.ndarray | slice) -> Answers:
        chosen = [x[first if at in sizes else rows] for at, x in enumerate(columns)]
        return solve(batch.with_columns(chosen)._replace(varying=varying))

    if len(firsts) == 1:
        return group(0, slice(None))
    counts = np.bincount(labels)
    large = np.flatnonzero(counts >= least_group)
    if not len(large):
        return None
    # The small groups go together, last. NumPy sorts 16-bit keys in linear time.
    places = np.full(len(counts), len(large), np.uint16)
    places[large] = np.arange(len(large))
    *members, rest = np.split(np.argsort(places[labels], kind="stable"), np.cumsum(counts[large]))
    found = [group(firsts[label], rows) for label, rows in zip(large, members, strict=True)]
    answers = jax.tree.map(lambda x: np.empty((batch.size, *x.shape[1:]), x.dtype), found[0])
    for rows, each in zip(members, found, strict=True):
        write_rows(answers, rows, each)
    if len(rest):
        write_rows(answers, rest, solve(batch.select(rest)))
    return answers


def _distinct_rows(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each distinct row: that of every row, and one row for each number."""
    keys, count = _codes(columns[0])
    for column in columns[1:]:
        codes, kinds = _codes(column)
        if count * kinds > 2**62:
            keys, count = _sorted_codes(keys)
        keys, count = keys * kinds + codes, count * kinds
    if count > min(_DENSE_KEYS, 16 * len(keys)):
        keys, count = _sorted_codes(keys)
    member = np.full(count, -1, np.intp)
    member[keys] = np.arange(len(keys))
    present = member >= 0
    return keys if present.all() else (np.cumsum(present) - 1).take(keys), member[present]


def _codes(column: np.ndarray) -> tuple[np.ndarray, int]:
    """Whole numbers that are equal where the column's values are, and a bound above them."""
    low, high = column.min(), column.max()
    if low == high:
        return np.zeros(len(column), np.intp), 1
    if max(-low, high) < 2**31:
        codes = column.astype(np.intp)
        if np.array_equal(codes, column):
            codes -= int(low)
            return codes, int(high - low) + 1
    return _sorted_codes(column)


def _sorted_codes(values: np.ndarray) -> tuple[np.ndarray, int]:
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)
