"""Pearson's correlation between two normal measurements."""

from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp

from ..._domains import CORRELATIONS
from ..._engine.checks import Bounds, Requirement, between, quantity
from ..._engine.methods import Answer, Configured, Method, only_if
from ..._engine.precision import is_zero
from ..._numerics.distributions.pearson import (
    fisher_location,
    log_gamma_half_step,
    pearson_kernel,
    pearson_tails,
)
from ..._numerics.distributions.tails import Tails, student_tails
from ..._numerics.elementary import at_least, clamp, log, log1p, log_cosh, sqrt
from ..._numerics.samplers import normal_pair
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Prior, StretchedBeta
from ..formulas.quick_tails import fraction_methods
from ..protocol import LARGEST_COUNT, Model, Parameter
from ..raw.columns import Column, RawData, Summary
from ..raw.samples import Sample
from ..reporting import Wording
from ..studies import ScalarStudy, Totals
from .moments import ChiSquare, spread

_PAIRS = between(3, LARGEST_COUNT)
_DEFAULT_PRIOR = StretchedBeta(1)
# The lengths of the series, each with the number of rows for which it is worth compiling.
_TERMS = {16: 2**16, 64: 1}
_RUN = 8


class CorrelationStudy(ScalarStudy):
    """Pairs (x, ρx + √(1 − ρ²)·e). The totals are those of x, e, x², x·e and e²."""

    n: Quantity = quantity(_PAIRS, "the number of pairs")
    unit = "pairs"
    smallest = 3

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n - 1), ChiSquare.of(self.n - 2)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        pairs = (normal_pair(each, (size,), truth.dtype) for each in jax.random.split(key, 3))
        (x, e), (first, second), (along, _) = pairs
        # Bartlett's decomposition of the sums about the means, of which one pair has none.
        along = jnp.where(self.n > 1, along, 0.0)
        scatter, residual = tables[0](first), tables[1](second)
        squares = x * x + scatter, x * e + jnp.sqrt(scatter) * along, e * e + along**2 + residual
        return x * jnp.sqrt(self.n), e * jnp.sqrt(self.n), *squares

    def summarise(self, totals: Totals, truth: Real) -> "Correlation":
        x, e, xx, xe, ee = totals
        scatter, cross = at_least(xx - x * x / self.n, 1e-12), xe - x * e / self.n
        residual = at_least((ee - e * e / self.n) * scatter - cross * cross, 1e-30)
        explained = truth / sqrt((1 - truth) * (1 + truth)) * scatter + cross
        return self._with_r(explained / sqrt(explained * explained + residual))

    def _with_r(self, r: Real) -> "Correlation":
        largest = 1 - float(jnp.finfo(r.dtype).eps)
        return Correlation.unchecked(r=clamp(r, -largest, largest), n=self.n)

    def statistic(self, data: "Correlation") -> Real:
        return CORRELATIONS.free(data.r)

    def data(self, statistic: Real) -> "Correlation":
        return self._with_r(CORRELATIONS.value(statistic))

    def location(self, free: Real) -> Anchor:
        return fisher_location(free, self.n)


def _closed_form_factor(
    terms: int, data: "Correlation", null: Real, prior: StretchedBeta, side: None
) -> Answer:
    """A stretched beta prior against ρ = 0, on both sides.

    With a = (n − 1)/2 and b = 1/κ + ½, BF10 is (1 − r²)^(b − a)·₂F₁(b, b; a + b; r²) times gamma
    functions. The series is slow only for a few pairs with a large |r|, or a very narrow prior.
    """
    shape, square = 1 / prior.kappa, data.r * data.r
    a, b = (data.n - 1) / 2, shape + 0.5
    gammas = log_gamma_half_step(shape) - log_gamma_half_step(a + shape)
    size = jnp.abs(data.r)
    unexplained = -log1p(square / ((1 - size) * (1 + size)))
    series, converged = _hypergeometric(b, a + b, square, terms)
    return only_if(converged, gammas + (b - a) * unexplained + log(series))


