"""What the models of exponential lifetimes share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.arguments import as_real
from ..._engine.checks import Requirement, broadcast_shape, enforce
from ..._engine.methods import Method
from ..._engine.precision import is_traced, to_host
from ..._numerics.distributions.tails import Tails
from ..._numerics.types import Real
from ..counts.poisson_rate import PoissonRate
from ..counts.poisson_ratio import PoissonRatio
from ..protocol import Model
from ..quick_tails import fraction_methods

T = TypeVar("T")
Counts = PoissonRate | PoissonRatio


@jax.tree_util.register_static
class StaticFlag(np.float64):
    """A flag that all rows share. It is no pytree leaf, so kernels leave out the other branch."""

    def __repr__(self) -> str:
        return repr(bool(self))

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return StaticFlag, (bool(self),)


FIXED_FAILURES, FIXED_TIME = StaticFlag(False), StaticFlag(True)


class LifeTest(Model):
    """Failures and time on test, from a test that fixed either its failures or its time.

    The likelihood is the same for both designs. The loss, the reference prior and the classical
    test average over the data that might have been seen, so they are not. At a fixed time the
    counts are what varies, and all three are those of a Poisson model.
    """

    if TYPE_CHECKING:  # Subclasses declare the field, so that it follows their own.
        fixed_time: Real = FIXED_FAILURES
    #: The Poisson model's parameter is this model's to this power.
    power: ClassVar[int] = 1
    #: The fields that count failures.
    counts: ClassVar[tuple[str, ...]]
    life_law = "exponential"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.fixed_time, StaticFlag):
            self.__dict__["fixed_time"] = self._accepted_flag()

    def _accepted_flag(self) -> Real:
        flag = to_host(as_real("fixed_time", self.fixed_time))
        fields = {name: self.__dict__[name] for name in self.quantities()}
        adds_rows = broadcast_shape(**fields, fixed_time=flag) != broadcast_shape(**fields)
        if is_traced(flag):
            return flag
        enforce([_is_flag(flag)])
        if adds_rows or flag.any() != flag.all():
            return flag.astype(np.float64)
        return StaticFlag(flag.any())

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        if not isinstance(self.fixed_time, StaticFlag):
            yield _is_flag(self.fixed_time)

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


def _is_flag(flag: Real) -> Requirement:
    return Requirement("fixed_time", flag, (flag == 0) | (flag == 1), "be true or false")


def some_failure(name: str, events: Real) -> Requirement:
    text = "count a failure or more (with none, the reference posterior is improper)"
    return Requirement(name, events, events >= 0.5, text)
