"""Decision rules. A rule gives each data set a score, and fires where that exceeds a cut."""

from collections.abc import Callable
from types import ModuleType
from typing import ClassVar, Literal, Self, TypeAlias, cast

import numpy as np

from .._engine.caching.functions import PureFunction
from .._engine.checks import FINITE, FRACTION, POSITIVE, Bounds, enforce
from .._engine.labels.matching import align_fields
from .._engine.precision import apply, is_traced, is_zero, to_host
from .._engine.records import Record, StaticText, static
from .._engine.rowwise import rowwise
from .._hypotheses import (
    Alternative,
    Hypotheses,
    Interval,
    Side,
    as_hypothesis,
    as_point,
    as_side,
    point_requirements,
)
from .._inference.bayes_factors.bayes_factor import METHODS, BayesFactorMethod, bayes_factor
from .._inference.criterion.brc import brc
from .._inference.p_values import log_p_value
from .._inference.ties import tie_margin
from .._models.protocol import Model
from .._numerics.types import ArrayLike, Real
from ..priors import Prior
from ..priors._base import PriorLike
from ..priors._conversion import as_prior


class Rule(Record):
    """What the design verbs need of a rule."""

    #: The field that holds the threshold or the list of thresholds, and their range.
    _threshold: ClassVar[tuple[str, Bounds]] = ("threshold", POSITIVE)
    #: What the score is, for reports.
    score_name: ClassVar[str]

    def __post_init__(self) -> None:
        align_fields(self, ("null", "alternative", "prior"))
        name, bounds = self._threshold
        value = self.__dict__[name] = bounds.accept(name, self.__dict__[name])
        if value.ndim > 1 or not value.size:
            raise ValueError(f"{name} must be a number or a list, but has shape {value.shape}")

    @property
    def thresholds(self) -> Real:
        return self.__dict__[self._threshold[0]]

    def as_threshold(self, value: object) -> Real:
        """Check thresholds of any shape."""
        return self._threshold[1].accept("threshold", value)

    def score(self, data: Model) -> Real:
        raise NotImplementedError

    def cut(self, xp: ModuleType, threshold: Real) -> Real:
        """A threshold on the scale of the score."""
        return threshold

    def threshold_at(self, xp: ModuleType, cut: Real) -> Real:
        """The inverse of `cut`."""
        return cut

    def tie_margin(self, cut: Real) -> Real:
        """A score this near a cut is a tie, and does not fire."""
        return tie_margin(cut)

    @property
    def statistic(self) -> str:
        """The name of what the thresholds are values of, such as "BF10"."""
        raise NotImplementedError

    def describe(self, threshold: float, *, opposite: bool = False) -> str:
        return f"{self.statistic} {'<' if opposite else '>'} {threshold:g}"

    @property
    def cuts(self) -> Real:
        return apply(self.cut, self.thresholds)

    @property
    def firing_cuts(self) -> Real:
        """The cuts, raised just past their ties."""
        return apply(lambda _, cuts: cuts + self.tie_margin(cuts), self.cuts)

    @property
    def labels(self) -> list[str]:
        return [self.describe(float(value)) for value in np.atleast_1d(self.thresholds)]

    @property
    def against_null(self) -> bool:
        """Whether a high score speaks against the null, so that the rule fires in the tails."""
        return True

    def centre(self, model: type[Model]) -> Real:
        """The null's value, or one in the middle of an interval null."""
        domain, null = model.parameter.domain, model.null_in_use(self.__dict__["null"])
        return Hypotheses.parse(null, None, domain).centre(domain)

    def for_model(self, model: type[Model]) -> Self:
        """Check the rule against a model, and leave out its thresholds, which do not broadcast."""
        return self.with_threshold(None)

    def with_threshold(self, threshold: Real | None) -> Self:
        return self.replace(**{self._threshold[0]: threshold})


