"""A design prior: a distribution of true values, in place of one."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._domains import REALS, Domain
from .._engine.batches import batch_shape
from .._engine.checks import enforce
from .._engine.precision import float64_scope, is_traced, to_host
from .._engine.records import Record, Shared, static
from .._engine.rowwise import rowwise
from .._inference.marginals import Integrand
from .._inference.posteriors.posterior import free_range
from .._numerics.quadrature.gauss import legendre_rule
from .._numerics.samplers import AliasTable, bucketed, look_up, uniforms
from .._numerics.types import Real
from ..priors import Prior
from ..priors._base import Belief, PriorLike
from ..priors._conversion import as_prior
from ..priors._discrete import PointMasses
from ..priors._mixture import is_discrete, terms
from ..priors._unverified import CustomPrior

_SPAN = 60.0  # of t on each side of an anchor, where free = centre + scale·sinh t
_NODES = 4  # in each cell
_LOBATTO_NODES = (1 + np.array([-1, -math.sqrt(3 / 7), 0, math.sqrt(3 / 7), 1]) * (1 - 1e-11)) / 2
_LOBATTO_WEIGHTS = np.array([9, 49, 64, 49, 9]) / 180
_MOST_ROUNDS, _MOST_CELLS = 100, 10**6


def is_prior(truth: object) -> bool:
    if isinstance(truth, float):  # Checking against a protocol is slow.
        return False
    return isinstance(truth, Prior | Belief) or hasattr(truth, "log_prob")


class DesignPrior(Record):
    """A prior restricted to a model's domain. It is averaged over, not broadcast."""

    prior: Shared
    domain: Domain = static()

    @classmethod
    def of(cls, prior: PriorLike, domain: Domain) -> "DesignPrior":
        prior = as_prior(prior)
        if is_traced(prior) or batch_shape(prior):
            raise ValueError("truth must be one prior with concrete parameters, if it is a prior")
        if domain.whole_numbers and not is_discrete(prior):
            raise ValueError(
                "truth must be a Discrete prior, since the parameter is a whole number"
            )
        enforce(prior.requirements())
        return cls(Shared(prior), domain)

    def nodes(self, width: float) -> tuple[np.ndarray, np.ndarray]:
        """Values and weights that average a function whose features have this free width."""
        parts = self._parts(width)
        values = np.concatenate([part.values.ravel() for part in parts])
        weights = np.concatenate([part.masses.ravel() for part in parts])
        kept = weights > (0 if is_discrete(self.prior.value) else 1e-14)
        return values[kept], weights[kept]

    def sampler(self) -> "TruthSampler":
        parts = self._parts(0.0)
        masses = np.concatenate([part.masses.sum(1) for part in parts])
        if len(parts) == 1:
            low, high = parts[0].ends.T
            return TruthSampler.of(low, high, masses, parts[0].domain)
        # The components' free scales differ, so their cells are taken as ranges of values.
        with float64_scope():
            ends = np.concatenate([part.domain.value(jnp.array(part.ends)) for part in parts])
        return TruthSampler.of(ends[:, 0], ends[:, 1], masses, Domain())

    def _parts(self, width: float) -> list["_Cells"]:
        """The cells of each component, with masses that add up to 1 over all of them."""
        components = [pair for pair in terms(self.prior.value) if pair[0] > 0]
        parts, logs = [], []
        for share, prior in components:
            if (cells := _cells(prior, self.domain, width)) is not None:
                total = _log_total(prior.original) if len(components) > 1 else 0.0
                parts.append(cells)
                logs.append(math.log(share) + cells.log_mass - total)
        if not parts:
            raise ValueError("truth is a prior with no mass on values that the parameter can take")
        shares = np.exp(logs - np.logaddexp.reduce(logs))
        return [p._replace(masses=p.masses * share) for p, share in zip(parts, shares, strict=True)]


class _Cells(NamedTuple):
    """Narrow ranges of a free scale, with the values and masses of the nodes in each."""

    domain: Domain
    ends: np.ndarray
    values: np.ndarray
    masses: np.ndarray  # as shares of the whole
    log_mass: float


def _log_total(prior: Prior) -> float:
    """The log of a prior's whole mass, inside the parameter's domain or not."""
    cells = _cells(prior, REALS, math.inf) if isinstance(prior, PointMasses | CustomPrior) else None
    return 0.0 if cells is None else cells.log_mass


