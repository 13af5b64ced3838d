"""A contingency table of any size: are its rows and columns independent?"""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Literal, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import Requirement, between, quantity
from ..._engine.labels.matching import with_index
from ..._numerics.distributions.log_densities import (
    log_gamma_peak,
    log_rising_factorial,
    poisson_kernel,
)
from ..._numerics.distributions.tails import gamma_tails
from ..._numerics.elementary import at_least, log
from ..._numerics.types import ArrayLike, PyTree, Quantity, Real
from ..formulas.count_laws import BinomialLaw
from ..protocol import COUNT, LARGEST_COUNT, Model
from ..raw.variables import Variable
from ..reporting import Names, Omnibus, Wording, extremes
from ..studies import Study, Totals
from .cross_tabulation import cross_tabulate

Margin: TypeAlias = Literal["rows", "columns", "total"]
_MARGINS = {
    "rows": "The row totals were taken as fixed",
    "columns": "The column totals were taken as fixed",
    "total": "Only the grand total was taken as fixed",
}
_SIDE = between(2, 100)


class ContingencyStudy(Study):
    """Rows of `n` each. The truth is the log odds ratio of any four neighbouring cells."""

    n: Quantity = quantity(between(1, LARGEST_COUNT), "the total of each row")
    rows: Quantity = quantity(_SIDE, "the number of rows", default=2.0)
    columns: Quantity = quantity(_SIDE, "the number of columns", default=2.0)
    unit = "observations in each row"

    def constraints(self) -> Iterable[Requirement]:
        for name in self.quantities():
            value = getattr(self, name)
            yield Requirement(name, value, value % 1 == 0, "be a whole number")

    def tables(self) -> PyTree:
        return np.outer(*(np.arange(k) - (k - 1) / 2 for k in (self.rows, self.columns)))

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        rows, columns = tables.shape
        logits = jnp.broadcast_to(truth[..., None, None] * tables, (size, rows, columns))
        logits = logits.reshape(-1, columns).T

        def draw(left: Real, column: tuple[jax.Array, Real]) -> tuple[Real, Real]:
            count = BinomialLaw(left, column[1]).sample(column[0], len(left), truth.dtype)
            return left - count, count

        # Each column takes a binomial share of what the earlier ones have left.
        chances = jnp.exp(logits - jax.lax.cumlogsumexp(logits, reverse=True))[:-1]
        keys, start = jax.random.split(key, columns - 1), jnp.full(size * rows, self.n, truth.dtype)
        last, others = jax.lax.scan(draw, start, (keys, chances))
        return (jnp.vstack([others, last]).T.reshape(size, rows, columns),)

    def summarise(self, totals: Totals, truth: Real) -> Model:
        return Contingency.unchecked(counts=totals[0], fixed="rows")


