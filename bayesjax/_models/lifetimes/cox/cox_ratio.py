"""The ratio of two hazards, by the partial likelihood of Cox (1972)."""

import math
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.scipy.special import log_ndtr

from ...._domains import POSITIVES
from ...._engine.checks import FINITE, NON_NEGATIVE, Requirement, quantity
from ...._engine.methods import Method
from ...._numerics.distributions.tails import Tails
from ...._numerics.elementary import at_least, at_most, clamp, exp, log, log1p, magnitude
from ...._numerics.quadrature.sinh_rule import log_integral
from ...._numerics.roots import find_root
from ...._numerics.types import Anchor, ArrayLike, Quantity, Real
from ....priors import Prior
from ...protocol import COUNT, Model, Parameter, scale_prior
from ...raw.columns import RawData
from ...reporting import EACH_SHAPE, Wording
from ..lives import Lives, chance_of_outliving
from ..time_on_test import LIFETIMES
from .odds import cox_fields
from .product_form import product_methods
from .risk_sets import unit_requirements, unit_summary

# Beyond this log hazard ratio every chance is 0 or 1, and the logarithms are straight lines.
_EDGE = 100.0
# Where to look for switches of the loss, in the likelihood's widths from its centre.
_SEARCH = np.sinh(np.linspace(-4.2, 4.2, 48))
_MOST_SWITCHES = 3


