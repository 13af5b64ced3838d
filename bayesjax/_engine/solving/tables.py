"""Fit a table for a batch whose rows differ in one statistic only."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..._numerics.interpolation.piecewise import Grid, PiecewisePolynomial, piece_ends
from ..._numerics.types import Numbers, PyTree
from ..batches import Batch, Shape, Structure, take_apart
from ..methods import Answers, Configured, RowFunction
from ..problems import Lookup, Problem, Tabulation
from .in_graph import Graph
from .kernels import float64_argument
from .on_host import Host

#: A fit takes seven values of the result for each piece.
PIECES = 512
_SAMPLE = 512
# The widest piece, in units of the narrowest feature, in which the fit's points cannot miss one.
_WIDEST_PIECE = 8


class _Reduction(NamedTuple):
    """How a batch's inputs become a statistic and shared numbers, and the structure of those."""

    lookup: Lookup
    original: Structure
    structure: Structure
    row_shapes: tuple[Shape, ...]

    def at(self, shared: list[Numbers], statistics: Numbers) -> Batch:
        """The rows that have these statistics."""
        position = self.lookup.statistic
        numbers = [*shared[:position], statistics, *shared[position:]]
        return Batch(self.structure, numbers, self.row_shapes, (position,))


def table_for(
    problem: Problem,
    batch: Batch,
    executor: Host | Graph,
    solve: Callable[[Problem, Batch, Host | Graph], Answers],
) -> tuple[Lookup, PiecewisePolynomial] | None:
    """The look-up and its table, if the batch allows one. `solve` computes rows directly."""
    definition, methods, derivatives, _ = problem
    reduction = _reduction(
        problem._replace(methods=()), batch.structure, batch.row_shapes, batch.varying
    )
    if reduction is None:
        return None
    sample = batch.select(scattered(batch.size, _SAMPLE))
    grid, shared = executor.call(Configured(_grid_and_shared, reduction), sample.numbers)
    # The methods for large batches are rougher than a table's checks allow.
    exact = tuple(method for method in methods if method.least_rows == 1)
    direct = Problem(definition, exact, derivatives, finished=False)

    def fit() -> PiecewisePolynomial:
        points = executor.call(_points, grid)
        values = solve(direct, reduction.at(shared, points), executor.in_float64()).values
        settings = reduction, definition.table, bool(derivatives)
        return executor.call(Configured(_fit, settings), grid, shared, values)

    table = executor.table((direct, reduction, *grid, *shared), fit)
    return reduction.lookup, table


@functools.lru_cache(maxsize=64)
def scattered(rows: int, count: int) -> np.ndarray:
    """Row numbers from all over a batch, in no pattern that its data could share."""
    return np.sort(np.random.default_rng(0).integers(rows, size=count))


@functools.lru_cache(maxsize=1024)
def _reduction(
    problem: Problem, structure: Structure, row_shapes: tuple[Shape, ...], varying: tuple[int, ...]
) -> _Reduction | None:
    definition, moving = problem.definition, {at for order in problem.derivatives for at in order}
    if not definition.table or (moving and definition.finish):
        return None
    if any(row_shapes[at] for at in varying) or any(row_shapes[at] for at in moving):
        return None
    if len(varying) == 1:
        return _Reduction(Lookup(definition, None, varying[0]), structure, structure, row_shapes)
    for function in definition.table.reductions:
        reduced = _reduced(function, structure, row_shapes, varying)
        if len(reduced.varying) != 1:
            continue
        # A derivative carries over only if its number passes through as it is, and into no other.
        if all(
            _reduced(function, structure, row_shapes, (at,)).passed == {at: at} for at in moving
        ):
            lookup = Lookup(definition, function, reduced.varying[0])
            return _Reduction(lookup, structure, reduced.structure, reduced.row_shapes)
    return None


class _Reduced(NamedTuple):
    """The layout of the batch that one reduction gives."""

    structure: Structure
    row_shapes: tuple[Shape, ...]
    varying: tuple[int, ...]
    #: For each number that differs by row, the position of the input that it is, if it is one.
    passed: dict[int, int | None]


def _reduced(
    function: RowFunction,
    structure: Structure,
    row_shapes: tuple[Shape, ...],
    varying: tuple[int, ...],
) -> _Reduced:
    """What a reduction makes of inputs in which these numbers differ by row."""
    found = []

    def trace(numbers: list[Array]) -> None:
        reduced, outputs, own_axes = take_apart(function(*structure.build(numbers)))
        batch, _ = Batch.of(jnp, reduced, outputs, own_axes)
        positions = {id(number): at for at, number in enumerate(numbers)}
        passed = {at: positions.get(id(outputs[at])) for at in batch.varying}
        found.append(_Reduced(reduced, batch.row_shapes, batch.varying, passed))

    shapes = [(2,) * (at in varying) + shape for at, shape in enumerate(row_shapes)]
    jax.eval_shape(trace, list(map(float64_argument, shapes)))
    return found[0]


def _grid_and_shared(reduction: _Reduction, sample: list[Array]) -> tuple[Grid, list[Array]]:
    """A grid that covers the statistic in a sample of rows, and the numbers that all rows share."""
    reduced = reduction.lookup.reduced(reduction.original.build([x.astype(float) for x in sample]))
    numbers = [jnp.asarray(x, float) for x in take_apart(reduced)[1]]
    return Grid.covering(numbers.pop(reduction.lookup.statistic), PIECES), numbers


def _points(grid: Grid) -> Array:
    return grid.points(PIECES)


def _fit(
    settings: tuple[_Reduction, Tabulation, bool], grid: Grid, shared: list[Array], values: PyTree
) -> PiecewisePolynomial:
    reduction, (tolerance, floor, _, resolution), differentiated = settings
    usable: Array | bool = True
    if resolution:
        rows = reduction.at(shared, grid.points(PIECES))
        positions = rows.map(lambda numbers: resolution(*rows.structure.build(numbers)))
        widths = jnp.abs(jnp.subtract(*piece_ends(positions)))
        usable = (widths <= _WIDEST_PIECE).reshape(PIECES, -1).all(axis=1)
    return PiecewisePolynomial.fit(grid, values, tolerance, 0 if differentiated else floor, usable)
