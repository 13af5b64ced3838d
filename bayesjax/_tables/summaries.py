"""Tables in which each row holds the summaries of one data set, such as successes and trials."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._engine.errors import RowError
from .._engine.partial import without_failed_rows
from .._models.protocol import COUNT, SAMPLE_SIZE, Model
from .._wording import counted, listed, option_name, quoted
from .cells import text
from .cells.columns import Column, Table
from .cells.labels import read_flags
from .choices import CELL_OPTIONS, Choices
from .forms import Builder, needed
from .rows.ambiguities import totals
from .rows.layout import INDEX_NAMES

Options = Mapping[str, object]
#: The options that say which rows may be left out.
SKIPPING = ("skip_bad_rows", "drop_missing")


class SummaryRows(NamedTuple):
    #: From the rows that are `kept`.
    data: Model
    kept: np.ndarray
    #: For every row: its label, and that label as text that no other row has.
    labels: pd.Index
    names: list[str]
    #: The names of the other rows, each with its reason.
    skipped: dict[str, str]
    #: Each summary for every row, and the column of each that has one.
    numbers: dict[str, np.ndarray]
    columns: dict[str, Column]
    notes: list[str]


def absent(build: Builder, table: Table, options: Options) -> list[str]:
    """The summaries that neither an option nor a column's name gives."""
    return [name for name in needed(build) if name not in options and not table.named(name)]


def read_summaries(
    model: type[Model], build: Builder, table: Table, label: Column | None, options: Options
) -> SummaryRows:
    """`label` names the rows. An option names a summary's column, or is its value in every row."""
    known = [name for name in inspect.signature(build).parameters if name != "unit"]
    if strays := [name for name in options if name not in (*known, *CELL_OPTIONS, *SKIPPING)]:
        raise ValueError(
            f"{option_name(strays[0])} does not apply to a table with summaries in each row,"
            f" which takes {listed(known)}"
        )
    choices = Choices(**{k: options[k] for k in (*CELL_OPTIONS, "drop_missing") if k in options})  # type: ignore[arg-type]
    given = {name: options[name] for name in known if name in options}
    titles = {name: name for name in known if table.named(name)} | given
    columns = {k: table.find(x, option_name(k)) for k, x in titles.items() if isinstance(x, str)}
    if not columns:
        raise ValueError(f"no summary is read from {table.source}. {table.contents()}")
    used = list(columns.values())
    if twice := [column for column in used if used.count(column) > 1 or column is label]:
        raise ValueError(f"column {quoted(twice[0].name)} is named twice")
    faults = _Faults(bool(options.get("skip_bad_rows")), choices.drop_missing)
    notes = list(table.notes)
    for column, foot in totals(table):
        faults.add(column, foot, "looks like a summary of the other rows")
    labels, names = _row_names(table, label, used, faults, notes)
    numbers = {k: _numbers(model, k, x, choices, faults, notes) for k, x in columns.items()}

    def at(rows: np.ndarray) -> Model:
        return build(**given | {name: x[rows] for name, x in numbers.items()})

    kept = np.delete(np.arange(len(names)), list(faults.reasons))
    try:
        data = at(kept)
    except RowError as error:
        if not error.index:  # The fault is in an option.
            raise
        if not faults.skip_all:
            where = f"{table.source}, row {used[0].rows[kept[error.index[-1]]]}"
            raise ValueError(f"{where}: {error.reason_at(error.index)}{_advice()}") from None
        kept, _, refused = without_failed_rows(at, kept, lambda error, i: error.reason_at(i))
        faults.reasons |= refused
        data = at(kept)
    skipped = {names[row]: faults.reasons[row] for row in sorted(faults.reasons)}
    if skipped:
        name, why = next(iter(skipped.items()))
        first = f"{'The first was ' * (len(skipped) > 1)}{quoted(name)}: {why}"
        if not kept.size:
            raise ValueError(f"{table.source} has no row that can be used. {first}")
        notes.append(f"Skipped {len(skipped):,} of {counted(len(names), 'row')}. {first}.")
    constants = {k: np.full(len(names), given[k]) for k in needed(build) if k not in columns}
    return SummaryRows(data, kept, labels, names, skipped, numbers | constants, columns, notes)


