"""Fit the parameters of a family of priors, and the share of true nulls, by L-BFGS."""

import functools
import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.precision import Precision, apply, float64_scope, is_traced, to_host
from ..._engine.records import Shared
from ..._engine.rowwise import rowwise
from ..._hypotheses import Hypotheses, Interval
from ..._numerics.elementary import value_and_slope
from ..._numerics.lbfgs import minimise
from ..._numerics.types import Real
from ...priors import Prior
from ...priors._parameters import bounds_of, parameters_of
from ..bayes_factors.comparisons import Comparison
from ..marginals import marginal_likelihoods


def fit_family(
    comparison: Comparison, null_share: Real | None, names: tuple[str, ...]
) -> tuple[dict[str, Real], Real, Real, Real, Real]:
    """The parameters with these names, the share, and whether the search converged.

    Each test's log marginal likelihoods follow, under the null and under the alternative.
    """
    precision = Precision.of(jax.tree.leaves((comparison, null_share)))
    if precision.traced:
        values, share, converged = _traced_fit(Shared(comparison), null_share, names)
    else:
        with float64_scope():
            values, share, converged = _Objective(*to_host((comparison, null_share)), names).fit()
    (log_null, log_other), _ = _Objective(comparison, null_share, names).marginals(values)
    if precision.like is not None:
        values, share, converged = jax.tree.map(precision.place, (values, share, converged))
    return values, share, converged, log_null, log_other


def chance_of_null(xp: ModuleType, share: Real, log_bf10: Real) -> Real:
    """The null's posterior chance. Either side may have been ruled out."""
    return responsibilities(xp, share, xp.minimum(-log_bf10, 0), xp.minimum(log_bf10, 0))[1]


def responsibilities(
    xp: ModuleType, share: Real, log_null: Real, log_other: Real
) -> tuple[Real, Real]:
    """Each test's log marginal likelihood, and the posterior chance of its null."""
    log_null = log_null + xp.log(share)
    total = xp.logaddexp(log_null, log_other + xp.log1p(-share))
    return total, xp.exp(log_null - total)


class _Iterate(NamedTuple):
    """The prior's parameters and the null share at one iterate, with their slopes in it."""

    values: dict[str, Real]
    slopes: dict[str, Real]
    share: Real
    sine: Real  # sin 2θ, where share = sin² θ


@functools.partial(jax.jit, static_argnums=1)
def _iterate(prior: Prior, names: tuple[str, ...], point: Real) -> _Iterate:
    def parameters(point: Real) -> dict[str, Real]:
        return {name: _moved(prior, name, point[at]) for at, name in enumerate(names)}

    angle = (math.pi + point[-1]) / 4
    values, slopes = value_and_slope(parameters, point)
    return _Iterate(values, slopes, jnp.sin(angle) ** 2, jnp.sin(2 * angle))


def _moved(prior: Prior, name: str, offset: Real) -> Real:
    """A parameter, moved from its start by a factor if it is positive, and else by the scale."""
    values = parameters_of(prior)
    if bounds_of(prior, name).low >= 0:
        return values[name] * jnp.exp(offset)
    unit = values.get("scale", jnp.where(values[name] == 0, 1.0, jnp.abs(values[name])))
    return values[name] + jnp.sinh(offset) * jnp.mean(unit)


@rowwise()
def _marginals(comparison: Comparison, values: dict[str, Real], by_bayes_factor: bool) -> tuple:
    """The two sides' log marginal likelihoods, less any constant, with their gradients."""

    def logs(values: dict[str, Real]) -> tuple[Real, Real]:
        moved = comparison.with_parameters(values)
        if by_bayes_factor:
            log_bf10 = moved.log_bf10()
            return jnp.zeros_like(log_bf10), log_bf10
        domain = moved.data.parameter.domain
        sides = Hypotheses.parse(moved.null, moved.side or moved.alternative, domain)
        found = marginal_likelihoods(moved.data, moved.prior, sides, domain)
        nan_if_unusable = jnp.where(found.unusable() | ~moved.allowed(), jnp.nan, 0.0)
        return found.marginals[0] + nan_if_unusable, found.marginals[1] + nan_if_unusable

    if not values:
        return logs({}), ({}, {})
    gradients, found = jax.jacfwd(lambda v: (logs(v),) * 2, has_aux=True)(values)
    pairs = zip(found, gradients, strict=True)
    return found, tuple({k: jnp.where(x > -jnp.inf, g[k], 0.0) for k in g} for x, g in pairs)


