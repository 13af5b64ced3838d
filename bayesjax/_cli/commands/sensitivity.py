"""`bayesjax sensitivity MODEL`."""

from typing import Annotated, Any

from ..._analysis.sensitivity_tables import OverNulls, OverPriors, sensitivity_tables
from ..._engine.checks import POSITIVE
from ..._inference.bayes_factors.odds import show_ratio
from ..._inference.ties import exceeds
from ..._models.protocol import Model
from ..._reports.analysis.panels import criterion_panel, prior_panel
from ..._reports.blocks import Block, Columns, Table
from ..._reports.files import refuse_overwriting
from ..._reports.questions import preamble
from ..arguments.inputs import data_options, load_input, strata_options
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
from ..arguments.parsing import parse_numbers, parse_question
from ..arguments.subcommands import for_each_model
from ..outputs import CommandReport, emit


def run(
    model: type[Model],
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    threshold: Threshold = 5,
    nulls: Annotated[str | None, of_hypotheses("A,B,…", "The nulls at which to give d.")] = None,
    vary: Annotated[str | None, of_hypotheses("NAME", "The prior's parameter to vary.")] = None,
    values: Annotated[str | None, of_hypotheses("A,B,…", "The values to give it.")] = None,
    json: Json = False,
    output: Output = None,
    plot: Plot = None,
    **data: Any,
) -> None:
    """Show how d depends on the null, and how the Bayes factor depends on the prior."""
    question = parse_question(model, null, alternative, prior, "prior").require_null()
    POSITIVE.accept("--threshold", threshold)
    refuse_overwriting(data["files"] or [], output=output, plot=plot)
    given = load_input(model, data)
    at_nulls = None if nulls is None else parse_numbers("--nulls", nulls)
    at_values = None if values is None else parse_numbers("--values", values)
    over_nulls, over_priors = sensitivity_tables(
        question, given, threshold, at_nulls, vary, at_values
    )
    panels = [criterion_panel(given, question, threshold)] if over_nulls else []
    panels += [prior_panel(given, question, over_priors.parameter)] if over_priors else []
    tables = {
        "sensitivity": over_nulls._asdict() if over_nulls else None,
        "bayes_factor_sensitivity": over_priors._asdict() if over_priors else None,
    }
    record = question.in_words(given.data, given.meaning()) | tables | {"notes": given.notes}
    blocks: list[Block] = [preamble(question, given)]
    blocks += [_of_nulls(model, over_nulls, threshold)] if given.data.has("loss") else []
    blocks += [_of_priors(over_priors)] if over_priors else []
    parts = blocks, record, _stacked(over_nulls, over_priors), panels, data["files"] or []
    emit(CommandReport("Sensitivity to the null and the prior", *parts), json, output, plot)


def _of_nulls(model: type[Model], table: OverNulls | None, threshold: float) -> Block:
    if table is None:
        return "There is no d for these data, so only the prior is varied."
    verdicts = [
        f"rejected at d > {threshold:g}"
        if exceeds(d, threshold)
        else "ruled out by the data" * int(reject)
        for d, reject in zip(table.statistic, table.reject, strict=True)
    ]
    columns = {
        "null": [f"{x:.10g}" for x in table.null],
        "d": table.statistic.tolist(),
        "gradient": table.gradient.tolist(),
        "curvature": table.curvature.tolist(),
        "": verdicts,
    }
    title = f"d, with its derivatives in the null value of {model.parameter.symbol}"
    return Table(columns, [""], title)


def _of_priors(table: OverPriors) -> Table:
    name, logs = table.parameter, table.log_bf10
    verdicts = [
        "" if side == "neither" else f"{grade} for the {side}"
        for grade, side in zip(table.evidence, table.favours, strict=True)
    ]
    columns = {name: table.value.tolist(), "BF10": list(map(show_ratio, logs))}
    sides = "changes" if logs.min() < 0 < logs.max() else "does not change"
    return Table(
        columns | {"gradient": table.gradient.tolist(), "": verdicts},
        [""],
        f"BF10, with the derivative of its logarithm in the prior's {name}",
        f"Over these priors, the side that the Bayes factor favours {sides}.",
    )


def _stacked(nulls: OverNulls | None, priors: OverPriors | None) -> Columns:
    """Both tables in one, with a column that says what each row varies."""
    rows = []
    if nulls:
        parts = zip(nulls.null, nulls.statistic, nulls.gradient, strict=True)
        rows += [("null", at, "d", *rest) for at, *rest in parts]
    if priors:
        parts = zip(priors.value, priors.log_bf10, priors.gradient, strict=True)
        rows += [(priors.parameter, at, "log_bf10", *rest) for at, *rest in parts]
    names = ("varied", "value", "result", "statistic", "gradient")
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


command = for_each_model(
    run,
    lambda model: data_options(model, by=False) + strata_options(model),
    offers=lambda model: model.has("default_prior") or model.has("loss"),
)
