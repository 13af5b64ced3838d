"""The ranges that a parameter can have, each with a free scale that covers the whole real line."""

import dataclasses
import math
from typing import ClassVar

import jax.numpy as jnp
import numpy as np

from ._engine.checks import FINITE, NON_NEGATIVE, POSITIVE, Bounds, between
from ._numerics.elementary import (
    LARGEST_EXPONENT,
    arcsinh,
    at_most,
    clamp,
    exp,
    expm1,
    log,
    log1p,
    log_cosh,
    sinh_cosh,
    softplus,
)
from ._numerics.types import Anchor, Real

# The free value of a domain's edge: finite, so that a zero count times it is zero.
EDGE = 1e20
_LOG_LARGEST = math.log(np.finfo(float).max) - 0.01


@dataclasses.dataclass(frozen=True)
class Domain:
    """The real line, on which the free scale is the value itself."""

    bounds: Bounds = FINITE
    whole_numbers: bool = False
    #: How far from the real line the usual densities on the free scale have singularities.
    clearance: ClassVar[float] = math.inf

    def value(self, free: Real) -> Real:
        return free

    def log_jacobian(self, free: Real) -> Real:
        """log of d value / d free."""
        return jnp.zeros_like(free)

    def overflows(self, free: Real) -> Real:
        """Whether `value` has levelled off here, to stay finite."""
        return False

    def _free(self, value: Real) -> Real:
        return value

    def free(self, value: Real, edge: float = EDGE) -> Real:
        """The inverse of `value`. Values at or past an end of the domain go to ±`edge`."""
        below, above = value <= self.bounds.low, value >= self.bounds.high
        inside = self._free(jnp.where(below | above, 0.5, value))
        return jnp.where(below, -edge, jnp.where(above, edge, inside))

    def convert(self, free: Real, source: "Domain") -> Real:
        """Move a point to this domain's free scale from that of a domain inside it."""
        return free if type(source) is type(self) else self.free(source.value(free))

    def convert_anchor(self, anchor: Anchor, source: "Domain") -> Anchor:
        if type(source) is type(self):
            return anchor
        low, high = self.bounds.low, self.bounds.high
        width = at_most(anchor.scale * exp(source.log_jacobian(anchor.centre)), (high - low) / 4)
        centre = self.free(clamp(source.value(anchor.centre), low + width, high - width))
        return Anchor(centre, self.limit_scale(width * exp(-self.log_jacobian(centre))))

    def limit_scale(self, scale: Real) -> Real:
        """A curved free scale has features of width 1 of its own."""
        return scale if type(self) is Domain else at_most(scale, 1.0)

    def holds(self, other: "Domain") -> bool:
        return self.bounds.low <= other.bounds.low and other.bounds.high <= self.bounds.high

    def within(self, other: "Domain") -> "Domain":
        """The domain of the values that lie in both; this one if it fits inside the other."""
        if other.holds(self):
            return self
        # Only the positive numbers and the correlations overlap in part.
        return other if self.holds(other) else PROBABILITIES


class _Effects(Domain):
    """The real line for standardised effects, whose uncertainty grows with their size."""

    clearance = math.pi / 2

    def value(self, free: Real) -> Real:
        return sinh_cosh(free)[0]

    def log_jacobian(self, free: Real) -> Real:
        return log_cosh(free)

    def overflows(self, free: Real) -> Real:
        return jnp.abs(free) > LARGEST_EXPONENT

    def _free(self, value: Real) -> Real:
        return arcsinh(value)


class _Positives(Domain):
    clearance = math.pi

    def value(self, free: Real) -> Real:
        return jnp.exp(at_most(free, _LOG_LARGEST))

    def overflows(self, free: Real) -> Real:
        return free > _LOG_LARGEST

    def log_jacobian(self, free: Real) -> Real:
        return free

    def _free(self, value: Real) -> Real:
        return log(value)

    def convert(self, free: Real, source: Domain) -> Real:
        return -softplus(-free) if source == PROBABILITIES else super().convert(free, source)


class _Probabilities(Domain):
    clearance = math.pi

    def value(self, free: Real) -> Real:
        return jnp.exp(-softplus(-free))

    def log_jacobian(self, free: Real) -> Real:
        return free - 2 * softplus(free)

    def _free(self, value: Real) -> Real:
        return log(value / (1 - value))

    def convert(self, free: Real, source: Domain) -> Real:
        if source != SURVIVAL_CHANCES:
            return super().convert(free, source)
        # Far out, the chance of failure is the cumulative hazard, which would underflow.
        near = at_most(free, 40.0)
        return free - near - exp(-near) - log(-expm1(-exp(-near)))


class _SurvivalChances(Domain):
    """A chance R on the scale −log(−log R), which is minus the log of the cumulative hazard."""

    clearance = math.pi / 2

    def value(self, free: Real) -> Real:
        return jnp.exp(-exp(-free))

    def log_jacobian(self, free: Real) -> Real:
        return -free - exp(-free)

    def overflows(self, free: Real) -> Real:
        return free < -LARGEST_EXPONENT

    def _free(self, value: Real) -> Real:
        return -log(-log(value))


class _Correlations(Domain):
    clearance = math.pi / 2

    def value(self, free: Real) -> Real:
        sinh, cosh = sinh_cosh(free)
        return sinh / cosh

    def log_jacobian(self, free: Real) -> Real:
        return -2 * log_cosh(free)

    def _free(self, value: Real) -> Real:
        return (log1p(value) - log1p(-value)) / 2

    def convert(self, free: Real, source: Domain) -> Real:
        if source == PROBABILITIES:
            return softplus(free + math.log(2)) / 2
        return super().convert(free, source)


REALS = Domain()
EFFECTS = _Effects()
POSITIVES = _Positives(POSITIVE)
#: The variance of some effects, which is 0 when there are none.
VARIANCES = _Positives(NON_NEGATIVE)
COUNTING_NUMBERS = _Positives(POSITIVE, whole_numbers=True)
PROBABILITIES = _Probabilities(between(0, 1))
SURVIVAL_CHANCES = _SurvivalChances(between(0, 1))
CORRELATIONS = _Correlations(Bounds(-1, 1))


def smallest_domain(low: float, high: float) -> Domain:
    """The tightest domain that holds a range."""
    candidates = (PROBABILITIES, CORRELATIONS, POSITIVES, REALS)
    return next(domain for domain in candidates if domain.holds(Domain(Bounds(low, high))))


def is_positive(bounds: Bounds) -> bool:
    return (bounds.low, bounds.high) == (0, math.inf)
