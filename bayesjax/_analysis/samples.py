"""From the arguments of a check or a summary to the samples that it works on, in NumPy."""

import math
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from .._engine.batches import Shape
from .._engine.checks import enforce
from .._models.lifetimes.late_entry import entry_requirements, entry_summary
from .._models.lifetimes.time_on_test import LIFETIMES
from .._models.raw.columns import RawData
from .._models.raw.samples import Ragged, Rectangular
from .._numerics.types import ArrayLike

if TYPE_CHECKING:
    import pandas as pd

#: The pandas labels of the data sets, if they came with any.
_Index: TypeAlias = "pd.Index | None"


def observed_groups(
    raw_data: RawData, *samples: ArrayLike | None, **named: object
) -> tuple[list[Rectangular], _Index]:
    """Each group's columns in one shape, from the arguments of `from_samples`."""
    held, groups = raw_data.observed(*samples, **named), []
    for layout in raw_data.arguments(raw_data.groups or len(samples)):
        given = {column.name: held.samples[k] for k, column in layout.items() if k in held.samples}
        arrays = np.broadcast_arrays(*(np.asarray(each, float) for each in given.values()))
        groups.append(Rectangular(np, dict(zip(given, arrays, strict=True))))
    return groups, held.labels


def as_ragged(*groups: Rectangular) -> tuple[list[Ragged], Shape]:
    """The groups with their data sets numbered in one list, and the shape of that batch."""
    shape = np.broadcast_shapes(*(group["x"].shape[:-1] for group in groups))
    count, samples = math.prod(shape), []
    for group in groups:
        size = group["x"].shape[-1]
        columns: dict[str, np.ndarray] = {
            k: np.broadcast_to(x, (*shape, size)).ravel() for k, x in group.columns.items()
        }
        samples.append(Ragged(columns, np.arange(count * size) // size, count))
    return samples, shape


def observed_lifetimes(
    x: ArrayLike, event: ArrayLike | None, entry: ArrayLike | None, unit: str | None
) -> tuple[Ragged, Shape, _Index]:
    """One group's lifetimes, with the shape and the labels of their batch."""
    (group,), index = observed_groups(LIFETIMES, x, event, entry, unit=unit)
    enforce(entry_requirements("", entry_summary(group)))
    (sample,), shape = as_ragged(group)
    return sample, shape, index
