"""The standard families. Each has a stated range, over which its integrals are verified."""

import math
from collections.abc import Iterable

import jax.numpy as jnp

from .._domains import CORRELATIONS, POSITIVES, PROBABILITIES
from .._engine.checks import FINITE, POSITIVE, Requirement, between, quantity
from .._numerics.distributions.log_densities import (
    beta_location,
    gamma_location,
    log_gamma_log_density,
    log_gamma_peak,
    logit_beta_log_density,
)
from .._numerics.elementary import at_most, log, log1p
from .._numerics.types import Anchor, Quantity, Real
from ._base import Prior

_SHAPE = between(1e-3, 1e9)


class _LocationScale(Prior):
    loc: Quantity = quantity(FINITE, "the centre")
    scale: Quantity = quantity(POSITIVE, "the scale")

    def location(self) -> Anchor:
        return Anchor(self.loc, self.domain.limit_scale(self.scale))


class Normal(_LocationScale):
    """The normal distribution with mean `loc` and standard deviation `scale`."""

    def log_free_density(self, free: Real) -> Real:
        return _normal_log_density(free, self.loc, self.scale)


class LogNormal(_LocationScale):
    """A positive value whose logarithm is `Normal(loc, scale)`."""

    domain = POSITIVES

    def log_free_density(self, free: Real) -> Real:
        return _normal_log_density(free, self.loc, self.scale)


def _normal_log_density(x: Real, loc: Real, scale: Real) -> Real:
    return -(((x - loc) / scale) ** 2) / 2 - log(scale * math.sqrt(2 * math.pi))


class Cauchy(_LocationScale):
    """The Cauchy distribution with median `loc` and half its mass within `scale` of that."""

    has_poles = True

    def log_free_density(self, free: Real) -> Real:
        return -log1p(((free - self.loc) / self.scale) ** 2) - log(math.pi * self.scale)


class StudentT(Prior):
    """Student's t distribution with `df` degrees of freedom, shifted and scaled."""

    df: Quantity = quantity(between(0.5, 1e9), "the degrees of freedom")
    loc: Quantity = quantity(FINITE, "the centre")
    scale: Quantity = quantity(POSITIVE, "the scale")
    has_poles = True

    def log_free_density(self, free: Real) -> Real:
        half = self.df / 2
        # Γ(h + ½)/Γ(h) = 2^(1 − 2h)·√π·Γ(2h)/Γ(h)², whose large terms cancel exactly.
        height = 2 * log_gamma_peak(half) - log_gamma_peak(self.df) - log(half) / 2
        spread = log1p(((free - self.loc) / self.scale) ** 2 / self.df)
        return height + math.log(2) / 2 - log(self.scale) - (half + 0.5) * spread

    def location(self) -> Anchor:
        # The density has poles at a distance of scale·√df.
        return Anchor(self.loc, self.scale * jnp.sqrt(at_most(self.df, 1.0)))


class Gamma(Prior):
    """The gamma distribution, with mean `shape`/`rate`."""

    shape: Quantity = quantity(_SHAPE, "the shape")
    rate: Quantity = quantity(POSITIVE, "the rate")
    domain = POSITIVES

    def log_free_density(self, free: Real) -> Real:
        return log_gamma_log_density(free, self.shape, self.rate)

    def location(self) -> Anchor:
        return gamma_location(self.shape, self.rate)


class Exponential(Prior):
    """The exponential distribution, with mean 1/`rate`."""

    rate: Quantity = quantity(POSITIVE, "the rate")
    domain = POSITIVES

    def as_gamma(self) -> Gamma:
        return Gamma.unchecked(shape=0 * self.rate + 1, rate=self.rate)

    def log_free_density(self, free: Real) -> Real:
        return self.as_gamma().log_free_density(free)

    def location(self) -> Anchor:
        return self.as_gamma().location()


class InverseGamma(Prior):
    """A positive value whose reciprocal is `Gamma(shape, scale)`."""

    shape: Quantity = quantity(_SHAPE, "the shape")
    scale: Quantity = quantity(POSITIVE, "the scale")
    domain = POSITIVES

    def log_free_density(self, free: Real) -> Real:
        return log_gamma_log_density(-free, self.shape, self.scale)

    def location(self) -> Anchor:
        centre, scale = gamma_location(self.shape, self.scale)
        return Anchor(-centre, scale)


class ZellnerSiow(Prior):
    """`InverseGamma(½, scale²/2)`. Normal effects with such a variance are `Cauchy(0, scale)`."""

    scale: Quantity = quantity(between(1e-30, 1e30), "the scale of the effects")
    domain = POSITIVES

    def as_inverse_gamma(self) -> InverseGamma:
        return InverseGamma.unchecked(shape=0 * self.scale + 0.5, scale=self.scale**2 / 2)

    def log_free_density(self, free: Real) -> Real:
        return self.as_inverse_gamma().log_free_density(free)

    def location(self) -> Anchor:
        return self.as_inverse_gamma().location()


class Beta(Prior):
    """The beta distribution on (0, 1), with mean a/(a + b)."""

    a: Quantity = quantity(_SHAPE, "the first shape")
    b: Quantity = quantity(_SHAPE, "the second shape")
    domain = PROBABILITIES

    def log_free_density(self, free: Real) -> Real:
        return logit_beta_log_density(free, self.a, self.b)

    def location(self) -> Anchor:
        return beta_location(self.a, self.b)


class BetaPrime(Prior):
    """A positive value with density ∝ x^(a − 1)·(1 + x/scale)^(−a − b)."""

    a: Quantity = quantity(_SHAPE, "the first shape")
    b: Quantity = quantity(_SHAPE, "the second shape")
    scale: Quantity = quantity(POSITIVE, "the scale", default=1.0)
    domain = POSITIVES

    def log_free_density(self, free: Real) -> Real:
        return logit_beta_log_density(free - log(self.scale), self.a, self.b)

    def location(self) -> Anchor:
        centre, scale = beta_location(self.a, self.b)
        return Anchor(centre + log(self.scale), scale)


class StretchedBeta(Prior):
    """Beta(1/κ, 1/κ) stretched to (−1, 1). It is uniform at κ = 1, and narrower below."""

    kappa: Quantity = quantity(between(1e-9, 1e3), "the width")
    domain = CORRELATIONS

    def log_free_density(self, free: Real) -> Real:
        return logit_beta_log_density(2 * free, 1 / self.kappa, 1 / self.kappa) + math.log(2)

    def location(self) -> Anchor:
        centre, scale = beta_location(1 / self.kappa, 1 / self.kappa)
        return Anchor(centre / 2, scale / 2)


class Uniform(Prior):
    """The uniform distribution between two finite ends."""

    low: Quantity = quantity(FINITE, "the lower end")
    high: Quantity = quantity(FINITE, "the upper end")

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("high", self.high, self.high > self.low, "be above the prior's low")

    def log_free_density(self, free: Real) -> Real:
        return jnp.zeros_like(free) - log(self.high - self.low)

    def location(self) -> Anchor:
        return Anchor((self.low + self.high) / 2, (self.high - self.low) / 2)

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high
