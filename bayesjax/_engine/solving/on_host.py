"""Run rows that are NumPy arrays: in compiled blocks, which threads share out."""

import collections
import math
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import SingleDeviceSharding
from jax.tree_util import PyTreeDef

from ..._numerics.interpolation.piecewise import Grid, PiecewisePolynomial
from ..._numerics.types import PyTree
from ..batches import Batch, Shape, Structure
from ..methods import Answers, Status
from ..precision import float64_scope
from ..problems import Row
from ..records import Record, static
from ..threads import share_out
from .blocks import block_size
from .kernels import call, compiled, float64_argument, row_function, work_per_row

T = TypeVar("T")

_MOST_TABLES = 256
# A single row of fewer operations runs about as fast however it is compiled.
_SMALL_WORK = 2**21
# A look-up has no more operations than this.
_LOOKUP_WORK = 64
_tables: collections.OrderedDict[Hashable, PiecewisePolynomial] = collections.OrderedDict()
_tables_lock = threading.Lock()


class Host(NamedTuple):
    """The executor of concrete rows. `device` does the arithmetic."""

    device: jax.Device

    def run(self, row: Row, batch: Batch, table: PiecewisePolynomial | None = None) -> Answers:
        structure, numbers, row_shapes, varying = batch
        # Single numbers travel as one array, since each transfer costs microseconds.
        scalars = np.array([x for x in numbers if not getattr(x, "ndim", 0)], np.float64)
        shared = [x for at, x in enumerate(numbers) if row_shapes[at] and at not in varying]
        if not varying:
            kernel = compiled(Block(row, structure, row_shapes, (), 0, None, self.device))
            return kernel(scalars, shared, [], None).unpack()
        work = _LOOKUP_WORK if table else work_per_row(row, structure, row_shapes)
        size = block_size(batch.size, work, self.device)
        form = table and _table_form(table)
        kernel = compiled(Block(row, structure, row_shapes, varying, size, form, self.device))
        return _in_blocks(lambda rows: kernel(scalars, shared, rows, table), batch.columns, size)

    def retry(self, answers: Answers, batch: Batch, solve: Callable[[Batch], Answers]) -> Answers:
        """Have `solve` answer the rows that were declined."""
        if not answers.status.any():
            return answers
        if not batch.varying:
            return solve(batch) if answers.status == Status.DECLINED else answers
        (rows,) = np.nonzero(answers.status == Status.DECLINED)
        if len(rows):
            write_rows(answers, rows, solve(batch.select(rows)))
        return answers

    def call(self, function: Callable[..., T], *arguments: PyTree) -> T:
        found = call(function, SingleDeviceSharding(self.device), *arguments)
        return jax.tree.map(np.asarray, found)

    def table(self, key: tuple, fit: Callable[[], PiecewisePolynomial]) -> PiecewisePolynomial:
        """The table for a key whose leaves may be arrays. Recent ones are remembered."""
        leaves = (x.tobytes() if hasattr(x, "tobytes") else x for x in key)
        key = (self.device, *leaves)
        with _tables_lock:
            table = _tables.pop(key, None)
        table = table or jax.device_put(fit(), self.device)
        with _tables_lock:
            _tables[key] = table
            while len(_tables) > _MOST_TABLES:
                _tables.popitem(last=False)
        return table


def write_rows(answers: Answers, rows: np.ndarray | slice, found: Answers) -> None:
    for old, new in zip(jax.tree.leaves(answers), jax.tree.leaves(found), strict=True):
        old[rows] = new


def _table_form(table: PiecewisePolynomial) -> tuple[PyTreeDef, Shape]:
    leaves, tree = jax.tree.flatten(table.coefficients)
    return tree, leaves[0].shape


