"""A user's density as the verbs hold it, together with what the search found in it."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.tree_util import Partial

from .._domains import POSITIVES, PROBABILITIES, SURVIVAL_CHANCES, Domain, smallest_domain
from .._engine.batches import batch_shape, map_rows
from .._engine.caching.by_value import cache_by_value
from .._engine.checks import Requirement
from .._engine.precision import float64_scope, is_traced, to_host
from .._engine.records import Deferred, Shared, static
from .._numerics.elementary import clamp
from .._numerics.quadrature.adaptive import Features, adaptive_log_integral
from .._numerics.switches import switches
from .._numerics.types import Anchor, PyTree, Real
from . import _search
from ._base import Prior
from ._breaks import moving_breaks
from ._search import Zeros

# Most priors have at most this many landmarks and breaks. Shorter lists make integrals quicker.
_FEW = 8


class SearchResult(NamedTuple):
    """What the search found. Unused landmarks and breaks hold inf."""

    anchors: Anchor  # on the prior's free scale
    landmarks: Real  # the values at which the density has a peak, a spike or a sharp bend
    breaks: Real  # the values at which the function switches branch
    branches: Real  # for each break, its entry of `Switches.branches`
    crowded: Real  # 1 if there were more spikes than landmarks
    total: Real  # the integral, if it should be 1


class CustomPrior(Prior, Deferred):
    """A density that no accuracy sweep covers. Its domain is fixed by its concrete support."""

    function: Callable[..., Real] = static()
    domain: Domain = static()  # type: ignore[misc]
    normalised: bool = static()
    params: PyTree
    low: Real
    high: Real
    loc: Real | None
    scale: Real | None
    #: A `SearchResult` for each prior of a batch, and which of them is this row's.
    search_results: PyTree = None
    row: Real | None = None
    verified = False

    def searched(self) -> Self:
        """The prior, searched at its present parameters."""
        bare = self.replace(search_results=None, row=None)
        shape = batch_shape(bare)
        search_results = _search_batch(bare) if is_traced(bare) else _search_concrete_batch(bare)
        rows = np.arange(math.prod(shape), dtype=float).reshape(shape)[()]
        return self.replace(search_results=Shared(search_results), row=rows)

    def completed(self) -> Self:
        return self.searched() if self.search_results is None else self

    def search_result(self) -> SearchResult:
        xp = jnp if is_traced((self.search_results, self.row)) else np
        row = xp.asarray(self.row).astype(int)
        return jax.tree.map(lambda part: xp.asarray(part)[row], self.search_results.value)

    def constraints(self) -> Iterable[Requirement]:
        if self.search_results is None:
            return
        found = self.search_result()
        text = f"have at most {_search.MOST_LANDMARKS} spikes and steps; a Mixture can have more"
        yield Requirement("prior", None, found.crowded == 0, text)
        whole = abs(found.total - 1) < 1e-6
        text = "be 1, since the prior is normalised"
        yield Requirement("the integral of the prior's density", found.total, whole, text)

    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    def log_free_density(self, free: Real) -> Real:
        return self.log_density_on(self.domain, free)

    def log_density_on(self, domain: Domain, free: Real) -> Real:
        # Mapped, so that a function written for one number (with a sum, say) stays right.
        at_one = jnp.vectorize(lambda x: jnp.asarray(self.function(x, *self.params), x.dtype))
        return at_one(domain.value(free)) + domain.log_jacobian(free)

    def computable_range(self, domain: Domain) -> tuple[float, float]:
        # Beyond these, the value rounds to the end of the domain or its square overflows.
        tiny, huge, near_one = (-690.0, 200.0, 36.0)
        if type(domain) is Domain:
            return -math.inf, math.inf
        if domain == SURVIVAL_CHANCES:
            return -math.log(-tiny), near_one
        if domain.bounds.high == 1:
            return (tiny, near_one) if domain == PROBABILITIES else (-near_one / 2, near_one / 2)
        return (tiny if type(domain) is type(POSITIVES) else -huge), huge

    def location(self) -> Anchor:
        return self.anchors()[0]

    def anchors(self) -> list[Anchor]:
        """The user's own location if given, then the highest peaks."""
        return list(map(Anchor, *self.search_result().anchors))

    def features(self, domain: Domain) -> tuple[Features, Real]:
        """The features on a domain's free scale, and a 0 to add to each log integral.

        That 0 has a NaN derivative if a step or kink moves in a way that cannot be followed.
        """
        found = self.search_result()
        frozen = stop_gradient(self)
        breaks, zero = moving_breaks(
            self.function,
            self.params,
            Partial(CustomPrior._height_at_value, frozen),
            Zeros(*stop_gradient((found.breaks, found.branches))),
        )
        return Features(*(domain.free(each, math.inf) for each in (found.landmarks, breaks))), zero

    def __str__(self) -> str:
        function = getattr(self.function, "function", self.function)
        return f"Density({getattr(function, '__name__', 'a function')})"

    def _height_at_value(self, value: Real) -> Real:
        return self.height(self.domain.free(value))

    def free_ends(self) -> list[Real]:
        limits = self.computable_range(self.domain)
        return [clamp(self.domain.free(end, math.inf), *limits) for end in self.support()]

    def height(self, free: Real) -> Real:
        """The log density of the free value, or −inf wherever that is not a number."""
        low, high = self.free_ends()
        values = self.log_free_density(free)
        return jnp.where((free > low) & (free < high) & (values < jnp.inf), values, -jnp.inf)


