"""Raw lifetimes, censored or not exponential, to see what they do to a test's error rates."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from ..._design.plans import whole_number
from ..._design.simulation.generators import Generator, RawSource, padded_length
from ..._engine.checks import POSITIVE, between
from ..._engine.records import static
from ..._models.lifetimes.exponential import ExponentialRate
from ..._models.lifetimes.exponential_ratio import ExponentialRatio
from ..._models.lifetimes.life_test import FIXED_FAILURES, LifeTest
from ..._models.protocol import Model
from ..._numerics.elementary import log
from ..._numerics.samplers import GammaQuantile, normals, uniforms
from ..._numerics.types import PyTree, Real

LAWS = ("exponential", "weibull", "gamma", "lognormal")
_SHAPES = {"weibull": between(0.1, 1e3), "gamma": between(0.5, 1e9), "lognormal": between(1e-3, 10)}


def has_lifetimes(model: type[Model]) -> bool:
    return issubclass(model, LifeTest)


def mean_lives(model: type[Model], truth: Real) -> tuple[Real, ...]:
    """Each group's mean life. A ratio leaves the unit open, so group 1's is 1."""
    if issubclass(model, ExponentialRatio):
        return 1 + 0 * truth, truth
    return (1 / truth if issubclass(model, ExponentialRate) else truth,)


class Lifetimes(Generator):
    """A `generator` for the exponential models. `n` is then the number of units put on test.

    The truth sets the mean life, whatever the law. For the ratio, group 1 has mean life 1, which is
    the unit of the censoring times. Each data set gets its `fixed_time` as in `from_samples`.

    Args:
        law: "exponential", "weibull", "gamma" or "lognormal".
        shape: The Weibull or gamma shape, or the standard deviation of a lognormal's logarithm.
        censor_time: The test stops at this time.
        censor_count: Each group's test stops at this many failures.
        censor_rate: Units drop out at random, at this rate.

    >>> import bayesjax as bj
    >>> wearing_out = bj.Lifetimes(law="weibull", shape=2, censor_count=15)
    >>> bj.draw(bj.ExponentialMean, truth=1, n=20, generator=wearing_out, draws=3, seed=0).events
    array([15., 15., 15.])
    """

    law: str = static(default="exponential")
    shape: Real | None = None
    censor_time: Real | None = None
    censor_count: int | None = static(default=None)
    censor_rate: Real | None = None

    def __post_init__(self) -> None:
        if self.law not in LAWS:
            raise ValueError(f"law must be one of {', '.join(LAWS)}, but is {self.law!r}")
        if (self.shape is None) != (self.law == "exponential"):
            raise ValueError(
                f"shape must be given for every law but the exponential; law is {self.law}"
            )
        ranges = {
            "shape": _SHAPES.get(self.law, POSITIVE),
            "censor_time": POSITIVE,
            "censor_rate": POSITIVE,
        }
        for name, bounds in ranges.items():
            if self.__dict__[name] is not None:
                self.__dict__[name] = bounds.accept(name, self.__dict__[name])
                if np.ndim(self.__dict__[name]):
                    raise ValueError(f"{name} must be one number")

    @property
    def fixes_failures(self) -> bool:
        """Whether every test runs to the end or stops at a failure."""
        return self.censor_time is None and self.censor_rate is None

    def source(self, model: type[Model], sizes: tuple[int, ...], dtype: np.dtype) -> RawSource:
        if not has_lifetimes(model):
            raise ValueError(
                f"Lifetimes generates data for the exponential models, not {model.__name__}"
            )
        count = self.censor_count
        last = None if count is None else whole_number("censor_count", count, 1, min(sizes)) - 1
        return _LifetimeSource(
            model,
            # A `from_samples` that is written by hand knows nothing of padding.
            tuple(map(padded_length, sizes)) if model.reduces_as_declared() else sizes,
            dtype,
            sizes=list(map(np.float64, sizes)),
            options=self.replace(censor_count=None),
            last_failure=None if last is None else np.float64(last),
            gamma=GammaQuantile.fit(float(self.shape)) if self.law == "gamma" else None,
            log_mean=np.float64(math.lgamma(1 + 1 / self.shape) if self.law == "weibull" else 0),
        )


class _LifetimeSource(RawSource):
    """The groups' `sizes` are traced, and their arrays are padded to `lengths`."""

    sizes: list[Real]
    options: Lifetimes
    #: The index of the failure at which a group's test stops.
    last_failure: Real | None
    gamma: GammaQuantile | None
    #: The log of the mean of a Weibull lifetime of scale 1.
    log_mean: Real

    def observations(self, key: jax.Array, truth: Real) -> list[tuple[Real, Real]]:
        keys, means = jax.random.split(key, len(self.sizes)), mean_lives(self.model, truth)
        return [self._group(keys[at], means[at], at) for at in range(len(self.sizes))]

    def summarise(self, raw: PyTree) -> Model:
        arguments: dict[str, Real] = {}
        if self.last_failure is not None or not self.options.fixes_failures:
            names = ["event"] if len(raw) == 1 else ["event1", "event2"]
            arguments = dict(zip(names, (failed for _, failed in raw), strict=True))
        if self.options.fixes_failures:  # Known in advance, which keeps the quicker methods to d.
            arguments["fixed_time"] = FIXED_FAILURES
        times = [times for times, _ in raw]
        if self.model.reduces_as_declared():
            return self.model.from_padded_samples(self.sizes, *times, **arguments)
        return self.model.from_samples(*times, **arguments)

    def _group(self, key: jax.Array, mean: Real, group: int) -> tuple[Real, Real]:
        """The times on test, and whether each ended in a failure."""
        options, (life_key, dropout_key) = self.options, jax.random.split(key)
        length = self.lengths[group]
        lives = mean * self._with_unit_mean(life_key, length, mean.dtype)
        end = jnp.inf if options.censor_time is None else options.censor_time
        if options.censor_rate is not None:
            dropout = -log(uniforms(dropout_key, (length,), mean.dtype)) / options.censor_rate
            end = jnp.minimum(end, dropout)
        if self.last_failure is not None:
            present = jnp.arange(length) < self.sizes[group]
            failures = jnp.sort(jnp.where(present & (lives <= end), lives, jnp.inf))
            end = jnp.minimum(end, failures[self.last_failure.astype(jnp.int32)])
        return jnp.minimum(lives, end), lives <= end

    def _with_unit_mean(self, key: jax.Array, size: int, dtype: np.dtype) -> Real:
        law, shape = self.options.law, self.options.shape
        if law in ("gamma", "lognormal"):
            score = normals(key, size + size % 2, dtype)[:size]
            return self.gamma(score) / shape if self.gamma else jnp.exp(shape * (score - shape / 2))
        exponential = -log(uniforms(key, (size,), dtype))
        return exponential if shape is None else jnp.exp(log(exponential) / shape - self.log_mean)
