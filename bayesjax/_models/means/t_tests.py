"""Student's t-tests. The parameter δ is the effect in standard deviations."""

from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import ClassVar, Self

import jax
import jax.numpy as jnp

from ..._domains import EFFECTS
from ..._engine.checks import (
    FINITE,
    NON_NEGATIVE,
    POSITIVE,
    Bounds,
    Requirement,
    between,
    broadcast_shape,
    quantity,
)
from ..._engine.methods import Method
from ..._engine.precision import is_zero
from ..._numerics.distributions.noncentral_t import (
    angle_location,
    least_divergence,
    noncentral_kernel,
    noncentral_t_tails,
)
from ..._numerics.distributions.tails import Tails, student_tails
from ..._numerics.elementary import arcsinh, at_least, clamp, larger_first, log, sqrt
from ..._numerics.samplers import normal_pair
from ..._numerics.types import Anchor, ArrayLike, PyTree, Quantity, Real
from ...priors import Cauchy, Prior
from ..protocol import LARGEST_COUNT, MeanDifference, Model, Parameter
from ..quick_tails import fraction_methods
from ..raw.columns import Column, RawData, Summary
from ..raw.reduction import from_summaries
from ..reporting import WELCH, Wording
from ..studies import ScalarStudy, Totals
from .moments import ChiSquare, mean_and_sd, mean_difference
from .t_bayes_factors import t_test_methods

_LARGEST_T = 1e12
_STATISTIC = between(-_LARGEST_T, _LARGEST_T)
_SAMPLE = between(2, LARGEST_COUNT)
_GROUP = between(1, LARGEST_COUNT)
_DEFAULT_PRIOR = Cauchy(0, 0.5**0.5)


class StandardisedEffect(Model):
    """An effect δ in standard deviations, whose classical test is a t statistic."""

    #: The value that the mean or the difference is compared with, in the data's units.
    mu: Real | None = None
    #: The fields that may be None. They are then no pytree leaves, and cost a batch nothing.
    optional_numbers: ClassVar[tuple[tuple[str, Bounds], ...]]
    wording = Wording(
        comparison="The mean is {size} standard deviations higher in {more} than in {less}",
        scale="difference",
    )
    test_statistic = "t"

    def __post_init__(self) -> None:
        super().__post_init__()
        if given := {name: bounds.accept(name, x) for name, bounds, x in self._optional()}:
            self.__dict__.update(given)
            broadcast_shape(**{name: self.__dict__[name] for name in self.quantities()}, **given)

    def _optional(self) -> list[tuple[str, Bounds, Real]]:
        fields = ((name, bounds, getattr(self, name)) for name, bounds in self.optional_numbers)
        return [each for each in fields if each[2] is not None]

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        yield from (bounds.requirement(name, x) for name, bounds, x in self._optional())

    def student(self) -> tuple[Real, Real, Real]:
        """t, its degrees of freedom, and the square of its noncentrality at δ = 1."""
        raise NotImplementedError

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        subject = "mean"
        if cls.raw_data.groups == 2:
            subject = " − ".join(f"mean of {name}" for name in groups)
        elif len(groups) == 2:
            subject = f"mean of ({' − '.join(groups)})"
        mu = float(options.get("mu") or 0)  # type: ignore[arg-type]
        offset = f" {'−' if mu > 0 else '+'} {abs(mu):.10g}" if mu else ""
        return f"{subject}{offset}, in standard deviations"

    def classical_statistic(self) -> tuple[Real, ...]:
        return self.student()[:2]

    def location(self) -> Anchor:
        t, df, size = self.student()
        effect = t / sqrt(size)
        share = 1 / (1 + effect * effect)
        return Anchor(arcsinh(effect), jnp.sqrt(share / size + (1 - share) / (2 * df)))

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR.replace(loc=centre)

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods(_central_tails) if is_zero(null) else ()

    def log_tails(self, free: Real) -> Tails:
        t, df, size = self.student()
        return noncentral_t_tails(t, df, EFFECTS.value(free) * jnp.sqrt(size))


