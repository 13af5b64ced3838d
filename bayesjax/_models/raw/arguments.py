"""Observations as people hold them: lists, arrays, Series, data frames and durations."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
import numpy as np

from ..._engine.arguments import as_real
from ..._engine.checks import FINITE, Bounds, Requirement, broadcast_shape, enforce
from ..._engine.errors import RowError
from ..._engine.labels.matching import aligned, broadcast_by_label, index_of
from ..._engine.precision import apply, is_traced
from ..._numerics.types import ArrayLike, Real
from ..._wording import counted
from .durations import UNITS, check_unit, in_seconds

if TYPE_CHECKING:
    import pandas as pd


class SampleArguments(NamedTuple):
    """Arguments as numbers, with any observations on the last axis."""

    samples: dict[str, Real]
    options: dict[str, object]
    #: The labels of the batch, if it came from a data frame's columns or from a Series.
    labels: "pd.Index | None"


def as_sample_arguments(
    groups: Sequence[Mapping[str, object]],
    options: Mapping[str, object] | None = None,
    unit: str | None = None,
    least: int = 1,
) -> SampleArguments:
    """Convert samples, but leave their values unchecked.

    Args:
        groups: For each group, its arguments by name. They are paired, and so matched by label.
        options: Values for each data set, which are matched with the data frames' columns.
        unit: That of any durations.
        least: The fewest observations in a group.
    """
    check_unit("unit", unit)
    named = {name: x for group in groups for name, x in aligned(group)[0].items()}
    named, options, index = _match_batches(named, dict(options or {}))
    durations = {name: _seconds(x) for name, x in (named | options).items()}
    timed = {name: seconds for name, seconds in durations.items() if seconds is not None}
    if timed and unit is None:
        raise ValueError(f'{next(iter(timed))} holds durations: give unit=, such as unit="hours"')
    if unit is not None and not timed:
        raise ValueError("unit is for durations, and there are none. Plain numbers need no unit")
    converted = {name: seconds / UNITS[str(unit)] for name, seconds in timed.items()}
    samples = {name: as_real(name, converted.get(name, x)) for name, x in named.items()}
    samples = {name: x.T if _is_frame(named[name]) else x for name, x in samples.items()}
    for group in groups:
        _check_lengths({name: samples[name] for name in group}, least)
    if len({x.shape[:-1] for x in samples.values()}) > 1:
        broadcast_shape(**{name: np.broadcast_to(0, x.shape[:-1]) for name, x in samples.items()})
    return SampleArguments(
        samples, {name: converted.get(name, x) for name, x in options.items()}, index
    )


@contextlib.contextmanager
def sample_arguments(
    groups: Sequence[Mapping[str, object]],
    options: Mapping[str, object] | None = None,
    unit: str | None = None,
    least: int = 1,
) -> Iterator[SampleArguments]:
    """`as_sample_arguments`, in a block whose errors name the data set and the observation."""
    held = as_sample_arguments(groups, options, unit, least)
    try:
        yield held
    except RowError as error:
        name = getattr(error, "name", "")
        if name in held.samples and error.failed.shape == held.samples[name].shape:
            observations = next(aligned(group)[1] for group in groups if name in group)
            error.label({-2: held.labels, -1: observations})
        elif error.failed.ndim == 1:
            error.label({-1: held.labels})
        raise


def _is_frame(value: object) -> bool:
    return (
        index_of(value) is not None and hasattr(value, "columns") and getattr(value, "ndim", 0) == 2
    )


def _match_batches(named: dict, options: dict) -> tuple[dict, dict, "pd.Index | None"]:
    """A data frame's columns are its data sets. Those with wholly other names go by position."""
    frames = {name: x for name, x in named.items() if _is_frame(x)}
    if not frames:
        options, labels = broadcast_by_label(options)
        return named, options, labels.get(-1)
    leader = max(frames, key=lambda name: frames[name].shape[1])
    titles, series = frames[leader].columns, sys.modules["pandas"].Series
    places = {
        name: series(range(x.shape[1]), x.columns)
        for name, x in ({leader: frames[leader]} | frames).items()
        if x.columns.isin(titles).any() and (x.shape[1] > 1 or len(titles) == 1)
    }
    matched, _ = aligned(places | options)
    reordered = {name: frames[name].iloc[:, matched[name].to_numpy()] for name in places}
    return named | reordered, {name: matched[name] for name in options}, titles


def _seconds(value: object) -> np.ndarray | None:
    if value is None or getattr(getattr(value, "dtype", None), "kind", "O") in "biuf":
        return None
    try:
        seconds = in_seconds(value)
    except (TypeError, ValueError):
        return None
    return None if np.isnan(seconds).all() else seconds


def _check_lengths(group: dict[str, Real], least: int) -> None:
    for name, values in group.items():
        if values.ndim == 0 or values.shape[-1] < least:
            count = "a single number" if values.ndim == 0 else values.shape[-1]
            raise ValueError(
                f"{name} must be a list of at least {counted(least, 'observation')},"
                f" but has {count}"
            )
    if len({values.shape[-1] for values in group.values()}) > 1:
        lengths = " and ".join(f"{name} has {values.shape[-1]}" for name, values in group.items())
        raise ValueError(f"the lengths must match, but {lengths}")


def checked(name: str, values: Real, bounds: Bounds, whole: bool = False) -> Real:
    """Bad values raise, or become NaN if they are traced."""
    values = bounds.accept(name, values)
    if is_traced(values):
        valid = bounds.contains(values) & ((values % 1 == 0) if whole else True)
        return jnp.where(valid, values, jnp.nan)
    if whole:
        holds = apply(lambda xp, x: x == xp.floor(x), values)
        enforce([Requirement(name, values, holds, "be a whole number")])
    return values


def observations(
    name: str, values: ArrayLike, bounds: Bounds = FINITE, *, least: int = 1, whole: bool = False
) -> Real:
    """Check one sample, for a `from_samples` that is written by hand.

    Args:
        name: The argument's name, for messages.
        values: The observations: on the last axis, or down the columns of a data frame.
        bounds: Their range.
        least: The fewest that are needed.
        whole: Whether they must be whole numbers.

    Returns:
        An array with the observations on its last axis. Bad ones raise, or are NaN if traced.

    >>> observations("x", [1, 2, 3])
    array([1., 2., 3.])
    """
    with sample_arguments([{name: values}], least=least) as held:
        return checked(name, held.samples[name], bounds, whole)