def _advice() -> str:
    return f". Correct it, or leave such rows out with {option_name('skip_bad_rows')}"


@dataclasses.dataclass
class _Faults:
    """Bad cells are errors or, if the user allows it, the reasons for skipping their rows."""

    skip_all: bool
    skip_missing: bool
    reasons: dict[int, str] = dataclasses.field(default_factory=dict)

    def add(self, column: Column, bad: np.ndarray, complaint: str, missing: bool = False) -> None:
        if not (self.skip_all or (missing and self.skip_missing)):
            column.refuse(bad, complaint + _advice())
        elif bad.any():
            cells = column.cells.filter(bad).cast(pa.string()).to_pylist()
            for row, cell in zip(np.flatnonzero(bad).tolist(), cells, strict=True):
                shown = "the value" if missing else quoted((cell or "").strip())
                self.reasons.setdefault(row, f"{shown} in column {quoted(column.name)} {complaint}")


def _numbers(
    model: type[Model],
    name: str,
    column: Column,
    choices: Choices,
    faults: _Faults,
    notes: list[str],
) -> np.ndarray:
    bounds = model.quantities().get(name)
    words = {*text.TRUE, *text.FALSE}
    if bounds is None and not column.mostly_numbers and set(column.sample) <= words:
        numbers = read_flags(column, None, option_name(name), "true", notes)  # as `fixed_time` is
    else:
        try:
            numbers = column.numbers(choices.decimal, choices.unit)
        except ValueError:
            unreadable = column.unreadable()
            if not unreadable.any():  # The doubt is about the whole column.
                raise
            faults.add(column, unreadable, "is not a number")
            numbers = np.full(len(unreadable), np.nan)
            if not unreadable.all():
                numbers[~unreadable] = column.select(~unreadable).numbers(
                    choices.decimal, choices.unit
                )
    gaps = np.isnan(numbers)
    faults.add(column, gaps, "is missing", missing=True)
    if bounds:
        faults.add(column, ~(bounds.contains(numbers) | gaps), f"must {bounds.text}")
    if bounds is COUNT or bounds is SAMPLE_SIZE:
        faults.add(column, numbers > np.floor(numbers), "must be a whole number")
    return numbers


def _row_names(
    table: Table, label: Column | None, used: list[Column], faults: _Faults, notes: list[str]
) -> tuple[pd.Index, list[str]]:
    """From the user's column, a data frame's index, a column of ids, or row numbers."""
    rows = used[0].rows
    if label is None and not table.indexed:
        label = next((x for x in table.columns if x not in used and _holds_ids(x)), None)
        notes += [f"Column {quoted(label.name)} names the rows."] if label else []
    if label is None:
        labels, names = (rows if table.indexed else rows.rename("row")), list(map(str, rows))
        unclear, rows = rows.duplicated(keep=False), range(len(rows))
    else:
        spelt, blank, repeated = _spellings(label)
        faults.add(label, blank, "is missing", missing=True)
        faults.add(label, repeated & ~blank, "names several rows, but must name one")
        written = label.typed or pa.types.is_string(label.cells.type)
        values = spelt.to_pandas() if written else label.cells.to_pandas(types_mapper=_nullable)
        labels, names = pd.Index(values, name=label.name), spelt.to_pylist()
        unclear = blank | repeated
    for at in np.flatnonzero(unclear):
        names[at] = f"{names[at]} (row {rows[at]})".lstrip()
    return labels, names


def _nullable(kind: pa.DataType) -> pd.Int64Dtype | None:
    """Beside a gap, pandas would make whole numbers floats."""
    return pd.Int64Dtype() if pa.types.is_signed_integer(kind) else None


def _spellings(column: Column) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Each row's label as text, whether it is blank, and whether another row has it too."""
    codes, distinct = column.coded
    tidy = distinct.dictionary_encode().indices.to_numpy()[codes]
    blank = text.among(distinct, ("", "nan", *text.ERRORS))  # NA may be North America.
    return distinct.take(codes), blank[codes], np.bincount(tidy)[tidy] > 1


def _holds_ids(column: Column) -> bool:
    if column.mostly_numbers and not (column.key and INDEX_NAMES.fullmatch(column.key)):
        return False
    return len(set(column.sample)) > len(column.sample) / 2 and not np.any(_spellings(column)[1:])
