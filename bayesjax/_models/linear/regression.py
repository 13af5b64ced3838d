"""Linear regression under Zellner's g-prior, against the model with an intercept alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn, Self

import jax
import jax.numpy as jnp

from ..._engine.checks import Bounds, Requirement, between, enforce, quantity
from ..._engine.labels.matching import with_index
from ..._engine.precision import apply
from ..._numerics.elementary import at_least, ordinary_log1p
from ..._numerics.samplers import normal_pair
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Prior, ZellnerSiow
from ..means.moments import ChiSquare
from ..protocol import LARGEST_COUNT, Model
from ..raw.variables import Variable
from ..reporting import Names, Wording
from ..studies import Study, Totals
from .effect_variance import Balanced, EffectVariance, peak_or_bend, precise_copy, refined
from .least_squares import Fit, as_design, fit

_DEFAULT_PRIOR = ZellnerSiow(2**0.5 / 4)
_OBSERVATIONS, _PREDICTORS = between(3, LARGEST_COUNT), between(1, LARGEST_COUNT)


def _sizes(n: Real, predictors: Real) -> Iterable[Requirement]:
    whole = predictors == predictors.round()
    yield Requirement("predictors", predictors, whole, "be a whole number")
    yield Requirement("n", n, n >= predictors + 2, "be at least the number of predictors plus 2")


class RegressionStudy(Study):
    """Each data set draws its slopes from the g-prior. Totals are the two sums of squares."""

    n: Quantity = quantity(_OBSERVATIONS, "the number of observations")
    predictors: Quantity = quantity(_PREDICTORS, "the number of predictors")
    smallest = 3
    accumulates = False

    def tables(self) -> PyTree:
        enforce(_sizes(self.n, self.predictors))
        return ChiSquare.of(self.predictors), ChiSquare.of(self.n - self.predictors - 1)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        explained, residual = normal_pair(key, (size,), truth.dtype)
        return tables[0](explained), tables[1](residual)

    def combine(self, earlier: Totals, later: Totals) -> NoReturn:
        raise ValueError(
            "a regression cannot be monitored from its summaries, which do not add up over batches"
        )

    def summarise(self, totals: Totals, truth: Real) -> Model:
        explained, residual = totals[0] * (1 + self.n * truth), at_least(totals[1], 1e-30)
        total = explained + residual
        r2 = jnp.minimum(explained / total, 1 - 2.0**-24)  # below 1 in float32 too
        return Regression.unchecked(
            r2=r2, n=self.n, predictors=self.predictors, unexplained=residual / total
        )


class Regression(EffectVariance):
    """A linear regression with an intercept: do the predictors explain anything?

    The parameter g is the variance of the standardised slopes, and the null is g = 0. `p_value` is
    the overall F test. `compare_subsets` says which predictors matter.

    >>> import bayesjax as bj
    >>> float(bj.bayes_factor(bj.Regression(r2=0.3, n=40, predictors=3)).bf10)
    9.783
    """

    r2: Quantity = quantity(Bounds(0, 1, closed=(True, False)), "R², not adjusted")
    n: Quantity = quantity(_OBSERVATIONS, "the number of observations")
    predictors: Quantity = quantity(_PREDICTORS, "the number of predictors, less the intercept")
    #: 1 − R². An R² near 1 has too few digits for it.
    unexplained: Real = precise_copy()
    analyses = ("subsets",)
    wording = Wording("an effect of the predictors")
    study = RegressionStudy
    variables = (
        Variable("value", "the response"),
        Variable("predictors", "the predictors", several=True),
    )

    @classmethod
    def from_samples(cls, x: ArrayLike, y: ArrayLike) -> Self:
        """Fit a response by least squares.

        Args:
            x: The predictors, with a row for each observation and a column for each predictor,
                after any axes of a batch. A list is one predictor. Leave out the intercept.
            y: The response: on the last axis, or down the columns of a data frame.

        Returns:
            The model. Constant or collinear predictors are an error that names them.

        >>> float(Regression.from_samples([1, 2, 3, 4], [1, 3, 2, 4]).r2)
        0.64
        """
        design, names = as_design(x, y)
        data = cls.from_fit(fit(design, names), *design.x.shape[-2:])
        titles = getattr(y, "columns", None)
        return with_index(data, titles if titles is not None and len(data.shape) == 1 else None)

    @classmethod
    def from_fit(cls, shares: Fit, n: int, predictors: ArrayLike) -> Self:
        """R² is held below 1, to which a close fit would round."""
        r2 = apply(lambda xp, r2: xp.minimum(r2, 1 - xp.finfo(r2.dtype).eps), shares.explained)
        return cls(r2=r2, n=n, predictors=predictors, unexplained=shares.unexplained)

    @classmethod
    def from_variables(cls, columns: Mapping[str, PyTree]) -> Self:
        return cls.from_samples(columns["predictors"], columns["value"])

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        return "variance of the standardised slopes"

    @classmethod
    def pattern(cls, fields: Mapping[str, Real], names: Names) -> str:
        response = names.quantity or "the response"
        return f"The predictors explain {100 * fields['r2']:.3g}% of the variance of {response}"

    def constraints(self) -> Iterable[Requirement]:
        return _sizes(self.n, self.predictors)

    @property
    def df(self) -> Real:
        return self.predictors

    def sample_size(self) -> Real:
        return self.n

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR

    def explained_ratio(self) -> Real:
        unexplained = refined(jnp, 1 - self.r2, self.unexplained, 1.0)
        return jnp.where(unexplained < 0.5, 1 - unexplained, self.r2) / unexplained

    def nearest_balanced(self) -> Balanced:
        return Balanced(self.n, self.explained_ratio())

    def log_likelihood_at(self, precision: Real, free: Real) -> Real:
        fit = ordinary_log1p(self.explained_ratio() * precision / (precision + self.n))
        return -(self.df * ordinary_log1p(self.n / precision) + self.total_df * fit) / 2

    def location(self) -> Anchor:
        f_statistic = self.classical_statistic()[0]
        return peak_or_bend((f_statistic - 1) / self.n, self.n, self.peak_width())
