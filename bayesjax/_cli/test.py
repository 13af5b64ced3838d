"""`bayesjax test MODEL`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .._models.protocol import Model
from .commands import for_each_model, kebab
from .conclusions import conclude, remarks
from .findings import Findings, Settings, analyse
from .inputs import Input, data_options, obtain
from .options import HYPOTHESES, Alternative, Json, Method, Null, Output, Plot, PriorText, Threshold
from .output import print_json, refuse_overwriting, write_csv
from .question import Question
from .reports import as_columns, print_levels, print_report

_PriorOdds = Annotated[
    float | None,
    Option(
        "--prior-odds01",
        help="The prior odds of the null. By default 1, or the prior's for an interval.",
        rich_help_panel=HYPOTHESES,
    ),
]
_Level = Annotated[float, Option(help="The credible region's mass.", rich_help_panel=HYPOTHESES)]
_Bound = Annotated[
    str | None,
    Option(metavar="lower|upper", help="Give a one-sided region.", rich_help_panel=HYPOTHESES),
]


def run(
    model: type[Model],
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    method: Method = "prior",
    prior_odds01: _PriorOdds = None,
    threshold: Threshold = 5,
    level: _Level = 0.95,
    bound: _Bound = None,
    json: Json = False,
    output: Output = None,
    plot: Plot = None,
    **data: Any,
) -> None:
    """Test a hypothesis on a file of observations or on summaries."""
    question = Question.parse(model, null, alternative, prior, method)
    settings = Settings(prior_odds01, threshold, level, bound)
    refuse_overwriting(data["files"] or [], output=output, plot=plot)
    if plot and data["by"] is not None:
        raise ValueError("--plot draws one data set, so it cannot go with --by")
    given = obtain(model, data)
    question.check(given)
    found, results = analyse(given, question, settings)
    if plot:
        _draw(plot, given, question, threshold if found[0]["compatible"] else None)
    records = [_record(each, question) for each in found] if json or output else []
    about = {"model": kebab(model.__name__), **question.in_words(given)}
    if output:
        write_csv(output, as_columns([each | about for each in records]))
    if json:
        body = {"by": given.choices.by, "levels": records} if given.levels else records[0]
        print_json(about | body | {"notes": given.notes})
    elif given.levels:
        print_levels(given, question, found)
    else:
        print_report(given, question, found[0], results)


def _record(found: Findings, question: Question) -> Findings:
    tested = found["bayes_factor"] is not None
    conclusion = " ".join(conclude(found, question)) if tested else remarks(found, question)
    left_out = () if found["level"] is not None else ("level", "skipped")
    return {key: x for key, x in found.items() if key not in left_out} | {"conclusion": conclusion}


def _draw(path: Path, given: Input, question: Question, threshold: float | None) -> None:
    from .pictures import draw, panels_of_test

    draw(path, panels_of_test(given, question, threshold))


command = for_each_model(run, data_options)
