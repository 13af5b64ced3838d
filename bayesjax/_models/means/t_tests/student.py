"""What Student's tests of one and of two samples share, as models and as studies."""

from collections.abc import Iterable
from typing import Self

import jax.numpy as jnp

from ...._domains import EFFECTS
from ...._engine.checks import (
    FINITE,
    NON_NEGATIVE,
    between,
    quantity,
)
from ...._engine.methods import Method
from ...._numerics.distributions.noncentral_t import (
    angle_location,
    least_divergence,
    noncentral_kernel,
)
from ...._numerics.elementary import arcsinh, at_least, clamp, larger_first, log, sqrt
from ...._numerics.types import Anchor, Quantity, Real
from ....priors import Prior
from ...protocol import MeanDifference
from ...studies import ScalarStudy
from .bayes_factors import t_test_methods
from .standardised_effect import StandardisedEffect

_LARGEST_T = 1e12
_STATISTIC = between(-_LARGEST_T, _LARGEST_T)


class TTest(StandardisedEffect):
    """A t statistic with `df` degrees of freedom and noncentrality δ·√`effective_size`."""

    t: Quantity = quantity(_STATISTIC, "the t statistic")
    #: The denominator of t, in the data's units. Only `mean_difference` needs it.
    stderr: Real | None = None
    optional_numbers = (("mu", FINITE), ("stderr", NON_NEGATIVE))
    classical_test = "t-test"

    @property
    def df(self) -> Real:
        """The degrees of freedom."""
        raise NotImplementedError

    @property
    def effective_size(self) -> Real:
        """The variance of one observation over that of the estimated effect."""
        raise NotImplementedError

    def student(self) -> tuple[Real, Real, Real]:
        return self.t, self.df, self.effective_size

    def reduced(self) -> Self:
        return self.replace(stderr=None, mu=None)

    def mean_difference(self) -> MeanDifference:
        if self.stderr is None:
            raise ValueError(
                "t alone has no units: give its stderr too, or use from_samples or from_summaries"
            )
        value = self.t * self.stderr + (0.0 if self.mu is None else self.mu)
        return MeanDifference(value, self.stderr, self.df)

    def _per_observation(self, free: Real) -> Real:
        """The effect that gives one sample of all the observations the same noncentrality."""
        return EFFECTS.value(free) * jnp.sqrt(self.effective_size / self.sample_size())

    def log_likelihood(self, free: Real) -> Real:
        k = self.df + 1
        scaled = EFFECTS.value(free) * jnp.sqrt(self.effective_size / k)
        return noncentral_kernel(self.t / sqrt(self.df), scaled, k)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        return t_test_methods(prior, null, side)

    def log_reference_prior(self, free: Real) -> Real:
        # The function is constant far out, where the squares would overflow.
        free = clamp(free, -40.0, 40.0)
        return log((1 + EFFECTS.value(free) ** 2) / (2 + self._per_observation(free) ** 2)) / 2

    def loss(self, free: Real, null: Real) -> Real:
        # The divergence from the larger effect to the smaller is the smaller of the two.
        ordered = larger_first(self._per_observation(free), self._per_observation(null))
        return self.sample_size() * least_divergence(*ordered)[0]

    def kinks(self, null: Real) -> list[Real]:
        return [null, -null]


class TStudy(ScalarStudy):
    """Totals are those of the standard normal noise: each group's sum, then the sum of squares."""

    smallest = 2

    def with_t(self, t: Real) -> TTest:
        raise NotImplementedError

    def _observed(self, effect: Real, residual_squares: Real) -> TTest:
        plan = self.with_t(effect)
        squares = at_least(residual_squares, 1e-30)
        t = effect * jnp.sqrt(plan.effective_size * plan.df / squares)
        return self.with_t(clamp(t, -_LARGEST_T, _LARGEST_T))

    def statistic(self, data: TTest) -> Real:
        return arcsinh(data.t / sqrt(data.df))

    def data(self, statistic: Real) -> TTest:
        t = EFFECTS.value(statistic) * jnp.sqrt(self.with_t(statistic).df)
        return self.with_t(clamp(t, -_LARGEST_T, _LARGEST_T))

    def location(self, free: Real) -> Anchor:
        plan = self.with_t(free)
        return angle_location(EFFECTS.value(free) * jnp.sqrt(plan.effective_size), plan.df)
