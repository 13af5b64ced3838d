"""Conditions on inputs, declared once and used twice: for error messages and for NaN masks."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, dataclass_transform

import jax
import numpy as np

from .batches import NUMBERS
from .precision import as_real, is_traced, to_host
from .records import Real, Record, static
from .threads import cores, thread_pool

_PIECE = 2**17


class Requirement(NamedTuple):
    """A condition on an argument. `text` ends the sentence "name must …".

    `holds` is true wherever the argument is acceptable. `value` is quoted unless it is None.
    `smooth` is false where the argument is acceptable, but the result has no derivative in it.
    """

    name: str
    value: Real
    holds: Real
    text: str
    smooth: Real = True


def enforce(requirements: Iterable[Requirement]) -> None:
    """Raise for the first requirement that fails, naming its first bad index and value."""
    for name, value, holds, text, _ in requirements:
        if holds is True or holds is np.True_ or np.all(holds):
            continue
        values, holds = np.broadcast_arrays(value, holds)
        index = np.unravel_index(np.argmin(holds), holds.shape)
        found = "" if value is None else f", but is {values[index]:.12g}"
        raise ValueError(f"{name} must {text}{found}{at_index(index)}")


def all_hold(requirements: Iterable[Requirement]) -> Real:
    return functools.reduce(operator.and_, (each.holds for each in requirements), True)


def at_index(index: tuple[Any, ...]) -> str:
    return f" at index {', '.join(map(str, index))}" if index else ""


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

    def accept(self, name: str, value: Any) -> Real:
        """Convert an argument to numbers, and check them if they are concrete."""
        if type(value) in NUMBERS and self.low < value < self.high:
            return np.float64(value)
        value = as_real(name, value)
        if not isinstance(value, jax.core.Tracer):
            enforce([self.requirement(name, to_host(value))])
        return value


def _extremes(values: np.ndarray) -> list[Real]:
    """Quicker than a mask, and NaN shows too. All cores read a long array, in pieces."""
    if values.size < 8 * _PIECE or not values.flags.c_contiguous:
        return [values.min(), values.max()]

    def of_part(part: np.ndarray) -> list[Real]:
        pieces = (part[start : start + _PIECE] for start in range(0, len(part), _PIECE))
        return [end for piece in pieces for end in (piece.min(), piece.max())]

    parts = thread_pool().map(of_part, np.array_split(values.ravel(), cores()))
    return [end for ends in parts for end in ends]


def between(low: float, high: float) -> Bounds:
    """The bounds from `low` to `high`, with both ends included."""
    return Bounds(low, high, closed=(True, True))


FINITE = Bounds()
POSITIVE = Bounds(low=0)
NON_NEGATIVE = Bounds(low=0, closed=(True, False))
FRACTION = Bounds(0, 1)
EXTENDED = between(-math.inf, math.inf)


def quantity(bounds: Bounds, meaning: str, *, default: Any = dataclasses.MISSING) -> Any:
    """Declare a numeric field with its range and, for help texts, its meaning."""
    return dataclasses.field(default=default, metadata={"bounds": bounds, "meaning": meaning})


def broadcast_shape(**named: Real) -> tuple[int, ...]:
    shapes = {name: value.shape for name, value in named.items() if value.shape}
    distinct = set(shapes.values())
    try:
        return np.broadcast_shapes(*distinct) if len(distinct) > 1 else next(iter(distinct), ())
    except ValueError:
        listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"the shapes do not broadcast: {listed}") from None


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(quantity, static))
class Checked(Record):
    """A record whose `quantity` fields are converted to numbers, broadcast and stay in range."""

    def __post_init__(self) -> None:
        fields, batched = self.__dict__, {}
        for name, bounds in self.quantities().items():
            value = fields[name] = bounds.accept(name, fields[name])
            if value.ndim:
                batched[name] = value
        if len(batched) > 1:
            broadcast_shape(**batched)
        if type(self).constraints is not Checked.constraints and not is_traced(self):
            enforce(to_host(self).constraints())

    @classmethod
    @functools.cache
    def quantities(cls) -> dict[str, Bounds]:
        fields = dataclasses.fields(cls)
        return {f.name: f.metadata["bounds"] for f in fields if "bounds" in f.metadata}

    def constraints(self) -> Iterable[Requirement]:
        """Conditions between fields, in operators that both NumPy and JAX arrays have."""
        return ()

    def requirements(self) -> Iterable[Requirement]:
        for name, bounds in self.quantities().items():
            yield bounds.requirement(name, self.__dict__[name])
        yield from self.constraints()