class CoxRatio(Model):
    """Two groups of lifetimes of any law. The parameter is η = hazard 1 / hazard 2.

    A large η means that group 2 lives longer. The one assumption is that η is the same at every
    age. Only the order of the times counts, and ties follow Efron. Build it with `from_samples` or
    `read`, which work out the fields.

    A failure with a and b units at risk falls in group 1 with chance aη/(aη + b), and every verb
    works on that law. The p-value is the log-rank test's, which is approximate in small samples.

    >>> import bayesjax as bj
    >>> data = bj.CoxRatio.from_samples([1.05, 1.06, 0.78], [1.32, 0.40, 1.45, 0.26])
    >>> float(bj.brc(data).statistic)
    0.5138
    """

    events1: Quantity = quantity(COUNT, "the number of failures in group 1")
    events2: Quantity = quantity(COUNT, "the number of failures in group 2")
    compared1: Quantity = quantity(COUNT, "the failures in group 1 while group 2 had units at risk")
    expected1: Quantity = quantity(NON_NEGATIVE, "the log-rank test's expectation of those")
    variance: Quantity = quantity(NON_NEGATIVE, "the log-rank test's variance of those")
    odds: Quantity = quantity(
        NON_NEGATIVE, "a/b at each failure with units at risk in both groups, and then 0", axes=1
    )
    weights: Quantity = quantity(
        FINITE, "the failures that each of the odds stands for", default=(1.0,), axes=1
    )
    classical_test = "log-rank test"
    life_law = "weibull"
    remedies = (EACH_SHAPE,)
    for_more_groups = "ExponentialGroups"
    wording = Wording(comparison="{more} fails at {size} times the rate of {less}")
    parameter = Parameter("η", "hazard of {0} / hazard of {1}", POSITIVES, 1, chance_of_outliving)
    raw_data = RawData(
        LIFETIMES.columns,
        unit_summary,
        groups=2,
        combine=cox_fields,
        requirements=unit_requirements,
        checks=("proportional_hazards",),
    )

    @classmethod
    def from_samples(
        cls,
        x1: ArrayLike,
        x2: ArrayLike,
        *,
        event1: ArrayLike | None = None,
        event2: ArrayLike | None = None,
        entry1: ArrayLike | None = None,
        entry2: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Self:
        """From lifetimes, with the observations on the last axis.

        Args:
            x1: The age of each unit of group 1 when it failed or was censored.
            x2: Those of group 2.
            event1: 1 for a failure and 0 for a censored time. By default all are failures.
            event2: The same for group 2.
            entry1: The age at which each unit came under observation. By default, from the start.
            entry2: The same for group 2.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.CoxRatio.from_samples([3, 5, 8], [4, 9, 9], event2=[1, 0, 0])
        >>> float(data.events1), float(data.events2)
        (3.0, 1.0)
        """
        columns = {"event1": event1, "event2": event2, "entry1": entry1, "entry2": entry2}
        return super().from_samples(x1, x2, **columns, unit=unit)

    @classmethod
    def lives(cls, truth: Real, shape: Real | None) -> Lives:
        """Group 1 has mean life 1, and group 2 its hazard over η at every age."""
        one = 1 + 0 * truth
        return Lives((one, one), hazards=(one, 1 / truth))

    def constraints(self) -> Iterable[Requirement]:
        within = (self.compared1 <= self.events1) & (self.compared2 >= 0)
        yield Requirement("compared1", self.compared1, within, "not exceed events1, or the odds")

    @property
    def compared(self) -> Real:
        """The failures at which both groups had units at risk. No others say anything of η."""
        return ((self.odds > 0) * self.weights).sum(-1).round()

    @property
    def compared2(self) -> Real:
        return self.compared - self.compared1

    def _odds_at(self, free: Real) -> Real:
        return exp(clamp(free, -_EDGE, _EDGE))[..., None] * self.odds

    def chances(self, free: Real) -> Real:
        """The chance that each failure falls in group 1, on a new last axis."""
        odds = self._odds_at(free)
        return odds / (1 + odds)

    def _expected(self, free: Real) -> Real:
        return (self.weights * self.chances(free)).sum(-1)

    def _information(self, free: Real) -> Real:
        return (self.weights * self.chances(free) / (1 + self._odds_at(free))).sum(-1)

    def log_likelihood(self, free: Real) -> Real:
        near = clamp(free, -_EDGE, _EDGE)
        inside = self.compared1 * near - (self.weights * log1p(self._odds_at(near))).sum(-1)
        return inside + jnp.where(free > 0, -self.compared2, self.compared1) * (free - near)

    def _where_expected(self, count: Real) -> Real:
        """The log hazard ratio under which group 1 would expect this many of the failures."""
        guess = Anchor(jnp.zeros_like(count), jnp.ones_like(count))
        return find_root(_surplus, (self, count), guess, guess.centre - _EDGE, guess.centre + _EDGE)

    def location(self) -> Anchor:
        # Half a failure more in each group gives a cliff its place, too.
        data = stop_gradient(self)
        centre = data._where_expected(data.compared * (data.compared1 + 0.5) / (data.compared + 1))
        return Anchor(centre, 1 / jnp.sqrt(at_least(data._information(centre), 1.0)))

    def default_prior(self, centre: Real) -> Prior:
        return scale_prior(centre)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        unweighted = isinstance(self.weights, np.ndarray) and np.array_equal(self.weights, [1])
        return product_methods(prior, side) if unweighted else ()

    def sample_size(self) -> Real:
        # With nothing to compare there is no evidence, and this makes those Bayes factors 1.
        return jnp.where(self.compared > 0, self.events1 + self.events2, 1.0)

    def training_requirements(self) -> Iterable[Requirement]:
        return ()

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        centre, scale = self.location()
        height = stop_gradient(self.log_likelihood(centre))

        def log_density(at: Real) -> Real:
            return fraction * (self.log_likelihood(at) - height) + self.log_reference_prior(at)

        prior_centre = stop_gradient(self._where_expected(self.compared / 2))
        anchors = [
            Anchor(centre, at_most(scale / jnp.sqrt(fraction), 1.0)),
            Anchor(prior_centre, jnp.ones_like(scale)),
        ]
        far = jnp.full_like(centre, math.inf)
        return log_density(free) - log_integral(log_density, anchors, -far, far).log_value

    def log_likelihood_maximum(self) -> Real:
        # If one group has all the failures, the likelihood rises to a limit.
        peak = self._where_expected(clamp(self.compared1, 1e-12, self.compared * (1 - 1e-13)))
        return self.log_likelihood(stop_gradient(peak))

    def log_reference_prior(self, free: Real) -> Real:
        near = clamp(free, -_EDGE, _EDGE)
        # With nothing to compare, any proper prior gives the fractional Bayes factor of 1.
        information = self._information(near) + (self.compared == 0) * exp(-magnitude(near))
        return (log(information) - magnitude(free - near)) / 2

    def reference_requirements(self) -> Iterable[Requirement]:
        text = "hold a failure at which both groups had units at risk"
        yield Requirement("the data", None, self.compared > 0, text)

    def _divergences(self, free: Real, null: Real) -> tuple[Real, Real]:
        """Kullback–Leibler over all the failures, from `free` to `null` and back."""
        rise, step = self.log_likelihood(free) - self.log_likelihood(null), free - null
        score, null_score = (self.compared1 - self._expected(at) for at in (free, null))
        return rise - score * step, null_score * step - rise

    def loss(self, free: Real, null: Real) -> Real:
        edge = 700.0
        there, back = self._divergences(clamp(free, -edge, edge), clamp(null, -edge, edge))
        return at_least(at_most(there, back), 0.0)

    def kinks(self, null: Real) -> list[Real]:
        """The null, and the switches nearest to the likelihood's centre. Mostly there is one."""
        centre, scale = self.location()
        grid = centre + scale * jnp.asarray(_SEARCH, float)
        rises = _asymmetry(grid, stop_gradient((self, null, 1.0))) > 0
        distance = jnp.where(rises[1:] != rises[:-1], magnitude(grid[1:] - centre), jnp.inf)

        def switch(at: Real) -> Real:
            low, high = grid[at], grid[at + (distance[at] < jnp.inf)]
            given = self, null, jnp.where(rises[at], -1.0, 1.0)
            return find_root(_asymmetry, given, Anchor((low + high) / 2, scale), low, high)

        return [null, *jax.vmap(switch)(jnp.argsort(distance)[:_MOST_SWITCHES])]

    def log_tails(self, free: Real) -> Tails:
        """The score test, with the allowance for ties that makes it the log-rank test at η = 1."""
        equal = jnp.zeros_like(free)
        expected = self.expected1 + (self._expected(free) - self._expected(equal))
        variance = self.variance * self._information(free) / self._information(equal)
        # If all that were at risk failed at once, nothing could have been otherwise.
        varies = variance > 0
        z = (self.compared1 - expected) / jnp.sqrt(jnp.where(varies, variance, 1.0))
        return jnp.where(varies, log_ndtr(z), 0.0), jnp.where(varies, log_ndtr(-z), 0.0)


def _surplus(free: Real, given: tuple[CoxRatio, Real]) -> Real:
    data, count = given
    return data._expected(free) - count


def _asymmetry(free: Real, given: tuple[CoxRatio, Real, Real]) -> Real:
    """The difference of the two divergences, freed of its triple zero at the null."""
    data, null, sign = given
    step = jnp.where(magnitude(free - null) < 1e-3, 1e-3, free - null)
    there, back = data._divergences(null + step, null)
    return sign * (there - back) / step**3
