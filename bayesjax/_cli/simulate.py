"""`bayesjax simulate MODEL`."""

import dataclasses
import inspect
import math
from typing import Annotated, Any

import numpy as np

from .._design.plans import has_two_groups
from .._design.power import power
from .._design.rates import Simulation
from .._design.simulation import simulate
from .._design.truths import is_prior
from .._lifetimes.generators import LAWS, Lifetimes, has_lifetimes
from .._models.protocol import Model
from .commands import for_each_model, given, option
from .options import HYPOTHESES, Alternative, Json, Null, Output, PriorText
from .output import print_fields, print_json, print_table, say, write_csv
from .parsing import parse_numbers
from .planning import (
    RULES,
    STUDY,
    Judging,
    can_be_planned,
    parse_truth,
    setting_options,
    show_truth,
    text_option,
)
from .runs import PARTIAL, Device, Draws, Dtype, Scheduler, Seed, carry_out, finish

_THRESHOLDS = dict.fromkeys(RULES, (3, 10, 30, 100)) | {
    "brc": (1, 2, 2.42, 3, 4, 5, 6, 7, 9),  # those of Kang, Kim and Lee's tables
    "p": (0.05, 0.01, 0.005, 0.001),
}
_LIFETIMES = {
    "law": (str, f"The true law: {', '.join(LAWS)}."),
    "shape": (float, "The Weibull or gamma shape, or a lognormal's standard deviation in logs."),
    "censor_time": (float, "The test stops at this time. For a ratio, group 1's mean life is 1."),
    "censor_count": (int, "Each group's test stops at this many failures."),
    "censor_rate": (float, "Units drop out at random, at this rate."),
}
_Rules = Annotated[
    str | None,
    text_option(
        "NAME[:THRESHOLD],…",
        f"Any of {', '.join(RULES)}, judged on the same draws. By default brc, if it applies.",
        HYPOTHESES,
    ),
]


@dataclasses.dataclass(frozen=True)
class _Findings:
    """The arrays have axes for the truth, the sizes and the rules' thresholds."""

    truths: list[Any]
    sizes: dict[str, np.ndarray]
    result: Simulation
    exact: np.ndarray
    notes: list[str]


def run(
    model: type[Model],
    n: Annotated[str, text_option("A,B,…", "The sample sizes, for each group.")],
    truth: Annotated[
        str | None, text_option("A,B,…|PRIOR", "True values, or a prior. By default, the null.")
    ] = None,
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    rule: _Rules = None,
    threshold: Annotated[
        str | None, text_option("A,B,…", "The thresholds of a single rule.", HYPOTHESES)
    ] = None,
    draws: Draws = 1_000_000,
    seed: Seed = 0,
    dtype: Dtype = "float64",
    device: Device = None,
    scheduler: Scheduler = None,
    json: Json = False,
    output: Output = None,
    **own: Any,
) -> None:
    """Simulate how often a rule fires, beside the exact rates."""
    thresholds = None if threshold is None else parse_numbers("--threshold", threshold)
    judging = Judging.parse(model, (null, alternative, prior), rule, thresholds, _THRESHOLDS)
    truths, settings = parse_truth(truth, judging.question.null), given(own)
    sizes = _sizes(n, settings.pop("n2", None))
    raw = {name: settings.pop(name) for name in _LIFETIMES if name in settings}
    grid = {"truth": truths if is_prior(truths) else truths[:, None], **settings}
    grid |= {name: each[None] for name, each in sizes.items()}
    result = carry_out(
        simulate,
        scheduler,
        model=model,
        rule=judging.rules if len(judging.rules) > 1 else _with_a_list(judging.only()),
        generator=Lifetimes(**raw) if raw else None,
        **{"draws": draws, "seed": seed, "dtype": dtype, "device": device, **grid},
    )
    exact, notes = np.full(result.count.shape, np.nan), []
    if raw:
        notes.append("These lifetimes are drawn one by one, so n counts units, not failures.")
    elif not result.partial:
        exact, notes = _exact(model, judging, grid, exact)
    found = _Findings([truths] if is_prior(truths) else list(truths), sizes, result, exact, notes)
    about = {
        "draws": int(draws),
        "seed": seed,
        "partial": result.partial,
        "settings": settings | raw,
    }
    if output:
        write_csv(output, _columns(found))
    if json:
        print_json(judging.in_words() | about | _as_json(found))
    else:
        _print(model, judging, found, about)
    finish(result.partial)


def _sizes(n: str, n2: str | None) -> dict[str, np.ndarray]:
    first = parse_numbers("--n", n)
    if n2 is None:
        return {"n": first}
    second = parse_numbers("--n2", n2)
    if len({len(first), len(second)} - {1}) > 1:
        raise ValueError(f"--n2 must list one size or {len(first)}, as --n does")
    return dict(zip(("n", "n2"), np.broadcast_arrays(first, second), strict=True))


