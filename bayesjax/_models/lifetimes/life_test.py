"""What the models of exponential lifetimes share."""

from collections.abc import Callable, Iterable
from typing import ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp

from ..._engine.checks import Requirement
from ..._engine.methods import Method
from ..._numerics.distributions.tails import Tails
from ..._numerics.types import Real
from ..counts.poisson_rate import PoissonRate
from ..counts.poisson_ratio import PoissonRatio
from ..formulas.quick_tails import fraction_methods
from .fixed_time import StaticFlag, WithFixedTime

T = TypeVar("T")
Counts = PoissonRate | PoissonRatio


class LifeTest(WithFixedTime):
    """Failures and time on test, from a test that fixed either its failures or its time.

    The likelihood is the same for both designs. The loss, the reference prior and the classical
    test average over the data that might have been seen, so they are not. At a fixed time the
    counts are what varies, and all three are those of a Poisson model.
    """

    #: The Poisson model's parameter is this model's to this power.
    power: ClassVar[int] = 1
    #: The fields that count failures.
    counts: ClassVar[tuple[str, ...]]
    life_law = "exponential"

    def _poisson(self) -> Counts:
        """The same data as counts and exposures."""
        raise NotImplementedError

    def _loss_at_fixed_failures(self, free: Real, null: Real) -> Real:
        raise NotImplementedError

    def _log_tails_at_fixed_failures(self, free: Real, depth: int | None) -> Tails:
        raise NotImplementedError

    def _all_fixed_failures(self) -> bool:
        return isinstance(self.fixed_time, StaticFlag) and not self.fixed_time

    def _by_design(
        self, fixed_failures: Callable[[Self], T], fixed_time: Callable[[Counts], T]
    ) -> T:
        """One function of these data, or the other of their Poisson model, as the flag says."""
        if isinstance(self.fixed_time, StaticFlag):
            return fixed_time(self._poisson()) if self.fixed_time else fixed_failures(self)
        flag = self.fixed_time != 0
        # A count of 0 in the branch that is not taken would put NaN in the derivatives.
        safe = self.replace(**{k: jnp.where(flag, 1.0, self.__dict__[k]) for k in self.counts})
        both = fixed_time(self._poisson()), fixed_failures(safe)
        return jax.tree.map(lambda *pair: jnp.where(flag, *pair), *both)

    def log_reference_prior(self, free: Real) -> Real:
        return self._by_design(
            lambda _: 0.0, lambda poisson: poisson.log_reference_prior(self.power * free)
        )

    def loss(self, free: Real, null: Real) -> Real:
        return self._by_design(
            lambda data: data._loss_at_fixed_failures(free, null),
            lambda poisson: poisson.loss(self.power * free, self.power * null),
        )

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods()

    def log_tails(self, free: Real, depth: int | None = None) -> Tails:
        def of_counts(poisson: Counts) -> Tails:
            fewer, more = poisson.log_tails(self.power * free, depth)
            return (fewer, more) if self.power > 0 else (more, fewer)

        return self._by_design(
            lambda data: data._log_tails_at_fixed_failures(free, depth), of_counts
        )

    def reference_requirements(self) -> Iterable[Requirement]:
        needs = self.training_requirements()
        if self._all_fixed_failures():
            return needs
        return [need._replace(holds=need.holds | (self.fixed_time != 0)) for need in needs]

    def training_requirements(self) -> Iterable[Requirement]:
        return [some_failure(name, self.__dict__[name]) for name in self.counts]


def some_failure(name: str, events: Real) -> Requirement:
    text = "count a failure or more (with none, the reference posterior is improper)"
    return Requirement(name, events, events >= 0.5, text)
