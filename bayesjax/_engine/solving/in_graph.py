"""Run rows that are traced: as plain JAX, within the program that is being compiled."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..._numerics.interpolation.piecewise import PiecewisePolynomial
from ..._numerics.types import PyTree
from ..batches import Batch
from ..methods import Answers, Status
from ..problems import Lookup, RowProgram, Solver
from .blocks import LOOKUP_WORK, largest_block
from .kernels import row_function, work_per_row

T = TypeVar("T")

# Declined rows are redone this many at a time.
_RETRY_ROWS = 16
_RUN = 128  # rows whose declines are counted together


class Graph(NamedTuple):
    """The executor of traced rows."""

    #: One of the kind that the program will run on.
    device: jax.Device
    #: That of the results. Rows are widened and narrowed block by block, to stay in the cache.
    dtype: np.dtype = np.dtype(np.float64)

    def run(self, row: RowProgram, batch: Batch) -> Answers:
        answer = self._on_rows(row_function(row, batch.structure))
        if not batch.varying:
            return answer(batch)
        work = work_per_row(row, batch.structure, batch.row_shapes, batch.varying)
        return _in_blocks(answer, batch, largest_block(work, self.device))

    def look_up(self, lookup: Lookup, table: PiecewisePolynomial, batch: Batch) -> Answers:
        def answer(numbers: list[Array]) -> Answers:
            values = lookup.values(batch.structure, numbers, table)
            declined = jnp.isnan(jax.tree.leaves(values)[0])
            status = jnp.where(declined, np.int8(Status.DECLINED), np.int8(Status.OK))
            return Answers(values, status)

        return self._on_rows(answer)(batch)

    def with_retry(self, first: Solver, second: Solver, batch: Batch) -> Answers:
        """Run `first`, and then `second` on the rows that it declines."""
        if batch.size == 1:
            answers = first(batch)
            declined = jnp.any(answers.status == np.int8(Status.DECLINED))
            return lax.cond(declined, lambda: second(batch), lambda: answers)
        largest = largest_block(LOOKUP_WORK, self.device)
        return _in_blocks(lambda rows: _retry(first(rows), second, rows), batch, largest)

    def in_float64(self) -> "Graph":
        return Graph(self.device)

    def _on_rows(self, answer: Callable[[list[Array]], Answers]) -> Solver:
        def solve(batch: Batch) -> Answers:
            values, status = batch.map(lambda row: answer([jnp.asarray(x, float) for x in row]))
            return Answers(jax.tree.map(lambda x: x.astype(self.dtype), values), status)

        return solve

    def call(self, function: Callable[..., T], *arguments: PyTree) -> T:
        return function(*arguments)

    def table(self, key: tuple, fit: Callable[[], PiecewisePolynomial]) -> PiecewisePolynomial:
        """The program fits its table each time it runs, since the numbers are not known before."""
        return fit()


def _in_blocks(solve: Solver, batch: Batch, largest: int) -> Answers:
    if batch.size <= largest:
        return solve(batch)
    # Blocks of equal size, so that the last overlaps the one before it by next to nothing.
    blocks = -(-batch.size // largest)
    size = -(-batch.size // blocks)

    @jax.jit
    def block(start: Array) -> Answers:
        columns = [lax.dynamic_slice_in_dim(x, start, size) for x in batch.columns]
        return solve(batch.with_columns(columns))

    def advance(index: Array, answers: Answers) -> Answers:
        def write(old: Array, new: Array) -> Array:
            return lax.dynamic_update_slice_in_dim(old, new, index * size, 0)

        return jax.tree.map(write, answers, block(index * size))

    shapes = jax.eval_shape(block, 0)
    empty = jax.tree.map(lambda x: jnp.zeros((batch.size, *x.shape[1:]), x.dtype), shapes)
    return lax.fori_loop(0, blocks, advance, empty)


def _retry(answers: Answers, solve: Solver, batch: Batch) -> Answers:
    """Redo the declined rows, a few at a time. They are found from counts over runs of rows."""
    declined = (answers.status == np.int8(Status.DECLINED)).astype(np.float32)
    declined = jnp.pad(declined, (0, -batch.size % _RUN)).reshape(-1, _RUN)
    totals = jnp.cumsum((declined @ np.ones(_RUN, np.float32)).astype(np.int32))
    count = min(_RETRY_ROWS, batch.size)

    def redo(index: Array, answers: Answers) -> Answers:
        ranks = jnp.minimum(index * count + jnp.arange(count), totals[-1] - 1)
        runs = jnp.searchsorted(totals, ranks, side="right")
        later = jnp.cumsum(declined[runs, ::-1], axis=1)
        within = _RUN - 1 - jnp.argmax(later >= (totals[runs] - ranks)[:, None], axis=1)
        rows = jnp.minimum(runs * _RUN + within, batch.size - 1)
        found = solve(batch.select(rows))
        return jax.tree.map(lambda old, new: old.at[rows].set(new), answers, found)

    return lax.fori_loop(0, -(-totals[-1] // count), redo, answers)
