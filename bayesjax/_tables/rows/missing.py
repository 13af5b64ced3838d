"""Rows with a missing value: refuse them, or drop and count them where that biases nothing."""

import numpy as np

from ..._wording import counted, option_name
from ..cells.labels import joined
from ..choices import AMOUNTS, Choices
from ..forms import Form
from .layout import Part

_SURVIVORS = "Leaving out survivors would bias the test"
_SURVIVORS_TIME = "the time for which it was observed"


def complete_rows(
    rows: dict[str, np.ndarray],
    parts: list[Part],
    form: Form,
    paired: bool,
    choices: Choices,
    notes: list[str],
) -> dict[str, np.ndarray]:
    """`rows` has the cells of the parts end to end, with NaN or a negative code where missing."""
    gaps = {role: np.isnan(x) if x.dtype.kind == "f" else x < 0 for role, x in rows.items()}
    if not any(mask.any() for mask in gaps.values()):
        return rows
    keep = ~np.any(list(gaps.values()), axis=0)
    if side_by_side := paired and "pair" not in parts[0].beside:
        # A row of the file is a pair, so a missing value drops both halves.
        keep = np.tile(keep.reshape(2, -1).all(axis=0), 2)
    within = np.ones_like(keep) if paired else _above_padding(parts, gaps)
    gaps = {role: mask & within for role, mask in gaps.items()}
    advice = dict.fromkeys(gaps, _advice())
    if form.takes("event") and not choices.no_censoring:
        advice["value"] = _guard_survivors(rows, gaps, parts, notes)
    for role, mask in gaps.items() if not choices.drop_missing else ():
        _refuse(parts, role, mask, advice[role])
    if dropped := np.count_nonzero(~keep & within) // (1 + side_by_side):
        notes.append(f"{counted(dropped, 'row')} with a missing value dropped.")
    return {role: values[keep] for role, values in rows.items()}


def _advice() -> str:
    return f"is missing. Fill it in, or leave such rows out with {option_name('drop_missing')}"


def _by_part(parts: list[Part], mask: np.ndarray) -> list[np.ndarray]:
    return np.split(mask, np.cumsum([len(part.value.cells) for part in parts])[:-1])


def _refuse(parts: list[Part], role: str, mask: np.ndarray, complaint: str) -> None:
    for part, own in zip(parts, _by_part(parts, mask), strict=True):
        part.beside.get(role, part.value).refuse(own, complaint)


def _above_padding(parts: list[Part], gaps: dict[str, np.ndarray]) -> np.ndarray:
    """Below the last row that says anything of it, a column is only shorter than its neighbour."""
    if not parts[0].wide:
        return np.ones_like(gaps["value"])
    filled = ~gaps["value"] | joined([part.value.spelt("#N/A") for part in parts])
    for role in parts[0].beside.keys() & {"event", *AMOUNTS}:
        columns = {part.beside[role] for part in parts}
        # A column that the groups share, or one number for all rows, goes on regardless.
        if len(columns) > 1 and not any(column.constant for column in columns):
            filled |= ~gaps[role]
    return joined([np.logical_or.accumulate(own[::-1])[::-1] for own in _by_part(parts, filled)])


def _guard_survivors(
    rows: dict[str, np.ndarray], gaps: dict[str, np.ndarray], parts: list[Part], notes: list[str]
) -> str:
    """Refuse gaps that mean "has not failed", and return the advice for other missing times."""
    untimed = gaps["value"]
    failed, censored = (rows.get("event", np.nan) == flag for flag in (1, 0))
    if not np.any(censored) and not (untimed & failed).any():
        if "event" in rows:
            blank = "is missing, and no row is marked as censored. If a blank means that, enter 0"
            _refuse(parts, "event", gaps["event"] & ~untimed, f"{blank}. {_SURVIVORS}")
        if untimed.any():
            notes.append(
                "Rows without a time were taken for lost records. If they are units that had not"
                " failed, the test is biased."
            )
        return (
            f"is missing. If the unit has not failed, enter {_SURVIVORS_TIME} and mark it as"
            f" censored (see {option_name('event')}). {_SURVIVORS}, so"
            f" {option_name('drop_missing')} is only for lost records"
        )
    lost = untimed & censored
    if not lost.any():
        return _advice()
    advice = f"is missing. A unit that has not failed needs {_SURVIVORS_TIME}. {_SURVIVORS}"
    most_of_a_group = any(
        2 * np.count_nonzero(lost & group) > np.count_nonzero(censored & group)
        for group in (rows["group"] == code for code in np.unique(rows["group"][lost]))
    )
    if most_of_a_group or not (untimed & failed).any():
        _refuse(parts, "value", lost, advice)
    notes.append(
        f"{counted(np.count_nonzero(lost), 'survivor')} had no time. The test is biased unless"
        " times were lost by chance, for failures and survivors alike."
    )
    return advice
