"""Exact chances for a continuous statistic: find where a rule starts to fire, then add the tails.

Evidence against the null falls and then rises as the statistic grows, or does only one of the two.
So a rule fires outside an interval of the statistic or, if it favours the null, inside one.
"""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._hypotheses import point_requirements
from .._models.protocol import Model
from .._models.studies import ScalarStudy
from .._numerics.checks import Requirement
from .._numerics.domains import Anchor
from .._numerics.elementary import arcsinh, at_least, log, sinh_cosh
from .._numerics.precision import constant
from .._numerics.records import Real, Record, static
from .._numerics.roots import find_root
from .._numerics.tasks import Task, evaluate
from .rules import Rule
from .scores import null_location, score_cost, statistic_reach

_GRID = 25
_ZOOMS = 4


class _Curve(Record):
    """The evidence against the null, at the statistic centre + scale·sinh t."""

    study: ScalarStudy
    rule: Rule
    anchor: Anchor

    @property
    def sign(self) -> int:
        return 1 if self.rule.against_null else -1

    def statistic(self, t: Real) -> Real:
        return self.anchor.centre + self.anchor.scale * sinh_cosh(t)[0]

    def __call__(self, t: Real) -> Real:
        return self.sign * self.rule.score(self.study.data(self.statistic(t)))


class _Survey(Record):
    """A coarse look along the whole curve, and its lowest point."""

    curve: _Curve
    grid: Real
    heights: Real
    bottom: Real
    least: Real

    @classmethod
    def of(cls, model: type[Model], study: ScalarStudy, rule: Rule, cut: Real = None) -> "_Survey":
        """With a `cut`, any point below that will do for the lowest."""
        anchor = jax.lax.stop_gradient(null_location(model, study, rule.centre(model)))
        curve = _Curve(study, rule, anchor)
        frozen = jax.lax.stop_gradient(curve)
        far = arcsinh(statistic_reach(model, anchor.scale) / anchor.scale)
        steps = constant(np.linspace(0, 1, _GRID), far)

        enough = -jnp.inf if cut is None else curve.sign * jax.lax.stop_gradient(cut)

        def zoom(state: tuple[Real, ...]) -> tuple[Real, ...]:
            ends, grids, heights, done = state
            grid = ends[0] + (ends[1] - ends[0]) * steps
            found = frozen(grid)
            ends = grid[jnp.clip(jnp.nanargmin(found) + jnp.array([-1, 1]), 0, _GRID - 1)]
            return ends, grids.at[done].set(grid), heights.at[done].set(found), done + 1

        unseen = jnp.full((_ZOOMS, _GRID), jnp.nan, far.dtype)
        _, grids, heights, _ = jax.lax.while_loop(
            lambda state: (state[3] < _ZOOMS) & ~jnp.any(state[2] < enough),
            zoom,
            (jnp.stack([-far, far]), unseen, unseen, 0),
        )
        grid, heights = grids.ravel(), heights.ravel()
        best = jnp.nanargmin(heights)
        return cls(curve, grid, heights, grid[best], heights[best])

    def _ties(self, cut: Real, margin: Real) -> Real:
        return jnp.abs(self.curve.sign * self.heights - cut) <= margin

    def past_ties(self, cut: Real) -> Real:
        """Move a cut at the edge of a flat stretch's ties to the score of that stretch."""
        near = self._ties(cut, 2 * self.curve.rule.tie_margin(cut))
        return jnp.where(near.any(), self.curve.sign * self.heights[jnp.argmax(near)], cut)

    def critical(self, cut: Real) -> tuple[Real, Real]:
        """The statistics at which the rule changes its verdict: ±inf where it never does."""
        # The margin for ties matters only where the score stays at the cut over a stretch.
        margin = jax.lax.stop_gradient(self.curve.rule.tie_margin(cut))
        level = self.curve.sign * (cut + jnp.where(self._ties(cut, margin).any(), margin, 0.0))

        def side(sign: Real) -> Real:
            outward = sign * self.grid
            beyond = (outward >= sign * self.bottom) & (self.heights > level)
            outer = jnp.min(jnp.where(beyond, outward, jnp.inf))
            within = (outward < outer) & (self.heights <= level)
            inner = jnp.max(jnp.where(within, outward, -jnp.inf))
            crosses = beyond.any() & (self.least <= level)
            inner, outer = (jnp.where(crosses, end, sign * self.bottom) for end in (inner, outer))
            guess = Anchor((inner + outer) / 2, at_least((outer - inner) / 4, 1e-3))
            root = find_root(_excess, (self.curve, sign, level), guess, inner, outer)
            return jnp.where(beyond.any(), self.curve.statistic(sign * root), sign * jnp.inf)

        ends = jax.vmap(side)(jnp.array([-1, 1], cut.dtype))
        return tuple(jnp.where(jnp.isnan(self.least), jnp.nan, ends))


