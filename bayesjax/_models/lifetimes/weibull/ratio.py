"""Two groups of Weibull lifetimes with one shape."""

import dataclasses
from collections.abc import Iterable

import jax.numpy as jnp
import numpy as np

from ...._domains import POSITIVES
from ...._engine.checks import Requirement
from ...._engine.methods import Method
from ...._numerics.elementary import at_least, exp, log, softplus
from ...._numerics.types import Anchor, Quantity, Real
from ....priors import BetaPrime, Prior
from ...protocol import Parameter
from ...reporting import COX_RATIO, EACH_SHAPE, LASTS_LONGER
from ..lives import Lives
from .base import Weibull, failure_flags, lifetimes
from .default_bayes_factor import default_log_bf10
from .raw_data import WEIBULL_LIFETIMES


class WeibullRatio(Weibull):
    """Two groups of Weibull lifetimes that share an unknown shape.

    The parameter is life 2 / life 1, which is the same for the mean, B10 and any other life.

    Args:
        x1: The lifetimes of group 1, on the last axis.
        x2: Those of group 2.
        event1: 1 for a failure and 0 for a censored time. By default all are failures.
        event2: The same for group 2.

    >>> import bayesjax as bj
    >>> data = bj.WeibullRatio.from_samples(
    ...     [1.0456, 1.0635, 0.77563], [1.3162, 0.39894, 1.4514, 0.25905]
    ... )
    >>> print(bj.estimate(data))
    1.02, 95% credible region 0.2697 to 2.791.
    """

    x1: Quantity = lifetimes("group 1's")
    x2: Quantity = lifetimes("group 2's")
    event1: Quantity = failure_flags("group 1's")
    event2: Quantity = failure_flags("group 2's")
    remedies = COX_RATIO, EACH_SHAPE
    for_more_groups = "ExponentialGroups"
    parameter = Parameter("η", "life of {1} / life of {0}", POSITIVES, no_effect=1.0)
    raw_data = dataclasses.replace(WEIBULL_LIFETIMES, groups=2, checks=("weibull", "equal_shapes"))
    wording = LASTS_LONGER
    levels_off = True

    @classmethod
    def lives(cls, truth: Real, shape: Real | None) -> Lives:
        return Lives((1 + 0 * truth, truth))

    def reference_requirements(self) -> Iterable[Requirement]:
        one, two = self.event1.sum(-1), self.event2.sum(-1)
        reason = "for an estimate or a p-value; a Bayes factor needs"
        yield Requirement("event1", None, one > 0, f"hold a failure {reason} none")
        yield Requirement("event2", None, two > 0, f"hold a failure {reason} none")
        yield Requirement("event1 and event2", None, one + two > 2, f"hold 3 failures {reason} 2")

    def _log_odds(self, free: Real, shape: Real) -> Real:
        """log ηᵏT₁/T₂: the log odds that a failure falls in group 1."""
        (one, two), (first, second) = self.prepared.groups, self.prepared.sums
        return shape * (free + one.log_longest - two.log_longest) + first(shape) - second(shape)

    def log_joint(self, free: Real, log_shape: Real) -> Real:
        data, shape = self.prepared, exp(log_shape)
        (one, two), (first, second) = data.groups, data.sums
        log_odds = self._log_odds(free, shape)
        return (
            data.shape_terms(log_shape)
            + data.failures * log(data.failures)
            - one.failures * (first(shape) + softplus(-log_odds))
            - two.failures * (second(shape) + softplus(log_odds))
        )

    def shape_weight(self, log_shape: Real) -> Real:
        # Integrating the common scale out leaves one power of k fewer than maximising does.
        return -log_shape

    def best(self, log_shape: Real) -> Anchor:
        shape = exp(log_shape)
        # A group with no failure gives a cliff, about where half a failure would put the peak.
        one, two = (at_least(each.failures, 0.5) for each in self.prepared.groups)
        centre = (log(one / two) - self._log_odds(0.0, shape)) / shape
        return Anchor(centre, jnp.sqrt(1 / one + 1 / two) / shape)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        if side is None and isinstance(prior, BetaPrime):
            known = (x for x in (prior.a, prior.b) if isinstance(x, float | np.ndarray))
            if all(np.any(x == 1) for x in known):
                yield Method(default_log_bf10, partial=True, least_rows=16)
