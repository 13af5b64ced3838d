"""Who was at risk at each failure, for two groups of censored lifetimes with late entry."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ...._engine.checks import Requirement
from ...._numerics.types import Real
from ...raw.columns import Summary
from ...raw.samples import Sample
from ..late_entry import entry_requirements, entry_summary, time_at_risk

# XLA sorts slowly on a CPU. Up to this many items, it is quicker to compare every pair.
_MOST_TO_COMPARE = 255
# Above any count of those items, so that one float64 holds three counts as its digits.
_BASE = 256.0
# Padding lies before every failure, and so is never at risk.
_NEVER = -1.0


class RiskSets(NamedTuple):
    """Each unit's exit, on the last axis. The counts mean something only where `failed` is 1.

    In NumPy the exits are in order of time.
    """

    failed: Real
    in_first: Real
    #: Each group's units at risk, and its failures at that very time.
    at_risk: tuple[Real, Real]
    tied: tuple[Real, Real]
    #: How many of those failures are listed before this one.
    turn: Real

    def efron(self, xp: ModuleType) -> tuple[Real, Real]:
        """The units at risk if tied failures leave by equal fractions (Efron, 1977)."""
        gone = self.turn / xp.maximum(self.tied[0] + self.tied[1], 1)
        return self.at_risk[0] - gone * self.tied[0], self.at_risk[1] - gone * self.tied[1]

    def odds(self, xp: ModuleType) -> Real:
        """Units at risk in group 1 for each in group 2; 0 but at a failure with some in both."""
        first, second = self.efron(xp)
        return xp.where(second > 0, self.failed * first, 0.0) / xp.where(second > 0, second, 1.0)


def unit_summary(sample: Sample) -> Summary:
    """One group's totals, and its units themselves."""
    times = sample["x"]
    failed = sample["event"] if "event" in sample else sample.xp.ones_like(times)
    summary = {
        "events": sample.total(failed),
        "time": time_at_risk(sample),
        "_exits": sample.padded(times, _NEVER),
        "_failed": sample.padded(failed),
    }
    if "entry" in sample:
        summary["_entries"] = sample.padded(sample["entry"], _NEVER)
        summary["_failures_on_entry"] = sample.total(failed * (times == sample["entry"]))
    return summary | entry_summary(sample)


def unit_requirements(*summaries: Summary) -> Iterable[Requirement]:
    for suffix, summary in zip("12", summaries, strict=True):
        yield from entry_requirements(suffix, summary)
        if "_entries" in summary:
            text = "be before each failure: a unit that fails as it enters was never at risk"
            yield Requirement(f"entry{suffix}", None, summary["_failures_on_entry"] == 0, text)


def risk_sets(xp: ModuleType, one: Summary, two: Summary) -> RiskSets:
    """From two of `unit_summary`. A unit is at risk at t if entry < t ≤ exit.

    So the number at risk is that of the exits from t on, less that of the entries from t on.
    """
    groups = (one, 1), (two, 0)
    parts = [(each["_exits"], each["_failed"], first, 1) for each, first in groups]
    parts += [(each["_entries"], 0.0, first, -1) for each, first in groups if "_entries" in each]
    batch = np.broadcast_shapes(*(np.shape(x)[:-1] for part in parts for x in part[:2]))
    lengths = [part[0].shape[-1] for part in parts]
    times, failed = (
        xp.concatenate(
            [xp.broadcast_to(part[k], (*batch, n)) for part, n in zip(parts, lengths, strict=True)],
            axis=-1,
        )
        for k in (0, 1)
    )
    in_first, sign = (xp.asarray(np.repeat([x[k] for x in parts], lengths), float) for k in (2, 3))
    if xp is jnp and sum(lengths) <= _MOST_TO_COMPARE:
        return _by_comparing(times, failed, in_first, sign, exits=sum(lengths[:2]))
    return _by_sorting(xp, times, failed, in_first, sign)


