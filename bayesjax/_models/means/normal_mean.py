"""The mean of normal observations whose standard deviation is known."""

import math
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr

from ..._domains import REALS
from ..._engine.checks import FINITE, POSITIVE, quantity
from ..._engine.methods import Method
from ..._numerics.distributions.tails import Tails
from ..._numerics.elementary import log, sqrt
from ..._numerics.samplers import normals
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Normal, Prior
from ..formulas.conjugate import conjugate_methods
from ..protocol import SAMPLE_SIZE, Model, Parameter
from ..raw.columns import Column, RawData, Summary
from ..raw.samples import Sample
from ..studies import ScalarStudy, Totals


class NormalMeanStudy(ScalarStudy):
    sigma: Quantity = quantity(POSITIVE, "the standard deviation of one observation")

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        return (normals(key, size, truth.dtype) * jnp.sqrt(self.n),)

    def summarise(self, totals: Totals, truth: Real) -> "NormalMean":
        return self.data(truth + totals[0] * (self.sigma / self.n))

    def statistic(self, data: "NormalMean") -> Real:
        return data.mean

    def data(self, statistic: Real) -> "NormalMean":
        return NormalMean.unchecked(mean=statistic, n=self.n, sigma=self.sigma)

    def location(self, free: Real) -> Anchor:
        return self.data(free).location()


def _closed_form_criterion(data: "NormalMean", null: Real) -> Real:
    return 0.5 - data.log_likelihood(null)


def _summary(sample: Sample) -> Summary:
    origin, offset, _ = sample.centred(sample["x"])
    return {"mean": origin + offset, "n": sample.size}


class NormalMean(Model):
    """A sample mean with a known standard deviation. The parameter is the true mean."""

    mean: Quantity = quantity(FINITE, "the sample mean")
    n: Quantity = quantity(SAMPLE_SIZE, "the number of observations")
    sigma: Quantity = quantity(POSITIVE, "the known standard deviation of one observation")
    parameter = Parameter("μ", "mean", REALS)
    study = NormalMeanStudy
    raw_data = RawData([Column("x")], _summary, settings=("sigma",))

    @classmethod
    def from_samples(cls, x: ArrayLike, *, sigma: ArrayLike, unit: str | None = None) -> Self:
        """From observations and their known standard deviation.

        Args:
            x: The observations, on the last axis.
            sigma: Their standard deviation.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.NormalMean.from_samples([1, 2, 6], sigma=2)
        >>> float(data.mean)
        3.0
        """
        return super().from_samples(x, sigma=sigma, unit=unit)

    def standard(self) -> Self:
        return self.replace(mean=np.float64(0))

    def shift(self) -> Real:
        return self.mean

    def log_likelihood(self, free: Real) -> Real:
        return -self.loss(free, self.mean)

    def location(self) -> Anchor:
        return Anchor(self.mean, self.sigma / sqrt(self.n))

    def default_prior(self, centre: Real) -> Prior:
        return Normal.unchecked(loc=centre, scale=self.sigma)

    def updated(self, prior: Normal) -> Normal:
        error = self.location().scale
        spread = jnp.hypot(prior.scale, error)
        loc = self.mean + (prior.loc - self.mean) * (error / spread) ** 2
        return prior.replace(loc=loc, scale=error * (prior.scale / spread))

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        return conjugate_methods(prior, Normal, side)

    def sample_size(self) -> Real:
        return self.n

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        height = log(jnp.sqrt(fraction * self.n / (2 * math.pi)) / self.sigma)
        return height + fraction * self.log_likelihood(free)

    def log_likelihood_maximum(self) -> Real:
        return 0.0

    def loss(self, free: Real, null: Real) -> Real:
        return self.n / 2 * ((free - null) / self.sigma) ** 2

    def kinks(self, null: Real) -> list[Real]:
        return []

    def criterion_methods(self) -> Iterable[Method]:
        return [Method(_closed_form_criterion)]

    def log_tails(self, free: Real) -> Tails:
        z = (self.mean - free) / self.location().scale
        return log_ndtr(z), log_ndtr(-z)