class _PointRule(Rule):
    """A rule whose null is a single value."""

    null: ArrayLike | None = None
    #: The part of the model protocol that the score comes from.
    _needs: ClassVar[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.null is not None:
            self.__dict__["null"] = as_point("null", self.null, type(self).__name__)

    def for_model(self, model: type[Model]) -> Self:
        if self._needs == "log_tails" and model.has("omnibus_log_p_value"):
            return super().for_model(model)
        model.require(self._needs, type(self).__name__)
        null = model.null_in_use(self.null)
        if not is_traced(self):
            enforce(point_requirements("null", to_host(null), model.parameter.domain))
        return super().for_model(model).replace(null=null)


class BRCRule(_PointRule):
    """Fires when the reference criterion d exceeds the threshold, or the data rule the null out.

    Args:
        null: The value tested. By default it is the one that means no effect.
        threshold: One threshold, or a list.

    >>> BRCRule(threshold=[2.5, 5]).labels
    ['d > 2.5', 'd > 5']
    """

    threshold: ArrayLike = 5
    score_name = "d"
    _needs = "loss"

    def score(self, data: Model) -> Real:
        result = brc(data, self.null)
        return apply(lambda xp, r: xp.where(r.ruled_out, xp.inf, r.statistic), result)

    @property
    def statistic(self) -> str:
        return "d"


class PValueRule(_PointRule):
    """Fires when the exact p-value is below `alpha`.

    Args:
        null: The value tested. By default it is the one that means no effect.
        alpha: One level, or a list.
        alternative: "greater" or "less" for a one-sided test.

    >>> PValueRule(alpha=0.01).labels
    ['p < 0.01']
    """

    alpha: ArrayLike = 0.05
    alternative: Side | None = static(default=None)
    score_name = "−log p"
    _threshold = ("alpha", FRACTION)
    _needs = "log_tails"

    def __post_init__(self) -> None:
        super().__post_init__()
        as_side("alternative", self.alternative)

    def score(self, data: Model) -> Real:
        return -log_p_value(data, self.null, self.alternative)

    def cut(self, xp: ModuleType, threshold: Real) -> Real:
        return -xp.log(threshold)

    def threshold_at(self, xp: ModuleType, cut: Real) -> Real:
        return xp.exp(-cut)

    @property
    def statistic(self) -> str:
        return "p"

    def describe(self, threshold: float, *, opposite: bool = False) -> str:
        return super().describe(threshold, opposite=not opposite)


class BayesFactorRule(Rule):
    """Fires when the Bayes factor for the side in `favour` exceeds the threshold.

    Args:
        null: A value or an `Interval`. By default it is the value that means no effect.
        threshold: One threshold, or a list.
        alternative: As in `bayes_factor`.
        prior: As in `bayes_factor`.
        method: As in `bayes_factor`.
        favour: "alternative" or "null".

    >>> BayesFactorRule(threshold=3, favour="null").labels
    ['BF01 > 3']
    """

    null: ArrayLike | Interval | None = None
    threshold: ArrayLike = 10
    alternative: Alternative | None = None
    prior: PriorLike | None = None
    method: BayesFactorMethod = static(default="prior")
    favour: Literal["null", "alternative"] = static(default="alternative")
    score_name = "log Bayes factor"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in (("favour", ("alternative", "null")), ("method", METHODS)):
            if (value := self.__dict__[name]) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, but is {value!r}")
        self.__dict__["null"] = as_hypothesis("null", self.null)
        if isinstance(self.alternative, str):
            self.__dict__["alternative"] = StaticText(self.alternative)
        else:
            self.__dict__["alternative"] = as_hypothesis("alternative", self.alternative)

    @property
    def against_null(self) -> bool:
        return self.favour == "alternative"

    def score(self, data: Model) -> Real:
        other = str(self.alternative) if isinstance(self.alternative, str) else self.alternative
        log_bf10 = bayes_factor(data, self.null, other, self.prior, self.method).log_bf10  # type: ignore[arg-type]
        return log_bf10 if self.against_null else -log_bf10

    def cut(self, xp: ModuleType, threshold: Real) -> Real:
        return xp.log(threshold)

    def threshold_at(self, xp: ModuleType, cut: Real) -> Real:
        return xp.exp(cut)

    @property
    def statistic(self) -> str:
        kind = "" if self.method == "prior" else f"{self.method} "
        return f"{kind}{'BF10' if self.against_null else 'BF01'}"

    def for_model(self, model: type[Model]) -> Self:
        if not model.has("parameter"):
            return super().for_model(model)
        domain, null = model.parameter.domain, model.null_in_use(self.null)
        hypotheses = Hypotheses.parse(null, self.alternative, domain)
        if not is_traced(self):
            enforce(to_host(hypotheses).requirements(domain))
        prior = None if self.prior is None else as_prior(self.prior)
        bare = super().for_model(model).replace(null=null, prior=prior)
        at_zero = is_zero(null) and (prior is None or is_zero(getattr(prior, "loc", None)))
        return cast(Self, _AtZero.unchecked(**vars(bare))) if at_zero else bare


class _AtZero(BayesFactorRule):
    """Its null and its prior's centre are 0, which a kernel must know to use a formula."""

    def score(self, data: Model) -> Real:
        prior = self.prior and cast(Prior, self.prior).replace(loc=0.0)
        return BayesFactorRule.score(self.replace(null=0.0, prior=prior), data)


class FunctionRule(Rule):
    """Fires when `function(data)` exceeds the threshold; NaN means that it does not exist.

    The function is pure JAX, of one data set. A bare function given as a rule is taken this way,
    so one that returns true or false fires when true.

    Args:
        function: It takes a model that holds one data set.
        threshold: One threshold, or a list.

    >>> FunctionRule(lambda data: data.mean, threshold=2).labels
    ['<lambda> > 2']
    """

    function: Callable[..., Real] = static()
    threshold: ArrayLike = 0.5
    score_name = "statistic"
    _threshold = ("threshold", FINITE)

    def score(self, data: Model) -> Real:
        return _function_of.answers(self.function, data).values

    def tie_margin(self, cut: Real) -> Real:
        # The function's scale is unknown, and it may tell a billion from a billion and one.
        return 1e-12 * abs(cut)

    @property
    def statistic(self) -> str:
        return getattr(self.function, "__name__", "function")

    def describe(self, threshold: float, *, opposite: bool = False) -> str:
        if threshold == FunctionRule.threshold:  # the default, which suits true and false
            return self.statistic
        return super().describe(threshold, opposite=opposite)

    def centre(self, model: type[Model]) -> Real:
        raise ValueError(
            "a function as a rule has no exact power for a continuous statistic: use simulate"
        )

    def for_model(self, model: type[Model]) -> Self:
        bare = super().for_model(model)
        if any(model.own_axes()):
            return bare  # Only the data can say how long those axes are.
        return bare.for_data(model.unchecked(**dict.fromkeys(model.quantities(), np.float64(1))))

    def for_data(self, example: Model) -> Self:
        """Identify the function by what it computes, so that an equal one compiles nothing."""
        return self.replace(function=PureFunction.traced_on(self.function, example))


@rowwise()
def _function_of(function: Callable[[Model], Real], data: Model) -> Real:
    return function(data)


#: A rule, or a JAX function of one data set.
RuleLike: TypeAlias = Rule | Callable[..., Real]


def as_rule(rule: object) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if callable(rule) and not isinstance(rule, type):
        return FunctionRule(rule)
    raise ValueError(
        "rule must be a BRCRule, BayesFactorRule, PValueRule or a function of the data,"
        f" but is {rule!r:.60}"
    )