def _central_tails(depth: int, data: StandardisedEffect, _: Real) -> Tails:
    t, df, _ = data.student()
    return student_tails(t, df, depth)


class _TTest(StandardisedEffect):
    """A t statistic with `df` degrees of freedom and noncentrality δ·√`effective_size`."""

    t: Quantity = quantity(_STATISTIC, "the t statistic")
    #: The denominator of t, in the data's units. Only `mean_difference` needs it.
    stderr: Real | None = None
    optional_numbers = (("mu", FINITE), ("stderr", NON_NEGATIVE))
    classical_test = "t-test"

    @property
    def df(self) -> Real:
        """The degrees of freedom."""
        raise NotImplementedError

    @property
    def effective_size(self) -> Real:
        """The variance of one observation over that of the estimated effect."""
        raise NotImplementedError

    def student(self) -> tuple[Real, Real, Real]:
        return self.t, self.df, self.effective_size

    def reduced(self) -> Self:
        return self.replace(stderr=None, mu=None)

    def mean_difference(self) -> MeanDifference:
        if self.stderr is None:
            raise ValueError(
                "t alone has no units: give its stderr too, or use from_samples or from_summaries"
            )
        value = self.t * self.stderr + (0.0 if self.mu is None else self.mu)
        return MeanDifference(value, self.stderr, self.df)

    def _per_observation(self, free: Real) -> Real:
        """The effect that gives one sample of all the observations the same noncentrality."""
        return EFFECTS.value(free) * jnp.sqrt(self.effective_size / self.sample_size())

    def log_likelihood(self, free: Real) -> Real:
        k = self.df + 1
        scaled = EFFECTS.value(free) * jnp.sqrt(self.effective_size / k)
        return noncentral_kernel(self.t / sqrt(self.df), scaled, k)

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        return t_test_methods(prior, null, side)

    def log_reference_prior(self, free: Real) -> Real:
        # The function is constant far out, where the squares would overflow.
        free = clamp(free, -40.0, 40.0)
        return log((1 + EFFECTS.value(free) ** 2) / (2 + self._per_observation(free) ** 2)) / 2

    def loss(self, free: Real, null: Real) -> Real:
        # The divergence from the larger effect to the smaller is the smaller of the two.
        ordered = larger_first(self._per_observation(free), self._per_observation(null))
        return self.sample_size() * least_divergence(*ordered)[0]

    def kinks(self, null: Real) -> list[Real]:
        return [null, -null]


class _TStudy(ScalarStudy):
    """Totals are those of the standard normal noise: each group's sum, then the sum of squares."""

    smallest = 2

    def with_t(self, t: Real) -> _TTest:
        raise NotImplementedError

    def _observed(self, effect: Real, residual_squares: Real) -> _TTest:
        plan = self.with_t(effect)
        squares = at_least(residual_squares, 1e-30)
        t = effect * jnp.sqrt(plan.effective_size * plan.df / squares)
        return self.with_t(clamp(t, -_LARGEST_T, _LARGEST_T))

    def statistic(self, data: _TTest) -> Real:
        return arcsinh(data.t / sqrt(data.df))

    def data(self, statistic: Real) -> _TTest:
        t = EFFECTS.value(statistic) * jnp.sqrt(self.with_t(statistic).df)
        return self.with_t(clamp(t, -_LARGEST_T, _LARGEST_T))

    def location(self, free: Real) -> Anchor:
        plan = self.with_t(free)
        return angle_location(EFFECTS.value(free) * jnp.sqrt(plan.effective_size), plan.df)


class OneSampleTStudy(_TStudy):
    n: Quantity = quantity(_SAMPLE, "the number of observations or pairs")

    def with_t(self, t: Real) -> "OneSampleT":
        return OneSampleT.unchecked(t=t, n=self.n)

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n - 1)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        mean, spread = normal_pair(key, (size,), truth.dtype)
        return mean * jnp.sqrt(self.n), mean * mean + tables(spread)

    def summarise(self, totals: Totals, truth: Real) -> _TTest:
        mean = totals[0] / self.n
        return self._observed(truth + mean, totals[1] - mean * totals[0])


