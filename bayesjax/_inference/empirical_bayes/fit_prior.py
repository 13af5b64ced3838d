"""Empirical Bayes: one prior, and the share of true nulls, fitted to a batch of tests."""

import functools
import math
from collections.abc import Sequence
from types import ModuleType

import jax
import numpy as np

from ..._engine.batches import batch_shape
from ..._engine.checks import between
from ..._engine.labels.matching import by_label
from ..._engine.precision import Precision, apply, is_traced, to_host
from ..._engine.records import static
from ..._hypotheses import Alternative, Hypothesis, Interval, Side
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ...priors import Mixture, Prior
from ...priors._base import PriorLike
from ...priors._parameters import check_parameter_names, parameters_of, with_parameters
from ..bayes_factors.bayes_factor import prior_in_use
from ..bayes_factors.comparisons import Comparison
from ..results import Result
from . import share_of_nulls
from .family import fit_family, responsibilities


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

    def named_values(self) -> dict[str, Real]:
        own = {} if isinstance(self.prior, Mixture) else parameters_of(self.prior)
        return super().named_values() | own

    def report(self) -> str:
        warning = "" if self.converged else " The search did not converge."
        parts = len(self.prior.components) if isinstance(self.prior, Mixture) else 0
        prior = f"a mixture of {parts} priors" if parts > 2 else self.prior
        if not np.ndim(self.log_bf10):
            return (
                f"The null has posterior probability {self.posterior_prob0:.4g}, and the q-value is"
                f" {self.q_value:.4g}.{warning}"
            )
        return (
            f"The share of true nulls is {np.ravel(self.null_share)[0]:.4g}, and the other effects"
            f" follow {prior}. Of these {np.size(self.log_bf10):,} tests,"
            f" {np.sum(np.asarray(self.q_value) <= 0.05):,} are discoveries at a false discovery"
            f" rate of 5%.{warning}"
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
    return _fit_parameters(comparison, prior, fit, null_share)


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
    precision = Precision.of(jax.tree.leaves(comparison))
    data, null = to_host(comparison.data), np.asarray(comparison.null).item()
    fit = share_of_nulls.fit_any_shape(data, null, comparison.side)
    found = fit.prior, fit.null_share, np.float64(fit.converged), np.zeros(data.shape), fit.log_bf10
    if precision.like is not None:
        found = jax.tree.map(precision.place, found)
    return _result(comparison, *found)


def _fit_parameters(
    comparison: Comparison,
    prior: PriorLike,
    fit: str | Sequence[str] | None,
    null_share: ArrayLike | None,
) -> FittedPrior:
    known = parameters_of(comparison.prior)
    wanted = [fit] if isinstance(fit, str) else fit
    names = tuple(known if wanted is None else dict.fromkeys(wanted))
    check_parameter_names("fit", names, comparison.prior)
    if null_share is not None:
        null_share = between(0, 1).accept("null_share", null_share)
    for name, value in (*((name, known[name]) for name in names), ("null_share", null_share)):
        if value is not None and np.ndim(value):
            raise ValueError(f"{name} must be one number for fit_prior, since the tests share it")

    values, share, converged, log_null, log_other = fit_family(comparison, null_share, names)
    if null_share is None:
        share = apply(functools.partial(_identified, len(names) + 1), share, log_null, log_other)
    family = prior if isinstance(prior, Prior) or not names else comparison.prior
    fitted = with_parameters(family, values)
    return _result(comparison, fitted, share, converged, log_null, log_other)


def _identified(fitted: int, xp: ModuleType, share: Real, log_null: Real, log_other: Real) -> Real:
    """The share, or 1 if the fitted effects cannot be told from the null.

    A prior that has shrunk onto the null fits noise with any share, and a share of 0 would make
    every test a discovery. A gain of `fitted` + 1 nats over "all null" has a chance of about 5%.
    """
    gain = xp.sum(responsibilities(xp, share, log_null, log_other)[0] - log_null)
    alike = xp.all(xp.abs(log_other - log_null) < math.log(3))
    return xp.where(alike & (gain < fitted + 1), xp.ones_like(share), share)[()]


def _result(
    comparison: Comparison,
    prior: PriorLike,
    share: Real,
    converged: Real,
    log_null: Real,
    log_other: Real,
) -> FittedPrior:
    def of_tests(xp: ModuleType, share: Real, log_null: Real, log_other: Real) -> tuple[Real, ...]:
        totals, prob0 = responsibilities(xp, share, log_null, log_other)
        ranked = xp.sort(prob0.ravel())
        rates = xp.cumsum(ranked) / xp.arange(1, ranked.size + 1, dtype=ranked.dtype)
        # Tied tests are discovered together.
        q_values = rates[xp.searchsorted(ranked, prob0, side="right") - 1]
        return log_other - log_null, prob0, q_values, totals.sum()

    log_bf10, prob0, q_values, total = apply(of_tests, share, log_null, log_other)
    hypotheses = comparison.null, comparison.alternative, comparison.side
    return FittedPrior(prior, share, log_bf10, prob0, converged == 1, q_values, total, *hypotheses)
