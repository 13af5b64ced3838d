"""Read raw observations into a model."""

import dataclasses
import difflib
import functools
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from .._design.plans import model_class
from .._engine.checks import FINITE
from .._engine.labels.matching import with_index
from .._engine.partial import without_failed_rows
from .._models.protocol import Model
from .._models.raw.columns import Summary, side_by_side
from .._models.raw.reduction import from_statistics
from .._models.raw.refusals import reason_in_words
from .._models.raw.samples import Ragged
from .._numerics.types import SupportsArray
from .._wording import counted, option_name, quoted
from .choices import Choices
from .forms import PARTICULAR_OPTIONS, Form
from .rows.cleaning import CleanRows, extract_rows
from .rows.layout import Part, lay_out
from .sources.files import load, paths_of
from .strata import read_strata


class LazyTable(Protocol):
    """A query that gives a table, as a Polars `LazyFrame` does."""

    def collect(self) -> object: ...


#: A path, a table of pandas, Polars or Arrow, or the columns of one by name.
Source: TypeAlias = (
    str | os.PathLike[str] | SupportsArray | LazyTable | Mapping[str, Iterable[object]]
)


@dataclasses.dataclass(frozen=True, repr=False)
class Reading:
    """A model's data, with an account of what was read."""

    #: What the verbs take. With `by`, it has one data set for each of `levels`.
    data: Model
    #: The names of the groups, in the model's order.
    groups: list[str]
    #: The levels of `by` that could be read, in sorted order; None without `by`.
    #: A table of summaries has a level for each row, in its own order.
    levels: list[str] | None
    #: The levels that could not, each with its reason.
    skipped: dict[str, str]
    #: The columns that were read, under the names of their options.
    columns: dict[str, list[str]]
    #: What was left out, joined or assumed.
    notes: list[str]
    every_level: list[str] | None
    #: Whether the user fixed the order of the groups.
    ordered: bool
    #: Each group's clean rows and statistics, for every level, skipped or not.
    rows: list[Ragged]
    statistics: list[Summary]
    #: Which group each clean row is in, in the order of the source.
    origins: np.ndarray
    #: The model's own options, such as `mu`.
    settings: dict[str, object]
    #: The options that it was read with. "files" has each path, or None for a data frame.
    options: Mapping[str, object] = dataclasses.field(default_factory=dict, kw_only=True)

    @property
    def summaries(self) -> dict[str, np.ndarray]:
        """The statistics, with a row for every level and a column for each group."""
        return side_by_side(self.statistics)

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows in each level and group. A table of summaries has none."""
        return np.array([each.size for each in self.rows], int).T

    @functools.cached_property
    def swapped(self) -> Model | None:
        """`data` with two groups in the other order, where that changes the parameter."""
        raw, statistics = self.data.raw_data, self.statistics[::-1]
        if len(self.groups) != 2 or raw.symmetric or raw.groups is None:
            return None
        if raw.paired:
            (rows,), one, other = self.rows, raw.columns[0].name, raw.columns[1].name
            exchanged = rows.replace(**{one: rows[other], other: rows[one]})
            statistics = _summarised(type(self.data), [exchanged], self.settings)
        tested = [level not in self.skipped for level in self.every_level or []]
        levels = np.flatnonzero(tested) if self.every_level else np.intp(0)
        return _model_at(type(self.data), statistics, self.settings, levels)

    def samples(self, level: str | None = None) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
        """Each group's values, with their events, exposures or trials if there are any.

        Args:
            level: Which level of `by`, if the table was read with one.

        Returns:
            For each group's name, its values and that second column or None.

        >>> import bayesjax as bj
        >>> frame = {"hours": [3, 5, 8, 20, 9], "type": ["a", "a", "b", "b", "b"]}
        >>> bj.read(bj.ExponentialRatio, frame).samples()["a"][0]
        array([3., 5.])
        """
        if level not in (self.every_level or (None,)):
            raise ValueError(f"level must be one of the levels of by, but is {level!r}")
        index = self.every_level.index(level) if self.every_level and level else 0
        with np.errstate(all="ignore"):
            rows = [self.data.raw_data.transformed(each, self.settings) for each in self.rows]
        chosen = [x.select(x.owner == index).columns for x in rows]
        each = [[x for name, x in own.items() if name != "entry"] for own in chosen]
        if len(each) < len(self.groups):  # pairs
            each = [[values] for values in each[0][:2]]
        pairs = zip(self.groups, each, strict=True)
        return {name: (own[0], own[1] if len(own) > 1 else None) for name, own in pairs}

    def from_rows(self, chosen: Sequence[np.ndarray]) -> Model:
        """The data of a reading with no levels, from a mask of each group's rows."""
        rows = [each.select(mask) for each, mask in zip(self.rows, chosen, strict=True)]
        if min(each.size[0] for each in rows) < self.data.raw_data.least:
            raise ValueError("a group has too few rows")
        statistics = _summarised(type(self.data), rows, self.settings)
        return _model_at(type(self.data), statistics, self.settings, np.intp(0))

    def _origin(self) -> str:
        levels = f" in {counted(len(self.every_level), 'level')}" if self.every_level else ""
        return f"{len(self.origins):,} rows of {' and '.join(map(quoted, self.groups))}{levels}"

    def __repr__(self) -> str:
        first = itertools.islice(self.skipped.items(), 10)
        skipped = [f"{quoted(level)} was skipped: {why}." for level, why in first]
        summary = f"{type(self.data).__name__} from {self._origin()}."
        return "\n".join([summary, *self.notes, *skipped])


