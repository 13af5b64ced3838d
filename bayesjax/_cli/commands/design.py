"""`bayesjax design MODEL`."""

import inspect
from typing import Annotated, Any

from ..._analysis.lifetimes.generators import has_lifetimes
from ..._analysis.plans import Aims, plan_study
from ..._design.plans import has_two_groups
from ..._design.sizing.design import USUAL_POWER
from ..._design.sizing.sampling import USUAL_DRAWS
from ..._models.protocol import Model
from ..._reports.design import StudyDesign
from ..._reports.files import refuse_overwriting
from ..arguments.lifetimes import MEAN_LIFE
from ..arguments.options import (
    Alternative,
    Json,
    Null,
    Output,
    Plot,
    PriorText,
    of_hypotheses,
    of_study,
)
from ..arguments.planning import (
    Allocation,
    DecisionRules,
    RuleName,
    has_exact_power,
    parse_one_truth,
    setting_options,
)
from ..arguments.subcommands import for_each_model, option, stated
from ..outputs import emit
from ..printing import typed_command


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
    output: Output = None,
    plot: Plot = None,
    **own: Any,
) -> None:
    """Find the sample size or the power of a planned study."""
    decision = DecisionRules.parse(model, (null, alternative, prior), rule, threshold)
    if alpha is not None and (threshold is not None or ":" in (rule or "")):
        raise ValueError("--alpha sets the threshold, so give only one of them")
    if plot and own.get("units") is not None:
        raise ValueError("--plot goes by failures, and not with --units")
    refuse_overwriting([], output=output, plot=plot)
    value = parse_one_truth(truth, decision.question.null)
    aims = Aims.of(model, decision.only(), value, power, n, alpha, allocation, stated(own))
    emit(StudyDesign(plan_study(aims), typed_command.get()), json, output, plot)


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
