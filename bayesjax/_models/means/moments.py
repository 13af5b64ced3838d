"""Means and sums of squares, measured or simulated, for the t-tests and the correlation."""

from typing import Any, NamedTuple

import numpy as np

from ..._engine.checks import Requirement, enforce
from ..._engine.precision import apply, is_traced, to_host
from ..._engine.records import Record
from ..._numerics.samplers import GammaQuantile
from ..._numerics.types import Real


class Centred(NamedTuple):
    """A sample's mean, its deviations from it, and their root sum of squares."""

    mean: Real
    deviations: Real
    length: Real


def centred(x: Real, y: Real = None) -> Centred:
    """Centre x, or x − y. If only rounding tells the values apart, the length is 0."""

    def centre(xp: Any, x: Real, y: Real) -> Centred:
        values = x - y
        mean = values.mean(-1, keepdims=True)
        # Dividing by the size keeps the squares from overflowing or vanishing.
        size = xp.maximum(abs(x), abs(y)).max(-1) + xp.finfo(values.dtype).tiny
        varies = values.max(-1) - values.min(-1) > 2 * xp.finfo(values.dtype).eps * size
        squares = (((values - mean) / size[..., None]) ** 2).sum(-1)
        length = xp.where(varies, size * xp.sqrt(xp.where(varies, squares, 1.0)), 0.0)
        return Centred(mean[..., 0], values - mean, length)

    return apply(centre, x, np.float64(0) if y is None else y)


def demand(name: str, holds: Real, text: str) -> None:
    """Refuse concrete data. Traced data go on to a statistic that is out of range, and so NaN."""
    if not is_traced(holds):
        enforce([Requirement(name, None, to_host(holds), text)])


class ChiSquare(Record):
    """Turns a standard normal score into a sum of squares. With no degrees of freedom it is 0."""

    quantile: GammaQuantile
    single: Real  # 1 if there is one degree of freedom, which the score's own square serves

    @classmethod
    def of(cls, df: Real) -> "ChiSquare":
        shape = 0.0 if df == 1 else max(float(df), 0.0) / 2
        return cls(GammaQuantile.fit(shape), np.float64(df == 1))

    def __call__(self, score: Real) -> Real:
        return 2 * self.quantile(score) + self.single * score * score