def _excess(outward: Real, given: tuple[_Curve, Real, Real]) -> Real:
    curve, sign, level = given
    return curve(sign * outward) - level


def _chance(study: ScalarStudy, ends: tuple[Real, Real], truth: Real, in_tails: bool) -> Real:
    critical = jnp.stack(ends)
    data = study.data(jnp.where(jnp.isinf(critical), 0.0, critical))
    free = data.parameter.domain.free(truth)
    leaves, tree = jax.tree.flatten(data)
    tails = jnp.vectorize(lambda *row: jax.tree.unflatten(tree, row).log_tails(free))(*leaves)
    below = jnp.where(jnp.isinf(critical), critical > 0, jnp.exp(tails[0]))
    above = jnp.where(jnp.isinf(critical), critical < 0, jnp.exp(tails[1]))
    if in_tails:
        return jnp.minimum(below[0] + above[1], 1.0)
    # Of the two ways to the middle, take the one that does not cancel.
    return at_least(jnp.where(below[1] < above[0], below[1] - below[0], above[0] - above[1]), 0.0)


class _OnRule(Task):
    model: type[Model] = static()
    study: ScalarStudy
    rule: Rule

    def cost(self) -> float:
        return 100 * score_cost(self.model)

    def failure(self) -> str | None:
        # The verb itself names the cause, on one data set of these sizes.
        self.rule.score(evaluate(_Typical(self.model, self.study, self.rule)))
        return super().failure()


class _Typical(_OnRule):
    def run(self) -> Any:
        return self.study.data(
            null_location(self.model, self.study, self.rule.centre(self.model))[0]
        )

    def failure(self) -> str | None:
        return "n is too small for the model"


class Critical(_OnRule):
    cut: Real

    def run(self) -> Any:
        return _Survey.of(self.model, self.study, self.rule, self.cut).critical(self.cut)


class Chance(Task):
    model: type[Model] = static()
    study: ScalarStudy
    critical: tuple[Real, Real]
    truth: Real
    in_tails: bool = static()

    def run(self) -> Any:
        return _chance(self.study, self.critical, self.truth, self.in_tails)

    def cost(self) -> float:
        return min(score_cost(self.model), 4000)

    def requirements(self) -> Iterable[Requirement]:
        return point_requirements("truth", self.truth, self.model.parameter.domain)


def _shortfall(cut: Real, given: tuple[_Survey, Real, Real]) -> Real:
    survey, truth, alpha = given
    curve = survey.curve
    chance = _chance(curve.study, survey.critical(cut), truth, curve.rule.against_null)
    # The search needs a finite value where the rule never fires.
    return -log(at_least(chance / alpha, 1e-12))


class Calibration(_OnRule):
    """The cut at which a rule fires with chance `alpha`."""

    truth: Real
    alpha: Real

    def run(self) -> Any:
        survey = _Survey.of(self.model, self.study, self.rule)
        sign, far = survey.curve.sign, jnp.full_like(survey.least, jnp.inf)
        start = survey.heights[jnp.argmin(jnp.abs(survey.grid))]
        start = jnp.where(jnp.isinf(start), 0.0, start)
        guess = Anchor(sign * (start + (1 - log(self.alpha)) / 2), jnp.full_like(far, 0.25))
        cut = find_root(_shortfall, (survey, self.truth, self.alpha), guess, -far, far)
        return survey.past_ties(cut)

    def cost(self) -> float:
        return 3 * super().cost()
