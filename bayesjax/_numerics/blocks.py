"""Run a batch in blocks of a few fixed sizes: flat memory, and no compilation for a new size."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .batches import Batch
from .kernels import kernel_for
from .precision import Precision
from .records import Record
from .threads import thread_pool

_BLOCK_NANOSECONDS = 2**22
_LARGEST_BLOCK = 2**17
_ACCELERATOR_FACTOR = 2**7
# Above this cost, finding repeated rows is cheaper than computing them.
_REPEATS_WORTH_FINDING = 5000


def block_size(cost: float, platform: str = "cpu") -> int:
    """Enough rows to hide the call's overhead, and few enough to stay in the cache."""
    size = min(2 ** round(math.log2(max(_BLOCK_NANOSECONDS / cost, 8))), _LARGEST_BLOCK)
    return size if platform == "cpu" else size * _ACCELERATOR_FACTOR


def map_concrete(batch: Batch, precision: Precision, cost: float) -> tuple[Any, bool]:
    """The results, and whether the first of them is free of NaN. Call it inside the scope."""
    scalars = np.array(batch.scalars, precision.dtype)
    wholes = jax.tree.map(precision.cast, batch.wholes) if batch.wholes else ()
    if not batch.rows:
        found = kernel_for(batch.layout)(scalars, wholes, ())
        if not isinstance(found, tuple | list | Record):
            number = np.asarray(found)[()]
            return number, not math.isnan(number)
        numbers = jax.tree.map(lambda result: np.asarray(result)[()], found)
        return numbers, not math.isnan(jax.tree.leaves(numbers)[0])
    kernel = functools.partial(kernel_for(batch.layout), scalars, wholes)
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
    if count <= min(size // 2, _LARGEST_BLOCK // 4):
        size = max(size // 32, 2)
    if count < size:
        rows = [_padded(row, size) for row in rows]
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

    pending = thread_pool().map(work, starts) if starts else ()
    complete = all([store(0, first), *pending])
    return jax.tree.unflatten(tree, [result[:count] for result in results]), complete or not count


def _padded(row: np.ndarray, size: int) -> np.ndarray:
    padded = np.full(size, row[0] if len(row) else 0, row.dtype)
    padded[: len(row)] = row
    return padded


def _starts(row: np.ndarray, size: int) -> list[int]:
    """Where the blocks after the first begin. They overlap rather than being padded."""
    last = len(row) - size
    # JAX reads a block in place only if it begins on a 64-byte boundary.
    misalignment = row.ctypes.data % 64 // row.itemsize if last > 8 * size > 1024 else 0
    return [*range(size - misalignment, last, size), last] if last else []
