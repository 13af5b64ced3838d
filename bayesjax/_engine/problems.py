"""What is asked of each row, and the JAX function that answers it by one method."""

import contextvars
import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._numerics.interpolation.piecewise import PiecewisePolynomial
from .._numerics.types import Numbers, PyTree
from .batches import Batch, Structure, take_apart
from .checks import Checked, Requirement, all_hold
from .methods import (
    NOT_COMPUTABLE,
    Answer,
    Answers,
    Failure,
    Method,
    RowFunction,
    Status,
    as_answer,
)
from .records import Deferred

#: Answers every row of a batch.
Solver = Callable[[Batch], Answers]

#: True while a row's function is traced. A verb that it calls is then plain JAX.
inside_a_row = contextvars.ContextVar("inside_a_row", default=False)


class Tabulation(NamedTuple):
    """How a result may be looked up in a table, when the rows differ in one statistic only.

    Attributes:
        tolerance: The relative error allowed.
        floor: Errors are relative to this where the result is smaller: 1 suits a logarithm.
        reductions: Each turns the inputs into others with the same result, in which fewer numbers
            may differ by row. The first that leaves just one is used.
        resolution: The inputs' position, or several, in units of the narrowest feature that the
            result may have. Without it, the table's own checks are taken to see any feature.
    """

    tolerance: float
    floor: float = 0.0
    reductions: tuple[RowFunction, ...] = ()
    resolution: RowFunction | None = None


class Definition:
    """A result for one row: how to compute it in general, and what else is known of it.

    Every hook takes the same inputs as `general`. `rowwise` describes them.
    """

    def __init__(
        self,
        general: RowFunction,
        requirements: Callable[..., Iterable[Requirement]] | None = None,
        methods: Callable[..., Iterable[Method]] | None = None,
        finish: RowFunction | None = None,
        table: Tabulation | None = None,
        explain: Callable[..., object] | None = None,
    ) -> None:
        self.general, self.requirements, self.methods = general, requirements, methods
        self.finish, self.table, self.explain = finish, table, explain
        functools.update_wrapper(self, general)  # type: ignore[arg-type]

    def __reduce__(self) -> str | tuple:
        """By name, since it has taken its function's place in a module."""
        name = self.general.__name__
        if getattr(sys.modules[self.__module__], name, None) is self:
            return name
        hooks = self.requirements, self.methods, self.finish, self.table, self.explain
        return type(self), (self.general, *hooks)

    def all_requirements(self, inputs: tuple) -> list[Requirement]:
        """Its own, and then those that the inputs' classes declare."""
        parts = jax.tree.leaves(inputs, is_leaf=lambda node: isinstance(node, Checked))
        declared = (r for part in parts if isinstance(part, Checked) for r in part.requirements())
        # All are worked out, so a later one may meet a number that an earlier one refuses.
        with np.errstate(all="ignore"):
            return [*(self.requirements(*inputs) if self.requirements else ()), *declared]


class Problem(NamedTuple):
    """What is asked of every row of a batch."""

    definition: Definition
    #: The quicker methods that are left to try before the general one.
    methods: tuple[Method, ...]
    #: For each order of derivative that is wanted too, the positions of the numbers that move.
    derivatives: tuple[tuple[int, ...], ...] = ()
    #: False while a table is fitted, which holds the values before `finish`.
    finished: bool = True

    def first_method(
        self, rows: int, complete: bool = False
    ) -> tuple["RowProgram", "Problem | None"]:
        """The quickest method for this many rows, and the problem that is left if it fails."""
        definition, methods, derivatives, finished = self
        for at, method in enumerate(methods):
            if rows >= method.least_rows and not (complete and method.partial):
                rest = Problem(definition, methods[at + 1 :], derivatives, finished)
                return RowProgram(definition, method, derivatives, finished), rest
        return RowProgram(definition, None, derivatives, finished), None


class Lookup(NamedTuple):
    """A problem that is answered from a table of one statistic."""

    definition: Definition
    reduction: RowFunction | None
    #: The statistic's position among the numbers of the reduced inputs.
    statistic: int

    def reduced(self, inputs: tuple) -> tuple:
        return self.reduction(*inputs) if self.reduction else inputs

    def values(
        self, structure: Structure, numbers: Sequence[Numbers], table: PiecewisePolynomial
    ) -> PyTree:
        """One row's values, which are NaN if the table declines it, as it does an invalid row."""
        inputs = structure.build(numbers)
        statistic = take_apart(self.reduced(inputs))[1][self.statistic]
        valid = all_hold(self.definition.all_requirements(inputs))
        values = table(jnp.where(valid, statistic, jnp.nan))
        return self.definition.finish(values, *inputs) if self.definition.finish else values


