"""What all results share: a short report, and a dictionary for JSON and data frames."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from .._engine.precision import is_traced
from .._engine.records import Record
from .._numerics.types import Real
from .ties import exceeds

#: A word for one data set, or an array of them for a batch.
Labels: TypeAlias = str | np.ndarray


class Result(Record):
    """A frozen pytree of numbers. Labels and derived figures are properties."""

    #: The fields and properties that `to_dict` returns. The first is summarised for a batch.
    columns: ClassVar[tuple[str, ...]]

    def named_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.columns}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Each column as a NumPy array, all of one shape.

        Returns:
            The columns by name, ready for `pandas.DataFrame`.

        >>> import bayesjax as bj
        >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
        >>> list(bj.brc(data).to_arrays())
        ['statistic', 'threshold', 'reject', 'evidence']
        """
        named = self.named_values()
        return dict(zip(named, np.broadcast_arrays(*map(np.asarray, named.values())), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Each column as a Python number or string, or as a list of them for a batch.

        Returns:
            The columns by name, ready for JSON.

        >>> import bayesjax as bj
        >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
        >>> bj.brc(data).to_dict()["reject"]
        False
        """
        return {name: values.tolist() for name, values in self.to_arrays().items()}

    def report(self) -> str:
        """A sentence or two on a single result."""
        raise NotImplementedError

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook shows the report too."""
        printer.text(str(self))

    def __str__(self) -> str:
        if is_traced(self):
            return repr(self)
        columns = self.to_arrays()
        first = columns[self.columns[0]]
        if first.ndim == 0:
            return self.report()
        lines = [f"{type(self).__name__} for a batch of shape {first.shape}"]
        lines += [f"  {name}: {_summary(values)}" for name, values in columns.items() if first.size]
        return "\n".join(lines)


def _summary(values: np.ndarray) -> str:
    if values.dtype.kind in "bUO":
        labels, counts = np.unique(values, return_counts=True)
        return ", ".join(f"{label} {count:,}" for label, count in zip(labels, counts, strict=True))
    known = values[~np.isnan(values)]
    if not known.size:
        return "NaN"
    low, middle, high = np.quantile(known, [0, 0.5, 1], method="nearest")
    missing = f", NaN {values.size - known.size:,}" if known.size < values.size else ""
    spread = f"{low:.4g}" if low == high else f"median {middle:.4g}, from {low:.4g} to {high:.4g}"
    return spread + missing


def grade(values: Real, cuts: Sequence[float], labels: Sequence[str]) -> Labels:
    """The label of the band that each value lies in. A tie with a cut is in the lower band."""
    values = np.asarray(values)
    band = np.where(np.isnan(values), len(labels), sum(exceeds(values, cut) for cut in cuts))
    graded = np.array([*labels, "undefined"])[band]
    return graded if values.ndim else str(graded)