def _with_a_list(rule: Any) -> Any:
    return rule.with_threshold(np.atleast_1d(rule.thresholds))


def _exact(
    model: type[Model], judging: Judging, grid: dict[str, Any], missing: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """The simulation stands without the exact rates, so nothing here may lose it."""
    try:
        parts = [power(model, _with_a_list(rule), **grid) for rule in judging.rules]
    except ValueError as error:
        return missing, [f"There are no exact rates: {error}."]
    except KeyboardInterrupt:
        return missing, ["The exact rates were interrupted."]
    return np.concatenate(parts, axis=-1), []


def _columns(found: _Findings) -> dict[str, list[Any]]:
    """One row for each truth, size and threshold."""
    truths = np.array([str(each) if is_prior(each) else each for each in found.truths])
    columns: dict[str, Any] = {
        "truth": truths[:, None, None],
        **{name: each[:, None] for name, each in found.sizes.items()},
        "rule": np.array(found.result.labels),
        **found.result.to_arrays(),
        "exact": found.exact,
        "partial": found.result.partial,
    }
    shape = found.exact.shape
    return {name: np.broadcast_to(each, shape).ravel().tolist() for name, each in columns.items()}


def _as_json(found: _Findings) -> dict[str, Any]:
    columns, result = _columns(found), found.result
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if result.together is not None:
        counts = result.disagreements.reshape(len(rows), -1).tolist()
        for row, others in zip(rows, counts, strict=True):
            row["disagreements"] = dict(zip(result.labels, others, strict=True))
    return {"rates": rows, "notes": found.notes}


def _print(model: type[Model], judging: Judging, found: _Findings, about: dict[str, Any]) -> None:
    result = found.result
    fields = [("Partial", PARTIAL)] * result.partial + judging.preamble()
    if about["settings"]:
        pairs = (f"{name.replace('_', ' ')} {value}" for name, value in about["settings"].items())
        fields.append(("Data", ", ".join(pairs)))
    least, most = np.min(result.draws), np.max(result.draws)
    count = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    fields.append(("Draws", f"{count} data sets for each truth and size, seed {about['seed']}"))
    notes = list(found.notes)
    if result.undefined.any():
        notes.append("A data set with no statistic is among the draws, and counts as not firing.")
    print_fields(fields + [("Note", note) for note in notes])
    # Down to the second digit of the largest standard error.
    decimals = max(math.ceil(math.log10(most) / 2) + 2, 3)
    for index, truth in enumerate(found.truths):
        at_null = not is_prior(truth) and judging.question.null == truth
        errors = " (type I error)" if at_null and "bf01" not in judging.names else ""
        say(f"\nHow often each rule fires when {show_truth(model, truth)}{errors}")
        _print_rates(found, index, decimals)
        if result.together is not None:
            say("\nData sets on which two rules disagree")
            _print_disagreements(found, index)


def _print_rates(found: _Findings, index: int, decimals: int) -> None:
    result = found.result
    lines = {"simulated": result.rate, "std. error": result.stderr}
    if not np.isnan(found.exact).all():
        lines["exact"] = found.exact
    cells = {name: np.char.mod(f"%.{decimals}f", each[index]) for name, each in lines.items()}
    if result.undefined.any():
        cells["no statistic"] = result.undefined[index].astype(str)
    _print_blocks(found, cells)


def _print_disagreements(found: _Findings, index: int) -> None:
    counts = np.moveaxis(found.result.disagreements[index], 1, 0).astype(str)
    _print_blocks(found, dict(zip(found.result.labels, counts, strict=True)))


def _print_blocks(found: _Findings, lines: dict[str, np.ndarray]) -> None:
    """For each size, a row for each of `lines`, and a column for each rule and threshold."""
    gap = [""] * (len(lines) - 1)
    sizes = {name: [x for n in each for x in (n, *gap)] for name, each in found.sizes.items()}
    cells = np.stack(list(lines.values()), axis=1).reshape(-1, len(found.result.labels))
    rules = dict(zip(found.result.labels, cells.T.tolist(), strict=True))
    print_table(sizes | {"": list(lines) * len(found.sizes["n"])} | rules, words=[""])


def _options(model: type[Model]) -> list[inspect.Parameter]:
    options = setting_options(model)
    if has_two_groups(model):
        text = "The sizes of group 2, if they differ."
        options.append(option("n2", str | None, text, metavar="A,B,…", rich_help_panel=STUDY))
    if has_lifetimes(model):
        options += [
            option(name, kind | None, text, rich_help_panel="Raw lifetimes (n then counts units)")
            for name, (kind, text) in _LIFETIMES.items()
        ]
    return options


command = for_each_model(run, _options, offers=can_be_planned)
