"""`bayesjax test MODEL`."""

import functools
import inspect
from typing import Annotated, Any

from ..._analysis.findings.questions import Settings
from ..._analysis.findings.records import MOST_LEVELS_IN_FULL
from ..._analysis.findings.remedies import investigate
from ..._models.protocol import Model
from ..._reports.analysis.analysis import Analysis
from ..._reports.files import refuse_overwriting
from ..arguments.inputs import data_options, load_input, strata_options
from ..arguments.inputs.options import own_settings
from ..arguments.options import (
    Alternative,
    Json,
    Null,
    Output,
    Plot,
    PriorText,
    Threshold,
    of_hypotheses,
)
from ..arguments.parsing import parse_question
from ..arguments.subcommands import for_each_model, option
from ..outputs import emit
from ..printing import typed_command

_Method = Annotated[str, of_hypotheses("NAME", "The Bayes factor: prior, fractional or schwarz.")]
_PriorOdds = Annotated[
    float | None,
    of_hypotheses(
        "ODDS", "The prior odds of the null. By default 1, or the prior's for an interval."
    ),
]
_Level = Annotated[float, of_hypotheses("CHANCE", "The credible region's mass.")]
_Bound = Annotated[str | None, of_hypotheses("lower|upper", "Give a one-sided region.")]


def run(
    model: type[Model],
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    method: _Method = "prior",
    prior_odds01: _PriorOdds = None,
    threshold: Threshold = Settings.threshold,
    level: _Level = Settings.level,
    bound: _Bound = None,
    json: Json = False,
    output: Output = None,
    plot: Plot = None,
    **data: Any,
) -> None:
    """Test a hypothesis, or with no null only estimate, from a file or from summaries."""
    question = parse_question(model, null, alternative, prior, method)
    # An age is also the model's own if it is what the test is about.
    age = data.get("age") if "age" in own_settings(model) else data.pop("age", None)
    compare, full = data.pop("subsets", False), data.pop("full", False)
    if data.get("model_prior") and not compare:
        raise ValueError("--model-prior is for --subsets")
    subsets: Any = data.pop("model_prior", None) or ("uniform" if compare else None)
    settings = Settings(prior_odds01, threshold, level, bound, age, subsets, full)
    refuse_overwriting(data["files"] or [], output=output, plot=plot)
    findings = investigate(load_input(model, data), question, settings)
    emit(Analysis(findings, typed_command.get()), json, output, plot)


def _options(model: type[Model]) -> list[inspect.Parameter]:
    further = functools.partial(option, rich_help_panel="Further results")
    own = []
    if model.life_law:
        text = "Also give each group's reliability: its chance of surviving to this age."
        own.append(further("age", float | None, text, metavar="AGE"))
    if "subsets" in model.analyses:
        own.append(further("subsets", bool, "Also compare all subsets of the predictors.", False))
        text = "For --subsets: uniform, or beta-binomial to allow for the number of predictors."
        own.append(further("model_prior", str | None, text, metavar="NAME"))
    if "matrix" in model.analyses:
        text = "Test every pair of the file's columns of numbers, or of those in --value."
        own.append(further("matrix", bool, text, False))
    if model.life_law or model.remedies:
        text = f"Beyond {MOST_LEVELS_IN_FULL:,} levels, still give lives and a model that fits."
        own.append(further("full", bool, text, False))
    return data_options(model) + strata_options(model) + own


command = for_each_model(run, _options)
