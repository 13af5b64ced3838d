"""Rows of a batch by position, with their labels and their place in a grid."""

from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from ..._numerics.types import ArrayLike, Numbers
from ..batches import Shape, batch_shape, map_rows, shape_of
from ..precision import Precision
from ..records import Record
from .matching import AxisLabels, broadcast_by_label, labels_for, labels_of, with_labels

if TYPE_CHECKING:
    import pandas as pd

R = TypeVar("R", bound=Record)
_Part: TypeAlias = ArrayLike | slice | EllipsisType | None
#: Whatever indexes a NumPy array.
Key: TypeAlias = _Part | tuple[_Part, ...]

# A grid's coordinates are kept under this key. They are no field, so they neither compile nor
# broadcast.
_COORDINATES = "_coordinates"


class Indexable(Record):
    """A batch whose rows are picked as a NumPy array's are.

    It has no `__len__` or `__iter__`, with which NumPy and pandas would take it for a list, and an
    empty batch would be false. A `for` loop runs over its first axis all the same.
    """

    def _batch_shape(self) -> Shape:
        return batch_shape(self)

    def __getitem__(self, key: Key) -> Self:
        shape = self._batch_shape()
        if not shape:
            raise TypeError(f"this {type(self).__name__} is no batch, so it has no rows to pick")
        parts = as_parts(self, shape, key)
        pick(np.False_, shape, parts)  # JAX would take the last row for one that is out of range.

        def of_leaf(leaf: Numbers, inner: Shape) -> Numbers:
            whole_rows = (*parts, *[slice(None)] * len(inner))
            return pick(leaf, shape + inner, whole_rows if inner else parts)

        with Precision.of(jax.tree.leaves(self)).scope():
            rows = map_rows(of_leaf, self)
        known = {name: np.broadcast_to(x, shape)[parts] for name, x in coordinates_of(self).items()}
        labels = _picked_labels(labels_for(self, shape), shape, parts)
        return with_labels(with_coordinates(rows, known), labels)


def as_parts(record: Record, shape: Shape, key: Key) -> tuple:
    """A key with an entry for every axis of the batch. A labelled mask is matched by label."""
    given = key if isinstance(key, tuple) else (key,)
    if names := [part for part in given if isinstance(part, str)]:
        raise TypeError(
            f"rows are picked by position, not by {names[0]!r}. For labels and columns, use a"
            " result's .to_frame()"
        )
    parts = list(map(_as_array, given))
    if all(part is not ... for part in given):
        parts.append(...)
    for at, (part, axis) in enumerate(zip(given, _last_axes(parts, shape), strict=False)):
        if labels_of(part) and np.asarray(part).dtype == bool:
            named = {"the batch": record, "the mask": part}
            parts[at] = np.asarray(broadcast_by_label(named, {"the mask": axis + 1})[0]["the mask"])
    # An array with no axes would copy where an integer gives a view, and JAX would gather.
    return tuple(x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in parts)


def _as_array(part: _Part) -> _Part:
    if isinstance(part, list | tuple | range) and not part:
        return np.array([], int)
    plain = part is None or part is ... or isinstance(part, slice)
    return part if plain else np.asarray(part)


def _last_axes(parts: Sequence[_Part], shape: Shape) -> list[int]:
    """For each part of a key, the last axis that it indexes, counted from the end."""
    masks = [x.ndim if isinstance(x, np.ndarray) and x.dtype == bool else 1 for x in parts]
    used = [0 if x is None or x is ... else n for x, n in zip(parts, masks, strict=True)]
    used = [len(shape) - sum(used) if x is ... else n for x, n in zip(parts, used, strict=True)]
    return (np.cumsum(used) - len(shape) - 1).tolist()


def pick(values: Numbers, shape: Shape, parts: tuple) -> Numbers:
    """`values[parts]`, once they are broadcast to the shape."""
    if isinstance(values, jax.Array):
        return jnp.broadcast_to(values, shape)[parts]
    return (values if shape_of(values) == shape else np.broadcast_to(values, shape))[parts][()]


def positions_along(axis: int, shape: Shape) -> np.ndarray:
    """Each row's position on an axis, which is counted from the end."""
    return np.broadcast_to(np.arange(shape[axis]).reshape(-1, *[1] * (-1 - axis)), shape)


def _picked_labels(labels: AxisLabels, shape: Shape, parts: tuple) -> AxisLabels:
    """Each index follows its rows to the axis that they now run along. An integer drops it."""
    if not labels:
        return labels
    pairs = zip(parts, _last_axes(parts, shape), strict=True)
    dropped = {axis for x, axis in pairs if type(x) is int}
    found: dict[int, list[pd.Index]] = {}
    for old in sorted(labels.keys() - dropped):
        places = positions_along(old, shape)[parts]
        # Places that do not vary fit every axis, and the shortest is then theirs.
        for axis in sorted(range(-places.ndim, 0), key=lambda at: (places.shape[at], at != old)):
            lines = np.moveaxis(places, axis, -1)
            first = lines[(0,) * (places.ndim - 1)] if places.size else places.ravel()
            if (lines == first).all():
                found.setdefault(axis, []).append(labels[old][first])
                break
    return {axis: as_levels(indices) for axis, indices in found.items()}


def as_levels(indices: Sequence["pd.Index"]) -> "pd.Index":
    """One index from several of the same length."""
    import pandas as pd

    levels = [index.get_level_values(at) for index in indices for at in range(index.nlevels)]
    return pd.MultiIndex.from_arrays(levels) if len(indices) > 1 else indices[0]


def coordinates_of(record: Record) -> dict[str, np.ndarray]:
    """The arguments that each row of a grid had, by name. They broadcast to the batch."""
    return record.__dict__.get(_COORDINATES, {})


def with_coordinates(record: R, coordinates: Mapping[str, np.ndarray]) -> R:
    if coordinates:
        record.__dict__[_COORDINATES] = {name: np.asarray(x) for name, x in coordinates.items()}
    return record
