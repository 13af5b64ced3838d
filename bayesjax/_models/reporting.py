"""What a model declares for the reports on it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from .._numerics.types import Real
from .._wording import quoted, rounded
from ..priors import Prior

if TYPE_CHECKING:
    from .protocol import Model


class Omnibus(NamedTuple):
    """The one test of a model that has no single parameter, in words."""

    null: str = "nothing differs"
    alternative: str = "something differs"
    prior: str = "the model's own"


class Wording(NamedTuple):
    """How a conclusion puts what was found. By default it states the parameter's value.

    Attributes:
        effect: What the data show if `no_effect` is false, as in "evidence for a difference".
        comparison: A sentence on two groups. `{size}` is how far `{more}` is above `{less}`.
        scale: Whether the parameter is a ratio, the logarithm of one, or a difference.
        rises_with: The index of the group that is `{more}` when the parameter is large.
    """

    effect: str = "a difference"
    comparison: str | None = None
    scale: Literal["ratio", "log ratio", "difference"] = "ratio"
    rises_with: int = 0


class Names(NamedTuple):
    """The user's words for the data. A table's rows are its `groups`."""

    groups: Sequence[str]
    #: What was measured, such as the name of the column of values.
    quantity: str | None = None
    #: The labels of a table's columns.
    categories: Sequence[str] = ()

    @property
    def the_mean(self) -> str:
        return f"The mean of {quoted(self.quantity)}" if self.quantity else "The mean"


def extremes(subject: str, values: Real, groups: Sequence[str], unit: str = "") -> str:
    """A sentence that names the groups with the highest and the lowest value."""
    high, low = int(np.argmax(values)), int(np.argmin(values))
    most, least = (rounded(values[x], np.ptp(values)) + unit for x in (high, low))
    if high == low:
        return f"{subject} is {most} in every group"
    highest, lowest = groups[high], groups[low]
    return f"{subject} is highest in {highest}, at {most}, and lowest in {lowest}, at {least}"


class Nuisance(NamedTuple):
    """What a model's `nuisance_prior` is the prior of, and its default. None is flat."""

    meaning: str = "the nuisance parameter"
    default: Prior | None = None


class Remedy(NamedTuple):
    """A model that drops an assumption of another.

    Attributes:
        model: Its class or, for a built-in one, its public name. It must declare `raw_data`.
        assumes: What it still assumes, as in "for lifetimes of any law".
        settings: The options with which it answers the same question.
        reciprocal: Whether its parameter is the inverse of the other's.
        same_scale: Whether a null value or a prior of the other's parameter means the same for it.
            If not, it only answers whether there is an effect, and on which side.
        ignores: Columns of the other's that it cannot read. It suits only data in which each has
            one value throughout.
        null_setting: Its setting that takes the other's null, if the scales differ.
    """

    model: "type[Model] | str"
    assumes: str
    settings: Mapping[str, str] = {}
    reciprocal: bool = False
    same_scale: bool = True
    ignores: tuple[str, ...] = ()
    null_setting: str | None = None


class ReportHooks:
    """The part of `Model` that `analyse` and the reports read. All of it is optional."""

    wording: ClassVar[Wording] = Wording()
    #: The hypotheses and the prior of `omnibus_log_bf10`.
    omnibus: ClassVar[Omnibus] = Omnibus()
    nuisance: ClassVar[Nuisance] = Nuisance()
    #: The models to turn to when a check fails, the best first.
    remedies: ClassVar[tuple[Remedy, ...]] = ()
    #: The public name of the model that compares more groups than this one.
    for_more_groups: ClassVar[str | None] = None
    #: For lifetimes, the law that each group's figures start from: "exponential" or "weibull".
    life_law: ClassVar[str | None] = None
    #: The further analyses that suit it, of "heterogeneity", "rates", "subsets" and "matrix".
    analyses: ClassVar[tuple[str, ...]] = ()
    #: The symbol of `classical_statistic`, such as "t".
    test_statistic: ClassVar[str | None] = None

    def assumptions(self) -> list[str]:
        """Sentences for a report, on choices that the results depend on."""
        return []

    def classical_statistic(self) -> tuple[Real, ...]:
        """The classical test's statistic, and then its degrees of freedom."""
        raise NotImplementedError

    @classmethod
    def pattern(cls, fields: Mapping[str, Real], names: Names) -> str:
        """What one data set shows, as a sentence with no full stop, if no estimate can say it."""
        raise NotImplementedError

    def group_statistics(self) -> dict[str, Real]:
        """For any number of groups: their statistics on the last axis, named as for one group."""
        raise NotImplementedError

    def pairs(self) -> "Model":
        """For any number of groups: each pair (0, 1), (0, 2), …, (1, 2), … on a last axis."""
        raise NotImplementedError

    def pair_prior_odds01(self) -> float:
        """Prior odds for each of `pairs` that allow for their number."""
        raise NotImplementedError


# These give their models by name, since the models import this module.
WEIBULL_RATIO = Remedy("WeibullRatio", "Weibull lifetimes of one shape")
COX_RATIO = Remedy("CoxRatio", "lifetimes of any law", same_scale=False)
EACH_SHAPE = Remedy("WeibullShape", "a Weibull law for each group by itself")
WEIBULL_MEAN = Remedy("WeibullLife", "Weibull lifetimes", {"life": "mean"})
WELCH = Remedy("WelchT", "unequal variances")
WELCH_FOR_COUNTS = Remedy("WelchT", "counts of any spread", same_scale=False, ignores=("exposure",))
T_FOR_COUNTS = WELCH_FOR_COUNTS._replace(
    model="OneSampleT", assumes="counts of any spread whose mean is near normal", null_setting="mu"
)

LASTS_LONGER = Wording(comparison="{more} lasts {size} times as long as {less}", rises_with=1)
