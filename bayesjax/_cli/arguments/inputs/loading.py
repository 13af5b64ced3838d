"""From the options to the data. The reader is imported late, so that summaries skip Arrow."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...._engine.arguments import index_of
from ...._models.combined.pool import Pool, pool
from ...._models.protocol import Model
from ...._tables.choices import CELL_OPTIONS, Choices, as_list, flag, kebab
from ...._tables.forms import Form
from .. import assumptions
from ..parsing import parse_numbers
from ..subcommands import public_classes, public_model, refuse_strays, stated
from .given import Input, Options
from .options import READING, can_be_pooled, observation_columns, own_settings, published
from .summaries import NO_FILE, described, from_summaries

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
    elif observation_columns(model):
        given = _from_lists(model, options)
    else:
        given = from_summaries(model, options)
    if given.levels and "by" not in options_offered:
        raise ValueError(
            "the file holds the summaries of a test in each row, and this command takes one data"
            f" set{'. --strata pools the rows' * ('strata' in options_offered)}"
        )
    each = dataclasses.replace(given.unpooled, stated_fields=fields, options=typed)
    each = dataclasses.replace(each, data=each.as_stated(each.data))
    if not given.strata:
        return each
    return Input(pool(each.data), each.groups, choices=each.choices, notes=each.notes, strata=each)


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
        by = index.name if (index := index_of(tests.data)) is not None else None
        choices = Choices(mu=options.get("mu"), by=str(by or "row"), settings=tests.settings)
        return _from_reading(tests, choices, tests.groups)
    if model.variables:
        from ...._tables.variables import read_variables

        reading = read_variables(model, files, options)
        return _from_reading(reading, Choices(by=options.get("by")), [])
    if not model.has("raw_data"):
        return _from_studies(model, files, options)
    form = Form.of(model)
    about_rows = options.keys() & {*READING, *form.own_columns} - {*CELL_OPTIONS, *form.settings}
    if len(files) == 1 and not about_rows and model.has("group_statistics"):
        from ...._tables.sources.files import load
        from ...._tables.summaries import absent

        files = [load(files[0], form.choices(options))]
        named = {k: x for k, x in _with_numbers(model, options).items() if isinstance(x, str)}
        if not absent(model, files[0], named):  # type: ignore[arg-type]
            return _from_studies(model, files, options)  # Each row is one of the groups.
    return _from_rows(model, files, options)


def _with_numbers(model: type[Model], options: Options) -> Options:
    """A summary is one number for every row, or else the name of a column."""
    summaries = {*model.quantities(), *published(model)}
    return {k: _number_or_text(x) if k in summaries else x for k, x in options.items()}


def _public_models() -> list[type[Model]]:
    return [model for name in public_classes() if (model := public_model(name))]


def _from_rows(model: type[Model], sources: Sequence[object], options: Options) -> Input:
    from ...._tables.cells.text import is_number
    from ...._tables.reading import read_sources

    form = Form.of(model)
    refuse_strays(options, (*READING, *form.own_columns, *form.settings), _NOT_BOTH)
    choices = form.choices(options)
    reading = read_sources(model, sources, choices)
    # "The mean of 2" would be unclear, so a group that is a number is called "sex 2".
    kind = reading.columns.get("group", ["group"])[0]
    groups = [f"{kind} {name}" if is_number(name) else name for name in reading.groups]
    return _from_reading(reading, choices, groups)


def _from_reading(reading: "Reading", choices: Choices, groups: list[str]) -> Input:
    account = reading.notes, reading.every_level, choices.by, reading.skipped
    return Input(reading.data, groups, reading.summaries, choices, reading, *account)


def _from_studies(model: type[Model], sources: Sequence[object], options: Options) -> Input:
    from ...._tables.strata import read_strata

    strata, raw = options.pop("strata", None), []

    def read_rows(model: type[Model], *tables: object, **options: object) -> "Reading | None":
        raw.append(_from_rows(model, tables, options))
        return raw[0].reading

    names = options.pop("groups") if "groups" in options and not model.has("raw_data") else None
    values = {
        k: x if k in READING or not isinstance(x, str) else _number_or_text(x)
        for k, x in options.items()
    }
    found = read_strata(model, sources, strata, values, read_rows)  # type: ignore[arg-type]
    if raw:
        return Input(found.data, strata=raw[0])
    if not isinstance(found.data, Pool):  # The rows are the model's own groups.
        rows = found.strata if strata else [f"row {row}" for row in found.strata]
        given = described(found.data, {}, Choices(groups=names or rows))
        return dataclasses.replace(given, notes=found.notes + given.notes)
    studies = found.data.studies
    numbers = {name: getattr(studies, name) for name in studies.quantities()}
    each = described(studies, numbers, Form.of(model).choices(values))
    each = dataclasses.replace(each, notes=found.notes, levels=found.strata, by=strata or "row")
    return Input(found.data, strata=each)


def _from_matrix(files: Sequence[object], options: Options) -> Input:
    from ...._tables.correlations import correlation_matrix

    refuse_strays(
        options, ("value", "decimal", "unit", "encoding", "sheet"), "cannot go with --matrix"
    )
    if len(files) > 1:
        raise ValueError(f"--matrix takes one file, but {len(files)} were given")
    matrix = correlation_matrix(files[0], as_list(options.pop("value", None)) or None, **options)
    skipped = {" and ".join(pair): why for pair, why in matrix.skipped.items()}
    numbers = {name: getattr(matrix.data, name) for name in matrix.data.quantities()}
    data = type(matrix.data)(**numbers)
    levels = [*map(" and ".join, matrix.pairs), *skipped]
    notes = [*matrix.notes, "Each pair uses the rows that have both values."]
    groups = ["the first column", "the second"]
    return Input(data, groups, notes=notes, levels=levels, by="pair", skipped=skipped)


def _from_lists(model: type[Model], options: Options) -> Input:
    """Typed observations are read as if each group had a file."""
    columns, form = observation_columns(model), Form.of(model)
    refuse_strays(options, (*columns, *form.settings, "groups"), NO_FILE)
    needed = [name for name, column in columns.items() if not column.optional]
    if not options.keys() >= set(needed):
        raise ValueError(f"give a FILE, or the lists {' '.join(map(flag, needed))}")
    lists = {
        name: parse_numbers(flag(name), options.pop(name)) for name in columns if name in options
    }
    model.from_samples(
        **lists, **{k: x for k, x in options.items() if k != "groups"}
    )  # Its errors name the options.
    layout = model.raw_data.arguments(min(form.groups))
    used = {columns[name].name for name in lists}
    for name, column in columns.items():
        if column.name in used and name not in lists:
            raise ValueError(f"{flag(name)} is needed, since the other group has {column.meaning}")
    frames = [{x.name: lists[name] for name, x in each.items() if name in lists} for each in layout]
    roles = {name: name for name in used} | {"value": model.raw_data.columns[0].name}
    del roles[roles["value"]]
    names = as_list(options.pop("groups", None))
    given = dataclasses.replace(_from_rows(model, frames, options | roles), notes=[])
    if not names:
        return given
    if len(names) != len(frames):
        raise ValueError(f"--groups must name {len(frames)} for this model, but names {len(names)}")
    assert given.reading is not None
    return dataclasses.replace(
        given, groups=names, reading=dataclasses.replace(given.reading, groups=names)
    )
