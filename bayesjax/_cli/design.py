"""`bayesjax design MODEL`."""

import dataclasses
import decimal
import functools
import inspect
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from .._design.plans import has_two_groups
from .._design.power import calibrate, power
from .._design.rules import BayesFactorRule, PValueRule, Rule
from .._design.sample_sizes import STEADY_RUN, least_size, sample_size, second_size
from .._design.truths import is_prior
from .._lifetimes.generators import has_lifetimes, mean_lives
from .._lifetimes.units import ASSURANCE, Units
from .._models.protocol import Model
from .._models.studies import CountStudy
from .._numerics.checks import FRACTION, POSITIVE
from ..plot._grids import ends_of, spanning
from .commands import for_each_model, given, option
from .options import HYPOTHESES, Alternative, Json, Null, Plot, PriorText
from .output import plot_file, print_fields, print_json, print_table, say
from .planning import (
    Allocation,
    Judging,
    RuleName,
    can_be_planned,
    parse_one_truth,
    setting_options,
    show_truth,
    text_option,
)

_USUAL_POWER = 0.8
_SIDES = {"alternative": "for the alternative", "null": "for the null", "neither": "neither"}


@dataclasses.dataclass(frozen=True)
class _Design:
    """All that is settled but the sample size."""

    model: type[Model]
    rule: Rule
    truth: Any
    alpha: float | None
    allocation: float
    settings: dict[str, Any]

    @property
    def nulls(self) -> list[float]:
        """Where the type I error is greatest: at the null, or at an end of an interval."""
        bounds, ends = self.model.parameter.domain.bounds, ends_of(vars(self.rule)["null"])
        return [end for end in ends if bounds.low < end < bounds.high] or ends

    def study(self, n: Any) -> dict[str, Any]:
        return {"n": n, "n2": second_size(self.model, n, self.allocation), **self.settings}

    def rule_at(self, n: float) -> Rule:
        if self.alpha is None:
            return self.rule
        at = functools.partial(calibrate, self.model, self.rule, alpha=self.alpha, **self.study(n))
        return self.rule.with_threshold(max(at(truth=null) for null in self.nulls))

    def chance(self, rule: Rule, truth: Any, n: float) -> float:
        return float(power(self.model, rule, truth=truth, **self.study(n)))

    def size(self, target: float) -> int:
        if self.alpha is None:
            asked = {"truth": self.truth, "power": target, "allocation": self.allocation}
            return int(sample_size(self.model, self.rule, **asked, **self.settings).n)
        if self.truth in self.nulls:
            raise ValueError("power cannot be reached: --truth is the null, where it is --alpha")
        chance = functools.cache(lambda n: self.chance(self.rule_at(n), self.truth, n))
        return least_size(self.model, chance, target, self.allocation)


def run(
    model: type[Model],
    truth: Annotated[str, text_option("VALUE|PRIOR", "The true value to plan for, or a prior.")],
    power: Annotated[
        float | None, text_option("CHANCE", f"The power wanted. By default {_USUAL_POWER}.")
    ] = None,
    n: Annotated[float | None, text_option("SIZE", "Give the power at this size instead.")] = None,
    allocation: Allocation = 1,
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    rule: RuleName = None,
    threshold: Annotated[
        float | None, text_option("NUMBER", "By default d > 5, BF > 10 or p < 0.05.", HYPOTHESES)
    ] = None,
    alpha: Annotated[
        float | None, text_option("CHANCE", "The type I error, in place of that.", HYPOTHESES)
    ] = None,
    json: Json = False,
    plot: Plot = None,
    **own: Any,
) -> None:
    """Find the sample size or the power of a planned study, exactly."""
    judging = Judging.parse(model, (null, alternative, prior), rule, threshold)
    _check(
        model, judging, n, power, threshold is not None or ":" in (rule or ""), alpha, allocation
    )
    settings: Any = given(own)
    mean_life, duration = (settings.pop(name, None) for name in ("mean_life", "duration"))
    true_value = parse_one_truth(truth, judging.question.null)
    lives = _mean_lives(model, true_value, mean_life, duration)
    chosen = judging.only()
    if isinstance(chosen, PValueRule) and alpha is not None:
        chosen, alpha = chosen.with_threshold(np.float64(alpha)), None
    design = _Design(model, chosen, true_value, alpha, allocation, settings)
    target = None if n is not None else power or _USUAL_POWER
    size: Any = design.size(target) if target else POSITIVE.accept("--n", n)
    found: dict[str, Any] = _findings(design, size) | {"target_power": target}
    groups = zip((found["n"], found["n2"]), lives, strict=False)
    found["units"] = [Units.of(count, life, duration)._asdict() for count, life in groups] or None
    if plot:
        _draw(plot, design, size, target)
    if json:
        stated = str(true_value) if is_prior(true_value) else true_value
        print_json(judging.in_words() | {"truth": stated, "settings": settings} | found)
    else:
        _print(judging, design, found)


def _check(
    model: type[Model],
    judging: Judging,
    n: float | None,
    target: float | None,
    has_threshold: bool,
    alpha: float | None,
    allocation: float,
) -> None:
    if n is not None and target is not None:
        raise ValueError("give --power to find the size, or --n to find the power, not both")
    if has_threshold and alpha is not None:
        raise ValueError("--alpha sets the threshold, so give only one of them")
    if alpha is not None and not judging.only().against_null:
        raise ValueError("--alpha is for a rule that rejects the null, and bf01 does not")
    for name, value in given({"--power": target, "--alpha": alpha}).items():
        FRACTION.accept(name, value)
    if POSITIVE.accept("--allocation", allocation) != 1 and not has_two_groups(model):
        raise ValueError("--allocation is for models with two groups")


