"""A rule's score for data that may be unusable: NaN for those, never an error."""

import numpy as np

from .._domains import Domain
from .._engine.errors import RowError
from .._engine.rowwise import rowwise
from .._models.protocol import Model
from .._models.studies import ScalarStudy
from .._numerics.types import Anchor, Real
from .rules import Rule


@rowwise()
def _score(rule: Rule, data: Model) -> Real:
    return rule.score(data)


def scores(rule: Rule, data: Model) -> np.ndarray:
    """The scores of concrete data sets. If none exists, the verb's error says why."""
    try:
        return rule.score(data)
    except RowError:
        found = _score.answers(rule, data)
        if found.status.all():
            raise
        return found.values


def null_location(model: type[Model], study: ScalarStudy, centre: Real) -> Anchor:
    """Where the statistic lies when the parameter has the value `centre`."""
    return Anchor(*study.location(model.parameter.domain.free(centre)))


def statistic_reach(model: type[Model], scale: Real) -> Real:
    """How far from its centre a statistic is searched: on a log scale, until exp overflows."""
    return 1e9 * scale if type(model.parameter.domain) is Domain else 600.0 + 0 * scale
