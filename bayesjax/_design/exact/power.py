"""Exact chances that a rule fires, with no simulation."""

import functools
import math
from collections.abc import Sequence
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
from ..grids import Rules, Thresholds, on_a_grid
from ..outcomes import MOST_OUTCOMES, Outcomes
from ..plans import Truth, as_truth, cells, concrete, plan
from ..rules import Rule, RuleLike
from .critical_values import calibrated_cut, critical_values, firing_chance

T = TypeVar("T")

# Outcomes less likely than this at every truth are not scored.
_NEGLIGIBLE = 1e-17


@on_a_grid
def power(
    model: type[Model],
    rule: RuleLike | Sequence[RuleLike],
    *,
    truth: Truth,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    threshold: Thresholds | None = None,
    **settings: ArrayLike,
) -> Real:
    """The exact chance that a rule fires: its power, or its type I error if `truth` is the null.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule, a list of them or, for a model of counts, a function of the data.
        truth: The parameter's true value, or a prior to average over.
        n: The sample size: failures for lifetimes, exposure for Poisson models.
        n2: The second group's size; by default `n`.
        threshold: Thresholds to use in place of the rule's own. They broadcast with `n`, so each
            size can have the one that `calibrate` gave it. For a list of rules, a list with an
            entry for each, where None leaves a rule its own.
        **settings: What else the model needs, such as `sigma`.

    Returns:
        The chances. `truth`, `n`, `n2` and the rule's null broadcast, and a list of rules or of
        a rule's own thresholds adds a last axis. `power_curve` gives them as a data frame.

    >>> import bayesjax as bj
    >>> bj.power(bj.ExponentialRatio, bj.BRCRule(null=1, threshold=[2.5, 5]), truth=3, n=10)
    array([0.6471, 0.2391])
    """
    study = _exact_study(model, "power", n, n2, settings)
    rules, true = Rules.of(rule, threshold), as_truth(model, truth)
    pairs = zip(rules.each, rules.paired, strict=True)
    parts = [_power(model, study, true, *pair) for pair in pairs]
    return rules.side_by_side(parts) if rules.listed else parts[0]


def _power(
    model: type[Model],
    study: CountStudy | ScalarStudy,
    true: Real | DesignPrior,
    rule: Rule,
    paired: Real | None,
) -> Real:
    rule = rule if paired is None else rule.with_threshold(paired)
    cuts, bare = rule.cuts, rule.for_model(model)
    if isinstance(study, CountStudy):
        return _sum_over_outcomes(study, bare, true, rule.firing_cuts, paired is not None)
    if cuts.ndim and paired is None:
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
            f"{model.__name__} has no exact power: use simulate, or give sample_size or calibrate"
            " a generator. An exact one needs a ScalarStudy or a CountStudy"
        )
    if isinstance(study, ScalarStudy):
        model.require("log_tails", verb)
        return study.specialised()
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
    study: CountStudy, rule: Rule, truth: Real | DesignPrior, cuts: Real, paired: bool
) -> Real:
    """Sum over outcomes. Each design is scored once, for all the truths that it meets.

    The cuts add a last axis, unless they are `paired` with the designs.
    """
    study, rule, cuts = concrete((study, rule, cuts), "for counts, n and the rule")
    designs, found = cells((study, rule, cuts if paired else np.float64(0)))
    grid = ((each, bare, own if paired else cuts) for each, bare, own in found)
    last_axis = () if paired else cuts.shape
    if isinstance(truth, DesignPrior):
        values, weights = truth.nodes(_resolution(study))
        averages = [weights @ _at_truths(*design, values) for design in grid]
        return np.reshape(averages, designs + last_axis)[()]
    owner = np.arange(math.prod(designs)).reshape(designs) + np.zeros(truth.shape, int)
    truths = apply(lambda xp, t: xp.broadcast_to(t, owner.shape).ravel(), truth)
    order = np.argsort(owner, axis=None, kind="stable").reshape(math.prod(designs), -1)
    parts = [_at_truths(*design, truths[rows]) for design, rows in zip(grid, order, strict=True)]
    back, shape = np.argsort(order, axis=None), owner.shape + last_axis
    return apply(lambda xp, parts: xp.concatenate(parts)[back].reshape(shape)[()], parts)


def _at_truths(study: CountStudy, rule: Rule, cuts: Real, truths: Real) -> Real:
    """One design's chances. Truths so far apart that their outcomes are too many go in halves."""
    known = jax.lax.stop_gradient(truths) if is_traced(truths) else truths
    outcomes = Outcomes.whole(study) if is_traced(known) else Outcomes.of(study, to_host(known))
    longest = max(each.stop - each.start for each in outcomes.ranges)
    too_many = max(outcomes.size, longest * len(truths) / 4) > MOST_OUTCOMES
    if too_many and len(truths) > 1 and not is_traced(known):
        half = len(truths) // 2
        parts = [_at_truths(study, rule, cuts, part) for part in (truths[:half], truths[half:])]
        return apply(lambda xp, parts: xp.concatenate(parts), parts)
    outcomes.require_few()
    chances = outcomes.chances(truths)
    likely = ... if is_traced(chances) else _joint(to_host(chances)) > _NEGLIGIBLE
    fires = np.greater.outer(outcomes.scores(rule, likely), cuts).astype(float)
    return apply(_expectation, fires, chances)


def _joint(chances: list[np.ndarray]) -> np.ndarray:
    """Each outcome's chance at one truth. For several, an upper bound on it at any of them."""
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
    found = outcomes.scores(rule, chances > _NEGLIGIBLE)
    can_fire = found > -np.inf  # NaN cannot
    if not can_fire.any():
        raise ValueError("rule cannot be calibrated: no outcome of this study has a statistic")
    found, chances = found[can_fire], chances[can_fire]
    order = np.argsort(-found)
    too_likely = np.cumsum(chances[order]) > alpha
    if not too_likely.any():  # So few outcomes have a statistic that they may all fire.
        lowest = found.min() if np.isfinite(found).any() else 1.0
        return lowest - 2 * rule.tie_margin(max(abs(lowest), 1.0))
    highest_kept = found[order[np.argmax(too_likely)]]
    # Just above it, so that the outcome does not fire under a plain comparison either.
    return highest_kept + rule.tie_margin(highest_kept)
