"""Means and sums of squares, measured or simulated, for the t-tests and the correlation."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._engine.checks import Requirement
from ..._engine.records import Record
from ..._numerics.samplers import GammaQuantile
from ..._numerics.types import Real
from ..raw.columns import Summary
from ..raw.samples import Centred, Sample

_FLOAT = np.finfo(np.float64)


class Spread(NamedTuple):
    centred: Centred
    #: The root sum of squared deviations. It is 0 if only rounding tells the values apart.
    length: Real


def spread(sample: Sample, values: Real, sizes: Real) -> Spread:
    """`sizes` are the magnitudes of the numbers that the values were rounded from."""
    xp, centred = sample.xp, sample.centred(values)
    # Dividing by a typical size keeps the squares from overflowing or vanishing.
    size = sample.total(sizes) / sample.size + _FLOAT.tiny
    squares = sample.total((centred.deviations * sample.each(1 / size)) ** 2)
    varies = squares > sample.size * _FLOAT.eps**2
    return Spread(centred, xp.where(varies, size * xp.sqrt(xp.where(varies, squares, 1.0)), 0.0))


def mean_and_sd(sample: Sample) -> Summary:
    """Of x or, if it is paired with y, of x − y."""
    x, paired = sample["x"], "y" in sample
    values, sizes = (x - sample["y"], 2 * (abs(x) + abs(sample["y"]))) if paired else (x, abs(x))
    (origin, offset, _), length = spread(sample, values, sizes)
    # One observation has no degrees of freedom, and its sd is taken as 0.
    sd = length / (sample.size - 1 + (sample.size == 1)) ** 0.5
    summary = {"mean": origin + offset, "sd": sd, "n": sample.size}
    return summary | {"_origin": origin, "_offset": offset} | ({"_paired": 1.0} if paired else {})


def both_vary(*groups: Summary) -> Iterable[Requirement]:
    for number, group in enumerate(groups, 1):
        yield Requirement(f"x{number}", None, group["sd"] != 0, "not be constant")


def mean_difference(one: Summary, two: Summary | None, mu: Real) -> Real:
    """Mean 1 − mean 2 − mu, with every digit even where the three nearly cancel."""
    (a, offset), (b, other) = _two_parts(one), _two_parts(two or {"mean": 0.0})
    # Knuth's two-sum recovers what the subtraction rounds away.
    difference = a - b
    taken = a - difference
    lost = (a - (difference + taken)) + (taken - b)
    return (difference - mu) + lost + (offset - other)


def _two_parts(summary: Summary) -> tuple[Real, Real]:
    return summary.get("_origin", summary["mean"]), summary.get("_offset", 0.0)


class ChiSquare(Record):
    """Turns a standard normal score into a sum of squares. With no degrees of freedom it is 0."""

    quantile: GammaQuantile
    single: Real  # 1 for one degree of freedom, where χ² is a squared normal score

    @classmethod
    def of(cls, df: Real) -> "ChiSquare":
        shape = 0.0 if df == 1 else max(float(df), 0.0) / 2
        return cls(GammaQuantile.fit(shape), np.float64(df == 1))

    def __call__(self, score: Real) -> Real:
        return 2 * self.quantile(score) + self.single * score * score