def domain_of(low: Real, high: Real) -> Domain:
    """The tightest domain that is known to hold a support."""
    least = -math.inf if is_traced(low) else np.min(to_host(low))
    return smallest_domain(least, math.inf if is_traced(high) else np.max(to_host(high)))


def _search_density(prior: CustomPrior, fine: Real | None) -> SearchResult:
    """Search one prior, on this fine grid if it is known already."""
    domain, ends = prior.domain, prior.free_ends()
    grid = _search.Grid.between(*ends)

    def differences(free: Real) -> Real:
        return jnp.concatenate(switches(prior.function, domain.value(free), prior.params)[:2])

    zeros = _search.find_zeros(differences, grid)
    is_break = zeros.entries < len(switches(prior.function, grid.first, prior.params).branches)
    breaks = jnp.where(is_break, zeros.points, jnp.inf)
    # Just beside a zero, since the density may have a pole on it.
    beside = zeros.points + 1e-15 * jnp.abs(zeros.points)
    bends = _search.sharpest_bends(prior.height, grid, grid.fine() if fine is None else fine)
    candidates = jnp.append(bends, beside)
    landmarks, crowded = _search.choose_landmarks(prior.height, grid, candidates)

    centres = _search.highest(prior.height, grid, landmarks)
    if prior.loc is not None:
        centres = jnp.append(clamp(domain.free(prior.loc), *ends), centres)
    scales = domain.limit_scale(jax.vmap(lambda at: _search.width(prior.height, at))(centres))
    if prior.scale is not None:
        scales = scales.at[0].min(prior.scale * jnp.exp(-domain.log_jacobian(centres[0])))

    total = jnp.ones_like(grid.first)
    if prior.normalised:
        log_f = Partial(CustomPrior.log_free_density, prior)
        anchors = list(map(Anchor, centres, scales))
        found, _ = adaptive_log_integral(log_f, anchors, Features(landmarks, breaks), *ends)
        total = jnp.exp(found.log_value)
    landmarks, breaks = (
        jnp.where(at < jnp.inf, domain.value(at), jnp.inf) for at in (landmarks, breaks)
    )
    branches = jnp.where(is_break, zeros.entries, 0)
    flag = crowded.astype(total.dtype)
    return SearchResult(Anchor(centres, scales), landmarks, breaks, branches, flag, total)


@functools.lru_cache(maxsize=16)
def _compiled_search(structure: object) -> Callable[[CustomPrior], SearchResult]:
    """One function for each structure of prior, so that dropping it frees its compiled code."""

    def search(prior: CustomPrior) -> SearchResult:
        shape = batch_shape(prior)
        flat = map_rows(lambda leaf, _: jnp.broadcast_to(leaf, shape).ravel(), prior)
        rows = jnp.arange(math.prod(shape))
        # Laying the grid out costs more than most densities do, so priors on one support share it.
        shared = not (jnp.ndim(prior.low) or jnp.ndim(prior.high))
        fine = _search.Grid.between(*prior.free_ends()).fine() if shared else None
        return jax.lax.map(
            lambda at: _search_density(map_rows(lambda x, _: x[at], flat), fine), rows
        )

    return jax.jit(search)


def _search_batch(prior: CustomPrior) -> SearchResult:
    structure = jax.tree.structure(prior)
    cast = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), prior)
    return _compiled_search(structure)(stop_gradient(cast))


@cache_by_value
def _search_concrete_batch(prior: CustomPrior) -> SearchResult:
    with float64_scope():
        found = to_host(_search_batch(to_host(prior)))
    if np.isinf(found.landmarks[:, _FEW:]).all() and np.isinf(found.breaks[:, _FEW:]).all():
        names = ("landmarks", "breaks", "branches")
        return found._replace(**{name: getattr(found, name)[:, :_FEW] for name in names})
    return found
