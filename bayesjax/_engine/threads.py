"""The threads that share out work on the host."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


@functools.cache
def cores() -> int:
    """The number of cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@functools.cache
def thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="bayesjax")


def share_out(function: Callable[[T], object], items: Sequence[T]) -> None:
    """Call a function on each item, in this thread and in as many others as there are cores for."""
    remaining = iter(items)

    def work() -> None:
        try:
            for item in remaining:
                function(item)
        finally:
            # After an error or Ctrl-C, leave nothing for the other threads.
            for _ in remaining:
                pass

    others = [thread_pool().submit(work) for _ in range(min(cores(), len(items)) - 1)]
    work()
    for other in others:
        # One that has not begun is not waited for, so a caller in the pool cannot deadlock.
        if not other.cancel():
            other.result()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=thread_pool.cache_clear)  # A child has none of the threads.
