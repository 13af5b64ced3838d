"""The kernel of a simulation: it draws blocks of data sets, and adds up their counts.

A block's random numbers depend only on the seed and its index. A chunk is a run of blocks.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ..._engine.methods import Configured
from ..._engine.precision import float64_scope
from ..._engine.records import Record
from ..._engine.solving.blocks import largest_block
from ..._engine.solving.kernels import call
from ..._jax_internals import operation_count
from ..._numerics.types import PyTree, Real
from ..._version import __version__

#: The data sets in a block, unless they are large. It fixes which random numbers each one gets.
BLOCK = 16384
#: An accelerator draws up to this many blocks at once.
ACCELERATOR_WIDTH = 128

Counts = dict[str, np.ndarray]
Devices = tuple[jax.Device, ...]


class Job(Record):
    """What to draw and count in one cell of a simulation's grid."""

    @property
    def size(self) -> int:
        """The draws in a block."""
        raise NotImplementedError

    def observe(self, key: jax.Array) -> PyTree:
        """What happens in each draw of a block."""
        raise NotImplementedError

    def tally(self, observed: PyTree, wanted: Real) -> dict[str, Real]:
        """Counts over the draws that are `wanted`. "missed" counts those that a table missed."""
        raise NotImplementedError

    def with_fallback(self) -> Self:
        """The same job, with the draws that a table misses scored by the rule's verb."""
        raise NotImplementedError


class Chunk(NamedTuple):
    """The draws from `start` to `stop` of a job. `start` is a whole number of blocks."""

    job: Job
    seed: int
    start: int
    stop: int
    #: The version of bayesjax that asks for them.
    version: str = __version__


def block_key(seed: Real, index: Real) -> jax.Array:
    """`seed` is two 32-bit words."""
    key = jax.random.key(seed[0], impl="threefry2x32")
    return jax.random.fold_in(jax.random.fold_in(key, seed[1]), index)


def seed_words(seed: int) -> np.ndarray:
    return np.array(divmod(seed, 2**32)[::-1], np.uint32)


def require_same_version(caller: str, worker: str) -> None:
    if caller != worker:
        raise ValueError(
            f"a worker has bayesjax {worker}, whose draws may differ: install {caller} on them all"
        )


def run_chunk(chunk: Chunk, devices: Devices | None = None) -> tuple[Counts, float]:
    """A chunk's counts, the same on any thread, device or machine, and the seconds they took."""
    require_same_version(chunk.version, __version__)
    began, devices = time.perf_counter(), devices or tuple(jax.local_devices())
    size = chunk.job.size
    blocks = -((chunk.start - chunk.stop) // size)
    offsets = np.linspace(0, blocks, len(devices) + 1).astype(np.int64)
    draws = np.diff(np.minimum(offsets * size, chunk.stop - chunk.start)).astype(np.int32)
    firsts = (chunk.start // size + offsets[:-1]).astype(np.uint32)
    everywhere: jax.sharding.Sharding = jax.sharding.make_single_device_sharding(devices[0])
    if len(devices) > 1:
        everywhere = NamedSharding(_mesh(devices), PartitionSpec())
    kernel = Configured(_count_on, (devices, blocks_at_once(blocks // len(devices), devices[0])))

    def counts(job: Job) -> Counts:
        job = jax.tree.map(lambda leaf: np.asarray(leaf, float), job)
        # The engine sizes a verb's blocks for the default device, which is set for each thread.
        with float64_scope(), jax.default_device(devices[0]):
            tally = call(kernel, everywhere, job, seed_words(chunk.seed), firsts, draws)
        return {name: np.asarray(parts, np.int64).sum(0) for name, parts in tally.items()}

    found = counts(chunk.job)
    if found["missed"]:
        found = counts(chunk.job.with_fallback())
    return found, time.perf_counter() - began


def blocks_at_once(blocks: int, device: jax.Device) -> int:
    """With four steps or more, rounding up to a whole step adds at most a quarter to the work."""
    width = 1 if device.platform == "cpu" else ACCELERATOR_WIDTH
    while width > max(blocks // 4, 1):
        width = max(width // 4, 1)
    return width


def _mesh(devices: Devices) -> Mesh:
    return Mesh(np.array(devices), ("blocks",))


def _count_on(
    plan: tuple[Devices, int], job: Job, seed: Real, firsts: Real, draws: Real
) -> dict[str, Real]:
    """Each device starts at its own first block, and returns its own row of counts."""
    devices, width = plan
    if width > 1:
        work = operation_count(jax.jit(type(job).observe).trace(job, block_key(seed, firsts[0])))
        width = min(width, largest_block(work, devices[0]))
    run: Callable[..., dict[str, Real]] = Configured(_count, width)
    if len(devices) > 1:
        shared, split = PartitionSpec(), PartitionSpec("blocks")
        mesh, specs = _mesh(devices), (shared, shared, split, split)
        run = jax.shard_map(run, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)
    return run(job, seed, firsts, draws)


def _count(width: int, job: Job, seed: Real, first: Real, draws: Real) -> dict[str, Real]:
    span = width * job.size

    def observe(step: Real) -> PyTree:
        index = first[0] + step.astype(jnp.uint32) * width
        if width == 1:
            return job.observe(block_key(seed, index))
        indices = index + jnp.arange(width, dtype=jnp.uint32)
        blocks = jax.vmap(lambda i: job.observe(block_key(seed, i)))(indices)
        return jax.tree.map(lambda leaf: leaf.reshape(span, *leaf.shape[2:]), blocks)

    def tally(observed: PyTree, step: Real) -> dict[str, Real]:
        rows = step * span + jnp.arange(span, dtype=jnp.int32)
        return job.tally(observed, (rows >= 0) & (rows < draws[0]))

    def advance(step: Real, state: PyTree) -> PyTree:
        # Each step counts the previous step's draws. Otherwise XLA would fuse the drawing into
        # each count, and repeat it for every threshold.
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
