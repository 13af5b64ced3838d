"""`bayesjax design MODEL`."""

import inspect
from pathlib import Path
from typing import Annotated, Any

from ..._analysis.lifetimes.generators import Lifetimes, has_lifetimes
from ..._analysis.lifetimes.timed_tests import LifeTestPlan, plan_life_test
from ..._analysis.lifetimes.units import Units, units_for_failures
from ..._design.design_priors import is_prior
from ..._design.plans import Truth, has_two_groups
from ..._design.sizing.design import USUAL_POWER, Design, design, target_power
from ..._design.sizing.sampling import USUAL_DRAWS
from ..._engine.arguments import as_real
from ..._engine.checks import FRACTION
from ..._models.protocol import Model
from ..._numerics.types import Real
from ..arguments.lifetimes import MEAN_LIFE
from ..arguments.options import Alternative, Json, Null, Plot, PriorText, of_hypotheses, of_study
from ..arguments.planning import (
    Allocation,
    DecisionRules,
    RuleName,
    has_exact_power,
    parse_one_truth,
    setting_options,
)
from ..arguments.subcommands import for_each_model, option, refuse_strays, stated
from ..reports.design import Asked, as_json, draw, print_report
from ..reports.printing import print_json

_TIMED = ("mean_life", "duration", "units", "draws", "seed")


def run(
    model: type[Model],
    truth: Annotated[str, of_study("VALUE|PRIOR", "The true value to plan for, or a prior.")],
    power: Annotated[
        float | None, of_study("CHANCE", f"The power wanted. By default {USUAL_POWER}.")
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
    """Find the sample size or the power of a planned study."""
    decision = DecisionRules.parse(model, (null, alternative, prior), rule, threshold)
    if alpha is not None and (threshold is not None or ":" in (rule or "")):
        raise ValueError("--alpha sets the threshold, so give only one of them")
    if power is not None:
        FRACTION.accept("--power", power)
    settings = stated(own)
    timed = {name: settings.pop(name) for name in _TIMED if name in settings}
    true_value = parse_one_truth(truth, decision.question.null)
    _check_timed(model, timed, n, plot)
    aims = {"truth": true_value, "power": power, "alpha": alpha, "allocation": allocation}
    by_failures: Design | None = None
    by_time: LifeTestPlan | None = None
    units: list[Units] = []
    if "units" not in timed:
        by_failures = design(model, decision.only(), n=n, **aims, **settings)
        units = _units(model, true_value, by_failures, timed)
    if timed and n is None:
        if not has_two_groups(model) and "units" not in timed:
            timed.pop("mean_life", None)  # It was for the units; a test's power needs the truth's.
        by_time = plan_life_test(model, decision.only(), **aims, **timed)
    searched = n is None and not {"units", "duration"} <= timed.keys()
    target = target_power(power) if searched else None
    asked = Asked(decision, true_value, target, alpha, allocation, settings)
    if plot and by_failures:
        draw(plot, asked, by_failures)
    if json:
        print_json(as_json(asked, by_failures, units, by_time))
    else:
        print_report(asked, by_failures, units, by_time)


def _check_timed(
    model: type[Model], timed: dict[str, float], n: float | None, plot: Path | None
) -> None:
    if "units" in timed:
        refuse_strays(stated({"n": n, "plot": plot}), (), "goes by failures, and not with --units")
    elif "duration" not in timed:
        refuse_strays(timed, (), "needs --duration or --units, for a test that stops at a time")
    if n is not None:
        refuse_strays(timed, ("mean_life", "duration"), "is for a simulation, and --n is exact")
    if timed and has_two_groups(model) and "mean_life" not in timed:
        raise ValueError("a test that stops at a time needs --mean-life, in the same unit of time")


def _units(model: type[Model], truth: Truth, found: Design, timed: dict[str, float]) -> list[Units]:
    """For each group whose mean life is known, the units that give the design's failures."""
    if not timed:
        return []
    lives: tuple[Real, ...]
    if "mean_life" in timed and not has_two_groups(model):
        lives = (timed["mean_life"],)
    elif is_prior(truth):
        return []
    else:
        lives = Lifetimes(mean_life=timed.get("mean_life")).mean_lives(
            model, as_real("truth", truth)
        )
    return [
        units_for_failures(failures, mean_life=life, duration=timed["duration"])
        for failures, life in zip(found.group_sizes, lives, strict=True)
    ]


def _options(model: type[Model]) -> list[inspect.Parameter]:
    life = MEAN_LIFE if has_two_groups(model) else "By default, that of --truth."
    timed = {
        "mean_life": (float, life),
        "duration": (float, "The time for which the test runs. Finds the units."),
        "units": (int, "The units in each group. Finds the duration or, given that, the power."),
        "draws": (float, f"The tests simulated for each design. By default {USUAL_DRAWS:,}."),
        "seed": (int, "The same seed gives the same plan."),
    }
    return setting_options(model) + [
        option(name, kind | None, text, rich_help_panel="A test that stops at a time")
        for name, (kind, text) in timed.items()
        if has_lifetimes(model)
    ]


command = for_each_model(run, _options, offers=has_exact_power)
