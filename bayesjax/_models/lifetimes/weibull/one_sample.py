"""One group of Weibull lifetimes: its shape, a life such as B10, or its reliability at an age."""

import dataclasses
from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln

from ...._domains import POSITIVES, SURVIVAL_CHANCES
from ...._engine.checks import FRACTION, POSITIVE, Requirement, broadcast_shape, quantity
from ...._engine.records import StaticText
from ...._numerics.elementary import at_least, at_most, exp, log, log1p
from ...._numerics.types import Anchor, Quantity, Real
from ....priors import Beta, Prior
from ...protocol import Parameter
from ...reporting import Wording
from ..lives import Lives
from .base import Weibull, failure_flags, lifetimes
from .raw_data import WEIBULL_LIFETIMES

# Beyond this, an exponential goes on as its tangent: finite, but still showing the way to the peak.
_LARGEST_EXPONENT = 300.0
_B10 = 0.1


class _OneSample(Weibull):
    x: Quantity = lifetimes()
    event: Quantity = failure_flags()
    raw_data = WEIBULL_LIFETIMES

    def best_log_rate(self, log_shape: Real) -> Real:
        """log n/T(k): the best λ in the cumulative hazard λxᵏ, in units of the longest time."""
        return log(self.prepared.failures) - self.prepared.sums[0](exp(log_shape))

    def at_rate(self, log_rate: Real, log_shape: Real) -> Real:
        """The log likelihood of λ and the shape."""
        excess = log_rate - self.best_log_rate(log_shape)
        beyond = at_least(excess - _LARGEST_EXPONENT, 0.0)
        ratio = exp(at_most(excess, _LARGEST_EXPONENT)) * (1 + beyond)
        return self.prepared.profile(log_shape) + self.prepared.failures * (excess + 1 - ratio)


class WeibullShape(_OneSample):
    """Weibull lifetimes. The parameter is the shape: 1 is exponential, and above 1 is wear-out.

    Args:
        x: The lifetimes, on the last axis.
        event: 1 for a failure and 0 for a censored time. By default all are failures.

    >>> import bayesjax as bj
    >>> data = bj.WeibullShape.from_samples([16.995, 5.087, 11.733, 8.7112, 9.3673])
    >>> float(bj.bayes_factor(data).log_bf10)
    0.3053
    """

    wording = Wording("a hazard that changes with age")
    parameter = Parameter("k", "Weibull shape", POSITIVES, no_effect=1.0)

    @classmethod
    def lives(cls, truth: Real, shape: Real | None) -> Lives:
        return Lives((1 + 0 * truth,), shape=truth, weibull=True)

    def log_profile(self, free: Real) -> Real:
        return self.prepared.profile(free)

    def log_likelihood(self, free: Real) -> Real:
        # The profile holds kⁿ, and integrating the scale out leaves one power fewer.
        return self.log_profile(at_most(free, _LARGEST_EXPONENT)) - free

    def best(self, log_shape: Real) -> Anchor:
        return Anchor(log_shape, jnp.zeros_like(log_shape))


