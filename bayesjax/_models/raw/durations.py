"""Durations as numbers, in a stated unit."""

import datetime
import sys

import numpy as np

#: The seconds in each unit that durations can be read in. A year is 365.25 days.
UNITS = {
    "nanoseconds": 1e-9,
    "microseconds": 1e-6,
    "milliseconds": 1e-3,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86_400,
    "weeks": 604_800,
    "years": 31_557_600,
}


def check_unit(name: str, unit: str | None) -> None:
    if unit not in (None, *UNITS):
        raise ValueError(f"{name} must be one of {', '.join(UNITS)}, but is {unit!r}")


def in_seconds(durations: object) -> np.ndarray:
    """One duration or many, with NaN where one is missing. Anything else is a TypeError."""
    if isinstance(durations, datetime.timedelta):  # which pandas' own type is too
        return np.asarray(durations / datetime.timedelta(seconds=1))
    if isinstance(durations, list | tuple):
        return np.array([in_seconds(each) for each in durations])
    pandas = sys.modules.get("pandas")
    if durations is None or durations is np.ma.masked or (pandas and durations is pandas.NaT):
        return np.asarray(np.nan)
    array = np.asanyarray(durations)
    if array.dtype.kind == "O" and array.ndim:
        return in_seconds(list(array))
    if array.dtype.kind != "m" or np.datetime_data(array.dtype)[0] == "generic":
        raise TypeError
    return np.ma.filled(array / np.timedelta64(1, "s"), np.nan)
