"""Laws of whole-number outcomes: their chances, their likely range and draws from them."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.records import Record
from ..._numerics.distributions.log_densities import log_gamma_log_density, logit_beta_log_density
from ..._numerics.elementary import at_least, expm1, log, log1p
from ..._numerics.samplers import uniforms
from ..._numerics.types import Real


class CountLaw(Record):
    """A law on whole numbers whose log chances are concave."""

    def log_chance(self, count: Real) -> Real:
        """For a count between the `limits`."""
        raise NotImplementedError

    def limits(self) -> tuple[Real, Real]:
        """The least and greatest possible count."""
        raise NotImplementedError

    def moments(self) -> tuple[Real, Real]:
        """The mean and the variance."""
        raise NotImplementedError

    def likely_range(self) -> tuple[Real, Real]:
        """Whole numbers outside which lies less than 1e-15 of the mass (Bernstein's bound)."""
        (mean, variance), (low, high) = self.moments(), self.limits()
        reach = 12 + jnp.sqrt(144 + 72 * variance)
        return jnp.maximum(jnp.floor(mean - reach), low), jnp.minimum(jnp.ceil(mean + reach), high)

    def sample(self, key: jax.Array, size: int, dtype: np.dtype) -> Real:
        """Draws when each row has its own law, by Stadlober's ratio of uniforms."""
        (mean, variance), (low, high) = self.moments(), self.limits()
        spread = 2 * (jnp.sqrt(2 / math.e * (variance + 0.5)) + 1.5 - math.sqrt(3 / math.e))
        near = jnp.floor(mean)
        peak = jnp.maximum(self.log_chance(near), self.log_chance(jnp.minimum(near + 1, high)))

        def attempt(state: tuple[Real, int]) -> tuple[Real, int]:
            counts, tries = state
            u, v = uniforms(jax.random.fold_in(key, tries), (2, size), dtype)
            count = jnp.floor(mean + 0.5 + spread * (v - 0.5) / u)
            fits = 2 * log(u) <= self.log_chance(jnp.clip(count, low, high)) - peak
            accept = jnp.isnan(counts) & fits & (count >= low) & (count <= high)
            return jnp.where(accept, count, counts), tries + 1

        start = (jnp.full(size, jnp.nan, dtype), 0)
        return jax.lax.while_loop(lambda s: jnp.isnan(s[0]).any() & (s[1] < 200), attempt, start)[0]


class BinomialLaw(CountLaw):
    """The number of successes in `trials`, each with this `chance`."""

    trials: Real
    chance: Real

    def log_chance(self, count: Real) -> Real:
        # The chances 0 and 1 are moved a negligible way in, where the logit is finite.
        tiny = math.sqrt(jnp.finfo(count.dtype).tiny)
        p, q = at_least(self.chance, tiny), at_least(1 - self.chance, tiny)
        density = logit_beta_log_density(log(p / q), count + 1, self.trials - count + 1)
        return density - log(p * q * (self.trials + 1))

    def limits(self) -> tuple[Real, Real]:
        return 0.0, self.trials

    def moments(self) -> tuple[Real, Real]:
        return self.trials * self.chance, self.trials * self.chance * (1 - self.chance)


class PoissonLaw(CountLaw):
    """A Poisson count with this `mean`."""

    mean: Real

    def log_chance(self, count: Real) -> Real:
        return log_gamma_log_density(log(self.mean), count + 1) - log(self.mean)

    def limits(self) -> tuple[Real, Real]:
        return 0.0, math.inf

    def moments(self) -> tuple[Real, Real]:
        return self.mean, self.mean


class MaximumLaw(CountLaw):
    """The largest of `n` uniform draws from 1 to `bound`."""

    n: Real
    bound: Real

    def log_chance(self, count: Real) -> Real:
        return self.n * log(count / self.bound) + log(-expm1(self.n * log1p(-1 / count)))

    def limits(self) -> tuple[Real, Real]:
        return 1.0, self.bound

    def likely_range(self) -> tuple[Real, Real]:
        return jnp.ceil(self.bound * jnp.exp(-36 / self.n)), self.bound

    def sample(self, key: jax.Array, size: int, dtype: np.dtype) -> Real:
        return jnp.ceil(self.bound * jnp.exp(log(uniforms(key, (size,), dtype)) / self.n))
