"""`bayesjax design MODEL`."""

import inspect
from typing import Annotated, Any

from ..._analysis.lifetimes.generators import has_lifetimes, mean_lives
from ..._analysis.lifetimes.units import Units
from ..._design.design_priors import is_prior
from ..._design.plans import has_two_groups
from ..._engine.checks import FRACTION, POSITIVE
from ..._models.protocol import Model
from ..analyses.sizing import Design
from ..arguments.options import Alternative, Json, Null, Plot, PriorText, of_hypotheses, of_study
from ..arguments.planning import (
    Allocation,
    DecisionRules,
    RuleName,
    can_be_planned,
    numeric_settings,
    parse_one_truth,
    setting_options,
    truth_as_json,
)
from ..arguments.subcommands import for_each_model, option, stated
from ..reports.design import draw, print_report
from ..reports.printing import print_json

_USUAL_POWER = 0.8


def run(
    model: type[Model],
    truth: Annotated[str, of_study("VALUE|PRIOR", "The true value to plan for, or a prior.")],
    power: Annotated[
        float | None, of_study("CHANCE", f"The power wanted. By default {_USUAL_POWER}.")
    ] = None,
    n: Annotated[float | None, of_study("SIZE", "Give the power at this size instead.")] = None,
    allocation: Allocation = 1,
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    rule: RuleName = None,
    threshold: Annotated[
        float | None, of_hypotheses("NUMBER", "By default d > 5, BF > 10 or p < 0.05.")
    ] = None,
    alpha: Annotated[
        float | None, of_hypotheses("CHANCE", "The type I error, in place of that.")
    ] = None,
    json: Json = False,
    plot: Plot = None,
    **own: Any,
) -> None:
    """Find the sample size or the power of a planned study, exactly."""
    decision = DecisionRules.parse(model, (null, alternative, prior), rule, threshold)
    if n is not None and power is not None:
        raise ValueError("give --power to find the size, or --n to find the power, not both")
    if alpha is not None and (threshold is not None or ":" in (rule or "")):
        raise ValueError("--alpha sets the threshold, so give only one of them")
    target = None if power is None else FRACTION.accept("--power", power)
    settings = stated(own)
    mean_life, duration = (settings.pop(name, None) for name in ("mean_life", "duration"))
    true_value = parse_one_truth(truth, decision.question.null)
    lives = _mean_lives(model, true_value, mean_life, duration)
    design = Design(model, decision.only(), true_value, alpha, allocation, settings)
    if n is None:
        target = target or _USUAL_POWER
        found = design.findings(design.size(target))
    else:
        found = design.findings(POSITIVE.accept("--n", n))
    groups = zip((found["n"], found["n2"]), lives, strict=False)
    units = [Units.of(count, life, duration)._asdict() for count, life in groups]
    found |= {"target_power": target, "units": units or None}
    if plot:
        draw(plot, design, found["n"], target)
    if json:
        about = {"truth": truth_as_json(true_value), "settings": numeric_settings(settings)}
        print_json(decision.in_words(settings) | about | found)
    else:
        print_report(decision, design, found)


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


def _options(model: type[Model]) -> list[inspect.Parameter]:
    life = "Group 1's mean life." if has_two_groups(model) else "By default, that of --truth."
    texts = {"mean_life": life, "duration": "The time for which the test runs."}
    return setting_options(model) + [
        option(name, float | None, text, rich_help_panel="Units to put on test")
        for name, text in texts.items()
        if has_lifetimes(model)
    ]


command = for_each_model(run, _options, offers=can_be_planned)
