"""What every prior provides."""

import dataclasses
import math
from typing import ClassVar, Protocol, TypeAlias, runtime_checkable

import jax.numpy as jnp
import numpy as np

from .._domains import REALS, Domain
from .._engine.checks import Checked
from .._engine.errors import RowError
from .._engine.precision import is_traced
from .._numerics.types import Anchor, Real


class PriorError(RowError):
    """A prior cannot be integrated over the hypotheses."""


class Distribution(Protocol):
    """A distribution from another library, such as NumPyro."""

    def log_prob(self, value: Real) -> Real: ...


class Prior(Checked):
    """A distribution for a model's parameter, described on the free scale of its own domain."""

    domain: ClassVar[Domain] = REALS
    #: Whether the accuracy sweep covers this prior. If not, two node counts are compared.
    verified: ClassVar[bool] = True
    #: Whether the density has complex poles about as near its centre as its scale.
    has_poles: ClassVar[bool] = False

    def log_free_density(self, free: Real) -> Real:
        """The log density of the free value. Only a `verified` prior need be normalised."""
        raise NotImplementedError

    def location(self) -> Anchor:
        """The centre and scale, on the free scale."""
        raise NotImplementedError

    def anchors(self) -> list[Anchor]:
        """Every peak that the quadrature must resolve."""
        return [self.location()]

    def support(self) -> tuple[Real, Real]:
        """The least and greatest value."""
        return self.domain.bounds.low, self.domain.bounds.high

    def log_density_on(self, domain: Domain, free: Real) -> Real:
        """The log density on the free scale of a domain that lies inside this prior's."""
        if type(domain) is type(self.domain):
            return self.log_free_density(free)
        own = self.domain.convert(free, domain)
        change = domain.log_jacobian(free) - self.domain.log_jacobian(own)
        # A value that has overflowed stands still, while its Jacobian goes on growing.
        return jnp.where(domain.overflows(free), -jnp.inf, self.log_free_density(own) + change)

    def computable_range(self, domain: Domain) -> tuple[float, float]:
        """The free values between which the density can be evaluated."""
        return -math.inf, math.inf

    @property
    def original(self) -> "Prior":
        """The prior before any data: itself, unless it is a posterior."""
        return self

    def with_original(self, original: "Prior") -> "Prior":
        return original

    def __str__(self) -> str:
        values = (getattr(self, field.name) for field in dataclasses.fields(self))
        return f"{type(self).__name__}({', '.join(map(show_parameter, values))})"


@runtime_checkable
class Belief(Protocol):
    """What can stand for a prior, as a `Posterior` can."""

    def as_prior(self) -> Prior: ...


PriorLike: TypeAlias = Prior | Distribution | Belief


def show_parameter(value: Real) -> str:
    if np.ndim(value) or is_traced(value):
        return f"array of shape {np.shape(value)}"
    return f"{float(value):.4g}"
