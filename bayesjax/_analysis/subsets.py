"""Compare the regressions on every subset of some predictors."""

from types import ModuleType
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from .._engine.batches import batch_shape
from .._engine.labels.matching import with_index
from .._engine.precision import apply, is_traced
from .._engine.records import static, with_axes
from .._inference.bayes_factors.bayes_factor import bayes_factor, prior_in_use
from .._inference.bayes_factors.odds import exp_of, show_ratio
from .._inference.results import Result
from .._models.linear.least_squares import Fit, as_design, fit
from .._models.linear.regression import Regression
from .._numerics.types import ArrayLike, Real
from ..priors._base import PriorLike
from ..priors._conversion import as_prior

if TYPE_CHECKING:
    import pandas as pd

ModelPrior: TypeAlias = Literal["uniform", "beta-binomial"]
_MOST_PREDICTORS = 20
_MODEL_PRIORS = {"uniform": "subset", "beta-binomial": "number of predictors"}


class Subsets(Result):
    """The evidence for every subset of the predictors, and for each predictor.

    Subsets lie on the last axis of `r2`, `log_bf10` and `posterior_probability`. Subset i holds
    predictor j if bit j of i is set, so the first is the intercept alone and the last is the full
    model. Predictors lie on the last axis of the inclusion figures.
    """

    r2: Real = with_axes(1)
    #: Of each subset against the intercept alone.
    log_bf10: Real = with_axes(1)
    log_posterior: Real = with_axes(1)
    #: Of all the subsets that hold a predictor against all that do not.
    log_inclusion_bf10: Real = with_axes(1)
    names: tuple[str, ...] = static()
    #: The priors of g and of the subsets, in words.
    priors: str = static()
    columns = ("inclusion_probability", "inclusion_bf10", "log_inclusion_bf10", "predictor")

    @property
    def predictor(self) -> np.ndarray:
        return np.array(self.names)

    @property
    def posterior_probability(self) -> Real:
        return exp_of(self.log_posterior)

    @property
    def inclusion_bf10(self) -> Real:
        return exp_of(self.log_inclusion_bf10)

    @property
    def inclusion_probability(self) -> Real:
        """The posterior chance that a predictor belongs. Its prior chance is ½."""
        return apply(lambda xp, x: xp.exp(-xp.logaddexp(0, -x)), self.log_inclusion_bf10)

    def best(self, count: int = 5) -> "pd.DataFrame":
        """The most probable subsets of one data set.

        Args:
            count: How many.

        Returns:
            A data frame with their `predictors`, `r2`, `log_bf10` and `posterior_probability`.

        >>> result = compare_subsets([[1, 5], [2, 3], [3, 6], [4, 4], [5, 5]], [1, 2.2, 3, 3.9, 5])
        >>> result.best(1).predictors.tolist()
        [('x1',)]
        """
        import pandas as pd

        if self.log_bf10.ndim > 1:
            raise ValueError(f"best is for one data set, not a batch of {self.r2.shape[:-1]}")
        if not (isinstance(count, int | np.integer) and count > 0):
            raise ValueError(f"count must be a whole number above 0, but is {count!r}")
        order = np.argsort(-np.asarray(self.log_posterior), kind="stable")[:count]
        held = [tuple(name for j, name in enumerate(self.names) if i >> j & 1) for i in order]
        figures = ("r2", "log_bf10", "posterior_probability")
        columns = {name: np.asarray(getattr(self, name))[order] for name in figures}
        return pd.DataFrame({"predictors": held, **columns}, index=order)

    def report(self) -> str:
        best = [
            f"  {' + '.join(row.predictors) or 'the intercept alone'}: probability"
            f" {row.posterior_probability:.3g}, BF10 = {show_ratio(row.log_bf10)},"
            f" R² = {row.r2:.3g}"
            for row in self.best().itertuples()
        ]
        figures = self.names, self.inclusion_probability.tolist(), self.log_inclusion_bf10.tolist()
        each = [
            f"  {name}: probability {chance:.3g}, BF10 = {show_ratio(log_bf10)}"
            for name, chance, log_bf10 in zip(*figures, strict=True)
        ]
        heading = f"The most probable of {self.r2.size:,} models:"
        return "\n".join([heading, *best, "Including each predictor:", *each, self.priors])

    def __str__(self) -> str:
        return super().__str__() if is_traced(self) or self.r2.ndim > 1 else self.report()


