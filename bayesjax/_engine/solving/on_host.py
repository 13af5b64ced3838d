"""Run rows that are NumPy arrays: in compiled blocks, which threads share out."""

import collections
import dataclasses
import math
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import make_single_device_sharding
from jax.tree_util import PyTreeDef

from ..._jax_internals import ONE_THREAD, QUICK_COMPILATION
from ..._numerics.interpolation.piecewise import Grid, PiecewisePolynomial
from ..._numerics.types import PyTree
from ..batches import Batch, Shape, Structure, shape_of
from ..methods import Answers, Status
from ..precision import float64_scope
from ..problems import Lookup, RowProgram, Solver
from ..threads import share_out
from .blocks import LOOKUP_WORK, block_size
from .kernels import call, compiled, float64_argument, row_function, work_per_row

T = TypeVar("T")

_MOST_TABLES = 256
# A single row of fewer operations runs about as fast however it is compiled.
_SMALL_WORK = 2**21
_QUIET_NAN_BITS = 0x7FF8 << 48
_tables: collections.OrderedDict[Hashable, PiecewisePolynomial] = collections.OrderedDict()
_tables_lock = threading.Lock()


class Host(NamedTuple):
    """The executor of concrete rows. `device` does the arithmetic."""

    device: jax.Device

    def run(self, row: RowProgram, batch: Batch) -> Answers:
        layout = batch.structure, batch.row_shapes, batch.varying
        if not batch.varying:
            kernel = compiled(Block(row, *layout, 0, self.device))
            packed, packing = kernel(*_shared_numbers(batch), [], None)
            return packing.unpack(packed)
        width = max(math.prod(batch.row_shapes[at]) for at in batch.varying)
        size = block_size(batch.size, work_per_row(row, *layout), self.device, width)
        kernel, shared = compiled(Block(row, *layout, size, self.device)), _shared_numbers(batch)
        return _in_blocks(lambda rows: kernel(*shared, rows, None), batch.columns, size)

    def look_up(self, lookup: Lookup, table: PiecewisePolynomial, batch: Batch) -> Answers:
        layout = batch.structure, batch.row_shapes, batch.varying
        size, shared = block_size(batch.size, LOOKUP_WORK, self.device), _shared_numbers(batch)
        coefficients, tree = jax.tree.flatten(table.coefficients)
        kernel = compiled(Block(lookup, *layout, size, self.device, (tree, coefficients[0].shape)))
        return _in_blocks(lambda rows: kernel(*shared, rows, table), batch.columns, size)

    def with_retry(self, first: Solver, second: Solver, batch: Batch) -> Answers:
        """Run `first`, and then `second` on the rows that it declines."""
        answers = first(batch)
        if not batch.varying:
            return second(batch) if int(answers.status) == Status.DECLINED else answers
        if np.count_nonzero(answers.status):
            (rows,) = np.nonzero(answers.status == np.int8(Status.DECLINED))
            if len(rows):
                write_rows(answers, rows, second(batch.select(rows)))
        return answers

    def in_float64(self) -> "Host":
        return self

    def call(self, function: Callable[..., T], *arguments: PyTree) -> T:
        found = call(function, make_single_device_sharding(self.device), *arguments)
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


def _shared_numbers(batch: Batch) -> tuple[np.ndarray, list[np.ndarray]]:
    """The single numbers, as one array since each transfer costs microseconds, and the arrays."""
    if not batch.varying and not any(batch.row_shapes):
        return np.array(batch.numbers, np.float64), []
    shared = [x for at, x in enumerate(batch.numbers) if at not in batch.varying]
    scalars = np.array([x for x in shared if not shape_of(x)], np.float64)
    return scalars, [x for x in shared if shape_of(x)]


def write_rows(answers: Answers, rows: np.ndarray | slice, found: Answers) -> None:
    for old, new in zip(jax.tree.leaves(answers), jax.tree.leaves(found), strict=True):
        old[rows] = new


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Packing:
    """How one row's answers lie in a single array, which is quicker to fetch than several."""

    tree: PyTreeDef
    shapes: tuple[Shape, ...]

    @classmethod
    def pack(cls, answers: Answers) -> tuple[Array, "_Packing"]:
        leaves, tree = jax.tree.flatten(answers)
        numbers = jnp.concatenate([leaf.astype(float).ravel() for leaf in leaves])
        return numbers, cls(tree, tuple(leaf.shape for leaf in leaves))

    def unpack(self, packed: Array) -> Answers:
        numbers = np.asarray(packed)
        if not any(self.shapes):
            return self.tree.unflatten(numbers)
        parts = np.split(numbers.copy(), np.cumsum(list(map(math.prod, self.shapes)))[:-1])
        return self.tree.unflatten(
            x.reshape(s)[()] for x, s in zip(parts, self.shapes, strict=True)
        )


