"""Pair pandas objects by label, and carry their labels on to records and errors."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypeVar

import numpy as np

from ..arguments import PLAIN
from ..batches import Shape, batch_shape, select_rows
from ..errors import RowError
from ..records import Record

if TYPE_CHECKING:
    import pandas as pd

P = ParamSpec("P")
T = TypeVar("T")

# A record made from pandas objects keeps their labels under this key. It is no field, so new labels
# compile nothing, and do not come back out of `jit`.
_LABELS = "_labels"
#: An index for each axis of a batch that has one. The axes are counted from the end.
AxisLabels: TypeAlias = "dict[int, pd.Index]"
_UNLABELLED = (float, int, np.ndarray)


def index_of(value: object) -> "pd.Index | None":
    """The labels of a Series, of a data frame's rows, or of a record made from a Series."""
    if type(value) in PLAIN:
        return None
    if isinstance(value, Record):
        return labels_of(value).get(-1)
    pandas = sys.modules.get("pandas")  # If it is not imported, this is no pandas object.
    return value.index if pandas and isinstance(value, pandas.Series | pandas.DataFrame) else None


def labels_of(value: object) -> AxisLabels:
    """The labels of a record's batch, or of a pandas object that broadcasts as an array does."""
    if isinstance(value, Record):
        return value.__dict__.get(_LABELS, {})
    axes = [] if index_of(value) is None else value.axes  # type: ignore[attr-defined]
    return dict(enumerate(axes, -len(axes)))


def any_labelled(values: Iterable[object]) -> bool:
    for value in values:
        # Most calls have only numbers, arrays and models, and microseconds count.
        if isinstance(value, _UNLABELLED):
            continue
        if _LABELS in value.__dict__ if isinstance(value, Record) else index_of(value) is not None:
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
        if _need_pairing(order, index):
            places = _positions(leader, order, name, index)
            axis = -1 if isinstance(values[name], Record) else 0
            values[name] = _reordered(values[name], places, axis)
    frames = {name: values[name] for name in indices if not isinstance(values[name], Record)}
    return values | _with_columns_aligned(frames), order


def _with_columns_aligned(named: Mapping[str, "pd.Series | pd.DataFrame"]) -> dict:
    """The data frames whose columns must be put in the order of the first frame's."""
    frames = [(name, x) for name, x in named.items() if x.ndim == 2]
    reordered = {}
    for name, frame in frames[1:]:
        leader, titles = frames[0][0], frames[0][1].columns
        # Frames whose columns have other names altogether, as before and after, go by position.
        if not frame.columns.equals(titles) and frame.columns.isin(titles).any():
            reordered[name] = frame.iloc[:, _positions(leader, titles, name, frame.columns)]
    return reordered


def broadcast_by_label(
    named: Mapping[str, T], shifts: Mapping[str, int] | None = None
) -> tuple[dict[str, T], AxisLabels]:
    """`aligned`, for values that broadcast: a Series goes with a data frame's columns.

    `shifts` has the number of axes that a value has within a row. They are numbered from 0.
    """
    values = dict(named)
    leaders: dict[int, tuple[str, pd.Index]] = {}  # for each axis, the first value with labels
    for name, value in named.items():
        for axis, index in labels_of(value).items():
            leader, order = leaders.setdefault(axis + (shifts or {}).get(name, 0), (name, index))
            columns = axis == -1 and np.ndim(value) == np.ndim(named[leader]) == 2  # type: ignore[arg-type]
            by_position = columns and not index.isin(order).any()  # as in `aligned`
            if _need_pairing(order, index) and not by_position:
                places = _positions(leader, order, name, index)
                values[name] = _reordered(values[name], places, axis)
    return values, {axis: leaders[axis][1] for axis in sorted(leaders)}


def _need_pairing(order: "pd.Index", index: "pd.Index") -> bool:
    """Unequal lengths have their own check, but for a single row, which would broadcast."""
    return not index.equals(order) and (len(index) == len(order) or 1 in (len(index), len(order)))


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


def _reordered(value: T, places: np.ndarray, axis: int) -> T:
    if not isinstance(value, Record):
        return value.take(places, axis % value.ndim)  # type: ignore[attr-defined]
    shape, labels = batch_shape(value), labels_of(value)
    rows = select_rows(value, shape, (*[slice(None)] * (len(shape) + axis), places))
    return with_labels(rows, labels | {axis: labels[axis][places]})


def with_index(record: T, index: "pd.Index | None") -> T:
    """Label the last axis of a new record's batch, in place."""
    return record if index is None else with_labels(record, {-1: index})


def with_labels(record: T, labels: AxisLabels, later_axes: int = 0) -> T:
    """Label a new record in place. Its batch may have some axes after those of the labels."""
    kept = {axis - later_axes: labels[axis] for axis in sorted(labels) if axis < 0}
    if kept and isinstance(record, Record):
        record.__dict__[_LABELS] = kept
    return record


def align_fields(
    record: Record, names: Iterable[str], own_axes: Mapping[str, int] | None = None
) -> AxisLabels:
    """Pair some fields of a record that is being built by label, and give it their labels."""
    fields = record.__dict__
    matched, labels = broadcast_by_label({k: fields[k] for k in names if k in fields}, own_axes)
    fields.update(matched)
    with_labels(record, labels)
    return labels


def labels_for(record: Record, shape: Shape) -> AxisLabels:
    """A record's labels, as they broadcast to a batch of this shape."""
    own = {axis: index for axis, index in labels_of(record).items() if -axis <= len(shape)}
    wide = {axis: x.repeat(shape[axis]) if len(x) == 1 else x for axis, x in own.items()}
    return {axis: index for axis, index in wide.items() if len(index) == shape[axis]}


def by_label(verb: Callable[P, T]) -> Callable[P, T]:
    """Pair a function's labelled arguments by label. Its result and its errors get the labels."""
    signature = inspect.signature(verb)

    @functools.wraps(verb)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        if not any_labelled((*arguments, *named.values())):
            return verb(*arguments, **named)
        bound = signature.bind(*arguments, **named)
        values, labels = broadcast_by_label(bound.arguments)
        bound.arguments.update(values)
        try:
            return with_labels(verb(*bound.args, **bound.kwargs), labels)
        except RowError as error:
            error.label(labels)
            raise

    return call
