"""Evaluate a function of one row over a batch, under the precision rule."""

from collections.abc import Iterable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from .batches import Batch, row_count, select_rows
from .blocks import map_concrete
from .checks import Checked, Requirement, all_hold, at_index, enforce
from .precision import HOST, Precision, to_host
from .records import Real, Record
from .tracing import map_traced, map_traced_twice

# What a batch must take before a quicker task is worth compiling, and before a second one is.
_LONG_NANOSECONDS, _LONGER_NANOSECONDS = 1e6, 1e8
_FEWEST_ROWS = 32
# A caller's `jit` compiles both tasks whether or not a row needs the second.
_FEWEST_TRACED_ROWS = 2048


class Task(Record):
    """A computation together with its inputs. The leaves broadcast, and `run` sees one row."""

    def run(self) -> Any:
        """One row's result: a number or a pytree of numbers, whose first is NaN on failure."""
        raise NotImplementedError

    def on_host(self) -> Any:
        """The result for single Python numbers, if NumPy can give it sooner than a kernel."""
        return None

    def cost(self) -> float:
        """Rough nanoseconds for a row. It sets the block size."""
        return 1000

    @property
    def partial(self) -> bool:
        """Whether it may give NaN for rows that a later task should then take."""
        return False

    def requirements(self) -> Iterable[Requirement]:
        """Conditions on the inputs, beyond those that their own classes declare."""
        return ()

    def failure(self) -> str | None:
        """Why this single concrete row gave NaN, or None if NaN is a proper answer."""
        return "the inputs are beyond the range in which the result can be computed"

    def __call__(self) -> Any:
        requirements = list(self.requirements())
        valid = all_hold(self._declared()) & all_hold(requirements)
        # A product, unlike a selection, carries the NaN into the derivatives.
        factor = jnp.where(valid, 1.0, jnp.nan)
        for each in requirements:
            if each.smooth is not True:
                factor *= _one_with_slope(each.value, jnp.where(each.smooth, 0.0, jnp.nan))
        return jax.tree.map(lambda value: value * factor.astype(value.dtype), self.run())

    def _declared(self) -> Iterable[Requirement]:
        for part in jax.tree.leaves(self, is_leaf=lambda node: isinstance(node, Checked)):
            if isinstance(part, Checked):
                yield from part.requirements()


@jax.custom_jvp
def _one_with_slope(value: Real, slope: Real) -> Real:
    return jnp.ones_like(value)


_one_with_slope.defjvps(lambda change, _, value, slope: change * slope, None)


def evaluate(*tasks: Task) -> Any:
    """Run the first task on every row, and each later one on the rows that are still NaN.

    A concrete row that is NaN at the end raises the last task's `failure`.
    """
    task = tasks[0]
    batch = Batch.of(task)
    precision = HOST if batch.plain_numbers else Precision.of(batch.arrays())
    if precision.traced:
        complete = next(each for each in tasks if not each.partial)
        if complete is task or row_count(task) < _FEWEST_TRACED_ROWS:
            return map_traced(precision, complete)
        return map_traced_twice(precision, task, complete)
    if precision is not HOST:
        tasks = to_host(tasks)
    enforce(tasks[0].requirements())
    if batch.plain_numbers and (found := task.on_host()) is not None:
        return found
    with precision.scope():
        results, all_found = map_concrete(batch, precision, task.cost())
        if not all_found:
            results = _mend(tasks, to_host(results), precision)
        return results if precision is HOST else _placed(results, precision.like)


def is_long(task: Task) -> bool:
    """Whether it takes long enough that a quicker, partial task should be tried first."""
    rows = row_count(task)
    return rows >= _FEWEST_ROWS and rows * task.cost() > _LONG_NANOSECONDS


def _mend(tasks: tuple[Task, ...], results: Any, precision: Precision) -> Any:
    enforce(tasks[0]._declared())
    results = jax.tree.map(np.array, results)
    first = jax.tree.leaves(results)[0]
    for task in tasks[1:]:
        if not (missing := np.isnan(first)).any():
            break
        if task.partial and missing.sum() * tasks[-1].cost() < _LONGER_NANOSECONDS:
            continue
        rest = Batch.of(select_rows(task, first.shape, missing))
        redone, _ = map_concrete(rest, precision._replace(like=None), task.cost())
        for result, values in zip(jax.tree.leaves(results), jax.tree.leaves(redone), strict=True):
            result[missing] = values
    if np.isnan(first).any():
        index = np.unravel_index(np.argmax(np.isnan(first)), first.shape)
        if reason := select_rows(tasks[-1], first.shape, index).failure():
            _refuse(reason, index)
    return jax.tree.map(lambda result: result[()], results)


def _refuse(reason: str, index: tuple[Any, ...]) -> NoReturn:
    raise ValueError(f"{reason} (first{at_index(index)})" if index else reason)


def _placed(results: Any, like: jax.Array) -> Any:
    def place(result: Any) -> Any:
        if isinstance(result, jax.Array):
            return result
        alone = like.committed and len(like.devices()) == 1
        return jax.device_put(result, *like.devices()) if alone else jnp.asarray(result)

    return jax.tree.map(place, results)
