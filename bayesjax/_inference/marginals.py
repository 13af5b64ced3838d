"""Marginal likelihoods and prior masses of hypotheses, for every model and prior."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from .._domains import REALS, Domain
from .._engine.methods import Configured, Method, RowFunction
from .._engine.records import Record, static
from .._hypotheses import Hypotheses, Region, is_region
from .._models.protocol import Model
from .._numerics.elementary import EPSILON, at_least, at_most, log
from .._numerics.quadrature.adaptive import adaptive_log_integral
from .._numerics.quadrature.cumulative import quantiles_of
from .._numerics.quadrature.single_peak import QUICK_NODES, quick_log_integral
from .._numerics.quadrature.sinh_rule import log_integral, log_sum
from .._numerics.types import Anchor, PyTree, Real
from ..priors import Mixture, Prior
from ..priors._discrete import PointMasses
from ..priors._mixture import is_discrete
from ..priors._unverified import CustomPrior
from .mixtures.sums import log_mixture, map_components

# An integral counts as divergent if more than this log share of its mass lies at an infinite end,
# or at the end of the range in which a custom prior can be computed.
_LOG_LEAK_AT_INFINITY = -20.0
_LOG_LEAK_AT_CUT = -18.0
# The least scale of a prior, relative to its centre.
_NARROWEST_PRIOR = 2e-9
# The largest ratio of a log prior mass to the log Bayes factor that is found by cancelling it.
_MOST_CANCELLATION = 1e7


class LogIntegrals(NamedTuple):
    """Log integrals, one for each piece, and what may be wrong with them."""

    logs: PyTree
    improper: Real = False
    unconverged: Real = False

    def checked(self) -> Real:
        """The logs, which are NaN if anything is wrong."""
        return jnp.where(self.improper | self.unconverged, jnp.nan, self.logs)


def domain_of(data: Model | None) -> Domain:
    """With no data, the parameter may have any value that the prior gives it."""
    return REALS if data is None else data.parameter.domain


def log_likelihood_at(data: Model, value: Real) -> Real:
    free = data.parameter.domain.free(value)
    return jnp.where(data.rules_out(value), -jnp.inf, data.log_likelihood(free))


def quick_rule_methods(function: RowFunction, prior: Prior | None) -> Iterable[Method]:
    """`function(nodes, *inputs)` on each size of the quick rule, if that suits the prior."""
    if is_unimodal(prior):
        for nodes, least_rows in zip(QUICK_NODES, (128, 4096), strict=True):
            yield Method(Configured(function, nodes), partial=True, least_rows=least_rows)


def is_unimodal(prior: Prior | None) -> bool:
    """Whether a prior is known to be smooth, with one peak. None is the reference prior."""
    return prior is None or (prior.verified and not isinstance(prior, PointMasses | Mixture))


def likelihood_position(data: Model | None, prior: Prior | None) -> Real:
    """A table's resolution: a spike in a prior makes a bump as narrow as the likelihood."""
    if data is None or is_unimodal(prior):
        return 0.0
    centre, scale = data.location()
    return centre / scale


