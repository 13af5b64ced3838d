"""The size, power and errors of one planned study."""

import decimal
from typing import ClassVar, Self

import numpy as np

from ..._engine.arguments import as_real
from ..._engine.batches import batch_shape
from ..._engine.checks import FRACTION, POSITIVE
from ..._engine.records import static
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..design_priors import is_prior
from ..plans import Truth, as_settings, model_class, one_number, study_type
from ..rules import BayesFactorRule, Rule, RuleLike, as_rule
from .planning import Planning, size_unit, sizes_in_words
from .sampling import Sampling

USUAL_POWER = 0.8


class Design(Result):
    """A study's size, with its power and its type I error. `n2` is None for one group.

    `type_i_error` is the chance of `rejection` at `type_i_error_at`, which is the null or its worse
    end. For a Bayes factor, `evidence["truth"]` and `evidence["null"]` hold the chances of evidence
    for the "alternative", for the "null" and for "neither".
    """

    n: Real
    n2: Real | None
    power: Real
    type_i_error: Real
    type_i_error_at: Real
    threshold: Real
    #: The threshold in `rule`. One that `alpha` sets is cut to five digits, on the strict side.
    shown_threshold: Real
    evidence: dict[str, dict[str, float]] | None
    #: The rule in words, such as "d > 5", and the same for the rule that rejects the null.
    rule: str = static()
    rejection: str = static()
    unit: str = static()
    columns: ClassVar[tuple[str, ...]] = (
        "n",
        "n2",
        "unit",
        "rule",
        "threshold",
        "power",
        "type_i_error",
        "type_i_error_at",
    )

    @classmethod
    def at(cls, planning: Planning, n: float, **others: object) -> Self:
        rule = planning.rule_at(n)
        rejecting, shown = _rejecting(rule), rule if planning.alpha is None else _rounded(rule)
        error, null = max((planning.chance(rejecting, null, n), null) for null in planning.nulls)
        evidence = None
        if isinstance(rejecting, BayesFactorRule):
            truths = {"truth": planning.truth, "null": null}
            evidence = {k: _evidence(planning, rejecting, x, n) for k, x in truths.items()}
        return cls(
            n=n,
            n2=planning.second_size(n),
            power=planning.power(n),
            type_i_error=error,
            type_i_error_at=null,
            threshold=float(rule.thresholds),
            shown_threshold=shown.thresholds,
            evidence=evidence,
            rule=shown.labels[0],
            rejection=_rejecting(shown).labels[0],
            unit=size_unit(planning.model, planning.sampling, "design"),
            **others,
        )

    @property
    def group_sizes(self) -> tuple[Real, ...]:
        return (self.n,) if self.n2 is None else (self.n, self.n2)

    @property
    def sizes(self) -> str:
        return sizes_in_words(self.n, self.n2, self.unit)

    def report(self) -> str:
        return (
            f"With {self.sizes}, {self.rule} has power {self.power:.4f}."
            f" The type I error is {self.type_i_error:.3g}."
        )


def exact_design(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    power: float | None = None,
    n: float | None = None,
    alpha: float | None = None,
    allocation: float = 1,
    **settings: ArrayLike,
) -> Design:
    """The size that reaches `power`, or the power at `n`. `design` explains the arguments."""
    study_type(model, "design")
    if n is not None and power is not None:
        raise ValueError("give power to find the size, or n to find the power, not both")
    own = as_settings(model, "design", settings)
    planning = single_design(model, rule, truth, alpha, allocation, settings=own)
    if n is None:
        return Design.at(planning, planning.least_size(target_power(power)))
    return Design.at(planning, one_number("n", POSITIVE.accept("n", n)))


def target_power(power: float | None) -> float:
    return USUAL_POWER if power is None else one_number("power", FRACTION.accept("power", power))


def single_design(
    model: type[Model],
    rule: RuleLike,
    truth: Truth,
    alpha: float | None,
    allocation: float,
    *,
    settings: dict[str, Real] | None = None,
    sampling: Sampling | None = None,
) -> Planning:
    """A single design, where `sample_size` would take a grid of them."""
    rule, settings = as_rule(rule), settings or {}
    parts = rule.thresholds, rule.for_model(model_class(model)), settings
    if batch_shape((parts, sampling.generator if sampling else None)):
        raise ValueError("one study is planned at a time: sample_size and simulate take lists")
    return Planning(
        model,
        rule,
        truth if is_prior(truth) else one_number("truth", as_real("truth", truth)),
        None if alpha is None else one_number("alpha", as_real("alpha", alpha)),
        one_number("allocation", as_real("allocation", allocation)),
        settings,
        sampling,
    )


def _rejecting(rule: Rule) -> Rule:
    """The rule with this threshold whose firing under the null is a type I error."""
    return rule if rule.against_null else rule.replace(favour="alternative")


def _rounded(rule: Rule) -> Rule:
    """Five digits, on the strict side: a more lenient threshold could let in one more count."""
    rising = rule.cut(np, 0.2) > rule.cut(np, 0.1)
    short = decimal.Context(5, decimal.ROUND_CEILING if rising else decimal.ROUND_FLOOR)
    return rule.with_threshold(np.float64(short.create_decimal(str(float(rule.thresholds)))))


def _evidence(planning: Planning, rule: Rule, truth: Truth, n: float) -> dict[str, float]:
    """The chances of evidence for each side, which a threshold below 1 must not overlap."""
    for_null = rule.replace(favour="null", threshold=max(rule.thresholds, 1 / rule.thresholds))
    chances = {
        "alternative": planning.chance(rule, truth, n),
        "null": planning.chance(for_null, truth, n),
    }
    return chances | {"neither": max(1 - sum(chances.values()), 0.0)}
