"""Several groups of exponential lifetimes: are their failure rates all equal?"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping
from types import ModuleType

import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient
from jax.nn import sigmoid

from ..._engine.checks import POSITIVE, Requirement, quantity
from ..._numerics.distributions.log_densities import log_gamma_peak, poisson_kernel
from ..._numerics.distributions.tails import gamma_tails
from ..._numerics.elementary import at_least, at_most, log, log_ratio, softplus
from ..._numerics.quadrature.sinh_rule import log_integral
from ..._numerics.roots import find_root
from ..._numerics.types import Anchor, Quantity, Real
from ..protocol import COUNT
from ..raw.columns import Summary, stacked
from ..reporting import COX_RATIO, WEIBULL_RATIO, Names, Omnibus, Wording, extremes
from .exponential import ExponentialMean
from .exponential_ratio import ExponentialRatio
from .fixed_time import FIXED_FAILURES, WithFixedTime
from .time_on_test import LIFETIMES, what_was_fixed


def _fields(xp: ModuleType, *summaries: Summary) -> Summary:
    return stacked(xp, *summaries) | what_was_fixed(summaries)


class ExponentialGroups(WithFixedTime):
    """Two or more groups of exponential lifetimes, with the groups on the last axis.

    `bayes_factor` weighs unequal failure rates against equal ones. Under the alternative the rates
    are a common factor times independent Exp(1) variables, which for two groups is the default
    prior of `ExponentialRatio`. `p_value` is the likelihood-ratio test, by its χ² approximation.
    Both serve Poisson counts with their exposures too.

    `mean_lives()` and `pairs()` say which groups differ. `fixed_time` is for them, and is as in
    `ExponentialRatio`. `from_samples(x1, x2, x3, …)` takes `event1`, `entry1` and so on.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialGroups(events=[0, 7, 5, 5], time=[80640, 41702, 13344, 4968])
    >>> float(bj.bayes_factor(data).log_bf10)
    12.28
    """

    events: Quantity = quantity(COUNT, "each group's number of failures", axes=1)
    time: Quantity = quantity(POSITIVE, "each group's total time on test", axes=1)
    fixed_time: Real = FIXED_FAILURES
    classical_test = "likelihood-ratio test"
    life_law = "exponential"
    remedies = WEIBULL_RATIO, COX_RATIO
    wording = Wording("a difference between the groups")
    omnibus = Omnibus(
        "all the failure rates are equal",
        "they differ",
        "the rates are a common factor times independent Exponential(1) variables",
    )
    raw_data = dataclasses.replace(LIFETIMES, groups=None, combine=_fields)

    def constraints(self) -> Iterable[Requirement]:
        count = self.events.shape[-1]
        yield Requirement("events", None, count >= 2, "list at least two groups")
        yield Requirement("time", None, self.time.shape[-1] == count, f"list {count} groups too")

    def _flag_for_each_group(self) -> Real:
        return self.fixed_time[..., None] if np.ndim(self.fixed_time) else self.fixed_time

    def mean_lives(self) -> ExponentialMean:
        """Each group by itself, on the last axis of a batch, as for `estimate`."""
        fixed_time = self._flag_for_each_group()
        return ExponentialMean(events=self.events, time=self.time, fixed_time=fixed_time)

    @classmethod
    def pattern(cls, fields: Mapping[str, Real], names: Names) -> str:
        rates = np.divide(fields["events"], fields["time"])
        return extremes("The failure rate", rates, names.groups)

    def group_statistics(self) -> dict[str, Real]:
        return {"events": self.events, "time": self.time}

    def pair_indices(self) -> list[tuple[int, int]]:
        """The groups of each of `pairs`: (0, 1), (0, 2), …, (1, 2), …."""
        return list(itertools.combinations(range(self.events.shape[-1]), 2))

    def pairs(self) -> ExponentialRatio:
        """Every pair of groups, on the last axis of a batch. Nothing allows for their number."""
        first, second = np.transpose(self.pair_indices())
        return ExponentialRatio(
            events1=self.events[..., first],
            time1=self.time[..., first],
            events2=self.events[..., second],
            time2=self.time[..., second],
            fixed_time=self._flag_for_each_group(),
        )

    def _log_shares(self) -> Real:
        """Of the total time."""
        return log_ratio(self.time, self.time.sum())

    def _log_likelihood_ratio(self) -> Real:
        """Of each group's own best rate to the best common one. No term is negative."""
        total, some = self.events.sum(), self.events > 0
        log_expected = self._log_shares() + log(jnp.where(total > 0, total, 1.0))
        terms = -poisson_kernel(log_expected, jnp.where(some, self.events, 1.0), pad=0.0)
        return jnp.where(some, terms, total * self.time / self.time.sum()).sum()

    def omnibus_log_p_value(self) -> Real:
        ratio = at_least(self._log_likelihood_ratio(), 1e-100)
        return gamma_tails(log(ratio), jnp.full_like(ratio, (len(self.events) - 1) / 2))[1]

    def omnibus_log_bf10(self) -> Real:
        # With no failures it is 1, and any other counts keep the integral finite.
        any_failure = self.events.sum() > 0
        data = self.replace(events=jnp.where(any_failure, self.events, 1.0))
        counts = jnp.where(data.events > 0, data.events, 1.0)
        # What the factorials leave, once their large terms are taken into the likelihood ratio.
        factorials = jnp.where(data.events > 0, log(counts) - log_gamma_peak(counts), 0.0).sum()
        constant = data._log_likelihood_ratio() + factorials + log_gamma_peak(data.events.sum())
        integral = _log_scale_integral(data.events, data._log_shares())
        return jnp.where(any_failure, constant + integral, 0.0)


def _log_scale_integral(events: Real, log_times: Real) -> Real:
    """log ∫ Π (sT)ⁿ (1 + sT)^(−n−1) ds/s, over the rates' common factor s."""
    given = stop_gradient((events, log_times))
    one, far = jnp.ones(()), jnp.full((), math.inf)
    peak = find_root(_descent, given, Anchor(log(given[0].sum()), one), -far, far)
    # The integrand is log-concave, but very unequal times give it a plateau. Anchor its two sides.
    level = _log_integrand(peak, given) - 1
    left, right = (
        find_root(_drop, (given, peak, way, level), Anchor(one, one), 0 * one, far)
        for way in (-1.0, 1.0)
    )
    anchors = [Anchor(peak - left, at_most(left, 1.0)), Anchor(peak + right, at_most(right, 1.0))]
    found = log_integral(lambda x: _log_integrand(x, (events, log_times)), anchors, -far, far)
    return found.log_value


def _log_integrand(log_scale: Real, groups: tuple[Real, Real]) -> Real:
    events, x = groups[0], log_scale[..., None] + groups[1]
    return -(events * softplus(-x) + softplus(x)).sum(-1)


def _descent(log_scale: Real, groups: tuple[Real, Real]) -> Real:
    events, x = groups[0], log_scale + groups[1]
    return (sigmoid(x) - events * sigmoid(-x)).sum()


def _drop(distance: Real, given: tuple[tuple[Real, Real], Real, Real, Real]) -> Real:
    groups, peak, way, level = given
    return level - _log_integrand(peak + way * distance, groups)
