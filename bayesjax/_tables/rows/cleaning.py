"""From the chosen columns to clean rows. No row is left out without a word."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ..._engine.checks import NON_NEGATIVE, Bounds
from ..._models.raw.samples import Ragged
from ..._wording import counted, listed, option_name, quoted
from ..cells.columns import Column
from ..cells.labels import Labels, describe_events, joined, read_flags, read_labels, require_labels
from ..choices import AMOUNTS, Choices
from ..forms import Form
from ..limits import MOST_ROWS, within_limit
from .groups import choose_groups
from .layout import Part
from .missing import complete_rows
from .running_totals import as_increments


class CleanRows(NamedTuple):
    #: Each group's observations, with a data set for each level. Pairs are one group.
    samples: list[Ragged]
    #: Which of the samples each row went to, in the order of the source.
    origins: np.ndarray
    groups: list[str]
    levels: list[str] | None


def extract_rows(parts: list[Part], form: Form, choices: Choices, notes: list[str]) -> CleanRows:
    _encode_together(parts)
    parts, groups = choose_groups(parts, form, choices, notes)
    paired = form.takes("pair") and len(groups.names) == 2
    if choices.pair is not None and not paired:
        raise ValueError(f"{option_name('pair')} needs two groups to match")
    require_labels([part.value for part in parts], choices.success, option_name("success"))
    if choices.event is not None:
        events = [part.beside["event"] for part in parts]
        require_labels(events, choices.event_value, option_name("event_value"))
    _note_durations(parts, choices, notes)
    rows = _numbers(parts, form, choices, notes) | {"group": groups.codes}
    labels = {
        role: read_labels([part.beside[role] for part in parts], choices.match_case, notes)
        for role in ("by", "pair")
        if role in parts[0].beside
    }
    rows |= {role: each.codes for role, each in labels.items()}
    if paired and "pair" not in rows:
        rows["pair"] = _row_by_row(parts)
    rows = complete_rows(rows, parts, form, paired, choices, notes)
    if paired:
        rows = _matched(rows, labels.get("pair"), groups.names, choices, notes)
    levels = labels["by"].names if "by" in labels else None
    width = 1 if paired else len(groups.names)
    if form.takes("totals") and ("trials" in rows or not form.takes("trials")):
        cell = np.multiply(rows.get("by", 0), width, dtype=np.intp) + rows["group"]
        rows = as_increments(rows, cell, parts, choices)
    rows = _repeated(rows)
    count = 1 if levels is None else len(levels)
    with ThreadPoolExecutor(2) as pool:  # NumPy copies rows outside the GIL.
        samples = list(pool.map(lambda at: _sample(rows, at, width, form, count), range(width)))
    return CleanRows(samples, rows["group"], groups.names, levels)


def _encode_together(parts: list[Part]) -> None:
    """Hashing labels is much of the work on a large file, and Arrow does it outside the GIL."""
    roles = ("by", "group", "pair", "event")
    columns = {part.beside[role] for part in parts for role in roles if role in part.beside}
    with ThreadPoolExecutor(len(roles)) as pool:
        list(pool.map(lambda column: column.coded, columns))


def _note_durations(parts: list[Part], choices: Choices, notes: list[str]) -> None:
    if choices.unit is None:
        return
    roles = "value", "exposure", *choices.columns
    columns = [part.beside.get(role, part.value) for part in parts for role in roles]
    names = list(dict.fromkeys(column.name for column in columns if column.has_durations))
    if not names:
        raise ValueError(
            f"{option_name('unit')} is for durations, and column {quoted(parts[0].value.name)}"
            " holds none. Plain numbers are read as they stand"
        )
    notes.append(f"The durations in {listed(names)} are in {choices.unit}.")


def _numbers(
    parts: list[Part], form: Form, choices: Choices, notes: list[str]
) -> dict[str, np.ndarray]:
    each = [_numbers_of(part, form, choices, notes) for part in parts]
    return {role: joined([numbers[role] for numbers in each]) for role in each[0]}


def _numbers_of(
    part: Part, form: Form, choices: Choices, notes: list[str]
) -> dict[str, np.ndarray]:
    def checked(column: Column, bounds: Bounds, whole: bool) -> np.ndarray:
        numbers = column.numbers(choices.decimal, choices.unit)
        if whole and column.has_durations:
            column.refuse(~np.isnan(numbers), "is a duration, not a count")
        column.refuse(~(bounds.contains(numbers) | np.isnan(numbers)), f"must {bounds.text}")
        if whole:
            column.refuse(numbers > np.floor(numbers), "must be a whole number")
        return numbers

    if form.takes("success") and "trials" not in part.beside:
        read = {
            "value": read_flags(
                part.value, choices.success, option_name("success"), "a success", notes
            )
        }
    else:
        read = {"value": checked(part.value, form.bounds, form.whole)}
    for role, column in part.beside.items():
        if role == "event":
            read[role] = read_flags(
                column, choices.event_value, option_name("event_value"), "a failure", notes
            )
            notes.append(describe_events(column, read[role]))
        elif role in AMOUNTS:
            read[role] = checked(column, NON_NEGATIVE, whole=role != "exposure")
        elif declared := form.own_columns.get(role):
            read[role] = checked(column, declared.bounds, declared.whole)
    if "trials" in read:
        part.value.refuse(read["value"] > read["trials"], "is more than the row's trials")
    if "entry" in read:
        early = "is less than the row's entry: the unit leaves before it enters"
        part.value.refuse(read["value"] < read["entry"], early)
    if "exposure" in read:
        part.value.refuse((read["value"] > 0) & (read["exposure"] == 0), "has no exposure")
    return read


def _row_by_row(parts: list[Part]) -> np.ndarray:
    """Each row's pair, where no column names it."""
    if not parts[0].wide:
        raise ValueError(
            f"two groups must be matched for this model: name with {option_name('pair')} the column"
            " that says which rows belong together"
        )
    return joined([np.arange(len(part.value.cells)) for part in parts])


