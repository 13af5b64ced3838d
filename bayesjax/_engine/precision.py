"""The precision rule: the arithmetic is float64, and the inputs decide what comes out.

Python numbers, lists, NumPy and pandas give NumPy float64. JAX arrays give JAX arrays on their
devices, and tracers give tracers, both rounded to the caller's type.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from .._forks import refuse_if_forked
from .._jax_internals import Tracer, eagerly, outside_transformations
from .._numerics.types import Numbers, PyTree

T = TypeVar("T")


def is_traced(tree: PyTree) -> bool:
    return any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(tree))


def is_zero(value: PyTree) -> bool:
    """Whether a value is one concrete 0, so that a formula may leave it out."""
    if isinstance(value, float):
        return value == 0
    return not is_traced(value) and np.ndim(value) == 0 and bool(value == 0)


def to_host(tree: T) -> T:
    """Turn the concrete JAX arrays of a pytree into NumPy, so that they select no precision."""

    def move(leaf: object) -> object:
        concrete = isinstance(leaf, jax.Array) and not isinstance(leaf, Tracer)
        return np.asarray(leaf)[()] if concrete else leaf

    return tree if isinstance(tree, np.generic | np.ndarray) else jax.tree.map(move, tree)


def is_on_host(array: jax.Array) -> bool:
    """Whether NumPy can read a concrete array where it lies."""
    first, *others = array.devices()
    return first.platform == "cpu" and not others


def default_device() -> jax.Device:
    """The device that JAX would use in this thread."""
    refuse_if_forked()
    chosen = jax.default_device.value
    return chosen if isinstance(chosen, jax.Device) else _first_device(chosen)


@functools.cache
def _first_device(platform: str | None) -> jax.Device:
    return jax.local_devices(backend=platform)[0]


def float64_scope(enabled: bool = True) -> contextlib.AbstractContextManager[object]:
    """Run concrete work now, and in float64, even inside a caller's `jit`."""
    refuse_if_forked()
    plain = outside_transformations() and not jax.config.jax_disable_jit  # type: ignore[attr-defined]
    return jax.enable_x64(enabled) if plain else _eager_scope(enabled)


@contextlib.contextmanager
def _eager_scope(enabled: bool) -> Iterator[None]:
    with eagerly(), jax.enable_x64(enabled), jax.disable_jit(False):
        yield


class Precision(NamedTuple):
    """What a call's results are. `like` is an input whose devices they go to, if there is one."""

    dtype: np.dtype
    traced: bool = False
    like: jax.Array | None = None

    @classmethod
    def of(cls, leaves: Sequence[object]) -> "Precision":
        arrays = [leaf for leaf in leaves if isinstance(leaf, jax.Array)]
        if not arrays:
            return HOST
        traced = is_traced(arrays)
        floats = [a for a in arrays if jnp.issubdtype(a.dtype, jnp.floating)]
        deciding = [a for a in floats if not a.weak_type] or floats
        double = any(a.dtype == np.float64 for a in deciding) if floats else True
        if traced or not floats:
            double = double and jax.enable_x64.value
        dtype = np.dtype(np.float64 if double else np.float32)
        return cls(dtype, traced, None if traced else max(arrays, key=np.size))

    def scope(self) -> contextlib.AbstractContextManager[object]:
        """Run concrete work now and in this type, even inside a caller's `jit`."""
        return contextlib.nullcontext() if self.traced else float64_scope(self.dtype.itemsize == 8)

    def cast(self, leaf: Numbers) -> jax.Array:
        if isinstance(leaf, jax.Array):
            return leaf.astype(self.dtype)
        with np.errstate(over="ignore"):
            return jnp.asarray(np.array(leaf, self.dtype))

    def place(self, result: Numbers) -> jax.Array:
        """A concrete result as a JAX array of this type, on the inputs' device."""
        if isinstance(result, jax.Array):
            return result
        like = self.like
        pinned = like.devices() if like is not None and like.committed else ()
        with float64_scope(), np.errstate(over="ignore"):
            return jax.device_put(np.asarray(result, self.dtype), *pinned)


HOST = Precision(np.dtype(np.float64))


def apply(function: Callable[..., T], *arguments: PyTree) -> T:
    """Call `function(xp, *arguments)`, where `xp` is NumPy or `jax.numpy` as the arguments are.

    This is for steps in which rounding does no harm, such as the properties of results: JAX arrays
    and tracers stay in their own type.

    Args:
        function: Takes the array module first.
        *arguments: Numbers, arrays, or pytrees of them.

    Returns:
        What the function does.

    >>> float(apply(lambda xp, x: xp.sqrt(x), 4.0))
    2.0
    """
    precision = Precision.of(jax.tree.leaves(arguments))
    if precision is HOST:
        with np.errstate(all="ignore"):
            return function(np, *arguments)
    with precision.scope():
        return function(jnp, *jax.tree.map(precision.cast, arguments))
