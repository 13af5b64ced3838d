"""Turn a JAX function of one row into a function of batches, under the precision rule."""

from collections.abc import Callable, Iterable
from typing import NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from .._jax_internals import Tracer
from .._numerics.types import Numbers, PyTree
from .batches import NUMBERS, Batch, select_rows, take_apart
from .checks import Requirement, enforce
from .methods import Answers, Method, RowFunction, Status
from .precision import HOST, Precision, default_device, float64_scope, to_host
from .problems import Definition, Problem, Tabulation, inside_a_row
from .solving.in_graph import Graph
from .solving.solver import solve_in_numpy, solve_on_host
from .solving.transformations import Evaluation, solve_concrete


class Rowwise(Definition):
    """Call it with pytrees whose numbers broadcast. Other leaves, such as text, are constants."""

    def __call__(self, *inputs: PyTree) -> PyTree:
        """The values. A row with no answer raises a `RowError`, or is NaN if it is traced."""
        methods = self._methods_for(inputs)
        if (values := solve_in_numpy(self, methods, inputs)) is not None:
            return values
        values, status = self._solve(methods, inputs)
        if not isinstance(status, Tracer) and _any(status):
            self._refuse(inputs, np.asarray(status))
        return values

    def answers(self, *inputs: PyTree) -> Answers:
        """The values and each row's `Status`. No row raises."""
        return self._solve(self._methods_for(inputs), inputs)

    def _methods_for(self, inputs: tuple) -> tuple[Method, ...]:
        return tuple(self.methods(*inputs)) if self.methods else ()

    def _solve(self, methods: tuple[Method, ...], inputs: tuple) -> Answers:
        structure, numbers, own_axes = take_apart(inputs)
        problem = Problem(self, methods)
        precision = HOST if NUMBERS.issuperset(map(type, numbers)) else Precision.of(numbers)
        if precision is HOST:
            return solve_on_host(problem, structure, numbers, own_axes, default_device())
        if not precision.traced:
            found = solve_concrete(problem, structure, numbers, own_axes, precision)
            return found._replace(values=jax.tree.map(precision.place, found.values))
        if not inside_a_row.get():
            return Evaluation.apply(problem, structure, numbers, own_axes, precision.dtype)
        # Another row's function is the caller, so this is float64 and in a block already.
        numbers = list(map(jnp.asarray, numbers))
        batch, shape = Batch.of(jnp, structure, numbers, own_axes)
        row, _ = problem.first_method(1, complete=True)
        return Graph(default_device()).run(row, batch).in_shape(shape)

    def _refuse(self, inputs: tuple, status: np.ndarray) -> NoReturn:
        inputs = to_host(inputs)
        enforce(self.all_requirements(inputs))
        index = np.unravel_index(np.argmax(status != Status.OK), status.shape)
        first = select_rows(inputs, status.shape, index)
        if self.explain:
            self.explain(*first)
        structure, numbers, _ = take_apart(first)
        with float64_scope():
            general, _ = Problem(self, ()).first_method(1)
            failures = general.failures(structure, [jnp.asarray(x, float) for x in numbers])
        # A status below FAILED names no failure, and gets the last, which is the most general.
        reason, error = failures[max(int(status[index]) - Status.FAILED, -1)]
        raise error(reason, status == status[index])


def _any(status: Numbers) -> bool:
    """On a device, only the flag comes back."""
    if isinstance(status, jax.Array):
        return bool(status.any())
    return bool(np.count_nonzero(status) if status.ndim else status)


def rowwise(
    *,
    requirements: Callable[..., Iterable[Requirement]] | None = None,
    methods: Callable[..., Iterable[Method]] | None = None,
    finish: RowFunction | None = None,
    table: Tabulation | None = None,
    explain: Callable[..., object] | None = None,
) -> Callable[[RowFunction], Rowwise]:
    """Decorate the general way to compute one row. Each hook takes the same inputs as that does.

    Args:
        requirements: Conditions on the inputs, beyond those that their own classes declare.
        methods: Quicker ways, the quickest first. It sees the whole batch, as concrete as it came.
        finish: A last step after any method or table. It takes their values before the inputs.
        table: Whether and how a large batch may be tabulated.
        explain: Called on the first concrete row that fails, and may raise a better error.
    """
    return lambda general: Rowwise(general, requirements, methods, finish, table, explain)
