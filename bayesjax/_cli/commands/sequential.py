"""`bayesjax sequential MODEL`: simulated designs, or the running evidence in a file."""

import inspect
from typing import Annotated, Any

import numpy as np

from ... import plot as pictures
from ..._analysis.lifetimes.generators import Lifetimes
from ..._design.sequential.boundaries import MOST_LOOKS
from ..._design.sequential.sequential import Sequential, sequential
from ..._models.protocol import Model
from ..._reports.blocks import Block, Fields, Table
from ..._reports.files import refuse_overwriting
from ..._reports.questions import (
    numeric_settings,
    planned_fields,
    planned_words,
    show_truth,
    truth_as_json,
)
from ..._tables.choices import Choices
from ..arguments import assumptions, lifetimes
from ..arguments.inputs import data_options, load_input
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
from ..arguments.parsing import parse_number, parse_numbers
from ..arguments.planning import (
    RULES,
    Allocation,
    DecisionRules,
    can_be_monitored,
    parse_one_truth,
    setting_options,
)
from ..arguments.subcommands import for_each_model, refuse_strays, stated
from ..outputs import CommandReport, emit
from ..runs import PARTIAL, Device, Draws, Dtype, Scheduler, Seed, exit_if_partial, run_simulation
from .running_evidence import Stopping, running_report, some_rows

_READING = {"files", *Choices.names(), *assumptions.OPTIONS}


def run(
    model: type[Model],
    truth: Annotated[
        str | None, of_study("VALUE|PRIOR", "With no FILE: the truth to simulate.")
    ] = None,
    looks: Annotated[
        str | None,
        of_study("FIRST:LAST:STEP|A,B,…", "The sizes to look at. In a FILE, every row."),
    ] = None,
    allocation: Allocation = 1,
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    rule: Annotated[
        str,
        of_hypotheses("NAME", f"One of {', '.join(r for r in RULES if r != 'bf01')}."),
    ] = "bf10",
    threshold: Annotated[
        float | None,
        of_hypotheses("NUMBER", "Stop for the alternative here. By default BF10 > 10."),
    ] = None,
    lower: Annotated[
        float | None,
        of_hypotheses("NUMBER", "Stop for the null here. For BF10, 1/threshold."),
    ] = None,
    draws: Draws = 100_000,
    seed: Seed = 0,
    dtype: Dtype = "float64",
    device: Device = None,
    scheduler: Scheduler = None,
    json: Json = False,
    output: Output = None,
    plot: Plot = None,
    **own: Any,
) -> None:
    """Follow the evidence as observations arrive, in the rows of a FILE or in simulated studies."""
    decision = DecisionRules.parse(model, (null, alternative, prior), rule, threshold)
    stopping = Stopping.of(decision.only(), lower)
    own = stated(own)
    sizes = None if looks is None else _parse_looks(looks)
    refuse_overwriting(own.get("files", []), output=output, plot=plot)
    if own.get("files"):
        strays = {"truth": truth, "allocation": None if allocation == 1 else allocation}
        refuse_strays(stated(strays) | own, _READING, "is for simulated studies, not for a FILE")
        report = running_report(decision.question, stopping, load_input(model, own), sizes)
        emit(report, json, output, plot)
        return
    if truth is None or sizes is None:
        raise ValueError("give a FILE, or --truth and --looks to simulate studies")
    raw = {name: own.pop(name) for name in lifetimes.OPTIONS if name in own}
    generator = Lifetimes(**raw) if raw else None
    settings = (*model.study.quantities(), "nuisance_prior")
    refuse_strays(own, settings, "is for a file, and none was given")
    value = parse_one_truth(truth, decision.question.null)
    design = {"truth": value, "looks": sizes, "lower": lower, "allocation": allocation}
    how = {"generator": generator, "draws": draws, "seed": seed, "dtype": dtype, "device": device}
    result = run_simulation(
        sequential, scheduler, model=model, rule=decision.only(), **design, **how, **own
    )
    fields, drawn = own | lifetimes.assumed_fields(generator), numeric_settings(own) | raw
    time_unit = lifetimes.time_unit(model, generator)
    about = {"truth": truth_as_json(value), "settings": drawn, "seed": seed, "time_unit": time_unit}
    preamble = planned_fields(decision.question, fields) + lifetimes.data_fields(raw, time_unit)
    preamble.append(("Truth", show_truth(model, value)))
    record = planned_words(decision.question, fields) | about | {"bounds": stopping.bounds}
    names = ("looks", "stopped_for_alternative", "stopped_for_null")
    caption = "Partial result" if result.partial else ""
    report = CommandReport(
        "Simulated sequential studies",
        _as_blocks(preamble, (generator or model.study).unit, stopping, result),
        record | _as_json(result),
        {name: getattr(result, name).tolist() for name in names},
        [lambda ax: pictures.sample_sizes(result, ax=ax).set_title(caption)],
    )
    emit(report, json, output, plot)
    exit_if_partial(result.partial)


def _parse_looks(text: str) -> np.ndarray:
    """In FIRST:LAST:STEP, there is a look at LAST even if the steps miss it."""
    if ":" not in text:
        return parse_numbers("--looks", text)
    parts = [parse_number("--looks", part) for part in text.split(":")]
    first, last, step = (*parts, 1)[:3]
    if len(parts) > 3 or not (step > 0 and 0 <= (last - first) / step < MOST_LOOKS):
        raise ValueError(
            f"--looks must be FIRST:LAST:STEP, rising in at most {MOST_LOOKS:,} looks,"
            f" but is {text!r}"
        )
    return np.append(np.arange(first, last - step * 1e-9, step), last)


def _as_json(result: Sequential) -> dict[str, object]:
    names = ("looks", "stopped_for_alternative", "stopped_for_null", "sample_sizes", "partial")
    return {"sequential": result.to_dict()} | {name: getattr(result, name) for name in names}


def _as_blocks(preamble: Fields, unit: str, stopping: Stopping, result: Sequential) -> list[Block]:
    looks = result.looks
    quartiles = " to ".join(f"{result.n_quantile(share):g}" for share in (0.25, 0.75))
    fields = [("Partial", PARTIAL)] * result.partial + preamble
    fields += [
        ("Looks", f"{len(looks):,}, from {looks[0]:g} to {looks[-1]:g} {unit}"),
        ("Stop", str(stopping)),
        ("Result", f"{result.replace(partial=False)} The middle half end at {quartiles}."),
    ]
    rows = some_rows(len(looks))
    stopped = np.cumsum([result.stopped_for_alternative, result.stopped_for_null], 1) / result.draws
    shares = [*stopped, np.maximum(1 - stopped.sum(0), 0)]
    names = ("for the alternative", "for the null", "undecided")
    columns = {k: [f"{x:.4f}" for x in each[rows]] for k, each in zip(names, shares, strict=True)}
    title = "The share of studies that have stopped by each look"
    return [fields, Table({"n": looks[rows].tolist()} | columns, title=title)]


def _options(model: type[Model]) -> list[inspect.Parameter]:
    reading = data_options(model, by=False)
    drawing = setting_options(model) + lifetimes.lifetime_options(model, without=("censor_count",))
    return [each for each in reading if each.name in _READING] + drawing


command = for_each_model(run, _options, offers=can_be_monitored)