class WeibullLife(_OneSample):
    """Weibull lifetimes. The parameter is the age by which a share has failed, or the mean life.

    Args:
        x: The lifetimes, on the last axis.
        event: 1 for a failure and 0 for a censored time. By default all are failures.
        life: The share, which is 0.1 for B10, or "mean".

    >>> import bayesjax as bj
    >>> data = bj.WeibullLife.from_samples([16.995, 5.087, 11.733, 8.7112, 9.3673], life=0.1)
    >>> float(bj.bayes_factor(data, null=4.6837, alternative="greater").log_bf10)
    -1.336
    """

    life: Real | str = dataclasses.field(
        default=_B10, metadata={"meaning": 'the share that has failed (0.1 for B10), or "mean"'}
    )
    parameter = Parameter("L", "Weibull life", POSITIVES)
    raw_data = dataclasses.replace(WEIBULL_LIFETIMES, settings=("life",))

    def __post_init__(self) -> None:
        life = self.life
        if isinstance(life, str) and life != "mean":
            raise ValueError(f'life must be a share, such as 0.1, or "mean", but is {life!r}')
        vars(self)["life"] = (
            StaticText(life) if isinstance(life, str) else FRACTION.accept("life", life)
        )
        super().__post_init__()
        if not isinstance(self.life, str):
            broadcast_shape(data=self.x[..., 0], life=self.life)

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        if not isinstance(self.life, str):
            yield FRACTION.requirement("life", self.life)

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        life = options.get("life", _B10)
        if isinstance(life, float):
            return f"B{100 * life:g} life, by which {100 * life:g}% have failed"
        return "mean life" if isinstance(life, str) else cls.parameter.meaning

    @classmethod
    def lives(cls, truth: Real, shape: Real | None, life: Real | str = _B10) -> Lives:
        return Lives((truth,)) if isinstance(life, str) else _with_survival(1 - life, truth, shape)

    def _log_hazard(self, shape: Real) -> Real:
        """The log of the cumulative hazard at this life."""
        if isinstance(self.life, str):
            return shape * gammaln(1 + 1 / shape)
        return log(-log1p(-self.life))

    def log_joint(self, free: Real, log_shape: Real) -> Real:
        shape, log_life = exp(log_shape), free - self.prepared.groups[0].log_longest
        return self.at_rate(self._log_hazard(shape) - shape * log_life, log_shape)

    def best(self, log_shape: Real) -> Anchor:
        shape, (group,) = exp(log_shape), self.prepared.groups
        log_life = (self._log_hazard(shape) - self.best_log_rate(log_shape)) / shape
        return Anchor(group.log_longest + log_life, jax.lax.rsqrt(group.failures) / shape)


class WeibullReliability(_OneSample):
    """Weibull lifetimes. The parameter is the chance of surviving to an age.

    Args:
        x: The lifetimes, on the last axis.
        event: 1 for a failure and 0 for a censored time. By default all are failures.
        age: In the unit of the lifetimes.

    >>> import bayesjax as bj
    >>> data = bj.WeibullReliability.from_samples([16.995, 5.087, 11.733, 8.7112, 9.3673], age=4)
    >>> print(bj.estimate(data))
    0.924, 95% credible region 0.5964 to 0.9957.
    """

    age: Quantity = quantity(POSITIVE, "the age that is to be survived")
    parameter = Parameter("R", "chance of surviving to the age", SURVIVAL_CHANCES)
    raw_data = dataclasses.replace(WEIBULL_LIFETIMES, settings=("age",))

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        age = options.get("age")
        known = isinstance(age, float | int)
        return f"chance of surviving to age {age:g}" if known else cls.parameter.meaning

    @classmethod
    def lives(cls, truth: Real, shape: Real | None, age: Real = 1.0) -> Lives:
        return _with_survival(truth, age, shape)

    def default_prior(self, centre: Real) -> Prior:
        return Beta(1, 1)

    def _log_age(self) -> Real:
        return log(self.age) - self.prepared.groups[0].log_longest

    def log_joint(self, free: Real, log_shape: Real) -> Real:
        return self.at_rate(-free - exp(log_shape) * self._log_age(), log_shape)

    def shape_weight(self, log_shape: Real) -> Real:
        # At a given shape, a step in the free value is a step of 1/k in the log scale.
        return -log_shape

    def best(self, log_shape: Real) -> Anchor:
        log_hazard = self.best_log_rate(log_shape) + exp(log_shape) * self._log_age()
        return Anchor(-log_hazard, jax.lax.rsqrt(self.prepared.failures))


def _with_survival(chance: Real, age: Real, shape: Real | None) -> Lives:
    """The Weibull law that survives to this age with this chance. No shape is the exponential."""
    hazard = -(jnp if isinstance(chance, jax.Array) else np).log(chance)
    if shape is None:
        return Lives((age / hazard,), weibull=True)
    return Lives((age * exp(gammaln(1 + 1 / shape)) / hazard ** (1 / shape),), weibull=True)
