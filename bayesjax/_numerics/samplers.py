"""Samplers with no rejection step, so that they vectorise."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .elementary import exp, log
from .interpolation.chebyshev import Series, polynomial
from .types import Real

# Box–Muller on 52 bits reaches no normal score beyond this.
_LARGEST_SCORE = 8.6


def uniforms(key: jax.Array, shape: tuple[int, ...], dtype: np.dtype) -> Real:
    """Uniform draws that are never 0 or 1."""
    info = np.finfo(dtype)
    bits = _split_mix(key, shape) if info.bits == 64 else jax.random.bits(key, shape, np.uint32)
    one = np.ones((), dtype).view(bits.dtype)
    in_one_to_two = jax.lax.bitcast_convert_type(bits >> (info.bits - info.nmant) | one, dtype)
    return in_one_to_two - (1 - float(info.eps) / 2)


def _split_mix(key: jax.Array, shape: tuple[int, ...]) -> Real:
    """A run of SplitMix64 (Steele, Lea and Flood, 2014) from a start that the key picks.

    On a CPU it is seven times quicker than JAX's own generators.
    """
    steps = jnp.arange(math.prod(shape), dtype=np.uint64).reshape(shape)
    state = jax.random.bits(key, (), np.uint64) + steps * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> 31)


def normal_pair(key: jax.Array, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Real, Real]:
    """Two independent arrays of standard normal draws, by Box and Muller's method."""
    length_key, angle_key = jax.random.split(key)
    radius = jnp.sqrt(-2 * log(uniforms(length_key, shape, dtype)))
    turn = 2 * uniforms(angle_key, shape, dtype) - 1
    size = jnp.abs(turn)
    sin = _sin_pi(0.5 - jnp.abs(size - 0.5))
    return radius * _sin_pi(0.5 - size), radius * jnp.where(turn < 0, -sin, sin)


def _sin_pi(x: Real) -> Real:
    """sin πx for |x| ≤ ½."""
    terms = [(-1) ** (k // 2) * math.pi**k / math.factorial(k) for k in range(1, 20, 2)]
    return x * polynomial(terms, x * x)


def normals(key: jax.Array, size: int, dtype: np.dtype) -> Real:
    """An even number of standard normal draws."""
    return jnp.concatenate(normal_pair(key, (size // 2,), dtype))


class GammaQuantile(NamedTuple):
    """Turns a standard normal score into the Gamma(shape, 1) value with the same tail area."""

    shape: Real
    log_ratio: Series  # log(value/shape)

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def fit(shape: float) -> "GammaQuantile":
        """For a shape of ½ or more, or of 0, which gives zeros."""
        from scipy import special

        def log_ratio(x: np.ndarray) -> np.ndarray:
            score, size = x * _LARGEST_SCORE, shape or 1.0
            if size > 1e5:
                # SciPy's inverse loses digits here, where Cornish and Fisher's series has them all.
                return np.log1p(_cornish_fisher(score, 1 / math.sqrt(size)))
            lower = special.gammaincinv(size, special.ndtr(score))
            upper = special.gammainccinv(size, special.ndtr(-score))
            return np.log(np.where(score < 0, lower, upper) / size)

        tolerance = 1e-9 / math.sqrt(max(shape, 1))
        series = Series.fit(log_ratio, tolerance, (14, 22, 40, 64, 96))
        if series is None or 0 < shape < 0.5:
            raise ValueError(f"n is too small to simulate: it gives a gamma shape of {shape:g}")
        return GammaQuantile(np.float64(shape), series)

    def __call__(self, score: Real) -> Real:
        return self.shape * exp(self.log_ratio(score * (1 / _LARGEST_SCORE)))


class AliasTable(NamedTuple):
    """Draws an index with given chances from one uniform draw and one look-up (Walker, 1977)."""

    size: Real
    rows: Real  # for each slot: the chance of keeping it, and its alias

    @classmethod
    def of(cls, chances: np.ndarray) -> "AliasTable":
        shares = (chances * (len(chances) / chances.sum())).tolist()
        aliases = list(range(len(shares)))
        small = [i for i, share in enumerate(shares) if share < 1]
        large = [i for i, share in enumerate(shares) if share >= 1]
        while small and large:
            slot, donor = small.pop(), large[-1]
            aliases[slot] = donor
            shares[donor] -= 1 - shares[slot]
            if shares[donor] < 1:
                small.append(large.pop())
        return cls(np.float64(len(shares)), bucketed(np.column_stack([shares, aliases])))

    def sample(self, key: jax.Array, size: int) -> Real:
        """Indices, as floats."""
        dtype = self.rows.dtype
        if dtype == np.float64:
            spot = uniforms(key, (size,), dtype) * self.size
            slot, coin = jnp.floor(spot), spot - jnp.floor(spot)
        else:  # a float32 has too few bits to pick both the slot and the alias
            slot = jax.random.randint(key, (size,), 0, self.size.astype(jnp.int32)).astype(dtype)
            coin = uniforms(jax.random.fold_in(key, 1), (size,), dtype)
        row = look_up(self.rows, slot)
        return jnp.where(coin < row[:, 0], slot, row[:, 1])


def bucketed(table: np.ndarray) -> np.ndarray:
    """Pad a table's first axis to one of a few lengths, so that tables share compiled kernels."""
    size = 1024 * 32 ** math.ceil(math.log(max(len(table) / 1024, 1), 32))
    return zero_padded(table, size)


def zero_padded(array: np.ndarray, length: int) -> np.ndarray:
    """With zeros added to its first axis, if that is shorter than `length`."""
    if len(array) >= length:
        return array
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def look_up(table: Real, index: Real) -> Real:
    return table.at[index.astype(jnp.int32)].get(mode="clip", wrap_negative_indices=False)


def _cornish_fisher(z: np.ndarray, step: float) -> np.ndarray:
    terms = (
        z,
        (z**2 - 1) / 3,
        (z**3 - 7 * z) / 36,
        -(3 * z**4 + 7 * z**2 - 16) / 810,
        (9 * z**5 + 256 * z**3 - 433 * z) / 38880,
        (12 * z**6 - 243 * z**4 - 923 * z**2 + 1472) / 204120,
    )
    return np.asarray(step * polynomial(terms, step))
