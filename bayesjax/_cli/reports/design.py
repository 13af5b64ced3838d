"""The report and the pictures of `bayesjax design`."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from ... import plot
from ..._analysis.lifetimes.generators import has_lifetimes
from ..._analysis.lifetimes.units import ASSURANCE
from ..._design.design_priors import is_prior
from ..._design.exact.sample_sizes import STEADY_RUN
from ..._design.plans import has_two_groups
from ..._models.protocol import Model
from ..._models.studies import CountStudy
from ...plot._grids import spanning
from ..analyses.sizing import Design
from ..arguments.planning import Judging, numeric_settings, show_truth
from .output import plot_file
from .printing import print_fields, print_table, say

_SIDES = {"alternative": "for the alternative", "null": "for the null", "neither": "neither"}
_UNITS = {
    "mean_life": "mean life",
    "failing": "share that fail",
    "expected": "on average",
    "assured": f"with {ASSURANCE:.0%} chance",
}


def print_report(judging: Judging, design: Design, found: dict[str, Any]) -> None:
    model, rule = design.model, found["rule"]
    truth, null = (show_truth(model, x) for x in (design.truth, found["type_i_error_at"]))
    chosen = f", chosen for a type I error of {design.alpha:g} at this size" if design.alpha else ""
    rejection = design.rejecting(design.reported(design.rule_at(found["n"]))).labels[0]
    settings = numeric_settings(design.settings)
    print_fields(
        [
            *judging.preamble(design.settings),
            ("Truth", truth),
            *((name.capitalize(), f"{value:g}") for name, value in settings.items()),
            ("Rule", rule + chosen),
            ("Size", _sizes(found)),
            ("Power", f"{found['power']:.4f}, the chance of {rule} when {truth}"),
            ("Type I error", f"{found['type_i_error']:.3g}, the chance of {rejection} when {null}"),
            *(("Note", note) for note in _notes(model, found)),
        ]
    )
    if "evidence" in found:
        say("\nThe chances of evidence")
        rows = dict(zip((truth, null), found["evidence"].values(), strict=True))
        columns = {
            title: [f"{row[side]:.4f}" for row in rows.values()] for side, title in _SIDES.items()
        }
        print_table({"when": list(rows)} | columns, words=["when"])
    if units := found["units"]:
        say("\nUnits to put on test, to see those failures")
        columns = {title: [group[name] for group in units] for name, title in _UNITS.items()}
        print_table(({"group": [1, 2]} if len(units) > 1 else {}) | columns)


def _sizes(found: dict[str, Any]) -> str:
    first = f"{found['n']:,.10g} {found['unit']}"
    if found["n2"] is None:
        return first
    if found["n"] == found["n2"]:
        return f"{first} per group"
    return f"{first} in group 1 and {found['n2']:,.10g} in group 2"


def _notes(model: type[Model], found: dict[str, Any]) -> list[str]:
    notes = []
    if found["target_power"] and issubclass(model.study, CountStudy):
        notes.append(
            f"With counts, power rises in a sawtooth. This size starts a run of {STEADY_RUN} that"
            f" all reach {found['target_power']:g}."
        )
    if has_lifetimes(model) and not found["units"]:
        needed = "--mean-life and --duration" if has_two_groups(model) else "--duration"
        notes.append(f"Failures are not units. Give {needed} for the units to put on test.")
    if found["units"]:
        notes.append(
            "The power is for a test that stops at those failures. For one that runs for the whole"
            " duration, use simulate with --censor-time."
        )
    return notes


def draw(path: Path, design: Design, n: float, target: float | None) -> None:
    """Power against the size and, unless the truth is a prior, against the truth."""
    model, truth = design.model, design.truth
    least = math.ceil(model.study.smallest / min(design.allocation, 1))
    sizes = np.union1d(np.linspace(max(n / 10, least), max(2 * n, 10 * least), 30).round(), [n])
    rule = design.reported(design.rule_at(n))
    curves = functools.partial(plot.power_curves, model, rule, target=target)
    with plot_file(path, 1 if is_prior(truth) else 2) as axes:
        curves(truth=truth, **design.study(sizes), ax=axes[0])
        axes[0].plot(n, design.chance(rule, truth, n), "o", color="C3")
        if not is_prior(truth):
            domain = model.parameter.domain
            truths = spanning([truth, *design.nulls], domain.bounds, 121, margin=0.6)
            truths = np.unique(np.ceil(truths)) if domain.whole_numbers else truths
            curves(truth=truths, **design.study(n), ax=axes[1])