class Contingency(Model):
    """A table of counts, on the last two axes: are its rows and columns independent?

    The Bayes factor is Gunel and Dickey's, with uniform priors on the chances. It depends on what
    the study `fixed`: the totals of the "rows" or of the "columns", or only the grand "total".
    `p_value` is Pearson's χ² test, with no continuity correction.

    >>> import bayesjax as bj
    >>> float(bj.bayes_factor(bj.Contingency(counts=[[10, 3, 7], [4, 12, 9]], fixed="rows")).bf10)
    8.111
    """

    counts: Quantity = quantity(COUNT, "the counts, row by row", axes=2)
    fixed: Margin = dataclasses.field(
        default="rows",
        metadata={
            "static": True,
            "meaning": "the totals that the study fixed: rows, columns or total",
        },
    )
    classical_test = "χ² test of Pearson"
    omnibus = Omnibus(
        "rows and columns are independent",
        "they are associated",
        "uniform on the chances (Gunel and Dickey)",
    )
    wording = Wording("an association")
    test_statistic = "χ²"
    study = ContingencyStudy
    variables = (
        Variable("group", "the labels of the rows", labels=True),
        Variable("value", "the labels of the columns", labels=True),
    )

    def __post_init__(self) -> None:
        if not (isinstance(self.fixed, str) and self.fixed in _MARGINS):
            raise ValueError(f'fixed must be "rows", "columns" or "total", but is {self.fixed!r}')
        _refuse_margins(self.counts)
        super().__post_init__()
        if min(self.counts.shape[-2:]) < 2:
            shape = " by ".join(map(str, self.counts.shape[-2:]))
            raise ValueError(f"counts must have at least two rows and two columns, but is {shape}")

    @classmethod
    def from_samples(
        cls,
        rows: ArrayLike,
        columns: ArrayLike,
        *,
        frequency: ArrayLike | None = None,
        fixed: Margin = "rows",
        shape: tuple[int, int] | None = None,
    ) -> Self:
        """Count the observations of each pair of labels, in the labels' sorted order.

        Args:
            rows: Each observation's row label, on the last axis.
            columns: Its column label.
            frequency: How many times each counts.
            fixed: The margin that the study fixed.
            shape: The table's size, if the labels are its indices from 0. Traced labels need it.

        Returns:
            The model, with one table for each row of a batch of labels.

        >>> Contingency.from_samples(["a", "a", "b"], ["no", "yes", "yes"]).counts
        array([[1., 1.],
               [0., 1.]])
        """
        data = cls(counts=cross_tabulate(rows, columns, frequency, shape), fixed=fixed)
        return with_index(data, getattr(rows, "columns", getattr(columns, "columns", None)))

    @classmethod
    def from_variables(cls, columns: Mapping[str, PyTree], **settings: Margin) -> Self:
        sides = columns["group"].cat, columns["value"].cat
        shape = len(sides[0].categories), len(sides[1].categories)
        counts = cross_tabulate(sides[0].codes, sides[1].codes, columns.get("frequency"), shape)
        return cls(counts=counts, **settings)

    def assumptions(self) -> list[str]:
        return [f"{_MARGINS[self.fixed]}."]

    def omnibus_log_bf10(self) -> Real:
        """Ratios of multivariate beta functions, arranged so that large counts do not cancel."""
        counts = self.counts.T if self.fixed == "columns" else self.counts
        (rows, columns), total = counts.shape, counts.sum()
        shared = (
            _log_association(counts + 1) + log_rising_factorial(counts.sum(0) + 1, rows - 1).sum()
        )
        shared -= log_rising_factorial(total + columns, counts.size - columns)
        if self.fixed != "total":
            return shared + (rows - 1) * math.lgamma(columns)
        by_row = log_rising_factorial(counts.sum(1) + 1, columns - 1).sum()
        constant = math.lgamma(counts.size) - math.lgamma(rows) - math.lgamma(columns)
        return shared + by_row - log_rising_factorial(total + rows, counts.size - rows) + constant

    @classmethod
    def pattern(cls, fields: Mapping[str, Real], names: Names) -> str:
        """The column whose share differs most between the rows."""
        counts: np.ndarray = np.array(fields["counts"])
        (rows,) = np.nonzero(counts.sum(1))
        if not rows.size:
            return "The table is empty"
        shares = counts[rows] / counts[rows].sum(1, keepdims=True)
        column = int(np.ptp(shares, axis=0).round(12).argmax())
        subject = f"The share of {names.categories[column]}"
        groups = [names.groups[row] for row in rows.tolist()]
        return extremes(subject, 100 * shares[:, column], groups, "%")

    def classical_statistic(self) -> tuple[Real, ...]:
        """An empty row or column says nothing, and has no degrees of freedom."""
        rows, columns = self.counts.sum(1), self.counts.sum(0)
        expected = jnp.outer(rows, columns) / at_least(rows.sum(), 1e-100)
        statistic = ((self.counts - expected) ** 2 / jnp.where(expected > 0, expected, 1.0)).sum()
        df = at_least((rows > 0).sum() - 1.0, 0.0) * at_least((columns > 0).sum() - 1.0, 0.0)
        return statistic, df

    def omnibus_log_p_value(self) -> Real:
        statistic, df = self.classical_statistic()
        log_tail = gamma_tails(log(at_least(statistic, 1e-100) / 2), at_least(df, 1.0) / 2)[1]
        return jnp.where(df > 0, log_tail, 0.0)


def _refuse_margins(counts: object) -> None:
    """A data frame's row or column of totals would pass for one more category."""
    for labels in getattr(counts, "axes", ()):
        if len(labels) > 2 and str(labels[-1]).lower() in ("all", "total", "sum"):
            raise ValueError(f"counts must not hold its own totals: drop {labels[-1]!r}")


def _log_association(cells: Real) -> Real:
    """log of ΠΓ(cells)·Γ(total) over ΠΓ(row totals)·ΠΓ(column totals), for positive cells."""
    rows, columns, total = cells.sum(1), cells.sum(0), cells.sum()
    half_deviance = -poisson_kernel(log(jnp.outer(rows, columns) / total), cells, pad=0.0).sum()
    margins = log_gamma_peak(rows).sum() + log_gamma_peak(columns).sum()
    return half_deviance + margins - log_gamma_peak(cells).sum() - log_gamma_peak(total)