class Block(NamedTuple):
    """The kernel for `size` rows of a batch, or for a single row if none of its numbers vary."""

    row: RowProgram | Lookup
    structure: Structure
    row_shapes: tuple[Shape, ...]
    varying: tuple[int, ...]
    size: int
    device: jax.Device
    #: For a look-up: the structure and shape of the table's coefficients.
    table_form: tuple[PyTreeDef, Shape] | None = None

    def __call__(
        self, scalars: Array, shared: list[Array], rows: list[Array], table: PyTree
    ) -> PyTree:
        singles, arrays, columns = iter(scalars), iter(shared), iter(rows)
        numbers = [
            next(columns if at in self.varying else arrays if shape else singles)
            for at, shape in enumerate(self.row_shapes)
        ]
        batch = Batch(self.structure, numbers, self.row_shapes, self.varying)
        if isinstance(row := self.row, Lookup):
            values = batch.map(lambda numbers: row.values(self.structure, numbers, table))
            return _with_status_in_nans(values, jnp.full(self.size, Status.DECLINED))
        answers = batch.map(row_function(row, self.structure))
        return _with_status_in_nans(*answers) if self.varying else _Packing.pack(answers)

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

    def cpu_options(self) -> dict | None:
        if self.varying:
            return ONE_THREAD
        row = self.row, self.structure, self.row_shapes
        return QUICK_COMPILATION if work_per_row(*row) < _SMALL_WORK else None


def _with_status_in_nans(values: PyTree, status: Array) -> PyTree:
    """Put each row's status in the spare bits of its NaNs, which a failed row always has.

    XLA would compute most of a row twice, to give the status as an array of its own.
    """
    marked = jax.lax.bitcast_convert_type(status.astype(np.int64) | _QUIET_NAN_BITS, np.float64)
    return jax.tree.map(lambda x: jnp.where(jnp.isnan(x.T), marked, x.T).T, values)


def _read_status(leaves: list[np.ndarray], status: np.ndarray) -> None:
    """Fill in `status`, which is all OK so far, from the NaNs among a block's values."""
    values = next((leaf for leaf in leaves if leaf.size), None)
    if values is not None and math.isnan(values.min()):
        first = values.reshape(len(values), -1)[:, 0]
        failed = np.isnan(first)
        status[failed] = first[failed].view(np.int64) - _QUIET_NAN_BITS


def _in_blocks(
    kernel: Callable[[list[np.ndarray]], PyTree], columns: list[np.ndarray], size: int
) -> Answers:
    count = len(columns[0])
    first, tree = jax.tree.flatten(kernel([_padded(column[:size], size) for column in columns]))
    leaves = [np.empty((count, *part.shape[1:])) for part in first]
    status = np.zeros(count, np.int8)

    def compute(start: int) -> None:
        rows, found = slice(start, start + size), first
        if start:
            with float64_scope():
                found = jax.tree.leaves(kernel([column[rows] for column in columns]))
        parts = [np.asarray(part)[:count] for part in found]
        for leaf, part in zip(leaves, parts, strict=True):
            leaf[rows] = part
        _read_status(parts, status[rows])

    share_out(compute, _starts(columns[0], size) if count > size else [0])
    return Answers(jax.tree.unflatten(tree, leaves), status)


def _padded(column: np.ndarray, size: int) -> np.ndarray:
    if len(column) == size:
        return column
    padded = np.empty((size, *column.shape[1:]))
    # Copies of a real row keep every loop in the kernel as short as it would be without them.
    padded[: len(column)], padded[len(column) :] = column, column[0] if len(column) else np.nan
    return padded


def _starts(column: np.ndarray, size: int) -> list[int]:
    """Where the blocks begin. The last overlaps the one before it."""
    last = len(column) - size
    # JAX reads a block in place only if it begins on a 64-byte boundary.
    aligning = (k for k in range(8) if (column.ctypes.data - k * column.strides[0]) % 64 == 0)
    misalignment = next(aligning, 0) if last > 8 * size > 1024 else 0
    return [0, *range(size - misalignment, last, size), last]
