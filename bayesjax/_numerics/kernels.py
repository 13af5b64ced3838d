"""The compiled function for each layout of a batch."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from .batches import Layout

Kernel = Callable[..., Any]
Wrapper = Callable[[Layout, Kernel], Kernel]

_wrappers: list[Wrapper] = []


@functools.lru_cache(maxsize=1024)
def kernel_for(layout: Layout) -> Kernel:
    """A function of a block's scalars, wholes and rows."""

    def block(scalars: Any, wholes: Any, rows: Any) -> Any:
        # The scalars travel as one array, since each transfer costs microseconds.
        return layout.run_rows(list(scalars), wholes, rows)

    kernel: Kernel = jax.jit(block)
    for wrapper in _wrappers:
        kernel = wrapper(layout, kernel)
    return kernel


def wrap_kernels(wrapper: Wrapper) -> None:
    """Have `wrapper(layout, kernel)` stand in for each kernel of this process from now on."""
    _wrappers.append(wrapper)
    kernel_for.cache_clear()
