"""The life table and Kaplan–Meier curve of one group, with limits that assume no law."""

from typing import NamedTuple, Self

import numpy as np

from ..checks.weibull_law import Group


class LifeTable(NamedTuple):
    """For each distinct time: the units at risk just before it, and those that end at it."""

    times: np.ndarray
    at_risk: np.ndarray
    failures: np.ndarray
    censored: np.ndarray

    @classmethod
    def of(cls, group: Group) -> Self:
        times, place, leaving = np.unique(group.x, return_inverse=True, return_counts=True)
        failures = np.bincount(place, group.event)
        entered = np.searchsorted(np.sort(np.where(group.entry > 0, group.entry, -1)), times)
        at_risk = entered - (np.cumsum(leaving) - leaving)
        # A unit that ends as it enters was at risk for no time, and still counts here.
        return cls(times, np.maximum(at_risk, failures.clip(1)), failures, leaving - failures)

    @property
    def survival(self) -> np.ndarray:
        """The Kaplan–Meier share that outlives each time."""
        return np.cumprod(1 - self.failures / self.at_risk)


class SurvivalCurve(NamedTuple):
    """Steps that start at each of `times`, the first of which is 0."""

    times: np.ndarray
    #: Three rows: the share surviving, and its lower and upper limits.
    shares: np.ndarray

    @classmethod
    def of(cls, group: Group, level: float) -> Self:
        """The limits are Clopper and Pearson's, for a sample that has Greenwood's variance."""
        from scipy.special import betaincinv

        table = LifeTable.of(group)
        failures, at_risk = np.append(0, table.failures), np.append(table.at_risk[0], table.at_risk)
        share = np.append(1, table.survival)
        with np.errstate(all="ignore"):
            size = (1 - share) / (share * np.cumsum(failures / (at_risk * (at_risk - failures))))
            # Greenwood's variance says nothing before the first failure, or after the last unit.
            size = np.where(share == 1, np.append(at_risk[1:], at_risk[-1]), size)
            end = np.argmax(share == 0)
            size = np.where(share == 0, at_risk[end] / share[end - 1], size)
            alive, failed, tail = size * share, size * (1 - share), (1 - level) / 2
            lower = np.where(share > 0, betaincinv(alive, failed + 1, tail), 0.0)
            upper = np.where(share < 1, betaincinv(alive + 1, failed, 1 - tail), 1.0)
        return cls(np.append(0, table.times), np.stack([share, lower, upper]))

    def reliability(self, age: float) -> np.ndarray:
        """Beyond the longest time, only the upper limit is known."""
        last = self.shares[:, np.searchsorted(self.times, age, "right") - 1]
        return last if age <= self.times[-1] or not last[0] else np.array([np.nan, 0, last[2]])

    def life(self, failed: float) -> np.ndarray:
        """The age by which this share has failed, and its limits."""
        reached = self.shares <= 1 - failed + 1e-12
        unreached = [np.nan, self.times[-1], np.inf]
        return np.where(reached.any(-1), self.times[reached.argmax(-1)], unreached)

    def mean_life(self, group: Group, level: float) -> np.ndarray:
        """The area under the curve, with normal limits; or if it stops above 0, a lower limit."""
        from scipy.special import ndtri

        share = self.shares[0]
        if share[-1] > 0:
            return np.array([np.nan, self.shares[1, :-1] @ np.diff(self.times), np.inf])
        areas = np.cumsum((share[:-1] * np.diff(self.times))[::-1])[::-1]
        failures = LifeTable.of(group).failures[:-1]
        with np.errstate(all="ignore"):
            hazard = 1 - share[1:-1] / share[:-2]
            variance = np.nansum(areas[1:] ** 2 * hazard**2 / (failures * (1 - hazard)))
        margin = ndtri((1 + level) / 2) * np.sqrt(variance) / areas[0] if variance else np.nan
        return areas[0] * np.exp([0, -margin, margin])
