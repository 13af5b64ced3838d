"""One group of exponential lifetimes, by its rate or by its mean."""

import math
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ..._domains import POSITIVES
from ..._engine.checks import POSITIVE, quantity
from ..._engine.methods import Method
from ..._numerics.distributions.log_densities import (
    gamma_location,
    log_gamma_log_density,
    poisson_kernel,
)
from ..._numerics.distributions.tails import Tails, gamma_tails
from ..._numerics.elementary import expm1, log, magnitude
from ..._numerics.samplers import GammaQuantile, normals
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Gamma, Prior
from ..counts.poisson_rate import PoissonRate
from ..formulas.conjugate import conjugate_methods
from ..protocol import COUNT, ClassicalBound, Model, Parameter, scale_prior
from ..reporting import WEIBULL_MEAN
from ..studies import ScalarStudy, Totals
from .fixed_time import FIXED_FAILURES
from .life_test import LifeTest
from .lives import Lives
from .time_on_test import LIFETIMES


class _Exponential(LifeTest):
    events: Quantity = quantity(COUNT, "the number of failures")
    time: Quantity = quantity(POSITIVE, "the total time on test")
    fixed_time: Real = FIXED_FAILURES
    counts = ("events",)
    raw_data = LIFETIMES

    @classmethod
    def from_samples(
        cls,
        x: ArrayLike,
        *,
        event: ArrayLike | None = None,
        entry: ArrayLike | None = None,
        shifted: bool = False,
        fixed_time: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Self:
        """From lifetimes.

        Args:
            x: The lifetimes, on the last axis.
            event: 1 for a failure and 0 for a censored time.
            entry: The age at which each unit came under observation, if that was late.
            shifted: As in `ExponentialRatio.from_samples`.
            fixed_time: As in `ExponentialRatio.from_samples`.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.ExponentialMean.from_samples([3, 5, 8], event=[1, 1, 0])
        >>> float(data.events)
        2.0
        """
        return super().from_samples(
            x, event=event, entry=entry, shifted=bool(shifted), fixed_time=fixed_time, unit=unit
        )

    @classmethod
    def lives(cls, truth: Real, shape: Real | None) -> Lives:
        return Lives((truth**-cls.power,))

    def standard(self) -> Self:
        return self.replace(time=np.float64(1))

    def shift(self) -> Real:
        return -self.power * log(self.time)

    def log_likelihood(self, free: Real) -> Real:
        return poisson_kernel(self.power * free, self.events, exposure=self.time)

    def location(self) -> Anchor:
        centre, scale = gamma_location(self.events, self.time)
        return Anchor(self.power * centre, scale)

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def sample_size(self) -> Real:
        return self.events

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        log_rate = self.power * free
        return log_gamma_log_density(log_rate, fraction * self.events, fraction * self.time)

    def log_likelihood_maximum(self) -> Real:
        return poisson_kernel(log(self.events), self.events)

    def _poisson(self) -> PoissonRate:
        return PoissonRate.unchecked(count=self.events, exposure=self.time)

    def _loss_at_fixed_failures(self, free: Real, null: Real) -> Real:
        distance = magnitude(free - null)
        return self.events * (expm1(-distance) + distance)

    def _log_tails_at_fixed_failures(self, free: Real, depth: int | None) -> Tails:
        shorter, longer = gamma_tails(self.power * free + log(self.time), self.events, depth)
        return (longer, shorter) if self.power > 0 else (shorter, longer)

    def classical_bound(self, log_tail: Real) -> ClassicalBound:
        # The chance of no failure is exp(−rate × time).
        none = (self.events == 0) & (self.fixed_time == 0)
        ends = (0.0, -log_tail / self.time) if self.power > 0 else (-self.time / log_tail, math.inf)
        return ClassicalBound(none, ends[0], ends[1], self.replace(events=self.events + none))


class _ExponentialStudy(ScalarStudy):
    """A test that runs until a fixed number of failures."""

    unit = "failures"

    @property
    def _model(self) -> type[_Exponential]:
        raise NotImplementedError

    def tables(self) -> PyTree:
        return GammaQuantile.fit(float(self.n))

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        return (tables(normals(key, size, truth.dtype)) * truth**-self._model.power,)

    def summarise(self, totals: Totals, truth: Real) -> Model:
        return self._model.unchecked(events=self.n, time=totals[0])

    def statistic(self, data: _Exponential) -> Real:
        return data.shift()

    def data(self, statistic: Real) -> Model:
        return self.summarise((jnp.exp(-self._model.power * statistic),), np.nan)

    def location(self, free: Real) -> Anchor:
        centre, scale = self.data(jnp.zeros_like(free)).location()
        return Anchor(free - centre, scale)


class ExponentialRateStudy(_ExponentialStudy):
    @property
    def _model(self) -> type[_Exponential]:
        return ExponentialRate


class ExponentialMeanStudy(_ExponentialStudy):
    @property
    def _model(self) -> type[_Exponential]:
        return ExponentialMean


class ExponentialRate(_Exponential):
    """Exponential lifetimes. The parameter is the failure rate.

    `fixed_time` is as in `ExponentialRatio`, with `PoissonRate` as the model of the count.
    """

    remedies = (WEIBULL_MEAN._replace(reciprocal=True),)
    parameter = Parameter("θ", "failure rate", POSITIVES)
    study = ExponentialRateStudy
    power = 1

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        return conjugate_methods(prior, Gamma, side)

    def updated(self, prior: Gamma) -> Gamma:
        return prior.replace(shape=prior.shape + self.events, rate=prior.rate + self.time)


class ExponentialMean(_Exponential):
    """Exponential lifetimes. The parameter is the mean life, or mean time between failures.

    `fixed_time` is as in `ExponentialRatio`, with `PoissonRate` as the model of the count.
    """

    remedies = (WEIBULL_MEAN,)
    parameter = Parameter("μ", "mean life", POSITIVES)
    study = ExponentialMeanStudy
    power = -1
