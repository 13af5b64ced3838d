"""From the chosen columns to clean rows. No row is left out without a word."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from .._numerics.checks import NON_NEGATIVE, Bounds
from .choices import AMOUNTS, Choices, counted, quoted
from .columns import Column
from .forms import Form
from .groups import choose_groups
from .labels import Labels, joined, read_flags, read_labels, require_labels
from .layout import Part
from .limits import MOST_ROWS, within_limit
from .observations import Observations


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
    rows = _numbers(parts, form, choices, notes) | {"group": groups.codes}
    labels = {
        role: read_labels([part.beside[role] for part in parts], choices.match_case, notes)
        for role in ("by", "pair")
        if role in parts[0].beside
    }
    rows |= {role: each.codes for role, each in labels.items()}
    if paired and "pair" not in rows:
        rows["pair"] = _row_by_row(parts)
    rows = _complete(rows, parts, paired, choices, notes)
    if paired:
        rows = _matched(rows, labels.get("pair"), groups.names, choices, notes)
    levels = labels["by"].names if "by" in labels else None
    shape = (1 if levels is None else len(levels), 1 if paired else len(groups.names))
    return Gathered(_observations(rows, shape), groups.names, levels)


def _encode_together(parts: list[Part]) -> None:
    """Hashing labels is much of the work on a large file, and Arrow does it outside the GIL."""
    roles = ("by", "group", "pair", "event")
    columns = {part.beside[role] for part in parts for role in roles if role in part.beside}
    with ThreadPoolExecutor(len(roles)) as pool:
        list(pool.map(lambda column: column.coded, columns))


def _numbers(
    parts: list[Part], form: Form, choices: Choices, notes: list[str]
) -> dict[str, np.ndarray]:
    each = [_numbers_of(part, form, choices, notes) for part in parts]
    return {role: joined([numbers[role] for numbers in each]) for role in each[0]}


def _numbers_of(
    part: Part, form: Form, choices: Choices, notes: list[str]
) -> dict[str, np.ndarray]:
    def checked(column: Column, bounds: Bounds, whole: bool) -> np.ndarray:
        numbers = column.numbers(choices.decimal)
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
        elif role in AMOUNTS:
            read[role] = checked(column, NON_NEGATIVE, whole=role != "exposure")
    if "trials" in read:
        part.value.refuse(read["value"] > read["trials"], "is more than the row's trials")
    if "exposure" in read:
        part.value.refuse((read["value"] > 0) & (read["exposure"] == 0), "has no exposure")
    return read


def _complete(
    rows: dict[str, np.ndarray], parts: list[Part], paired: bool, choices: Choices, notes: list[str]
) -> dict[str, np.ndarray]:
    gaps = {role: np.isnan(x) if x.dtype.kind == "f" else x < 0 for role, x in rows.items()}
    gaps = {role: mask for role, mask in gaps.items() if mask.any()}
    if not gaps:
        return rows
    keep, dropped, start = ~np.any(list(gaps.values()), axis=0), 0, 0
    if side_by_side := paired and "pair" not in parts[0].beside:
        # A row of the file is a pair, and goes whole.
        keep = np.tile(keep.reshape(2, -1).all(axis=0), 2)
    for part in parts:
        stop = start + len(part.value.cells)
        own = {role: mask[start:stop] for role, mask in gaps.items()}
        within = np.ones(stop - start, bool)
        if part.wide and not paired and "value" in own:
            # Below the last value, a column is only shorter than its neighbour.
            within[len(np.trim_zeros(~own["value"], "b")) :] = False
        for role, mask in own.items() if not choices.drop_missing else ():
            advice = "is missing. Fill it in, or leave such rows out with --drop-missing"
            part.beside.get(role, part.value).refuse(mask & within, advice)
        dropped += int(np.count_nonzero(~keep[start:stop] & within))
        start = stop
    if dropped:
        notes.append(
            f"{counted(dropped // (1 + side_by_side), 'row')} with a missing value dropped."
        )
    return {role: values[keep] for role, values in rows.items()}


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
    cell = np.multiply(rows.get("by", 0), shape[1], dtype=np.intp)
    cell += rows["group"]
    companion = next((rows[r] for r in ("event", "exposure", "trials") if r in rows), None)
    return Observations(rows["value"], cell, shape, companion, rows.get("partner"))
