"""Clean rows, each in the cell of its level and group."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np


class Centred(NamedTuple):
    """Each cell's mean is `origin` + `offset`. Adding them would round a mean far from 0."""

    origin: np.ndarray
    offset: np.ndarray
    deviations: np.ndarray


@dataclasses.dataclass(frozen=True)
class Observations:
    """Clean rows. `cell` is level × groups + group, and `shape` is (levels, groups)."""

    value: np.ndarray
    cell: np.ndarray
    shape: tuple[int, int]
    #: Whether each lifetime ended in a failure, or the exposure or trials of each count.
    companion: np.ndarray | None = None
    #: The other value of each pair.
    partner: np.ndarray | None = None
    #: The rows as they were read, if `since_first_failure` has moved them.
    unshifted: "Observations | None" = None

    def total(self, weights: np.ndarray | None = None) -> np.ndarray:
        sums = np.bincount(self.cell, weights, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape).astype(float)

    def largest(self, values: np.ndarray) -> np.ndarray:
        result = np.full(self.shape, -np.inf)
        np.maximum.at(result.reshape(-1), self.cell, values)
        return result

    def each(self, statistic: np.ndarray) -> np.ndarray:
        """A statistic of each cell, repeated for the cell's rows."""
        return statistic.reshape(-1)[self.cell]

    def centred(self, values: np.ndarray) -> Centred:
        """Measuring from a member keeps every digit, and makes a constant's deviations 0."""
        origin = self.largest(values)
        offsets = values - self.each(origin)
        mean = self.total(offsets) / self.total()
        return Centred(origin, mean, offsets - self.each(mean))

    def fixed_time(self) -> np.ndarray:
        """For each cell, whether a time is censored anywhere but at the cell's last failure."""
        if self.unshifted is not None:
            return self.unshifted.fixed_time()
        if self.companion is None:
            return np.zeros(self.shape, bool)
        last_failure = self.largest(np.where(self.companion, self.value, -np.inf))
        return self.total((self.companion == 0) & (self.value != self.each(last_failure))) > 0

    def select(self, mask: np.ndarray) -> Self:
        rows: Any = {name: x[mask] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return dataclasses.replace(self, **rows)

    def since_first_failure(self) -> Self:
        """Each cell's times from its first failure, which is then no longer counted as one."""
        failed = np.ones(len(self.value)) if self.companion is None else self.companion.copy()
        first = self.each(-self.largest(np.where(failed, -self.value, -np.inf)))
        earliest = np.flatnonzero((self.value == first) & (failed == 1))
        failed[earliest[np.unique(self.cell[earliest], return_index=True)[1]]] = 0
        since = np.maximum(self.value - first, 0)
        return dataclasses.replace(self, value=since, companion=failed, unshifted=self)
