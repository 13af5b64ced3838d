"""A rule's score for data that may be unusable: NaN for those, never an error."""

from typing import Any

import numpy as np

from .._models.protocol import Model
from .._models.studies import ScalarStudy
from .._numerics.domains import Anchor, Domain
from .._numerics.records import Real
from .._numerics.tasks import Task, evaluate
from .rules import FunctionRule, Rule


def score_cost(model: type[Model]) -> float:
    """Rough nanoseconds for one score, on the general route."""
    return 200 * (model.likelihood_cost + 3)


class _Score(Task):
    rule: Rule
    data: Model

    def run(self) -> Any:
        return self.rule.score(self.data)

    def cost(self) -> float:
        return score_cost(type(self.data))

    def failure(self) -> None:
        return None


def scores(rule: Rule, data: Model) -> np.ndarray:
    """The scores of concrete data sets. If none exists, the verb's error says why."""
    if isinstance(rule, FunctionRule):
        return evaluate(_Score(rule, data))
    try:
        return rule.score(data)
    except ValueError:
        found = evaluate(_Score(rule, data))
        if np.isnan(found).all():
            raise
        return found


def null_location(model: type[Model], study: ScalarStudy, centre: Real) -> Anchor:
    """Where the statistic lies when the parameter has the value `centre`."""
    return Anchor(*study.location(model.parameter.domain.free(centre)))


def statistic_reach(model: type[Model], scale: Real) -> Real:
    """How far from its centre a statistic is followed."""
    return 1e9 * scale if type(model.parameter.domain) is Domain else 600.0 + 0 * scale
