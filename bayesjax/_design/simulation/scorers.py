"""Score a study's simulated data sets, from a table that is fitted on the host for one cell."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from ..._engine.caching.by_value import cache_by_value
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

#: The score of a draw that a table does not cover. NaN is for a statistic that does not exist.
#: It is a value of the score, since XLA would draw the data again to compute a separate flag.
MISSED = np.finfo(float).min
# A tie must still be one when its score comes from a table.
_TOLERANCE = TIE_TOLERANCE / 2
_MOST_LISTED = 2**20
# Pieces a sixteenth as wide as their distance from the centre, out to 2³² spreads on each side.
# A piece's index comes from the bits of a float64 that are left after dropping the last 48.
_PIECES = 1024
_GRID = Grid(np.float64(1), np.int64(-(_PIECES // 2) << 48), np.int64(48))


class _ByStatistic(Record):
    """The score as a function of the statistic, in spreads from its centre under the null."""

    study: ScalarStudy
    anchor: Anchor
    coefficients: Real

    def __call__(self, totals: Totals, data: Model) -> Real:
        distance = (self.study.statistic(data) - self.anchor.centre) * (1 / self.anchor.scale)
        score = PiecewisePolynomial(_GRID, self.coefficients)(distance)
        return jnp.where(jnp.isnan(score), MISSED, score)


class _ByOutcome(Record):
    """The score of every likely outcome of a study of counts."""

    firsts: list[Real]
    lengths: list[Real]
    scores: Real

    def __call__(self, totals: Totals, data: Model) -> Real:
        index: Real = 0.0
        listed: Real = True
        for count, first, length in zip(totals, self.firsts, self.lengths, strict=True):
            index = index * length + (count - first)
            listed &= (count >= first) & (count < first + length)
        return jnp.where(listed, look_up(self.scores, index), MISSED)


class Scorer(Record):
    """Runs the rule's verb on every data set, unless it has a table."""

    rule: Rule
    table: _ByStatistic | _ByOutcome | None = None
    #: Whether the verb scores what the table misses. That is slow, so it is off until needed.
    fallback: bool = static(default=False)

    def __call__(self, totals: Totals, data: Model) -> Real:
        if self.table is None:
            return self.rule.score(data)
        score = self.table(totals, data)
        # The other draws keep the table's score, so no count depends on how chunks are cut.
        return jnp.where(score == MISSED, self.rule.score(data), score) if self.fallback else score


def prepare_scorer(
    model: type[Model],
    study: Study | None,
    rule: Rule,
    truths: np.ndarray,
    draws: int,
    cuts: np.ndarray | None,
) -> Scorer:
    """`truths` span the true values. Given `cuts`, a score need only compare rightly with them."""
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
    fit = _fit(_ModelClass(model), study, rule, anchor, reach)
    return Scorer(rule, _ByStatistic(study, anchor, fit.for_cuts(cuts)))


class _ModelClass(Record):
    """A class as a pytree with no leaves, which `cache_by_value` can take."""

    model: type[Model] = static()


class _Fit(NamedTuple):
    """For each piece: its coefficients, NaN if the fit failed, and its range of scores."""

    coefficients: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def for_cuts(self, cuts: np.ndarray | None) -> np.ndarray:
        """The coefficients, with a constant for each failed piece that no cut comes near.

        No polynomial fits a kink, such as that of a two-sided p-value at the median.
        """
        if cuts is None:
            return self.coefficients
        with np.errstate(invalid="ignore"):
            middle, spread = (self.low + self.high) / 2, self.high - self.low
            clear = (np.abs(middle[:, None] - cuts) > 2 * spread[:, None]).all(axis=1)
        (pieces,) = np.nonzero(clear & np.isnan(self.coefficients[:_PIECES, 0]))
        coefficients = self.coefficients.copy()
        coefficients[pieces] = 0.0
        coefficients[pieces, 0] = middle[pieces]
        return coefficients


@cache_by_value
def _fit(named: _ModelClass, study: ScalarStudy, rule: Rule, anchor: Anchor, reach: float) -> _Fit:
    host = Host(default_device())
    with float64_scope():
        distances = host.call(_points, _GRID) * anchor.scale
    within = np.abs(distances) < 1.25 * reach
    found = _score_at.answers(study, rule, anchor.centre + distances[within])
    if found.status.all():
        rule.score(typical_data(named.model, study, rule))  # raises with the cause
    values = np.full(len(distances), np.nan)
    values[within] = found.values
    by_piece = values[:-1].reshape(_PIECES, -1)
    right_ends = np.append(by_piece[1:, 0], values[-1])
    by_piece = np.column_stack([by_piece, right_ends])
    with float64_scope():
        return _Fit(host.call(_coefficients, values), by_piece.min(axis=1), by_piece.max(axis=1))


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
