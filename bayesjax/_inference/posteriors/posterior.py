"""The posterior of the parameter."""

import math
from collections.abc import Iterable

import jax.numpy as jnp

from ..._domains import Domain
from ..._engine.arguments import as_real
from ..._engine.checks import EXTENDED, Requirement, between
from ..._engine.labels.indexing import Indexable
from ..._engine.labels.matching import by_label
from ..._engine.methods import Answer, Failure
from ..._engine.precision import apply
from ..._engine.records import static
from ..._engine.rowwise import rowwise
from ..._models.protocol import Model, as_model
from ..._numerics.elementary import EPSILON, clamp, log, sinh_cosh
from ..._numerics.quadrature.sinh_rule import log_sum
from ..._numerics.roots import find_root
from ..._numerics.types import Anchor, ArrayLike, Real
from ...priors import Mixture, Prior
from ...priors._base import PriorError, PriorLike
from ...priors._conversion import as_prior
from ...priors._discrete import PointMasses
from ...priors._mixture import is_discrete
from ..marginals import (
    Integrand,
    atom_log_weights,
    check_prior_suits,
    domain_of,
    quick_rule_methods,
)
from ..mixtures import posteriors as mixture_posteriors
from .updating import updated

# The search for a quantile spans centre ± scale·sinh(_FAR).
_FAR = 60.0


class _ReferencePrior(Prior):
    """A model's reference prior, in the shape of a proper one."""

    data: Model
    domain: Domain = static()  # type: ignore[misc]

    def log_free_density(self, free: Real) -> Real:
        return jnp.zeros_like(free) + self.data.log_reference_prior(free)

    def anchors(self) -> list[Anchor]:
        return []


class Posterior(Indexable):
    """The distribution of the parameter. Its methods broadcast against the data.

    With no `data` it is the prior itself, normalised. Any verb takes it as a `prior` for new data,
    which gives updating and replication Bayes factors.
    """

    data: Model | None
    prior: Prior | None

    @by_label
    def log_density(self, value: ArrayLike) -> Real:
        """The log density at a value of the parameter; −inf outside its support.

        Under a mixture with atoms it is that of the continuous part, whose mass is below 1.

        Args:
            value: A value of the parameter, or an array of them.

        Returns:
            The log density for each value and data set.

        >>> import bayesjax as bj
        >>> posterior = bj.posterior(bj.NormalMean(mean=2, n=1, sigma=1), bj.priors.Normal(0, 1))
        >>> float(posterior.log_density(1))
        -0.5724
        """
        return _log_density(self._continuous(), as_real("value", value))

    def density(self, value: ArrayLike) -> Real:
        """The density at a value of the parameter: the exponential of `log_density`.

        Args:
            value: A value of the parameter, or an array of them.

        Returns:
            The density for each value and data set.

        >>> import bayesjax as bj
        >>> posterior = bj.posterior(bj.NormalMean(mean=2, n=1, sigma=1), bj.priors.Normal(0, 1))
        >>> float(posterior.density(1))
        0.5642
        """
        return apply(lambda xp, log_density: xp.exp(log_density), self.log_density(value))

    @by_label
    def cdf(self, value: ArrayLike) -> Real:
        """The chance that the parameter is at most `value`.

        Args:
            value: A value of the parameter, or an array of them.

        Returns:
            The chance for each value and data set.

        >>> import bayesjax as bj
        >>> posterior = bj.posterior(bj.NormalMean(mean=2, n=1, sigma=1), bj.priors.Normal(0, 1))
        >>> float(posterior.cdf(1))
        0.500
        """
        return _cdf(self, as_real("value", value))

    @by_label
    def quantile(self, probability: ArrayLike) -> Real:
        """The value that the parameter is below with this probability.

        Args:
            probability: A number from 0 to 1, or an array of them.

        Returns:
            The quantile for each probability and data set.

        >>> import bayesjax as bj
        >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
        >>> float(bj.reference_posterior(data).quantile(0.5))
        1.1955
        """
        return _quantile(self, as_real("probability", probability))

    def as_prior(self) -> Prior:
        """What a verb makes of it when it is given as a prior."""
        prior = self.integrand().prior if self.prior is None else self.prior
        return prior if self.data is None else updated(prior, self.data, self.prior is None)

    def _continuous(self) -> "Posterior":
        if is_discrete(self.prior):
            raise ValueError("prior must be continuous for a density; a Discrete one has a cdf")
        return self

    def one_cdf(self, value: Real) -> Real:
        """`cdf` for one row, inside a kernel."""
        if isinstance(self.prior, Mixture):
            return mixture_posteriors.cdf(self.data, self.prior, value)
        if isinstance(self.prior, PointMasses):
            values, chances = self._atoms(self.prior)
            return jnp.sum(chances * (values <= value))
        integrand = self.integrand()
        below, above = _log_masses(integrand, integrand.domain.free(value, math.inf))
        return jnp.exp(below - log_sum(jnp.stack([below, above])))

    def one_quantile(self, probability: Real, quick_nodes: int = 0) -> Real:
        """`quantile` for one row, inside a kernel. `quick_nodes` is as in `Integrand`."""
        if isinstance(self.prior, Mixture):
            return mixture_posteriors.quantile(self.data, self.prior, probability)
        if not isinstance(self.prior, PointMasses):
            return quantile(self.integrand().replace(quick_nodes=quick_nodes), probability)
        values, chances = self._atoms(self.prior)
        order = jnp.argsort(values)
        values, chances = values[order], chances[order]
        reached = jnp.cumsum(chances)
        enough = reached >= probability * reached[-1] * (1 - 8 * EPSILON)
        # The product with 0 carries a NaN among the chances into the result.
        return values[jnp.argmax(enough & (chances > 0))] + 0 * reached[-1]

    def _atoms(self, prior: PointMasses) -> tuple[Real, Real]:
        """A discrete prior's values, and their posterior chances."""
        values, log_weights, log_likelihoods = atom_log_weights(
            self.data, prior, domain_of(self.data)
        )
        logs = log_weights + log_likelihoods
        return values, jnp.exp(logs - log_sum(logs))

    def integrand(self) -> Integrand:
        if self.data is None:
            assert self.prior is not None
            return Integrand(self.prior, None, self.prior.domain)
        domain = self.data.parameter.domain
        prior = self.prior or _ReferencePrior(data=self.data, domain=domain)
        return Integrand(prior, self.data, domain)

    def requirements(self) -> Iterable[Requirement]:
        return () if self.data is None or self.prior else self.data.reference_requirements()