def _hypergeometric(b: Real, c: Real, x: Real, terms: int) -> tuple[Real, Real]:
    """₂F₁(b, b; c; x) by its series, and whether that has converged."""
    index = jnp.asarray(range(terms + 1), float)
    growth, inverse = (b + index) ** 2 / (index + 1), 1 / c
    total = last = 1.0
    # Horner's rule, over a common denominator in each run of terms, since division is slow.
    for stop in range(terms, 0, -_RUN):
        denominator = 1.0
        for j in reversed(range(stop - _RUN, stop)):
            denominator *= 1 + j * inverse
            step = x * inverse * growth[j]
            total, last = denominator + step * total, step * last
        shrink = 1 / denominator
        total, last = total * shrink, last * shrink
    # No later ratio of terms exceeds this one, so a geometric series bounds the rest.
    ratio = x * at_least(growth[terms] / (c + terms), 1.0)
    return total, last < (1 - ratio) * total * 1e-10


def _summary(sample: Sample) -> Summary:
    """For unit vectors u and v, r comes from |u + v|² and |u − v|², so a line gives exactly ±1."""
    first, second = (spread(sample, sample[name], abs(sample[name])) for name in ("x1", "x2"))
    one, other = (x.centred.deviations / sample.each(x.length) for x in (first, second))
    long, short = sample.total((one + other) ** 2), sample.total((one - other) ** 2)
    r = (long - short) / (long + short)
    return {"r": r, "n": sample.size, "_x1": first.length, "_x2": second.length}


def _scattered(summary: Summary) -> Iterable[Requirement]:
    for name in ("x1", "x2"):
        yield Requirement(name, None, summary[f"_{name}"] != 0, "not be constant")
    text = "not lie on a straight line, where |r| = 1"
    yield Requirement("x1 and x2", None, abs(summary["r"]) != 1, text)


class Correlation(Model):
    """Pearson's r from pairs of normal measurements. The parameter is their correlation ρ.

    >>> import bayesjax as bj
    >>> float(bj.bayes_factor(bj.Correlation(r=0.6, n=20), null=0).bf10)
    10.634
    """

    r: Quantity = quantity(Bounds(-1, 1), "Pearson's correlation coefficient")
    n: Quantity = quantity(_PAIRS, "the number of pairs")
    analyses = ("matrix",)
    parameter = Parameter("ρ", "correlation of {0} and {1}", CORRELATIONS, no_effect=0)
    wording = Wording("a correlation")
    test_statistic = "sample r"
    study = CorrelationStudy
    raw_data = RawData(
        [Column("x1"), Column("x2")],
        _summary,
        requirements=_scattered,
        least=3,
        paired=True,
        symmetric=True,
    )

    @classmethod
    def from_samples(cls, x1: ArrayLike, x2: ArrayLike, *, unit: str | None = None) -> Self:
        """From paired measurements.

        Args:
            x1: The first of each pair, on the last axis.
            x2: The second of each pair.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.Correlation.from_samples([1, 2, 3], [1, 3, 2])
        >>> float(data.r)
        0.500
        """
        return super().from_samples(x1, x2, unit=unit)

    def classical_statistic(self) -> tuple[Real, ...]:
        return self.r, self.n - 2

    def log_likelihood(self, free: Real) -> Real:
        return pearson_kernel(self.location().centre, free, self.n)

    def location(self) -> Anchor:
        return fisher_location(CORRELATIONS.free(self.r), self.n)

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        if isinstance(prior, StretchedBeta) and side is None and is_zero(null):
            for terms, rows in _TERMS.items():
                yield Method(Configured(_closed_form_factor, terms), partial=True, least_rows=rows)

    def sample_size(self) -> Real:
        return self.n

    def loss(self, free: Real, null: Real) -> Real:
        return self.n * log_cosh(free - null)

    def kinks(self, null: Real) -> list[Real]:
        # With a few pairs and |r| near 1, the posterior's long tail bends sharply at ρ = 0.
        return [null, jnp.zeros_like(null)]

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods(_central_tails) if is_zero(null) else ()

    def log_tails(self, free: Real) -> Tails:
        return pearson_tails(self.location().centre, free, self.n)


def _central_tails(depth: int, data: Correlation, _: Real) -> Tails:
    df = data.n - 2
    return student_tails(data.r * jnp.sqrt(df / ((1 - data.r) * (1 + data.r))), df, depth)
