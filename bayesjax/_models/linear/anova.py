"""One-way analysis of variance, with groups of any sizes."""

import functools
import itertools
import operator
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import FINITE, NON_NEGATIVE, Requirement, between, quantity
from ..._engine.precision import apply
from ..._numerics.elementary import log, ordinary_log1p, sqrt
from ..._numerics.quadrature.single_peak import narrow
from ..._numerics.samplers import normal_pair
from ..._numerics.types import Anchor, PyTree, Quantity, Real
from ...priors import Prior, ZellnerSiow
from ..means.moments import ChiSquare, mean_and_sd, mean_difference
from ..means.t_tests.two_samples import TwoSampleT
from ..protocol import LARGEST_COUNT, Model
from ..raw.columns import Column, RawData, Summary, stacked
from ..reporting import WELCH, Names, Wording, extremes
from ..studies import Study, Totals
from .effect_variance import Balanced, EffectVariance, peak_or_bend, precise_copy, refined

_DEFAULT_PRIOR = ZellnerSiow(0.5)
# Up to this many groups, loops over them are written out, and their products cannot overflow.
_FEW_GROUPS = 7


def _total(values: Real) -> Real:
    """Over the groups. NumPy and XLA are both slow to reduce a short last axis."""
    if (count := values.shape[-1]) > _FEW_GROUPS:
        return values.sum(-1)
    return functools.reduce(operator.add, (values[..., group] for group in range(count)))


class AnovaStudy(Study):
    """Groups of one size. Each data set draws its groups' true means, with variance g.

    The totals are standard normal scores for those means, and each group's sum and sum of squares
    of standard normal noise.
    """

    n: Quantity = quantity(between(1, LARGEST_COUNT), "the size of each group")
    groups: Quantity = quantity(between(2, 1000), "the number of groups")
    unit = "observations in each group"
    smallest = 2

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("groups", self.groups, self.groups % 1 == 0, "be a whole number")

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n - 1), np.zeros(int(self.groups))

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        chi_square, each_group = tables
        shape, keys = (size, len(each_group)), jax.random.split(key)
        (effect, mean), (spread, _) = (normal_pair(each, shape, truth.dtype) for each in keys)
        return effect, mean * jnp.sqrt(self.n), mean * mean + chi_square(spread)

    def combine(self, earlier: Totals, later: Totals) -> Totals:
        # The true means stay those of the first batch. Before that, all totals are 0.
        effect = jnp.where(earlier[0] == 0, later[0], earlier[0])
        return effect, *super().combine(earlier[1:], later[1:])

    def summarise(self, totals: Totals, truth: Real) -> Model:
        effect, sums, squares = totals
        noise = sums / self.n
        return OneWayAnova.unchecked(
            means=jnp.sqrt(truth)[..., None] * effect + noise,
            sds=jnp.sqrt(jnp.maximum(squares - noise * sums, 0.0) / (self.n - 1)),
            n=jnp.full(effect.shape[-1], self.n),
            differences=None,
        )


def _fields(xp: ModuleType, *summaries: Summary) -> Summary:
    each = (
        {"means": one["mean"], "sds": one["sd"], "n": one["n"]}
        | {"differences": mean_difference(one, summaries[0], 0.0)}
        for one in summaries
    )
    return stacked(xp, *each)


def _some_spread(*summaries: Summary) -> Iterable[Requirement]:
    varies = sum(each["sd"] != 0 for each in summaries) > 0
    yield Requirement("the groups", None, varies, "not all be constant or of one observation")


