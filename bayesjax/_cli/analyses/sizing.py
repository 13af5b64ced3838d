"""The size, power and errors of a planned study, for `bayesjax design`."""

import dataclasses
import decimal
import functools
from typing import Any

import numpy as np

from ..._design.exact.power import calibrate, power
from ..._design.exact.sample_sizes import least_size, sample_size, second_size
from ..._design.plans import has_two_groups
from ..._design.rules import BayesFactorRule, PValueRule, Rule
from ..._engine.checks import FRACTION, POSITIVE
from ..._models.protocol import Model
from ..._models.studies import CountStudy
from ...plot._grids import ends_of


@dataclasses.dataclass(frozen=True)
class Design:
    """All that is settled but the sample size."""

    model: type[Model]
    rule: Rule
    truth: Any
    #: The type I error that sets the threshold at each size, in place of the rule's own.
    alpha: float | None
    allocation: float
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        if self.alpha is not None:
            FRACTION.accept("--alpha", self.alpha)
            if not self.rule.against_null:
                raise ValueError("--alpha is for a rule that rejects the null, and bf01 does not")
        if POSITIVE.accept("--allocation", self.allocation) != 1 and not has_two_groups(self.model):
            raise ValueError("--allocation is for models with two groups")

    @property
    def nulls(self) -> list[float]:
        """Where the type I error is greatest: at the null, or at an end of an interval."""
        bounds, ends = self.model.parameter.domain.bounds, ends_of(vars(self.rule)["null"])
        return [end for end in ends if bounds.low < end < bounds.high] or ends

    def study(self, n: Any) -> dict[str, Any]:
        return {"n": n, "n2": second_size(self.model, n, self.allocation), **self.settings}

    def chance(self, rule: Rule, truth: Any, n: float) -> float:
        return float(power(self.model, rule, truth=truth, **self.study(n)))

    def rule_at(self, n: float) -> Rule:
        if self.alpha is None:
            return self.rule
        if isinstance(self.rule, PValueRule):
            return self.rule.with_threshold(np.float64(self.alpha))
        at = functools.partial(calibrate, self.model, self.rule, alpha=self.alpha, **self.study(n))
        return self.rule.with_threshold(max(at(truth=null) for null in self.nulls))

    def reported(self, rule: Rule) -> Rule:
        """A threshold from `alpha` is rounded upwards: any lower could let in one more count."""
        if self.alpha is None:
            return rule
        short = decimal.Context(prec=5, rounding=decimal.ROUND_CEILING)
        return rule.with_threshold(np.float64(short.create_decimal(str(float(rule.thresholds)))))

    def size(self, target: float) -> int:
        if self.alpha is None:
            asked = {"truth": self.truth, "power": target, "allocation": self.allocation}
            return int(sample_size(self.model, self.rule, **asked, **self.settings).n)
        if self.truth in self.nulls:
            raise ValueError("power cannot be reached: --truth is the null, where it is --alpha")
        return least_size(
            self.model,
            lambda n: self.chance(self.rule_at(n), self.truth, n),
            target,
            self.allocation,
        )

    @staticmethod
    def rejecting(rule: Rule) -> Rule:
        """The rule with this threshold whose firing under the null is a type I error."""
        return rule if rule.against_null else rule.replace(favour="alternative")

    def findings(self, n: float) -> dict[str, Any]:
        """What holds at this size, under the names that --json prints."""
        rule = self.rule_at(n)
        rejecting = self.rejecting(rule)
        error, null = max((self.chance(rejecting, null, n), null) for null in self.nulls)
        found = {
            "rule": self.reported(rule).labels[0],
            "threshold": float(rule.thresholds),
            "n": n,
            "n2": self.study(n)["n2"],
            "unit": self.model.study.unit,
            "power": self.chance(rule, self.truth, n),
            "type_i_error": error,
            "type_i_error_at": null,
        }
        if isinstance(rejecting, BayesFactorRule):
            truths = {"truth": self.truth, "null": null}
            found["evidence"] = {k: self._evidence(rejecting, x, n) for k, x in truths.items()}
        return found

    def _evidence(self, rule: BayesFactorRule, truth: Any, n: float) -> dict[str, float]:
        """The chances of evidence for each side, which a threshold below 1 must not overlap."""
        strict = max(rule.threshold, 1 / rule.threshold)
        if issubclass(self.model.study, CountStudy):
            null = self.chance(rule.replace(favour="null", threshold=strict), truth, n)
        else:
            # With no ties this is the same, and needs no kernel of its own.
            null = 1 - self.chance(rule.with_threshold(1 / strict), truth, n)
        chances = {"alternative": self.chance(rule, truth, n), "null": null}
        return chances | {"neither": max(1 - sum(chances.values()), 0.0)}
