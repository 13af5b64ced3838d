"""`bayesjax test MODEL`."""

import inspect
from typing import Annotated, Any

from ..._models.protocol import Model
from ..analyses.records import ResultRecord
from ..analyses.remedies import add_remedies
from ..analyses.results import analyse
from ..analyses.supplements import supplement_options
from ..analyses.verbs import Settings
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
from ..arguments.ordering import require_order
from ..arguments.question import Question
from ..arguments.subcommands import for_each_model, kebab, stated
from ..reports.conclusions import conclude, remarks
from ..reports.output import refuse_overwriting, write_csv
from ..reports.plots import draw, panels_of_test
from ..reports.printing import print_json
from ..reports.test import as_columns, print_levels, print_report

_THRESHOLD, _LEVEL = 5, 0.95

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
    threshold: Threshold = _THRESHOLD,
    level: _Level = _LEVEL,
    bound: _Bound = None,
    json: Json = False,
    output: Output = None,
    plot: Plot = None,
    **data: Any,
) -> None:
    """Test a hypothesis on a file of observations or on summaries."""
    question = Question.parse(model, null, alternative, prior, method)
    # An age is also the model's own if it is what the test is about.
    age = data.get("age") if "age" in own_settings(model) else data.pop("age", None)
    subsets, model_prior = data.pop("subsets", False), data.pop("model_prior", None)
    if model_prior and not subsets:
        raise ValueError("--model-prior is for --subsets")
    further = age, (model_prior or "uniform") if subsets else None
    settings = Settings(prior_odds01, threshold, level, bound, *further)
    refuse_overwriting(data["files"] or [], output=output, plot=plot)
    if plot and (data["by"] is not None or data.get("matrix")):
        raise ValueError("--plot draws one data set, so it cannot go with --by or --matrix")
    given = load_input(model, data)
    question.check(given.data)
    require_order(question, given)
    found, results = analyse(given, question, settings)
    asked = {"null": null, "alternative": alternative, "prior": prior, "bound": bound, "age": age}
    asked |= {"prior_odds01": prior_odds01, "level": level != _LEVEL and level}
    add_remedies(given, found, stated(asked | {"threshold": threshold != _THRESHOLD and threshold}))
    if plot:
        draw(plot, panels_of_test(given, question, found[0], settings))
    records = [_record(each, question) for each in found] if json or output else []
    about = {"model": kebab(model.__name__), **question.in_words(given.data, given.meaning())}
    if any(each["p_value"] is not None for each in found):
        about["classical_test"] = given.data.classical_test
    if output:
        write_csv(output, as_columns([_with_question(each, about) for each in records]))
    if json:
        body = {"by": given.by, "levels": records} if given.levels else records[0]
        print_json(about | body | {"notes": given.notes})
    elif given.levels:
        print_levels(given, question, found)
    else:
        print_report(given, question, found[0], results)


def _record(found: ResultRecord, question: Question) -> ResultRecord:
    tested = found["bayes_factor"] is not None
    conclusion = " ".join(conclude(found, question)) if tested else remarks(found, question)
    left_out = () if found["level"] is not None else ("level", "skipped")
    record = {key: x for key, x in found.items() if key not in left_out}
    if "strata" in found:
        record["strata"] = [_record(each, question) for each in found["strata"]]
    return record | {"conclusion": conclusion}


def _with_question(record: ResultRecord, about: dict[str, str]) -> ResultRecord:
    """A row of the CSV file. Each level has its own design."""
    return record | {key: text for key, text in about.items() if key != "design"}


def _options(model: type[Model]) -> list[inspect.Parameter]:
    return data_options(model) + strata_options(model) + supplement_options(model)


command = for_each_model(run, _options)
