"""`design`, and its report."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._analysis.findings.questions import Question
from .._analysis.lifetimes.generators import has_lifetimes
from .._analysis.lifetimes.units import ASSURANCE
from .._analysis.plans import Aims, Plan, plan_study
from .._design.design_priors import is_prior
from .._design.plans import Truth, has_two_groups, second_size
from .._design.rules import RuleLike, as_rule
from .._design.sizing.design import Design
from .._design.sizing.planning import STEADY_RUN, worst_nulls
from .._engine.arguments import as_real
from .._models.protocol import Model
from .._models.studies import CountStudy
from .._numerics.types import ArrayLike
from .._wording import option_name
from .blocks import Block, Heading, Table
from .calls import class_name, python_call
from .figures import Panel
from .questions import numeric_settings, planned_fields, planned_words, show_truth, truth_as_json
from .report import Report

if TYPE_CHECKING:
    from ..plot._axes import Axes

_SIDES = {"alternative": "for the alternative", "null": "for the null", "neither": "neither"}
_UNITS = {
    "mean_life": "mean life",
    "failing": "share that fail",
    "expected": "on average",
    "assured": f"with {ASSURANCE:.0%} chance",
}


class StudyDesign(Report):
    """What `design` found. It prints as a report, and `save` writes it to a file.

    It has the attributes of its `Design`, such as `n`, `power`, `type_i_error` and `evidence`.

    Attributes:
        exact: That `Design`. It is None if a life test's `units` were given.
        units: For a life test with a `duration`, each group's `Units` to see those failures.
        life_test: The `LifeTestPlan` of a test that stops at a time, or None.
    """

    def __init__(self, plan: Plan, command: str | None = None) -> None:
        self._aims, self._command = plan.aims, command
        self.exact, self.units, self.life_test = plan.exact, plan.units, plan.life_test
        self._question = Question.of_rule(plan.aims.model, plan.aims.rule)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.exact or self.life_test, name)

    def _title(self) -> str:
        return f"Study design: {(self.exact or self.life_test).sizes}"  # type: ignore[union-attr]

    @property
    def _assumed(self) -> dict[str, object]:
        """The model's fields, as they are for the first design of the report."""
        return {**self._aims.settings} | ({} if self.exact else {"fixed_time": True})

    def _record(self) -> dict[str, Any]:
        aims = self._aims
        found: dict[str, Any] = planned_words(self._question, self._assumed) | {
            "truth": truth_as_json(aims.truth),
            "settings": numeric_settings(aims.settings),
            "target_power": aims.target,
            "units": [each.to_dict() for each in self.units] or None,
        }
        if self.exact:
            found |= _figures(self.exact)
        if timed := self.life_test:
            groups = {"mean_lives": timed.mean_lives, "failures": timed.failures}
            found["life_test"] = _figures(timed) | groups
        return found

    def _blocks(self) -> list[Block]:
        aims, exact, timed = self._aims, self.exact, self.life_test
        asked = [
            *planned_fields(self._question, self._assumed),
            ("Truth", show_truth(aims.model, aims.truth)),
            *((k.capitalize(), f"{x:g}") for k, x in numeric_settings(aims.settings).items()),
        ]
        blocks: list[Block] = []
        if exact:
            truth, null = self._cases(exact)
            errors = f"{exact.type_i_error:.3g}, the chance of {exact.rejection} when {null}"
            found = [
                ("Size", exact.sizes),
                self._rule(exact),
                ("Power", f"{exact.power:.4f}, the chance of {exact.rule} when {truth}"),
                ("Type I error", errors),
            ]
            blocks += [found, asked + [("Note", x) for x in self._notes()], self._evidence(exact)]
        if self.units:
            columns = {title: [getattr(x, k) for x in self.units] for k, title in _UNITS.items()}
            groups = {"group": [1, 2]} if len(self.units) > 1 else {}
            title = "Units to put on test, to see those failures"
            blocks.append(Table(groups | columns, title=title))
        if timed:
            found = [("Plan", str(timed)), self._rule(timed)]
            title = "A test that stops at a time, and replaces no unit"
            blocks += [Heading(title), found] if exact else [[*found, ("Test", title)], asked]
            blocks.append(self._evidence(timed))
        return blocks

    def _rule(self, found: Design) -> tuple[str, str]:
        alpha = self._aims.alpha
        chosen = f", chosen for a type I error of {alpha:g} at this size" if alpha else ""
        return "Rule", found.rule + chosen

    def _cases(self, found: Design) -> list[str]:
        return [show_truth(self._aims.model, x) for x in (self._aims.truth, found.type_i_error_at)]

    def _evidence(self, found: Design) -> Block:
        if not found.evidence:
            return ""
        rows = dict(zip(self._cases(found), found.evidence.values(), strict=True))
        columns = {
            title: [f"{x[side]:.4f}" for x in rows.values()] for side, title in _SIDES.items()
        }
        return Table({"when": list(rows)} | columns, ["when"], "The chances of evidence")

    def _notes(self) -> list[str]:
        aims, notes = self._aims, []
        units, duration = option_name("units"), option_name("duration")
        if aims.target and issubclass(aims.model.study, CountStudy):
            notes.append(
                f"With counts, power rises in a sawtooth. This size starts a run of {STEADY_RUN}"
                f" that all reach {aims.target:g}."
            )
        if self.life_test:
            notes.append(
                "That is a test which stops at those failures. One that stops at a time is last."
            )
        elif self.units:
            notes.append(
                "The power is for a test that stops at those failures. For one that runs for the"
                f" whole duration, give {units} in place of {option_name('n')}."
            )
        elif has_lifetimes(aims.model):
            life = f"{option_name('mean_life')}, and " if has_two_groups(aims.model) else ""
            notes.append(
                f"Failures are not units. Give {life}{duration} for the units to put on test or"
                f" {units} for the time that it takes."
            )
        return notes

    def _panels(self) -> list[Panel]:
        """Power against the size and, unless the truth is a prior, against the truth."""
        from .. import plot
        from .._analysis.grids import spanning

        if not (found := self.exact):
            return []
        aims, model, n = self._aims, self._aims.model, found.n
        least = math.ceil(model.study.smallest / min(aims.allocation, 1))
        sizes = np.union1d(np.linspace(max(n / 10, least), max(2 * n, 10 * least), 30).round(), [n])
        rule = aims.rule.with_threshold(found.shown_threshold)
        curves = functools.partial(
            plot.power_curves, model, rule, target=aims.target, **aims.settings
        )

        def by_size(ax: "Axes") -> None:
            curves(truth=aims.truth, n=sizes, n2=second_size(model, sizes, aims.allocation), ax=ax)
            ax.plot(n, found.power, "o", color="C3")

        if is_prior(aims.truth):
            return [by_size]
        domain = model.parameter.domain
        marked = [as_real("truth", aims.truth), *worst_nulls(model, rule)]
        truths = spanning(marked, domain.bounds, 121, margin=0.6)
        truths = np.unique(np.ceil(truths)) if domain.whole_numbers else truths
        return [by_size, functools.partial(curves, truth=truths, n=n, n2=found.n2)]

    def _call(self) -> str:
        aims = {x.name: getattr(self._aims, x.name) for x in dataclasses.fields(self._aims)}
        model, timed, settings = (aims.pop(name) for name in ("model", "timed", "settings"))
        return python_call("bj.design", class_name(model), **aims, **timed, **settings)


