"""Raw lifetimes, kept whole. A unit censored at time 0 adds nothing, and so serves as padding."""

from collections.abc import Iterable
from types import ModuleType

from ...._engine.checks import Requirement
from ...._numerics.types import Real
from ...raw.columns import RawData, Summary, suffixes
from ...raw.samples import Sample, padded_length
from ..time_on_test import LIFETIMES


def _summary(sample: Sample) -> Summary:
    xp = sample.xp

    def kept(values: Real) -> Real:
        width = values.shape[-1]
        extra = padded_length(width) - width
        return xp.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, extra)]) if extra else values

    summary = {
        "events": sample.total_or_size("event"),
        "time": sample.total(sample["x"]),
        "_x": kept(sample.padded(sample["x"])),
        "_event": kept(sample.padded(sample["event"]) if "event" in sample else sample.mask()),
    }
    return summary | ({"_entry": sample.largest(sample["entry"])} if "entry" in sample else {})


def _fields(xp: ModuleType, *summaries: Summary) -> Summary:
    pairs = zip(suffixes(len(summaries)), summaries, strict=True)
    return {name + suffix: each[f"_{name}"] for suffix, each in pairs for name in ("x", "event")}


def _no_late_entry(*summaries: Summary) -> Iterable[Requirement]:
    text = (
        "be 0 for every unit: with late entry, the integral over the Weibull shape can diverge."
        " CoxRatio and the exponential models take late entry"
    )
    for suffix, summary in zip(suffixes(len(summaries)), summaries, strict=True):
        if "_entry" in summary:
            yield Requirement(f"entry{suffix}", None, summary["_entry"] == 0, text)


# The column "entry" is kept, so that late entry is refused, and never overlooked.
WEIBULL_LIFETIMES = RawData(
    LIFETIMES.columns,
    _summary,
    combine=_fields,
    requirements=_no_late_entry,
    checks=("weibull",),
)
