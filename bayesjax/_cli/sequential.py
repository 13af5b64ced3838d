"""`bayesjax sequential MODEL`: simulated designs, or the running evidence in a file."""

import dataclasses
import inspect
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from .. import plot as pictures
from .._design.boundaries import MOST_LOOKS, boundaries
from .._design.rules import Rule
from .._design.running import RunningEvidence, follow
from .._design.sequential import Sequential, sequential
from .._design.truths import is_prior
from .._models.protocol import Model
from .._numerics.precision import apply
from .._tables.choices import Choices, flag
from .._tables.forms import build, form_of
from .commands import for_each_model, given
from .inputs import Input, data_options, obtain
from .options import HYPOTHESES, Alternative, Json, Null, Plot, PriorText
from .output import plot_file, print_fields, print_json, print_table, refuse_overwriting, say
from .parsing import parse_number, parse_numbers
from .planning import (
    RULES,
    Allocation,
    Judging,
    can_be_planned,
    parse_one_truth,
    setting_options,
    show_truth,
    text_option,
)
from .reports import preamble
from .runs import PARTIAL, Device, Draws, Dtype, Scheduler, Seed, carry_out, finish

_TABLE_ROWS = 12
_READING = {"files", *(field.name for field in dataclasses.fields(Choices))}
# With these, a file's first rows are not the study as it stood at the time.
_NOT_IN_ORDER = ("by", "frequency", "shifted")


def run(
    model: type[Model],
    truth: Annotated[
        str | None, text_option("VALUE|PRIOR", "With no FILE: the truth to simulate.")
    ] = None,
    looks: Annotated[
        str | None,
        text_option("FIRST:LAST:STEP|A,B,…", "The sizes to look at. In a FILE, every row."),
    ] = None,
    allocation: Allocation = 1,
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    rule: Annotated[
        str,
        text_option("NAME", f"One of {', '.join(r for r in RULES if r != 'bf01')}.", HYPOTHESES),
    ] = "bf10",
    threshold: Annotated[
        float | None,
        text_option("NUMBER", "Stop for the alternative here. By default BF10 > 10.", HYPOTHESES),
    ] = None,
    lower: Annotated[
        float | None,
        text_option("NUMBER", "Stop for the null here. For BF10, 1/threshold.", HYPOTHESES),
    ] = None,
    draws: Draws = 100_000,
    seed: Seed = 0,
    dtype: Dtype = "float64",
    device: Device = None,
    scheduler: Scheduler = None,
    json: Json = False,
    plot: Plot = None,
    **own: Any,
) -> None:
    """Follow the evidence as observations arrive, in the rows of a FILE or in simulated studies."""
    judging = Judging.parse(model, (null, alternative, prior), rule, threshold)
    bounds = _bounds(judging.only(), lower)
    own = {name: value for name, value in given(own).items() if value is not False}
    sizes = None if looks is None else _parse_looks(looks)
    if own.get("files"):
        strays = {"truth": truth, "allocation": None if allocation == 1 else allocation}
        _refuse(given(strays) | own, _READING, "is for simulated studies, not for a FILE")
        refuse_overwriting(own["files"], plot=plot)
        _follow_file(judging, obtain(model, own), sizes, lower, bounds, json, plot)
        return
    if truth is None or sizes is None:
        raise ValueError("give a FILE, or --truth and --looks to simulate studies")
    _refuse(own, model.study.quantities(), "is for a file, and none was given")
    value = parse_one_truth(truth, judging.question.null)
    design = {"truth": value, "looks": sizes, "lower": lower, "allocation": allocation}
    where = {"draws": draws, "seed": seed, "dtype": dtype, "device": device}
    result = carry_out(
        sequential, scheduler, model=model, rule=judging.only(), **design, **where, **own
    )
    if plot:
        with plot_file(plot) as (ax,):
            pictures.sample_sizes(result, ax=ax).set_title("Partial result" * result.partial)
    if json:
        about = {"truth": str(value) if is_prior(value) else value, "settings": own, "seed": seed}
        print_json(judging.in_words() | about | {"bounds": bounds} | _as_json(result))
    else:
        _print_studies(judging, value, bounds, result)
    finish(result.partial)


def _refuse(options: dict[str, Any], allowed: Any, why: str) -> None:
    if strays := [name for name in options if name not in allowed]:
        raise ValueError(f"{flag(strays[0])} {why}")


def _parse_looks(text: str) -> np.ndarray:
    """In FIRST:LAST:STEP, there is a look at LAST even if the steps miss it."""
    if ":" not in text:
        return parse_numbers("--looks", text)
    first, last, step, *more = [parse_number("--looks", part) for part in text.split(":")] + [1]
    if len(more) > 1 or not (step > 0 and 0 <= (last - first) / step < MOST_LOOKS):
        raise ValueError(
            f"--looks must be FIRST:LAST:STEP, rising in at most {MOST_LOOKS:,} looks,"
            f" but is {text!r}"
        )
    return np.append(np.arange(first, last - step * 1e-9, step), last)


