"""`bayesjax sensitivity MODEL`."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..._analysis.findings.ambiguities import require_design, require_order
from ..._analysis.findings.questions import Question
from ..._engine.checks import POSITIVE, all_hold
from ..._inference.bayes_factors.odds import BayesFactor, show_ratio
from ..._inference.sensitivities import bayes_factor_sensitivity, sensitivity
from ..._inference.ties import exceeds
from ..._models.protocol import Model
from ..._reports.analysis.panels import criterion_panel, prior_panel
from ..._reports.blocks import Block, Table
from ..._reports.files import refuse_overwriting
from ..._reports.questions import preamble
from ...plot._grids import around, nulls_around, value_in_use, varied, width_name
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

_ROWS = 9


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
    question.check(given.data)
    require_order(question, given)
    variation = _variation(question.prior_for(given.data), vary, values)
    # Most of the time goes on compiling or loading kernels, which can overlap.
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(copy_context().run, require_design, question, given, threshold)
        first = pool.submit(_over_nulls, given.data, question, threshold, nulls)
        over_priors = variation and _over_priors(given.data, question, variation)
    asking.result()
    over_nulls = first.result()
    if not (over_nulls or over_priors):
        raise ValueError("there is no d for these data, and no parameter of a prior to vary")
    panels = [criterion_panel(given, question, threshold)] if over_nulls else []
    panels += [prior_panel(given, question, over_priors["parameter"])] if over_priors else []
    tables = {"sensitivity": over_nulls, "bayes_factor_sensitivity": over_priors}
    record = question.in_words(given.data, given.meaning()) | tables | {"notes": given.notes}
    blocks: list[Block] = [preamble(question, given)]
    blocks += [_of_nulls(model, over_nulls, threshold)] if given.data.has("loss") else []
    blocks += [_of_priors(over_priors)] if over_priors else []
    parts = blocks, record, _stacked(over_nulls, over_priors), panels, data["files"] or []
    emit(CommandReport("Sensitivity to the null and the prior", *parts), json, output, plot)


def _over_nulls(data: Model, question: Question, threshold: float, text: str | None) -> Any:
    if text is not None:
        nulls = parse_numbers("--nulls", text)
    elif data.has("loss") and all_hold(data.reference_requirements()):
        bounds = data.parameter.domain.bounds
        grid = _rounded(nulls_around(data, question.null, threshold, _ROWS), bounds)
        nulls = np.union1d(grid, [question.null] if question.point_null else [])
        # At an end of the parameter's range, d has no derivative.
        nulls = nulls[(nulls > bounds.low) & (nulls < bounds.high)]
    else:
        return None
    result = sensitivity(data, nulls)
    reject = exceeds(result.statistic, threshold) | data.rules_out(nulls)
    return {"null": nulls, **result.to_arrays(), "reject": reject}


def _rounded(grid: np.ndarray, bounds: Any) -> np.ndarray:
    """To a digit or two more than tells each point from its neighbours."""
    steps = 10 ** np.floor(np.log10(np.gradient(grid)) - 0.5)
    rounded = np.array([float(f"{x:.12g}") for x in np.round(grid / steps) * steps])
    return np.where((rounded > bounds.low) & (rounded < bounds.high), rounded, grid)


class _Variation(NamedTuple):
    """A parameter of the prior, the values that it is to take, and the priors that these make."""

    name: str
    values: np.ndarray
    priors: Any


def _variation(prior: Any, name: str | None, text: str | None) -> _Variation | None:
    name = name or width_name(prior) or next(iter(prior.quantities() if prior else ()), None)
    if name is None and text is not None:
        raise ValueError("--values is for a parameter of the prior, and there is none to vary")
    if name is None:
        return None
    used = value_in_use(prior, name)
    values = around(used, _ROWS) if text is None else parse_numbers("--values", text)
    return _Variation(name, values, varied(prior, name, values))


def _over_priors(data: Model, question: Question, variation: _Variation) -> Any:
    name, values, priors = variation
    asked = (data, question.null, question.alternative, priors)
    # In a concentration, a and b move together, each by its share of their sum.
    shares = (
        {x: getattr(priors, x) / values for x in "ab"} if name == "concentration" else {name: 1}
    )
    with ThreadPoolExecutor() as pool:
        slopes = list(pool.map(lambda to: bayes_factor_sensitivity(*asked, to=to), shares))
    gradient = sum(x.gradient * share for x, share in zip(slopes, shares.values(), strict=True))
    factor = BayesFactor(slopes[0].statistic, np.float64(0)).to_arrays()
    wanted = {key: factor[key] for key in ("log_bf10", "bf10", "favours", "evidence")}
    return {"parameter": name, "value": values, **wanted, "gradient": gradient}


def _of_nulls(model: type[Model], table: Any, threshold: float) -> Block:
    if table is None:
        return "There is no d for these data, so only the prior is varied."
    verdicts = [
        f"rejected at d > {threshold:g}"
        if exceeds(d, threshold)
        else "ruled out by the data" * int(reject)
        for d, reject in zip(table["statistic"], table["reject"], strict=True)
    ]
    columns = {"null": [f"{x:.10g}" for x in table["null"]], "d": table["statistic"]}
    columns |= {"gradient": table["gradient"], "curvature": table["curvature"], "": verdicts}
    title = f"d, with its derivatives in the null value of {model.parameter.symbol}"
    return Table(columns, [""], title)


def _of_priors(table: Any) -> Table:
    name, logs = table["parameter"], table["log_bf10"]
    verdicts = [
        "" if side == "neither" else f"{grade} for the {side}"
        for grade, side in zip(table["evidence"], table["favours"], strict=True)
    ]
    columns = {name: table["value"], "BF10": list(map(show_ratio, logs))}
    sides = "changes" if logs.min() < 0 < logs.max() else "does not change"
    return Table(
        columns | {"gradient": table["gradient"], "": verdicts},
        [""],
        f"BF10, with the derivative of its logarithm in the prior's {name}",
        f"Over these priors, the side that the Bayes factor favours {sides}.",
    )


def _stacked(over_nulls: Any, over_priors: Any) -> dict[str, list[Any]]:
    """Both tables in one, with a column that says what each row varies."""
    rows = []
    if over_nulls:
        parts = (over_nulls[key] for key in ("null", "statistic", "gradient"))
        rows += [("null", at, "d", *rest) for at, *rest in zip(*parts, strict=True)]
    if over_priors:
        parts = (over_priors[key] for key in ("value", "log_bf10", "gradient"))
        name = over_priors["parameter"]
        rows += [(name, at, "log_bf10", *rest) for at, *rest in zip(*parts, strict=True)]
    names = ("varied", "value", "result", "statistic", "gradient")
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


command = for_each_model(
    run,
    lambda model: data_options(model, by=False) + strata_options(model),
    offers=lambda model: model.has("default_prior") or model.has("loss"),
)
