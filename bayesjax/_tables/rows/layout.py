"""Decide what each column is for: long form, wide form, or one file for each group."""

import dataclasses
import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa

from ..._wording import listed, option_name, quoted
from ..cells import text
from ..cells.columns import SAMPLE_ROWS, Column, Table
from ..choices import AMOUNTS, Choices, as_list
from ..forms import Form
from . import ambiguities

INDEX_NAMES = re.compile(r"|#|unnamed: ?\d+|row_?names?|row|index|obs|(.*[ _.])?id|subject|patient")


@dataclasses.dataclass
class Part:
    """A column of values, with the columns that go with it under their options' names."""

    value: Column
    beside: dict[str, Column]
    #: Whether it is one of several columns, which need not be of one length.
    wide: bool

    def select(self, mask: np.ndarray) -> "Part":
        beside = {role: column.select(mask) for role, column in self.beside.items()}
        return Part(self.value.select(mask), beside, self.wide)


def lay_out(table: Table, form: Form, choices: Choices, alone: bool) -> tuple[list[Part], bool]:
    """The table's parts, and whether the user fixed their order. `alone`: there is no other."""
    ambiguities.refuse_totals(table)
    named = _named_columns(table, choices)
    ordered = len(named.get("value", ())) > 1
    spare = _spare_columns(table, named, form, choices)
    grouped = alone and not ordered and (1 not in form.groups or choices.pair or choices.groups)
    guessed = {}
    if grouped and "group" not in named and (group := _guess_group(spare, named, choices)):
        named["group"] = guessed["group"] = [group]
        spare.remove(group)
    if "value" not in named:
        count = 2 if grouped and "group" not in named else 1
        named["value"] = guessed["value"] = _guess_values(table, spare, count, form, choices)
    elif grouped and "group" not in named:
        _ask(table, f"which column holds the groups: name it with {option_name('group')}")
    for column in (column for columns in guessed.values() for column in columns):
        if text.is_number(column.name) or column.key in (*column.sample, *text.MISSING[1:]):
            _ask(
                table,
                "whether the first row is a header: add one, or name columns with"
                f" {option_name('value')}",
            )
    unused = [column for column in spare if column not in named["value"]]
    table.notes += ambiguities.assumptions(unused, named, form)
    if form.raw.groups == 2 and not form.beside and "group" in named:
        used = [column for columns in named.values() for column in columns]
        others = [column for column in table.columns if column not in used]
        table.notes += ambiguities.possible_pairs(others, named["group"][0])
    return _parts(named), ordered


def _named_columns(table: Table, choices: Choices) -> dict[str, list[Column]]:
    named = {role: _find_all(table, role, names) for role, names in choices.roles().items()}
    groups = as_list(choices.groups)
    if not named.keys() & {"value", "group"} and groups and all(map(table.named, groups)):
        named["value"] = _find_all(table, "groups", groups)
    seen: dict[Column, str] = {}
    for role, column in ((r, c) for r, columns in named.items() for c in columns):
        if column in seen and (seen[column] != role or role == "value"):
            uses = f"{option_name(seen[column])} and {option_name(role)}"
            raise ValueError(f"column {quoted(column.name)} is named twice, by {uses}")
        seen[column] = role
    if choices.event_value is None:
        ambiguities.refuse_inverted_events(named.get("event", []))
    return named


def _find_all(table: Table, role: str, names: object) -> list[Column]:
    whole = role in ("group", "by", "pair") or (isinstance(names, str) and table.named(names))
    return [
        _constant(table, name)
        if role in AMOUNTS and text.is_number(name) and not table.named(name)
        else table.find(name, option_name(role))
        for name in ([str(names)] if whole else as_list(names))
    ]


def _constant(table: Table, number: str) -> Column:
    rows = table.columns[0].rows
    cells = pa.chunked_array([pa.repeat(number, len(rows))])
    return Column(number, cells, table.source, rows, constant=True)


