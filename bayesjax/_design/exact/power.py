"""Exact chances that a rule fires, with no simulation."""

import functools
import math
from types import ModuleType
from typing import TypeVar

import jax
import numpy as np

from ..._engine.batches import map_rows
from ..._engine.precision import apply, float64_scope, is_traced, to_host
from ..._models.protocol import Model
from ..._models.studies import CountStudy, ScalarStudy, Study
from ..._numerics.types import ArrayLike, Real
from ..design_priors import DesignPrior
from ..outcomes import MOST_OUTCOMES, Outcomes
from ..plans import Truth, as_truth, cells, concrete, plan
from ..rules import Rule, RuleLike, as_rule
from .critical_values import calibrated_cut, critical_values, firing_chance

T = TypeVar("T")

# Outcomes less likely than this at every truth are not scored.
_NEGLIGIBLE = 1e-17


def power(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    **settings: ArrayLike,
) -> Real:
    """The exact chance that a rule fires: its power, or its type I error if `truth` is the null.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule or, for a model of counts, a function of the data.
        truth: The parameter's true value, or a prior to average over.
        n: The sample size: failures for lifetimes, exposure for Poisson models.
        n2: The second group's size; by default `n`.
        **settings: What else the model needs, such as `sigma`.

    Returns:
        The chances. `truth`, `n`, `n2` and the rule's null broadcast, and a list of thresholds
        adds a last axis.

    >>> import bayesjax as bj
    >>> bj.power(bj.ExponentialRatio, bj.BRCRule(null=1, threshold=[2.5, 5]), truth=3, n=10)
    array([0.6471, 0.2391])
    """
    study, rule = _exact_study(model, "power", n, n2, settings), as_rule(rule)
    true, cuts, bare = as_truth(model, truth), rule.cuts, rule.for_model(model)
    if isinstance(study, CountStudy):
        return _sum_over_outcomes(study, bare, true, rule.firing_cuts)
    if cuts.ndim:
        study, bare, true = with_last_axis((study, bare, true))
    critical = critical_values(model, study, bare, cuts)
    if not isinstance(true, DesignPrior):
        return firing_chance(model, study, critical, true, rule.against_null)
    values, weights = true.nodes(_resolution(study))
    study, critical = with_last_axis((study, critical))
    chances = firing_chance(model, study, critical, values, rule.against_null)
    return apply(lambda _, c, w: c @ w, chances, weights)


def exact_threshold(
    model: type[Model],
    rule: Rule,
    true: Real,
    alpha: Real,
    sizes: tuple[ArrayLike, ArrayLike | None],
    settings: dict[str, ArrayLike],
) -> Real:
    """The most lenient threshold at which the rule fires with chance at most `alpha`."""
    study, bare = _exact_study(model, "calibrate", *sizes, settings), rule.for_model(model)
    if isinstance(study, CountStudy):
        shape, grid = cells(concrete((study, bare, true, alpha), "for counts, the arguments"))
        cuts = np.reshape([_lenient_cut(*cell) for cell in grid], shape)[()]
    else:
        cuts = calibrated_cut(model, study, bare, true, alpha)
    return apply(rule.threshold_at, cuts)


def _exact_study(
    model: type[Model],
    verb: str,
    n: ArrayLike,
    n2: ArrayLike | None,
    settings: dict[str, ArrayLike],
) -> CountStudy | ScalarStudy:
    study = plan(model, verb, n, n2, settings)
    if not isinstance(study, CountStudy | ScalarStudy):
        raise ValueError(
            f"{verb} needs a ScalarStudy or a CountStudy, and {model.__name__} has neither"
        )
    if isinstance(study, ScalarStudy):
        model.require("log_tails", verb)
    return study


def with_last_axis(tree: T) -> T:
    return map_rows(lambda leaf, _: apply(lambda _, x: x[..., None], leaf), tree)


def _resolution(study: Study) -> float:
    """About how narrow the features of a power curve are, on the free scale."""
    if is_traced(study):
        return 0.0
    with float64_scope():
        study = to_host(study)
        if isinstance(study, ScalarStudy):
            return float(np.min(study.location(np.zeros(()))[1]))
        return 0.25 / math.sqrt(np.max(study.n))


def _sum_over_outcomes(
    study: CountStudy, rule: Rule, truth: Real | DesignPrior, cuts: Real
) -> Real:
    """Sum over outcomes. Each design is scored once, for all the truths that it meets."""
    study, rule, cuts = concrete((study, rule, cuts), "for counts, n and the rule")
    designs, grid = cells((study, rule))
    if isinstance(truth, DesignPrior):
        values, weights = truth.nodes(_resolution(study))
        averages = [weights @ _at_truths(*design, values, cuts) for design in grid]
        return np.reshape(averages, designs + cuts.shape)[()]
    owner = np.arange(math.prod(designs)).reshape(designs) + np.zeros(truth.shape, int)
    truths = apply(lambda xp, t: xp.broadcast_to(t, owner.shape).ravel(), truth)
    order = np.argsort(owner, axis=None, kind="stable").reshape(math.prod(designs), -1)
    parts = [
        _at_truths(*design, truths[rows], cuts) for design, rows in zip(grid, order, strict=True)
    ]
    back, shape = np.argsort(order, axis=None), owner.shape + cuts.shape
    return apply(lambda xp, parts: xp.concatenate(parts)[back].reshape(shape)[()], parts)


def _at_truths(study: CountStudy, rule: Rule, truths: Real, cuts: Real) -> Real:
    known = jax.lax.stop_gradient(truths) if is_traced(truths) else truths
    outcomes = Outcomes.whole(study) if is_traced(known) else Outcomes.of(study, to_host(known))
    longest = max(each.stop - each.start for each in outcomes.ranges)
    too_many = max(outcomes.size, longest * len(truths) / 4) > MOST_OUTCOMES
    if too_many and len(truths) > 1 and not is_traced(known):
        half = len(truths) // 2
        parts = [_at_truths(study, rule, part, cuts) for part in (truths[:half], truths[half:])]
        return apply(lambda xp, parts: xp.concatenate(parts), parts)
    outcomes.require_few()
    chances = outcomes.chances(truths)
    likely = ... if is_traced(chances) else _joint(to_host(chances)) > _NEGLIGIBLE
    fires = np.greater.outer(outcomes.scores(rule, likely), cuts).astype(float)
    return apply(_expectation, fires, chances)


def _joint(chances: list[np.ndarray]) -> np.ndarray:
    return functools.reduce(np.multiply.outer, [each.max(axis=0) for each in chances])


def _expectation(xp: ModuleType, fires: Real, chances: list[Real]) -> Real:
    total = xp.tensordot(chances[0], fires, 1)
    for each in chances[1:]:
        total = xp.einsum("tk,tk...->t...", each, total)
    return total


def _lenient_cut(study: CountStudy, rule: Rule, truth: Real, alpha: Real) -> float:
    outcomes = Outcomes.of(study, truth[None])
    outcomes.require_few()
    chances = _joint(outcomes.chances(truth[None]))
    found = np.nan_to_num(outcomes.scores(rule, chances > _NEGLIGIBLE), nan=-np.inf).ravel()
    order = np.argsort(-found)
    highest_kept = found[order[np.argmax(np.cumsum(chances.ravel()[order]) > alpha)]]
    # Just above it, so that the outcome does not fire under a plain comparison either.
    return highest_kept + rule.tie_margin(highest_kept)
