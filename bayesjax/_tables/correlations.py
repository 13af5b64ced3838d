"""The correlation of every pair of a table's columns, each from the rows that have both."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import jax
import numpy as np
import pandas as pd

from .._engine.labels.matching import with_index
from .._engine.partial import without_failed_rows
from .._models.means.correlation import Correlation
from .._models.raw.reduction import from_statistics
from .._models.raw.samples import Ragged
from .._numerics.types import ArrayLike
from .._wording import listed, quoted
from .choices import Choices
from .rows import ambiguities
from .rows.layout import INDEX_NAMES
from .sources.files import load, paths_of
from .variables import find_columns, numbers_of

# Pairs are summarised together, up to about this many rows in all.
_ROWS_AT_ONCE = 2**18


@dataclasses.dataclass(frozen=True, repr=False)
class CorrelationMatrix:
    """The correlations of pairs of columns, as one batch for any verb."""

    #: One data set for each of `pairs`, with its own n.
    data: Correlation
    pairs: list[tuple[str, str]]
    names: list[str]
    #: The pairs that have no correlation to test, each with its reason.
    skipped: dict[tuple[str, str], str]
    #: What was left out or assumed.
    notes: list[str]
    options: Mapping[str, object] = dataclasses.field(default_factory=dict)

    def square(self, values: ArrayLike) -> pd.DataFrame:
        """Lay out a figure for each pair as a symmetric table.

        Args:
            values: One for each of `pairs`, such as `data.r` or a verb's result.

        Returns:
            A data frame, with NaN on the diagonal and for skipped pairs.

        >>> matrix = correlation_matrix({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})
        >>> float(matrix.square(matrix.data.r).loc["b", "a"])
        0.8
        """
        figures: np.ndarray = np.asarray(values)
        if figures.shape != (len(self.pairs),):
            raise ValueError(
                f"values must have one entry for each of {len(self.pairs)} pairs,"
                f" but has shape {figures.shape}"
            )
        names = pd.Index(self.names)
        first, second = (names.get_indexer(side) for side in zip(*self.pairs, strict=True))
        table = np.full((len(names),) * 2, np.nan, float if figures.dtype.kind in "iuf" else object)
        table[first, second] = table[second, first] = figures
        return pd.DataFrame(table, names, names)

    def __repr__(self) -> str:
        skipped = [f"{listed(pair)} was skipped: {why}." for pair, why in self.skipped.items()]
        table = self.square(self.data.r).to_string(float_format="{:.3f}".format, na_rep="")
        return "\n".join([table, *self.notes, *skipped[:10]])


def correlation_matrix(
    source: object,
    columns: Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    unit: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> CorrelationMatrix:
    """Correlate every pair of columns. Each pair uses the rows in which both have a value.

    Args:
        source: A data frame or a path, as for `read`, or an array with a column for each variable.
        columns: Those to use. By default, all that hold numbers, but for row numbers and ids.
        decimal: As in `read`.
        unit: As in `read`.
        encoding: As in `read`.
        sheet: As in `read`.

    Returns:
        The pairs. Their `data` go to any verb, and `square` lays its results out as a matrix.

    >>> frame = {"a": [1, 2, 3, 4, 5], "b": [1, 3, 2, 4, None], "c": [2, 1, 5, 3, 9]}
    >>> correlation_matrix(frame).data.n
    array([4., 5., 4.])
    """
    if isinstance(source, np.ndarray | jax.Array) and source.ndim == 2:
        source = pd.DataFrame(source).rename(columns=lambda place: f"x{place + 1}")
    choices = Choices(value=columns, decimal=decimal, unit=unit, encoding=encoding, sheet=sheet)
    names, values, notes = _variables(source, choices)
    places = np.array(list(itertools.combinations(range(len(names)), 2)))
    pairs = [(names[first], names[second]) for first, second in places]
    step = max(_ROWS_AT_ONCE // values.shape[1], 1)
    parts = [_summary(*values[places[at : at + step].T]) for at in range(0, len(places), step)]
    summary = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def pairs_at(rows: np.ndarray) -> Correlation:
        return from_statistics(Correlation, [{k: x[rows] for k, x in summary.items()}], {})

    few = summary["n"] < Correlation.raw_data.least
    reasons = dict.fromkeys(np.flatnonzero(few).tolist(), "fewer than 3 rows have both values")
    usable, _, refused = without_failed_rows(pairs_at, np.flatnonzero(~few), lambda *_: "")
    for at in refused:
        constant = [name for k, name in enumerate(pairs[at], 1) if summary[f"_x{k}"][at] == 0]
        reasons[at] = f"{quoted(constant[0])} is constant" if constant else "they lie on a line"
    if not usable.size:
        raise ValueError(f"no pair can be tested. For {listed(pairs[0])}, {reasons[0]}")
    kept, skipped = [pairs[at] for at in usable], {pairs[at]: reasons[at] for at in sorted(reasons)}
    data = with_index(pairs_at(usable), pd.MultiIndex.from_tuples(kept, names=["x1", "x2"]))
    options = {"files": paths_of([source]), "columns": columns}
    options |= {"decimal": decimal, "unit": unit, "encoding": encoding, "sheet": sheet}
    return CorrelationMatrix(data, kept, names, skipped, notes, options)


def _variables(source: object, choices: Choices) -> tuple[list[str], np.ndarray, list[str]]:
    """The columns' names, their values with a row for each, and notes."""
    table = load(source, choices)
    ambiguities.refuse_totals(table)
    if choices.value is not None:
        chosen = find_columns(table, "columns", choices.value)
    else:
        chosen = [c for c in table.columns if c.mostly_numbers and not INDEX_NAMES.fullmatch(c.key)]
        if others := [column.name for column in table.columns if column not in chosen]:
            table.notes.append(f"Left out, as labels or row numbers: {listed(others)}.")
    names = [column.name for column in chosen]
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError(
            "two or more columns of numbers are needed, each with a name of its own, but there are:"
            f" {listed(names) or 'none'}"
        )
    return names, np.array([numbers_of(column, choices) for column in chosen]), table.notes


def _summary(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    both = ~(np.isnan(first) | np.isnan(second))
    sample = Ragged({"x1": first[both], "x2": second[both]}, np.nonzero(both)[0], len(both))
    with np.errstate(all="ignore"):
        return Correlation.raw_data.summary(sample, {})
