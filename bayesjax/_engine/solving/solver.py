"""The one place that chooses how a batch is computed, and retries the rows that were declined."""

import functools
import math
from collections.abc import Sequence

import jax
import numpy as np

from ..._numerics.types import Numbers, PyTree
from ..batches import Batch, Structure, broadcast
from ..checks import enforce
from ..methods import Answers, Method
from ..precision import float64_scope
from ..problems import Definition, Problem
from .in_graph import Graph
from .kernels import work_per_row
from .on_host import Host
from .repeats import solve_by_repeats
from .tables import PIECES, table_for

#: A table is fitted for at least as many rows as its fit takes values.
TABLE_ROWS = 8 * PIECES
# A caller's program fits its table on every run, and compiles every method whether or not a row
# needs it.
_TRACED_TABLE_ROWS, _TRACED_PARTIAL_ROWS = 8 * TABLE_ROWS, 2048
# Fewer rows are worth those compilations too, from this many operations: tens of milliseconds.
_SLOW_WORK = 2**27
_REPEAT_ROWS = 256
# Up to this many rows, NumPy has finished before a kernel would have been called.
_NUMPY_ROWS = 2048
# A row of fewer operations is as quick as a look-up.
_TRIVIAL_WORK = 48


def solve_in_numpy(
    definition: Definition, methods: tuple[Method, ...], inputs: tuple
) -> PyTree | None:
    """A few rows on the host, if the first method has a form that needs no kernel."""
    if definition.finish or not (methods and (formula := methods[0].in_numpy)):
        return None
    shapes = []
    for leaf in jax.tree_util.default_registry.flatten(inputs)[0]:
        if type(leaf) is np.ndarray and leaf.dtype == np.float64:
            shapes.append(leaf.shape)
        elif type(leaf) is not np.float64:
            return None
    if shapes and math.prod(broadcast(shapes)) > _NUMPY_ROWS:
        return None
    enforce(definition.requirements(*inputs) if definition.requirements else ())
    return formula(*inputs)


def solve_on_host(
    problem: Problem,
    structure: Structure,
    numbers: list[Numbers],
    own_axes: Sequence[int],
    device: jax.Device,
) -> Answers:
    """Concrete numbers in, and NumPy arrays in the shape of the batch out."""
    numbers = [x if type(x) is np.float64 else np.asarray(x, float)[()] for x in numbers]
    batch, shape = Batch.of(np, structure, numbers, own_axes)
    with float64_scope():
        return solve(problem, batch, Host(device)).in_shape(shape)


def solve(problem: Problem, batch: Batch, executor: Host | Graph) -> Answers:
    """Compute each distinct row once, from a table if one can serve, and else by a method."""
    if batch.size < _REPEAT_ROWS:
        return _by_methods(problem, batch, executor)
    by_methods = functools.partial(_by_methods, problem, executor=executor)
    table_rows = TABLE_ROWS if isinstance(executor, Host) else _TRACED_TABLE_ROWS

    def work() -> int:
        row, _ = problem.first_method(batch.size)
        return work_per_row(row, batch.structure, batch.row_shapes)

    def by_table(rows: Batch) -> Answers:
        worthwhile = rows.size >= table_rows and work() > _TRIVIAL_WORK
        if worthwhile and (found := table_for(problem, rows, executor, _by_methods)):
            return executor.with_retry(
                functools.partial(executor.look_up, *found), by_methods, rows
            )
        return by_methods(rows)

    if isinstance(executor, Graph):
        return by_table(batch)
    least_group = table_rows if problem.definition.table else batch.size
    return solve_by_repeats(batch, work, least_group, by_table) or by_table(batch)


def _by_methods(problem: Problem, batch: Batch, executor: Host | Graph) -> Answers:
    """Run the quickest method, and give the rows that it declines to the next."""
    traced = isinstance(executor, Graph)
    row, rest = problem.first_method(batch.size, traced and _quick_anyway(problem, batch))
    # On the host even a complete method hands on its failures, which the general one can explain.
    if rest is None or (traced and row.method and not row.method.partial):
        return executor.run(row, batch)
    return executor.with_retry(
        lambda rows: executor.run(row, rows), lambda rows: _by_methods(rest, rows, executor), batch
    )


def _quick_anyway(problem: Problem, batch: Batch) -> bool:
    """Whether a caller's program can do without the methods that may decline a row."""
    if batch.size >= _TRACED_PARTIAL_ROWS:
        return False
    row, _ = problem.first_method(batch.size, complete=True)
    return batch.size * work_per_row(row, batch.structure, batch.row_shapes) < _SLOW_WORK
