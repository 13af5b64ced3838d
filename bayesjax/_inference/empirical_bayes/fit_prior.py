"""Empirical Bayes: one prior, and the share of true nulls, fitted to a batch of tests."""

import functools
import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.batches import batch_shape
from ..._engine.checks import between
from ..._engine.labels.matching import by_label
from ..._engine.precision import Precision, apply, float64_scope, is_traced, to_host
from ..._engine.records import Shared, static
from ..._engine.rowwise import rowwise
from ..._hypotheses import Alternative, Hypotheses, Hypothesis, Interval, Side
from ..._models.protocol import Model
from ..._numerics.elementary import value_and_slope
from ..._numerics.lbfgs import Descent, minimise
from ..._numerics.types import ArrayLike, Real
from ...priors import Mixture, Prior
from ...priors._base import PriorLike
from ...priors._parameters import bounds_of, check_parameter_names, parameters_of, with_parameters
from ..bayes_factors.bayes_factor import prior_in_use
from ..bayes_factors.comparisons import Comparison
from ..marginals import marginal_likelihoods
from ..results import Result
from . import share_of_nulls


class FittedPrior(Result):
    """A fitted prior, and what it implies for each test.

    A test's `q_value` is the expected share of true nulls among it and all tests with a lower
    `posterior_prob0`. `log_marginal_likelihood` is that of the whole batch, less a constant, so
    its differences compare fits to the same data and null. For a point null that no test rules
    out, it is the log Bayes factor against all the nulls being true.
    """

    prior: PriorLike
    null_share: Real
    log_bf10: Real
    posterior_prob0: Real
    converged: Real
    q_value: Real
    log_marginal_likelihood: Real
    #: The hypotheses. An alternative of "greater" or "less" is a `side`.
    null: Real | Interval
    alternative: Real | Interval | None
    side: Side | None = static()
    columns = (
        *("posterior_prob0", "log_bf10", "null_share", "converged"),
        *("q_value", "log_marginal_likelihood"),
    )

    def named_values(self) -> dict[str, Any]:
        own = {} if isinstance(self.prior, Mixture) else parameters_of(self.prior)
        return super().named_values() | own

    def report(self) -> str:
        doubt = "" if self.converged else " The search did not converge."
        parts = len(self.prior.components) if isinstance(self.prior, Mixture) else 0
        prior = f"a mixture of {parts} priors" if parts > 2 else self.prior
        if not np.ndim(self.log_bf10):
            return (
                f"The null has posterior probability {self.posterior_prob0:.4g}, and the q-value is"
                f" {self.q_value:.4g}.{doubt}"
            )
        return (
            f"The share of true nulls is {np.ravel(self.null_share)[0]:.4g}, and the other effects"
            f" follow {prior}. Of these {np.size(self.log_bf10):,} tests,"
            f" {np.sum(np.asarray(self.q_value) <= 0.05):,} are discoveries at a false discovery"
            f" rate of 5%.{doubt}"
        )

    def __str__(self) -> str:
        return repr(self) if is_traced(self) else self.report()


@by_label
def fit_prior(
    data: Model,
    null: Hypothesis | None = None,
    alternative: Alternative | None = None,
    prior: PriorLike | None = None,
    *,
    fit: str | Sequence[str] | None = None,
    null_share: ArrayLike | None = None,
) -> FittedPrior:
    """Maximise the marginal likelihood of a batch of tests, each null with one shared chance.

    With no `prior`, `fit` or `null_share`, the effects about a point null may have any shape, and
    the share errs on the high side. The prior is then a `Mixture`, or a single peak if that fits as
    well and the tests are many. This default cannot be traced.

    Args:
        data: A model holding the batch. Every data set in it is one test.
        null: As in `bayes_factor`.
        alternative: As in `bayes_factor`.
        prior: The family, with the values to start from. With `fit` or `null_share` alone, or
            for an interval null, it is the model's own.
        fit: The names of the parameters to fit. By default, all of them.
        null_share: The share of true nulls, if it is known. By default it is fitted too.

    Returns:
        The fitted prior and share, with the marginal likelihood, and each test's Bayes factor,
        posterior chance of the null and q-value.

    >>> import bayesjax as bj
    >>> data = bj.NormalMean(mean=[-3, -1, 1, 3], n=1, sigma=1)
    >>> print(bj.fit_prior(data, null=0, fit="scale", null_share=0).prior)
    Normal(0, 2)
    """
    any_shape = prior is None and fit is None and null_share is None
    prior = prior_in_use(data, null, prior)
    comparison = Comparison.of(data, null, alternative, prior, "prior", fix_prior=True)
    if math.prod(batch_shape(comparison)) < 2:
        raise ValueError("data must hold a batch of two or more tests for fit_prior")
    if any_shape and _has_plain_null(comparison):
        return _fit_any_shape(comparison)
    return _fit_family(comparison, prior, fit, null_share)


def _has_plain_null(comparison: Comparison) -> bool:
    data, null = comparison.data, comparison.null
    if isinstance(null, Interval) or np.ndim(null) or comparison.alternative is not None:
        return False
    if is_traced(comparison):
        raise ValueError(
            "fit_prior chooses the prior's shape from concrete data: under jit, vmap or grad, give"
            " a family as prior="
        )
    return share_of_nulls.suits(data, float(null))