def _cells(prior: Prior, domain: Domain, width: float) -> _Cells | None:
    """Cells that resolve one prior, and features of this width. None if it has no mass."""
    if isinstance(prior, PointMasses):
        atoms = prior.table.value
        kept = domain.bounds.contains(atoms.values) & (atoms.weights > 0)
        if not kept.any():
            return None
        values, weights = atoms.values[kept, None], atoms.weights[kept, None]
        with float64_scope():
            logs = np.log(weights) + to_host(prior.log_factors(jnp.asarray(values)))
        total = np.logaddexp.reduce(logs.ravel())
        return _Cells(REALS, np.hstack([values, values]), values, np.exp(logs - total), total)
    integrand = Integrand(prior, None, domain)
    edges = _first_edges(integrand, width)
    if len(edges) < 2 or (cells := _refined(integrand, edges, width)) is None:
        return None
    bounded = np.isin(edges[[0, -1]], _support(integrand, np.float64(0)))
    # The mass that would lie beyond each end, if the density went on as far again.
    lengths = np.diff(cells.ends[[0, -1]])[:, 0]
    beyond = cells.masses[[0, -1]].sum(1) / lengths * np.maximum(np.abs(edges[[0, -1]]), 1)
    if (beyond[~bounded] > 1e-5).any():
        raise ValueError("truth is an improper prior, or its tail is too heavy to integrate")
    kept = cells.masses.sum(1) > 1e-16
    return cells._replace(
        ends=cells.ends[kept], values=cells.values[kept], masses=cells.masses[kept]
    )


def _first_edges(integrand: Integrand, width: float) -> np.ndarray:
    low, high, *anchors = _range_and_anchors(integrand, np.float64(0))
    if not low < high:
        return np.zeros(0)
    grids = [[low, high]]
    if isinstance(integrand.prior.original, CustomPrior):
        found = integrand.prior.original.search_result()
        with float64_scope():
            places = jnp.append(found.landmarks, found.breaks)
            grids.append(to_host(integrand.domain.free(places, math.inf)))
    for centre, scale in anchors:
        step = np.clip(width / scale, 2e-3, 0.25)
        grids.append(centre + scale * np.sinh(np.arange(-_SPAN, _SPAN, step)))
        # A prior cut off far from its peak has its mass in a thin layer at the cut.
        inward = scale * np.sinh(np.arange(0, 16, step)) * 1e-4
        if not low <= centre <= high:
            grids.append(low + inward if centre < low else high - inward)
    edges = np.concatenate(grids)
    return np.unique(np.clip(edges[np.isfinite(edges)], low, high))


def _refined(integrand: Integrand, edges: np.ndarray, width: float) -> _Cells | None:
    """Halve the cells until Gauss's rule agrees with Lobatto's, whose nodes reach the edges."""
    nodes, weights = legendre_rule(_NODES)
    for _ in range(_MOST_ROUNDS):
        widths = np.diff(edges)
        points = edges[:-1, None] + widths[:, None] * np.append(nodes, _LOBATTO_NODES)
        logs, values = _log_densities(integrand, points)
        logs = np.where(logs < np.inf, logs, -np.inf)
        if (peak := logs.max()) == -np.inf:
            return None
        heights = np.exp(logs - peak) * widths[:, None]
        masses = heights[:, :_NODES] * weights
        mass, total = masses.sum(1), masses.sum()
        errors = np.abs(heights[:, _NODES:] @ _LOBATTO_WEIGHTS - mass)
        # Draws are uniform in a cell, and an average's function may turn within a wide one.
        uneven = np.ptp(heights, axis=1) > 1e-5 * total if width == 0 else False
        wide = (widths > width) & (mass > 1e-3 * total)
        middles = (edges[:-1] + widths / 2)[(errors > 1e-10 * total) | uneven | wide]
        finer = np.union1d(edges, middles)
        if len(finer) == len(edges) and errors.sum() <= 1e-6 * total:
            ends = np.column_stack([edges[:-1], edges[1:]])
            log_mass = peak + math.log(total)
            return _Cells(integrand.domain, ends, values[:, :_NODES], masses / total, log_mass)
        if not len(edges) < len(finer) < _MOST_CELLS:
            break
        edges = finer
    raise ValueError("truth is a prior whose density is too rough or too narrow to integrate")


@rowwise()
def _log_densities(integrand: Integrand, free: Real) -> tuple[Real, Real]:
    height = integrand(free)
    return jnp.where(jnp.isnan(height), -jnp.inf, height), integrand.domain.value(free)


@rowwise()
def _support(integrand: Integrand, _: Real) -> tuple[Real, Real]:
    return free_range(integrand)


@rowwise()
def _range_and_anchors(integrand: Integrand, _: Real) -> tuple:
    limits = integrand.prior.computable_range(integrand.domain)
    ends = jnp.clip(jnp.stack(free_range(integrand)), *limits)
    return *ends, *integrand.anchors()


class TruthSampler(Record):
    """Picks a cell of the free scale by its mass, then a point in it."""

    cells: AliasTable
    ends: Shared
    domain: Domain = static()

    @classmethod
    def of(cls, low: Real, high: Real, masses: Real, domain: Domain) -> "TruthSampler":
        return cls(AliasTable.of(masses), Shared(bucketed(np.column_stack([low, high]))), domain)

    def __call__(self, key: jax.Array, size: int) -> Real:
        first, second = jax.random.split(key)
        low, high = look_up(self.ends.value, self.cells.sample(first, size)).T
        return self.domain.value(low + (high - low) * uniforms(second, (size,), low.dtype))
