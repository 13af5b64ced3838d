"""The one place that chooses how a batch is computed, and retries the rows that were declined."""

import functools

from ..batches import Batch
from ..methods import Answers
from ..problems import Problem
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
_REPEAT_ROWS = 256
# A row of fewer operations is as quick as a look-up.
_TRIVIAL_WORK = 48


def solve(problem: Problem, batch: Batch, executor: Host | Graph) -> Answers:
    """Compute each distinct row once, from a table if one can serve, and else by a method."""

    def work() -> int:
        row, _ = problem.first_method(1 if batch.size >= TABLE_ROWS else batch.size)
        return work_per_row(row, batch.structure, batch.row_shapes)

    def tabulated(batch: Batch) -> Answers:
        least = TABLE_ROWS if isinstance(executor, Host) else _TRACED_TABLE_ROWS
        if batch.size < least or work() < _TRIVIAL_WORK:
            return _by_methods(problem, batch, executor)
        found = table_for(
            problem, batch, executor, functools.partial(_by_methods, executor=executor)
        )
        if found is None:
            return _by_methods(problem, batch, executor)
        answers = executor.run(found[0], batch, found[1])
        return executor.retry(answers, batch, lambda rows: _by_methods(problem, rows, executor))

    if isinstance(executor, Host) and batch.size >= _REPEAT_ROWS:
        least_group = TABLE_ROWS if problem.definition.table else batch.size
        return solve_by_repeats(batch, work, least_group, tabulated) or tabulated(batch)
    return tabulated(batch)


def _by_methods(problem: Problem, batch: Batch, executor: Host | Graph) -> Answers:
    """Run the quickest method, and give the rows that it declines to the next."""
    traced = isinstance(executor, Graph)
    row, rest = problem.first_method(batch.size, traced and batch.size < _TRACED_PARTIAL_ROWS)
    answers = executor.run(row, batch)
    # On the host even a complete method hands on its failures, which the general one can explain.
    if rest is None or (traced and row.method and not row.method.partial):
        return answers
    return executor.retry(answers, batch, lambda rows: _by_methods(rest, rows, executor))
