"""Rows of a batch by position, with their labels and their place in a grid."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Self, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from .._numerics.types import ArrayLike, Numbers
from .arguments import aligned, index_of, labelled_axis, with_index
from .batches import Shape, batch_shape, map_rows, shape_of
from .precision import Precision
from .records import Record

R = TypeVar("R", bound=Record)
_Part: TypeAlias = ArrayLike | slice | EllipsisType | None
#: Whatever indexes a NumPy array.
Key: TypeAlias = _Part | tuple[_Part, ...]

# Like the index, they are no field, so that they neither compile nor broadcast.
_COORDINATES = "_coordinates"


class Indexable(Record):
    """A batch whose rows are picked as a NumPy array's are.

    It has no `__len__` or `__iter__`, with which NumPy and pandas would take it for a list, and an
    empty batch would be false. A `for` loop runs over its first axis all the same.
    """

    def __getitem__(self, key: Key) -> Self:
        shape = batch_shape(self)
        if not shape:
            raise TypeError(f"this {type(self).__name__} is no batch, so it has no rows to pick")
        parts = as_parts(self, key)
        pick(np.False_, shape, parts)  # JAX would take the last row for one that is out of range.

        def of_leaf(leaf: Numbers, inner: Shape) -> Numbers:
            whole_rows = (*parts, *[slice(None)] * len(inner))
            return pick(leaf, shape + inner, whole_rows if inner else parts)

        with Precision.of(jax.tree.leaves(self)).scope():
            rows = map_rows(of_leaf, self)
        known = {name: pick(x, shape, parts) for name, x in coordinates_of(self).items()}
        return _with_picked_labels(with_coordinates(rows, known), self, shape, parts)


def as_parts(record: Record, key: Key) -> tuple:
    """A key with an entry for every axis of the batch. A labelled mask is matched by label."""
    parts = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, str):
            raise TypeError(
                f"rows are picked by position, not by {part!r}. For labels and columns, use a"
                " result's .to_frame()"
            )
        if index_of(part) is not None and np.asarray(part).dtype == bool:
            part = aligned({"the batch": record, "the mask": part})[0]["the mask"]  # type: ignore[assignment]
        listed = hasattr(part, "__array__") or (isinstance(part, list | range) and len(part) > 0)
        parts.append(np.asarray(part) if listed else part)
    return tuple(parts) if any(part is ... for part in parts) else (*parts, ...)


def pick(values: Numbers, shape: Shape, parts: tuple) -> Numbers:
    """`values[parts]`, once they are broadcast to the shape."""
    if isinstance(values, jax.Array):
        listed = tuple(np.array([], int) if isinstance(x, list | range) else x for x in parts)
        return jnp.broadcast_to(values, shape)[listed]
    return (values if shape_of(values) == shape else np.broadcast_to(values, shape))[parts][()]


def positions_along(axis: int, shape: Shape) -> np.ndarray:
    """Each row's position on an axis, which is counted from the end."""
    return np.broadcast_to(np.arange(shape[axis]).reshape(-1, *[1] * (-1 - axis)), shape)


def _with_picked_labels(rows: R, source: Record, shape: Shape, parts: tuple) -> R:
    index, old_axis = labelled_axis(source, shape)
    if index is None:
        return rows
    places = np.asarray(positions_along(old_axis, shape)[parts])
    for axis in range(-1, -1 - places.ndim, -1):
        lines = np.moveaxis(places, axis, -1)[np.newaxis]
        if not places.size:
            return with_index(rows, index[:0], axis) if not places.shape[axis] else rows
        first = lines[(0,) * places.ndim]
        if (lines == first).all():
            return with_index(rows, index[first], axis)
    return rows


def coordinates_of(record: Record) -> dict[str, np.ndarray]:
    """The arguments that each row of a grid had, by name. They broadcast to the batch."""
    return record.__dict__.get(_COORDINATES, {})


def with_coordinates(record: R, coordinates: Mapping[str, np.ndarray]) -> R:
    if coordinates:
        record.__dict__[_COORDINATES] = dict(coordinates)
    return record
