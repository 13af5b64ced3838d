"""One group's observations in many data sets, held as a rectangle or as a ragged list."""

import functools
from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple, Self, overload

import numpy as np

from ..._numerics.types import Real


class Centred(NamedTuple):
    """A mean is `origin` + `offset`. Adding them would round a mean that is far from 0."""

    origin: Real
    offset: Real
    deviations: Real


class Sample:
    """One group's observations. A model's reduction is written against this.

    `sample["x"]` is a column, and arithmetic on columns is elementwise. `total`, `largest` and
    `smallest` turn a column into one statistic for each data set, and `each` turns that back.

    Attributes:
        xp: NumPy or `jax.numpy`, whichever holds the columns.
        size: The number of observations in each data set.
    """

    xp: ModuleType
    size: Real
    columns: Mapping[str, Real]

    def __getitem__(self, name: str) -> Real:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @overload
    def get(self, name: str, default: None = None) -> Real | None: ...
    @overload
    def get(self, name: str, default: Real) -> Real: ...
    def get(self, name: str, default: Real | None = None) -> Real | None:
        return self.columns.get(name, default)

    def replace(self, **columns: Real) -> Self:
        """The same observations, with some columns changed or added."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), columns={**self.columns, **columns})
        return copy

    def total(self, values: Real) -> Real:
        raise NotImplementedError

    def largest(self, values: Real) -> Real:
        raise NotImplementedError

    def each(self, statistic: Real) -> Real:
        """A statistic of each data set, repeated for its observations."""
        raise NotImplementedError

    def any_one(self, values: Real) -> Real:
        """One of each data set's values."""
        raise NotImplementedError

    def padded(self, values: Real, fill: float = 0.0) -> Real:
        """Observations on the last axis, with `fill` after the end of a short data set."""
        raise NotImplementedError

    def mask(self) -> Real:
        """1 where `padded` holds an observation, and 0 where it holds the fill."""
        return self.padded(self.xp.ones(next(iter(self.columns.values())).shape[-1]))

    def smallest(self, values: Real) -> Real:
        return -self.largest(-values)

    def total_or_size(self, name: str) -> Real:
        """The total of an optional column, which is 1 in every row if it was not given."""
        return self.total(self[name]) if name in self else self.size

    def first(self, chosen: Real) -> Real:
        """A mask of the first chosen observation of each data set."""
        places = self.xp.where(chosen, self.xp.arange(chosen.shape[-1], dtype=float), np.inf)
        return chosen & (places == self.each(self.smallest(places)))

    def centred(self, values: Real) -> Centred:
        """Measuring from one observation keeps every digit, and gives a constant no deviations."""
        origin = self.any_one(values)
        offsets = values - self.each(origin)
        offset = self.total(offsets) / self.size
        return Centred(origin, offset, offsets - self.each(offset))


class Rectangular(Sample):
    """Observations on the last axis. Given a `size`, those after it are padding."""

    def __init__(
        self, xp: ModuleType, columns: Mapping[str, Real], size: Real | None = None
    ) -> None:
        width = next(iter(columns.values())).shape[-1]
        self.xp, self.columns = xp, columns
        self.size = np.float64(width) if size is None else size
        self._real = None if size is None else xp.arange(width) < self.each(xp.asarray(size))

    def total(self, values: Real) -> Real:
        return self.padded(values).sum(-1, dtype=float)

    def largest(self, values: Real) -> Real:
        return self.padded(values, -np.inf).max(-1)

    def smallest(self, values: Real) -> Real:
        return self.padded(values, np.inf).min(-1)

    def each(self, statistic: Real) -> Real:
        return statistic[..., None]

    def any_one(self, values: Real) -> Real:
        return values[..., 0][()]

    def padded(self, values: Real, fill: float = 0.0) -> Real:
        return values if self._real is None else self.xp.where(self._real, values, fill)


class Ragged(Sample):
    """NumPy observations in one list. `owner` says which of `count` data sets each is in."""

    xp = np

    def __init__(self, columns: Mapping[str, np.ndarray], owner: np.ndarray, count: int) -> None:
        self.columns, self.owner, self.count = columns, owner, count
        sizes = [len(owner)] if count == 1 else np.bincount(owner, minlength=count)
        self.size = np.array(sizes, float)

    def select(self, mask: np.ndarray) -> "Ragged":
        columns = {name: values[mask] for name, values in self.columns.items()}
        return Ragged(columns, self.owner[mask], self.count)

    def data_sets(self, chosen: np.ndarray) -> "Ragged":
        """Only the data sets that the mask marks, numbered afresh."""
        rows = self.select(chosen[self.owner])
        return Ragged(rows.columns, (np.cumsum(chosen) - 1)[rows.owner], int(chosen.sum()))

    def total(self, values: Real) -> Real:
        if self.count == 1:
            return values.sum(dtype=float, keepdims=True)
        return np.bincount(self.owner, values, self.count)

    def largest(self, values: Real) -> Real:
        result = np.full(self.count, -np.inf)
        np.maximum.at(result, self.owner, values)
        return result

    def each(self, statistic: Real) -> Real:
        return statistic if self.count == 1 else statistic.take(self.owner)

    def any_one(self, values: Real) -> Real:
        result = np.full(self.count, np.nan)
        result[self.owner] = values
        return result

    def padded(self, values: Real, fill: float = 0.0) -> Real:
        result = np.full((self.count, int(self.size.max(initial=0))), fill, float)
        result[self.owner, self._places] = values
        return result

    @functools.cached_property
    def _places(self) -> np.ndarray:
        """Each observation's position within its data set."""
        order = np.argsort(self.owner, kind="stable")
        starts = (np.cumsum(self.size) - self.size).astype(np.intp)
        places = np.empty_like(order)
        places[order] = np.arange(len(order)) - starts[self.owner[order]]
        return places


def padded_length(size: int) -> int:
    """The least of 8, 12, 16, 24, 32, 48, … that holds a sample of this size."""
    step = 1 << max(size.bit_length() - 2, 2)
    return max(-(-size // step) * step, 8)
