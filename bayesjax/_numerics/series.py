"""Polynomials, as caches of slower functions."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from .precision import by_precision
from .records import Real, Record, Whole

HostFunction = Callable[[np.ndarray], np.ndarray]


def _fold(coefficients: Iterable[Real], x: Real, double: Callable[[Real], Real]) -> Real:
    # Estrin's scheme. Its chain of dependent operations is short, and that is what a CPU waits on.
    terms = list(coefficients)
    while len(terms) > 1:
        pairs = [low + high * x for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, x = pairs + terms[2 * len(pairs) :], double(x)
    return terms[0]


def polynomial(coefficients: Iterable[Real], x: Real) -> Real:
    """The polynomial with these coefficients, the constant first."""
    return _fold(coefficients, x, lambda power: power * power)


class Series(Record):
    """A Chebyshev series on [−1, 1], held in the basis of products of T₁, T₂, T₄, …"""

    coefficients: Whole

    @classmethod
    def fit(cls, function: HostFunction, tolerance: float, sizes: Iterable[int]) -> "Series | None":
        """The shortest series of these sizes that is within an absolute tolerance, if any."""
        full = chebyshev.chebinterpolate(cast(Any, function), 191)
        for size in sizes:
            if np.abs(full[size : 2 * size]).max() < tolerance / 2:
                return cls(Whole(_in_product_basis(full[:size])))
        return None

    def __call__(self, x: Real) -> Real:
        return _fold(self.coefficients.value, x, lambda t: 2 * t * t - 1)


def _in_product_basis(terms: np.ndarray) -> np.ndarray:
    if len(terms) <= 2:
        return terms
    half = 2 ** ((len(terms) - 1).bit_length() - 1)
    # T(half + k) = 2·T(half)·T(k) − T(half − k)
    low, high = terms[:half].copy(), terms[half:].copy()
    low[half - np.arange(1, len(high))] -= high[1:]
    high[1:] *= 2
    return np.concatenate([_in_product_basis(low), _in_product_basis(high)])


_SEGMENT_BITS = 4
_SEGMENTS = 32 << _SEGMENT_BITS  # on each side of the centre
_TERMS = 7


class Table(Record):
    """A piecewise polynomial whose pieces widen with the distance from a centre.

    With y = 1 + |x − centre|/scale, the exponent and leading bits of y number the piece, so a
    look-up needs no search. Pieces that missed the tolerance, or lie out of reach, give NaN.
    """

    centre: Real
    scale: Real
    coefficients: Whole

    @classmethod
    def fit(
        cls, function: HostFunction, centre: float, scale: float, reach: float, tolerance: float
    ) -> "Table":
        """Tabulate out to `reach`. The tolerance is relative, and absolute below 1."""
        octave, step = np.divmod(np.arange(_SEGMENTS), 1 << _SEGMENT_BITS)
        width = 2.0 ** (octave - _SEGMENT_BITS)
        start = 2.0**octave + step * width
        used = min(np.searchsorted((start - 1) * scale, reach), _SEGMENTS - 1)
        # The last two points are not fitted: they test the piece.
        points = np.append((chebyshev.chebpts1(_TERMS) + 1) / 2, [0.001, 0.61])
        distance = (start[:used, None] - 1 + width[:used, None] * points) * scale
        values = function(centre + np.stack([distance, -distance]))
        powers = np.vander(points, _TERMS, increasing=True)
        with np.errstate(invalid="ignore", over="ignore"):
            base = values[..., :1]
            fitted = (values[..., :_TERMS] - base) @ np.linalg.inv(powers[:_TERMS]).T
            fitted[..., :1] += base
            error = np.abs(fitted @ powers[_TERMS:].T - values[..., _TERMS:])
            good = (error <= tolerance * np.maximum(np.abs(values[..., _TERMS:]), 1)).all(-1)
        endless = np.isinf(base[..., 0]) & (values == base).all(-1)
        fitted[endless] = np.pad(base[endless], [(0, 0), (0, _TERMS - 1)])
        good |= endless
        pieces = np.full((2, _SEGMENTS, _TERMS), np.nan)
        pieces[:, :used] = np.where(good[..., None], fitted, np.nan)
        return cls(np.float64(centre), np.float64(scale), Whole(pieces.reshape(-1, _TERMS)))

    def covers(self, reach: float) -> bool:
        """Whether every piece within `reach` of the centre is there."""
        needed = int(np.log2(1 + reach / self.scale) * (1 << _SEGMENT_BITS))
        pieces = self.coefficients.value.reshape(2, _SEGMENTS, _TERMS)
        return not np.isnan(pieces[:, :needed]).any()

    def __call__(self, x: Real) -> Real:
        offset = (x - self.centre) * (1 / self.scale)
        y = 1 + jnp.where(offset < 0, -offset, offset)
        integer, digits, bias = by_precision(y, (jnp.int64, 52, 1023), (jnp.int32, 23, 127))
        dropped = digits - _SEGMENT_BITS
        bits = jax.lax.bitcast_convert_type(y, integer)
        start = jax.lax.bitcast_convert_type(bits >> dropped << dropped, y.dtype)
        exponent = 2 * bias + _SEGMENT_BITS - (bits >> digits)
        per_width = jax.lax.bitcast_convert_type(exponent << digits, y.dtype)
        piece = ((bits >> dropped) - (bias << _SEGMENT_BITS)).astype(jnp.int32)
        piece = jnp.clip(piece, 0, _SEGMENTS - 1) + (offset < 0).astype(jnp.int32) * _SEGMENTS

        def look_up(piece: Real, within: Real) -> Real:
            terms = self.coefficients.value.at[piece].get(
                mode="promise_in_bounds", wrap_negative_indices=False
            )
            return polynomial([terms[..., k] for k in range(_TERMS)], within)

        # The branch keeps XLA from fusing all that led to x into the look-up, which is scalar.
        within = (y - start) * per_width
        return jax.lax.cond(self.scale > 0, look_up, lambda _, t: t * jnp.nan, piece, within)