def _by_comparing(times: Real, failed: Real, in_first: Real, sign: Real, exits: int) -> RiskSets:
    times, failed = jax.lax.stop_gradient((times, failed))
    own, own_failed, places = times[..., :exits], failed[..., :exits], jnp.arange(times.shape[-1])
    digit = jnp.where(in_first == 1, 1.0, _BASE)

    def tally(term: Callable[..., Real], weights: Real, needed: Real) -> list[Real]:
        """Three counts for each exit: the sum over items of `term(exits, time, weight, place)`."""

        def run(state: tuple[Real, Real]) -> tuple[Real, Real]:
            def add(total: Real, item: tuple[Real, Real, Real]) -> tuple[Real, None]:
                return total + term(state[1], item[0][..., None], item[1][..., None], item[2]), None

            items = jnp.moveaxis(times, -1, 0), jnp.moveaxis(weights, -1, 0), places
            return jnp.array(False), jax.lax.scan(add, jnp.zeros_like(own), items, unroll=64)[0]

        # Unlike `cond`, a loop is skipped under `vmap` too, and XLA does not repeat its work.
        total = jax.lax.while_loop(lambda state: state[0], run, (needed, own))[1]
        total = jnp.where(needed, total, 0.0)
        upper = jnp.floor(total * (1 / _BASE)), jnp.floor(total * _BASE**-2)
        return [total - _BASE * upper[0], upper[0] - _BASE * upper[1], upper[1]]

    def if_not_before(own: Real, time: Real, weight: Real, place: Real) -> Real:
        return jnp.where(time >= own, weight, 0.0)

    def if_tied(own: Real, time: Real, failure: Real, place: Real) -> Real:
        counts = digit[place] + (place < places[:exits]) * _BASE**2
        return jnp.where(time == own, counts, 0.0) * failure

    always = jax.lax.optimization_barrier(jnp.array(True))
    first, second, to_come = tally(if_not_before, sign * digit + failed * _BASE**2, always)
    # With no ties, the failures still to come count down to 1, and the second pass is spared.
    failures = own_failed.sum(-1)
    any_ties = jnp.any((own_failed * to_come).sum(-1) != failures * (failures + 1) / 2)
    tied1, tied2, turn = tally(if_tied, failed, any_ties)
    in_first = in_first[:exits]
    tied = jnp.where(any_ties, tied1, in_first), jnp.where(any_ties, tied2, 1 - in_first)
    return RiskSets(own_failed, in_first, (first, second), tied, turn)


def _by_sorting(xp: ModuleType, times: Real, failed: Real, in_first: Real, sign: Real) -> RiskSets:
    def at(values: Real, places: Real) -> Real:
        return xp.take_along_axis(values, places, axis=-1)

    def before(values: Real) -> Real:
        """The total before each place, and at the end the whole."""
        return xp.concatenate([xp.zeros_like(values[..., :1]), xp.cumsum(values, -1)], axis=-1)

    def starts(values: Real) -> Real:
        """Where each item's run of equal values begins."""
        new = xp.diff(values, axis=-1, prepend=values[..., :1]) != 0
        places = xp.where(new, xp.arange(values.shape[-1]), 0)
        return (
            np.maximum.accumulate(places, -1) if xp is np else jax.lax.cummax(places, new.ndim - 1)
        )

    order = xp.argsort(times, axis=-1)
    times, failed = at(times, order), at(failed, order)
    in_first, sign = in_first[order], sign[order]
    start, end = starts(times), times.shape[-1] - starts(times[..., ::-1])[..., ::-1]
    left1, left2 = (before(sign * group) for group in (in_first, 1 - in_first))
    failed1, failures = before(failed * in_first), before(failed)
    tied1, earlier = at(failed1, end) - at(failed1, start), at(failures, start)
    at_risk = left1[..., -1:] - at(left1, start), left2[..., -1:] - at(left2, start)
    tied = tied1, at(failures, end) - earlier - tied1
    return RiskSets(failed, in_first, at_risk, tied, failures[..., :-1] - earlier)