def _bounds(rule: Rule, lower: float | None) -> dict[str, str | None]:
    """When a study stops for each side, in words."""
    bottom = boundaries(rule, lower)[1]
    words = rule.describe(float(f"{apply(rule.threshold_at, bottom):.4g}"))
    opposite = words.translate(str.maketrans("<>", "><"))
    return {"alternative": rule.labels[0], "null": opposite if math.isfinite(bottom) else None}


def _stopping(bounds: dict[str, str | None]) -> tuple[str, str]:
    return "Stop", ", and ".join(f"for the {side} at {x}" for side, x in given(bounds).items())


def _as_json(result: Sequential) -> dict[str, Any]:
    names = ("looks", "stopped_for_alternative", "stopped_for_null", "sample_sizes", "partial")
    return {"sequential": result.to_dict()} | {name: getattr(result, name) for name in names}


def _print_studies(judging: Judging, truth: Any, bounds: Any, result: Sequential) -> None:
    model, looks = judging.question.model, result.looks
    quartiles = " to ".join(f"{result.n_quantile(share):g}" for share in (0.25, 0.75))
    fields = [("Partial", PARTIAL)] * result.partial + judging.preamble()
    fields += [
        ("Truth", show_truth(model, truth)),
        ("Looks", f"{len(looks):,}, from {looks[0]:g} to {looks[-1]:g} {model.study.unit}"),
        _stopping(bounds),
        ("Result", f"{result.replace(partial=False)} The middle half end at {quartiles}."),
    ]
    print_fields(fields)
    say("\nThe share of studies that have stopped by each look")
    rows = _some(len(looks))
    stopped = np.cumsum([result.stopped_for_alternative, result.stopped_for_null], 1) / result.draws
    shares = [*stopped, np.maximum(1 - stopped.sum(0), 0)]
    names = ("for the alternative", "for the null", "undecided")
    columns = {k: [f"{x:.4f}" for x in each[rows]] for k, each in zip(names, shares, strict=True)}
    print_table({"n": looks[rows].tolist()} | columns)


def _some(count: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, _TABLE_ROWS).round().astype(int))


def _follow_file(
    judging: Judging,
    data: Input,
    looks: Any,
    lower: Any,
    bounds: Any,
    json: bool,
    plot: Path | None,
) -> None:
    question = judging.question
    if len(data.groups) > 1:
        # The order of the groups matters to every rule as it does to the plain Bayes factor.
        dataclasses.replace(question, method="prior").check(data)
    result, counts = _running(judging, data, looks, lower)
    if plot:
        with plot_file(plot) as (ax,):
            pictures.running_evidence(result, ax=ax).set_xlabel(f"{counts} so far")
    if json:
        words = judging.in_words() | {"parameter": question.in_words(data)["parameter"]}
        crossing = {"first_crossing": result.first_crossing, "favours": result.favours}
        running = result.to_dict() | {"score_name": result.score_name, "counts": counts} | crossing
        print_json(words | {"bounds": bounds, "running_evidence": running, "notes": data.notes})
        return
    fields = [
        each for each in preamble(data, question) if each[0] != "Prior" or question.uses_prior
    ]
    print_fields(
        [*fields, ("n", f"counts the {counts}"), _stopping(bounds), ("Result", str(result))]
    )
    crossed = result.looks == result.first_crossing
    rows = np.union1d(_some(len(crossed)), np.flatnonzero(crossed))
    marks = ["first crossing" * each for each in crossed[rows].tolist()]
    columns = {"n": result.looks[rows].tolist(), result.score_name: result.score[rows].tolist()}
    # The thresholds are on the scale of BF10, d or p, whose name starts the rule's label.
    rule = judging.only()
    with np.errstate(over="ignore"):
        columns[rule.labels[0].rsplit(" ", 2)[0]] = apply(rule.threshold_at, result.score[rows])
    say()
    print_table(columns | {"": marks}, words=[""])


def _running(judging: Judging, data: Input, looks: Any, lower: Any) -> tuple[RunningEvidence, str]:
    """The evidence after each row, and what its n counts."""
    model, reading = judging.question.model, data.reading
    assert reading is not None
    rows = reading.observations
    arrival, counts = np.arange(len(rows.value)), "rows"
    if rows.partner is not None:
        counts = "pairs, in the order of their labels" if "pair" in reading.columns else "pairs"
    elif rows.shape[1] > 1 and "group" not in reading.columns:
        # Columns or files side by side advance together.
        arrival, counts = arrival - np.searchsorted(rows.cell, rows.cell), "rows of each group"

    def summary(n: int) -> Model:
        first: Any = {k: x[arrival < n] for k, x in vars(rows).items() if isinstance(x, np.ndarray)}
        so_far = dataclasses.replace(rows, **first)
        if not so_far.total().all():
            raise ValueError("a group has no rows yet")
        with np.errstate(all="ignore"):
            summaries = form_of(model).summarise(so_far)
        return build(model, {name: each[0] for name, each in summaries.items()}, data.choices)

    return follow(model, judging.only(), summary, int(arrival.max()) + 1, looks, lower), counts


def _options(model: type[Model]) -> list[inspect.Parameter]:
    reading = data_options(model, without=_NOT_IN_ORDER)
    return [each for each in reading if each.name in _READING] + setting_options(model)


command = for_each_model(run, _options, offers=can_be_planned)
