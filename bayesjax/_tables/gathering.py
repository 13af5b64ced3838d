"""From the chosen columns to clean rows. No row is left out without a word."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from .._engine.checks import NON_NEGATIVE, Bounds
from .choices import AMOUNTS, Choices, counted, listed, quoted
from .columns import Column
from .forms import Form
from .groups import choose_groups
from .labels import Labels, describe_events, joined, read_flags, read_labels, require_labels
from .layout import Part
from .limits import MOST_ROWS, within_limit
from .missing import complete_rows
from .observations import Observations
from .running_totals import as_increments


class Gathered(NamedTuple):
    observations: Observations
    groups: list[str]
    levels: list[str] | None


def gather(parts: list[Part], form: Form, choices: Choices, notes: list[str]) -> Gathered:
    _encode_together(parts)
    parts, groups = choose_groups(parts, form, choices, notes)
    paired = form.takes("pair") and len(groups.names) == 2
    if choices.pair is not None and not paired:
        raise ValueError("--pair needs two groups to match")
    require_labels([part.value for part in parts], choices.success, "--success")
    if choices.event is not None:
        events = [part.beside["event"] for part in parts]
        require_labels(events, choices.event_value, "--event-value")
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
    shape = (1 if levels is None else len(levels), 1 if paired else len(groups.names))
    rows["cell"] = np.multiply(rows.get("by", 0), shape[1], dtype=np.intp) + rows["group"]
    if form.takes("totals") and ("trials" in rows or not form.takes("trials")):
        rows = as_increments(rows, rows["cell"], parts, choices)
    return Gathered(_observations(rows, shape), groups.names, levels)


def _encode_together(parts: list[Part]) -> None:
    """Hashing labels is much of the work on a large file, and Arrow does it outside the GIL."""
    roles = ("by", "group", "pair", "event")
    columns = {part.beside[role] for part in parts for role in roles if role in part.beside}
    with ThreadPoolExecutor(len(roles)) as pool:
        list(pool.map(lambda column: column.coded, columns))


def _note_durations(parts: list[Part], choices: Choices, notes: list[str]) -> None:
    if choices.unit is None:
        return
    columns = [
        part.beside.get(role, part.value) for part in parts for role in ("value", "exposure")
    ]
    names = list(dict.fromkeys(column.name for column in columns if column.has_durations))
    if not names:
        raise ValueError(
            f"--unit is for durations, and column {quoted(parts[0].value.name)} holds none."
            " Plain numbers are read as they stand"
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
        read = {"value": read_flags(part.value, choices.success, "--success", "a success", notes)}
    else:
        read = {"value": checked(part.value, form.bounds, form.whole)}
    for role, column in part.beside.items():
        if role == "event":
            read[role] = read_flags(
                column, choices.event_value, "--event-value", "a failure", notes
            )
            notes.append(describe_events(column, read[role]))
        elif role in AMOUNTS:
            read[role] = checked(column, NON_NEGATIVE, whole=role != "exposure")
    if "trials" in read:
        part.value.refuse(read["value"] > read["trials"], "is more than the row's trials")
    if "exposure" in read:
        part.value.refuse((read["value"] > 0) & (read["exposure"] == 0), "has no exposure")
    return read


def _row_by_row(parts: list[Part]) -> np.ndarray:
    """Each row's pair, where no column names it."""
    if not parts[0].wide:
        raise ValueError(
            "two groups must be matched for this model: name with --pair the column that says"
            " which rows belong together"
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
            f"--pair: {quoted(pairs.names[distinct[pair] % 2**32])} has {count or 'no'} rows in"
            f" group {quoted(groups[group])}, and needs one"
            + ("" if count else ". Leave such pairs out with --drop-missing")
        )
    first, second = members[counts.all(axis=1)].T
    if lone := len(distinct) - len(first):
        notes.append(f"{counted(lone, 'value')} without a partner dropped.")
    return {role: values[first] for role, values in rows.items()} | {
        "partner": rows["value"][second]
    }


def _observations(rows: dict[str, np.ndarray], shape: tuple[int, int]) -> Observations:
    if "frequency" in rows:
        within_limit("the table, with --frequency,", rows["frequency"].sum(), MOST_ROWS, "rows")
        repeats = rows["frequency"].astype(int)
        rows = {role: np.repeat(values, repeats) for role, values in rows.items()}
    companion = next((rows[r] for r in ("event", "exposure", "trials") if r in rows), None)
    return Observations(rows["value"], rows["cell"], shape, companion, rows.get("partner"))
