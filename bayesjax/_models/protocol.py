"""What a model provides. The verbs are written over this and nothing else."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

import numpy as np

from .._domains import Domain
from .._engine.batches import batch_shape
from .._engine.checks import Checked, Requirement, between, quantity
from .._engine.labels.indexing import Indexable
from .._engine.records import static
from .._numerics.distributions.tails import Tails
from .._numerics.types import Anchor, Real
from ..priors import BetaPrime, Prior
from .formulas.nuisance import convert_nuisance_prior
from .raw import reduction
from .raw.columns import Column, RawData
from .raw.variables import Variable
from .reporting import ReportHooks
from .speed_hooks import SpeedHooks

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

#: The stated range of counts and sample sizes.
LARGEST_COUNT = 2e9
COUNT = between(0, LARGEST_COUNT)
SAMPLE_SIZE = between(0.5, LARGEST_COUNT)


@dataclasses.dataclass(frozen=True)
class Parameter:
    """The parameter of interest.

    In `meaning`, `{0}` and `{1}` stand for the groups' names. `no_effect` is the null that says
    "no difference", where there is one. `reliability` turns the parameter into the chance that
    an observation of group 2 exceeds one of group 1, in plain operators, and must rise with it.
    """

    symbol: str
    meaning: str
    domain: Domain = dataclasses.field(repr=False)
    no_effect: float | None = None
    reliability: Callable[[Real], Real] | None = dataclasses.field(default=None, repr=False)

    def describe(self, first: str = "group 1", second: str = "group 2") -> str:
        return self.meaning.format(first, second)


class ClassicalBound(NamedTuple):
    """A one-sided confidence bound, for the data sets that have no reference posterior."""

    applies: Real
    lower: Real
    upper: Real
    #: The data, with those sets changed to any that can be analysed.
    stand_in: "Model"


class MeanDifference(NamedTuple):
    """An estimate in the data's units, whose error over `stderr` follows Student's t."""

    value: Real
    stderr: Real
    df: Real


class MissingPartError(ValueError, AttributeError):
    """A verb needs a part of the protocol that a model does not have."""


class _NoParameter:
    """Stands in for `Model.parameter`, and refuses whatever needs one."""

    def __get__(self, _: object, model: type) -> Parameter:
        raise MissingPartError(
            f"this needs a single parameter (parameter), and {model.__name__} has none:"
            " it gives a Bayes factor and, if it has one, a p-value"
        )


_PARTS = {
    "omnibus_log_bf10": "a parameter or a Bayes factor of its own",
    "omnibus_log_p_value": "a classical test",
    "default_prior": "a default prior",
    "loss": "a reference prior and an intrinsic loss",
    "log_reference_prior": "a reference prior",
    "log_tails": "a statistic with a known distribution",
    "log_tempered_posterior": "a tempered likelihood",
    "log_likelihood_maximum": "a maximised likelihood",
    "mean_difference": "a difference of means",
    "raw_data": "a declaration of its columns",
    "study": "a sampler of its statistics",
}


@dataclass_transform(
    frozen_default=True, eq_default=False, kw_only_default=True, field_specifiers=(quantity, static)
)
class Model(Checked, Indexable, ReportHooks, SpeedHooks):
    """Sufficient statistics with one parameter of interest.

    Fields are declared with `quantity`, and broadcast. The methods see one data set, and take the
    parameter on its free scale (log, logit, …), where `free` may be an array of nodes. Only
    `log_likelihood` and `location` are required.
    """

    _keyword_only = True
    #: A model that has no single parameter leaves it out, and gives `omnibus_log_bf10`.
    parameter: ClassVar[Parameter] = _NoParameter()  # type: ignore[assignment]
    #: The `Study` subclass that plans and simulates data sets of this model.
    study: ClassVar[Any] = None
    #: Its columns and their reduction, for `from_samples`, `read` and generators.
    raw_data: ClassVar[RawData] = None  # type: ignore[assignment]
    #: In place of `raw_data`, the whole columns that `read` passes to `from_variables`.
    variables: ClassVar[tuple[Variable, ...]] = ()
    #: Whether the likelihood can stay high all the way out along the real line.
    levels_off: ClassVar[bool] = False

    def __post_init__(self) -> None:
        convert_nuisance_prior(self)
        super().__post_init__()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch: that of all the fields, broadcast."""
        return batch_shape(self)

    @classmethod
    @functools.cache
    def has(cls, part: str) -> bool:
        """Whether the model defines this optional method or attribute."""
        return inspect.getattr_static(cls, part) is not inspect.getattr_static(Model, part)

    @classmethod
    @functools.cache
    def axes(cls) -> dict[str, int]:
        """How many axes each of the quantities has within one data set."""
        return {name: cls.field_axes().get(name, 0) for name in cls.quantities()}

    @classmethod
    def has_reference_prior(cls) -> bool:
        """Whether it states one. A model with a loss has one too, which is flat by default."""
        return cls.has("loss") or cls.has("log_reference_prior")

    @classmethod
    def require(cls, part: str, verb: str) -> None:
        if not cls.has(part):
            missing = f"{_PARTS[part]} ({part}), and {cls.__name__} has none"
            raise MissingPartError(f"{verb} needs {missing}")

    @classmethod
    def null_in_use(cls, null: T | None) -> T | np.float64:
        """The null that was given, or else the value that means no effect."""
        if null is not None:
            return null
        if cls.parameter.no_effect is None:
            raise ValueError(f"null is needed: which {cls.parameter.describe()} is to be tested?")
        return np.float64(cls.parameter.no_effect)

    @classmethod
    def refuse_hypotheses(cls, **options: object) -> None:
        """For an omnibus test, whose hypotheses and prior are fixed."""
        if given := [name for name, value in options.items() if value is not None]:
            raise ValueError(f"{given[0]} cannot be given: {cls.__name__} has one fixed test")

    # Raw data

    @classmethod
    def from_samples(cls, *samples: Any, **options: Any) -> Self:
        """From observations: on the last axis, or down the columns of a data frame.

        Args:
            *samples: Each group's observations or, if there is one group, its columns in order.
            **options: Other columns, with the group's number after the name if there are several
                groups; the options and settings of `raw_data`; and the `unit` of any durations.

        Returns:
            The model, with one data set for each row of the samples.

        >>> import bayesjax as bj
        >>> bj.Binomial.from_samples([[1, 0, 1], [0, 0, 1]]).shape
        (2,)
        """
        cls.require("raw_data", "from_samples")
        return reduction.from_samples(cls, samples, options)

    @classmethod
    def observation_columns(cls) -> dict[str, Column]:
        """The columns of `from_samples`, for a model that keeps observations and not summaries."""
        count = cls.raw_data.groups if cls.has("raw_data") else None
        if not (count and any(cls.axes().values())):
            return {}
        return {name: x for group in cls.raw_data.arguments(count) for name, x in group.items()}

    @classmethod
    def reduces_as_declared(cls) -> bool:
        """Whether `from_samples` is the reduction of `raw_data`, and not one written by hand."""
        declaring = (each for each in cls.__mro__ if {"raw_data", "from_samples"} & set(vars(each)))
        return vars(next(declaring)).get("raw_data") is not None

    @classmethod
    def from_padded_samples(
        cls, sizes: Sequence[Real] | None, /, *samples: Any, **options: Any
    ) -> Self:
        """`from_samples` inside a float64 kernel, if `reduces_as_declared`. Bad rows become NaN.

        `sizes`, which may be traced, has each group's true size. Later observations are ignored.
        """
        return reduction.from_padded(cls, sizes, samples, options)

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        """What the parameter means, given the groups' names and the options of `raw_data`."""
        return cls.parameter.describe(*groups[:2])

    @classmethod
    def from_variables(cls, columns: Mapping[str, "pd.Series | pd.DataFrame"]) -> Self:
        """One data set from clean columns, under the names of its `variables`.

        The model's static fields come as keywords. If all its variables are labels, there may be a
        column called "frequency" too.
        """
        raise NotImplementedError

    # The likelihood

    def log_likelihood(self, free: Real) -> Real:
        """With nuisance parameters integrated out, up to a term that depends on the data alone."""
        raise NotImplementedError

    def location(self) -> Anchor:
        """The likelihood's rough centre and width; its cliff if it has no peak."""
        raise NotImplementedError

    def other_peaks(self) -> list[Anchor]:
        """Where the likelihood may peak besides `location`, and how narrowly."""
        return []

    def support(self) -> tuple[Real, Real]:
        """The parameter values, not free ones, outside which the likelihood is zero."""
        return self.parameter.domain.bounds.low, self.parameter.domain.bounds.high

    def rules_out(self, value: Real) -> Real:
        """Whether the data are impossible at this value, in plain operators."""
        if not self.has("support"):
            return False
        low, high = self.support()
        return (value < low) | (value > high)

    # Optional: Bayes factors

    def default_prior(self, centre: Real) -> Prior:
        """It is also called on the host, so it must not compute with JAX or check `centre`."""
        raise NotImplementedError

    def sample_size(self) -> Real:
        """The number of observations, for the fractional and Schwarz Bayes factors."""
        raise NotImplementedError

    def log_tempered_posterior(self, free: Real, fraction: Real) -> Real:
        """The normalised reference posterior, had the likelihood been raised to `fraction`."""
        raise NotImplementedError

    #: The fewest observations that make the reference posterior proper.
    training_size: ClassVar[int] = 1

    def training_requirements(self) -> Iterable[Requirement]:
        """What the fractional and Schwarz Bayes factors need of the data, in plain operators."""
        return self.reference_requirements()

    def log_likelihood_maximum(self) -> Real:
        """The greatest value of `log_likelihood`."""
        raise NotImplementedError

    # Optional: the reference criterion

    def log_reference_prior(self, free: Real) -> Real:
        """The log density of the free value, up to a constant. It is flat unless overridden."""
        return 0.0

    def reference_requirements(self) -> Iterable[Requirement]:
        """What makes the reference posterior proper, in plain operators."""
        return ()

    def loss(self, free: Real, null: Real) -> Real:
        """The intrinsic loss of acting on `null` when `free` is true, both on the free scale."""
        raise NotImplementedError

    def kinks(self, null: Real) -> list[Real]:
        """The free values at which the loss changes formula."""
        return [null]

    # Optional: the classical test and exact power

    #: What reports call the test behind `p_value`.
    classical_test: ClassVar[str] = "exact test"

    def log_tails(self, free: Real) -> Tails:
        """log P(S ≤ s) and log P(S ≥ s), for a statistic S that grows with the parameter."""
        raise NotImplementedError

    def classical_bound(self, log_tail: Real) -> ClassicalBound:
        """The values at which the data's log chance is above `log_tail`, in plain operators."""
        raise NotImplementedError

    def mean_difference(self) -> MeanDifference:
        """The effect in the data's own units, for a model whose parameter is standardised."""
        raise NotImplementedError

    # Optional: omnibus tests, which take no null and no side

    def omnibus_log_bf10(self) -> Real:
        """The Bayes factor of a model that has no single parameter."""
        raise NotImplementedError

    def omnibus_log_p_value(self) -> Real:
        """The classical test that nothing differs, such as an F or χ² test."""
        raise NotImplementedError


def with_reduced_data(data: Model, *others: object) -> tuple:
    """A verb's inputs, with `Model.reduced` applied to the first."""
    return data.reduced(), *others


def scale_prior(centre: Real) -> Prior:
    """The default prior of a positive parameter: heavy tails about the median `centre`."""
    return BetaPrime(1, 1).replace(scale=centre)


def as_model(data: object) -> Model:
    if not isinstance(data, Model):
        if isinstance(getattr(data, "data", None), Model):
            raise ValueError(
                f"data must be a model, but is a {type(data).__name__}: pass its .data"
            )
        raise ValueError(
            "data must be a model holding data, such as ExponentialRatio.from_samples(x1, x2),"
            f" but is {data!r:.60}"
        )
    return data
