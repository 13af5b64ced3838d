"""Check that lifetimes follow a Weibull law, of whatever shape."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged
from ..._numerics.types import Real
from .base import ModelCheck
from .weibull_fit import fit_weibull
from .weibull_late_entry import fit_with_late_entry

_FAILURES_IN_A_BAND, _FEWEST_BANDS, _MOST_BANDS = 10, 3, 6


class Group(NamedTuple):
    """The lifetimes of one group."""

    x: np.ndarray
    event: np.ndarray
    entry: np.ndarray

    @classmethod
    def of(cls, sample: Ragged) -> Self:
        times = sample["x"]
        event = sample.get("event", np.ones_like(times))
        return cls(times, event, sample.get("entry", np.zeros_like(times)))

    @classmethod
    def each(cls, sample: Ragged, chosen: np.ndarray) -> dict[int, Self]:
        """Those of the data sets that the mask `chosen` marks, by index."""
        (rows,) = np.nonzero(chosen[sample.owner])
        rows = rows[np.argsort(sample.owner[rows], kind="stable")]
        owners, starts = np.unique(sample.owner[rows], return_index=True)
        columns, parts = cls.of(sample), np.split(rows, starts)[1:]
        pairs = zip(owners.tolist(), parts, strict=True)
        return {owner: cls(*(x[part] for x in columns)) for owner, part in pairs}


class WeibullCheck(ModelCheck):
    """The deviance of the failures in bands of age, from those of the best Weibull law."""

    deviance: Real
    p_value: Real
    columns = ("deviance", "p_value", "contradicted")
    key = "weibull_check"
    by_group = True

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return f"the lifetimes follow no Weibull law in {' and '.join(contradicted)}"

    def report(self) -> str:
        if np.isnan(self.p_value):
            fewest = _FAILURES_IN_A_BAND * _FEWEST_BANDS
            return f"The Weibull law is not checked: that takes {fewest} failures at varied ages."
        verdict = "not Weibull" if self.contradicted else "no clear departure from a Weibull law"
        return f"Failures by age (p = {self.p_value:.2g}): {verdict}."


def best_shapes(sample: Ragged) -> np.ndarray:
    """Each data set's Weibull shape of greatest likelihood; not finite if there is none."""
    times, failed, entry = Group.of(sample)
    with np.errstate(all="ignore"):
        if entry.any():
            return fit_with_late_entry(times, failed, entry, sample.owner, sample.count).shape
        return fit_weibull(times, failed, sample.owner, sample.count).shape


def check_sample(sample: Ragged) -> WeibullCheck:
    shapes, results = best_shapes(sample), np.full((2, sample.count), np.nan)
    enough = sample.total(Group.of(sample).event) >= _FAILURES_IN_A_BAND * _FEWEST_BANDS
    for at, units in Group.each(sample, enough & np.isfinite(shapes)).items():
        results[:, at] = _deviance_test(units, shapes[at])
    return WeibullCheck(*results)


def check_groups(samples: Sequence[Ragged], summaries: Sequence[Summary]) -> WeibullCheck | None:
    """The check as a model declares it. It needs the lifetimes themselves."""
    each = [(check.deviance, check.p_value) for check in map(check_sample, samples)]
    return WeibullCheck(*np.stack(each, -1)) if each else None


def _deviance_test(units: Group, shape: float) -> tuple[float, float]:
    from scipy.special import chdtrc, xlogy

    times, entries = units.x / units.x.max(), units.entry / units.x.max()
    failures = times[units.event == 1]
    count = min(len(failures) // _FAILURES_IN_A_BAND, _MOST_BANDS)
    # Bands meet halfway between recorded times, which may have been rounded.
    distinct = np.unique(failures)
    cuts = np.unique(np.searchsorted(distinct, np.quantile(failures, np.arange(1, count) / count)))
    cuts = cuts[cuts > 0]
    if len(cuts) + 1 < _FEWEST_BANDS:
        return np.nan, np.nan
    edges = np.array([0, *(distinct[cuts - 1] + distinct[cuts]) / 2, 1])
    hazards = [(times.clip(0, end) ** shape - entries.clip(0, end) ** shape).sum() for end in edges]
    expected = len(failures) * np.diff(hazards) / hazards[-1]
    observed = np.histogram(failures, edges)[0]
    deviance = 2 * xlogy(observed, observed / np.maximum(expected, 1e-300)).sum()
    # Fitting the shape takes up to one degree of freedom. Keeping it errs towards the law.
    return deviance, chdtrc(len(cuts), max(deviance, 0))
