"""What a Weibull likelihood of shape k needs of a sample: its failures, and T(k) = Σ xᵏ."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from numpy.polynomial import chebyshev

from ...._numerics.elementary import at_least, at_most, clamp, exp, expm1, log, log1p
from ...._numerics.interpolation.chebyshev import polynomial
from ...._numerics.quadrature.gauss import weighted_sum
from ...._numerics.types import Real

_PIECES, _TERMS = 32, 14
_POINTS = chebyshev.chebpts1(_TERMS)


class LogTimes(NamedTuple):
    """One group's times, as logs of their ratios to the longest, so that no power overflows."""

    logs: Real
    #: 1 for a unit, and 0 for padding.
    present: Real
    log_longest: Real
    failures: Real
    #: Minus the sum of the failures' `logs`. The likelihood falls as exp(−k·shortfall).
    shortfall: Real

    @classmethod
    def of(cls, x: Real, event: Real) -> "LogTimes":
        present, longest = x > 0, x.max()
        logs = log(jnp.where(present, x / longest, 1.0))
        return cls(logs, present.astype(float), log(longest), _total(event), -_total(event * logs))

    def powers(self, shape: Real) -> Real:
        """xᵏ for each unit, on a new last axis."""
        return exp(shape[..., None] * self.logs) * self.present

    def log_sum(self, shape: Real) -> Real:
        """log T(k), in units of the longest time."""
        return log(_total(self.powers(shape)))

    def moments(self, shape: Real) -> tuple[Real, Real]:
        """The first and second derivatives of `log_sum`."""
        powers = self.powers(shape)
        mass, first, second = (_total(powers * self.logs**order) for order in range(3))
        return first / mass, second / mass - (first / mass) ** 2


class PowerSums(NamedTuple):
    """`LogTimes.log_sum` as a piecewise polynomial in log(1 + k·spread), for any k.

    An integral over k then costs the same for a million units as for ten.
    """

    coefficients: Real
    spread: Real
    #: Beyond this shape only the longest times count.
    largest: Real

    @classmethod
    def fit(cls, times: LogTimes, typical: Real) -> "PowerSums":
        """`typical` is a shape of the order of the best one."""
        logs, typical = stop_gradient((times.logs, typical))
        gap = -jnp.where(logs < 0, logs, -np.inf).max()
        # Past the upper limit, an error in log T is lost beside k·shortfall.
        largest = clamp(50 / gap, 200 * typical, 1e8 * typical)
        sums = cls(jnp.zeros(()), at_least(-logs.min(), 1 / typical), largest)
        places = jnp.asarray(np.arange(_PIECES)[:, None] + (_POINTS + 1) / 2, float)
        shapes = expm1(places * sums._piece) / sums.spread
        # One shape at a time keeps the memory to that of the sample, with derivatives too.
        values = jax.lax.map(jax.checkpoint(times.log_sum), shapes.ravel()).reshape(shapes.shape)
        # Less their level, the values lose no digits on the way to powers.
        level = values[:, :1]
        terms = weighted_sum(values - level, np.linalg.inv(np.vander(_POINTS, increasing=True)).T)
        return sums._replace(coefficients=terms.at[:, :1].add(level))

    @property
    def _piece(self) -> Real:
        return log1p(self.largest * self.spread) / _PIECES

    def __call__(self, shape: Real) -> Real:
        place = log1p(at_most(shape, self.largest) * self.spread) / self._piece
        index = jnp.clip(place.astype(jnp.int32), 0, _PIECES - 1)
        terms = self.coefficients.at[index].get(mode="promise_in_bounds")
        return polynomial(jnp.unstack(terms, axis=-1), 2 * (place - index) - 1)


def _total(values: Real) -> Real:
    return weighted_sum(values, np.ones(values.shape[-1]))
