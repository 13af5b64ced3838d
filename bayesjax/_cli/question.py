"""What is asked of the data, checked before any work is done."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._hypotheses import Hypotheses, Interval
from .._inference.bayes_factors import bayes_factor, bayes_factor_tasks, prior_in_use
from .._models.protocol import Model
from .._numerics.checks import enforce
from .._tables.choices import listed
from ..plot._grids import ends_of, is_positive
from .inputs import Input
from .parsing import parse_alternative, parse_null, parse_prior, show_alternative, show_hypothesis


@dataclasses.dataclass(frozen=True)
class Question:
    model: type[Model]
    null: Any
    alternative: Any
    #: As given, so None stands for the model's default.
    prior: Any
    method: str

    @classmethod
    def parse(
        cls, model: type[Model], null: Any, alternative: Any, prior: Any, method: str
    ) -> "Question":
        sides = parse_null(null, model), parse_alternative(alternative)
        domain = model.parameter.domain
        enforce(Hypotheses.parse(*sides, domain).requirements(domain))
        question = cls(model, *sides, parse_prior(prior), method.lower())
        if question.uses_prior and prior is None and not model.has("default_prior"):
            raise ValueError("--prior is needed, such as 'discrete(1:1000)': there is no default")
        return question

    @property
    def point_null(self) -> bool:
        return not isinstance(self.null, Interval)

    @property
    def uses_prior(self) -> bool:
        two_points = self.point_null and isinstance(self.alternative, float)
        return self.method == "prior" and not two_points

    def prior_for(self, data: Model) -> Any:
        return prior_in_use(data, self.null, self.prior) if self.uses_prior else None

    def bayes_factor(self, data: Model, prior_odds01: float | None = None) -> Any:
        return bayes_factor(
            data, self.null, self.alternative, self.prior, self.method, prior_odds01
        )

    def check(self, given: Input) -> None:
        """Refuse options that do not go together, or an answer that rests on an unstated order."""
        bayes_factor_tasks(given.data, self.null, self.alternative, self.prior, self.method)
        reading = given.reading
        if reading is None or reading.ordered or reading.swapped is None:
            return
        if cause := self._asymmetry(given, reading.swapped):
            raise ValueError(
                f"with {cause}, the answer depends on which group comes first. Give the order of"
                f" {listed(given.labels)} with --groups; in that order the parameter is"
                f" {given.meaning()}"
            )

    def _asymmetry(self, given: Input, swapped: Model) -> str | None:
        if given.choices.mu:
            return "--mu"
        if not self._balanced(self.null):
            return "a null other than no difference"
        if isinstance(self.alternative, str) or not self._balanced(self.alternative):
            return "a one-sided alternative"
        if self.prior is not None and self.uses_prior:
            one, other = (self.bayes_factor(data).log_bf10 for data in (given.data, swapped))
            return None if np.allclose(one, other, rtol=1e-7, atol=1e-7) else "a lopsided prior"
        return None

    def _balanced(self, hypothesis: Any) -> bool:
        """Whether swapping the groups leaves it as it is."""
        ends = ends_of(hypothesis)
        if is_positive(self.model.parameter.domain.bounds):
            ends = [math.log(end) if end > 0 else -math.inf for end in ends]
        return not ends or math.isclose(ends[0], -ends[-1], rel_tol=1e-9)

    def in_words(self, given: Input) -> dict[str, str]:
        symbol, prior = self.model.parameter.symbol, self.prior_for(given.data)
        how = "two points need none" if self.method == "prior" else f"the {self.method} method"
        return {
            "parameter": f"{symbol} = {given.meaning()}",
            "null": show_hypothesis(symbol, self.null),
            "alternative": show_alternative(symbol, self.null, self.alternative),
            "prior": f"none ({how})" if prior is None else str(prior),
        }
