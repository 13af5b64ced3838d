"""What the models of exponential lifetimes share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.arguments import as_real
from ..._engine.checks import NON_NEGATIVE, Requirement, broadcast_shape, enforce
from ..._engine.precision import apply, is_traced, to_host
from ..._numerics.distributions.tails import Tails
from ..._numerics.types import Real
from ..protocol import Model
from ..samples import indicators, observations, paired

T = TypeVar("T")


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

    def _poisson(self) -> Model:
        """The same data as counts and exposures."""
        raise NotImplementedError

    def _loss_at_fixed_failures(self, free: Real, null: Real) -> Real:
        raise NotImplementedError

    def _log_tails_at_fixed_failures(self, free: Real) -> Tails:
        raise NotImplementedError

    def _all_fixed_failures(self) -> bool:
        return isinstance(self.fixed_time, StaticFlag) and not self.fixed_time

    def _by_design(
        self, fixed_failures: Callable[[Self], T], fixed_time: Callable[[Model], T]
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

    def log_tails(self, free: Real) -> Tails:
        def of_counts(poisson: Model) -> Tails:
            fewer, more = poisson.log_tails(self.power * free)
            return (fewer, more) if self.power > 0 else (more, fewer)

        return self._by_design(lambda data: data._log_tails_at_fixed_failures(free), of_counts)

    def reference_requirements(self) -> Iterable[Requirement]:
        needs = self.training_requirements()
        if self._all_fixed_failures():
            return needs
        return [need._replace(holds=need.holds | (self.fixed_time != 0)) for need in needs]

    def training_requirements(self) -> Iterable[Requirement]:
        return [some_failure(name, self.__dict__[name]) for name in self.counts]


def _is_flag(flag: Real) -> Requirement:
    return Requirement("fixed_time", flag, (flag == 0) | (flag == 1), "be true or false")


def summarise_lifetimes(
    groups: dict[str, tuple[Any, Any]], shifted: bool, fixed_time: Any
) -> dict[str, Real]:
    """A `LifeTest`'s fields, from the times and failure flags under each group's suffix."""
    fields, censored = {}, []
    for suffix, (times, failed) in groups.items():
        times = observations(f"x{suffix}", times, NON_NEGATIVE, least=1 + shifted)
        if failed is not None:
            failed = indicators(f"event{suffix}", failed)
            paired(**{f"x{suffix}": times, f"event{suffix}": failed})
            censored.append((times, failed))
        totals = _failures_and_time(suffix, times, failed, shifted)
        fields[f"events{suffix}"], fields[f"time{suffix}"] = totals
    if fixed_time is None and censored:
        broadcast_shape(**{name: x for name, x in fields.items() if np.ndim(x)})
        fixed_time = apply(_stopped_at_fixed_time, censored)
    return fields | {"fixed_time": FIXED_FAILURES if fixed_time is None else fixed_time}


def _stopped_at_fixed_time(xp: Any, groups: list[tuple[Real, Real]]) -> Real:
    """Whether any unit left the test at another time than its group's last failure."""
    found = False
    for times, failed in groups:
        last = xp.where(failed == 1, times, -xp.inf).max(-1, keepdims=True)
        found = found | ((failed == 0) & (times != last)).any(-1)
    return found


def _failures_and_time(suffix: str, times: Real, failed: Real, shifted: bool) -> tuple[Real, Real]:
    """The number of failures and the total time on test. `suffix` numbers the group in messages."""
    name = f"x{suffix}"
    count: Real = times.shape[-1]
    if failed is not None:
        count = apply(lambda _, failed: failed.sum(-1), failed)
    if shifted:
        count = apply(lambda _, count: count - 1, count)
        if not is_traced(count):
            text = "hold a failure, from which the shifted times are measured"
            enforce([Requirement(f"event{suffix}", None, to_host(count) >= 0, text)])
    total = apply(_time_since_first_failure if shifted else _total_time, times, failed)
    if not is_traced(total):
        text = "not be constant" if shifted else "hold some time on test"
        enforce([Requirement(name, None, to_host(total) > 0, text)])
    return count, total


def _total_time(xp: Any, times: Real, failed: Real) -> Real:
    return times.sum(-1)


def _time_since_first_failure(xp: Any, times: Real, failed: Real) -> Real:
    failure_times = times if failed is None else xp.where(failed == 1, times, xp.inf)
    return xp.maximum(times - failure_times.min(-1, keepdims=True), 0).sum(-1)


def some_failure(name: str, events: Real) -> Requirement:
    text = "count a failure or more (with none, the reference posterior is improper)"
    return Requirement(name, events, events >= 0.5, text)
