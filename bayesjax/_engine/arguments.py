"""Arguments as people hold them, turned into numbers. pandas objects are matched by label."""

import datetime
import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from .._numerics.types import Numbers
from .batches import Shape, batch_shape, select_rows
from .errors import RowError
from .records import Record

if TYPE_CHECKING:
    import pandas as pd

P = ParamSpec("P")
T = TypeVar("T")

# A record made from pandas objects keeps their index, and the axis that it runs along, under these
# keys. They are no fields, so new labels compile nothing, and do not come back out of `jit`.
_INDEX, _AXIS = "_index", "_index_axis"
_PLAIN = frozenset([float, int, np.float64, np.ndarray, str, bool, type(None)])
_UNLABELLED = (float, int, np.ndarray)
_TIMES = (datetime.timedelta, datetime.date, np.timedelta64, np.datetime64)


def as_real(name: str, value: object) -> Numbers:
    """Leave JAX arrays and tracers as they are, and turn anything else into NumPy float64.

    Masked and missing values become NaN.
    """
    if isinstance(value, float | int):
        return np.float64(value)
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value[()]
    if isinstance(value, jax.Array) and not jnp.iscomplexobj(value):
        return value
    complaint = f"{name} must be a number or a rectangular array of numbers, but is "
    try:
        return _converted(value)
    except _TimeError:
        raise ValueError(
            f"{name} holds durations or dates, which have no unit of their own: divide"
            " durations by one, such as np.timedelta64(1, 'h') for hours"
        ) from None
    except (TypeError, ValueError):
        raise ValueError(f"{complaint}{value!r:.60}") from None


class _TimeError(Exception):
    """NumPy would turn 2 days into 2, and 12 hours into 12."""


def _converted(value: object) -> Numbers:
    if isinstance(value, list | tuple) and not _PLAIN.issuperset(map(type, value)):
        # Each part by itself, since NumPy drops the masks of arrays in a list.
        parts = [
            x if isinstance(x, jax.Array) else _converted(np.nan if x is None else x) for x in value
        ]
        on_device = any(isinstance(part, jax.Array) for part in parts)
        return jnp.asarray(parts) if on_device else np.array(parts)
    array = np.asanyarray(value)
    kinds = set(map(type, array.flat)) if array.dtype.kind == "O" else {array.dtype.type}
    if any(issubclass(kind, _TIMES) for kind in kinds):
        raise _TimeError
    if value is None or array.dtype.kind not in "biufO":
        raise TypeError
    return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))[()]


def index_of(value: object) -> "pd.Index | None":
    """The labels of a Series, of a data frame's rows, or of a record made from a Series."""
    if type(value) in _PLAIN:
        return None
    if isinstance(value, Record):
        return value.__dict__.get(_INDEX) if value.__dict__.get(_AXIS) == -1 else None
    pandas = sys.modules.get("pandas")  # If it is not imported, this is no pandas object.
    return value.index if pandas and isinstance(value, pandas.Series | pandas.DataFrame) else None


def any_labelled(values: Iterable[object]) -> bool:
    for value in values:
        # Most calls have only numbers, arrays and models, and microseconds count.
        if isinstance(value, _UNLABELLED):
            continue
        if _INDEX in value.__dict__ if isinstance(value, Record) else index_of(value) is not None:
            return True
    return False


def aligned(named: Mapping[str, T]) -> tuple[dict[str, T], "pd.Index | None"]:
    """Values with their labelled rows in the order of the first that has labels, and that order.

    Labels that cannot be matched one to one are refused.
    """
    values = dict(named)
    indices = {name: index for name, x in values.items() if (index := index_of(x)) is not None}
    if not indices:
        return values, None
    leader, order = next(iter(indices.items()))
    for name, index in indices.items():
        # Unequal lengths have their own check, but for a single row, which would broadcast.
        if index.equals(order) or (len(index) != len(order) and 1 not in (len(index), len(order))):
            continue
        values[name] = _reordered(values[name], _positions(leader, order, name, index), order)
    frames = [(name, x) for name, x in values.items() if getattr(x, "columns", None) is not None]
    frames = [(name, x) for name, x in frames if name in indices and not isinstance(x, Record)]
    for name, frame in frames[1:]:
        titles = frames[0][1].columns  # type: ignore[attr-defined]
        # Frames whose columns have other names altogether, as before and after, go by position.
        if not frame.columns.equals(titles) and frame.columns.isin(titles).any():  # type: ignore[attr-defined]
            places = _positions(frames[0][0], titles, name, frame.columns)  # type: ignore[attr-defined]
            values[name] = frame.iloc[:, places]  # type: ignore[attr-defined]
    return values, order


def _positions(leader: str, order: "pd.Index", name: str, index: "pd.Index") -> np.ndarray:
    advice = "Make the labels agree, or pair them by position with .to_numpy()"
    if not (order.is_unique and index.is_unique):
        label = (index if order.is_unique else order).to_series().loc[lambda x: x.duplicated()]
        raise ValueError(
            f"{leader} and {name} cannot be paired by label, since {label.iloc[0]!r} repeats."
            f" {advice}"
        )
    places = index.get_indexer(order)
    if (places < 0).any() or len(index) != len(order):
        stray = order.symmetric_difference(index, sort=False).tolist()[0]
        raise ValueError(
            f"{leader} and {name} are paired by label, but only one of them has {stray!r}. {advice}"
        )
    return places


def _reordered(value: T, places: np.ndarray, order: "pd.Index") -> T:
    if not isinstance(value, Record):
        return value.iloc[places]  # type: ignore[attr-defined]
    return with_index(select_rows(value, batch_shape(value), (..., places)), order)


def with_index(record: T, index: "pd.Index | None", axis: int = -1) -> T:
    """Label a new record, in place, along an axis of its batch that is counted from the end."""
    if index is not None and isinstance(record, Record):
        record.__dict__.update({_INDEX: index, _AXIS: axis})
    return record


def labelled_axis(record: Record, shape: Shape) -> tuple["pd.Index | None", int]:
    """The labels of a batch of this shape, and the axis that they run along."""
    index, axis = record.__dict__.get(_INDEX), record.__dict__.get(_AXIS, -1)
    if index is None or len(shape) < -axis:
        return None, axis
    index = index.repeat(shape[axis]) if len(index) == 1 else index
    return index if len(index) == shape[axis] else None, axis


def by_label(verb: Callable[P, T]) -> Callable[P, T]:
    """Pair a function's labelled arguments by label. Its result and its errors get their index."""
    signature = inspect.signature(verb)

    @functools.wraps(verb)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        if not any_labelled((*arguments, *named.values())):
            return verb(*arguments, **named)
        bound = signature.bind(*arguments, **named)
        values, index = aligned(bound.arguments)
        bound.arguments.update(values)
        axis = -1
        for own in (vars(x) for x in values.values() if isinstance(x, Record)):
            if index is None and _INDEX in own:  # on an earlier axis, as in `data[:, None]`
                index, axis = own[_INDEX], own[_AXIS]
        try:
            return with_index(verb(*bound.args, **bound.kwargs), index, axis)
        except RowError as error:
            if not error.labels:
                error.label(index, axis)
            raise

    return call
