"""Raw lifetimes, censored or not exponential, to see what they do to a test's error rates."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._design.plans import whole_number
from ..._design.simulation.sources import Generator
from ..._engine.checks import POSITIVE, between
from ..._engine.records import static
from ..._models.lifetimes.exponential import ExponentialRate
from ..._models.lifetimes.exponential_ratio import ExponentialRatio
from ..._models.lifetimes.life_test import FIXED_FAILURES, LifeTest
from ..._models.protocol import Model
from ..._numerics.elementary import log
from ..._numerics.samplers import GammaQuantile, normals, uniforms
from ..._numerics.types import Real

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
    """

    law: str = static(default="exponential")
    shape: Real = None
    censor_time: Real = None
    censor_count: int | None = static(default=None)
    censor_rate: Real = None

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

    def prepared(self, model: type[Model], sizes: tuple[int, ...]) -> Generator:
        if not has_lifetimes(model):
            raise ValueError(
                f"Lifetimes generates data for the exponential models, not {model.__name__}"
            )
        count = self.censor_count
        count = None if count is None else whole_number("censor_count", count, 1, min(sizes))
        helper: Any = None
        if self.law == "gamma":
            helper = GammaQuantile.fit(float(self.shape))
        elif self.law == "weibull":
            helper = np.float64(math.lgamma(1 + 1 / self.shape))
        return _Prepared(self.replace(censor_count=count), helper, model)


class _Prepared(Generator):
    options: Lifetimes
    helper: Any
    model: type[Model] = static()

    def __call__(self, key: jax.Array, truth: Real, *sizes: int) -> Any:
        keys, means = jax.random.split(key, len(sizes)), mean_lives(self.model, truth)
        arguments: dict[str, Real] = {}
        for index, suffix in enumerate([""] if len(sizes) == 1 else ["1", "2"]):
            times, failed = self._group(keys[index], means[index], sizes[index])
            arguments |= {f"x{suffix}": times, f"event{suffix}": failed}
        if self.options.fixes_failures:  # Known in advance, which keeps the quicker methods to d.
            arguments["fixed_time"] = FIXED_FAILURES
        return arguments

    def _group(self, key: jax.Array, mean: Real, size: int) -> tuple[Real, Real | None]:
        options, (life_key, dropout_key) = self.options, jax.random.split(key)
        lives = mean * self._with_unit_mean(life_key, size, mean.dtype)
        end = options.censor_time
        if options.censor_rate is not None:
            dropout = -log(uniforms(dropout_key, (size,), mean.dtype)) / options.censor_rate
            end = dropout if end is None else jnp.minimum(end, dropout)
        if options.censor_count is not None:
            failures = lives if end is None else jnp.where(lives <= end, lives, jnp.inf)
            last = jnp.sort(failures)[options.censor_count - 1]
            end = last if end is None else jnp.minimum(end, last)
        return (lives, None) if end is None else (jnp.minimum(lives, end), lives <= end)

    def _with_unit_mean(self, key: jax.Array, size: int, dtype: np.dtype) -> Real:
        law, shape = self.options.law, self.options.shape
        if law in ("gamma", "lognormal"):
            score = normals(key, size + size % 2, dtype)[:size]
            return (
                self.helper(score) / shape
                if law == "gamma"
                else jnp.exp(shape * (score - shape / 2))
            )
        exponential = -log(uniforms(key, (size,), dtype))
        return exponential if shape is None else jnp.exp(log(exponential) / shape - self.helper)