def _spare_columns(
    table: Table, named: dict[str, list[Column]], form: Form, choices: Choices
) -> list[Column]:
    """The columns that might hold values or groups. Stop at one that would change the answer."""
    used = [column for columns in named.values() for column in columns]
    spare = [
        c for c in table.columns if c not in used and not INDEX_NAMES.fullmatch(c.key) and c.sample
    ]
    if form.takes("event") and "event" not in named:
        spare = ambiguities.without_censoring(spare, choices)
    if form.takes("event") and "entry" not in named:
        spare = ambiguities.without_entry(spare, named, form, choices)
    ambiguities.refuse_overlooked_weights(spare, named, form)
    return spare


def _guess_group(
    spare: list[Column], named: dict[str, list[Column]], choices: Choices
) -> Column | None:
    if choices.groups is not None:
        wanted = text.keys(as_list(choices.groups))
        holding = [c for c in spare if all(c.matches([label]).any() for label in wanted)]
        spare = holding or spare
        if len(holding) == 1:
            return holding[0]
    if choices.success is not None:
        spare = [c for c in spare if not c.matches(text.keys(as_list(choices.success))).any()]
    full = [c for c in spare if 2 * len(c.sample) > min(len(c.cells), SAMPLE_ROWS)]
    few = [c for c in full if 2 <= len(set(c.sample)) <= max(2, len(c.sample) // 2)]
    by_name = [c for c in spare if c.named_as_groups and (c in few or not c.mostly_numbers)]
    # Numbers may be the values themselves, unless those are known.
    found = by_name or [
        c for c in few if not c.mostly_numbers or ("value" in named and len(set(c.sample)) == 2)
    ]
    return found[0] if len(found) == 1 else None


def _guess_values(
    table: Table, spare: list[Column], count: int, form: Form, choices: Choices
) -> list[Column]:
    if choices.success is not None:
        labels = text.keys([str(choices.success), *as_list(choices.success)])
        found = [column for column in spare if column.matches(labels).any()] or spare
    elif form.takes("success") and choices.trials is None:
        found = [c for c in spare if set(c.sample) <= {*text.TRUE, *text.FALSE}] or spare
    elif choices.unit is not None and not form.takes("exposure"):
        found = [column for column in spare if column.has_durations] or spare
    else:
        found = [column for column in spare if column.mostly_numbers] or spare
    if count == 1:
        if len(found) != 1:
            _ask(table, f"which column holds the values: name it with {option_name('value')}")
        return found
    # A column of few values may as well be the groups of the other.
    repeats = any(len(set(c.sample)) <= max(2, len(c.sample) / 2) for c in found)
    if len(found) != 2 or (repeats and len(found[0].sample) == len(found[1].sample)):
        _ask(
            table,
            f"which columns to compare: name them with {option_name('value')} and"
            f" {option_name('group')} or, if each has a column of its own, with"
            f" {option_name('value')} A,B",
        )
    return sorted(found, key=lambda column: column.key)


def _ask(table: Table, question: str) -> NoReturn:
    raise ValueError(f"{table.source}: cannot tell {question}. {table.contents()}")


def _parts(named: dict[str, list[Column]]) -> list[Part]:
    values: Sequence[Column] = named.pop("value")
    if len(values) > 1 and "group" in named:
        raise ValueError(
            f"{option_name('group')} is for one column of values, but"
            f" {option_name('value')} names several"
        )
    for role, columns in named.items():
        shared = role not in ("event", "entry") and len(columns) == 1
        if len(columns) != len(values) and not shared:
            raise ValueError(
                f"{option_name(role)} must name one column for each column of values"
                f" ({listed([column.name for column in values])}), but names {len(columns)}"
            )
    return [
        Part(
            value, {role: each[index % len(each)] for role, each in named.items()}, len(values) > 1
        )
        for index, value in enumerate(values)
    ]
