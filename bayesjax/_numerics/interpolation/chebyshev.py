"""Polynomials, as caches of slower functions."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import chebyshev

from ..types import Real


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


@functools.cache
def interpolation_rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Chebyshev points, with both ends, and the matrix that turns values at them into a series."""
    nodes = chebyshev.chebpts2(size)
    return nodes, np.linalg.inv(chebyshev.chebvander(nodes, size - 1))


def clenshaw(series: Real, position: Real) -> Real:
    """The sum of a Chebyshev series in its usual basis, as a loop that compiles once."""

    def step(sums: tuple[Array, Array], coefficient: Array) -> tuple[tuple[Array, Array], None]:
        return (coefficient + 2 * position * sums[0] - sums[1], sums[0]), None

    zero = jnp.zeros_like(position)
    (last, before), _ = jax.lax.scan(step, (zero, zero), series, reverse=True)
    return last - position * before


class Series(NamedTuple):
    """A Chebyshev series on [−1, 1], held in the basis of products of T₁, T₂, T₄, …"""

    coefficients: Real

    @classmethod
    def fit(cls, function: Callable, tolerance: float, sizes: Iterable[int]) -> "Series | None":
        """The shortest series of these sizes that is within an absolute tolerance, if any."""
        full = chebyshev.chebinterpolate(function, 191)
        for size in sizes:
            if np.abs(full[size : 2 * size]).max() < tolerance / 2:
                return cls(_in_product_basis(full[:size]))
        return None

    def __call__(self, x: Real) -> Real:
        return _fold(self.coefficients, x, lambda t: 2 * t * t - 1)


def _in_product_basis(terms: np.ndarray) -> np.ndarray:
    if len(terms) <= 2:
        return terms
    half = 2 ** ((len(terms) - 1).bit_length() - 1)
    # T(half + k) = 2·T(half)·T(k) − T(half − k)
    low, high = terms[:half].copy(), terms[half:].copy()
    low[half - np.arange(1, len(high))] -= high[1:]
    high[1:] *= 2
    return np.concatenate([_in_product_basis(low), _in_product_basis(high)])
