"""The exponential ratio's criterion at equal counts that differ by row, as a polynomial.

The remainder after n·log(1 + S) is h times a series in 1/n, with h = 1/(1 + S). Its k-th term is a
polynomial of degree k in h. A polynomial of that form is fitted to the Gauss–Laguerre rule.
"""

import functools
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from ..._engine.methods import Answer, Method, only_if
from ..._numerics.elementary import ordinary_log1p
from ..._numerics.interpolation.chebyshev import polynomial
from ..._numerics.types import Real
from .equal_counts import remainder

if TYPE_CHECKING:
    from .exponential_ratio import ExponentialRatio

# The polynomial is right to 2e-11 from this count on, except near the branch point at h = 0, which
# it leaves out by needing n²·h ≥ _LEAST_COUNT.
_LEAST_COUNT, _DEGREE = 5, 12


@functools.cache
def _coefficients() -> list[np.ndarray]:
    """For each power of 1/n, those of the powers of h."""
    points = (1 + chebpts1(4 * _DEGREE)) / 2
    share, shrink = (each.ravel() for each in np.meshgrid(points, points))
    n = _LEAST_COUNT / share
    shrink += (1 - shrink) * _LEAST_COUNT / n**2
    values = remainder(np, n, shrink, 64)
    d = values - n * np.log(shrink)
    outer, inner = np.tril_indices(_DEGREE + 1)
    basis = share[:, None] ** outer * shrink[:, None] ** (inner + 1)
    fitted = np.linalg.lstsq(basis / d[:, None], values / d, rcond=1e-15)[0]
    return [fitted[outer == k] * _LEAST_COUNT**k for k in range(_DEGREE + 1)]


def _criterion(data: "ExponentialRatio", null: Real) -> Answer:
    n, r = data.events1, null * (data.time1 / data.time2)
    spread, shrink, inverse = (r - 1) ** 2 / (4 * r), 4 * r / (r + 1) ** 2, 1 / n
    series = polynomial((polynomial(map(float, row), shrink) for row in _coefficients()), inverse)
    d = n * ordinary_log1p(spread) + shrink * series
    return only_if((n >= _LEAST_COUNT) & (n * n * shrink >= _LEAST_COUNT), d)


BY_POLYNOMIAL = Method(_criterion, partial=True, least_rows=4096)
