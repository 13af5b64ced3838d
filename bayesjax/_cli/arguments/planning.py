"""What the commands for planned studies share: rules, truths and settings as they are typed."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Annotated, Literal, Self, cast

import numpy as np

from ..._analysis.findings.questions import Question
from ..._design.rules import BayesFactorRule, BRCRule, PValueRule, Rule
from ..._hypotheses import Interval, Side
from ..._inference.bayes_factors.bayes_factor import BayesFactorMethod
from ..._models.protocol import Model
from ..._models.studies import CountStudy, ScalarStudy
from ..._numerics.types import ArrayLike
from ...priors import Prior
from .assumptions import nuisance_options
from .options import STUDY, of_hypotheses, of_study
from .parsing import parse_number, parse_numbers, parse_prior, parse_question
from .subcommands import field_options

#: Each rule's usual threshold.
RULES = {"brc": 5, "bf10": 10, "bf01": 10, "fractional": 10, "schwarz": 10, "p": 0.05}

RuleName = Annotated[
    str | None,
    of_hypotheses("NAME", f"One of {', '.join(RULES)}. By default brc, if it applies."),
]
Allocation = Annotated[float, of_study("RATIO", "Group 2's size over group 1's, rounded up.")]


def setting_options(model: type[Model]) -> list[inspect.Parameter]:
    """What a model needs beyond its sizes, such as --sigma."""
    numbers = field_options(model.study, STUDY, without=("n", "n2", "nuisance_prior"))
    return numbers + nuisance_options(model)


def can_be_planned(model: type[Model]) -> bool:
    return model.has("study") and model.has("parameter")


def has_exact_power(model: type[Model]) -> bool:
    return can_be_planned(model) and issubclass(model.study, ScalarStudy | CountStudy)


def can_be_monitored(model: type[Model]) -> bool:
    return can_be_planned(model) and model.study.accumulates


def parse_truth(text: str | None, null: float | Interval | None) -> np.ndarray | Prior:
    """A list of values, or a prior. By default, the null."""
    if text is None:
        if isinstance(null, Interval):
            raise ValueError("--truth is needed, since the null is an interval")
        return np.array([null])
    return parse_prior(text, "--truth") if "(" in text else parse_numbers("--truth", text)


def parse_one_truth(text: str | None, null: float | Interval | None) -> float | Prior:
    truth = parse_truth(text, null)
    if isinstance(truth, Prior):
        return truth
    if len(truth) > 1:
        raise ValueError(f"--truth must be one value or a prior, but is {text!r}")
    return float(truth[0])


@dataclasses.dataclass(frozen=True)
class DecisionRules:
    """The hypotheses, and the named rules that are to judge them."""

    question: Question
    names: list[str]
    rules: list[Rule]

    @classmethod
    def parse(
        cls,
        model: type[Model],
        hypotheses: tuple[str | None, str | None, str | None],
        text: str | None,
        thresholds: ArrayLike | None = None,
        usual: Mapping[str, ArrayLike] = RULES,
    ) -> Self:
        """`hypotheses` are the null, the alternative and the prior, and `text` NAME[:THRESHOLD],…

        `usual` has the thresholds of a rule that is alone.
        """
        question = parse_question(model, *hypotheses, method=None).require_null()
        entries = list(map(_parse_rule, (text or _default_rule(question)).split(",")))
        if thresholds is not None and (len(entries) > 1 or entries[0][1] is not None):
            raise ValueError("--threshold is for one rule; give several as --rule brc:5,bf10:10")
        defaults = usual if len(entries) == 1 else RULES
        defaults = defaults if thresholds is None else dict.fromkeys(RULES, thresholds)
        rules = [_rule(name, question, defaults[name] if x is None else x) for name, x in entries]
        names = [name for name, _ in entries]
        return cls(_as_judged(question, names), names, rules)

    def only(self) -> Rule:
        if len(self.rules) > 1:
            raise ValueError("--rule must name one rule here; simulate compares several")
        return self.rules[0]


def _parse_rule(text: str) -> tuple[str, float | None]:
    name, colon, threshold = (part.strip() for part in text.lower().partition(":"))
    if name not in RULES:
        raise ValueError(f"--rule must be one of {', '.join(RULES)}, but is {name!r}")
    return name, parse_number(f"the threshold of --rule {name}", threshold) if colon else None


def _default_rule(question: Question) -> str:
    plain = question.point_null and question.alternative is None and question.prior is None
    return "brc" if plain and question.model.has("loss") else "bf10"


def _as_judged(question: Question, names: list[str]) -> Question:
    """Refuse an option that no rule would heed."""
    if {"bf10", "bf01"} & set(names):
        return dataclasses.replace(question, method="prior")
    if question.prior is not None:
        raise ValueError("--prior is for the rules bf10 and bf01")
    if question.alternative is not None and set(names) == {"brc"}:
        raise ValueError("--alternative does not apply to brc, which is two-sided")
    return question


def _rule(name: str, question: Question, threshold: ArrayLike) -> Rule:
    null, alternative = question.null, question.alternative
    # These two rules refuse an interval themselves.
    point, side = cast(float | None, null), cast(Side | None, alternative)
    if name == "brc":
        return BRCRule(point, threshold)
    if name == "p":
        # An F test has its own null, and takes none.
        own = question.model.has("omnibus_log_p_value") and null == question.model.null_in_use(None)
        return PValueRule(None if own else point, threshold, side)
    if name in ("fractional", "schwarz"):
        return BayesFactorRule(null, threshold, alternative, method=cast(BayesFactorMethod, name))
    favour: Literal["null", "alternative"] = "alternative" if name == "bf10" else "null"
    return BayesFactorRule(null, threshold, alternative, question.prior, favour=favour)
