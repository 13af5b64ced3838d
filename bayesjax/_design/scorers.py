"""The quickest way to score a study's simulated data sets, prepared on the host for one cell."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np

from .._inference.ties import TIE_TOLERANCE
from .._models.protocol import Model, Route
from .._models.studies import CountStudy, ScalarStudy, Study, Totals
from .._numerics.domains import Anchor
from .._numerics.memory import remembered
from .._numerics.random import bucketed, look_up
from .._numerics.records import Real, Record, Whole, static
from .._numerics.series import Table
from .._numerics.tasks import Task, evaluate
from .outcomes import Outcomes
from .rules import BRCRule, FunctionRule, Rule
from .scores import null_location, score_cost, scores, statistic_reach

# A tie must still be one when its score comes from a table.
_TOLERANCE = TIE_TOLERANCE / 2
_MOST_LISTED = 2**20


class Scorer(Record):
    """Runs the rule's verb on every data set."""

    rule: Rule
    #: Whether a NaN may mean only that the plain scorer has to take over.
    partial: ClassVar[bool] = False

    def __call__(self, totals: Totals | None, data: Model) -> Real:
        return self.rule.score(data)

    def cost(self, model: type[Model]) -> float:
        return score_cost(model) if type(self) is Scorer else 10

    def plain(self) -> "Scorer":
        return Scorer(self.rule) if self.partial else self


class _ByRoute(Scorer):
    route: Route
    partial = True

    def __call__(self, totals: Totals | None, data: Model) -> Real:
        return self.route(data, self.rule.centre(type(data)))


class _ByTable(Scorer):
    study: ScalarStudy
    table: Table
    partial = True

    def __call__(self, totals: Totals | None, data: Model) -> Real:
        return self.table(self.study.statistic(data))


class _ByList(Scorer):
    firsts: list[Real]
    lengths: list[Real]
    scores: Whole

    def __call__(self, totals: Any, data: Model) -> Real:
        index: Real = 0.0
        for count, first, length in zip(totals, self.firsts, self.lengths, strict=True):
            index = index * length + jnp.clip(count - first, 0, length - 1)
        return look_up(self.scores.value, index)


def prepare_scorer(
    model: type[Model], study: Study, rule: Rule, truths: np.ndarray, draws: int, own_route: bool
) -> Scorer:
    """`truths` span the true values. `own_route` allows a kernel that suits this cell alone."""
    if isinstance(rule, FunctionRule):
        return Scorer(rule)
    if isinstance(study, CountStudy):
        outcomes = Outcomes.of(study, truths)
        if outcomes.size > min(max(draws, 2**15), _MOST_LISTED):
            return Scorer(rule)
        firsts = [np.float64(each.start) for each in outcomes.ranges]
        lengths = [np.float64(len(each)) for each in outcomes.ranges]
        return _ByList(rule, firsts, lengths, Whole(bucketed(outcomes.scores(rule).ravel())))
    if not isinstance(study, ScalarStudy):
        return Scorer(rule)
    _, typical, anchor, most = evaluate(_Locate(model, study, rule.centre(model)))
    if own_route and isinstance(rule, BRCRule) and not model.has("support"):
        route = typical.criterion_route(many=True)
        if route is not None and route.cost() < 10:
            return _ByRoute(rule, route)
    _, _, at_truths, _ = evaluate(_Locate(model, study, truths))
    reach = np.max(np.abs(at_truths.centre - anchor.centre) + 64 * at_truths.scale)

    # Rounded up, so that nearby truths share a table.
    reach = min(2 ** np.ceil(np.log2(reach)), most)
    return _ByTable(rule, study, _table(_ScoreAt(model, study, None, rule), typical, anchor, reach))


@remembered
def _table(task: "_ScoreAt", typical: Model, anchor: Anchor, reach: float) -> Table:
    def function(statistics: np.ndarray) -> np.ndarray:
        found = evaluate(task.replace(value=statistics))
        if np.isnan(found).all():
            scores(task.rule, typical)  # raises with the cause
        return found

    return Table.fit(function, *anchor, reach, _TOLERANCE)


class _Locate(Task):
    model: type[Model] = static()
    study: ScalarStudy
    value: Real

    def run(self) -> Any:
        anchor = null_location(self.model, self.study, self.value)
        typical = self.study.data(anchor.centre)
        return anchor.scale, typical, anchor, statistic_reach(self.model, anchor.scale)


class _ScoreAt(_Locate):
    rule: Rule

    def run(self) -> Any:
        return self.rule.score(self.study.data(self.value))

    def cost(self) -> float:
        # One block size for tables of every length.
        return max(score_cost(self.model), 4000)

    def failure(self) -> None:
        return None
