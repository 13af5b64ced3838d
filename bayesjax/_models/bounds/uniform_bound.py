"""The upper bound of uniform observations, continuous or whole."""

import math
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ..._domains import COUNTING_NUMBERS, POSITIVES
from ..._engine.checks import NON_NEGATIVE, POSITIVE, Bounds, Requirement, quantity
from ..._engine.methods import Method
from ..._numerics.distributions.tails import Tails, log_complement
from ..._numerics.elementary import at_most, exp, log, log_ratio, magnitude
from ..._numerics.samplers import uniforms
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Prior
from ..formulas.count_laws import CountLaw, MaximumLaw
from ..protocol import SAMPLE_SIZE, Model, Parameter, scale_prior
from ..raw.columns import Column, RawData, Summary
from ..raw.samples import Sample
from ..studies import CountStudy, ScalarStudy, Study, Totals

_SERIAL_NUMBER = Bounds(low=1, closed=(True, False))


def _larger(self: Study, earlier: Totals, later: Totals) -> Totals:
    return (jnp.maximum(earlier[0], later[0]),)


class UniformBoundStudy(ScalarStudy):
    combine = _larger

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        return (truth * exp(log(uniforms(key, (size,), truth.dtype)) / self.n),)

    def summarise(self, totals: Totals, truth: Real) -> "UniformBound":
        return UniformBound.unchecked(maximum=totals[0], n=self.n)

    def statistic(self, data: "UniformBound") -> Real:
        return data.shift()

    def data(self, statistic: Real) -> "UniformBound":
        return self.summarise((jnp.exp(statistic),), np.nan)

    def location(self, free: Real) -> Anchor:
        return Anchor(free, 1 / self.n)


class DiscreteUniformBoundStudy(CountStudy):
    combine = _larger

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        return (MaximumLaw(self.n, truth),)

    def summarise(self, totals: Totals, truth: Real) -> "DiscreteUniformBound":
        return DiscreteUniformBound.unchecked(maximum=totals[0], n=self.n)


def _closed_form_criterion(data: "UniformBound", null: Real) -> Real:
    """n·log(θ/maximum) is a unit exponential, and d is its mean distance from the null's."""
    y = data.n * log_ratio(null, data.maximum)
    return jnp.where(y < 0, 1 - y, y - 1 + 2 * jnp.exp(-magnitude(y)))


def _summary(sample: Sample) -> Summary:
    return {"maximum": sample.largest(sample["x"]), "n": sample.size}


class _Bound(Model):
    maximum: Quantity = quantity(POSITIVE, "the largest observation")
    n: Quantity = quantity(SAMPLE_SIZE, "the number of observations")

    def log_likelihood(self, free: Real) -> Real:
        return self.n * (log(self.maximum) - free)

    def location(self) -> Anchor:
        return Anchor(log(self.maximum), 1 / self.n)

    def support(self) -> tuple[Real, Real]:
        return self.maximum, math.inf

    def _log_chance_up_to(self, maximum: Real, free: Real) -> Real:
        return at_most(self.n * (log(maximum) - free), 0.0)


class UniformBound(_Bound):
    """Observations that are uniform between 0 and a bound, which is the parameter."""

    parameter = Parameter("θ", "upper bound", POSITIVES)
    study = UniformBoundStudy
    raw_data = RawData([Column("x", NON_NEGATIVE)], _summary)

    @classmethod
    def from_samples(cls, x: ArrayLike, *, unit: str | None = None) -> Self:
        """From the observations themselves.

        Args:
            x: The observations, on the last axis.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.UniformBound.from_samples([0.5, 2.5, 1.0])
        >>> float(data.maximum)
        2.5
        """
        return super().from_samples(x, unit=unit)

    def standard(self) -> Self:
        return self.replace(maximum=np.float64(1))

    def shift(self) -> Real:
        return log(self.maximum)

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def loss(self, free: Real, null: Real) -> Real:
        return self.n * magnitude(free - null)

    def criterion_methods(self) -> Iterable[Method]:
        return [Method(_closed_form_criterion)]

    def log_tails(self, free: Real) -> Tails:
        no_larger = self._log_chance_up_to(self.maximum, free)
        return no_larger, log_complement(no_larger)


class DiscreteUniformBound(_Bound):
    """Observations that are uniform on 1, 2, …, N. The parameter is N; a prior is `Discrete`."""

    maximum: Quantity = quantity(_SERIAL_NUMBER, "the largest observation")
    parameter = Parameter("N", "largest possible value", COUNTING_NUMBERS)
    study = DiscreteUniformBoundStudy
    raw_data = RawData([Column("x", _SERIAL_NUMBER, whole=True)], _summary)

    @classmethod
    def from_samples(cls, x: ArrayLike) -> Self:
        """From the observations themselves.

        Args:
            x: The whole numbers seen, on the last axis.

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.DiscreteUniformBound.from_samples([4, 17, 9])
        >>> float(data.maximum)
        17.0
        """
        return super().from_samples(x)

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("maximum", self.maximum, self.maximum % 1 == 0, "be a whole number")

    def log_tails(self, free: Real) -> Tails:
        smaller = self._log_chance_up_to(self.maximum - 1, free)
        return self._log_chance_up_to(self.maximum, free), log_complement(smaller)
