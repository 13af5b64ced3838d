"""What is asked of the data, checked before any work is done, and how the reports put it."""

import dataclasses
from typing import Any, Self

from ..._domains import EFFECTS
from ..._engine.checks import enforce
from ..._hypotheses import Hypotheses, Interval
from ..._inference.bayes_factors.bayes_factor import bayes_factor, plan_bayes_factor, prior_in_use
from ..._models.protocol import Model
from ..._tables.choices import flag, listed
from ..reports.printing import Fields
from . import assumptions
from .inputs import Input
from .parsing import parse_alternative, parse_null, parse_prior, show_alternative, show_hypothesis


@dataclasses.dataclass(frozen=True)
class Question:
    model: type[Model]
    null: Any
    alternative: Any
    #: As given, so None stands for the model's default.
    prior: Any
    #: That of the Bayes factor, or None if there is to be no Bayes factor.
    method: str | None

    @classmethod
    def parse(
        cls, model: type[Model], null: Any, alternative: Any, prior: Any, method: str | None
    ) -> Self:
        if not model.has("parameter"):
            chosen = None if method in (None, "prior") else method
            typed = {"null": null, "alternative": alternative, "prior": prior, "method": chosen}
            model.refuse_hypotheses(**{flag(name): x for name, x in typed.items()})
            return cls(model, None, None, None, method)
        sides = parse_null(null, model), parse_alternative(alternative)
        domain = model.parameter.domain
        enforce(Hypotheses.parse(*sides, domain).requirements(domain))
        return cls(model, *sides, parse_prior(prior), method and method.lower())

    def __post_init__(self) -> None:
        if self.uses_prior and self.prior is None and not self.model.has("default_prior"):
            raise ValueError("--prior is needed, such as 'discrete(1:1000)': there is no default")

    @property
    def point_null(self) -> bool:
        return not isinstance(self.null, Interval)

    @property
    def uses_prior(self) -> bool:
        two_points = self.point_null and isinstance(self.alternative, float)
        return self.method == "prior" and self.model.has("parameter") and not two_points

    @property
    def region_can_hold_null(self) -> bool:
        """Equal tails leave out an end of the parameter's range, whatever the data."""
        if not (self.model.has("parameter") and self.point_null):
            return False
        bounds = self.model.parameter.domain.bounds
        return self.model.has("loss") or bounds.low < self.null < bounds.high

    def prior_for(self, data: Model) -> Any:
        return prior_in_use(data, self.null, self.prior) if self.uses_prior else None

    def bayes_factor(self, data: Model, prior_odds01: float | None = None) -> Any:
        return bayes_factor(data, *self._arguments, prior_odds01)

    def check(self, data: Model) -> None:
        """Refuse options that do not go together."""
        plan_bayes_factor(data, *self._arguments)

    @property
    def _arguments(self) -> tuple[Any, Any, Any, Any]:
        return self.null, self.alternative, self.prior, self.method

    def in_words(self, data: Model, meaning: str) -> dict[str, str]:
        """For JSON. `meaning` is that of the parameter."""
        if not self.model.has("parameter"):
            return self.model.omnibus._asdict() | assumptions.in_words(data)
        symbol = self.model.parameter.symbol
        words = {
            "parameter": f"{symbol} = {meaning}",
            "null": show_hypothesis(symbol, self.null),
            "alternative": show_alternative(symbol, self.null, self.alternative),
        }
        prior = {"prior": self._prior_in_words(data)} if self.method else {}
        return words | prior | assumptions.in_words(data)

    def _prior_in_words(self, data: Model) -> str:
        if self.uses_prior:
            return str(self.prior_for(data))
        if self.method != "prior":
            return f"none (the {self.method} method)"
        unused = "" if self.prior is None else f", so --prior {self.prior} is not used"
        return f"none (two points need none{unused})"

    def fields(self, data: Model, meaning: str) -> Fields:
        """The same for a report."""
        words = self.in_words(data, meaning)
        if self.prior is None and self.uses_prior:
            words["prior"] += ", the default"
        if "nuisance_prior" in words:
            words["nuisance_prior"] += f", for {self.model.nuisance.meaning}"
        if "design" in words:
            words["design"] = assumptions.explain_design(words["design"])
        return [(heading.capitalize().replace("_", " "), text) for heading, text in words.items()]

    def preamble(self, given: Input) -> Fields:
        """What was read and assumed, and what is asked."""
        asked = dict(self.fields(given.data, given.meaning()))
        if self.model.has("parameter") and self.model.parameter.domain == EFFECTS:
            asked["Null"] += " (in standard deviations; --mu compares in the data's own units)"
        given = given.unpooled
        if given.design_is_assumed:
            asked["Design"] += ". This is assumed: give --fixed-time if it was not so."
        fields = [*(("Note", note) for note in given.notes), *asked.items()]
        if not given.reading or "files" not in given.options:
            return fields
        used = (f"{role} {listed(names)}" for role, names in given.reading.columns.items())
        return [("Columns", "; ".join(used)), *fields]
