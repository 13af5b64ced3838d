"""Reverse-mode derivatives of functions that loop until they converge."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from .types import Real


def with_reverse_mode(function: Callable[..., Real]) -> Callable[..., Real]:
    """Let `grad` through an elementwise function that holds a `while_loop`, to any order.

    JAX can only run such a loop forwards. The partial derivatives are found that way, and then
    multiplied by the tangents outside the loop.
    """
    wrapped = jax.custom_jvp(function)

    def differentiate(primals: tuple[Real, ...], tangents: tuple[Real, ...]) -> tuple[Real, Real]:
        moving = [at for at, each in enumerate(tangents) if not isinstance(each, SymbolicZero)]

        def partials(*arguments: Real) -> Real:
            def along(direction: Real) -> Real:
                steps = tuple(jnp.full_like(x, direction[at]) for at, x in enumerate(arguments))
                return jax.jvp(function, arguments, steps)[1]

            return jax.vmap(along)(jnp.asarray(np.eye(len(arguments))[moving], float))

        slopes = with_reverse_mode(partials)(*primals)
        return wrapped(*primals), sum(slopes[row] * tangents[at] for row, at in enumerate(moving))

    wrapped.defjvp(differentiate, symbolic_zeros=True)
    return wrapped
