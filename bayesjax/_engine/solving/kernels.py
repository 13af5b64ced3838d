"""Compiled kernels: a bounded number in memory, and on disk for a program that asks."""

import dataclasses
import functools
import pickle
from collections.abc import Callable, Hashable, Sequence
from typing import Protocol, TypeVar

import jax
import numpy as np
from jax.sharding import Sharding, make_single_device_sharding
from jax.tree_util import PyTreeDef

from ... import _jax_internals
from ..._numerics.types import PyTree
from ..batches import Shape, Structure
from ..problems import RowProgram

T = TypeVar("T")

# Each kernel holds some 400 memory maps. Linux allows a process 65,530, and past that LLVM crashes.
_MOST_KERNELS = 80


class Kernel(Protocol):
    """A JAX function that equals any other which would compile to the same code."""

    def __hash__(self) -> int: ...

    def __call__(self, *arguments: PyTree) -> PyTree: ...

    def arguments(self) -> Sequence[PyTree]:
        """Their shapes, types and devices."""

    def cpu_options(self) -> dict | None:
        """Those of the compiler, if the device is a CPU."""


class Store(Protocol):
    """Keeps bytes between runs of a program."""

    def fetch(self, key: Hashable, make: Callable[[], bytes]) -> bytes | None:
        """What `make` gave for this key, now or earlier; None if the key cannot be stored."""


# The store in use, if there is one.
_stores: list[Store] = []


def use_store(store: Store) -> None:
    """Keep this process's kernels in `store`, which nobody else may be able to write to."""
    _stores[:] = [store]
    # A kernel that was loaded from JAX's own cache loses code when it is serialised again.
    jax.config.update("jax_enable_compilation_cache", False)


@functools.lru_cache(maxsize=_MOST_KERNELS)
def compiled(kernel: Kernel) -> jax.stages.Compiled:
    """Call this, and the result, inside `float64_scope`."""
    arguments = kernel.arguments()
    devices = sorted(jax.tree.leaves(arguments)[0].sharding.device_set, key=lambda each: each.id)

    def build() -> jax.stages.Compiled:
        lowered = jax.jit(lambda *values: kernel(*values)).lower(*arguments)
        return lowered.compile(kernel.cpu_options() if devices[0].platform == "cpu" else None)

    for store in _stores:
        if contents := store.fetch(kernel, lambda: _jax_internals.serialised(build())):
            return _jax_internals.deserialised(contents, devices)
    return build()


def float64_argument(shape: Shape, device: jax.Device | None = None) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(
        shape, np.float64, sharding=device and make_single_device_sharding(device)
    )


@functools.lru_cache(maxsize=2 * _MOST_KERNELS)
def row_function(row: RowProgram, structure: Structure) -> jax.stages.Wrapped:
    """`RowProgram.answer` under `jit`, so that it is traced once for all its kernels."""
    return jax.jit(lambda numbers: row.answer(structure, numbers))


@functools.lru_cache(maxsize=2 * _MOST_KERNELS)
def work_per_row(
    row: RowProgram,
    structure: Structure,
    row_shapes: tuple[Shape, ...],
    varying: tuple[int, ...] | None = None,
) -> int:
    """The number of operations in a row. With `varying`, only those that rows cannot share."""

    def count() -> int:
        traced = row_function(row, structure).trace(list(map(float64_argument, row_shapes)))
        return max(_jax_internals.operation_count(traced, varying), 1)

    for store in _stores:
        key = row, structure, row_shapes, varying
        if contents := store.fetch(key, lambda: pickle.dumps(count())):
            return pickle.loads(contents)
    return count()


@dataclasses.dataclass(frozen=True)
class _Call:
    function: Callable[..., PyTree]
    tree: PyTreeDef
    types: tuple[tuple[Shape, np.dtype, Sharding], ...]

    def __call__(self, *arguments: PyTree) -> PyTree:
        return self.function(*arguments)

    def arguments(self) -> Sequence[PyTree]:
        types = (jax.ShapeDtypeStruct(*each[:2], sharding=each[2]) for each in self.types)
        return self.tree.unflatten(types)

    def cpu_options(self) -> dict | None:
        return _jax_internals.ONE_THREAD


def call(function: Callable[..., T], sharding: Sharding, *arguments: PyTree) -> T:
    """Like `jax.jit(function)(*arguments)`, with its kernel among the bounded number.

    `function` is hashable. Arguments that are NumPy arrays go where `sharding` says.
    """
    leaves, tree = jax.tree.flatten(arguments)
    types = tuple((x.shape, x.dtype, getattr(x, "sharding", sharding)) for x in leaves)
    return compiled(_Call(function, tree, types))(*arguments)
