"""What a model declares for the reports on it."""

from collections.abc import Mapping
from typing import NamedTuple

from ..priors import Prior


class Omnibus(NamedTuple):
    """The one test of a model that has no single parameter, in words."""

    null: str = "nothing differs"
    alternative: str = "something differs"
    prior: str = "the model's own"


class Nuisance(NamedTuple):
    """What a model's `nuisance_prior` is the prior of, and its default. None is flat."""

    meaning: str = "the nuisance parameter"
    default: Prior | None = None


class Remedy(NamedTuple):
    """A model that drops an assumption of another.

    Attributes:
        model: Its public name.
        assumes: What it still assumes, as in "for lifetimes of any law".
        settings: The options with which it answers the same question.
        reciprocal: Whether its parameter is the inverse of the other's.
        same_scale: Whether a null value or a prior of the other's parameter means the same for it.
            If not, it only answers whether there is an effect, and on which side.
        ignores: Columns of the other's that it cannot read. It suits only data in which each has
            one value throughout.
    """

    model: str
    assumes: str
    settings: Mapping[str, str] = {}
    reciprocal: bool = False
    same_scale: bool = True
    ignores: tuple[str, ...] = ()


WEIBULL_RATIO = Remedy("WeibullRatio", "Weibull lifetimes of one shape")
COX_RATIO = Remedy("CoxRatio", "lifetimes of any law")
EACH_SHAPE = Remedy("WeibullShape", "a Weibull law for each group by itself")
WEIBULL_MEAN = Remedy("WeibullLife", "Weibull lifetimes", {"life": "mean"})
WELCH = Remedy("WelchT", "unequal variances")
WELCH_FOR_COUNTS = Remedy("WelchT", "counts of any spread", same_scale=False, ignores=("exposure",))
