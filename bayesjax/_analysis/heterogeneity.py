"""Do the studies of a meta-analysis differ by more than their standard errors allow?"""

import jax.numpy as jnp

from .._engine.labels.matching import by_label
from .._engine.methods import Answer
from .._engine.rowwise import rowwise
from .._inference.bayes_factors.bayes_factor import prior_in_use
from .._inference.bayes_factors.odds import exp_of, show_ratio
from .._inference.mixtures.posteriors import log_marginal
from .._inference.posteriors.posterior import unless_improper
from .._inference.results import Result
from .._models.combined.random_effects import RandomEffects
from .._models.means.normal_mean import NormalMean
from .._numerics.distributions.tails import gamma_tails
from .._numerics.elementary import at_least, log
from .._numerics.types import Real
from ..priors._base import Prior, PriorLike
from ..priors._conversion import as_prior


class Heterogeneity(Result):
    """The Bayes factor for τ > 0 against τ = 0, with the classical Q test, I² and τ."""

    log_bf10: Real
    q: Real
    p_value: Real
    i_squared: Real
    tau: Real
    columns = ("log_bf10", "bf10", "q", "p_value", "i_squared", "tau")

    @property
    def bf10(self) -> Real:
        return exp_of(self.log_bf10)

    def report(self) -> str:
        return (
            f"BF10 = {show_ratio(float(self.log_bf10))} for effects that differ between studies,"
            f" against one common effect. Q = {self.q:.4g} (p = {self.p_value:.3g}),"
            f" I² = {self.i_squared:.0%} and τ = {self.tau:.3g}."
        )


@by_label
def heterogeneity(data: RandomEffects, prior: PriorLike | None = None) -> Heterogeneity:
    """The evidence that the studies' true effects differ: random effects against a fixed effect.

    Args:
        data: Two or more studies. Their `nuisance_prior` is that of τ where the effects differ.
        prior: That of the mean effect, under both hypotheses. By default, the model's own.

    Returns:
        The Bayes factor, with Cochran's Q, its p-value, I², and DerSimonian and Laird's τ.

    >>> import bayesjax as bj
    >>> data = bj.RandomEffects(estimates=[0.1, 0.9, -0.2], stderrs=[0.1, 0.1, 0.1])
    >>> float(bj.heterogeneity(data).q)
    64.67
    """
    if not isinstance(data, RandomEffects):
        raise ValueError(f"data must be a RandomEffects, but is {data!r:.60}")
    if data.estimates.shape[-1] < 2:
        raise ValueError("data must hold two or more studies for heterogeneity")
    return Heterogeneity(*_heterogeneity(data, as_prior(prior_in_use(data, None, prior))))


@rowwise()
def _heterogeneity(data: RandomEffects, prior: Prior) -> Answer:
    (mean, stderr), fit = data.given(0.0)
    common = NormalMean.unchecked(mean=mean, n=jnp.ones_like(mean), sigma=stderr)
    differing = log_marginal(data, prior) - data.log_tau_prior_mass()
    q, df, tau_squared = data.dispersion()
    _, log_p = gamma_tails(log(at_least(q, 1e-300) / 2), jnp.full_like(q, df / 2))
    tau = jnp.where(q > df, jnp.sqrt(jnp.where(q > df, tau_squared, 1.0)), 0.0)
    log_bf10 = differing - log_marginal(common, prior) - fit
    return unless_improper((log_bf10, q, jnp.exp(log_p), 1 - df / at_least(q, df), tau))
