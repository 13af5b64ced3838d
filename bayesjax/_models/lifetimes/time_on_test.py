"""From raw lifetimes to failures and total time on test."""

import functools
import operator
from collections.abc import Iterable, Sequence
from types import ModuleType

import numpy as np

from ..._engine.checks import NON_NEGATIVE, Requirement
from ..._numerics.types import Real
from ..raw.columns import EVENT, Column, RawData, Summary, by_group, suffixes
from ..raw.samples import Sample
from .fixed_time import FIXED_FAILURES
from .late_entry import ENTRY, entry_requirements, entry_summary, time_at_risk


def _failed(sample: Sample) -> Real:
    return sample["event"] == 1 if "event" in sample else sample.xp.ones(sample["x"].shape, bool)


def _from_threshold(sample: Sample, *, shifted: bool = False) -> Sample:
    """If `shifted`, the times since the first failure, which is then no longer counted as one."""
    if not shifted:
        return sample
    if "entry" in sample:
        raise ValueError("shifted lifetimes cannot have late entry: it may hide the threshold")
    xp, times, failed = sample.xp, sample["x"], _failed(sample)
    start = sample.each(sample.smallest(xp.where(failed, times, np.inf)))
    counted = failed & ~sample.first(failed & (times == start))
    return sample.replace(x=xp.maximum(times - start, 0), event=counted.astype(float))


def _summary(sample: Sample, *, shifted: bool = False) -> Summary:
    moved = _from_threshold(sample, shifted=shifted)
    summary = {"events": moved.total_or_size("event"), "time": time_at_risk(moved)}
    if shifted:
        summary["_failures_before_shift"] = sample.total_or_size("event")
        summary["events"] = summary["_failures_before_shift"] - 1
    if "event" in sample:
        times, failed = sample["x"], _failed(sample)
        last = sample.each(sample.largest(sample.xp.where(failed, times, -np.inf)))
        # A test that stops at a failure censors units at that time and no other.
        summary["_fixed_time"] = sample.total(~failed & (times != last)) > 0
    return summary | entry_summary(sample)


def what_was_fixed(summaries: Sequence[Summary]) -> Summary:
    flags = [each["_fixed_time"] for each in summaries if "_fixed_time" in each]
    fixed_time = functools.reduce(operator.or_, flags).astype(float) if flags else FIXED_FAILURES
    return {"fixed_time": fixed_time}


def _fields(xp: ModuleType, *summaries: Summary) -> Summary:
    return by_group(xp, *summaries) | what_was_fixed(summaries)


def _requirements(*summaries: Summary) -> Iterable[Requirement]:
    for suffix, summary in zip(suffixes(len(summaries)), summaries, strict=True):
        yield from entry_requirements(suffix, summary)
        if shifted := "_failures_before_shift" in summary:
            text = "hold a failure, from which the shifted times are measured"
            yield Requirement(f"event{suffix}", None, summary["events"] >= 0, text)
        text = "not be constant" if shifted else "hold some time on test"
        yield Requirement(f"x{suffix}", None, summary["time"] > 0, text)


LIFETIMES = RawData(
    [Column("x", NON_NEGATIVE, meaning="lifetimes"), EVENT, ENTRY],
    _summary,
    combine=_fields,
    requirements=_requirements,
    settings=("fixed_time",),
    checks=("exponential",),
    transform=_from_threshold,
)
