"""Conditions on inputs, declared once and used twice: for error messages and for NaN masks."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import jax
import numpy as np

from .._jax_internals import Tracer
from .._numerics.types import Real
from .arguments import as_real
from .batches import NUMBERS, split_shape
from .errors import InputError
from .labels.matching import align_fields, any_labelled, labels_of
from .precision import float64_scope, is_on_host, is_traced, to_host
from .records import Record, static, with_axes
from .threads import share_out

T = TypeVar("T")

# The numbers of a long array that one thread checks at a time.
_PIECE = 2**16


class Requirement(NamedTuple):
    """A condition on an argument. `text` ends the sentence "name must …".

    `holds` is true wherever the argument is acceptable. `value` is quoted unless it is None.
    `smooth` is false where the argument is acceptable, but the result has no derivative in it.
    """

    name: str
    value: Real | None
    holds: Real
    text: str
    smooth: Real = True


def enforce(requirements: Iterable[Requirement]) -> None:
    """Raise an `InputError` for the first requirement that fails."""
    for name, value, holds, text, _ in requirements:
        if holds is True or holds is np.True_ or np.all(holds):  # on its own device
            continue
        values, holds = np.broadcast_arrays(np.asarray(value), holds)
        raise InputError(name, text, None if value is None else values, np.logical_not(holds))


def all_hold(requirements: Iterable[Requirement]) -> Real:
    """Whether they do in one row, over all the axes that the row has of its own."""
    flags = (each.holds.all() if np.ndim(each.holds) else each.holds for each in requirements)
    return functools.reduce(operator.and_, flags, True)


@dataclasses.dataclass(frozen=True)
class Bounds:
    """The range of an argument. An infinite end is excluded unless it is `closed`."""

    low: float = -math.inf
    high: float = math.inf
    closed: tuple[bool, bool] = (False, False)

    def contains(self, value: Real) -> Real:
        above = value >= self.low if self.closed[0] else value > self.low
        below = value <= self.high if self.closed[1] else value < self.high
        return above & below

    @functools.cached_property
    def text(self) -> str:
        limits = []
        if math.isfinite(self.low):
            limits.append(f"{'at least' if self.closed[0] else 'above'} {self.low:g}")
        if math.isfinite(self.high):
            limits.append(f"{'at most' if self.closed[1] else 'below'} {self.high:g}")
        noun = "a number" if len(limits) == 2 or all(self.closed) else "a finite number"
        return f"be {noun} {' and '.join(limits)}".strip()

    def requirement(self, name: str, value: Real) -> Requirement:
        if isinstance(value, float):
            return Requirement(name, value, self.contains(float(value)), self.text)
        listed = isinstance(value, np.ndarray) and value.size > 0
        passes = listed and all(map(self.contains, _extremes(value)))
        return Requirement(name, value, passes or self.contains(value), self.text)

    def accept(self, name: str, value: object) -> Real:
        """Convert an argument to numbers, and check them if they are concrete."""
        if type(value) in NUMBERS and self.low < value < self.high:  # type: ignore[operator]
            return np.float64(value)  # type: ignore[arg-type]
        value = as_real(name, value)
        if isinstance(value, np.ndarray | np.float64):
            enforce([self.requirement(name, value)])
        elif not isinstance(value, Tracer):
            with float64_scope():
                enforce([self.requirement(name, _checkable(value))])
        return value


def _checkable(tree: T) -> T:
    """NumPy views of the arrays that lie on the host. The others stay where they are."""

    def view(leaf: object) -> object:
        return to_host(leaf) if isinstance(leaf, jax.Array) and is_on_host(leaf) else leaf

    return jax.tree.map(view, tree)


def _extremes(values: np.ndarray) -> list[Real]:
    """Quicker than a mask, and NaN shows too. All cores read a long array, in pieces."""
    if values.size < 8 * _PIECE or not values.flags.c_contiguous:
        return [float(np.minimum.reduce(values, None)), float(np.maximum.reduce(values, None))]
    flat = values.ravel()
    ends: list[float] = []

    def read(start: int) -> None:
        piece = flat[start : start + _PIECE]  # The second pass finds it in the cache.
        ends.extend((piece.min(), piece.max()))

    share_out(read, range(0, len(flat), _PIECE))
    return [np.min(ends), np.max(ends)]


def between(low: float, high: float) -> Bounds:
    """The bounds from `low` to `high`, with both ends included.

    Args:
        low: The least value.
        high: The greatest value.

    Returns:
        Bounds for `quantity` or `Column`.

    >>> between(0, 1).contains(1)
    True
    """
    return Bounds(low, high, closed=(True, True))


FINITE = Bounds()
POSITIVE = Bounds(low=0)
NON_NEGATIVE = Bounds(low=0, closed=(True, False))
FRACTION = Bounds(0, 1)
EXTENDED = between(-math.inf, math.inf)


def quantity(
    bounds: Bounds, meaning: str, *, default: object = dataclasses.MISSING, axes: int = 0
) -> Any:
    """Declare a numeric field of a model.

    Args:
        bounds: The range of its values.
        meaning: What it is, for help texts and messages.
        default: Its value if none is given.
        axes: How many of its last axes lie within one data set, as its groups or studies do.

    Returns:
        A dataclass field.

    >>> class Groups(Checked):
    ...     counts: np.ndarray = quantity(NON_NEGATIVE, "each group's count", axes=1)
    >>> Groups(counts=[3, 0, 5]).counts
    array([3., 0., 5.])
    """
    metadata = {"bounds": bounds, "meaning": meaning, "axes": axes}
    return dataclasses.field(default=default, metadata=metadata)


def broadcast_shape(**named: Real) -> tuple[int, ...]:
    return _broadcast({name: value.shape for name, value in named.items() if value.shape})


def _broadcast(shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    distinct = set(shapes.values())
    try:
        return np.broadcast_shapes(*distinct) if len(distinct) > 1 else next(iter(distinct), ())
    except ValueError:
        listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"the shapes do not broadcast: {listed}") from None


@dataclass_transform(
    frozen_default=True, eq_default=False, field_specifiers=(quantity, static, with_axes)
)
class Checked(Record):
    """A record whose `quantity` fields are converted to numbers, broadcast and stay in range."""

    def __post_init__(self) -> None:
        if not any_labelled(self.__dict__.values()):
            return self._check()
        labels = align_fields(self, list(self.__dict__), self.field_axes())
        try:
            self._check()
        except InputError as error:
            own_axes = self.field_axes().get(error.name, 0)
            if own_axes and error.failed.shape == np.shape(self.__dict__[error.name]):
                error.label({axis - own_axes: x for axis, x in labels.items() if axis < own_axes})
            elif error.failed.ndim == 1 or not self.field_axes():
                error.label(labels_of(self))
            raise

    def _check(self) -> None:
        fields, own_axes, shapes = self.__dict__, self.field_axes(), {}
        for name, bounds in self.quantities().items():
            value = fields[name] = bounds.accept(name, fields[name])
            if name in own_axes:
                shapes[name] = self._batch_shape_of(name, own_axes[name])
            elif value.ndim:
                shapes[name] = value.shape
        if len(shapes) > 1:
            _broadcast(shapes)
        if type(self).constraints is Checked.constraints:
            return
        if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(self)):
            enforce(self.constraints())
        elif not is_traced(self):
            with float64_scope():
                enforce(_checkable(self).constraints())

    def _batch_shape_of(self, name: str, axes: int) -> tuple[int, ...]:
        if self.__dict__[name].ndim < axes:
            meaning = self.__dataclass_fields__[name].metadata["meaning"]
            kind = "a list" if axes == 1 else f"an array with {axes} axes"
            raise ValueError(f"{name} must be {kind}: {meaning}")
        return split_shape(self.__dict__[name], axes)[0]

    @classmethod
    @functools.cache
    def quantities(cls) -> dict[str, Bounds]:
        fields = dataclasses.fields(cls)
        return {f.name: f.metadata["bounds"] for f in fields if "bounds" in f.metadata}

    @classmethod
    @functools.cache
    def field_axes(cls) -> dict[str, int]:
        """The fields that have axes of their own, and how many."""
        return {
            f.name: f.metadata["axes"] for f in dataclasses.fields(cls) if f.metadata.get("axes")
        }

    def constraints(self) -> Iterable[Requirement]:
        """Conditions between fields, in operators that both NumPy and JAX arrays have."""
        return ()

    def requirements(self) -> Iterable[Requirement]:
        for name, bounds in self.quantities().items():
            yield bounds.requirement(name, self.__dict__[name])
        yield from self.constraints()