@rowwise()
def _traced_fit(tests: Shared[Comparison], share: Real | None, names: tuple[str, ...]) -> tuple:
    """The whole fit as one row, so that the search too is in float64."""
    return _Objective(tests.value, share, names).fit()


class _Objective:
    """Minus the mean log marginal likelihood, and its gradient.

    A point holds an offset for each parameter, then one for the share. The share is sin² of an
    angle. Unlike a logit, that has no plateau near 0 or 1 to stall on.
    """

    def __init__(self, comparison: Comparison, share: Real | None, names: tuple[str, ...]) -> None:
        self.comparison, self.known_share, self.names = comparison, share, names
        self.traced = is_traced((comparison, share))
        data, null = comparison.data, comparison.null
        # The Bayes factor has the quicker methods, and serves if the null's side is a constant.
        if isinstance(null, Interval):
            self.by_bayes_factor = False
        elif self.traced:
            self.by_bayes_factor = not (data.has("support") or data.has("rules_out"))
        else:
            self.by_bayes_factor = not np.any(to_host(data).rules_out(to_host(null)))

    def fit(self) -> tuple[dict[str, Real], Real, Real]:
        """The prior's parameters, the share of true nulls, and whether the search converged."""
        point, converged = self.solve()
        iterate = self.iterate(point)
        return iterate.values, iterate.share, converged

    def iterate(self, point: Real) -> _Iterate:
        iterate = _iterate(self.comparison.prior, self.names, point)
        iterate = iterate if self.known_share is None else iterate._replace(share=self.known_share)
        return to_host(iterate)

    def marginals(self, values: dict[str, Real]) -> tuple:
        return _marginals.answers(self.comparison, values, self.by_bayes_factor).values

    def __call__(self, point: Real) -> tuple[Real, Real]:
        iterate = self.iterate(point)
        return apply(self._mean, iterate, *self.marginals(iterate.values))

    def _mean(
        self,
        xp: ModuleType,
        iterate: _Iterate,
        logs: Sequence[Real],
        gradients: Sequence[dict[str, Real]],
    ) -> tuple[Real, Real]:
        total, prob0 = responsibilities(xp, iterate.share, *logs)
        slopes = [
            iterate.slopes[k] * xp.mean(prob0 * gradients[0][k] + (1 - prob0) * gradients[1][k])
            for k in self.names
        ]
        in_share = (xp.mean(prob0) - iterate.share) / iterate.sine * (self.known_share is None)
        return -xp.mean(total), -xp.stack([*slopes, in_share])

    def solve(self) -> tuple[Real, Real]:
        """The best point, and whether the search converged."""
        start = jnp.zeros(len(self.names) + 1)
        if self.traced:
            point, converged = jax.lax.custom_root(
                lambda point: self(point)[1], start, self._search, self._tangent, has_aux=True
            )
            return point, converged == 1
        found = minimise(self, start, longest=2.0, traced=False)
        if found.value == np.inf:
            self.comparison.log_bf10()  # raises with the cause, if it is the inputs' fault
            raise ValueError("the data are impossible under the prior that the fit starts from")
        return found.point, found.converged

    def _search(self, _: object, start: Real) -> tuple[Real, Real]:
        found = minimise(self, start, longest=2.0)
        point = jnp.where(found.value < jnp.inf, found.point, jnp.nan)
        return point, found.converged.astype(float)

    def _tangent(self, linear: Callable[[Real], Real], gradient: Real) -> Real:
        curvature = jax.jacfwd(linear)(gradient)
        # A known share has no curvature, and must not make the matrix singular.
        curvature = curvature.at[-1, -1].add(float(self.known_share is not None))
        return jnp.linalg.solve(curvature, gradient)
