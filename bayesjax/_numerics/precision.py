"""The precision rule: where and in which type a call runs follows from its inputs.

Python numbers, lists, NumPy and pandas run in float64 and give NumPy. JAX arrays run on their
device, in their type. Tracers run as pure JAX at the caller's precision.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import get_opaque_trace_state

from .records import Real

T = TypeVar("T")


def as_real(name: str, value: Any) -> Real:
    """Leave JAX arrays and tracers as they are, and turn anything else into NumPy float64."""
    if isinstance(value, float | int):
        return np.float64(value)
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value[()]
    if isinstance(value, list | tuple) and value and not isinstance(value[0], float | int):
        on_device = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value))
        value = jnp.asarray(value) if on_device else value
    if isinstance(value, jax.Array) and not jnp.iscomplexobj(value):
        return value
    try:
        array = np.asanyarray(value)
        if value is None or array.dtype.kind not in "biufO":
            raise TypeError
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))[()]
    except jax.errors.TracerArrayConversionError:
        return jnp.asarray(value)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a number or a rectangular array of numbers, but is {value!r:.60}"
        ) from None


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def is_zero(value: Any) -> bool:
    """Whether a value is one concrete 0, so that a formula may leave it out."""
    return not is_traced(value) and np.ndim(value) == 0 and bool(value == 0)


def to_host(tree: T) -> T:
    """Turn the concrete JAX arrays of a pytree into NumPy, so that they select no precision."""

    def move(leaf: Any) -> Any:
        concrete = isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer)
        return np.asarray(leaf)[()] if concrete else leaf

    return tree if isinstance(tree, np.generic | np.ndarray) else jax.tree.map(move, tree)


class Precision(NamedTuple):
    """How a call runs. `like` is an input whose devices the results go to, if there is one."""

    dtype: np.dtype
    traced: bool = False
    like: Any = None

    @classmethod
    def of(cls, leaves: list[Any]) -> "Precision":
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

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """Run concrete work now and in this type, even inside a caller's `jit`."""
        if self.traced:
            return contextlib.nullcontext()
        typed = jax.enable_x64(self.dtype.itemsize == 8)
        return typed if _outside_transformations() else _eagerly(typed)

    def cast(self, leaf: Any) -> Real:
        if isinstance(leaf, jax.Array):
            return leaf.astype(self.dtype)
        with np.errstate(over="ignore"):
            return jnp.asarray(np.array(leaf, self.dtype))


HOST = Precision(np.dtype(np.float64))

with jax.core.eval_context():
    _UNTRACED = get_opaque_trace_state()


def _outside_transformations() -> bool:
    return get_opaque_trace_state() == _UNTRACED


@contextlib.contextmanager
def _eagerly(typed: contextlib.AbstractContextManager[Any]) -> Iterator[None]:
    with jax.core.eval_context(), typed:
        yield


def apply(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function(xp, *arguments)` under the rule, where `xp` is NumPy or `jax.numpy`.

    This is for work too light to be worth compiling: summaries and the properties of results.
    """
    precision = Precision.of(jax.tree.leaves(arguments))
    if precision is HOST:
        with np.errstate(all="ignore"):
            return function(np, *arguments)
    with precision.scope():
        return function(jnp, *jax.tree.map(precision.cast, arguments))


def by_precision(like: Real, double: T, single: T) -> T:
    """Pick a constant to suit the type of an array."""
    return double if like.dtype == np.float64 else single


def constant(values: Any, like: Real) -> jax.Array:
    """Bring host numbers into a kernel in the type of `like`, as a copy JAX has not seen."""
    return jnp.asarray(np.array(values, like.dtype))
