"""Spread the chunks of a simulation over threads, devices or an executor's workers."""

import dataclasses
import heapq
import itertools
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    wait,
)
from typing import TypeAlias, TypeVar

import jax
import numpy as np
from numpy.typing import DTypeLike

from ..._engine.precision import default_device
from ..._engine.threads import cores, thread_pool
from ..._forks import refuse_if_forked
from ..._inference.results import Result
from ..._version import __version__
from ..plans import whole_number
from .jobs import ACCELERATOR_WIDTH, Chunk, Counts, Devices, Job, require_same_version, run_chunk

R = TypeVar("R", bound=Result)
#: A JAX device, a list of them, or the name of a platform.
DeviceLike: TypeAlias = jax.Device | Sequence[jax.Device] | str
#: It takes the draws finished and the draws in all.
Progress: TypeAlias = Callable[[int, int], object]

MOST_DRAWS = 2**45
# A chunk is short enough for Ctrl-C not to wait, and on a cluster long enough to be worth sending.
_LOCAL_SECONDS, _REMOTE_SECONDS = 0.05, 0.5
_MOST_REMOTE_CHUNKS = 1024
# A chunk is counted in 32 bits, and the last may be half as long again.
_LONGEST_CHUNK = 2**30


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a simulation. `partial` holds the result of the draws that had finished."""

    def __init__(self, partial: Result) -> None:
        super().__init__("the simulation was interrupted")
        self.partial = partial


class ExecutorLost(ConnectionError):
    """A simulation's executor stopped, as when a Dask scheduler goes away.

    `partial` holds the result of the draws that had finished, or None if none had.
    """

    def __init__(self, partial: Result | None) -> None:
        super().__init__("the scheduler or its workers were lost before the simulation ended")
        self.partial = partial


@dataclasses.dataclass(frozen=True)
class Run:
    """How many draws to make, and where. `devices` is None if an executor's workers choose."""

    draws: int
    seed: int
    dtype: np.dtype
    devices: Devices | None
    executor: Executor | None
    progress: Progress | None

    @classmethod
    def of(
        cls,
        draws: float,
        seed: int,
        dtype: DTypeLike,
        device: DeviceLike | None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> "Run":
        refuse_if_forked()
        if getattr(dtype, "__name__", str(dtype)) not in ("float32", "float64", "float"):
            raise ValueError(f"dtype must be float32 or float64, but is {dtype!r}")
        if not isinstance(executor, Executor | None):
            raise ValueError(
                "executor must be a concurrent.futures.Executor, such as client.get_executor()"
            )
        if device is not None and executor is not None:
            raise ValueError("device cannot be given with an executor, whose workers use their own")
        draws = whole_number("draws", draws, 1, MOST_DRAWS)
        seed = whole_number("seed", seed, 0, 2**63)
        devices = None if executor else _devices(device)
        return cls(draws, seed, np.dtype(dtype), devices, executor, progress)

    def count(self, jobs: Sequence[Job], build: Callable[[Counts, bool], R]) -> R:
        """Run every job. `build` takes the stacked counts, and whether they are partial."""
        if not jobs:
            raise ValueError("truth, n and the null must not be empty")
        totals: dict[int, Counts] = {}
        pending: dict[Future, tuple[int, int]] = {}

        def result(partial: bool) -> R:
            none = jax.tree.map(np.zeros_like, next(iter(totals.values())))
            cells = [totals.get(cell, none) for cell in range(len(jobs))]
            return build({name: np.stack([each[name] for each in cells]) for name in none}, partial)

        try:
            self._run_chunks(jobs, totals, pending)
        except KeyboardInterrupt:
            if not totals:
                raise
            raise Interrupted(result(True)) from None
        except (CancelledError, BrokenExecutor):
            raise ExecutorLost(result(True) if totals else None) from None
        finally:
            for future in pending:
                future.cancel()
        return result(False)

    def _run_chunks(
        self, jobs: Sequence[Job], totals: dict[int, Counts], pending: dict[Future, tuple[int, int]]
    ) -> None:
        """Add each chunk's counts to `totals`. `pending` has the others' cells and draws."""
        if self.executor:
            # Through the standard library, since another version may lack the module of a chunk.
            theirs = self.executor.submit(pkgutil.resolve_name, "bayesjax:__version__").result()
            require_same_version(__version__, theirs)
        executor, speeds = self.executor or thread_pool(), dict[int, float]()
        chunks, finished = self._chunks(jobs, speeds), 0
        # Few chunks go out until some have been timed. Locally it is one, so that the threads do
        # not all compile the same kernel.
        room, most = (8, _MOST_REMOTE_CHUNKS) if self.executor else (1, 2 * cores())
        while True:
            for cell, chunk in itertools.islice(chunks, room - len(pending)):
                try:
                    future = executor.submit(run_chunk, chunk, self.devices)
                except Exception as error:
                    if not totals:
                        raise
                    # It has taken chunks like this before. Each executor has its own error.
                    raise BrokenExecutor from error
                pending[future] = cell, chunk.stop - chunk.start
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                cell, draws = pending.pop(future)
                counts, seconds = future.result()
                counts, before = counts | {"draws": np.array(draws)}, totals.get(cell, {})
                # One assignment, so that an interruption cannot leave a chunk half counted.
                totals[cell] = {name: before.get(name, 0) + counts[name] for name in counts}
                speeds[cell], room = draws / seconds, min(room + 2, most)
                finished += draws
            if self.progress:
                self.progress(finished, self.draws * len(jobs))

    def _chunks(self, jobs: Sequence[Job], speeds: dict[int, float]) -> Iterator[tuple[int, Chunk]]:
        """Each is as long as its cell's latest draws per second allow.

        The cell that is furthest behind goes next, so that a partial result covers them all.
        """
        if self.devices is None:
            seconds, least_blocks, longest = _REMOTE_SECONDS, 1, self.draws / 16
        elif self.devices[0].platform == "cpu":
            seconds, least_blocks = _LOCAL_SECONDS, len(self.devices)
            longest = self.draws * len(jobs) / (4 * cores())
        else:
            seconds, least_blocks = _LOCAL_SECONDS, 4 * ACCELERATOR_WIDTH * len(self.devices)
            longest = self.draws
        starts = [(0, cell) for cell in range(len(jobs))]
        while starts:
            start, cell = heapq.heappop(starts)
            size = jobs[cell].size
            wanted = min(speeds.get(cell, 0) * seconds, longest, _LONGEST_CHUNK)
            length = max(int(wanted) // size, least_blocks) * size
            # A short remainder joins this chunk.
            stop = self.draws if self.draws - start < 1.5 * length else start + length
            yield cell, Chunk(jobs[cell], self.seed, start, stop)
            if stop < self.draws:
                heapq.heappush(starts, (stop, cell))


def _devices(device: DeviceLike | None) -> Devices:
    if device is None:
        return (default_device(),) if jax.default_device.value else tuple(jax.local_devices())
    if not isinstance(device, str):
        devices = tuple(np.atleast_1d(device))
        if not (devices and all(isinstance(each, jax.Device) for each in devices)):
            raise ValueError(
                f"device must be a JAX device, a list or a name, but is {device!r:.60}"
            )
        return devices
    try:
        return tuple(jax.local_devices(backend=device))
    except RuntimeError:
        raise ValueError(f"device is {device!r}, but JAX finds no such device here") from None