class Integrand(Record):
    """A prior, times a likelihood if there are data, on the free scale that suits both."""

    prior: Prior
    data: Model | None
    parameter_domain: Domain = static()
    #: The nodes of the quick rule, which may not converge; 0 for the general one.
    quick_nodes: int = static(default=0)

    @property
    def domain(self) -> Domain:
        if self.data is None and self.prior.domain.bounds == self.parameter_domain.bounds:
            # On the free scale of effect sizes, a wide prior has two peaks and no anchor at either.
            return self.prior.domain
        return self.parameter_domain.within(self.prior.domain)

    def __call__(self, free: Real) -> Real:
        log_prior = self.prior.log_density_on(self.domain, free)
        if self.data is None:
            return log_prior
        on_own_scale = self.parameter_domain.convert(free, self.domain)
        return log_prior + self.data.log_likelihood(on_own_scale)

    def log_density(self, value: Real) -> Real:
        """The log integrand for each unit of the parameter itself; −inf outside its support."""
        low, high = self.ends(-math.inf, math.inf)
        free = self.domain.free(value, math.inf)
        inside = (free >= low) & (free <= high) & jnp.isfinite(free)
        free = jnp.where(inside, free, 0.0)
        return jnp.where(inside, self(free) - self.domain.log_jacobian(free), -jnp.inf)

    def anchors(self) -> list[Anchor]:
        anchors = [self.domain.convert_anchor(a, self.prior.domain) for a in self.prior.anchors()]
        if self.data is not None:
            location = Anchor(*self.data.location())
            anchors.append(self.domain.convert_anchor(location, self.parameter_domain))
        return anchors

    def with_further_anchors(self, anchors: list[Anchor]) -> list[Anchor]:
        """All that a rule with fixed nodes must resolve."""
        if self.data is None:
            return anchors
        peaks = self.data.other_peaks()
        further = [self.domain.convert_anchor(Anchor(*a), self.parameter_domain) for a in peaks]
        if self.data.levels_off and self.prior.has_poles:
            # Where the likelihood is flat, the prior's tails must be resolved as well.
            centre, scale = anchors[0]
            further += [Anchor(centre + way * scale, scale) for way in (-2, 2)]
        return anchors + further

    def ends(self, low: Real, high: Real) -> tuple[Real, Real]:
        """The free values between which the integrand lives, within a range of values."""
        for part in (self.prior, self.data):
            if part is not None:
                least, greatest = part.support()
                low, high = at_least(low, least), at_most(high, greatest)
        return self.domain.free(low, math.inf), self.domain.free(high, math.inf)

    def over(self, low: Real, high: Real) -> LogIntegrals:
        """Integrate between free values, over each of several pieces."""
        anchors = self.anchors()
        if self.quick_nodes:
            clearance = self._clearance(anchors[0])
            rule = functools.partial(
                quick_log_integral, self, anchors, size=self.quick_nodes, clearance=clearance
            )
            logs, trusted = jax.lax.map(rule, (low, high))
            return LogIntegrals(logs, unconverged=~trusted.all() | self._too_narrow(anchors[0]))
        original = self.prior.original
        if not isinstance(original, CustomPrior):
            anchors = self.with_further_anchors(anchors)
            logs, log_leaks = jax.vmap(lambda a, b: log_integral(self, anchors, a, b))(low, high)
            # A likelihood that grows without end can outweigh a heavy tail.
            infinite = jnp.isinf(jnp.stack([low, high], axis=1))
            diverges = infinite & (log_leaks > _LOG_LEAK_AT_INFINITY)
            return LogIntegrals(logs, diverges.any(), self._too_narrow(anchors[0]))
        least, greatest = self.prior.computable_range(self.domain)
        cut_off = jnp.stack([low <= least, high >= greatest], axis=1)
        features, zero = original.features(self.domain)
        adaptive = functools.partial(adaptive_log_integral, self, anchors, features)
        found, converged = jax.vmap(adaptive)(at_least(low, least), at_most(high, greatest))
        leaks = cut_off & (found.log_leak > _LOG_LEAK_AT_CUT)
        return LogIntegrals(found.log_value + zero, leaks.any(), ~converged.all())

    def quantiles(self, chances: Real, nodes: int) -> tuple[Real, Real]:
        """Free values from one pass of nodes, and a bound on the error of any chance."""
        anchors, ends = self.anchors(), self.ends(-math.inf, math.inf)
        found, error = quantiles_of(self, self.with_further_anchors(anchors), *ends, chances, nodes)
        return found, jnp.where(self._too_narrow(anchors[0]), jnp.inf, error)

    def _clearance(self, anchor: Anchor) -> Real:
        """A lower bound on how far the integrand's singularities are from the real line."""
        alike = type(self.prior.domain) is type(self.domain) is type(self.parameter_domain)
        usual = self.domain.clearance if alike else 1.0
        return at_most(anchor.scale, usual) if self.prior.has_poles else usual

    def _too_narrow(self, anchor: Anchor) -> Real:
        """Whether too few floating-point numbers lie under the prior's peak."""
        if not self.prior.anchors():
            return False
        size = jnp.abs(anchor.centre) + (type(self.domain) is not type(self.prior.domain))
        return anchor.scale < size * _NARROWEST_PRIOR


class MarginalLikelihoods(NamedTuple):
    """For the null and the alternative: log marginal likelihoods and log prior masses."""

    marginals: list[Real]
    masses: list[Real]
    improper: Real
    unconverged: Real

    def unusable(self) -> Real:
        massless = (self.masses[0] == -jnp.inf) | (self.masses[1] == -jnp.inf)
        return massless | self.improper | self.unconverged


def marginal_likelihoods(
    data: Model | None,
    prior: Prior | None,
    hypotheses: Hypotheses,
    domain: Domain,
    quick_nodes: int = 0,
) -> MarginalLikelihoods:
    """Integrate over both hypotheses. Without data, only the masses mean anything."""
    sides = hypotheses.null, hypotheses.alternative
    if isinstance(prior, Mixture):
        found = mixture_integrals(lambda each: _side_masses(data, each, hypotheses, domain), prior)
    else:
        found = _side_masses(data, prior, hypotheses, domain, quick_nodes)
    marginals, masses = [], []
    for side, (mass, joint) in zip(sides, found.logs, strict=True):
        if is_region(side) or data is None:
            masses.append(mass)
            marginals.append(joint - mass)
        else:
            masses.append(jnp.zeros_like(side))
            marginals.append(log_likelihood_at(data, side))
    unconverged = found.unconverged
    if data is not None and hypotheses.pieces:
        # A huge log prior mass cancels between the two integrals, which loses precision.
        size = at_least(jnp.abs(marginals[1] - marginals[0]), 1.0)
        unconverged |= jnp.minimum(*masses) < -_MOST_CANCELLATION * size
    return MarginalLikelihoods(marginals, masses, found.improper, unconverged)