class OneWayAnova(EffectVariance):
    """Two or more normal groups of equal variance, on the last axis: do their means differ?

    The parameter g is the variance of the groups' true means, in squared standard deviations, and
    the null is g = 0. `p_value` is the F test. `pairs()` says which groups differ.
    `from_samples(x1, x2, x3, …)` takes the observations. One number serves as every group's `n`.

    >>> import bayesjax as bj
    >>> data = bj.OneWayAnova(means=[5.032, 4.661, 5.526], sds=[0.5831, 0.7937, 0.4426], n=10)
    >>> float(bj.bayes_factor(data).bf10)
    3.897
    """

    means: Quantity = quantity(FINITE, "each group's mean", axes=1)
    sds: Quantity = quantity(NON_NEGATIVE, "each group's standard deviation", axes=1)
    n: Quantity = quantity(between(1, LARGEST_COUNT), "each group's size", axes=1)
    #: Each mean less the first. Means far from 0 have too few digits for it.
    differences: Real = precise_copy(axes=1)
    remedies = (WELCH,)
    wording = Wording("a difference between the groups")
    study = AnovaStudy
    raw_data = RawData(
        [Column("x")],
        mean_and_sd,
        groups=None,
        combine=_fields,
        requirements=_some_spread,
        symmetric=True,
        checks=("equal_variances",),
    )

    def __post_init__(self) -> None:
        if not isinstance(self.n, list | tuple) and np.ndim(self.n) == 0:
            means = FINITE.accept("means", self.means)
            size = self.quantities()["n"].accept("n", self.n)
            self.__dict__["n"] = size * np.ones(means.shape[-1:], size.dtype)
        super().__post_init__()
        if (count := self.means.shape[-1]) < 2:
            raise ValueError(f"means must list at least two groups, but lists {count}")
        for name in ("sds", "n"):
            if (listed := getattr(self, name).shape[-1]) != count:
                raise ValueError(
                    f"{name} must list {count} groups, as means does, but lists {listed}"
                )

    def constraints(self) -> Iterable[Requirement]:
        if not self.means.shape[-1] == self.sds.shape[-1] == self.n.shape[-1] > 1:
            return
        total, spread = self.sample_size(), self._spread()
        enough = total >= self.n.shape[-1] + 1
        yield Requirement("the total of n", total, enough, "be above the number of groups")
        yield Requirement("sds", None, spread > 0, "be above 0 in some group of more than one")
        near = _total(abs(self.means - self.means[..., :1])) * 1e-15 <= spread
        yield Requirement("means", None, near, "lie within 1e15 standard deviations of each other")

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        return "variance of the groups' means, in squared standard deviations"

    @classmethod
    def pattern(cls, fields: Mapping[str, Real], names: Names) -> str:
        return extremes(names.the_mean, fields["means"], names.groups)

    def group_statistics(self) -> dict[str, Real]:
        return {"mean": self.means, "sd": self.sds, "n": self.n}

    def pair_indices(self) -> list[tuple[int, int]]:
        """The groups of each of `pairs`: (0, 1), (0, 2), …, (1, 2), …."""
        return list(itertools.combinations(range(self.means.shape[-1]), 2))

    def pairs(self) -> TwoSampleT:
        """The t-test of every pair of groups by themselves, on the last axis of a batch."""
        first, second = np.transpose(self.pair_indices())
        means = apply(lambda xp, data: data._differences(xp), self)
        return TwoSampleT.from_summaries(
            mean1=means[..., first],
            sd1=self.sds[..., first],
            n1=self.n[..., first],
            mean2=means[..., second],
            sd2=self.sds[..., second],
            n2=self.n[..., second],
        )

    def pair_prior_odds01(self) -> float:
        """Prior odds for each of `pairs` that leave a chance of ½ that no two groups differ.

        This is the allowance for multiplicity of Westfall, Johnson and Utts (1997).
        """
        return 1 / (2 ** (2 / self.means.shape[-1]) - 1)

    @property
    def df(self) -> Real:
        return self.means.shape[-1] - 1.0

    def sample_size(self) -> Real:
        return _total(self.n)

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR

    def _differences(self, xp: ModuleType) -> Real:
        first = self.means[..., :1]
        return refined(xp, self.means - first, self.differences, abs(self.means) + abs(first))

    def _spread(self) -> Real:
        """A typical size of the standard deviations. That of a group of one means nothing."""
        return _total(self.sds * (self.n > 1))

    def _standardised(self) -> Real:
        """The means, less the grand mean, over the root sum of squares within the groups."""
        unit, differences = jax.lax.stop_gradient(self._spread()), self._differences(jnp)
        within = _total((self.n - 1) * (self.sds * (self.n > 1) / unit) ** 2)
        grand_mean = _total(self.n * differences) / self.sample_size()
        return (differences - grand_mean) / (unit * sqrt(within))

    def _weighted(self, precision: Real) -> tuple[Real, Real]:
        """With weights w = n/(1 + ng): Σw(mean − their mean)², and log(Πw/Σw) + df·log g."""
        means, zero = self._standardised(), jnp.zeros_like(precision)
        if len(means) <= _FEW_GROUPS:
            # Σw·g, Σw·g·mean and Σw·g·mean² over a common denominator, since division is slow.
            total, first, second, denominator = zero, zero, zero, zero + 1
            for group in range(len(means)):
                mean, factor = means[group], 1 + precision * (1 / self.n[group])
                total = total * factor + denominator
                first = first * factor + denominator * mean
                second = second * factor + denominator * mean**2
                denominator *= factor
            squares = precision * (second * total - first * first) / (total * denominator)
            return squares, -log(total)

        def add(sums: tuple[Real, ...], group: tuple[Real, Real]) -> tuple[tuple[Real, ...], None]:
            n, mean = group
            share = n / (n + precision)
            terms = share, share * mean, share * mean**2, log(share)
            return tuple(map(operator.add, sums, terms)), None

        start: tuple[Real, ...] = (zero,) * 4
        (total, first, second, logs), _ = jax.lax.scan(add, start, (self.n, means))
        return precision * (second - first / total * first), logs - log(total)

    def log_likelihood_at(self, precision: Real, free: Real) -> Real:
        between_groups, log_determinant = self._weighted(precision)
        constant = _total(log(self.n)) - log(self.sample_size())
        fit = self.total_df * ordinary_log1p(between_groups)
        return (log_determinant - constant - self.df * free - fit) / 2

    def explained_ratio(self) -> Real:
        return _total(self.n * self._standardised() ** 2)

    def nearest_balanced(self) -> Balanced:
        """As in the analysis of unweighted means."""
        count, means = len(self.n), self._standardised()
        size = count / _total(1 / self.n)
        return Balanced(size, size * _total((means - _total(means) / count) ** 2))

    def location(self) -> Anchor:
        """Paule and Mandel's estimate of g or, if that is near 0, where the likelihood bends."""
        data = jax.lax.stop_gradient(self)
        total, width = data.sample_size(), data.peak_width()
        expected = data.df / (data.total_df - data.df)
        far = jnp.full_like(total, 2.0**200)
        estimate = narrow(lambda g: data._weighted(1 / g)[0] > expected, far, 240, 14)
        size = (data.n * (total - data.n)).sum() / (total * data.df)
        return peak_or_bend(estimate, size, width)
