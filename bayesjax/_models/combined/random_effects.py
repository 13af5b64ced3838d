"""Meta-analysis in which each study has a true effect of its own."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, wofz
from jax.tree_util import Partial

from ..._domains import POSITIVES, REALS
from ..._engine.checks import FINITE, NON_NEGATIVE, POSITIVE, quantity
from ..._engine.methods import Answer, Method, only_if
from ..._numerics.distributions.tails import Tails
from ..._numerics.elementary import at_least, at_most, clamp, exp, log, log1p
from ..._numerics.types import Anchor, PyTree, Quantity, Real
from ...priors import Cauchy, InverseGamma, Normal, Prior
from ..formulas.nuisance import integrate_out, nuisance_mode
from ..means.normal_mean import NormalMean
from ..protocol import Model, Parameter
from ..reporting import Nuisance, Wording
from ..studies import Totals
from .several_studies import SeveralStudies

_DEFAULT_PRIOR = Cauchy(0, 0.5**0.5)
_DEFAULT_SPREAD = InverseGamma(1, 0.15)
# Beyond these, log τ and the mean would overflow in squares.
_WIDEST_LOG_TAU, _FARTHEST = 200.0, 1e70


class RandomEffectsStudy(SeveralStudies):
    """Each study estimates its own effect from `n` observations."""

    tau: Quantity = quantity(NON_NEGATIVE, "the standard deviation of the studies' true effects")
    sigma: Quantity = quantity(POSITIVE, "the standard deviation of one observation", default=1.0)
    nuisance_prior: Prior | None = None
    accumulates = False

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        return (jax.random.normal(key, (size, self.studies), truth.dtype),)

    def combine(self, earlier: Totals, later: Totals) -> Totals:
        raise ValueError("RandomEffects has no sequential design: its studies are drawn whole")

    def summarise(self, totals: Totals, truth: Real) -> "RandomEffects":
        stderr = self.sigma / jnp.sqrt(self.n)
        return RandomEffects.unchecked(
            estimates=jnp.asarray(truth)[..., None] + jnp.hypot(stderr, self.tau) * totals[0],
            stderrs=jnp.full(self.studies, stderr),
            nuisance_prior=self.nuisance_prior,
        )


class Dispersion(NamedTuple):
    """Cochran's Q, and DerSimonian and Laird's estimate of τ² from it."""

    q: Real
    df: int
    tau_squared: Real


class RandomEffects(Model):
    """Studies whose true effects are normal, with mean μ, the parameter, and standard deviation τ.

    The studies are on the last axis. τ has the same prior under every hypothesis: InverseGamma(1,
    0.15), or any continuous `nuisance_prior`. That and the default prior of μ suit standardised
    effects only. The p-value is DerSimonian and Laird's. `heterogeneity` tests τ = 0.

    >>> import bayesjax as bj
    >>> data = bj.RandomEffects(estimates=[-0.38878, 0.24755], stderrs=[0.34734, 0.37285])
    >>> float(bj.bayes_factor(data).bf10)
    0.3138
    """

    estimates: Quantity = quantity(FINITE, "each study's estimate of the effect", axes=1)
    stderrs: Quantity = quantity(POSITIVE, "each estimate's standard error", axes=1)
    nuisance_prior: Prior | None = None
    classical_test = "z-test of DerSimonian and Laird"
    nuisance = Nuisance("the standard deviation τ of the true effects", _DEFAULT_SPREAD)
    analyses = ("heterogeneity",)
    parameter = Parameter("μ", "mean effect", REALS, no_effect=0)
    wording = Wording("an effect")
    study = RandomEffectsStudy

    def __post_init__(self) -> None:
        super().__post_init__()
        lengths = self.estimates.shape[-1], self.stderrs.shape[-1]
        if lengths[0] != lengths[1] or not lengths[0]:
            raise ValueError(
                "estimates and stderrs must have one value for each of one or more studies,"
                f" but have {lengths[0]} and {lengths[1]}"
            )

    @property
    def studies(self) -> NormalMean:
        """Each study by itself."""
        return NormalMean.unchecked(mean=self.estimates, n=np.float64(1), sigma=self.stderrs)

    @property
    def tau_prior(self) -> Prior:
        """The prior of τ that is in use."""
        return self.nuisance_prior or _DEFAULT_SPREAD

    def assumptions(self) -> list[str]:
        return ["The default priors of μ and τ suit standardised effects only."]

    def group_statistics(self) -> dict[str, Real]:
        return {"estimate": self.estimates, "stderr": self.stderrs}

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR.replace(loc=centre)

    def given(self, tau_squared: Real) -> tuple[Anchor, Real]:
        """The weighted mean with its standard error, and the log likelihood there."""
        tau_squared = jnp.asarray(tau_squared)[..., None]
        weights = 1 / (self.stderrs**2 + tau_squared)
        precision = weights.sum(-1)
        mean = (weights * self.estimates).sum(-1) / precision
        misses = weights * (self.estimates - mean[..., None]) ** 2
        fit = -(misses + log1p(tau_squared / self.stderrs**2)).sum(-1) / 2
        return Anchor(mean, jnp.sqrt(1 / precision)), fit

    def _log_joint(self, mean: Real, log_tau: Real) -> Real:
        tau_squared = exp(2 * at_most(log_tau, _WIDEST_LOG_TAU))

        def add(total: Real, study: tuple[Real, Real]) -> tuple[Real, None]:
            miss, variance = clamp(study[0] - mean, -_FARTHEST, _FARTHEST), study[1] ** 2
            return total + miss**2 / (variance + tau_squared) + log1p(tau_squared / variance), None

        return -jax.lax.scan(add, 0 * tau_squared, (self.estimates, self.stderrs))[0] / 2

    def _tau_locations(self, mean: Real) -> Sequence[Anchor]:
        misses = clamp(self.estimates - mean, -_FARTHEST, _FARTHEST)
        spread = jnp.mean(misses**2) + jnp.min(self.stderrs) ** 2
        return [Anchor(log(spread) / 2, jnp.asarray((2 * len(misses)) ** -0.5))]

    def log_likelihood(self, free: Real) -> Real:
        """Less `log_tau_prior_mass`, it can be compared with the likelihood at τ = 0."""
        return _log_likelihood(self, free)

    def log_tau_prior_mass(self) -> Real:
        """The log mass of the prior of τ above 0. That prior need not be normalised there."""
        flat = Partial(lambda _, __, log_tau: jnp.zeros_like(log_tau))
        return integrate_out(flat, lambda *_: [], self.tau_prior, None, jnp.zeros(()), POSITIVES)

    def location(self) -> Anchor:
        def at(log_tau: Real) -> tuple[Anchor, Real]:
            return self.given(exp(2 * at_most(log_tau, _WIDEST_LOG_TAU)))

        def profile(log_tau: Real) -> Real:
            (_, stderr), fit = at(log_tau)
            return fit + log(stderr)

        (near,) = self._tau_locations(jnp.mean(self.estimates))
        return at(nuisance_mode(profile, near, self.tau_prior, POSITIVES))[0]

    def other_peaks(self) -> list[Anchor]:
        # Among a few studies, a precise one keeps a narrow peak where τ is small.
        return [self.given(0.0)[0]]

    def dispersion(self) -> Dispersion:
        weights, df = 1 / self.stderrs**2, len(self.estimates) - 1
        q = -2 * self.given(0.0)[1]
        # This is Σw − Σw²/Σw, in a form that one heavy study does not cancel.
        scale = 2 * jnp.sum(weights[1:] * jnp.cumsum(weights[:-1])) / weights.sum()
        return Dispersion(q, df, at_least(q - df, 0.0) / scale if df else 0 * q)

    def log_tails(self, free: Real) -> Tails:
        (mean, stderr), _ = self.given(self.dispersion().tau_squared)
        z = (mean - free) / stderr
        return log_ndtr(z), log_ndtr(-z)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        if side is None and type(prior) in (Cauchy, Normal):
            yield Method(_factor_over_tau, partial=True)


@jax.jit
def _log_likelihood(data: RandomEffects, free: Real) -> Real:
    joint, locations = RandomEffects._log_joint, RandomEffects._tau_locations
    return integrate_out(joint, locations, data.tau_prior, data, free, POSITIVES)


def _factor_over_tau(data: RandomEffects, null: Real, prior: Cauchy | Normal, side: None) -> Answer:
    """Given τ the likelihood of μ is normal, and μ integrates out in closed form."""

    def log_marginal(given: tuple[RandomEffects, Cauchy | Normal], _: Real, log_tau: Real) -> Real:
        (mean, stderr), fit = given[0].given(exp(2 * at_most(log_tau, _WIDEST_LOG_TAU)))
        return fit + _log_mean_of_bell(mean, stderr, given[1])

    def locations(given: tuple[RandomEffects, Cauchy | Normal], _: Real) -> Sequence[Anchor]:
        # Studies far from the prior are explained by its tail, or else by a larger τ.
        means = jnp.mean(given[0].estimates), given[1].loc
        return [anchor for mean in means for anchor in given[0]._tau_locations(mean)]

    marginal = integrate_out(
        log_marginal, locations, data.tau_prior, (data, prior), null, POSITIVES
    )
    # Further out, the Faddeeva function's real part, or its derivative, has too few digits left.
    reach = jnp.abs(data.estimates - prior.loc).max() + prior.scale
    near = (reach < 1e3 * prior.scale) & (reach < 1e4 * data.given(0.0)[0].scale)
    return only_if(near, marginal - data.log_likelihood(null))


def _log_mean_of_bell(centre: Real, width: Real, prior: Cauchy | Normal) -> Real:
    """The log of the prior mean of exp(−((μ − centre)/width)²/2)."""
    if isinstance(prior, Normal):
        spread = jnp.hypot(width, prior.scale)
        return log(width / spread) - ((centre - prior.loc) / spread) ** 2 / 2
    # A Voigt profile.
    z = jax.lax.complex((centre - prior.loc) / width, prior.scale / width) / 2**0.5
    return log(wofz(z).real)
