"""`bayesjax simulate MODEL`."""

import inspect
from typing import Annotated, Any

import numpy as np

from ..._analysis.findings.assumptions import assumptions_in_words
from ..._analysis.lifetimes.generators import Lifetimes
from ..._design.exact.power import power
from ..._design.plans import has_two_groups
from ..._design.rules import Rule
from ..._design.simulation.simulate import simulate
from ..._models.protocol import Model
from ..._reports.questions import numeric_settings, planned_fields, planned_words
from ..._wording import flag
from ...priors import Prior
from ..arguments import lifetimes
from ..arguments.options import (
    STUDY,
    Alternative,
    Json,
    Null,
    Output,
    PriorText,
    of_hypotheses,
    of_study,
)
from ..arguments.parsing import parse_numbers
from ..arguments.planning import (
    RULES,
    DecisionRules,
    can_be_planned,
    parse_truth,
    setting_options,
)
from ..arguments.subcommands import for_each_model, option, stated
from ..outputs import CommandReport, emit
from ..runs import Device, Draws, Dtype, Scheduler, Seed, exit_if_partial, run_simulation
from .rate_tables import Rates, as_blocks, as_columns, as_json

_THRESHOLDS = dict.fromkeys(RULES, (3, 10, 30, 100)) | {
    "brc": (1, 2, 2.42, 3, 4, 5, 6, 7, 9),  # those of Kang, Kim and Lee's tables
    "p": (0.05, 0.01, 0.005, 0.001),
}
# Given as lists, these are crossed with the sizes.
_AXES = ("shape", "censor_time")
_Rules = Annotated[
    str | None,
    of_hypotheses(
        "NAME[:THRESHOLD],…",
        f"Any of {', '.join(RULES)}, judged on the same draws. By default brc, if it applies.",
    ),
]


def run(
    model: type[Model],
    n: Annotated[str, of_study("A,B,…", "The sample sizes, for each group.")],
    truth: Annotated[
        str | None, of_study("A,B,…|PRIOR", "True values, or a prior. By default, the null.")
    ] = None,
    null: Null = None,
    alternative: Alternative = None,
    prior: PriorText = None,
    rule: _Rules = None,
    threshold: Annotated[
        str | None, of_hypotheses("A,B,…", "The thresholds of a single rule.")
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
    decision = DecisionRules.parse(model, (null, alternative, prior), rule, thresholds, _THRESHOLDS)
    truths, settings = parse_truth(truth, decision.question.null), stated(own)
    sizes = _sizes(n, settings.pop("n2", None))
    raw = {name: settings.pop(name) for name in lifetimes.OPTIONS if name in settings}
    for name in (name for name in _AXES if name in raw):
        values = parse_numbers(flag(name), raw[name])
        raw[name] = values.tolist() if len(values) > 1 else float(values[0])
        sizes = _crossed(sizes, name, values) if len(values) > 1 else sizes
    crossed: dict[str, Any] = {name: sizes[name] for name in _AXES if name in sizes}
    generator = Lifetimes(**raw | crossed) if raw else None
    grid = {"truth": truths if isinstance(truths, Prior) else truths[:, None], **settings}
    grid |= {name: each[None] for name, each in sizes.items() if name not in _AXES}
    rules = decision.rules if len(decision.rules) > 1 else _with_a_list(decision.only())
    result = run_simulation(
        simulate,
        scheduler,
        model=model,
        rule=rules,
        generator=generator,
        **{"draws": draws, "seed": seed, "dtype": dtype, "device": device, **grid},
    )
    exact, notes = np.full(result.count.shape, np.nan), []
    if raw:
        notes.append("These lifetimes are drawn one by one, so n counts units, not failures.")
    elif not result.partial:
        exact, notes = _exact(model, rules, grid, exact)
    fields = settings | lifetimes.assumed_fields(generator)
    if "fixed_time" in fields:
        notes.append("A data set that ran to the end or stopped at a failure has fixed failures.")
    found = Rates(
        [truths] if isinstance(truths, Prior) else list(truths), sizes, result, exact, notes
    )
    about = {
        "draws": int(draws),
        "seed": seed,
        "partial": result.partial,
        "settings": numeric_settings(settings) | raw,
        "time_unit": lifetimes.time_unit(model, generator),
    }
    assumed = assumptions_in_words(model.unchecked(**fields))
    report = CommandReport(
        "Simulated rates",
        as_blocks(decision, planned_fields(decision.question, fields), found, about),
        planned_words(decision.question, fields) | about | as_json(found),
        as_columns(found) | {name: [text] * exact.size for name, text in assumed.items()},
    )
    emit(report, json, output)
    exit_if_partial(result.partial)


def _sizes(n: str, n2: str | None) -> dict[str, np.ndarray]:
    first = parse_numbers("--n", n)
    if n2 is None:
        return {"n": first}
    second = parse_numbers("--n2", n2)
    if len({len(first), len(second)} - {1}) > 1:
        raise ValueError(f"--n2 must list one size or {len(first)}, as --n does")
    return dict(zip(("n", "n2"), np.broadcast_arrays(first, second), strict=True))


def _crossed(rows: dict[str, np.ndarray], name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Each row once for each of the values."""
    repeated = {key: np.repeat(each, len(values)) for key, each in rows.items()}
    return repeated | {name: np.tile(values, len(rows["n"]))}


def _with_a_list(rule: Rule) -> Rule:
    """Even one threshold gets an axis in the result, which the tables count on."""
    return rule.with_threshold(np.atleast_1d(rule.thresholds))


def _exact(
    model: type[Model], rules: Rule | list[Rule], grid: dict[str, Any], missing: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """The simulation stands without the exact rates, so nothing here may lose it."""
    try:
        return power(model, rules, **grid), []
    except ValueError as error:
        return missing, [f"There are no exact rates: {error}."]
    except KeyboardInterrupt:
        return missing, ["The exact rates were interrupted."]


def _options(model: type[Model]) -> list[inspect.Parameter]:
    options = setting_options(model)
    if has_two_groups(model):
        text = "The sizes of group 2, if they differ."
        options.append(option("n2", str | None, text, metavar="A,B,…", rich_help_panel=STUDY))
    return options + lifetimes.lifetime_options(model, lists=_AXES)


command = for_each_model(run, _options, offers=can_be_planned)
