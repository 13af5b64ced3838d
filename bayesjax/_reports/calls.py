"""Write an analysis out as the command or the Python that makes it."""

import csv
import dataclasses
import io
import math
import numbers
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import SupportsFloat, cast

import numpy as np

from .._analysis.findings.inputs import Input
from .._analysis.findings.questions import Settings
from .._analysis.findings.records import Findings
from .._engine.records import Record
from .._hypotheses import Interval
from .._models.raw.columns import suffixes
from .._tables.forms import PARTICULAR_OPTIONS, Form
from .._wording import flag, in_python, kebab
from ..priors import Prior

Options = dict[str, object]

# A longer list stands in a call as a name.
_MOST_NUMBERS = 200


def follow_up_call(main: Findings, further: Findings) -> str:
    """The call of an analysis that `main` went on to."""
    source, given = main.given.unpooled, further.given.unpooled
    options = dict(source.options)
    if main.given.strata and not further.given.strata:
        # Rows of summaries need no column to name them.
        unnamed = source.by == "row" and not source.rows
        options |= {"strata": None, "by": None if unnamed else source.by}
    if type(given.data) is not type(source.data):
        options = _for_another_model(source, given)
    if len(given.labels) < len(source.labels) or "groups" in source.options:
        options["groups"] = given.labels
    if "files" not in options and given.levels:
        return _python(further, _literal("data", further.given.data), options.get("groups"))
    picked = "files" in options and source.picked is not None
    return call(further, options) + (f"[{source.picked!r}]" if picked else "")


def _for_another_model(source: Input, given: Input) -> Options:
    """The options with which the model of `given` gets the data of `source`."""
    particular = {*PARTICULAR_OPTIONS, *Form.of(type(source.data)).own_columns}
    particular |= {"fixed_time", "fixed_failures", "nuisance_prior"}
    lost = {name for name in particular if not Form.of(type(given.data)).takes(name)}
    options = {name: x for name, x in source.options.items() if name not in lost}
    rereadable = source.rows and source.options.get("totals") != "running"
    if "files" not in options or not (rereadable or source.levels):
        return _numbers(given) | dict(given.settings)
    if source.rows and not rereadable:
        # No call reads running totals for this model. It had better be refused than misread them.
        options["totals"] = "running"
    if source.reading and source.rows and lost & source.reading.columns.keys():
        # Beside a column that is now unused, the values could not be guessed.
        columns = {role: x for role, x in source.reading.columns.items() if role not in lost}
        options = {role: x if len(x) > 1 else x[0] for role, x in columns.items()} | options
    return options | dict(given.settings)


def _numbers(given: Input) -> Options:
    """The data themselves: the observations if the model keeps those, or else their summaries."""
    raw = bool(given.data.observation_columns())
    groups = [each.columns for each in given.rows] if raw else given.statistics
    return {
        name + suffix: values if raw else np.squeeze(values)[()]
        for suffix, group in zip(suffixes(len(groups)), groups, strict=True)
        for name, values in group.items()
        if not name.startswith("_")
    }


def call(findings: Findings, options: Options) -> str:
    """`options` say where the data are and how to read them, or are the data."""
    given, model = findings.given, type(findings.given.unpooled.data)
    options = {name: x for name, x in options.items() if x is not None}
    files = cast(list[Path | None], options.pop("files", []))
    if not in_python.get():
        words = ["bayesjax", "test", kebab(model.__name__), *map(str, files)]
        for name, value in (options | _asked(findings)).items():
            if value is not False:
                words += [flag(name)] if value is True else [flag(name), _typed(value)]
        return shlex.join(words)
    if files:
        ends = suffixes(len(files))
        sources = [repr(str(x)) if x else f"frame{end}" for x, end in zip(files, ends, strict=True)]
        if given.groups_by_level:
            return _python(findings, python_call("bj.correlation_matrix", *sources, **options))
        return _python(findings, python_call("bj.read", class_name(model), *sources, **options))
    groups = options.pop("groups", None)
    if given.levels or given.strata:
        data = "data"  # Written out, it would lose its labels.
    elif not options:
        data = _literal("data", given.data)
    elif model.observation_columns():
        data = python_call(f"{class_name(model)}.from_samples", **options)
    else:
        build = ".from_summaries" * hasattr(model, "from_summaries")
        data = python_call(class_name(model) + build, **options)
    return _python(findings, data, groups)


def _asked(findings: Findings) -> Options:
    """The question and the settings, where they are not the usual ones."""
    question, model = findings.question, findings.question.model
    asked: Options = {"null": None if question.of_no_effect else question.null}
    asked |= {"alternative": question.alternative, "prior": question.prior}
    asked["method"] = None if question.method == "prior" else question.method
    usual = vars(Settings())
    asked |= {name: x for name, x in vars(findings.settings).items() if x != usual[name]}
    if not (model.life_law or model.remedies):
        asked["full"] = None  # It would change nothing, and the command does not offer it.
    return {name: x for name, x in asked.items() if x is not None}


def _python(findings: Findings, data: str, groups: object = None) -> str:
    return python_call("bj.analyse", data, groups=groups, **_asked(findings))


def class_name(kind: type) -> str:
    """As a program names it after `import bayesjax as bj`."""
    if not kind.__module__.startswith("bayesjax."):
        return kind.__name__
    return f"bj.{'priors.' * issubclass(kind, Prior)}{kind.__name__}"


def python_call(function: str, /, *written: str, **named: object) -> str:
    keywords = (f"{name}={_literal(name, x)}" for name, x in named.items() if x is not None)
    return f"{function}({', '.join([*written, *keywords])})"


def _fields(record: Record) -> Mapping[str, object]:
    return {each.name: getattr(record, each.name) for each in dataclasses.fields(record)}


def _literal(name: str, value: object) -> str:
    """What cannot be written out, such as a function, stands as the argument's name."""
    if isinstance(value, Record):
        own = type(value).__module__.startswith("bayesjax") and type(value).__name__[0] != "_"
        parts = _fields(value)
        if not own or any(callable(x) for x in parts.values()):
            return name
        return python_call(class_name(type(value)), **parts)
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(_literal(name, each) for each in value)}]"
    if isinstance(value, numbers.Integral | np.bool_):
        return str(value)
    if isinstance(value, numbers.Real):
        return _number(value) if math.isfinite(value) else f'float("{value}")'
    if hasattr(value, "__array__") and np.size(value) <= _MOST_NUMBERS:
        return _literal(name, np.asarray(value).tolist())
    return name


def _number(value: SupportsFloat) -> str:
    return repr(float(value)).removesuffix(".0")


def _typed(value: object) -> str:
    if isinstance(value, Interval):
        return f"{_number(value.low)}:{_number(value.high)}"
    if isinstance(value, Prior):
        parts = (_literal(name, x) for name, x in _fields(value).items())
        return f"{kebab(type(value).__name__)}({', '.join(parts)})"
    if isinstance(value, list | np.ndarray):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(map(_typed, value))
        return line.getvalue()
    return _number(value) if isinstance(value, float) else str(value)
