"""Counts that are totals so far, as A/B tools export them, and so must not be added up."""

import re

import numpy as np

from ..._wording import listed, option_name
from ..choices import Choices
from .layout import Part

_NAMED_SO = re.compile(r"\bcum|_cum|kumul|running|so.?far|to.?date|ytd")
#: Real totals are sometimes corrected downwards, so not every step need rise.
_RISING_SHARE = 0.9


def as_increments(
    rows: dict[str, np.ndarray], cell: np.ndarray, parts: list[Part], choices: Choices
) -> dict[str, np.ndarray]:
    """What each row adds to its `cell`. Stop at what may be running totals, if nothing is said."""
    roles = ["value", *(role for role in ("trials", "exposure") if role in rows)]
    columns = [part.beside.get(role, part.value) for part in parts for role in roles]
    names = list(dict.fromkeys(column.name for column in columns))
    named_so = any(_NAMED_SO.search(name.lower()) for name in names)
    if choices.totals == "separate" or not (choices.totals or named_so or len(roles) > 1):
        return rows
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(cell.astype(np.min_scalar_type(cell.max(initial=0))), kind="stable")
    same_cell = np.diff(cell[order]) == 0
    later, earlier = order[1:][same_cell], order[:-1][same_cell]
    steps = {role: rows[role][later] - rows[role][earlier] for role in roles}
    where = f"{columns[0].source}: {listed(names)}"
    if choices.totals == "running":
        if not _could_be_added(steps).all():
            raise ValueError(
                f"{where} are not running totals: from one row of a group to the next a total"
                " falls, or the count outruns its trials or exposure. Put the earliest row first"
            )
        increments = {role: rows[role].copy() for role in roles}
        for role, step in steps.items():
            increments[role][later] = step
        return rows | increments
    # Two rows of a group often rise by chance.
    if (named_so or np.bincount(cell, minlength=1).max() > 2) and _keep_one_direction(steps):
        raise ValueError(
            f"{where} may be running totals, which must not be added up. Give"
            f" {option_name('totals')} running if each row includes those before it, or"
            f" {option_name('totals')} separate if it does not"
        )
    return rows


def _could_be_added(steps: dict[str, np.ndarray]) -> np.ndarray:
    """Which steps from row to row are possible observations themselves."""
    count = steps["value"]
    if "exposure" in steps:
        return (count >= 0) & (steps["exposure"] >= 0) & ((steps["exposure"] > 0) | (count == 0))
    return (count >= 0) & (count <= steps.get("trials", count))


def _keep_one_direction(steps: dict[str, np.ndarray]) -> bool:
    """Whether the totals grow down the table or, with the latest row first, up it."""
    moved = np.any([step != 0 for step in steps.values()], axis=0)
    return bool(moved.any()) and any(
        _could_be_added({role: sign * step[moved] for role, step in steps.items()}).mean()
        >= _RISING_SHARE
        for sign in (1, -1)
    )
