"""The distribution of a score over any number of draws, in a fixed set of bins."""

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import between
from ..._engine.records import Record
from ..._numerics.types import ArrayLike, Real

# Bins are even within each doubling of 1 + 16·|score|: 2.4e-4 wide near 0, and 0.4% far out.
_STRETCH, _BITS, _OCTAVES = 16, 8, 32
_HALF = _OCTAVES << _BITS


def binned(scores: Real, wanted: Real) -> Real:
    """The counts in each bin, whose index is a float32's exponent and its leading `_BITS`."""
    stretched = (1 + _STRETCH * jnp.abs(scores)).astype(jnp.float32)
    step = (jax.lax.bitcast_convert_type(stretched, jnp.int32) >> (23 - _BITS)) - (127 << _BITS)
    step = jnp.minimum(step, _HALF - 1)
    index = jnp.where(scores < 0, _HALF - 1 - step, _HALF + step)
    return jnp.zeros(2 * _HALF, jnp.int32).at[index].add(wanted & ~jnp.isnan(scores))


class Histogram(Record):
    """Counts of a score in fine bins, along the last axis. The outermost bins have no outer end."""

    counts: Real

    @property
    def edges(self) -> np.ndarray:
        octave, step = np.divmod(np.arange(_HALF + 1), 1 << _BITS)
        positive = (2.0**octave * (1 + step / (1 << _BITS)) - 1) / _STRETCH
        return np.concatenate([-positive[:0:-1], positive])

    def quantile(self, probability: ArrayLike) -> Real:
        """Quantiles of the score, interpolated within a bin.

        Args:
            probability: A number from 0 to 1, or an array of them, whose axes come last.

        Returns:
            The scores at those probabilities.

        >>> import bayesjax as bj
        >>> rule = bj.BRCRule(null=1, threshold=2.5)
        >>> result = bj.simulate(
        ...     bj.ExponentialRatio, rule, truth=3, n=10, draws=10**6, seed=0, histogram=True
        ... )
        >>> bool(result.histogram.quantile(0.5) > 2.5)
        True
        """
        probability = np.clip(between(0, 1).accept("probability", probability), 1e-300, 1)

        def of_one(counts: np.ndarray) -> np.ndarray:
            below = np.cumsum(counts)
            rank = probability * below[-1]
            index = np.minimum(np.searchsorted(below, rank), len(counts) - 1)
            with np.errstate(invalid="ignore"):
                unfilled = (below[index] - rank) / counts[index]
            return self.edges[index + 1] - unfilled * np.diff(self.edges)[index]

        return np.apply_along_axis(of_one, -1, self.counts)[()]

    def merged(self, edges: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Exact counts between coarser edges, and those edges, moved to the nearest fine ones.

        Args:
            edges: Increasing scores.

        Returns:
            The counts and the edges, as from `numpy.histogram`.

        >>> import bayesjax as bj
        >>> rule = bj.BRCRule(null=1, threshold=2.5)
        >>> result = bj.simulate(
        ...     bj.ExponentialRatio, rule, truth=3, n=10, draws=10**6, seed=0, histogram=True
        ... )
        >>> counts, edges = result.histogram.merged([0, 2.5, 100])
        >>> float(counts[1] / counts.sum())
        0.65
        """
        index = np.unique(np.abs(self.edges[:, None] - np.asarray(edges)).argmin(axis=0))
        below: np.ndarray = np.cumsum(np.insert(self.counts, 0, 0, axis=-1), axis=-1)
        return np.diff(below[..., index]), self.edges[index]
