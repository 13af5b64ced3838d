"""Blocks of simulation, pure in seed and index, and the kernel that adds up a run of them."""

import functools
import math
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ..._engine.methods import Configured
from ..._engine.precision import float64_scope
from ..._engine.records import Record
from ..._engine.solving.kernels import call
from ..._forks import refuse_if_forked
from ..._numerics.types import Real

# An accelerator takes this many blocks at a time.
_ACCELERATOR_WIDTH = 128


class Job(Record):
    """One cell of a simulation."""

    @property
    def size(self) -> int:
        """The draws in a block."""
        raise NotImplementedError

    def cost(self) -> float:
        """Rough nanoseconds for a draw."""
        raise NotImplementedError

    def observe(self, key: jax.Array) -> Any:
        """What happens in each draw of a block."""
        raise NotImplementedError

    def tally(self, observed: Any, live: Real) -> dict[str, Real]:
        """Counts over the draws that are `live`. "undefined" counts those that had no score."""
        raise NotImplementedError

    def plain(self) -> Self:
        """The same job without the caches that may miss a draw."""
        raise NotImplementedError


class Chunk(NamedTuple):
    """The draws from `start` to `stop` of a job. `start` is a whole number of blocks."""

    job: Job
    seed: int
    start: int
    stop: int


def block_key(seed: Real, index: Real) -> jax.Array:
    """`seed` is two 32-bit words."""
    key = jax.random.key(seed[0], impl="threefry2x32")
    return jax.random.fold_in(jax.random.fold_in(key, seed[1]), index)


def seed_words(seed: int) -> np.ndarray:
    return np.array(divmod(seed, 2**32)[::-1], np.uint32)


def run_chunk(chunk: Chunk, devices: tuple[Any, ...] | None = None) -> dict[str, np.ndarray]:
    """A chunk's counts, in 64 bits. It is the same on any thread, device or machine."""
    refuse_if_forked()
    devices = devices or tuple(jax.local_devices())
    size = chunk.job.size
    blocks = -((chunk.start - chunk.stop) // size)
    offsets = np.linspace(0, blocks, len(devices) + 1).astype(np.int64)
    draws = np.diff(np.minimum(offsets * size, chunk.stop - chunk.start)).astype(np.int32)
    firsts = (chunk.start // size + offsets[:-1]).astype(np.uint32)
    several = NamedSharding(_mesh(devices), PartitionSpec())
    everywhere = several if len(devices) > 1 else jax.sharding.SingleDeviceSharding(devices[0])

    def counts(job: Job) -> dict[str, Any]:
        job = jax.tree.map(lambda leaf: np.asarray(leaf, float), job)
        kernel = Configured(_count_on, devices)
        with float64_scope():
            tally = call(kernel, everywhere, job, seed_words(chunk.seed), firsts, draws)
        return {name: np.sum(np.asarray(parts), 0, np.int64) for name, parts in tally.items()}

    found, plain = counts(chunk.job), chunk.job.plain()
    cached = len(jax.tree.leaves(plain)) < len(jax.tree.leaves(chunk.job))
    return counts(plain) if cached and found["undefined"].any() else found


def _mesh(devices: tuple[jax.Device, ...]) -> Mesh:
    return Mesh(np.array(devices), ("blocks",))


def _count_on(devices: tuple[jax.Device, ...], *arguments: Any) -> dict[str, Real]:
    run = functools.partial(_count, 1 if devices[0].platform == "cpu" else _ACCELERATOR_WIDTH)
    if len(devices) == 1:
        return run(*arguments)
    shared, split = PartitionSpec(), PartitionSpec("blocks")
    mesh, specs = _mesh(devices), (shared, shared, split, split)
    run = jax.shard_map(run, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)  # type: ignore[assignment]
    return run(*arguments)


def _count(width: int, job: Job, seed: Real, first: Real, draws: Real) -> dict[str, Real]:
    span = width * job.size

    def observe(step: Real) -> Any:
        index = first[0] + step.astype(jnp.uint32) * width
        if width == 1:
            return job.observe(block_key(seed, index))
        indices = index + jnp.arange(width, dtype=jnp.uint32)
        blocks = jax.vmap(lambda i: job.observe(block_key(seed, i)))(indices)
        return jax.tree.map(lambda leaf: leaf.reshape(span, *leaf.shape[2:]), blocks)

    def tally(observed: Any, step: Real) -> dict[str, Real]:
        rows = step * span + jnp.arange(span, dtype=jnp.int32)
        return job.tally(observed, (rows >= 0) & (rows < draws[0]))

    def advance(step: Real, state: Any) -> Any:
        # Each turn counts the block before. Otherwise XLA would fuse the drawing into each count,
        # and repeat it for every threshold.
        observed, totals = state
        totals = jax.tree.map(jnp.add, totals, tally(observed, step - 1))
        return observe(step), totals

    zero, steps = jnp.int32(0), -(-draws[0] // span)
    nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(observe, zero))
    none = jax.tree.map(jnp.zeros_like, jax.eval_shape(tally, nothing, zero))
    observed, totals = jax.lax.fori_loop(zero, steps, advance, (nothing, none))
    return jax.tree.map(lambda a, b: (a + b)[None], totals, tally(observed, steps - 1))


def count_true(columns: list[Real]) -> Real:
    """How many flags are true in each of several arrays.

    Sums are slow, so each one serves several arrays, in 16-bit lanes of a word.
    """
    word = np.dtype(np.uint64)
    shifts = np.arange(0, 8 * word.itemsize, 16, dtype=word)
    counts = []
    for start in range(0, len(columns), len(shifts)):
        lanes = list(zip(columns[start:], shifts, strict=False))
        packed: Real = sum(flags.astype(word) << shift for flags, shift in lanes)
        sums = packed.reshape(-1, math.gcd(packed.size, 2**15)).sum(axis=1)
        counts += [jnp.sum(sums >> shift & 0xFFFF) for _, shift in lanes]
    return jnp.stack(counts).astype(jnp.int32)
