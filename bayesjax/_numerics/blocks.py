"""Run a batch in blocks of a few fixed sizes: flat memory, and no compilation for a new size."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .precision import Precision
from .records import Record, Whole

_BLOCK_NANOSECONDS = 2**22
_LARGEST_BLOCK = 2**17
_ACCELERATOR_FACTOR = 2**7
# Above this cost, finding repeated rows is cheaper than computing them.
_REPEATS_WORTH_FINDING = 5000
_NUMBERS = frozenset([np.float64, float, int])


class Layout(NamedTuple):
    """What a compiled kernel depends on, besides shapes and types."""

    tree: Any
    roles: str  # for each leaf: s(calar), w(hole) or r(ow)

    def run(self, scalars: Sequence[Any], wholes: Sequence[Any], row: Sequence[Any]) -> Any:
        sources = {"s": iter(scalars), "w": iter(wholes), "r": iter(row)}
        return self.tree.unflatten([next(sources[role]) for role in self.roles])()

    def run_rows(self, scalars: Sequence[Any], wholes: Sequence[Any], rows: Sequence[Any]) -> Any:
        run = functools.partial(self.run, scalars, wholes)
        return jax.vmap(run)(rows) if rows else run(())


class Batch(NamedTuple):
    """A callable pytree taken apart into what all rows share and what differs by row."""

    layout: Layout
    shape: tuple[int, ...]
    scalars: list[Any]
    wholes: list[Any]
    rows: list[Any]
    #: Whether it is known to hold nothing but single numbers on the host.
    plain_numbers: bool = False

    @classmethod
    def of(cls, task: Any) -> "Batch":
        leaves, tree = jax.tree_util.default_registry.flatten(task)
        if _NUMBERS.issuperset(map(type, leaves)):  # one data set, where microseconds count
            return cls(Layout(tree, "s" * len(leaves)), (), leaves, [], [], True)
        leaves, tree = jax.tree.flatten(task, is_leaf=lambda node: type(node) is Whole)
        parts: dict[str, list[Any]] = {"s": [], "w": [], "r": []}
        roles = ""
        for leaf in leaves:
            role = "w" if isinstance(leaf, Whole) else "r" if getattr(leaf, "ndim", 0) else "s"
            parts[role].append(leaf)
            roles += role
        return cls(Layout(tree, roles), _shape(parts["r"]), parts["s"], parts["w"], parts["r"])

    def arrays(self) -> list[Any]:
        return self.scalars + self.rows + jax.tree.leaves(self.wholes)

    def flat_rows(self, xp: Any) -> list[Any]:
        return [xp.broadcast_to(row, self.shape).reshape(-1) for row in self.rows]

    def restore(self, results: Any) -> Any:
        size = math.prod(self.shape)
        return jax.tree.map(lambda r: r.reshape(-1)[:size].reshape(self.shape), results)


def _shape(rows: list[Any]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(row.shape for row in rows)) if rows else ()
    except ValueError:
        shapes = " and ".join(dict.fromkeys(str(row.shape) for row in rows))
        raise ValueError(f"the arguments' shapes do not broadcast: {shapes}") from None


def map_rows(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to the leaves that differ by row, and leave those that all rows share."""

    def visit(leaf: Any) -> Any:
        return leaf if isinstance(leaf, Whole) or not np.ndim(leaf) else function(leaf)

    return jax.tree.map(visit, tree, is_leaf=lambda node: isinstance(node, Whole))


def select_rows(tree: Any, shape: tuple[int, ...], rows: Any) -> Any:
    """The pytree at an index or a mask of the shape that its leaves broadcast to."""
    return map_rows(lambda leaf: np.broadcast_to(leaf, shape)[rows], tree)


def cores() -> int:
    """The number of cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@functools.cache
def thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="bayesjax")


def block_size(cost: float, platform: str = "cpu") -> int:
    """Enough rows to hide the call's overhead, and few enough to stay in the cache."""
    size = min(2 ** round(math.log2(max(_BLOCK_NANOSECONDS / cost, 8))), _LARGEST_BLOCK)
    return size if platform == "cpu" else size * _ACCELERATOR_FACTOR


def map_traced(batch: Batch, precision: Precision, cost: float) -> Any:
    """Pure JAX, for inputs that hold tracers."""
    scalars, wholes, rows = jax.tree.map(precision.cast, (batch.scalars, batch.wholes, batch.rows))
    size = block_size(cost, jax.default_backend())
    flat = batch._replace(rows=rows).flat_rows(jnp)
    return batch.restore(_checkpointed(batch.layout, size, scalars, wholes, flat))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _checkpointed(layout: Layout, size: int, scalars: Any, wholes: Any, rows: Any) -> Any:
    run = functools.partial(layout.run_rows, scalars, wholes)
    if not rows or len(rows[0]) <= size:
        return run(rows)
    padded = [jnp.pad(row, (0, -len(row) % size), "edge").reshape(-1, size) for row in rows]
    return jax.lax.map(jax.checkpoint(run, prevent_cse=False), padded)


