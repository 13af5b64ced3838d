"""Units that came under observation at some age, and were not seen at risk before it."""

from collections.abc import Iterable

import numpy as np

from ..._engine.checks import NON_NEGATIVE, Requirement
from ..._numerics.types import Real
from ..raw.columns import Column, Summary
from ..raw.samples import Sample

ENTRY = Column("entry", NON_NEGATIVE, optional=True, meaning="ages at entry, if units enter late")


def time_at_risk(sample: Sample) -> Real:
    return sample.total(sample["x"] - sample["entry"] if "entry" in sample else sample["x"])


def entry_summary(sample: Sample) -> Summary:
    """The index of the first unit that leaves before it enters; infinite if none does."""
    if "entry" not in sample:
        return {}
    early = sample["x"] < sample["entry"]
    places = sample.xp.arange(early.shape[-1], dtype=float)
    return {"_first_early_exit": sample.smallest(sample.xp.where(early, places, np.inf))}


def entry_requirements(suffix: str, summary: Summary) -> Iterable[Requirement]:
    if (places := summary.get("_first_early_exit")) is None:
        return
    unit = "a unit"
    if isinstance(places, np.ndarray | np.generic) and np.isfinite(places).any():
        unit = f"the unit at index {np.extract(np.isfinite(places), places)[0]:.0f}"
    text = f"not exceed x{suffix}, but {unit} leaves before it enters"
    yield Requirement(f"entry{suffix}", None, places == np.inf, text)
