"""Data that are typed as options."""

import re
from collections.abc import Mapping

import numpy as np

from ...._models.protocol import Model
from ...._numerics.types import Real
from ...._tables.choices import Choices, as_list, flag
from ...._tables.forms import Form
from ..parsing import parse_number, parse_numbers
from ..subcommands import refuse_strays
from .given import Input, Options, Summaries
from .options import axes_of, own_settings, published

NO_FILE = "is for a file, and none was given"


def from_summaries(model: type[Model], options: Options) -> Input:
    axes, usual = axes_of(model), published(model)
    names = options.pop("groups", None)
    settings = {name: options.pop(name) for name in own_settings(model) if name in options}
    if "mu" in options and model.has("raw_data") and Form.of(model).takes("mu"):
        settings["mu"] = options.pop("mu")
    refuse_strays(options, (*axes, *usual), NO_FILE)
    numbers = {
        name: _parse(flag(name), str(options[name]), axes.get(name, 0))
        for name in (*usual, *axes)
        if name in options
    }
    if any(np.size(each) > 1 for each in numbers.values()):  # One number may serve every group.
        numbers = {k: np.ravel(x)[0] if np.size(x) == 1 else x for k, x in numbers.items()}
    if usual and numbers.keys() == set(usual):
        data = model.from_summaries(**numbers, **settings)  # type: ignore[attr-defined]
    elif numbers.keys() == set(axes):
        data = model(**numbers, **settings)
    else:
        ways = (" ".join(map(flag, each)) for each in (axes, usual) if each)
        found = f", but got {' '.join(map(flag, numbers))}" if numbers else ""
        raise ValueError(f"give a FILE, or exactly {', or '.join(ways)}{found}")
    choices = Choices(mu=settings.get("mu"), groups=names, settings=settings)
    return described(data, numbers, choices)


def described(data: Model, numbers: Mapping[str, Real], choices: Choices) -> Input:
    """Data with no rows behind them. `numbers` are those to show for each group."""
    summaries: Summaries
    if data.has("group_statistics"):
        summaries = {name: np.atleast_2d(x) for name, x in data.group_statistics().items()}
        count = next(iter(summaries.values())).shape[1]
    elif data.has("raw_data"):
        summaries, count = _by_group(numbers), min(Form.of(type(data)).groups)
    else:
        summaries, count = {}, 0
    names = as_list(choices.groups) or [f"group {index + 1}" for index in range(count)]
    if len(names) != count:
        raise ValueError(f"--groups must name {count} for these data, but names {len(names)}")
    if count == 2 and data.has("raw_data") and data.raw_data.paired and not choices.groups:
        names = ["x", "y"]
    return Input(data, names, summaries, choices, notes=data.assumptions())


def _parse(name: str, text: str, axes: int) -> Real:
    if axes < 2:
        return parse_numbers(name, text) if axes else parse_number(name, text)
    rows = [parse_numbers(name, row) for row in re.split("[/;]", text)]
    if len(set(map(len, rows))) > 1:
        raise ValueError(f"{name} must have rows of one length, such as 1,2/3,4, but is {text!r}")
    return np.array(rows)


def _by_group(numbers: Mapping[str, Real]) -> Summaries:
    """events1 and events2 become the two columns of events."""
    stems: dict[str, list[Real]] = {name.rstrip("12"): [] for name in numbers}
    columns = dict(zip(numbers, np.broadcast_arrays(*numbers.values()), strict=True))
    for name in sorted(numbers):
        stems[name.rstrip("12")].append(columns[name])
    return {stem: np.column_stack(values) for stem, values in stems.items()}
