"""Check that the ratio of two hazards is the same at every age, as `CoxRatio` assumes."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..._engine.checks import enforce
from ..._engine.labels.matching import with_index
from ..._models.lifetimes.cox.cox_ratio import CoxRatio
from ..._models.lifetimes.cox.risk_sets import RiskSets, risk_sets, unit_requirements, unit_summary
from ..._models.raw.columns import Summary
from ..._models.raw.samples import Ragged
from ..._numerics.types import ArrayLike, Real
from ..samples import observed_groups
from .base import ModelCheck, chi_squared_tail, refuse_tracers

_MOST_STEPS = 100


class HazardsCheck(ModelCheck):
    """A z-score, which is positive if hazard 1 / hazard 2 rises with age."""

    trend: Real
    p_value: Real
    columns = ("trend", "p_value", "contradicted")
    key = "hazards_check"
    holds_with_no_effect = True

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return "the ratio of the two groups' hazards changes with age"

    def report(self) -> str:
        if np.isnan(self.p_value):
            return "Not checked: too few failures came while both groups had units at risk."
        verdict = f"not proportional, as their ratio {'rises' if self.trend > 0 else 'falls'}"
        verdict = f"{verdict} with age" if self.contradicted else "no clear change in their ratio"
        return f"Hazards (z = {self.trend:.3g}, p = {self.p_value:.2g}): {verdict}."


def check_proportional_hazards(
    x1: ArrayLike,
    x2: ArrayLike,
    *,
    event1: ArrayLike | None = None,
    event2: ArrayLike | None = None,
    entry1: ArrayLike | None = None,
    entry2: ArrayLike | None = None,
    unit: str | None = None,
) -> HazardsCheck:
    """The score test of Grambsch and Therneau (1994) for a trend in the log hazard ratio.

    Age is measured by the Kaplan–Meier curve of both groups together, as in R's `cox.zph`. The
    result is NaN unless each group has a failure while the other is at risk. It runs in NumPy, and
    cannot be traced.

    Args:
        x1: The lifetimes of group 1, on the last axis.
        x2: Those of group 2.
        event1: 1 for a failure and 0 for a censored time.
        event2: The same for group 2.
        entry1: The age at which each unit came under observation.
        entry2: The same for group 2.
        unit: That in which durations are read, such as "hours".

    Returns:
        The z-score of the trend, and its two-sided p-value.

    >>> import bayesjax as bj
    >>> early_or_late, midway = [1, 2, 3, 4, 20, 21, 22, 23], [8, 9, 10, 11, 12, 13, 14, 15]
    >>> bool(bj.check_proportional_hazards(early_or_late, midway).contradicted)
    True
    """
    named = {"event1": event1, "event2": event2, "entry1": entry1, "entry2": entry2}
    refuse_tracers("check_proportional_hazards", x1, x2, named)
    groups, index = observed_groups(CoxRatio.raw_data, x1, x2, **named, unit=unit)
    summaries = list(map(unit_summary, groups))
    enforce(unit_requirements(*summaries))
    return with_index(_score_test(risk_sets(np, *summaries)), index)


def check_groups(samples: Sequence[Ragged], summaries: Sequence[Summary]) -> HazardsCheck | None:
    """The check as a model declares it. It needs the lifetimes themselves."""
    return _score_test(risk_sets(np, *map(unit_summary, samples))) if samples else None


def _score_test(sets: RiskSets) -> HazardsCheck:
    odds = sets.odds(np)
    in_first = sets.in_first * (odds > 0)
    with np.errstate(all="ignore"):
        chances, age = _fitted_chances(odds, in_first), _share_failed_before(sets)
        variances = chances * (1 - chances)
        age -= (variances * age).sum(-1, keepdims=True) / variances.sum(-1, keepdims=True)
        information = (variances * age**2).sum(-1)
        score = (age * (in_first - chances)).sum(-1)
        trend = np.where(information > 1e-20, score / np.sqrt(information), np.nan)[()]
        return HazardsCheck(trend, chi_squared_tail(trend**2))


def _fitted_chances(odds: np.ndarray, in_first: np.ndarray) -> np.ndarray:
    """That each failure is in group 1, at the best hazard ratio; NaN if that is 0 or infinite."""
    count, total = in_first.sum(-1, keepdims=True), (odds > 0).sum(-1, keepdims=True)
    odds = odds * np.where((count > 0) & (count < total), 1.0, np.nan)
    for _ in range(_MOST_STEPS):
        chances = odds / (1 + odds)
        information = (chances / (1 + odds)).sum(-1, keepdims=True)
        step = (count - chances.sum(-1, keepdims=True)) / information
        if not (np.abs(step) > 1e-10).any():
            break
        odds *= np.exp(np.clip(step, -1, 1))
    return chances


def _share_failed_before(sets: RiskSets) -> np.ndarray:
    """One less the Kaplan–Meier curve, just before each failure and those tied with it."""
    surviving = np.where(sets.failed > 0, 1 - 1 / (sum(sets.at_risk) - sets.turn), 1.0)
    before = np.cumprod(np.insert(surviving[..., :-1], 0, 1.0, axis=-1), axis=-1)
    return np.maximum.accumulate(np.where(sets.turn == 0, 1 - before, 0.0), axis=-1)
