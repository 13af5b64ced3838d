"""A computation's inputs taken apart: their fixed structure, and their numbers as rows."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import ModuleType
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jax.tree_util import PyTreeDef

from .._numerics.types import Numbers
from .records import Record, Shared

T = TypeVar("T")
Shape = tuple[int, ...]

#: The types of a single number on the host.
NUMBERS = frozenset([np.float64, float, int])
_ARRAYS = (np.ndarray, np.number, np.bool_, jax.Array)
_SERIALS = itertools.count()


class Structure:
    """All of a pytree but its numbers. Leaves such as text, flags and classes belong to it.

    There is one instance for each structure, so that comparing two takes no time.
    """

    def __init__(self, tree: PyTreeDef, constants: tuple[Hashable, ...]) -> None:
        self.tree, self.constants, self.serial = tree, constants, next(_SERIALS)
        axes = zip(_own_axes(tree, 0), constants, strict=True)
        #: For each number, how many of its last axes belong to one row. None means all of them.
        self.own_axes = tuple(count for count, constant in axes if constant is None)

    def build(self, numbers: Sequence[Numbers]) -> tuple:
        supply = iter(numbers)
        return self.tree.unflatten([next(supply) if c is None else c for c in self.constants])

    def __repr__(self) -> str:
        # A traced function is known by its text, in which an address could come round again.
        return f"Structure {self.serial}"

    def __reduce__(self) -> tuple:
        return _structure, (self.tree, self.constants)


@functools.lru_cache(maxsize=1024)
def _structure(tree: PyTreeDef, constants: tuple[Hashable, ...]) -> Structure:
    return Structure(tree, constants)


def _own_axes(tree: PyTreeDef, inherited: int | None) -> Iterator[int | None]:
    """A field's axes add to those of the fields that hold it."""
    node = tree.node_data()
    if node is None:
        yield inherited
        return
    kind, children = node[0], tree.children()
    declared = kind.own_axes() if issubclass(kind, Record) else [0] * len(children)
    for child, count in zip(children, declared, strict=True):
        shared = inherited is None or kind is Shared
        yield from _own_axes(child, None if shared else inherited + count)  # type: ignore[operator]


def take_apart(tree: object) -> tuple[Structure, list[Numbers], tuple[int, ...]]:
    """A pytree's structure, its numbers, and how many last axes of each belong to one row."""
    leaves, definition = jax.tree_util.default_registry.flatten(tree)
    if NUMBERS.issuperset(map(type, leaves)):  # one data set, where microseconds count
        return _structure(definition, (None,) * len(leaves)), leaves, (0,) * len(leaves)
    constants = tuple(None if type(x) in NUMBERS or isinstance(x, _ARRAYS) else x for x in leaves)
    structure = _structure(definition, constants)
    numbers = [x for x, constant in zip(leaves, constants, strict=True) if constant is None]
    axes = zip(numbers, structure.own_axes, strict=True)
    return structure, numbers, tuple(len(shape_of(x)) if n is None else n for x, n in axes)


def shape_of(numbers: Numbers) -> Shape:
    return getattr(numbers, "shape", ())


def split_shape(numbers: Numbers, own_axes: int) -> tuple[Shape, Shape]:
    """The axes that run over rows, and those within a row."""
    shape = shape_of(numbers)
    return shape[: len(shape) - own_axes], shape[len(shape) - own_axes :]


def broadcast(shapes: Sequence[Shape]) -> Shape:
    distinct = [shape for shape in dict.fromkeys(shapes) if shape]
    try:
        return distinct[0] if len(distinct) == 1 else np.broadcast_shapes(*distinct)
    except ValueError:
        listed = " and ".join(map(str, distinct))
        raise ValueError(
            f"the arguments' shapes do not broadcast: {listed}. To cross two lists, make one a"
            " column, such as [[1], [2]]"
        ) from None


class Batch(NamedTuple):
    """Numbers that all rows share, and numbers with a first axis that runs over the rows."""

    structure: Structure
    numbers: list[Numbers]
    #: For each of the numbers, its shape within one row.
    row_shapes: tuple[Shape, ...]
    #: The positions of the numbers that differ by row.
    varying: tuple[int, ...]

    @classmethod
    def of(
        cls, xp: ModuleType, structure: Structure, numbers: list[Numbers], own_axes: Sequence[int]
    ) -> tuple["Batch", Shape]:
        """The batch, with its rows in one line, and the shape that they came in."""
        if NUMBERS.issuperset(map(type, numbers)):
            return cls(structure, numbers, ((),) * len(numbers), ()), ()
        outer, inner = zip(*map(split_shape, numbers, own_axes), strict=True)
        shape, numbers = broadcast(outer), list(numbers)
        varying = tuple(at for at, each in enumerate(outer) if each)
        for at in varying:
            if outer[at] != shape:
                numbers[at] = xp.broadcast_to(numbers[at], shape + inner[at])
            if len(shape) > 1:
                numbers[at] = numbers[at].reshape(math.prod(shape), *inner[at])
        return cls(structure, numbers, inner, varying), shape

    @property
    def size(self) -> int:
        return len(self.numbers[self.varying[0]]) if self.varying else 1

    @property
    def columns(self) -> list[Numbers]:
        """The numbers that differ by row."""
        return [self.numbers[at] for at in self.varying]

    def with_columns(self, columns: Sequence[Numbers]) -> "Batch":
        numbers = list(self.numbers)
        for at, column in zip(self.varying, columns, strict=True):
            numbers[at] = column
        return Batch(self.structure, numbers, self.row_shapes, self.varying)

    def select(self, rows: Numbers | slice) -> "Batch":
        return self.with_columns([column[rows] for column in self.columns])

    def map(self, function: Callable[[list[Numbers]], T]) -> T:
        """`vmap` a function of one row's numbers."""
        if not self.varying:
            return function(self.numbers)
        return jax.vmap(lambda row: function(self.with_columns(row).numbers))(self.columns)


def batch_shape(tree: object) -> Shape:
    """The shape of the rows that the leaves of a pytree broadcast to."""
    _, numbers, own_axes = take_apart(tree)
    return broadcast([split_shape(*each)[0] for each in zip(numbers, own_axes, strict=True)])


def map_rows(function: Callable[[Numbers, Shape], Numbers], tree: T) -> T:
    """Apply `function(leaf, shape within a row)` to the leaves that differ by row."""
    structure, numbers, own_axes = take_apart((tree,))
    shapes = map(split_shape, numbers, own_axes)
    pairs = zip(numbers, shapes, strict=True)
    return structure.build([function(x, inner) if outer else x for x, (outer, inner) in pairs])[0]


def select_rows(tree: T, shape: Shape, rows: tuple | np.ndarray) -> T:
    """A concrete pytree at an index or a mask of the shape that its leaves broadcast to."""
    return map_rows(lambda leaf, inner: np.broadcast_to(leaf, shape + inner)[rows], tree)
