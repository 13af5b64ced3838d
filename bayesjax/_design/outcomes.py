"""Every outcome of a study of counts, with its chance."""

import math
from types import EllipsisType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from .._engine.precision import float64_scope
from .._engine.records import Record, static
from .._engine.rowwise import rowwise
from .._models.protocol import Model
from .._models.studies import CountStudy
from .._numerics.types import Real
from .rules import Rule
from .scores import scores

MOST_OUTCOMES = 2**21


@rowwise()
def _likely_ranges(study: CountStudy, truth: Real) -> list[tuple[Real, Real]]:
    return [law.likely_range() for law in study.laws(truth)]


class _Count(Record):
    """One of a study's counts."""

    study: CountStudy
    index: int = static()


@rowwise()
def _chance(count: _Count, truth: Real, value: Real) -> Real:
    law = count.study.laws(truth)[count.index]
    low, high = law.limits()
    possible = (value >= low) & (value <= high)
    return jnp.where(possible, jnp.exp(law.log_chance(jnp.clip(value, low, high))), 0.0)


class Outcomes(NamedTuple):
    """For each count of a study, the values that are not negligible at any of some truths."""

    study: CountStudy
    ranges: list[range]

    @classmethod
    def of(cls, study: CountStudy, truths: np.ndarray) -> "Outcomes":
        ends = _likely_ranges(study, truths)
        return cls(study, [range(int(low.min()), int(high.max()) + 1) for low, high in ends])

    @classmethod
    def whole(cls, study: CountStudy) -> "Outcomes":
        """All the outcomes that are possible at any truth, where that is a finite number."""
        with float64_scope():
            ends = [law.limits() for law in study.laws(np.float64(np.nan))]
        if not np.isfinite(ends).all():
            raise ValueError("truth must be concrete for this model, whose counts have no bound")
        return cls(study, [range(int(low), int(high) + 1) for low, high in ends])

    @property
    def size(self) -> int:
        return math.prod(each.stop - each.start for each in self.ranges)

    def require_few(self) -> None:
        if self.size > MOST_OUTCOMES:
            raise ValueError(
                f"n gives {self.size:.3g} outcomes, and exact sums stop at {MOST_OUTCOMES:,}:"
                " use simulate"
            )

    def values(self) -> list[np.ndarray]:
        return [np.arange(each.start, each.stop, dtype=float) for each in self.ranges]

    def chances(self, truths: Real) -> list[Real]:
        """For each count, a row of chances for each truth."""
        return [
            _chance(_Count(self.study, which), truths[:, None], values)
            for which, values in enumerate(self.values())
        ]

    def data(self, wanted: np.ndarray | EllipsisType = ...) -> Model:
        counts = np.meshgrid(*self.values(), indexing="ij")
        return self.study.summarise(tuple(count[wanted] for count in counts), np.nan)

    def scores(self, rule: Rule, wanted: np.ndarray | EllipsisType = ...) -> np.ndarray:
        """One axis for each count. Outcomes that are not `wanted` get NaN."""
        found = np.full([len(each) for each in self.ranges], np.nan)
        found[wanted] = scores(rule, self.data(wanted))
        return found