@by_label
def reference_posterior(data: Model) -> Posterior:
    """The posterior under the reference prior, with `density`, `cdf` and `quantile`.

    Args:
        data: A model holding one data set or a batch.

    Returns:
        The distribution of the parameter.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> float(bj.reference_posterior(data).quantile(0.5))
    1.1955
    """
    if not as_model(data).has_reference_prior():
        data.require("log_reference_prior", "reference_posterior")
    return Posterior(data, None)


@by_label
def posterior(data: Model | None, prior: PriorLike) -> Posterior:
    """The posterior under a prior.

    Args:
        data: A model holding one data set or a batch, or None for the prior itself.
        prior: From `bayesjax.priors`, or a NumPyro distribution.

    Returns:
        The distribution of the parameter, with `density`, `cdf` and `quantile`.

    >>> import bayesjax as bj
    >>> data = bj.NormalMean(mean=2, n=1, sigma=1)
    >>> float(bj.posterior(data, bj.priors.Normal(0, 1)).cdf(1))
    0.500
    """
    prior = as_prior(prior)
    if data is not None:
        check_prior_suits(as_model(data), prior)
    return Posterior(data, prior)


def free_range(integrand: Integrand) -> tuple[Real, Real]:
    return integrand.ends(-math.inf, math.inf)


def _log_masses(integrand: Integrand, free: Real) -> Real:
    """The unnormalised log mass below a free value, and above it."""
    low, high = free_range(integrand)
    free = clamp(free, low, high)
    return integrand.over(jnp.stack([low, free]), jnp.stack([free, high])).checked()


def _log_odds_excess(position: Real, given: tuple[Integrand, Anchor, Real]) -> Real:
    integrand, anchor, log_odds = given
    below, above = _log_masses(integrand, anchor.centre + anchor.scale * sinh_cosh(position)[0])
    return below - above - log_odds


def quantile(integrand: Integrand, probability: Real) -> Real:
    """One row's quantile, as a value of the parameter."""
    inside = (probability > 0) & (probability < 1)
    chance = jnp.where(inside, probability, 0.5)
    log_odds = log(chance / (1 - chance))
    centres, scales = (jnp.stack(parts) for parts in zip(*integrand.anchors(), strict=True))
    low, high = free_range(integrand)
    anchor = Anchor(clamp(centres[jnp.argmin(scales)], low, high), jnp.min(scales))
    guess = Anchor(jnp.arcsinh(log_odds / 2), 0.5)
    position = find_root(_log_odds_excess, (integrand, anchor, log_odds), guess, -_FAR, _FAR)
    free = clamp(anchor.centre + anchor.scale * sinh_cosh(position)[0], low, high)
    end = jnp.where(probability > 0, high, low)
    return value_of(integrand.domain, jnp.where(inside, free, end))


def value_of(domain: Domain, free: Real) -> Real:
    """The parameter's value, which is the very end of the domain at an infinite free value."""
    value = domain.value(jnp.where(jnp.isinf(free), 0.0, free))
    end = jnp.where(free < 0, domain.bounds.low, domain.bounds.high)
    return jnp.where(jnp.isinf(free), end, value)


_NO_POSTERIOR = Failure(
    "the prior is improper, cannot be integrated, or has no mass where the data allow", PriorError
)


def unless_improper(values: Real | tuple[Real, ...]) -> Answer:
    """Integrals of a posterior, which come out as NaN if it does not exist."""
    return Answer(values, {_NO_POSTERIOR: jnp.isnan(jnp.asarray(values)).any()})


def _at_value(posterior: Posterior, value: Real) -> Iterable[Requirement]:
    return EXTENDED.requirement("value", value), *posterior.requirements()


@rowwise(requirements=_at_value)
def _cdf(posterior: Posterior, value: Real) -> Answer:
    return unless_improper(posterior.one_cdf(value))


@rowwise(requirements=_at_value)
def _log_density(posterior: Posterior, value: Real) -> Answer:
    data, prior = posterior.data, posterior.prior
    if isinstance(prior, Mixture):
        return unless_improper(mixture_posteriors.log_density(data, prior, value))
    integrand = posterior.integrand()
    low, high = free_range(integrand)
    total = integrand.over(low[None], high[None]).checked()[0]
    return unless_improper(integrand.log_density(value) - total)


def _quantile_on(quick_nodes: int, posterior: Posterior, probability: Real) -> Answer:
    return unless_improper(posterior.one_quantile(probability, quick_nodes))


def _at_probability(posterior: Posterior, probability: Real) -> Iterable[Requirement]:
    return between(0, 1).requirement("probability", probability), *posterior.requirements()


@rowwise(
    requirements=_at_probability,
    methods=lambda posterior, probability: quick_rule_methods(_quantile_on, posterior.prior),
)
def _quantile(posterior: Posterior, probability: Real) -> Answer:
    return _quantile_on(0, posterior, probability)