@functools.partial(jax.jit, static_argnums=0)
def _block(layout: Layout, scalars: Any, wholes: Any, rows: Any) -> Any:
    # The scalars travel as one array, since each transfer costs microseconds.
    return layout.run_rows(list(scalars), wholes, rows)


def map_concrete(batch: Batch, precision: Precision, cost: float) -> tuple[Any, bool]:
    """The results, and whether the first of them is free of NaN. Call it inside the scope."""
    scalars = np.array(batch.scalars, precision.dtype)
    wholes = jax.tree.map(precision.cast, batch.wholes) if batch.wholes else ()
    if not batch.rows:
        found = _block(batch.layout, scalars, wholes, ())
        if not isinstance(found, tuple | list | Record):
            number = np.asarray(found)[()]
            return number, not math.isnan(number)
        numbers = jax.tree.map(lambda result: np.asarray(result)[()], found)
        return numbers, not math.isnan(jax.tree.leaves(numbers)[0])
    kernel = functools.partial(_block, batch.layout, scalars, wholes)
    device = _device(precision.like)
    if precision.like is not None and (device is None or device.platform != "cpu"):
        results = _map_in_place(batch, precision, kernel, cost)
        return results, not jnp.isnan(jax.tree.leaves(results)[0]).any()
    rows = batch._replace(rows=[np.asarray(r, precision.dtype) for r in batch.rows]).flat_rows(np)
    if cost < _REPEATS_WORTH_FINDING:
        results, complete = _map_host(kernel, rows, precision, cost)
    else:
        distinct, inverse = _distinct(rows)
        results, complete = _map_host(kernel, distinct, precision, cost)
        results = jax.tree.map(lambda result: result[inverse], results)
    return batch.restore(results), complete


def _device(array: Any) -> Any:
    return next(iter(array.devices())) if array is not None and len(array.devices()) == 1 else None


def _map_in_place(
    batch: Batch, precision: Precision, kernel: Callable[..., Any], cost: float
) -> Any:
    """For arrays on an accelerator or on several devices, which must not visit the host."""
    rows = batch._replace(rows=[precision.cast(row) for row in batch.rows]).flat_rows(jnp)
    count = len(rows[0])
    size = min(block_size(cost, "accelerator"), 2 ** max(count - 1, 1).bit_length())
    rows = [jnp.pad(row, (0, -count % size), "edge") for row in rows]
    parts = [kernel([row[at : at + size] for row in rows]) for at in range(0, count, size)]
    return batch.restore(jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *parts))


def _distinct(rows: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    order = np.lexsort(rows)
    fresh = np.ones(len(order), bool)
    fresh[1:] = np.any([row[order[1:]] != row[order[:-1]] for row in rows], axis=0)
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(fresh) - 1
    return [row[order[fresh]] for row in rows], inverse


def _map_host(
    kernel: Callable[..., Any], rows: list[np.ndarray], precision: Precision, cost: float
) -> tuple[Any, bool]:
    count = len(rows[0])
    platform = jax.default_backend() if precision.like is None else "cpu"
    size = block_size(cost, platform)
    if count <= size // 4:
        size = max(size // 32, 2)
    if count < size:
        rows = [np.resize(row, size) for row in rows]
    starts = _starts(rows[0], size)
    first, tree = jax.tree.flatten(kernel([row[:size] for row in rows]))
    results = [np.empty(len(rows[0]), part.dtype) for part in first]

    def store(start: int, parts: list[Any]) -> bool:
        for result, part in zip(results, parts, strict=True):
            result[start : start + size] = part
        return not math.isnan(results[0][start : start + size].min())

    def work(start: int) -> bool:
        with precision.scope():
            parts = kernel([row[start : start + size] for row in rows])
        return store(start, jax.tree.leaves(parts))

    pending = thread_pool().map(work, starts)
    complete = all([store(0, first), *pending])
    return jax.tree.unflatten(tree, [result[:count] for result in results]), complete or not count


def _starts(row: np.ndarray, size: int) -> list[int]:
    """Where the blocks after the first begin. They overlap rather than being padded."""
    last = len(row) - size
    # JAX reads a block in place only if it begins on a 64-byte boundary.
    misalignment = row.ctypes.data % 64 // row.itemsize if last > 8 * size else 0
    return [*range(size - misalignment, last, size), last] if last else []