class TwoSampleTStudy(_TStudy):
    n: Quantity = quantity(_GROUP, "the size of group 1")
    n2: Quantity = quantity(_GROUP, "the size of group 2")

    def constraints(self) -> Iterable[Requirement]:
        yield _enough("n + n2", self.n + self.n2)

    def with_t(self, t: Real) -> "TwoSampleT":
        return TwoSampleT.unchecked(t=t, n1=self.n, n2=self.n2)

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n + self.n2 - 2)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        first, second = normal_pair(jax.random.fold_in(key, 0), (size,), truth.dtype)
        within = tables(normal_pair(jax.random.fold_in(key, 1), (size,), truth.dtype)[0])
        return first * jnp.sqrt(self.n), second * jnp.sqrt(self.n2), first**2 + second**2 + within

    def summarise(self, totals: Totals, truth: Real) -> _TTest:
        mean1, mean2 = totals[0] / self.n, totals[1] / self.n2
        between_groups = mean1 * totals[0] + mean2 * totals[1]
        return self._observed(truth + mean1 - mean2, totals[2] - between_groups)


def _one_sample(xp: ModuleType, one: Summary, *, mu: Real = 0.0) -> Summary:
    root = xp.sqrt(one["n"])
    t = mean_difference(one, None, mu) / one["sd"] * root
    return {"t": t, "n": one["n"], "stderr": one["sd"] / root}


def _varies(one: Summary) -> Iterable[Requirement]:
    yield Requirement("x − y" if "_paired" in one else "x", None, one["sd"] != 0, "not be constant")


def _two_samples(xp: ModuleType, one: Summary, two: Summary, *, mu: Real = 0.0) -> Summary:
    n1, n2 = one["n"], two["n"]
    length = xp.hypot(one["sd"] * xp.sqrt(n1 - 1), two["sd"] * xp.sqrt(n2 - 1))
    weight = xp.sqrt((n1 + n2 - 2) * n1 * n2 / (n1 + n2))
    t = mean_difference(one, two, mu) / length * weight
    return {"t": t, "n1": n1, "n2": n2, "stderr": length / weight}


def _either_varies(one: Summary, two: Summary) -> Iterable[Requirement]:
    yield _enough("n1 + n2", one["n"] + two["n"])
    first, second = ((each["sd"] != 0) & (each["n"] > 1) for each in (one, two))
    yield Requirement("the two groups", None, first | second, "not both be constant")


class OneSampleT(_TTest):
    """One normal sample, or paired differences. The parameter is δ = (mean − mu) / sd.

    A null is in standard deviations. To compare with a value in the data's own units, give `mu`.

    >>> import bayesjax as bj
    >>> float(bj.bayes_factor(bj.OneSampleT(t=-4.062128, n=10), null=0).bf10)
    17.259
    """

    n: Quantity = quantity(_SAMPLE, "the number of observations or pairs")
    parameter = Parameter("δ", "mean − mu, in standard deviations", EFFECTS, no_effect=0)
    study = OneSampleTStudy
    raw_data = RawData(
        [Column("x"), Column("y", optional=True)],
        mean_and_sd,
        combine=_one_sample,
        requirements=_varies,
        least=2,
        paired=True,
    )

    @classmethod
    def from_samples(
        cls, x: ArrayLike, y: ArrayLike | None = None, *, mu: ArrayLike = 0, unit: str | None = None
    ) -> Self:
        """From one sample, or from pairs.

        Args:
            x: The observations, on the last axis.
            y: Their partners, if they are paired. Then x − y is tested.
            mu: The mean, or mean difference, at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.OneSampleT.from_samples([1, 2, 3])
        >>> float(data.t)
        3.464
        """
        return super().from_samples(x, y, mu=mu, unit=unit)

    @classmethod
    def from_summaries(
        cls,
        *,
        mean: ArrayLike,
        sd: ArrayLike,
        n: ArrayLike,
        mu: ArrayLike = 0,
        unit: str | None = None,
    ) -> Self:
        """From published summaries.

        Args:
            mean: The sample mean.
            sd: The standard deviation, with divisor n − 1.
            n: The sample size.
            mu: The mean, or mean difference, at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each element of the summaries.

        >>> import bayesjax as bj
        >>> data = bj.OneSampleT.from_summaries(mean=1, sd=2, n=16)
        >>> float(data.t)
        2.0
        """
        one = {"mean": (mean, FINITE), "sd": (sd, POSITIVE), "n": (n, _SAMPLE)}
        return from_summaries(cls, [one], {"mu": mu}, unit)

    @property
    def df(self) -> Real:
        return self.n - 1

    @property
    def effective_size(self) -> Real:
        return self.n

    def sample_size(self) -> Real:
        return self.n