def read(model: type[Model], *sources: Source, **options: Any) -> Reading:
    """Read a model's data from CSV, TSV, xlsx, Parquet, SPSS, Stata, SAS or a data frame.

    Give one source in long or wide form, or one source for each group. Columns that are
    unambiguous need not be named. A cell that cannot be read is an error that names its row.
    A table whose columns are named as the model's summaries holds one test in each row.

    Args:
        model: The model's class.
        *sources: Paths, or tables of pandas, Polars or Arrow. "-" is standard input.
        **options: The command line's options for files, as keywords. `value` and `group` name
            columns; `value` may list one column for each group. `groups` picks the groups and fixes
            their order, and `by` makes one data set for each level of a column. `frequency` says
            how many times each row counts. Lifetimes take `event`, `event_value`, `no_censoring`,
            `entry`, `no_late_entry` and `shifted`;
            counts take `exposure`; outcomes take `success` or `trials`; paired data
            take `pair`; t-tests take `mu`, and a normal mean `sigma`. `totals` says whether counts
            are "running" or "separate". `unit`, such as "hours", is that of durations.
            `drop_missing`, `match_case`, `decimal`, `encoding` and `sheet` say how cells are read.
            A regression takes `value` and `predictors`; a contingency table `group` for its rows,
            `value` for its columns, and `fixed`.
            Any other column, option or setting of the model's `raw_data` is a keyword too.
            For a table of tests, a summary's keyword names its column or gives one number for all
            rows, `by` names the rows, and `skip_bad_rows` leaves bad ones out, with their reasons.
            `strata` names a column of studies or strata to `pool`. Their rows are raw data, or
            one row each, with columns named as the model's summaries or by keywords of those names.

    Returns:
        A `Reading`: its `data` go to the verbs, and its `notes` say what was left out or assumed.
        With `strata`, or for `RandomEffects`, a `StrataReading`.

    >>> import bayesjax as bj
    >>> frame = {"hours": [3, 5, 8, 20, 9], "type": ["a", "a", "b", "b", "b"]}
    >>> reading = bj.read(bj.ExponentialRatio, frame)
    >>> reading.groups, float(reading.data.time2)
    (['a', 'b'], 37.0)
    """
    given = {name: x for name, x in options.items() if x is not None}
    found = _read(model_class(model), sources, dict(given))
    return dataclasses.replace(found, options={"files": paths_of(sources)} | given)


def _read(model: type[Model], sources: Sequence[object], options: dict[str, Any]) -> Reading:
    # These build on `Reading`.
    from .many_tests import as_tests
    from .variables import read_variables

    if options.get("skip_bad_rows") is False:
        del options["skip_bad_rows"]
    if "strata" in options or hasattr(model, "studies"):
        return read_strata(model, sources, options.pop("strata", None), options, read)  # type: ignore[return-value]
    sources, tests = as_tests(model, sources, options)
    if tests:
        return tests
    if model.variables:
        return read_variables(model, sources, options)
    form = Form.of(model)
    names = list(dict.fromkeys([*Choices.names(), *form.own_columns, *form.settings]))
    if unknown := [name for name in options if name not in names]:
        known = difflib.get_close_matches(unknown[0], names, 1) or names
        raise ValueError(f"read has no option `{unknown[0]}`, but has `{'`, `'.join(known)}`")
    return read_sources(model, sources, form.choices(options))


def read_sources(model: type[Model], sources: Sequence[object], choices: Choices) -> Reading:
    form, settings = Form.of(model), dict(choices.settings)
    _check_options(model, form, choices, len(sources))
    notes: list[str] = []
    (rows, origins, groups, levels), columns, ordered = _clean_rows(sources, form, choices, notes)
    pa.default_memory_pool().release_unused()  # It would keep twice the size of the file.
    statistics = _summarised(model, rows, settings)
    usable, reasons = _usable(model, rows, statistics, groups, choices)
    data = _model_at(model, statistics, settings, usable if levels else usable[0])
    tested = levels and [level for index, level in enumerate(levels) if index not in reasons]
    return Reading(
        data=with_levels(data, tested, columns),
        groups=groups,
        levels=tested,
        skipped={(levels or [])[index]: reasons[index] for index in sorted(reasons)},
        columns=columns,
        notes=list(dict.fromkeys(notes)),
        every_level=levels,
        ordered=ordered,
        rows=rows,
        statistics=statistics,
        origins=origins,
        settings=settings,
    )


