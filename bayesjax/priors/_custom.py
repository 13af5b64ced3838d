"""Priors that users bring: a log density, or a NumPyro distribution."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._numerics.checks import EXTENDED, FINITE, POSITIVE, Requirement, quantity
from .._numerics.domains import POSITIVES, PROBABILITIES, Anchor, Domain, smallest_domain
from .._numerics.elementary import clamp, sinh_cosh
from .._numerics.functions import PureFunction
from .._numerics.precision import HOST, as_real, by_precision, constant, is_traced, to_host
from .._numerics.records import Real, Whole, static
from . import _families
from ._base import Prior
from ._discrete import Atoms, Discrete

_SEARCH_POINTS = 8192
_PEAKS = 6
# NumPyro's families that are built in too, with its names for their parameters.
_NUMPYRO_FAMILIES = {
    "Beta": ("concentration1", "concentration0"),
    "Cauchy": ("loc", "scale"),
    "Exponential": ("rate",),
    "Gamma": ("concentration", "rate"),
    "LogNormal": ("loc", "scale"),
    "Normal": ("loc", "scale"),
    "StudentT": ("df", "loc", "scale"),
    "Uniform": ("low", "high"),
}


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


class _Unverified(Prior):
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


def as_prior(prior: Any) -> Prior:
    """The form of a prior that kernels use. Its concrete arrays follow the data's precision."""
    if isinstance(prior, Discrete):
        return Atoms(Whole(to_host(prior)))
    if isinstance(prior, Density):
        prior = to_host(prior)
        examples = [np.float64(0.5)] * (1 + len(prior.params))
        function = PureFunction.traced_on(prior.log_density, *examples)
        return _unverified(function, prior.params, prior.low, prior.high, prior.loc, prior.scale)
    if isinstance(prior, Prior):
        return to_host(prior)
    if hasattr(prior, "log_prob") and hasattr(prior, "support"):
        return _from_numpyro(prior)
    raise ValueError(
        f"prior must be from bayesjax.priors or a NumPyro distribution, but is {prior!r:.60}"
    )


def parameters_of(prior: Any) -> dict[str, Real]:
    """A prior's adjustable parameters by name. Those of a `Density` are "params[0]" and so on."""
    if isinstance(prior, Density) or (isinstance(prior, _Unverified) and not _is_numpyro(prior)):
        return {f"params[{index}]": value for index, value in enumerate(prior.params)}
    known = type(prior).quantities() if isinstance(prior, Prior) else ()
    return {name: getattr(prior, name) for name in known}


def check_parameter_names(argument: str, names: Iterable[str], prior: Any) -> None:
    known = parameters_of(prior)
    for name in names:
        if name not in known:
            raise ValueError(
                f"{argument} must name a parameter of the prior"
                f" ({', '.join(known) or 'which has none to adjust'}), but names {name!r}"
            )


def with_parameters(prior: Any, changes: dict[str, Real]) -> Any:
    """The prior with some of its `parameters_of` changed, unchecked."""
    if not changes:
        return prior
    if isinstance(prior, Density | _Unverified):
        return prior.replace(params=tuple({**parameters_of(prior), **changes}.values()))
    return prior.replace(**changes)


def _is_numpyro(prior: _Unverified) -> bool:
    return prior.function is _numpyro_log_density


def _unverified(
    function: Callable[..., Real], params: Any, low: Real, high: Real, loc: Real, scale: Real
) -> Prior:
    least = -math.inf if is_traced(low) else np.min(low)
    greatest = math.inf if is_traced(high) else np.max(high)
    domain = smallest_domain(least, greatest)
    return _Unverified(
        function=function, domain=domain, params=params, low=low, high=high, loc=loc, scale=scale
    )


def _numpyro_log_density(x: Real, distribution: Any) -> Real:
    return (distribution.value if isinstance(distribution, Whole) else distribution).log_prob(x)


def _from_numpyro(distribution: Any) -> Prior:
    if distribution.event_shape:
        raise ValueError("prior must be a distribution of one number, but is of a vector")
    if distribution.support.is_discrete:
        if not distribution.has_enumerate_support or distribution.batch_shape:
            raise ValueError("prior must have one finite set of values if it is discrete")
        with HOST._replace(traced=is_traced(distribution)).scope():
            values = distribution.enumerate_support()
            return as_prior(Discrete(values, jnp.exp(distribution.log_prob(values))))
    kind = type(distribution)
    if kind.__module__.startswith("numpyro.") and kind.__name__ in _NUMPYRO_FAMILIES:
        values = (to_host(getattr(distribution, name)) for name in _NUMPYRO_FAMILIES[kind.__name__])
        return getattr(_families, kind.__name__)(*values)
    support = distribution.support
    low = as_real("prior", to_host(getattr(support, "lower_bound", -math.inf)))
    high = as_real("prior", to_host(getattr(support, "upper_bound", math.inf)))
    held = to_host(distribution) if distribution.batch_shape else Whole(to_host(distribution))
    return _unverified(_numpyro_log_density, (held,), low, high, None, None)