class RowProgram(NamedTuple):
    """A problem with its method chosen, where None is the general one."""

    definition: Definition
    method: Method | None
    derivatives: tuple[tuple[int, ...], ...]
    finished: bool

    def answer(self, structure: Structure, numbers: Sequence[Numbers]) -> Answers:
        """One row's values and status. With derivatives, the values are (values, partials)."""
        token = inside_a_row.set(True)
        try:
            checked = functools.partial(self._checked, structure)
            return Answers(*_differentiated(checked, self.derivatives, numbers))
        finally:
            inside_a_row.reset(token)

    def _checked(self, structure: Structure, numbers: Sequence[Numbers]) -> tuple[PyTree, Array]:
        inputs = _completed(structure.build(numbers))
        values, failures = self._compute(inputs)
        requirements = self.definition.all_requirements(inputs)
        status = jnp.int8(Status.OK)
        for place, failed in reversed(list(enumerate(failures.values()))):
            code = Status.FAILED + place if self.method is None else Status.DECLINED
            status = jnp.where(failed, np.int8(code), status)
        status = jnp.where(all_hold(requirements), status, np.int8(Status.INVALID))
        if self.definition.finish and self.finished:
            values = self.definition.finish(values, *inputs)
        # A product, unlike a selection, carries the NaN into the derivatives.
        factor = jnp.where(status == 0, 1.0, jnp.nan)
        for each in requirements:
            if each.smooth is not True:
                factor *= _one_with_slope(each.value, jnp.where(each.smooth, 0.0, jnp.nan))
        return jax.tree.map(lambda value: jnp.asarray(value, float) * factor, values), status

    def _compute(self, inputs: tuple) -> Answer:
        """A NaN that the function does not explain is a failure too."""
        function = self.method.function if self.method else self.definition.general
        values, failures = as_answer(function(*inputs))
        nans = (jnp.isnan(value).any() for value in jax.tree.leaves(values))
        any_nan = functools.reduce(jnp.logical_or, nans, failures.get(NOT_COMPUTABLE, False))
        return Answer(values, {**failures, NOT_COMPUTABLE: any_nan})

    def failures(self, structure: Structure, numbers: Sequence[Numbers]) -> list[Failure]:
        """The failures that the codes from `Status.FAILED` on stand for."""
        found: list[Failure] = []

        def trace(numbers: Sequence[Numbers]) -> None:
            inside_a_row.set(True)
            found.extend(self._compute(_completed(structure.build(numbers))).failures)

        contextvars.copy_context().run(jax.eval_shape, trace, numbers)
        return found


def _completed(inputs: tuple) -> tuple:
    """The inputs, with the work of each `Deferred` record done."""

    def is_deferred(node: object) -> bool:
        return isinstance(node, Deferred)

    return jax.tree.map(
        lambda x: x.completed() if is_deferred(x) else x, inputs, is_leaf=is_deferred
    )


def _differentiated(
    function: Callable[[Sequence[Numbers]], tuple[PyTree, Array]],
    orders: tuple[tuple[int, ...], ...],
    numbers: Sequence[Numbers],
) -> tuple[PyTree, Array]:
    """The values and status. Each order makes the values a pair: themselves, and their partial
    derivatives, as a list over the values of lists over the numbers that move.
    """
    if not orders:
        return function(numbers)

    def of_moving(moved: list[Numbers]) -> tuple[list[Array], tuple[PyTree, Array]]:
        changes = dict(zip(orders[-1], moved, strict=True))
        now = [changes.get(at, number) for at, number in enumerate(numbers)]
        values, status = _differentiated(function, orders[:-1], now)
        return jax.tree.leaves(values), (values, status)

    moving = [numbers[at] for at in orders[-1]]
    if len(moving) == 1 and not jnp.ndim(moving[0]):
        _, slopes, (values, status) = jax.jvp(of_moving, [moving], [[1.0]], has_aux=True)
        return (values, [[slope] for slope in slopes]), status
    partials, (values, status) = jax.jacrev(of_moving, has_aux=True)(moving)
    return (values, partials), status


@jax.custom_jvp
def _one_with_slope(value: Array, slope: Array) -> Array:
    """1, with this derivative in `value`. A NaN slope marks a point with no derivative."""
    return jnp.ones_like(value)


_one_with_slope.defjvps(lambda change, _, value, slope: change * slope, None)