class _Packed(Record):
    """One row's answers in a single array."""

    numbers: Array
    tree: PyTreeDef = static()
    shapes: tuple[Shape, ...] = static()

    @classmethod
    def of(cls, answers: Answers) -> "_Packed":
        leaves, tree = jax.tree.flatten(answers)
        numbers = jnp.concatenate([leaf.astype(float).ravel() for leaf in leaves])
        return cls(numbers, tree, tuple(leaf.shape for leaf in leaves))

    def unpack(self) -> Answers:
        numbers = np.array(self.numbers)
        if not any(self.shapes):
            return self.tree.unflatten(numbers)
        parts = np.split(numbers, np.cumsum(list(map(math.prod, self.shapes)))[:-1])
        return self.tree.unflatten(
            x.reshape(s)[()] for x, s in zip(parts, self.shapes, strict=True)
        )


class Block(NamedTuple):
    """The kernel for `size` rows of a batch, or for a single row if none of its numbers vary."""

    row: Row
    structure: Structure
    row_shapes: tuple[Shape, ...]
    varying: tuple[int, ...]
    size: int
    table_form: tuple[PyTreeDef, Shape] | None
    device: jax.Device

    def __call__(
        self, scalars: Array, shared: list[Array], rows: list[Array], table: PyTree
    ) -> Answers | _Packed:
        singles, arrays, columns = iter(scalars), iter(shared), iter(rows)
        numbers = [
            next(columns if at in self.varying else arrays if shape else singles)
            for at, shape in enumerate(self.row_shapes)
        ]
        answer = row_function(self.row, self.structure)
        batch = Batch(self.structure, numbers, self.row_shapes, self.varying)
        answers = batch.map(lambda row: answer(row, table))
        return answers if self.varying else _Packed.of(answers)

    def arguments(self) -> Sequence[PyTree]:
        def argument(*shape: int) -> jax.ShapeDtypeStruct:
            return float64_argument(shape, self.device)

        shared = [shape for at, shape in enumerate(self.row_shapes) if at not in self.varying]
        rows = [argument(self.size, *self.row_shapes[at]) for at in self.varying]
        table = None
        if self.table_form:
            tree, shape = self.table_form
            grid = Grid(argument(), *[argument().update(dtype=np.int64)] * 2)  # type: ignore[arg-type]
            table = PiecewisePolynomial(grid, tree.unflatten([argument(*shape)] * tree.num_leaves))
        return argument(shared.count(())), [argument(*s) for s in shared if s], rows, table

    def is_small(self) -> bool:
        row = self.row, self.structure, self.row_shapes
        return not self.varying and work_per_row(*row) < _SMALL_WORK


def _in_blocks(
    kernel: Callable[[list[np.ndarray]], Answers], columns: list[np.ndarray], size: int
) -> Answers:
    count = len(columns[0])
    if count <= size:
        found = kernel([_padded(column, size) for column in columns])
        return jax.tree.map(lambda result: np.asarray(result)[:count].copy(), found)
    first = kernel([column[:size] for column in columns])
    answers = jax.tree.map(lambda part: np.empty((count, *part.shape[1:]), part.dtype), first)

    def compute(start: int) -> None:
        rows = slice(start, start + size)
        with float64_scope():
            found = kernel([column[rows] for column in columns]) if start else first
        write_rows(answers, rows, found)

    share_out(compute, _starts(columns[0], size))
    return answers


def _padded(column: np.ndarray, size: int) -> np.ndarray:
    padded = np.empty((size, *column.shape[1:]))
    # Copies of a real row keep every loop in the kernel as short as it would be without them.
    padded[: len(column)], padded[len(column) :] = column, column[0] if len(column) else np.nan
    return padded


def _starts(column: np.ndarray, size: int) -> list[int]:
    """Where the blocks begin. The last overlaps the one before it."""
    last = len(column) - size
    # JAX reads a block in place only if it begins on a 64-byte boundary.
    misalignment = column.ctypes.data % 64 // column.itemsize if last > 8 * size > 1024 else 0
    return [0, *range(size - misalignment, last, size), last]