def _side_masses(
    data: Model | None,
    prior: Prior | None,
    hypotheses: Hypotheses,
    domain: Domain,
    quick_nodes: int = 0,
) -> LogIntegrals:
    """For each hypothesis, the log integrals of the prior and of the prior times the likelihood."""
    null, alternative, pieces = hypotheses.null, hypotheses.alternative, hypotheses.pieces
    if isinstance(prior, PointMasses):
        return _atom_masses(data, prior, null, alternative, domain)
    mass = joint = LogIntegrals(None)
    if pieces:
        assert prior is not None
        low, high = (jnp.stack(ends) for ends in zip(*pieces, strict=True))
        alone = Integrand(prior, None, domain)
        together = Integrand(prior, data, domain, quick_nodes)
        has_all = hypotheses.everywhere and prior.verified and domain.holds(prior.domain)
        mass = LogIntegrals(jnp.zeros_like(low)) if has_all else alone.over(*alone.ends(low, high))
        joint = mass if data is None else together.over(*together.ends(low, high))
    logs, start = [], 0
    for side in (null, alternative):
        if is_region(side):
            own = slice(start, start + len(side))
            start = own.stop
            logs.append((log_sum(mass.logs[own]), log_sum(joint.logs[own])))
        else:
            logs.append((jnp.full_like(side, -jnp.inf),) * 2)
    return LogIntegrals(logs, mass.improper | joint.improper, mass.unconverged | joint.unconverged)


def mixture_integrals(integrate: Callable[[Prior], LogIntegrals], prior: Mixture) -> LogIntegrals:
    """A mixture's integrals, from those of its components."""

    def normalised(component: Prior) -> LogIntegrals:
        found, total = integrate(component), _total_mass(component)
        logs = jax.tree.map(lambda each: each - total.logs, found.logs)
        flags = found.improper | total.improper, found.unconverged | total.unconverged
        return LogIntegrals(logs, *map(jnp.asarray, flags))

    shares, found = map_components(normalised, prior)
    logs = jax.tree.map(lambda each: log_mixture(shares, each), found.logs)
    return LogIntegrals(logs, found.improper.any(), found.unconverged.any())


def _total_mass(prior: Prior) -> LogIntegrals:
    """The log of a prior's whole mass, whether or not the parameter can take all its values."""
    prior = prior.original
    if isinstance(prior, PointMasses):
        return LogIntegrals(log(prior.table.value.weights.sum()))
    if not isinstance(prior, CustomPrior):
        return LogIntegrals(0.0)
    alone = Integrand(prior, None, REALS)
    found = alone.over(*alone.ends(*jnp.array([[-jnp.inf], [jnp.inf]], float)))
    return found._replace(logs=found.logs[0])


def check_prior_suits(data: Model, prior: Prior) -> None:
    if data.parameter.domain.whole_numbers and not is_discrete(prior):
        raise ValueError(f"prior must be Discrete, since {data.parameter.symbol} is a whole number")


def atom_log_weights(
    data: Model | None, prior: PointMasses, domain: Domain
) -> tuple[Real, Real, Real]:
    """A discrete prior's values, their log weights in the domain, and their log likelihoods."""
    values, weights = prior.table.value.values, prior.table.value.weights
    usable = domain.bounds.contains(values) & (weights > 0)
    if domain.whole_numbers:
        usable &= values % 1 == 0
    log_weights = jnp.where(usable, log(jnp.where(usable, weights, 1.0)), -jnp.inf)
    log_weights += prior.log_factors(jnp.where(usable, values, 0.5))
    likelihoods = 0.0 if data is None else log_likelihood_at(data, jnp.where(usable, values, 0.5))
    return values, log_weights, likelihoods


def _atom_masses(
    data: Model | None,
    prior: PointMasses,
    null: Real | Region,
    alternative: Real | Region,
    domain: Domain,
) -> LogIntegrals:
    values, log_weights, likelihoods = atom_log_weights(data, prior, domain)
    # Where the two share an end, the null has the atom.
    in_null = _contains(null, values)
    logs = [
        tuple(log_sum(jnp.where(inside, log_weights + each, -jnp.inf)) for each in (0, likelihoods))
        for inside in (in_null, _contains(alternative, values) & ~in_null)
    ]
    return LogIntegrals(logs)


def _contains(side: Real | Region, values: Real) -> Real:
    # A grid such as linspace(0, 1, 11) misses 0.3 by a rounding error.
    slack = 4 * EPSILON * jnp.abs(values)
    pieces = side if is_region(side) else ((side, side),)
    inside = [(values + slack >= low) & (values - slack <= high) for low, high in pieces]
    return jnp.any(jnp.stack(inside), axis=0)
