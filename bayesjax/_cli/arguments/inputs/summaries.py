"""Data that are typed as options."""

import re
from typing import Any

import numpy as np

from ...._analysis.findings.inputs import Input
from ...._models.protocol import Model
from ...._numerics.types import Real
from ...._reports.inputs import from_summaries
from ...._tables.choices import as_list
from ...._tables.forms import Form
from ...._wording import flag
from ..parsing import parse_number, parse_numbers
from ..subcommands import refuse_strays
from .options import own_settings, published

#: The options that the user gave, by name.
Options = dict[str, Any]

NO_FILE = "is for a file, and none was given"


def from_options(model: type[Model], options: Options) -> Input:
    axes, usual = model.axes(), published(model)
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
    return from_summaries(data, as_list(names), numbers, settings)


def _parse(name: str, text: str, axes: int) -> Real:
    if axes < 2:
        return parse_numbers(name, text) if axes else parse_number(name, text)
    rows = [parse_numbers(name, row) for row in re.split("[/;]", text)]
    if len(set(map(len, rows))) > 1:
        raise ValueError(f"{name} must have rows of one length, such as 1,2/3,4, but is {text!r}")
    return np.array(rows)
