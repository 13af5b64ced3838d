"""The result of a simulation."""

import math
from typing import Self

import numpy as np

from ..._engine.batches import Shape
from ..._engine.checks import FRACTION
from ..._engine.labels.indexing import Key, as_parts, coordinates_of, pick, positions_along
from ..._engine.records import static
from ..._inference.results import Result
from ..._numerics.types import ArrayLike, Real
from .histograms import Histogram

#: The coordinate that holds each cell's rule in words, such as "d > 5". Data frames leave it out.
LABEL = "_label"


def shared_label(labels: np.ndarray, otherwise: str) -> str:
    distinct = set(np.ravel(labels))
    return str(distinct.pop()) if len(distinct) == 1 else otherwise


def share(count: Real, draws: Real) -> Real:
    with np.errstate(invalid="ignore"):
        return count / draws


class Simulation(Result):
    """How often a rule fired.

    The last axis runs over `labels` when there is a list of thresholds or of rules. A data set
    with no statistic is in `undefined` and in `draws`, and not in `count`. With a list of rules,
    `result[i]` keeps `disagreements` and `histogram` only if it keeps the last axis whole.
    """

    count: Real
    undefined: Real
    draws: Real
    #: With a list of rules: in how many data sets both of two columns fired, on the last two axes.
    together: Real | None
    #: On request: the scores' distribution, with an axis for the rules if there is a list of them.
    histogram: Histogram | None
    labels: tuple[str, ...] = static()
    partial: bool = static()
    columns = ("rate", "stderr", "lower", "upper", "count", "undefined", "draws")

    @property
    def rate(self) -> Real:
        return share(self.count, self.draws)

    @property
    def stderr(self) -> Real:
        return np.sqrt(share(self.rate * (1 - self.rate), self.draws))

    def interval(self, level: ArrayLike = 0.95) -> tuple[Real, Real]:
        """The exact (Clopper–Pearson) confidence interval for the rate.

        Args:
            level: The confidence level.

        Returns:
            The lower and the upper end.

        >>> import bayesjax as bj
        >>> rule = bj.BRCRule(null=1, threshold=2.5)
        >>> result = bj.simulate(bj.ExponentialRatio, rule, truth=3, n=10, draws=10**6, seed=0)
        >>> [float(end) for end in result.interval()]
        [0.65, 0.65]
        """
        from scipy.special import betaincinv

        tail, not_fired = (1 - FRACTION.accept("level", level)) / 2, self.draws - self.count
        lower = np.where(self.count > 0, betaincinv(self.count, not_fired + 1, tail), 0.0)
        upper = np.where(not_fired > 0, betaincinv(self.count + 1, not_fired, 1 - tail), 1.0)
        return lower[()], upper[()]

    @property
    def lower(self) -> Real:
        """The lower end of the exact 95% interval."""
        return self.interval()[0]

    @property
    def upper(self) -> Real:
        return self.interval()[1]

    @property
    def disagreements(self) -> Real:
        """For each pair of columns, the data sets in which just one of the two fired."""
        if self.together is None:
            raise ValueError("disagreements need a list of rules")
        return self.count[..., :, None] + self.count[..., None, :] - 2 * self.together

    def _batch_shape(self) -> Shape:
        return np.shape(self.count)

    def __getitem__(self, key: Key) -> Self:
        rows = Result.__getitem__(self.replace(together=None, histogram=None), key)
        shape = self._batch_shape()
        parts = as_parts(self, shape, key)
        listed = self.together is not None
        bins = None if self.histogram is None else self.histogram.counts
        # These two belong to cells of the grid, which has no axis for rules or thresholds.
        grid = shape[:-1] if listed else shape if bins is None else bins.shape[:-1]
        places = np.arange(math.prod(grid)).reshape(grid + (1,) * (len(shape) - len(grid)))
        cells, columns = (pick(x, shape, parts) for x in (places, positions_along(-1, shape)))
        whole = len(grid) < len(shape) and columns.shape[-1:] == shape[-1:]
        if whole and (columns == np.arange(shape[-1])).all() and (cells == cells[..., :1]).all():
            cells = cells[..., 0]
        elif listed:
            return rows.replace(labels=rows._labels_among(self, parts))

        def in_cells(values: Real) -> Real:
            return values.reshape(-1, *values.shape[len(grid) :])[cells]

        return rows.replace(
            labels=rows._labels_among(self, parts),
            together=None if self.together is None else in_cells(self.together),
            histogram=None if bins is None else Histogram(in_cells(bins)),
        )

    def _labels_among(self, source: Self, parts: tuple) -> tuple[str, ...]:
        """The labels of the rows that were picked from `source`."""
        general = pick(np.array(source.labels, object), source._batch_shape(), parts)
        general, own = np.atleast_1d(general, coordinates_of(self).get(LABEL, general))
        labels = [
            shared_label(own[..., at], shared_label(general[..., at], "several rules"))
            for at in range(own.shape[-1])
        ]
        return tuple(labels[:1] if len(source.labels) == 1 and len(set(labels)) == 1 else labels)

    def report(self) -> str:
        rows = np.broadcast_arrays(
            self.labels, self.rate, *self.interval(), self.undefined, self.draws
        )
        lines = []
        for label, rate, lower, upper, undefined, draws in zip(*rows, strict=True):
            line = f"rate {rate:.5g} (95% interval {lower:.5g} to {upper:.5g}) in {draws:,} draws"
            if undefined:
                line += f", of which {undefined:,} had no statistic and count as not firing"
            lines.append(f"{label}: {line}.")
        return "\n".join(lines)

    def __str__(self) -> str:
        others = coordinates_of(self).keys() - {LABEL, "rule", "threshold"}
        varies = any(len(set(coordinates_of(self)[name].flat)) > 1 for name in others)
        one_cell = np.shape(self.count) in ((), (len(self.labels),)) and not varies
        text = self.report() if one_cell else super().__str__()
        return f"Partial result: the run was interrupted.\n{text}" if self.partial else text
