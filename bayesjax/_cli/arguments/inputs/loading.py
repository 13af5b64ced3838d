"""From the options to the data. The reader is imported late, so that summaries skip Arrow."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...._analysis.findings.inputs import Input
from ...._models.protocol import Model
from ...._reports.inputs import from_matrix, from_reading, from_strata
from ...._tables.choices import CELL_OPTIONS, as_list
from ...._tables.forms import Form
from ...._wording import flag, kebab
from .. import assumptions
from ..parsing import parse_numbers
from ..subcommands import public_classes, public_model, refuse_strays, stated
from .options import READING, can_be_pooled, own_settings, published
from .summaries import NO_FILE, Options, from_options

if TYPE_CHECKING:
    from ...._tables.reading import Reading

_NOT_BOTH = "is a summary: give a file or summaries, not both"


def load_input(model: type[Model], options: Options) -> Input:
    typed, options_offered = stated(options), set(options)
    fields = assumptions.stated_fields(typed)
    options = {name: x for name, x in typed.items() if name not in assumptions.OPTIONS}
    options |= {
        name: _number_or_text(options[name]) for name in own_settings(model) if name in typed
    }
    if files := options.pop("files", None):
        given = _from_files(model, files, options)
    elif model.observation_columns():
        given = _from_lists(model, options)
    else:
        given = from_options(model, options)
    if given.levels and "by" not in options_offered:
        raise ValueError(
            "the file holds the summaries of a test in each row, and this command takes one data"
            f" set{'. --strata pools the rows' * ('strata' in options_offered)}"
        )
    each = given.unpooled.replace(stated_fields=fields, options=typed)
    each = each.replace(data=each.as_stated(each.data))
    if "fixed_time" in given.unpooled.stated_fields:  # by a column of the file
        each = each.replace(stated_fields={**given.unpooled.stated_fields, **fields})
    return each.pooled() if given.strata else each


def _number_or_text(text: str) -> float | str:
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def _from_files(model: type[Model], files: Sequence[object], options: Options) -> Input:
    if "strata" in options and not can_be_pooled(model):
        narrower = (each for each in _public_models() if each.for_more_groups == model.__name__)
        names = " or ".join(kebab(each.__name__) for each in narrower)
        raise ValueError(
            f"--strata pools one parameter, which {kebab(model.__name__)} cannot. Test each level"
            f" with --by{f', or pool two groups with {names}' * bool(names)}"
        )
    if options.pop("matrix", False):
        return _from_matrix(files, options)
    if "strata" in options or hasattr(model, "studies"):
        return _from_studies(model, files, options)
    from ...._tables.many_tests import as_tests

    files, tests = as_tests(model, files, _with_numbers(model, options))
    if tests:
        return from_reading(tests)
    if model.variables:
        from ...._tables.variables import read_variables

        return from_reading(read_variables(model, files, options))
    if not model.has("raw_data"):
        return _from_studies(model, files, options)
    form = Form.of(model)
    about_rows = options.keys() & {*READING, *form.own_columns} - {*CELL_OPTIONS, *form.settings}
    if len(files) == 1 and not about_rows and model.has("group_statistics"):
        from ...._tables.sources.files import load
        from ...._tables.summaries import absent

        files = [load(files[0], form.choices(options))]
        named = {k: x for k, x in _with_numbers(model, options).items() if isinstance(x, str)}
        if not absent(model, files[0], named):
            return _from_studies(model, files, options)  # Each row is one of the groups.
    return from_reading(_read_rows(model, *files, **options))


def _with_numbers(model: type[Model], options: Options) -> Options:
    """A summary is one number for every row, or else the name of a column."""
    summaries = {*model.quantities(), *published(model)}
    return {k: _number_or_text(x) if k in summaries else x for k, x in options.items()}


def _public_models() -> list[type[Model]]:
    return [model for name in public_classes() if (model := public_model(name))]


def _read_rows(model: type[Model], *sources: object, **options: object) -> "Reading":
    from ...._tables.reading import read_sources

    form = Form.of(model)
    refuse_strays(options, (*READING, *form.own_columns, *form.settings), _NOT_BOTH)
    return read_sources(model, sources, form.choices(options))


def _from_studies(model: type[Model], sources: Sequence[object], options: Options) -> Input:
    from ...._tables.strata import read_strata

    strata = options.pop("strata", None)
    names = options.pop("groups") if "groups" in options and not model.has("raw_data") else None
    values = {
        k: x if k in READING or not isinstance(x, str) else _number_or_text(x)
        for k, x in options.items()
    }
    found = read_strata(model, sources, strata, values, _read_rows)
    found = dataclasses.replace(found, options=values | {"strata": strata})
    return from_strata(found, as_list(names))


def _from_matrix(files: Sequence[object], options: Options) -> Input:
    from ...._tables.correlations import correlation_matrix

    refuse_strays(
        options, ("value", "decimal", "unit", "encoding", "sheet"), "cannot go with --matrix"
    )
    if len(files) > 1:
        raise ValueError(f"--matrix takes one file, but {len(files)} were given")
    columns = as_list(options.pop("value", None)) or None
    return from_matrix(correlation_matrix(files[0], columns, **options))


def _from_lists(model: type[Model], options: Options) -> Input:
    """Typed observations are read as if each group had a file."""
    columns, form = model.observation_columns(), Form.of(model)
    refuse_strays(options, (*columns, *form.settings, "groups"), NO_FILE)
    needed = [name for name, column in columns.items() if not column.optional]
    if not options.keys() >= set(needed):
        raise ValueError(f"give a FILE, or the lists {' '.join(map(flag, needed))}")
    lists = {
        name: parse_numbers(flag(name), options.pop(name)) for name in columns if name in options
    }
    names = as_list(options.pop("groups", None))
    model.from_samples(**lists, **options)  # Its errors name the options.
    layout = model.raw_data.arguments(min(form.groups))
    used = {columns[name].name for name in lists}
    for name, column in columns.items():
        if column.name in used and name not in lists:
            raise ValueError(f"{flag(name)} is needed, since the other group has {column.meaning}")
    frames = [{x.name: lists[name] for name, x in each.items() if name in lists} for each in layout]
    roles = {name: name for name in used} | {"value": model.raw_data.columns[0].name}
    del roles[roles["value"]]
    given = from_reading(_read_rows(model, *frames, **options | roles))
    if names and len(names) != len(frames):
        raise ValueError(f"--groups must name {len(frames)} for this model, but names {len(names)}")
    named = {"groups": names, "labels": names} if names else {}
    return given.replace(notes=[], reading=None, **named)
