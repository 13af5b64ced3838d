"""Polynomials, as caches of slower functions."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.polynomial import chebyshev

from ..types import Real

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


class Series(NamedTuple):
    """A Chebyshev series on [−1, 1], held in the basis of products of T₁, T₂, T₄, …"""

    coefficients: Real

    @classmethod
    def fit(cls, function: HostFunction, tolerance: float, sizes: Iterable[int]) -> "Series | None":
        """The shortest series of these sizes that is within an absolute tolerance, if any."""
        full = chebyshev.chebinterpolate(cast(Any, function), 191)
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
