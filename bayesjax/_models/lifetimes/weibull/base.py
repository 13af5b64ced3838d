"""What the Weibull models share. The prior of the nuisance parameters is d(log scale)·dk/k."""

import dataclasses
import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.scipy.special import log_ndtr, xlogy

from ...._engine.arguments import as_real
from ...._engine.checks import NON_NEGATIVE, Requirement, between, quantity
from ...._engine.records import Deferred
from ...._numerics.distributions.tails import Tails
from ...._numerics.elementary import at_least, exp, value_and_slope
from ...._numerics.types import Anchor, Quantity, Real
from ....priors import Prior
from ...protocol import Model, scale_prior
from ...raw.columns import suffixes
from .power_sums import LogTimes, PowerSums
from .shape_integral import log_integral, peak


def lifetimes(whose: str = "the") -> Quantity:
    return quantity(NON_NEGATIVE, f"{whose} lifetimes", axes=1)


def failure_flags(whose: str = "the") -> Quantity:
    return quantity(between(0, 1), f"{whose} failure flags", default=None, axes=1)


class Prepared(NamedTuple):
    """What is worked out once for a data set, and used at every value of the parameter."""

    groups: tuple[LogTimes, ...]
    sums: tuple[PowerSums, ...]
    failures: Real
    shortfall: Real
    #: The log of the shape of greatest likelihood, and its standard error.
    best_shape: Anchor = Anchor(0.0, 1.0)

    @property
    def typical_shape(self) -> Real:
        return self.failures / self.shortfall

    def shape_terms(self, log_shape: Real) -> Real:
        """log kⁿPᵏ, where P is the product of the n failure times."""
        return self.failures * log_shape - exp(log_shape) * self.shortfall

    def profile(self, log_shape: Real) -> Real:
        """The log likelihood of the shape, with each group's scale at its best."""
        shape, height = exp(log_shape), self.shape_terms(log_shape)
        for group, log_sum in zip(self.groups, self.sums, strict=True):
            count = group.failures
            height += xlogy(count, at_least(count, 1e-300)) - count * log_sum(shape)
        return height


class Weibull(Model, Deferred):
    """A subclass has fields `x` and `event` for each group, and gives `log_joint` and `best`."""

    #: Filled in for each data set while a verb runs.
    prepared: Prepared = dataclasses.field(default=None, init=False, repr=False)  # type: ignore[assignment]
    life_law = "weibull"
    classical_test = "likelihood-ratio test"

    def __post_init__(self) -> None:
        fields = vars(self)
        fields["prepared"] = None
        for suffix in self._suffixes():
            x, event = f"x{suffix}", f"event{suffix}"
            length = np.shape(as_real(x, fields[x]))[-1:]
            if fields[event] is None:
                fields[event] = np.ones(length)
            elif (other := np.shape(as_real(event, fields[event]))[-1:]) != length and other:
                raise ValueError(f"the lengths of {x} and {event} must match")
            if length == (0,):
                raise ValueError(f"{x} must be a list of at least 1 observation, but has 0")
        super().__post_init__()

    def _suffixes(self) -> list[str]:
        return suffixes(self.raw_data.groups or 1)

    def samples(self) -> list[tuple[Real, Real]]:
        """Each group's times and failure flags."""
        return [(vars(self)[f"x{each}"], vars(self)[f"event{each}"]) for each in self._suffixes()]

    def constraints(self) -> Iterable[Requirement]:
        failures, early = [], []
        for suffix, (x, event) in zip(self._suffixes(), self.samples(), strict=True):
            failed, longest = event == 1, x.max(-1, keepdims=True)
            whole, timed = (failed | (event == 0)).all(-1), ~(failed & (x == 0)).any(-1)
            yield Requirement(f"event{suffix}", None, whole, "be 0 or 1")
            yield Requirement(f"x{suffix}", None, timed, "be above 0 for a Weibull failure")
            yield Requirement(f"x{suffix}", None, longest[..., 0] > 0, "hold some time on test")
            failures.append(event.sum(-1))
            early.append((failed & (x < longest)).any(-1))
        text = "hold at least 2 failures, to say anything of the Weibull shape"
        yield Requirement(self._in_all_groups("event"), None, sum(failures) >= 2, text)
        text = (
            "hold a failure before the longest time of its group: constant failure times, with no"
            " unit that outlasts them, leave the Weibull shape unbounded"
        )
        yield Requirement(
            self._in_all_groups("x"), None, functools.reduce(operator.or_, early), text
        )

    def _in_all_groups(self, column: str) -> str:
        """A column's name in all the groups, for messages."""
        return " and ".join(column + suffix for suffix in self._suffixes())

    def completed(self) -> Self:
        if self.prepared is not None:
            return self
        groups = tuple(LogTimes.of(*sample) for sample in self.samples())
        failures = sum(each.failures for each in groups)
        shortfall = sum(each.shortfall for each in groups)
        sums = tuple(PowerSums.fit(each, failures / shortfall) for each in groups)
        prepared = Prepared(groups, sums, failures, shortfall)
        best_shape = peak(prepared.profile, prepared.typical_shape)
        return self.replace(prepared=prepared._replace(best_shape=best_shape))

    def log_joint(self, free: Real, log_shape: Real) -> Real:
        """The log likelihood, on the scale of `Prepared.profile`, with any other scale at its best.

        Integrating that scale out gives the same, up to `shape_weight`.
        """
        raise NotImplementedError

    def shape_weight(self, log_shape: Real) -> Real:
        """The log of what multiplies `log_joint` in the integral over log k."""
        return 0.0

    def best(self, log_shape: Real) -> Anchor:
        """The best free value if the shape were known, and its standard error."""
        raise NotImplementedError

    def log_likelihood(self, free: Real) -> Real:
        return jnp.vectorize(functools.partial(_integrated, self))(jnp.asarray(free, float))

    def location(self) -> Anchor:
        fixed = stop_gradient(self)
        log_shape, error = fixed.prepared.best_shape
        (centre, scale), (slope, _) = value_and_slope(fixed.best, log_shape)
        return Anchor(centre, jnp.hypot(scale, slope * error))

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def log_reference_prior(self, free: Real) -> Real:
        return 0.0

    def log_profile(self, free: Real) -> Real:
        """The log likelihood with all else at its best."""
        joint = functools.partial(self.log_joint, free)
        return joint(peak(joint, self.prepared.typical_shape).centre)

    def log_tails(self, free: Real) -> Tails:
        """The signed root of the likelihood ratio statistic is taken as standard normal."""
        log_shape = self.prepared.best_shape.centre
        fall = self.prepared.profile(log_shape) - self.log_profile(free)
        root = jnp.sign(self.best(log_shape).centre - free) * jnp.sqrt(at_least(2 * fall, 1e-300))
        return log_ndtr(root), log_ndtr(-root)


# Quadrature asks for the likelihood in many places, and under `jit` it is traced once for them all.
@jax.jit
def _integrated(data: Weibull, free: Real) -> Real:
    def log_f(log_shape: Real) -> Real:
        return data.log_joint(free, log_shape) + data.shape_weight(log_shape)

    return log_integral(log_f, data.prepared.typical_shape, sum(x.size for x, _ in data.samples()))