def _fit_any_shape(comparison: Comparison) -> FittedPrior:
    precision, (data, null) = (
        Precision.of(jax.tree.leaves(comparison)),
        to_host((comparison.data, comparison.null)),
    )
    fit = share_of_nulls.fit_any_shape(data, float(null), comparison.side)
    found = fit.prior, fit.null_share, np.float64(fit.converged), np.zeros(data.shape), fit.log_bf10
    return _result(
        comparison, *(found if precision.like is None else jax.tree.map(precision.place, found))
    )


def _fit_family(
    comparison: Comparison,
    prior: PriorLike,
    fit: str | Sequence[str] | None,
    null_share: ArrayLike | None,
) -> FittedPrior:
    known = parameters_of(comparison.prior)
    names = tuple(known if fit is None else [fit] if isinstance(fit, str) else dict.fromkeys(fit))
    check_parameter_names("fit", names, comparison.prior)
    if null_share is not None:
        null_share = between(0, 1).accept("null_share", null_share)
    for name, value in (*((name, known[name]) for name in names), ("null_share", null_share)):
        if value is not None and np.ndim(value):
            raise ValueError(f"{name} must be one number for fit_prior, since the tests share it")

    precision = Precision.of(jax.tree.leaves((comparison, null_share)))
    if precision.traced:
        values, share, converged = _traced_fit(Shared(comparison), null_share, names)
    else:
        with float64_scope():
            values, share, converged = _Mixture(*to_host((comparison, null_share)), names).fit()
    (log_null, log_other), _ = _Mixture(comparison, null_share, names).marginals(values)
    if precision.like is not None:
        values, share, converged = jax.tree.map(precision.place, (values, share, converged))
    family = prior if isinstance(prior, Prior) or not names else comparison.prior
    fitted = with_parameters(family, values)
    return _result(comparison, fitted, share, converged, log_null, log_other)


def _result(
    comparison: Comparison,
    prior: PriorLike,
    share: Real,
    converged: Real,
    log_null: Real,
    log_other: Real,
) -> FittedPrior:
    def of_tests(xp: ModuleType, share: Real, log_null: Real, log_other: Real) -> tuple[Real, ...]:
        totals, prob0 = _responsibilities(xp, share, log_null, log_other)
        ranked = xp.sort(prob0.ravel())
        rates = xp.cumsum(ranked) / xp.arange(1, ranked.size + 1, dtype=ranked.dtype)
        # Tied tests are discovered together.
        q_values = rates[xp.searchsorted(ranked, prob0, side="right") - 1]
        return log_other - log_null, prob0, q_values, totals.sum()

    log_bf10, prob0, q_values, total = apply(of_tests, share, log_null, log_other)
    hypotheses = comparison.null, comparison.alternative, comparison.side
    return FittedPrior(prior, share, log_bf10, prob0, converged == 1, q_values, total, *hypotheses)


def chance_of_null(xp: ModuleType, share: Real, log_bf10: Real) -> Real:
    """The null's posterior chance. Either side may have been ruled out."""
    return _responsibilities(xp, share, xp.minimum(-log_bf10, 0), xp.minimum(log_bf10, 0))[1]


def _responsibilities(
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
        flaw = jnp.where(found.flawed() | ~moved.allowed(), jnp.nan, 0.0)
        return found.marginals[0] + flaw, found.marginals[1] + flaw

    if not values:
        return logs({}), ({}, {})
    gradients, found = jax.jacfwd(lambda v: (logs(v),) * 2, has_aux=True)(values)
    pairs = zip(found, gradients, strict=True)
    return found, tuple({k: jnp.where(x > -jnp.inf, g[k], 0.0) for k in g} for x, g in pairs)


@rowwise()
def _traced_fit(tests: Shared[Comparison], share: Real | None, names: tuple[str, ...]) -> tuple:
    """The whole fit as one row, so that the search too is in float64."""
    return _Mixture(tests.value, share, names).fit()


class _Mixture:
    """The objective. A point holds an offset for each parameter, then one for the share.

    The share is sin² of an angle. Unlike a logit, that has no plateau near 0 or 1 to stall on.
    """

    def __init__(self, comparison: Comparison, share: Real | None, names: tuple[str, ...]) -> None:
        self.comparison, self.known_share, self.names = comparison, share, names
        self.traced = is_traced((comparison, share))
        data, null = comparison.data, comparison.null
        # The Bayes factor has the quicker methods, and serves if the null's side is a constant.
        self.by_bayes_factor = not isinstance(null, Interval) and not (
            data.has("support") or data.has("rules_out")
            if self.traced
            else np.any(to_host(data).rules_out(to_host(null)))
        )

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
        total, prob0 = _responsibilities(xp, iterate.share, *logs)
        rises = [
            iterate.slopes[k] * xp.mean(prob0 * gradients[0][k] + (1 - prob0) * gradients[1][k])
            for k in self.names
        ]
        in_share = (xp.mean(prob0) - iterate.share) / iterate.sine * (self.known_share is None)
        return -xp.mean(total), -xp.stack([*rises, in_share])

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
        found: Descent = minimise(self, start, longest=2.0)
        point = jnp.where(found.value < jnp.inf, found.point, jnp.nan)
        return point, found.converged.astype(float)

    def _tangent(self, linear: Callable[[Real], Real], rise: Real) -> Real:
        curvature = jax.jacfwd(linear)(rise)
        # A known share has no curvature, and must not make the matrix singular.
        curvature = curvature.at[-1, -1].add(float(self.known_share is not None))
        return jnp.linalg.solve(curvature, rise)