def _figures(found: Design) -> dict[str, object]:
    return found.to_dict() | ({"evidence": found.evidence} if found.evidence else {})


def design(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    power: float | None = None,
    n: float | None = None,
    alpha: float | None = None,
    allocation: float = 1,
    **settings: ArrayLike,
) -> StudyDesign:
    """All that `bayesjax design` works out: a study's exact size or power, and its errors.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule with one null and one threshold.
        truth: The parameter's true value, or a prior to average over.
        power: The power wanted; by default 0.8. The size is the least that reaches it.
        n: The sample size, in place of `power`.
        alpha: The type I error that sets the threshold at each size, in place of the rule's own.
        allocation: n2/n. Group 2's size is rounded up.
        **settings: What else the model needs, such as `sigma`. A life test that stops at a time
            also takes `mean_life`, `duration`, `units`, `draws` and `seed`, as `plan_life_test`
            does.

    Returns:
        The size, the power, the worst type I error and a Bayes factor's chances of evidence, as a
        result that prints, shows in a notebook and exports.

    >>> import bayesjax as bj
    >>> print(bj.design(bj.ExponentialRatio, bj.BRCRule(null=1), truth=2).sizes)
    63 failures per group
    """
    aims = Aims.of(model, as_rule(rule), truth, power, n, alpha, allocation, settings)
    return StudyDesign(plan_study(aims))
