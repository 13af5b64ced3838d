"""From two lists of labels to a table of counts."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import between
from ..._engine.labels.matching import aligned, index_of
from ..._engine.precision import is_traced
from ..._engine.records import Record, static, with_axes
from ..._engine.rowwise import rowwise
from ..._numerics.types import ArrayLike, Real
from ..protocol import COUNT
from ..raw.arguments import as_sample_arguments, checked

_MOST_CELLS = 10**6


def cross_tabulate(
    rows: ArrayLike, columns: ArrayLike, frequency: ArrayLike | None, shape: tuple[int, int] | None
) -> Real:
    """The arguments are those of `Contingency.from_samples`."""
    given = {"rows": rows, "columns": columns, "frequency": frequency}
    named = aligned({name: x for name, x in given.items() if x is not None})[0]
    if shape is None:
        (named["rows"], height), (named["columns"], width) = (
            _indices(name, named[name]) for name in ("rows", "columns")
        )
        shape = height, width
    if math.prod(shape) > _MOST_CELLS:
        raise ValueError(
            f"the table must have at most {_MOST_CELLS:,} cells, but the labels make it"
            f" {shape[0]:,} by {shape[1]:,}. Are they measurements?"
        )
    numbers = as_sample_arguments([named]).samples
    row, column = (
        checked(name, numbers[name], between(0, size - 1), whole=True)
        for name, size in zip(("rows", "columns"), shape, strict=True)
    )
    weights = checked("frequency", numbers.get("frequency", np.ones(row.shape[-1])), COUNT)
    if any(isinstance(each, jax.Array) for each in (row, column, weights)):
        return _count(_Indices(row, column, weights, tuple(shape)))
    cells, weights = np.broadcast_arrays((row * shape[1] + column).astype(np.intp), weights)
    batch, size = cells.shape[:-1], math.prod(shape)
    starts = size * np.arange(math.prod(batch)).reshape(*batch, 1)
    counts = np.bincount((starts + cells).ravel(), weights.ravel(), size * starts.size)
    return counts.reshape(*batch, *shape)


def _indices(name: str, labels: ArrayLike) -> tuple[np.ndarray, int]:
    """Each label's place among the distinct ones, and their number."""
    import pandas as pd

    if is_traced(labels):
        raise ValueError(f"shape is needed, since {name} is traced")
    values = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
    values = values.T if index_of(labels) is not None else values
    flat = labels if isinstance(labels, pd.Series | pd.Categorical) else values.ravel()
    places, distinct = pd.factorize(flat, sort=True)
    if (missing := (places < 0) | np.ravel(np.ma.getmask(labels))).any():
        raise ValueError(f"{name} must have no missing label, but has at index {missing.argmax()}")
    return places.reshape(values.shape), len(distinct)


class _Indices(Record):
    row: Real = with_axes(1)
    column: Real = with_axes(1)
    weights: Real = with_axes(1)
    shape: tuple[int, ...] = static()


@rowwise()
def _count(given: _Indices) -> Real:
    places = given.row.astype(int), given.column.astype(int)
    # A bad label is NaN by now, and must spoil its table.
    return (
        jnp.zeros(given.shape).at[places].add(given.weights) + 0 * (given.row + given.column).sum()
    )
