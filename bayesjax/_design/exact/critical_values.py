"""Exact chances for a continuous statistic: find where a rule starts to fire, then add the tails.

Evidence against the null falls and then rises as the statistic grows, or does only one of the two.
So a rule fires outside an interval of the statistic or, if it favours the null, inside one.
"""

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.methods import Answer, Failure
from ..._engine.records import Record
from ..._engine.rowwise import rowwise
from ..._hypotheses import point_requirements
from ..._models.protocol import Model
from ..._models.studies import ScalarStudy
from ..._numerics.elementary import arcsinh, at_least, log, sinh_cosh
from ..._numerics.roots import find_root
from ..._numerics.types import Anchor, Real
from ..rules import Rule
from ..scores import null_location, statistic_reach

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


class _GridSearch(Record):
    """The curve on a coarse grid that is refined about its minimum."""

    curve: _Curve
    grid: Real
    heights: Real
    #: Where the lowest of the heights is, and that height.
    bottom: Real
    least: Real

    @classmethod
    def of(
        cls, model: type[Model], study: ScalarStudy, rule: Rule, cut: Real | None = None
    ) -> "_GridSearch":
        """Given a `cut`, the refinement stops as soon as some height is below it."""
        anchor = jax.lax.stop_gradient(null_location(model, study, rule.centre(model)))
        curve = _Curve(study, rule, anchor)
        frozen = jax.lax.stop_gradient(curve)
        far = arcsinh(statistic_reach(model, anchor.scale) / anchor.scale)
        steps = jnp.asarray(np.linspace(0, 1, _GRID), float)

        enough = -jnp.inf if cut is None else curve.sign * jax.lax.stop_gradient(cut)

        def zoom(state: tuple) -> tuple:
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


_TOO_SMALL = Failure("n is too small for the model")


@rowwise()
def typical_data(model: type[Model], study: ScalarStudy, rule: Rule) -> Answer:
    """A data set of the study's sizes that the null could well give."""
    centre = null_location(model, study, rule.centre(model)).centre
    return Answer(study.data(centre), {_TOO_SMALL: jnp.isnan(centre)})


def _explain(model: type[Model], study: ScalarStudy, rule: Rule, *_: Real) -> None:
    """The rule's own verb names the cause of a failure."""
    rule.score(typical_data(model, study, rule))


@rowwise(explain=_explain)
def critical_values(
    model: type[Model], study: ScalarStudy, rule: Rule, cut: Real
) -> tuple[Real, Real]:
    return _GridSearch.of(model, study, rule, cut).critical(cut)


@rowwise(
    requirements=lambda model, study, ends, truth, in_tails: point_requirements(
        "truth", truth, model.parameter.domain
    )
)
def firing_chance(
    model: type[Model], study: ScalarStudy, ends: tuple[Real, Real], truth: Real, in_tails: bool
) -> Real:
    """The chance that the statistic lies outside the critical values, or else between them."""
    return _chance(study, ends, truth, in_tails)


def _shortfall(cut: Real, given: tuple[_GridSearch, Real, Real]) -> Real:
    search, truth, alpha = given
    curve = search.curve
    chance = _chance(curve.study, search.critical(cut), truth, curve.rule.against_null)
    # The search needs a finite value where the rule never fires.
    return -log(at_least(chance / alpha, 1e-12))


@rowwise(explain=_explain)
def calibrated_cut(
    model: type[Model], study: ScalarStudy, rule: Rule, truth: Real, alpha: Real
) -> Real:
    """The cut at which a rule fires with chance `alpha`."""
    search = _GridSearch.of(model, study, rule)
    sign, far = search.curve.sign, jnp.full_like(search.least, jnp.inf)
    start = search.heights[jnp.argmin(jnp.abs(search.grid))]
    start = jnp.where(jnp.isinf(start), 0.0, start)
    guess = Anchor(sign * (start + (1 - log(alpha)) / 2), jnp.full_like(far, 0.25))
    cut = find_root(_shortfall, (search, truth, alpha), guess, -far, far)
    return search.past_ties(cut)
