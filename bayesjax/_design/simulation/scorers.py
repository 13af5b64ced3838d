"""Score a study's simulated data sets, from a table that is fitted on the host for one cell."""

import jax.numpy as jnp
import numpy as np

from ..._engine.memory import remembered
from ..._engine.precision import default_device, float64_scope
from ..._engine.records import Record, static
from ..._engine.rowwise import rowwise
from ..._engine.solving.on_host import Host
from ..._inference.ties import TIE_TOLERANCE
from ..._models.protocol import Model
from ..._models.studies import CountStudy, ScalarStudy, Study, Totals
from ..._numerics.interpolation.piecewise import Grid, PiecewisePolynomial
from ..._numerics.samplers import bucketed, look_up
from ..._numerics.types import Anchor, Real
from ..exact.critical_values import typical_data
from ..outcomes import Outcomes
from ..rules import FunctionRule, Rule
from ..scores import null_location, statistic_reach

# A tie must still be one when its score comes from a table.
_TOLERANCE = TIE_TOLERANCE / 2
_MOST_LISTED = 2**20
# Pieces a sixteenth as wide as their distance from the centre, out to 2³² spreads on each side.
_PIECES = 1024
_GRID = Grid(np.float64(1), np.int64(-(_PIECES // 2) << 48), np.int64(48))


class _ByStatistic(Record):
    """The score as a function of the statistic, in spreads from its centre under the null."""

    study: ScalarStudy
    anchor: Anchor
    coefficients: Real

    def __call__(self, totals: Totals, data: Model) -> Real:
        distance = (self.study.statistic(data) - self.anchor.centre) * (1 / self.anchor.scale)
        return PiecewisePolynomial(_GRID, self.coefficients)(distance)


class _ByOutcome(Record):
    """The score of every likely outcome of a study of counts."""

    firsts: list[Real]
    lengths: list[Real]
    scores: Real

    def __call__(self, totals: Totals, data: Model) -> Real:
        index: Real = 0.0
        for count, first, length in zip(totals, self.firsts, self.lengths, strict=True):
            index = index * length + jnp.clip(count - first, 0, length - 1)
        return look_up(self.scores, index)


class Scorer(Record):
    """Runs the rule's verb on every data set, unless it has a table."""

    rule: Rule
    table: _ByStatistic | _ByOutcome | None = None

    def __call__(self, totals: Totals | None, data: Model) -> Real:
        return self.table(totals, data) if self.table and totals else self.rule.score(data)

    def cost(self, model: type[Model]) -> float:
        return 2000 if self.table is None else 10

    def plain(self) -> "Scorer":
        """Without a table that can miss a draw."""
        return Scorer(self.rule) if isinstance(self.table, _ByStatistic) else self


def prepare_scorer(
    model: type[Model], study: Study, rule: Rule, truths: np.ndarray, draws: int
) -> Scorer:
    """`truths` span the true values."""
    if isinstance(rule, FunctionRule):
        return Scorer(rule)
    if isinstance(study, CountStudy):
        outcomes = Outcomes.of(study, truths)
        if outcomes.size > min(max(draws, 2**15), _MOST_LISTED):
            return Scorer(rule)
        firsts = [np.float64(each.start) for each in outcomes.ranges]
        lengths = [np.float64(len(each)) for each in outcomes.ranges]
        return Scorer(rule, _ByOutcome(firsts, lengths, bucketed(outcomes.scores(rule).ravel())))
    if not isinstance(study, ScalarStudy):
        return Scorer(rule)
    anchor, most = _locate(model, study, rule.centre(model))
    at_truths, _ = _locate(model, study, truths)
    reach = np.max(np.abs(at_truths.centre - anchor.centre) + 64 * at_truths.scale)
    # Rounded up, so that nearby truths share a table.
    reach = min(2 ** np.ceil(np.log2(reach)), most)
    coefficients = _fit(_Named(model), study, rule, anchor, reach)
    return Scorer(rule, _ByStatistic(study, anchor, coefficients))


class _Named(Record):
    model: type[Model] = static()


@remembered
def _fit(named: _Named, study: ScalarStudy, rule: Rule, anchor: Anchor, reach: float) -> np.ndarray:
    host = Host(default_device())
    with float64_scope():
        distances = host.call(_points, _GRID) * anchor.scale
    within = np.abs(distances) < 1.25 * reach
    found = _score_at.answers(study, rule, anchor.centre + distances[within])
    if found.status.all():
        rule.score(typical_data(named.model, study, rule))  # raises with the cause
    values = np.full(len(distances), np.nan)
    values[within] = found.values
    with float64_scope():
        return host.call(_coefficients, values)


def _points(grid: Grid) -> Real:
    return grid.points(_PIECES)


def _coefficients(values: Real) -> Real:
    return PiecewisePolynomial.fit(_GRID, values, _TOLERANCE, floor=1).coefficients


@rowwise()
def _locate(model: type[Model], study: ScalarStudy, value: Real) -> tuple[Anchor, Real]:
    anchor = null_location(model, study, value)
    return anchor, statistic_reach(model, anchor.scale)


@rowwise()
def _score_at(study: ScalarStudy, rule: Rule, statistic: Real) -> Real:
    return rule.score(study.data(statistic))
