"""Polynomials in two variables, as caches of integrals that a likelihood would otherwise repeat."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from ..quadrature.gauss import weighted_sum
from ..types import Real
from .chebyshev import Series


class Surface(NamedTuple):
    """A smooth function on the unit square: one value of y, for the row, and many of x."""

    coefficients: np.ndarray  # powers of y down the rows, the terms of a `Series` in x across

    @classmethod
    def fit(cls, function: Callable[..., np.ndarray], x_terms: int, y_terms: int) -> "Surface":
        """Interpolate at Chebyshev points, none of which is on an edge."""
        x, y = chebyshev.chebpts1(x_terms), chebyshev.chebpts1(y_terms)
        values = function((x + 1) / 2, (y[:, None] + 1) / 2)
        in_x = np.linalg.solve(Series(np.eye(x_terms))(x[:, None]), values.T).T
        return cls(np.linalg.solve(np.vander(y, increasing=True), in_x))

    def __call__(self, x: Real, y: Real) -> Real:
        powers = jnp.stack([(2 * y - 1) ** k for k in range(len(self.coefficients))])
        return Series(weighted_sum(powers, self.coefficients))(2 * x - 1)