def with_levels(data: Model, levels: list[str] | None, columns: Mapping[str, list[str]]) -> Model:
    """The data labelled with the levels of `by`, which results then keep."""
    return with_index(data, pd.Index(levels, name=columns["by"][0])) if levels else data


def _summarised(
    model: type[Model], rows: list[Ragged], settings: dict[str, object]
) -> list[Summary]:
    with np.errstate(all="ignore"):
        return [model.raw_data.summary(each, settings) for each in rows]


def _model_at(
    model: type[Model],
    statistics: list[Summary],
    settings: dict[str, object],
    levels: np.ndarray | np.intp,
) -> Model:
    chosen = [{k: x[levels] if np.ndim(x) else x for k, x in each.items()} for each in statistics]
    return from_statistics(model, chosen, settings)


def _clean_rows(
    sources: Sequence[object], form: Form, choices: Choices, notes: list[str]
) -> tuple[CleanRows, dict[str, list[str]], bool]:
    """The rows, the columns that they came from, and whether the user fixed the groups' order."""
    tables = [load(source, choices) for source in sources]
    layouts = [lay_out(table, form, choices, len(tables) == 1) for table in tables]
    if len(tables) > 1 and any(len(parts) > 1 for parts, _ in layouts):
        raise ValueError(
            f"{option_name('value')} must name one column, since each file is one group"
        )
    notes += [note for table in tables for note in table.notes]
    parts = [part for parts, _ in layouts for part in parts]
    ordered = len(tables) > 1 or layouts[0][1] or choices.groups is not None
    return extract_rows(parts, form, choices, notes), _columns_of(parts), ordered


def _columns_of(parts: list[Part]) -> dict[str, list[str]]:
    each = [{"value": part.value, **part.beside} for part in parts]
    return {role: list(dict.fromkeys(own[role].name for own in each)) for role in each[0]}


def _check_options(model: type[Model], form: Form, choices: Choices, sources: int) -> None:
    if not sources:
        raise ValueError("a source is needed: a path or a data frame")
    for name in choices.given():
        if name in PARTICULAR_OPTIONS and not form.takes(name):
            hint = ". Paired measurements take the one-sample t-test" * (name == "pair")
            raise ValueError(f"{option_name(name)} does not apply to {model.__name__}{hint}")
    if sources > 1 and choices.group is not None:
        raise ValueError(
            f"{option_name('group')} is for one file, and with several each file is one group"
        )
    if choices.success is not None and choices.trials is not None:
        raise ValueError(
            f"{option_name('success')} is for single outcomes and {option_name('trials')}"
            " for totals: give one"
        )
    if choices.totals == "running" and form.takes("trials") and choices.trials is None:
        raise ValueError(
            f"{option_name('totals')} running needs {option_name('trials')}, the column"
            " of the trials so far"
        )
    for column in form.beside:
        if not (column.optional or column.name in choices.roles()):
            raise ValueError(
                f"{option_name(column.name)} is needed: the column of {column.meaning}"
            )
    for name in form.settings:
        field, value = model.__dataclass_fields__.get(name), choices.settings.get(name)
        if value is None and field and field.default is dataclasses.MISSING:
            raise ValueError(
                f"{option_name(name)} is needed: {field.metadata.get('meaning', name)}"
            )
        if isinstance(value, float | int) and not isinstance(value, bool):
            model.quantities().get(name, FINITE).accept(option_name(name), value)


def _usable(
    model: type[Model],
    rows: list[Ragged],
    statistics: list[Summary],
    groups: list[str],
    choices: Choices,
) -> tuple[np.ndarray, dict[int, str]]:
    """The levels that make a model, and why the others do not."""
    sizes: np.ndarray = np.stack([each.size for each in rows], -1)
    least = model.raw_data.least
    few = f"too few rows: the model needs at least {least}"
    reasons = {
        int(level): f"{quoted(groups[group])} has {few if sizes[level, group] else 'no rows'}"
        for level, group in np.argwhere(sizes < least)
    }
    usable, _, refused = without_failed_rows(
        functools.partial(_model_at, model, statistics, dict(choices.settings)),
        np.flatnonzero((sizes >= least).all(axis=1)),
        functools.partial(reason_in_words, model, list(map(quoted, groups))),
    )
    reasons |= refused
    if not usable.size:
        why = reasons[min(reasons)] if reasons else "there are no rows"
        raise ValueError(
            why if choices.by is None else f"no level of {option_name('by')} can be tested: {why}"
        )
    return usable, reasons
