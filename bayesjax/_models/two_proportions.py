"""Two chances of success, compared on the log odds scale (Kass and Vaidyanathan, 1992)."""

from collections.abc import Iterable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from .._numerics.checks import FRACTION, Requirement, quantity
from .._numerics.counts import BinomialLaw, CountLaw
from .._numerics.domains import PROBABILITIES, REALS, Anchor
from .._numerics.elementary import at_least, at_most, clamp, exp, log, magnitude, sqrt
from .._numerics.gauss import weighted_sum
from .._numerics.precision import by_precision, constant
from .._numerics.records import Real
from .._numerics.special import beta_location, binomial_kernel
from ..priors import Normal, Prior
from .binomial import Binomial
from .protocol import COUNT, SAMPLE_SIZE, Model, Parameter
from .samples import indicators
from .studies import CountStudy, Totals

_DEFAULT_PRIOR = Normal(0, 1)
# The trapezium rule for β, in standard deviations from its mode. A zero cell skews it this far.
_OFFSETS = np.linspace(-10, 10, 48)
_MOST_STEPS = 100


class TwoProportionsStudy(CountStudy):
    n2: Real = quantity(SAMPLE_SIZE, "the number of trials in group 2")
    baseline: Real = quantity(FRACTION, "the chance of success in group 2")
    unit = "trials"

    def constraints(self) -> Iterable[Requirement]:
        for name, size in (("n", self.n), ("n2", self.n2)):
            yield Requirement(name, size, size % 1 == 0, "be a whole number of trials")

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        chance = PROBABILITIES.value(PROBABILITIES.free(self.baseline) + truth)
        return BinomialLaw(self.n, chance), BinomialLaw(self.n2, self.baseline)

    def summarise(self, totals: Totals, truth: Real) -> "TwoProportions":
        return TwoProportions.unchecked(
            successes1=totals[0], trials1=self.n, successes2=totals[1], trials2=self.n2
        )


class TwoProportions(Model):
    """An A/B test. The parameter is ψ = log odds of success in group 1 − those in group 2.

    The groups' log odds are β + ψ/2 and β − ψ/2, and β has a standard normal prior under every
    hypothesis. There is no reference criterion, so an estimate uses the prior on ψ.

    >>> import bayesjax as bj
    >>> data = bj.TwoProportions(successes1=18, trials1=1129, successes2=0, trials2=1131)
    >>> float(bj.bayes_factor(data, null=0).log_bf10)
    5.8417
    """

    successes1: Real = quantity(COUNT, "the number of successes in group 1")
    trials1: Real = quantity(SAMPLE_SIZE, "the number of trials in group 1")
    successes2: Real = quantity(COUNT, "the number of successes in group 2")
    trials2: Real = quantity(SAMPLE_SIZE, "the number of trials in group 2")
    parameter = Parameter("ψ", "log odds of {0} − log odds of {1}", REALS, no_effect=0)
    study = TwoProportionsStudy
    likelihood_cost = 600

    @classmethod
    def from_samples(cls, x1: Any, x2: Any) -> Self:
        """From each group's outcomes: 1 (or true) for a success and 0 for a failure."""
        one, two = (Binomial.from_samples(indicators(*x)) for x in (("x1", x1), ("x2", x2)))
        return cls(
            successes1=one.successes,
            trials1=one.trials,
            successes2=two.successes,
            trials2=two.trials,
        )

    def constraints(self) -> Iterable[Requirement]:
        for group, (successes, failures) in enumerate(self._groups(), start=1):
            text = f"not exceed trials{group}"
            yield Requirement(f"successes{group}", successes, failures >= 0, text)

    def _groups(self) -> tuple[tuple[Real, Real], ...]:
        """Each group's successes and failures."""
        return (
            (self.successes1, self.trials1 - self.successes1),
            (self.successes2, self.trials2 - self.successes2),
        )

    def log_likelihood(self, free: Real) -> Real:
        far = by_precision(free, 1e28, 1e13)
        return _log_marginal(self._groups(), clamp(free, -far, far) / 2)

    def location(self) -> Anchor:
        # The prior on β moves β/2 of each group's successes to its failures, which tells at a zero.
        beta = 0.0
        for _ in range(3):
            one, two = (
                beta_location(at_least(s - beta / 2, 0.0), at_least(f + beta / 2, 0.0))
                for s, f in self._groups()
            )
            beta = (one.centre + two.centre) / 2
        return Anchor(one.centre - two.centre, jnp.hypot(one.scale, two.scale))

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR.replace(loc=centre)


@jax.jit
def _log_marginal(groups: Any, half: Real) -> Real:
    """The log likelihood at ψ = 2·half, with β integrated out."""

    def log_joint(beta: Real, half: Real) -> Real:
        first, second = (
            binomial_kernel(beta + half, *groups[0]),
            binomial_kernel(beta - half, *groups[1]),
        )
        return first + second - beta * beta / 2

    mode, scale = _nuisance_peak(*stop_gradient((groups, half)))
    heights = log_joint(
        mode[..., None] + scale[..., None] * constant(_OFFSETS, half), half[..., None]
    )
    top = stop_gradient(heights[..., len(_OFFSETS) // 2])
    # Rounding can put a huge log integrand well above its peak.
    total = weighted_sum(exp(at_most(heights - top[..., None], 10.0)), np.ones_like(_OFFSETS))
    return top + log(total * scale)


def _nuisance_peak(groups: Any, half: Real) -> Anchor:
    """The one mode of β and its spread, by Newton's method inside a bracket."""

    def slope_and_curvature(beta: Real) -> tuple[Real, Real]:
        slope, curvature = -beta, 1.0
        for (successes, failures), logit in zip(groups, (beta + half, beta - half), strict=True):
            odds = exp(-magnitude(logit))
            expected = (successes + failures) * odds / (1 + odds)
            slope += jnp.where(logit < 0, successes - expected, expected - failures)
            curvature += expected / (1 + odds)
        return slope, curvature

    def advance(state: tuple[Real, ...]) -> tuple[Real, ...]:
        beta, low, high, _, _, steps = state
        slope, curvature = slope_and_curvature(beta)
        low, high = jnp.where(slope > 0, beta, low), jnp.where(slope > 0, high, beta)
        step, scale = slope / curvature, 1 / sqrt(curvature)
        tolerance = 1e-3 * scale + 4 * jnp.finfo(beta.dtype).eps * (jnp.abs(beta) + jnp.abs(half))
        moving = jnp.abs(step) > tolerance
        # A step across most of the bracket could bounce between two flat stretches for ever.
        beta = jnp.where(moving & (jnp.abs(step) > (high - low) / 2), (low + high) / 2, beta + step)
        return beta, low, high, scale, moving.any(), steps + 1

    (s1, f1), (s2, f2) = groups
    one, two = beta_location(s1, f1), beta_location(s2, f2)
    weight1, weight2 = 1 / one.scale**2, 1 / two.scale**2
    guess = (weight1 * (one.centre - half) + weight2 * (two.centre + half)) / (
        1 + weight1 + weight2
    )
    reach = jnp.abs(half) + 30
    low, high = at_least(-reach, -f1 - f2 - 1), at_most(reach, s1 + s2 + 1)
    start = (clamp(guess, low, high), low, high, jnp.ones_like(guess), True, 0)
    found = jax.lax.while_loop(lambda state: state[4] & (state[5] < _MOST_STEPS), advance, start)
    return Anchor(found[0], found[3])
