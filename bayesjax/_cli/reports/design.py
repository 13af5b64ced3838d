"""The report and the pictures of `bayesjax design`."""

import dataclasses
import functools
import math
from pathlib import Path

import numpy as np

from ... import plot
from ..._analysis.lifetimes.generators import has_lifetimes
from ..._analysis.lifetimes.timed_tests import LifeTestPlan
from ..._analysis.lifetimes.units import ASSURANCE, Units
from ..._design.design_priors import is_prior
from ..._design.plans import Truth, has_two_groups, second_size
from ..._design.sizing.design import Design
from ..._design.sizing.planning import STEADY_RUN, worst_nulls
from ..._engine.arguments import as_real
from ..._models.protocol import Model
from ..._models.studies import CountStudy
from ..._numerics.types import Real
from ...plot._grids import spanning
from ..arguments.planning import DecisionRules, numeric_settings, show_truth, truth_as_json
from .output import plot_file
from .printing import Fields, print_fields, print_table, say

_SIDES = {"alternative": "for the alternative", "null": "for the null", "neither": "neither"}
_UNITS = {
    "mean_life": "mean life",
    "failing": "share that fail",
    "expected": "on average",
    "assured": f"with {ASSURANCE:.0%} chance",
}


@dataclasses.dataclass(frozen=True)
class Asked:
    """What the user gave. `target` is None if the power was to be found."""

    decision: DecisionRules
    truth: Truth
    target: float | None
    alpha: float | None
    allocation: float
    settings: dict[str, Real]

    @property
    def model(self) -> type[Model]:
        return self.decision.question.model

    def assumed(self, by_failures: Design | None) -> dict[str, Real]:
        """The model's fields, as they are for the first design of the report."""
        return self.settings if by_failures else self.settings | {"fixed_time": True}


def as_json(
    asked: Asked, by_failures: Design | None, units: list[Units], by_time: LifeTestPlan | None
) -> dict[str, object]:
    found = asked.decision.in_words(asked.assumed(by_failures)) | {
        "truth": truth_as_json(asked.truth),
        "settings": numeric_settings(asked.settings),
        "target_power": asked.target,
        "units": [each.to_dict() for each in units] or None,
    }
    if by_failures:
        found |= _figures(by_failures)
    if by_time:
        groups = {"mean_lives": by_time.mean_lives, "failures": by_time.failures}
        found["life_test"] = _figures(by_time) | groups
    return found


def _figures(found: Design) -> dict[str, object]:
    return found.to_dict() | ({"evidence": found.evidence} if found.evidence else {})


def print_report(
    asked: Asked, by_failures: Design | None, units: list[Units], by_time: LifeTestPlan | None
) -> None:
    fields = [
        *asked.decision.preamble(asked.assumed(by_failures)),
        ("Truth", show_truth(asked.model, asked.truth)),
        *((k.capitalize(), f"{x:g}") for k, x in numeric_settings(asked.settings).items()),
    ]
    if by_failures:
        notes = [("Note", note) for note in _notes(asked, units, by_time)]
        print_fields(fields + _exact_fields(asked, by_failures) + notes)
        _print_evidence(asked, by_failures)
    else:
        print_fields(fields)
    if units:
        say("\nUnits to put on test, to see those failures")
        columns = {title: [getattr(x, name) for x in units] for name, title in _UNITS.items()}
        print_table(({"group": [1, 2]} if len(units) > 1 else {}) | columns)
    if by_time:
        say("\nA test that stops at a time, and replaces no unit")
        print_fields([_rule_field(asked, by_time), ("Plan", str(by_time))])
        _print_evidence(asked, by_time)


def _rule_field(asked: Asked, found: Design) -> tuple[str, str]:
    chosen = f", chosen for a type I error of {asked.alpha:g} at this size" if asked.alpha else ""
    return "Rule", found.rule + chosen


def _cases(asked: Asked, found: Design) -> list[str]:
    return [show_truth(asked.model, x) for x in (asked.truth, found.type_i_error_at)]


def _exact_fields(asked: Asked, found: Design) -> Fields:
    truth, null = _cases(asked, found)
    return [
        _rule_field(asked, found),
        ("Size", found.sizes),
        ("Power", f"{found.power:.4f}, the chance of {found.rule} when {truth}"),
        ("Type I error", f"{found.type_i_error:.3g}, the chance of {found.rejection} when {null}"),
    ]


def _print_evidence(asked: Asked, found: Design) -> None:
    if found.evidence:
        say("\nThe chances of evidence")
        rows = dict(zip(_cases(asked, found), found.evidence.values(), strict=True))
        columns = {
            title: [f"{row[side]:.4f}" for row in rows.values()] for side, title in _SIDES.items()
        }
        print_table({"when": list(rows)} | columns, words=["when"])


def _notes(asked: Asked, units: list[Units], by_time: LifeTestPlan | None) -> list[str]:
    notes = []
    if asked.target and issubclass(asked.model.study, CountStudy):
        notes.append(
            f"With counts, power rises in a sawtooth. This size starts a run of {STEADY_RUN} that"
            f" all reach {asked.target:g}."
        )
    if by_time:
        notes.append(
            "That is a test which stops at those failures. One that stops at a time is last."
        )
    elif units:
        notes.append(
            "The power is for a test that stops at those failures. For one that runs for the whole"
            " duration, give --units in place of --n."
        )
    elif has_lifetimes(asked.model):
        life = "--mean-life, and " if has_two_groups(asked.model) else ""
        notes.append(
            f"Failures are not units. Give {life}--duration for the units to put on test or"
            " --units for the time that it takes."
        )
    return notes


def draw(path: Path, asked: Asked, found: Design) -> None:
    """Power against the size and, unless the truth is a prior, against the truth."""
    model, truth, n = asked.model, asked.truth, found.n
    least = math.ceil(model.study.smallest / min(asked.allocation, 1))
    sizes = np.union1d(np.linspace(max(n / 10, least), max(2 * n, 10 * least), 30).round(), [n])
    rule = asked.decision.only().with_threshold(found.shown_threshold)
    curves = functools.partial(
        plot.power_curves, model, rule, target=asked.target, **asked.settings
    )
    with plot_file(path, 1 if is_prior(truth) else 2) as axes:
        curves(truth=truth, n=sizes, n2=second_size(model, sizes, asked.allocation), ax=axes[0])
        axes[0].plot(n, found.power, "o", color="C3")
        if not is_prior(truth):
            domain = model.parameter.domain
            marked = [as_real("truth", truth), *worst_nulls(model, rule)]
            truths = spanning(marked, domain.bounds, 121, margin=0.6)
            truths = np.unique(np.ceil(truths)) if domain.whole_numbers else truths
            curves(truth=truths, n=n, n2=found.n2, ax=axes[1])
