"""Read studies or strata that are analysed together: from raw rows, or a row of summaries each."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._engine.errors import RowError
from .._models.combined.pool import pool
from .._models.protocol import Model
from .cells.columns import Column, Table
from .cells.labels import read_labels
from .choices import CELL_OPTIONS, Choices, counted, listed, option_name, quoted
from .sources.files import load

if TYPE_CHECKING:
    from .reading import Reading

Options = Mapping[str, object]


@dataclasses.dataclass(frozen=True, repr=False)
class StrataReading:
    """Studies or strata as one data set, with an account of what was read."""

    #: What the verbs take.
    data: Model
    #: The names of the strata, in the order of the data's last axis.
    strata: list[str]
    #: The names of the groups, in the model's order. Summaries have none.
    groups: list[str]
    #: The strata that could not be read, each with its reason.
    skipped: dict[str, str]
    #: What was left out, joined or assumed.
    notes: list[str]

    def __repr__(self) -> str:
        groups = f" of {' and '.join(map(quoted, self.groups))}" * bool(self.groups)
        summary = f"{type(self.data).__name__}{groups} from {listed(self.strata)}."
        skipped = [f"{quoted(name)} was skipped: {why}." for name, why in self.skipped.items()]
        return "\n".join([summary, *self.notes, *skipped[:10]])


def read_strata(
    model: type[Model],
    sources: Sequence[object],
    strata: str | None,
    options: Options,
    read_rows: Callable[..., "Reading"],
) -> StrataReading:
    """`read_rows` is `read`. `strata` may be None for a model whose rows can only be studies."""
    if options.get("by") is not None:
        raise ValueError(f"{option_name('by')} cannot be given with {option_name('strata')}")
    choices = Choices(**{k: x for k, x in options.items() if k in CELL_OPTIONS})  # type: ignore[arg-type]
    tables = [load(source, choices) for source in sources]
    labels = [table.find(strata, option_name("strata")) for table in tables if strata is not None]
    raw = model.has("raw_data")
    if len(tables) == 1 and not (raw and options.keys() & {"value", "group"}):
        table = tables[0]
        for build in _builders(model):
            if all(name in options or table.named(name) for name in _needed(build)):
                return _from_summaries(model, build, table, labels, options, choices)
    if not raw:
        raise ValueError(
            f"{model.__name__} is read from one table with a row for each study, and the columns"
            f" {listed(_needed(model))}. If those have other names, give each as an option"
        )
    reading = read_rows(model, *tables, **{**options, "by": strata})
    names = reading.levels or []
    return StrataReading(pool(reading.data), names, reading.groups, reading.skipped, reading.notes)


def holds_summaries(model: type[Model], table: Table, options: Options) -> bool:
    """Whether the table's columns and the options make up one of the model's sets of summaries."""
    needs = map(_needed, _builders(model))
    return any(all(name in options or table.named(name) for name in each) for each in needs)


def _builders(model: type[Model]) -> list[Callable[..., Model]]:
    """Published summaries come first, since they say more than a test statistic."""
    return [build for build in (getattr(model, "from_summaries", None), model) if build]


def _needed(build: Callable[..., Model]) -> list[str]:
    parameters = inspect.signature(build).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]


def _from_summaries(
    model: type[Model],
    build: Callable[..., Model],
    table: Table,
    labels: list[Column],
    options: Options,
    choices: Choices,
) -> StrataReading:
    known = inspect.signature(build).parameters
    if strays := [name for name in options if name not in (*known, *CELL_OPTIONS)]:
        raise ValueError(
            f"{option_name(strays[0])} does not apply to a table with a row of summaries for each"
            f" study, which takes {listed(list(known))}"
        )
    given = {name: x for name, x in options.items() if name in known and name != "unit"}
    titles = {name: name for name in known if name != "unit" and table.named(name)} | given
    columns = {
        name: table.find(title, option_name(name))
        for name, title in titles.items()
        if isinstance(title, str)
    }
    numbers = {name: each.numbers(choices.decimal, choices.unit) for name, each in columns.items()}
    for name, column in columns.items():
        column.refuse(np.isnan(numbers[name]), "is missing")
        if bounds := model.quantities().get(name):
            column.refuse(~bounds.contains(numbers[name]), f"must {bounds.text}")
    rows, notes = table.columns[0].rows, list(table.notes)
    try:
        data = build(**given | numbers)
    except RowError as error:
        where = f", row {rows[error.index[-1]]}" if error.index else ""
        raise ValueError(f"{table.source}{where}: {error.reason_at(error.index)}") from None
    names = _study_names(labels[0], choices, notes) if labels else list(map(str, rows))
    notes.append(f"Each of {counted(len(rows), 'row')} holds the summaries of one study.")
    return StrataReading(pool(data) if data.shape else data, names, [], {}, notes)


def _study_names(column: Column, choices: Choices, notes: list[str]) -> list[str]:
    codes, names = read_labels([column], choices.match_case, notes)
    column.refuse(codes < 0, "is missing")
    column.refuse(np.bincount(codes)[codes] > 1, "names several rows, but a study has one")
    return [names[code] for code in codes]
