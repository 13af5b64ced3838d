"""Piecewise polynomials, as caches of slow functions of one number.

The bits of a positive float, read as an integer, rise with its logarithm and are linear in it
between two powers of 2. Pieces of equal length in those bits therefore suit numbers of any size,
and the leading bits of a number say which piece it is in, with no search and no logarithm.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..types import PyTree, Real

# A piece is fitted at Chebyshev points, rounded so that each is exactly a float, and is checked at
# both of its ends, where the error of such a fit is largest. The first point is the left end.
_POINTS = np.array([0, 4, 37, 95, 161, 219, 252])
_POINT_BITS = 8
_MANTISSA_BITS = 52
# How far a grid reaches past each end of a sample, as a share of the sample's range.
_MARGIN = 0.25
_ONE = np.float64(1).view(np.uint64)


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, jnp.int64)


def _from_bits(bits: Array) -> Array:
    return lax.bitcast_convert_type(bits, jnp.float64)


class Grid(NamedTuple):
    """Where the pieces lie. The fields are whole numbers, apart from `offset`."""

    #: A power of 2 that is added to |x|, which makes the pieces near 0 even. It is 0 if x > 0.
    offset: Real
    #: The `rank` at which the first piece starts.
    start: Real
    #: Each piece spans 2 to this power of ranks.
    shift: Real

    @classmethod
    def covering(cls, sample: Array, pieces: int) -> "Grid":
        """A grid over a sample and a margin each side, rounded so that like samples share it."""
        usable = jnp.isfinite(sample)
        sample = jnp.where(usable, sample, sample[jnp.argmax(usable)])
        exponents = _bits(jnp.abs(sample)) >> _MANTISSA_BITS
        typical = exponents.sum() // jnp.maximum(jnp.count_nonzero(exponents), 1)
        offset = _from_bits(jnp.maximum(typical - 1, 1) << _MANTISSA_BITS)
        offset = jnp.where(sample.min() > 0, 0.0, offset)
        low, high = (_rank(end, offset).astype(float) for end in (sample.min(), sample.max()))
        # An eighth of the pieces are spare, so that the start can be rounded.
        needed = (1 + 2 * _MARGIN) * (high - low) / (pieces * 7 / 8)
        shift = jnp.clip(jnp.ceil(jnp.log2(needed + 1)), _POINT_BITS, _MANTISSA_BITS).astype(int)
        step = (pieces // 8) << shift
        return cls(offset, jnp.round((low + high) / 2 / step - 4).astype(int) * step, shift)

    def points(self, pieces: int) -> Array:
        """The values of x at which `PiecewisePolynomial.fit` needs the function."""
        steps = np.append(
            (np.arange(pieces)[:, None] << _POINT_BITS) + _POINTS, pieces << _POINT_BITS
        )
        ranks = self.start + (steps << (self.shift - _POINT_BITS))
        size = _from_bits(jnp.abs(ranks) + _bits(self.offset)) - self.offset
        return jnp.where(ranks < 0, -size, size)


def _rank(x: Array, offset: Array) -> Array:
    """A whole number that rises with x: about 2⁵²·log₂(1 + |x|/offset), with the sign of x."""
    size = _bits(jnp.abs(x) + offset) - _bits(offset)
    return jnp.where(x < 0, -size, size)


@functools.cache
def _fitting_matrix() -> np.ndarray:
    """From the values at the fitted points, to the coefficients in a variable from −½ to ½."""
    return np.linalg.inv(np.vander(_POINTS[1:] / 2**_POINT_BITS - 0.5, increasing=True))


class PiecewisePolynomial(NamedTuple):
    """All its results are NaN outside its grid, and in pieces where one missed its tolerance."""

    grid: Grid
    #: For each of the function's results: a row for each piece, and a last row of NaN.
    coefficients: PyTree

    @classmethod
    def fit(
        cls, grid: Grid, values: PyTree, tolerance: float, floor: float, usable: Array | bool = True
    ) -> "PiecewisePolynomial":
        """From the function's results at `grid.points`, for the pieces that are `usable`.

        Errors are relative to the larger of `floor` and the largest result in the piece.
        """
        fit = functools.partial(_fit, tolerance=tolerance, floor=floor, usable=usable)
        fitted = jax.tree.map(fit, values)
        missed = sum(jnp.isnan(each[:, :1]) for each in jax.tree.leaves(fitted))
        return cls(grid, jax.tree.map(lambda each: jnp.where(missed, jnp.nan, each), fitted))

    def __call__(self, x: Array) -> PyTree:
        offset, start, shift = self.grid
        rank, shift = (_rank(x, offset) - start).astype(jnp.uint64), shift.astype(jnp.uint64)
        last = len(jax.tree.leaves(self.coefficients)[0]) - 1
        piece = jnp.minimum(rank >> shift, last).astype(jnp.int32)
        within = _from_bits((rank << (64 - shift)) >> np.uint64(64 - _MANTISSA_BITS) | _ONE) - 1.5

        def evaluate(coefficients: Array) -> Array:
            terms = coefficients.at[piece].get(
                mode="promise_in_bounds", wrap_negative_indices=False
            )
            total = terms[..., -1]
            for power in reversed(range(terms.shape[-1] - 1)):
                total = total * within + terms[..., power]
            return total

        # On a CPU a look-up is scalar code. The branch keeps XLA from fusing all else into it.
        # The last row is always NaN, which XLA cannot know even of a constant grid.
        return lax.cond(
            jnp.isnan(jax.tree.leaves(self.coefficients)[0][last, 0]),
            lambda: jax.tree.map(evaluate, self.coefficients),
            lambda: jax.tree.map(lambda _: within, self.coefficients),
        )


def piece_ends(values: Array) -> tuple[Array, Array]:
    """Of values at a grid's points, those at the left and at the right end of each piece."""
    ends = values[:: len(_POINTS)]
    return ends[:-1], ends[1:]


def _fit(values: Array, tolerance: float, floor: float, usable: Array | bool) -> Array:
    left, right = piece_ends(values)
    inner = values[:-1].reshape(-1, len(_POINTS))[:, 1:]
    # Differences from the left end keep the digits of a large, slowly changing result.
    terms = jnp.matmul(inner - left[:, None], _fitting_matrix().T, precision="highest")
    powers = np.vander([-0.5, 0.5], terms.shape[1], increasing=True)
    at_left, at_right = jnp.matmul(powers, terms.T, precision="highest")
    error = jnp.maximum(jnp.abs(at_left), jnp.abs(at_right - (right - left)))
    # No fit has relative accuracy beside a zero, so there the result's usual size stands in.
    finite = jnp.where(jnp.isfinite(left), left, 0.0)
    crosses_zero = (finite.min() < 0) & (finite.max() > 0)
    usual = jnp.where(crosses_zero, jnp.minimum(jnp.median(jnp.abs(finite)), 1.0), 0.0)
    size = jnp.maximum(jnp.abs(inner).max(axis=1), jnp.maximum(usual, floor))
    constant = (inner == left[:, None]).all(axis=1) & (left == right)  # it may be infinite
    terms = jnp.where(constant[:, None], 0.0, terms).at[:, 0].add(left)
    good = usable & (constant | (error <= tolerance * size) & (size < jnp.inf))
    return jnp.pad(
        jnp.where(good[:, None], terms, jnp.nan), ((0, 1), (0, 0)), constant_values=jnp.nan
    )
