"""Spread the chunks of a simulation over threads, devices or an executor's workers."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

import jax
import numpy as np

from ..._engine.threads import cores, thread_pool
from ..plans import whole_number
from .jobs import Chunk, Job, run_chunk

MOST_DRAWS = 2**45
# A chunk is short enough for Ctrl-C not to wait, and on a cluster long enough to be worth sending.
_LOCAL_NANOSECONDS, _REMOTE_NANOSECONDS = 5e7, 5e8
_REMOTE_IN_FLIGHT = 1024

Counts = dict[str, Any]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a simulation. `partial` holds the result of the draws that had finished."""

    def __init__(self, partial: Any) -> None:
        super().__init__("the simulation was interrupted")
        self.partial = partial


@dataclasses.dataclass(frozen=True)
class Run:
    """How many draws to make, and where."""

    draws: int
    seed: int
    dtype: np.dtype
    devices: tuple[Any, ...] | None
    executor: Executor | None = None
    progress: Callable[[int, int], Any] | None = None

    @classmethod
    def of(cls, draws: Any, seed: Any, dtype: Any, device: Any, **more: Any) -> "Run":
        if getattr(dtype, "__name__", str(dtype)) not in ("float32", "float64", "float"):
            raise ValueError(f"dtype must be float32 or float64, but is {dtype!r}")
        if not isinstance(more.get("executor"), Executor | None):
            raise ValueError(
                "executor must be a concurrent.futures.Executor, such as client.get_executor()"
            )
        if device is not None and more.get("executor") is not None:
            raise ValueError("device cannot be given with an executor, whose workers use their own")
        draws, seed = (
            whole_number("draws", draws, 1, MOST_DRAWS),
            whole_number("seed", seed, 0, 2**63),
        )
        return cls(draws, seed, np.dtype(dtype), _devices(device), **more)

    def count(self, jobs: list[Job], build: Callable[[Counts, bool], Any]) -> Any:
        """Run every job, and `build` a result from the stacked counts, also if interrupted."""
        totals: list[Counts] = [collections.defaultdict(int) for _ in jobs]
        pending: dict[Future[Counts], tuple[int, int]] = {}
        try:
            self._drain(jobs, totals, pending)
        except KeyboardInterrupt:
            started = next((total for total in totals if total), None)
            if started is None:
                raise
            totals = [total or jax.tree.map(np.zeros_like, started) for total in totals]
            raise Interrupted(build(_stacked(totals), True)) from None
        finally:
            for future in pending:
                future.cancel()
        return build(_stacked(totals), False)

    def _drain(
        self, jobs: list[Job], totals: list[Counts], pending: dict[Future[Counts], tuple[int, int]]
    ) -> None:
        executor = self.executor or thread_pool()
        work = functools.partial(run_chunk, devices=self.devices)
        in_flight = _REMOTE_IN_FLIGHT if self.executor else 2 * cores()
        chunks, finished = self._chunks(jobs), 0
        # One local chunk goes first, so that the threads do not all compile the same kernel.
        for room in itertools.chain(
            [in_flight if self.executor else 1], itertools.repeat(in_flight)
        ):
            for cell, chunk in itertools.islice(chunks, room - len(pending)):
                pending[executor.submit(work, chunk)] = cell, chunk.stop - chunk.start
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                cell, draws = pending.pop(future)
                found = {**future.result(), "draws": np.int64(draws)}
                # One assignment, so that an interruption cannot leave a chunk half counted.
                totals[cell] = {name: totals[cell][name] + found[name] for name in found}
                finished += draws
            if self.progress:
                self.progress(finished, self.draws * len(jobs))

    def _chunks(self, jobs: list[Job]) -> Iterator[tuple[int, Chunk]]:
        """Round by round over the cells, so that a partial result covers them all."""
        cost, size = max(job.cost() for job in jobs), max(job.size for job in jobs)
        if self.executor is None:
            devices = self.devices or jax.local_devices()
            speed = len(devices) * (1 if devices[0].platform == "cpu" else 256)
            length = min(_LOCAL_NANOSECONDS * speed / cost, self.draws * len(jobs) / (4 * cores()))
        else:
            length = min(_REMOTE_NANOSECONDS / cost, self.draws / 16)
        length = max(int(min(length, 2**30)) // size, 1) * size
        start = 0
        while start < self.draws:
            stop = min(start + (length if start or self.executor else size), self.draws)
            for cell, job in enumerate(jobs):
                yield cell, Chunk(job, self.seed, start, stop)
            start = stop


def _devices(device: Any) -> tuple[Any, ...] | None:
    if device is None:
        return None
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


def _stacked(totals: list[Counts]) -> Counts:
    return {name: np.stack([total[name] for total in totals]) for name in totals[0]}