def _matched(
    rows: dict[str, np.ndarray],
    pairs: Labels | None,
    groups: list[str],
    choices: Choices,
    notes: list[str],
) -> dict[str, np.ndarray]:
    """One row for each pair, with the first group's value and the second's as its partner."""
    key = rows["pair"].astype(np.int64) + (rows["by"].astype(np.int64) << 32 if "by" in rows else 0)
    distinct, slot = np.unique(key, return_inverse=True)
    place = (slot, rows["group"])
    counts, members = np.zeros((2, len(distinct), 2), int)
    np.add.at(counts, place, 1)
    members[place] = np.arange(len(key))
    wrong = counts > 1 if choices.drop_missing else counts != 1
    if pairs is not None and wrong.any():
        pair, group = np.argwhere(wrong)[0]
        count = counts[pair, group]
        raise ValueError(
            f"{option_name('pair')}: {quoted(pairs.names[distinct[pair] % 2**32])} has"
            f" {count or 'no'} rows in group {quoted(groups[group])}, and needs one"
            + ("" if count else f". Leave such pairs out with {option_name('drop_missing')}")
        )
    first, second = members[counts.all(axis=1)].T
    if lone := len(distinct) - len(first):
        notes.append(f"{counted(lone, 'value')} without a partner dropped.")
    return {role: values[first] for role, values in rows.items()} | {
        "partner": rows["value"][second]
    }


def _repeated(rows: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if "frequency" not in rows:
        return rows
    within_limit(
        f"the table, with {option_name('frequency')},", rows["frequency"].sum(), MOST_ROWS, "rows"
    )
    repeats = rows["frequency"].astype(int)
    return {role: np.repeat(values, repeats) for role, values in rows.items()}


def _sample(rows: dict[str, np.ndarray], group: int, width: int, form: Form, levels: int) -> Ragged:
    """One group's rows, under the model's names for its columns."""
    roles = ["value", *["partner"] * form.raw.paired, *(each.name for each in form.beside)]
    own = np.flatnonzero(rows["group"] == group) if width > 1 else slice(None)
    pairs = zip(form.raw.columns, roles, strict=True)
    columns = {column.name: rows[role][own] for column, role in pairs if role in rows}
    size = len(next(iter(columns.values())))
    owner = rows["by"][own].astype(np.intp) if "by" in rows else np.zeros(size, np.intp)
    return Ragged(columns, owner, levels)
