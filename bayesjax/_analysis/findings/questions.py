"""What is asked of the data. It is checked before any work is done."""

import dataclasses
import math
from typing import Literal, Self

from ..._design.rules import Rule
from ..._engine.batches import batch_shape
from ..._engine.checks import FRACTION, POSITIVE, enforce
from ..._hypotheses import Alternative, Hypotheses, Hypothesis, Interval, Side, as_hypothesis
from ..._inference.bayes_factors.bayes_factor import (
    BayesFactorMethod,
    bayes_factor,
    plan_bayes_factor,
    prior_in_use,
)
from ..._inference.bayes_factors.odds import BayesFactor
from ..._models.protocol import Model
from ..._numerics.types import Real
from ..._wording import option_name
from ...priors._base import PriorLike
from ...priors._conversion import as_prior
from .assumptions import assumptions_in_words

_SIDES: dict[str | None, Side | None] = {None: None, "lower": "greater", "upper": "less"}


@dataclasses.dataclass(frozen=True)
class Question:
    """The hypotheses and the prior. A parameter that has no null is only estimated."""

    model: type[Model]
    null: float | Interval | None = None
    alternative: float | Interval | Side | None = None
    #: As given, so None stands for the model's default.
    prior: PriorLike | None = None
    #: That of the Bayes factor, or None if there is to be no Bayes factor.
    method: BayesFactorMethod | None = None

    @classmethod
    def of(
        cls,
        model: type[Model],
        null: Hypothesis | None = None,
        alternative: Alternative | None = None,
        prior: PriorLike | None = None,
        method: BayesFactorMethod | None = "prior",
    ) -> Self:
        """With no null, it is the value that means no effect, if the model has one."""
        chosen = None if method == "prior" else method
        of_a_test = {"alternative": alternative, "method": chosen}
        if not model.has("parameter"):
            given = {"null": null, "prior": prior} | of_a_test
            model.refuse_hypotheses(**{option_name(name): x for name, x in given.items()})
            return cls(model, method=method)
        if prior is not None and batch_shape(as_prior(prior)):
            raise ValueError("prior must be one prior here; bayes_factor takes arrays of them")
        null = model.parameter.no_effect if null is None else null
        if null is None:
            question = cls(model, prior=prior)
            if any(each is not None for each in of_a_test.values()):
                question.require_null()
            return question
        other = alternative if isinstance(alternative, str | None) else _one(alternative)
        question = cls(model, _one(null), other, prior, method)
        domain = model.parameter.domain
        enforce(Hypotheses.parse(null, other, domain).requirements(domain))
        return question

    @classmethod
    def of_rule(cls, model: type[Model], rule: Rule) -> Self:
        """What a decision rule asks."""
        null, other, prior, method = map(vars(rule).get, ("null", "alternative", "prior", "method"))
        other = str(other) if isinstance(other, str) else other
        return cls.of(model, null, other, prior, method)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        if self.uses_prior and self.prior is None and not self.model.has("default_prior"):
            raise ValueError(
                f"{option_name('prior')} is needed, such as 'discrete(1:1000)': there is no default"
            )

    def require_null(self) -> Self:
        if not self.is_test:
            meaning = self.model.parameter.describe()
            raise ValueError(f"{option_name('null')} is needed: which {meaning} is to be tested?")
        return self

    @property
    def is_test(self) -> bool:
        return self.null is not None or not self.model.has("parameter")

    @property
    def point_null(self) -> bool:
        return not isinstance(self.null, Interval)

    @property
    def of_no_effect(self) -> bool:
        """Whether the null is the one that says that nothing differs."""
        if not self.model.has("parameter"):
            return True
        return self.is_test and self.point_null and self.null == self.model.parameter.no_effect

    @property
    def uses_prior(self) -> bool:
        two_points = self.point_null and isinstance(self.alternative, float)
        return self.method == "prior" and self.model.has("parameter") and not two_points

    @property
    def region_can_hold_null(self) -> bool:
        """Equal tails leave out an end of the parameter's range, whatever the data."""
        if not isinstance(self.null, float):
            return False
        bounds = self.model.parameter.domain.bounds
        return self.model.has("loss") or bounds.low < self.null < bounds.high

    def prior_for(self, data: Model) -> PriorLike | None:
        """That of the Bayes factor."""
        return prior_in_use(data, self.null, self.prior) if self.uses_prior else None

    def prior_for_estimate(self, data: Model) -> PriorLike | None:
        """The user's, or else the default one for this null."""
        if self.prior is not None or not (data.has("default_prior") and self.is_test):
            return self.prior
        return prior_in_use(data, self.null)

    def bayes_factor(self, data: Model, prior_odds01: float | None = None) -> BayesFactor:
        method = self.method or "prior"
        return bayes_factor(data, self.null, self.alternative, self.prior, method, prior_odds01)

    def check(self, data: Model) -> None:
        """Refuse options that do not go together."""
        if self.method:
            plan_bayes_factor(data, self.null, self.alternative, self.prior, self.method)

    def in_words(self, data: Model, meaning: str) -> dict[str, str]:
        """Under their names in JSON. `meaning` is that of the parameter."""
        if not self.model.has("parameter"):
            return self.model.omnibus._asdict() | assumptions_in_words(data)
        words = {"parameter": f"{self.model.parameter.symbol} = {meaning}", **self.hypotheses()}
        if self.method or self.prior is not None:
            words["prior"] = self._prior_in_words(data)
        return words | assumptions_in_words(data)

    def hypotheses(self) -> dict[str, str]:
        """The null and the alternative of a parameter, as equations."""
        if self.null is None:
            return {}
        symbol = self.model.parameter.symbol
        # A variance can only be above its null of 0.
        lowest = self.of_no_effect and self.null == self.model.parameter.domain.bounds.low
        side = "greater" if lowest and self.alternative is None else self.alternative
        other = show_alternative(symbol, self.null, side)
        return {"null": show_hypothesis(symbol, self.null), "alternative": other}

    def _prior_in_words(self, data: Model) -> str:
        if self.uses_prior or not self.method:
            return show_prior(self.prior_for_estimate(data))
        if self.method != "prior":
            return f"none (the {self.method} method)"
        if self.prior is None:
            return "none (two points need none)"
        return f"none (two points need none, so {show_prior(self.prior)} is only for an estimate)"


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options of an analysis that change neither the hypotheses nor the prior."""

    prior_odds01: float | None = None
    threshold: float = 5
    level: float = 0.95
    bound: str | None = None
    #: That at which to give each group's reliability.
    age: float | None = None
    #: The prior over the subsets of predictors, if they are to be compared.
    subsets: Literal["uniform", "beta-binomial"] | None = None
    #: Whether each of very many data sets is to get all that one would.
    full: bool = False

    def __post_init__(self) -> None:
        ranges = {"prior_odds01": POSITIVE, "threshold": POSITIVE, "age": POSITIVE}
        for name, bounds in (ranges | {"level": FRACTION}).items():
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = _one_number(name, bounds.accept(option_name(name), value))
        if self.bound not in _SIDES:
            raise ValueError(
                f"{option_name('bound')} must be lower or upper, but is {self.bound!r}"
            )

    @property
    def side(self) -> Side | None:
        """`bound`, as `estimate` takes it."""
        return _SIDES[self.bound]


def _one(hypothesis: Hypothesis) -> float | Interval:
    checked = as_hypothesis("a hypothesis", hypothesis)
    if batch_shape(checked):
        raise ValueError("an analysis tests one hypothesis; brc and bayes_factor take arrays")
    assert checked is not None
    return checked if isinstance(checked, Interval) else float(checked)


def _one_number(name: str, value: Real) -> float:
    if batch_shape(value):
        raise ValueError(f"{option_name(name)} must be one number")
    return float(value)


def show_prior(prior: PriorLike | None) -> str:
    return "none" if prior is None else str(as_prior(prior))


def show_hypothesis(symbol: str, hypothesis: float | Interval) -> str:
    """A point or an interval as an equation, such as 0.8 < η < 1.25."""
    if not isinstance(hypothesis, Interval):
        return f"{symbol} = {hypothesis:.10g}"
    if math.isinf(hypothesis.high):
        return f"{symbol} > {hypothesis.low:.10g}"
    below = f"{symbol} < {hypothesis.high:.10g}"
    return below if math.isinf(hypothesis.low) else f"{hypothesis.low:.10g} < {below}"


def show_alternative(
    symbol: str, null: float | Interval, alternative: float | Interval | str | None
) -> str:
    if alternative is not None and not isinstance(alternative, str):
        return show_hypothesis(symbol, alternative)
    if alternative is None and not isinstance(null, Interval):
        return f"{symbol} ≠ {null:.10g}"
    low, high = (null.low, null.high) if isinstance(null, Interval) else (null, null)
    sides = {"less": ("<", low), "greater": (">", high)}
    return " or ".join(
        f"{symbol} {sign} {end:.10g}"
        for side, (sign, end) in sides.items()
        if alternative in (None, side) and math.isfinite(end)
    )
