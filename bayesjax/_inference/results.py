"""What all results share: a short report, rows by position, a dictionary and a data frame."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias

import numpy as np

from .._engine.batches import Shape
from .._engine.labels.indexing import Indexable, as_levels, coordinates_of, positions_along
from .._engine.labels.matching import labels_for, labels_of
from .._engine.precision import is_traced
from .._numerics.types import Real
from .printing import table, tally
from .ties import exceeds

if TYPE_CHECKING:
    import pandas as pd

#: A word for one data set, or an array of them for a batch.
Labels: TypeAlias = str | np.ndarray

_MOST_ROWS_PRINTED = 20


class _Printer(Protocol):
    """IPython's pretty printer."""

    def text(self, text: str) -> None: ...


class Result(Indexable):
    """A frozen pytree of numbers. Labels and derived figures are properties."""

    #: The fields and properties that `to_dict` returns.
    columns: ClassVar[tuple[str, ...]]

    def named_values(self) -> dict[str, Real]:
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

    def to_frame(self) -> "pd.DataFrame":
        """A data frame with a row for each result, and the columns of `to_dict`.

        Its index is that of the pandas objects that came in. A grid's coordinates, such as `truth`
        and `n`, come first. Other batches with several axes have a level of the index for each.

        Returns:
            The data frame.

        >>> import bayesjax as bj, pandas as pd
        >>> data = bj.Binomial(successes=pd.Series({"fair": 11, "bent": 19}), trials=20)
        >>> bj.brc(data, null=0.5).to_frame().reject.to_dict()
        {'fair': False, 'bent': True}
        """
        import pandas as pd

        shape, columns = self._tidy()
        return pd.DataFrame({k: x.flatten() for k, x in columns.items()}, self._row_labels(shape))

    def _tidy(self) -> tuple[Shape, dict[str, np.ndarray]]:
        """The coordinates and the columns, and the shape that they all have."""
        columns = self.to_arrays()
        shape = next(iter(columns.values())).shape
        coordinates = {
            f"given_{name}" if name in columns else name: np.broadcast_to(values, shape)
            for name, values in coordinates_of(self).items()
            if not name.startswith("_")
        }
        return shape, coordinates | columns

    def _row_labels(self, shape: Shape) -> "pd.Index | None":
        """The columns may have an axis after the batch's, such as one for the predictors."""
        import pandas as pd

        batch = self._batch_shape()
        axes = labels_for(self, batch)
        if len(shape) > 1 and not coordinates_of(self):
            axes = {axis: pd.RangeIndex(batch[axis]) for axis in range(-len(batch), 0)} | axes
        later = len(shape) - len(batch)
        levels = [x[positions_along(axis - later, shape).ravel()] for axis, x in axes.items()]
        return as_levels(levels) if levels else None

    def report(self) -> str:
        """A sentence or two on a single result."""
        raise NotImplementedError

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        """A notebook shows the report too."""
        printer.text(str(self))

    def __str__(self) -> str:
        if is_traced(self):
            return repr(self)
        shape, columns = self._tidy()
        if not shape:
            return self.report()
        if not 0 < math.prod(shape) <= _MOST_ROWS_PRINTED:
            lines = tally(columns)
        elif not labels_of(self):
            lines = table(np.ndindex(shape), columns)
        else:
            lines = table(self.to_frame().index, columns)
        return "\n".join([f"{type(self).__name__} for a batch of shape {shape}", *lines])


def grade(values: Real, cuts: Sequence[float], labels: Sequence[str]) -> Labels:
    """The label of the band that each value lies in. A tie with a cut is in the lower band."""
    values = np.asarray(values)
    band = np.where(np.isnan(values), len(labels), sum(exceeds(values, cut) for cut in cuts))
    graded = np.array([*labels, "undefined"])[band]
    return graded if values.ndim else str(graded)
