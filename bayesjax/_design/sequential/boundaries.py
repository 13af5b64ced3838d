"""When a sequential study looks, and where it stops."""

import numpy as np

from ..._engine.checks import FINITE, NON_NEGATIVE, POSITIVE, Requirement, enforce
from ..._engine.precision import apply
from ..._numerics.types import ArrayLike, Real
from ..rules import BayesFactorRule, FunctionRule, Rule

MOST_LOOKS = 5000


def as_looks(sizes: ArrayLike, smallest: int) -> np.ndarray:
    looks: np.ndarray = np.atleast_1d(POSITIVE.accept("looks", sizes))
    if looks.ndim > 1 or not 0 < len(looks) <= MOST_LOOKS:
        raise ValueError(
            f"looks must be a list of 1 to {MOST_LOOKS} sizes, but has shape {looks.shape}"
        )
    enforce(
        [
            Requirement("looks", looks, np.diff(looks, prepend=0) > 0, "increase"),
            Requirement("looks", looks, looks > smallest - 1, f"be at least {smallest}"),
        ]
    )
    return looks


def boundaries(rule: Rule, lower: Real | None) -> tuple[Real, Real]:
    """The scores above which a study stops for the alternative, and below which for the null."""
    if rule.thresholds.ndim or not rule.against_null:
        raise ValueError(
            "rule must have one threshold and favour the alternative; lower is for the null"
        )
    upper = np.float64(rule.cuts)
    if lower is not None:
        lower = (FINITE if isinstance(rule, FunctionRule) else NON_NEGATIVE).accept("lower", lower)
        if lower.ndim:
            raise ValueError("lower must be one number")
        with np.errstate(divide="ignore"):
            bottom = np.float64(apply(rule.cut, lower))
    else:
        bottom = -upper if isinstance(rule, BayesFactorRule) else np.float64(-np.inf)
    text = "lie on the null's side of the threshold"
    enforce([Requirement("lower", apply(rule.threshold_at, bottom), bottom < upper, text)])
    # A score that ties with a bound does not stop the study.
    lowered = bottom - rule.tie_margin(bottom) if np.isfinite(bottom) else bottom
    return np.float64(rule.firing_cuts), lowered
