"""Write an analysis out as the command or the Python that makes it."""

import csv
import dataclasses
import io
import math
import numbers
import os
import shlex
from collections.abc import Mapping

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
    model, options = type(given.data), dict(source.options)
    if main.given.strata and not further.given.strata:
        options |= {"strata": None, "by": source.by}
    if model is not type(source.data):
        particular = PARTICULAR_OPTIONS | Form.of(type(source.data)).own_columns.keys()
        particular |= {"fixed_time", "fixed_failures", "nuisance_prior"}
        options = {
            k: x for k, x in options.items() if k not in particular or Form.of(model).takes(k)
        }
        options = options if "files" in options and source.rows else _numbers(given)
        options |= given.settings
    if len(given.labels) < len(source.labels) or "groups" in source.options:
        options["groups"] = given.labels
    return call(further, options)


def _numbers(given: Input) -> Options:
    """The data themselves, as a model or its `from_samples` takes them."""
    groups = [each.columns for each in given.rows] or given.statistics
    return {
        name + suffix: values if given.rows else np.squeeze(values)[()]
        for suffix, group in zip(suffixes(len(groups)), groups, strict=True)
        for name, values in group.items()
        if not name.startswith("_")
    }


def call(findings: Findings, options: Options) -> str:
    """`options` say where the data are and how to read them, or are the data."""
    question, model = findings.question, type(findings.given.unpooled.data)
    own = model.has("parameter") and question.null != model.parameter.no_effect
    asked: Options = {"null": question.null if own else None}
    asked |= {"alternative": question.alternative, "prior": question.prior}
    asked["method"] = None if question.method == "prior" else question.method
    usual = vars(Settings())
    asked |= {name: x for name, x in vars(findings.settings).items() if x != usual[name]}
    options = {name: x for name, x in options.items() if x is not None and x is not False}
    asked = {name: x for name, x in asked.items() if x is not None}
    files: list[object] = options.pop("files", [])  # type: ignore[assignment]
    if not in_python.get():
        words = ["bayesjax", "test", kebab(model.__name__), *map(str, files)]
        for name, value in (options | asked).items():
            words += [flag(name)] if value is True else [flag(name), _typed(value)]
        return shlex.join(words)
    if files:
        sources = ["frame" if each is None else repr(os.fspath(each)) for each in files]  # type: ignore[call-overload]
        data = python_call("bj.read", f"bj.{model.__name__}", *sources, **options)
        if findings.given.groups_by_level:
            data = python_call("bj.correlation_matrix", *sources, **options)
    elif options.keys() - {"groups"} and not findings.given.levels:
        asked = ({"groups": options.pop("groups")} if "groups" in options else {}) | asked
        build = ".from_samples" * bool(findings.given.rows)
        data = python_call(f"bj.{model.__name__}{build}", **options)
    else:
        single = not (findings.given.levels or findings.given.strata)
        data, asked = _literal("data", findings.given.data) if single else "data", options | asked
    return python_call("bj.analyse", data, **asked)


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
        return python_call(
            f"bj.{'priors.' * isinstance(value, Prior)}{type(value).__name__}", **parts
        )
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(_literal(name, each) for each in value)}]"
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, numbers.Real):
        return _number(value) if math.isfinite(value) else f'float("{value}")'
    if hasattr(value, "__array__") and np.size(value) <= _MOST_NUMBERS:
        return _literal(name, np.asarray(value).tolist())
    return name


def _number(value: object) -> str:
    return repr(float(value)).removesuffix(".0")  # type: ignore[arg-type]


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