def _mean_lives(model: type[Model], truth: Any, first: Any, duration: Any) -> list[float]:
    if duration is None:
        if first is not None:
            raise ValueError("--mean-life needs --duration, the time for which the test runs")
        return []
    POSITIVE.accept("--duration", duration)
    if first is not None:
        POSITIVE.accept("--mean-life", first)
        if not has_two_groups(model):
            return [first]
    elif has_two_groups(model) or is_prior(truth):
        raise ValueError("--duration needs --mean-life, in the same unit of time")
    if is_prior(truth):
        raise ValueError("--duration needs one value as --truth, to know group 2's mean life")
    return [(first or 1) * life for life in mean_lives(model, POSITIVE.accept("--truth", truth))]


def _findings(design: _Design, n: float) -> dict[str, Any]:
    rule = design.rule_at(n)
    rejecting = rule if rule.against_null else rule.replace(favour="alternative")
    error, null = max((design.chance(rejecting, null, n), null) for null in design.nulls)
    found = {
        "rule": (rule if design.alpha is None else _rounded(rule)).labels[0],
        "threshold": float(rule.thresholds),
        "n": n,
        "n2": design.study(n)["n2"],
        "unit": design.model.study.unit,
        "power": design.chance(rule, design.truth, n),
        "type_i_error": error,
        "type_i_error_at": null,
    }
    if isinstance(rejecting, BayesFactorRule):
        truths = {"truth": design.truth, "null": null}
        found["evidence"] = {k: _evidence(design, rejecting, x, n) for k, x in truths.items()}
    return found


def _rounded(rule: Rule) -> Rule:
    """Upwards: with counts, a threshold any lower could let in a whole outcome more."""
    short = decimal.Context(prec=5, rounding=decimal.ROUND_CEILING)
    return rule.with_threshold(np.float64(short.create_decimal(float(rule.thresholds))))


def _evidence(design: _Design, rule: BayesFactorRule, truth: Any, n: float) -> dict[str, float]:
    """The chances of evidence for each side, which a threshold below 1 must not make overlap."""
    mirror = rule.replace(favour="null", threshold=max(rule.threshold, 1 / rule.threshold))
    chances = {
        "alternative": design.chance(rule, truth, n),
        "null": design.chance(mirror, truth, n),
    }
    return chances | {"neither": max(1 - sum(chances.values()), 0.0)}


def _print(judging: Judging, design: _Design, found: dict[str, Any]) -> None:
    model, rule = design.model, found["rule"]
    truth, null = (show_truth(model, x) for x in (design.truth, found["type_i_error_at"]))
    fields = [*judging.preamble(), ("Truth", truth)]
    fields += [(name.capitalize(), f"{value:g}") for name, value in design.settings.items()]
    chosen = f", chosen for a type I error of {design.alpha:g} at this size" if design.alpha else ""
    rejection = rule.replace("BF01", "BF10")
    fields += [
        ("Rule", rule + chosen),
        ("Size", _sizes(found)),
        ("Power", f"{found['power']:.4f}, the chance of {rule} when {truth}"),
        ("Type I error", f"{found['type_i_error']:.3g}, the chance of {rejection} when {null}"),
    ]
    print_fields(fields + [("Note", note) for note in _notes(model, found)])
    if "evidence" in found:
        say("\nThe chances of evidence")
        rows = dict(zip((truth, null), found["evidence"].values(), strict=True))
        columns = {_SIDES[side]: [f"{row[side]:.4f}" for row in rows.values()] for side in _SIDES}
        print_table({"when": list(rows)} | columns, words=["when"])
    if units := found["units"]:
        say("\nUnits to put on test, to see those failures")
        names = ("mean life", "share that fail", "on average", f"with {ASSURANCE:.0%} chance")
        columns = dict(
            zip(names, map(list, zip(*map(dict.values, units), strict=True)), strict=True)
        )
        print_table(({"group": [1, 2]} if len(units) > 1 else {}) | columns)


def _sizes(found: dict[str, Any]) -> str:
    first = f"{found['n']:,.10g} {found['unit']}"
    if found["n2"] is None:
        return first
    same = found["n"] == found["n2"]
    return (
        f"{first} per group" if same else f"{first} in group 1 and {found['n2']:,.10g} in group 2"
    )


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
    return notes


def _draw(path: Path, design: _Design, n: float, target: float | None) -> None:
    from ..plot._studies import power_curves

    model, truth = design.model, design.truth
    least = math.ceil(model.study.smallest / min(design.allocation, 1))
    sizes = np.union1d(np.linspace(max(n / 10, least), max(2 * n, 10 * least), 30).round(), [n])
    rule = design.rule if design.alpha is None else _rounded(design.rule_at(n))
    curves = functools.partial(power_curves, model, rule, target=target)
    with plot_file(path, 1 if is_prior(truth) else 2) as axes:
        curves(truth=truth, **design.study(sizes), ax=axes[0])
        axes[0].plot(n, design.chance(rule, truth, n), "o", color="C3")
        if not is_prior(truth):
            domain = model.parameter.domain
            truths = spanning([truth, *design.nulls], domain.bounds, 121, margin=0.6)
            truths = np.unique(np.ceil(truths)) if domain.whole_numbers else truths
            curves(truth=truths, **design.study(n), ax=axes[1])


def _options(model: type[Model]) -> list[inspect.Parameter]:
    life = "Group 1's mean life." if has_two_groups(model) else "By default, that of --truth."
    texts = {"mean_life": life, "duration": "The time for which the test runs."}
    return setting_options(model) + [
        option(name, float | None, text, rich_help_panel="Units to put on test")
        for name, text in texts.items()
        if has_lifetimes(model)
    ]


command = for_each_model(run, _options, offers=can_be_planned)