class TwoSampleT(_TTest):
    """Two normal samples of equal variance. The parameter is δ = (mean 1 − mean 2 − mu) / sd.

    `t` is Student's statistic with the pooled variance, not Welch's.

    >>> import bayesjax as bj
    >>> data = bj.TwoSampleT.from_summaries(mean1=6.2, sd1=0.8, n1=20, mean2=5.4, sd2=0.7, n2=20)
    >>> float(bj.bayes_factor(data, null=0, alternative="greater").bf10)
    39.3
    """

    n1: Quantity = quantity(_GROUP, "the size of group 1")
    n2: Quantity = quantity(_GROUP, "the size of group 2")
    remedies = (WELCH,)
    for_more_groups = "OneWayAnova"
    parameter = Parameter(
        "δ", "mean of {0} − mean of {1}, in standard deviations", EFFECTS, no_effect=0
    )
    study = TwoSampleTStudy
    raw_data = RawData(
        [Column("x")],
        mean_and_sd,
        groups=2,
        combine=_two_samples,
        requirements=_either_varies,
        checks=("equal_variances",),
    )

    @classmethod
    def from_samples(
        cls, x1: ArrayLike, x2: ArrayLike, *, mu: ArrayLike = 0, unit: str | None = None
    ) -> Self:
        """From two independent samples.

        Args:
            x1: The observations of group 1, on the last axis.
            x2: Those of group 2.
            mu: The difference of means at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> data = bj.TwoSampleT.from_samples([1, 2, 3], [2, 4, 6, 8])
        >>> float(data.n2)
        4.0
        """
        return super().from_samples(x1, x2, mu=mu, unit=unit)

    @classmethod
    def from_summaries(
        cls,
        *,
        mean1: ArrayLike,
        sd1: ArrayLike,
        n1: ArrayLike,
        mean2: ArrayLike,
        sd2: ArrayLike,
        n2: ArrayLike,
        mu: ArrayLike = 0,
        unit: str | None = None,
    ) -> Self:
        """From each group's published summaries.

        Args:
            mean1: Group 1's mean.
            sd1: Its standard deviation, with divisor n − 1.
            n1: Its size.
            mean2: Group 2's mean.
            sd2: Its standard deviation.
            n2: Its size.
            mu: The difference of means at which the effect is 0.
            unit: That in which durations are read, such as "hours".

        Returns:
            The model, with one data set for each element of the summaries.

        >>> import bayesjax as bj
        >>> data = bj.TwoSampleT.from_summaries(mean1=1, sd1=2, n1=8, mean2=3, sd2=2, n2=8)
        >>> float(data.n2)
        8.0
        """
        one = {"mean1": (mean1, FINITE), "sd1": (sd1, NON_NEGATIVE), "n1": (n1, _GROUP)}
        two = {"mean2": (mean2, FINITE), "sd2": (sd2, NON_NEGATIVE), "n2": (n2, _GROUP)}
        return from_summaries(cls, [one, two], {"mu": mu}, unit)

    def constraints(self) -> Iterable[Requirement]:
        yield _enough("n1 + n2", self.n1 + self.n2)

    @property
    def df(self) -> Real:
        return self.n1 + self.n2 - 2

    @property
    def effective_size(self) -> Real:
        return self.n1 * self.n2 / (self.n1 + self.n2)

    def sample_size(self) -> Real:
        return self.n1 + self.n2


def _enough(name: str, total: Real) -> Requirement:
    return Requirement(name, total, total >= 3, "be at least 3 observations")
