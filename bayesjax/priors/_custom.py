"""A prior from a user's own log density."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._numerics.checks import EXTENDED, FINITE, POSITIVE, Requirement, quantity
from .._numerics.domains import POSITIVES, PROBABILITIES, Anchor, Domain
from .._numerics.elementary import clamp, sinh_cosh
from .._numerics.precision import as_real, by_precision, constant
from .._numerics.records import Real, static
from ._base import Prior

_SEARCH_POINTS = 8192
_PEAKS = 6


class Density(Prior):
    """Any prior, from its log density, which need not be normalised.

    `log_density(x, *params)` is a pure `jax.numpy` function, and what varies goes in `params`.
    `low` and `high` bound the support. `loc` and `scale` say where the mass is; its six
    highest peaks are also searched for. Every integral is refined until two node counts agree,
    which copes with kinks and steps, and it is an error if they never do.
    """

    log_density: Callable[..., Real] = static()
    low: Real = quantity(EXTENDED, "the lower end of the support", default=-math.inf)
    high: Real = quantity(EXTENDED, "the upper end of the support", default=math.inf)
    params: Any = ()
    loc: Real = None
    scale: Real = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.log_density):
            raise ValueError(f"log_density must be a function, but is {self.log_density!r:.60}")
        params = self.params if isinstance(self.params, tuple | list) else (self.params,)
        self.__dict__.update(
            params=tuple(as_real("params", value) for value in params),
            loc=None if self.loc is None else FINITE.accept("loc", self.loc),
            scale=None if self.scale is None else POSITIVE.accept("scale", self.scale),
        )

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("high", self.high, self.high > self.low, "be above the prior's low")

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def __str__(self) -> str:
        return f"Density({getattr(self.log_density, '__name__', 'a function')})"


class Unverified(Prior):
    """A user's density as the verbs hold it, with its domain fixed by its concrete support."""

    function: Callable[..., Real] = static()
    domain: Domain = static()  # type: ignore[misc]
    params: Any
    low: Real
    high: Real
    loc: Real
    scale: Real
    verified = False

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def log_free_density(self, free: Real) -> Real:
        return self.log_density_on(self.domain, free)

    def log_density_on(self, domain: Domain, free: Real) -> Real:
        # Mapped, so that a function written for one number (with a sum, say) stays right.
        at_one = jnp.vectorize(lambda x: jnp.asarray(self.function(x, *self.params), x.dtype))
        return at_one(domain.value(free)) + domain.log_jacobian(free)

    def computable_range(self, domain: Domain, like: Real) -> tuple[float, float]:
        # Beyond these, the value rounds to the end of the domain or its square overflows.
        tiny, huge, near_one = by_precision(like, (-690.0, 200.0, 36.0), (-80.0, 40.0, 15.0))
        if type(domain) is Domain:
            return -math.inf, math.inf
        if domain.bounds.high == 1:
            return (tiny, near_one) if domain == PROBABILITIES else (-near_one / 2, near_one / 2)
        return (tiny if domain.bounds == POSITIVES.bounds else -huge), huge

    def location(self) -> Anchor:
        return self.anchors()[0]

    def anchors(self) -> list[Anchor]:
        """The user's own location if given, then the highest peaks that a search finds."""
        frozen = jax.lax.stop_gradient(self)
        centres = frozen._peaks()
        if self.loc is not None:
            centres = jnp.append(clamp(self.domain.free(frozen.loc), *frozen._ends()), centres)
        scales = jax.vmap(frozen._width)(centres)
        if self.scale is not None:
            given = frozen.scale * jnp.exp(-self.domain.log_jacobian(centres[0]))
            scales = scales.at[0].min(given)
        return [Anchor(*pair) for pair in zip(centres, scales, strict=True)]

    def _ends(self) -> list[Real]:
        limits = self.computable_range(self.domain, self.low)
        return [clamp(self.domain.free(end, math.inf), *limits) for end in self.support()]

    def _height(self, free: Real) -> Real:
        low, high = self._ends()
        values = self.log_free_density(free)
        return jnp.where((free > low) & (free < high) & (values < jnp.inf), values, -jnp.inf)

    def _peaks(self) -> Real:
        def neighbours(grid: Real, index: Real) -> Real:
            return grid[jnp.clip(index[..., None] + jnp.array([-1, 1]), 0, len(grid) - 1)]

        def zoom(_: int, bracket: Real) -> Real:
            grid = jnp.linspace(bracket[0], bracket[1], 65)
            return neighbours(grid, jnp.argmax(self._height(sinh_cosh(grid)[0])))

        low, high = clamp(jnp.arcsinh(jnp.stack(self._ends())), -30.0, 30.0)
        grid = jnp.linspace(low, high, _SEARCH_POINTS)
        heights = self._height(sinh_cosh(grid)[0])
        is_peak = (heights > jnp.roll(heights, 1)) & (heights >= jnp.roll(heights, -1))
        best, index = jax.lax.top_k(jnp.where(is_peak, heights, -jnp.inf), _PEAKS)
        brackets = neighbours(grid, jnp.where(best > -jnp.inf, index, index[0]))
        brackets = jax.vmap(lambda bracket: jax.lax.fori_loop(0, 9, zoom, bracket))(brackets)
        return sinh_cosh(brackets.mean(axis=1))[0]

    def _width(self, centre: Real) -> Real:
        """How far from a peak the density starts to fall on both sides."""
        steps = constant(2.0 ** np.arange(-60, 61), centre)
        beside = jnp.maximum(self._height(centre - steps), self._height(centre + steps))
        width = jnp.min(jnp.where(self._height(centre) - beside > 0.25, steps, jnp.inf))
        return self.domain.limit_scale(jnp.where(width < jnp.inf, width, 1.0))