def compare_subsets(
    x: ArrayLike, y: ArrayLike, prior: PriorLike | None = None, model_prior: ModelPrior = "uniform"
) -> Subsets:
    """Compare the regressions of `y` on every subset of up to 20 predictors.

    Args:
        x: The predictors, as in `Regression.from_samples`. A data frame gives their names.
        y: The response.
        prior: That of g, in every model. By default, `ZellnerSiow(√2/4)`.
        model_prior: "uniform" makes every subset equally likely. "beta-binomial" makes every
            number of predictors equally likely, which allows for how many were tried.

    Returns:
        Each subset's Bayes factor and probability, the `best` of them, and each predictor's
        inclusion probability and Bayes factor.

    >>> result = compare_subsets([[1, 5], [2, 3], [3, 6], [4, 4], [5, 5]], [1, 2.2, 3, 3.9, 5])
    >>> result.log_bf10.shape, result.inclusion_probability.shape
    ((4,), (2,))
    """
    if model_prior not in _MODEL_PRIORS:
        raise ValueError(f'model_prior must be "uniform" or "beta-binomial", not {model_prior!r}')
    if (count := np.shape(x)[-1] if np.ndim(x) > 1 else 1) > _MOST_PREDICTORS:
        raise ValueError(
            f"x must have at most {_MOST_PREDICTORS} predictors, one in each column, for all their"
            f" subsets to be compared, but has {count}"
        )
    if prior is not None and batch_shape(prior := as_prior(prior)):
        raise ValueError("prior must be one prior for all the subsets, but is a batch")
    design, names = as_design(x, y, subsets=True)
    shares = fit(design, names)
    sizes = np.zeros(1, int)
    for _ in names:
        sizes = np.concatenate([sizes, sizes + 1])
    not_empty = Fit(*(each[..., 1:] for each in shares))
    data = Regression.from_fit(not_empty, design.y.shape[-1], sizes[1:])
    log_bf10 = bayes_factor(data, prior=prior).log_bf10
    log_prior = np.zeros(()) if model_prior == "uniform" else -np.log(np.bincount(sizes))[sizes]
    in_use = prior_in_use(data, None, prior)
    words = f"g is {in_use}, and every {_MODEL_PRIORS[model_prior]} is equally likely beforehand."
    result = Subsets(shares.explained, *apply(_compare, log_bf10, log_prior), tuple(names), words)
    return with_index(result, getattr(y, "columns", None))


def _compare(xp: ModuleType, log_bf10: Real, log_prior: Real) -> tuple[Real, Real, Real]:
    """With the empty subset put first: log Bayes factors, log probabilities and inclusion odds."""
    log_bf10 = xp.concatenate([xp.zeros_like(log_bf10[..., :1]), log_bf10], -1)
    joint = log_bf10 - log_bf10.max(-1, keepdims=True) + log_prior
    rest, log_odds = joint, []
    while rest.shape[-1] > 1:  # The last predictor is in the second half, and is then summed out.
        without, holding = xp.split(rest, 2, -1)
        log_odds.append(_log_sum(xp, holding) - _log_sum(xp, without))
        rest = xp.logaddexp(without, holding)
    return log_bf10, joint - rest, xp.stack(log_odds[::-1], -1)


def _log_sum(xp: ModuleType, logs: Real) -> Real:
    peak = logs.max(-1)
    return peak + xp.log(xp.exp(logs - peak[..., None]).sum(-1))
