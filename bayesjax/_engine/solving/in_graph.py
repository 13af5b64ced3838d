"""Run rows that are traced: as plain JAX, within the program that is being compiled."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from ..._numerics.interpolation.piecewise import PiecewisePolynomial
from ..._numerics.types import PyTree
from ..batches import Batch
from ..methods import Answers, Status
from ..problems import Row
from .blocks import largest_block
from .kernels import row_function, work_per_row

T = TypeVar("T")

#: Declined rows are redone this many at a time.
RETRY_ROWS = 64
# A row of fewer operations is one fused loop, which needs no blocks to stay in the cache.
_FUSED_WORK = 256


class Graph(NamedTuple):
    """The executor of traced rows. `device` is of the kind that the program will run on."""

    device: jax.Device

    def run(self, row: Row, batch: Batch, table: PiecewisePolynomial | None = None) -> Answers:
        answer = row_function(row, batch.structure)

        def block(rows: Batch) -> Answers:
            return rows.map(lambda numbers: answer(numbers, table))

        if table or not batch.varying:
            return block(batch)
        work = work_per_row(row, batch.structure, batch.row_shapes)
        size = largest_block(work, self.device)
        if batch.size <= size or work < _FUSED_WORK:
            return block(batch)
        # Blocks of equal size, so that the last overlaps the one before it by next to nothing.
        blocks = -(-batch.size // size)
        size = -(-batch.size // blocks)

        def at(start: Array) -> Answers:
            columns = [lax.dynamic_slice_in_dim(x, start, size) for x in batch.columns]
            return block(batch.with_columns(columns))

        def advance(index: Array, answers: Answers) -> Answers:
            def write(old: Array, new: Array) -> Array:
                return lax.dynamic_update_slice_in_dim(old, new, index * size, 0)

            return jax.tree.map(write, answers, at(index * size))

        shapes = jax.eval_shape(lambda: answer([x[0] for x in _as_rows(batch)], None))
        empty = jax.tree.map(lambda x: jnp.zeros((batch.size, *x.shape), x.dtype), shapes)
        return lax.fori_loop(0, blocks, advance, empty)

    def retry(self, answers: Answers, batch: Batch, solve: Callable[[Batch], Answers]) -> Answers:
        """Have `solve` answer the rows that were declined, a few at a time."""
        # The status of each run of rows is searched first, which is quicker than listing them all.
        count, padding = batch.size, -batch.size % _RUN
        declined = jnp.pad(answers.status == Status.DECLINED, (0, padding)).reshape(-1, _RUN)
        totals = jnp.cumsum(declined.sum(axis=1, dtype=jnp.int32))

        def redo(index: Array, answers: Answers) -> Answers:
            ranks = jnp.minimum(index * RETRY_ROWS + jnp.arange(RETRY_ROWS), totals[-1] - 1)
            runs = jnp.searchsorted(totals, ranks, side="right")
            later = jnp.cumsum(declined[runs, ::-1], axis=1, dtype=jnp.int32)
            within = _RUN - 1 - jnp.argmax(later >= (totals[runs] - ranks)[:, None], axis=1)
            rows = jnp.minimum(runs * _RUN + within, count - 1)
            found = solve(batch.select(rows))
            return jax.tree.map(lambda old, new: old.at[rows].set(new), answers, found)

        return lax.fori_loop(0, -(-totals[-1] // RETRY_ROWS), redo, answers)

    def call(self, function: Callable[..., T], *arguments: PyTree) -> T:
        return function(*arguments)

    def table(self, key: tuple, fit: Callable[[], PiecewisePolynomial]) -> PiecewisePolynomial:
        """The program fits its table each time it runs, since the numbers are not known before."""
        return fit()


_RUN = 128


def _as_rows(batch: Batch) -> list[Array]:
    return [x if at in batch.varying else x[None] for at, x in enumerate(batch.numbers)]
