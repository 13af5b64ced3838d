"""Run a batch that holds tracers: pure JAX, in checkpointed blocks."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from .batches import Batch, Layout, map_rows
from .blocks import block_size
from .precision import Precision


def map_traced(precision: Precision, task: Any) -> Any:
    batch = Batch.of(task)
    scalars, wholes, rows = jax.tree.map(precision.cast, (batch.scalars, batch.wholes, batch.rows))
    flat = batch._replace(rows=rows).flat_rows(jnp)
    return batch.restore(_checkpointed(batch.layout, _size(task), scalars, wholes, flat))


def _size(task: Any) -> int:
    return block_size(task.cost(), jax.default_backend())


@functools.partial(jax.jit, static_argnums=(0, 1))
def _checkpointed(layout: Layout, size: int, scalars: Any, wholes: Any, rows: Any) -> Any:
    run = functools.partial(layout.run_rows, scalars, wholes)
    if not rows or len(rows[0]) <= size:
        return run(rows)
    padded = [jnp.pad(row, (0, -len(row) % size), "edge").reshape(-1, size) for row in rows]
    return jax.lax.map(jax.checkpoint(run, prevent_cse=False), padded)


def map_traced_twice(precision: Precision, quick: Any, complete: Any) -> Any:
    """Run `quick`, and then `complete` on the rows left NaN. Derivatives are all the latter's."""
    return _mended(precision, *jax.tree.map(precision.cast, (quick, complete)))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
@functools.partial(jax.jit, static_argnums=0)
def _mended(precision: Precision, quick: Any, complete: Any) -> Any:
    batch, size = Batch.of(complete), _size(complete) // 8
    results = jax.tree.map(jnp.ravel, map_traced(precision, quick))
    missing = jnp.isnan(jax.tree.leaves(results)[0])
    flat = map_rows(lambda leaf: jnp.broadcast_to(leaf, batch.shape).ravel(), complete)

    def mend(results: Any) -> Any:
        # The places past the last missing row are out of range, and so are not written to.
        (places,) = jnp.nonzero(missing, size=missing.size + size, fill_value=missing.size)

        def redo(block: Any, results: Any) -> Any:
            rows = jax.lax.dynamic_slice(places, (block * size,), (size,))
            found = map_traced(precision, map_rows(lambda leaf: leaf[rows], flat))
            return jax.tree.map(lambda old, new: old.at[rows].set(new), results, found)

        return jax.lax.fori_loop(0, -(-missing.sum() // size), redo, results)

    return batch.restore(jax.lax.cond(missing.any(), mend, lambda same: same, results))


def _mended_tangent(precision: Precision, primals: Any, tangents: Any) -> Any:
    leaves, tree = jax.tree.flatten(primals[1])
    changes = enumerate(jax.tree.leaves(tangents[1]))
    moving = {at: change for at, change in changes if not isinstance(change, SymbolicZero)}

    def run(moved: dict[int, Any]) -> Any:
        now = [moved.get(at, leaf) for at, leaf in enumerate(leaves)]
        return map_traced(precision, jax.tree.unflatten(tree, now))

    return jax.jvp(run, ({at: leaves[at] for at in moving},), (moving,))


_mended.defjvp(_mended_tangent, symbolic_zeros=True)
