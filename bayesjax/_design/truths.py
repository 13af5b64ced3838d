"""A design prior: a distribution of true values, in place of one."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._inference.marginals import Integrand
from .._inference.posteriors import free_range
from .._numerics.batches import Batch
from .._numerics.domains import Domain
from .._numerics.gauss import legendre_rule
from .._numerics.precision import is_traced
from .._numerics.random import AliasTable, bucketed, look_up, uniforms
from .._numerics.records import Real, Record, Whole, static
from .._numerics.tasks import Task, evaluate
from ..priors import Prior
from ..priors._conversion import as_prior
from ..priors._discrete import Atoms

_SPAN = 60.0  # of t on each side of an anchor, where free = centre + scale·sinh t
_NODES = 4  # in each cell


def is_prior(truth: Any) -> bool:
    return isinstance(truth, Prior) or hasattr(truth, "log_prob")


class DesignPrior(Record):
    """A prior restricted to a model's domain. It is no axis of a grid."""

    prior: Whole
    domain: Domain = static()

    @classmethod
    def of(cls, prior: Any, domain: Domain) -> "DesignPrior":
        prior = as_prior(prior)
        if is_traced(prior) or Batch.of(prior).shape:
            raise ValueError("truth must be one prior with concrete parameters, if it is a prior")
        if domain.whole_numbers and not isinstance(prior, Atoms):
            raise ValueError(
                "truth must be a Discrete prior, since the parameter is a whole number"
            )
        return cls(Whole(prior), domain)

    def nodes(self, width: float) -> tuple[np.ndarray, np.ndarray]:
        """Values and weights that average a function whose features have this free width."""
        if isinstance(self.prior.value, Atoms):
            return self._atoms()
        _, _, values, weights = self._cells(width)
        kept = weights > 1e-14
        return values[kept], weights[kept]

    def sampler(self) -> "TruthSampler":
        if isinstance(self.prior.value, Atoms):
            values, weights = self._atoms()
            return TruthSampler.of(values, values, weights, Domain())
        low, high, _, weights = self._cells(0.0)
        integrand = Integrand(self.prior.value, None, self.domain)
        return TruthSampler.of(low, high, weights.sum(1), integrand.domain)

    def _atoms(self) -> tuple[np.ndarray, np.ndarray]:
        atoms = self.prior.value.table.value
        kept = self.domain.bounds.contains(atoms.values) & (atoms.weights > 0)
        if not kept.any():
            raise ValueError("truth is a prior with no mass on values that the parameter can take")
        return atoms.values[kept], atoms.weights[kept] / atoms.weights[kept].sum()

    def _cells(self, width: float) -> tuple[np.ndarray, ...]:
        """Fine cells of the free scale: their ends, and their nodes' values and weights."""
        integrand = Integrand(self.prior.value, None, self.domain)
        low, high, *anchors = evaluate(_Outline(integrand, np.float64(0)))
        grids = [[end for end in (low, high) if math.isfinite(end)]]
        for centre, scale in anchors:
            step = np.clip(width / scale, 2e-3, 0.25)
            grids.append(centre + scale * np.sinh(np.arange(-_SPAN, _SPAN, step)))
            # A prior cut off far from its peak has its mass in a thin layer at the cut.
            inward = scale * np.sinh(np.arange(0, 16, step)) * 1e-4
            if not low <= centre <= high:
                grids.append(low + inward if centre < low else high - inward)
        edges = np.unique(np.clip(np.concatenate(grids), low, high))
        nodes, weights = legendre_rule(_NODES)
        widths = np.diff(edges)[:, None]
        logs, values = evaluate(_Heights(integrand, edges[:-1, None] + widths * nodes))
        logs = np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf)
        if not (logs > -np.inf).any():
            raise ValueError("truth is a prior with no mass on values that the parameter can take")
        masses = np.exp(logs - logs.max()) * widths * weights
        masses /= masses.sum()
        bounded = np.isin([edges[0], edges[-1]], evaluate(_Support(integrand, np.float64(0))))
        if (masses[[0, -1]].sum(1)[~bounded] > 1e-7).any():
            raise ValueError("truth is an improper prior, or its tail is too heavy to integrate")
        kept = masses.sum(1) > 1e-16
        return edges[:-1][kept], edges[1:][kept], values[kept], masses[kept]


class _Heights(Task):
    integrand: Integrand
    free: Real

    def run(self) -> Any:
        return self.integrand(self.free), self.integrand.domain.value(self.free)

    def cost(self) -> float:
        return 100

    def failure(self) -> None:
        return None


class _Support(_Heights):
    def run(self) -> Any:
        return free_range(self.integrand, self.free)


class _Outline(_Heights):
    def run(self) -> Any:
        integrand = self.integrand
        limits = integrand.prior.computable_range(integrand.domain, self.free)
        ends = jnp.clip(jnp.stack(free_range(integrand, self.free)), *limits)
        return *ends, *integrand.anchors()


class TruthSampler(Record):
    """Picks a cell of the free scale by its mass, then a point in it."""

    cells: AliasTable
    ends: Whole
    domain: Domain = static()

    @classmethod
    def of(cls, low: Real, high: Real, masses: Real, domain: Domain) -> "TruthSampler":
        return cls(AliasTable.of(masses), Whole(bucketed(np.column_stack([low, high]))), domain)

    def __call__(self, key: jax.Array, size: int) -> Real:
        first, second = jax.random.split(key)
        low, high = look_up(self.ends.value, self.cells.sample(first, size)).T
        return self.domain.value(low + (high - low) * uniforms(second, (size,), low.dtype))
