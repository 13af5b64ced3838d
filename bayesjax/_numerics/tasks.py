"""Evaluate a function of one row over a batch, under the precision rule."""

import math
from collections.abc import Iterable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from . import blocks
from .checks import Checked, Requirement, all_hold, at_index, enforce
from .precision import HOST, Precision, to_host
from .records import Record


class Task(Record):
    """A computation together with its inputs. The leaves broadcast, and `run` sees one row."""

    def run(self) -> Any:
        """One row's result: a number or a pytree of numbers, whose first is NaN on failure."""
        raise NotImplementedError

    def cost(self) -> float:
        """Rough nanoseconds for a row. It sets the block size."""
        return 1000

    def requirements(self) -> Iterable[Requirement]:
        """Conditions on the inputs, beyond those that their own classes declare."""
        return ()

    def failure(self) -> str | None:
        """Why this single concrete row gave NaN, or None if NaN is a proper answer."""
        return "the inputs are beyond the range in which the result can be computed"

    def __call__(self) -> Any:
        valid = all_hold(self._declared()) & all_hold(self.requirements())
        # A product, unlike a selection, carries the NaN into the derivatives.
        return jax.tree.map(
            lambda value: value * jnp.where(valid, 1.0, jnp.nan).astype(value.dtype), self.run()
        )

    def _declared(self) -> Iterable[Requirement]:
        for part in jax.tree.leaves(self, is_leaf=lambda node: isinstance(node, Checked)):
            if isinstance(part, Checked):
                yield from part.requirements()


def evaluate(task: Task, fallback: Task | None = None) -> Any:
    """Run a task on every row. Concrete rows that it leaves NaN go to `fallback`, then raise."""
    batch = blocks.Batch.of(task)
    precision = HOST if batch.plain_numbers else Precision.of(batch.arrays())
    if precision.traced:
        return blocks.map_traced(batch, precision, task.cost())
    if precision is not HOST:
        task = to_host(task)
    enforce(task.requirements())
    with precision.scope():
        results, complete = blocks.map_concrete(batch, precision, task.cost())
        if not complete:
            results = _mend(task, fallback, to_host(results), precision)
        return results if precision is HOST else _placed(results, precision.like)


def row_count(tree: Any) -> int:
    """The number of rows that the leaves of a pytree broadcast to."""
    return math.prod(blocks.Batch.of(tree).shape)


def _mend(task: Task, fallback: Task | None, results: Any, precision: Precision) -> Any:
    enforce(task._declared())
    results = jax.tree.map(np.array, results)
    first = jax.tree.leaves(results)[0]
    if fallback is not None:
        task, missing = to_host(fallback), np.isnan(first)
        rest = blocks.Batch.of(blocks.select_rows(task, first.shape, missing))
        redone, _ = blocks.map_concrete(rest, precision._replace(like=None), task.cost())
        for result, values in zip(jax.tree.leaves(results), jax.tree.leaves(redone), strict=True):
            result[missing] = values
    if np.isnan(first).any():
        index = np.unravel_index(np.argmax(np.isnan(first)), first.shape)
        if reason := blocks.select_rows(task, first.shape, index).failure():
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
