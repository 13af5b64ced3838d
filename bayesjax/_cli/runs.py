"""Run a simulation from the command line: where it runs, its progress, and Ctrl-C."""

import contextlib
import importlib.util
import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Annotated, TypeVar, cast

import typer

from .._design.simulation.scheduler import ExecutorLost, Interrupted
from .._design.simulation.simulate import NoStatisticWarning
from .._inference.results import Result
from .arguments.options import of_simulation
from .printing import warn

if TYPE_CHECKING:
    from rich.progress import Progress

R = TypeVar("R", bound=Result)

INTERRUPTED = 130
PARTIAL = "The run was interrupted. These figures are from the draws that had finished."
_BAR_SECONDS = 1.0  # before a terminal shows a progress bar
_LINE_SECONDS = 10.0  # between the lines of progress in a log

Draws = Annotated[float, of_simulation("COUNT", "How many to simulate, such as 1e6.")]
Seed = Annotated[int, of_simulation("NUMBER", "The same seed gives the same counts.")]
Dtype = Annotated[str, of_simulation("NAME", "float64 or float32.")]
Device = Annotated[str | None, of_simulation("NAME", "cpu or gpu. By default, JAX's choice.")]
Scheduler = Annotated[str | None, of_simulation("ADDRESS", "Run on this Dask scheduler's workers.")]


def run_simulation(verb: Callable[..., R], scheduler: str | None, **arguments: object) -> R:
    """The result of `simulate` or `sequential`, which is partial if the run is cut short."""
    with _executor(scheduler) as executor, _progress() as progress, warnings.catch_warnings():
        # The reports count these themselves.
        warnings.simplefilter("ignore", NoStatisticWarning)
        try:
            return verb(executor=executor, progress=progress, **arguments)
        except Interrupted as stopped:
            return cast(R, stopped.partial)
        except ExecutorLost as lost:
            if lost.partial is None:
                raise
            warn(f"Error: {lost}")
            return cast(R, lost.partial)


def exit_if_partial(partial: bool) -> None:
    if partial:
        raise typer.Exit(INTERRUPTED)


@contextlib.contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is None:
        yield None
        return
    if importlib.util.find_spec("distributed") is None:
        raise ModuleNotFoundError(
            '--scheduler needs Dask: run pip install ".[dask]" in a clone of bayesjax',
            name="distributed",
        )
    from distributed import Client

    # Dask would log a lost scheduler with tracebacks, which `run_simulation` reports in one line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with Client(scheduler, set_as_default=False) as client:
        if not client.nthreads():
            warn(f"Waiting for a worker to join {scheduler}.")
        yield client.get_executor()


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Silent for a short run. The clock starts once the kernel is compiled."""
    with contextlib.ExitStack() as stack:
        on_terminal = sys.stderr.isatty()
        due: float | None = None
        bar: Progress | None = None

        def report(done: int, total: int) -> None:
            nonlocal due, bar
            now = time.monotonic()
            due = due or now + (_BAR_SECONDS if on_terminal else _LINE_SECONDS)
            if now >= due and on_terminal:
                bar = bar or stack.enter_context(_new_bar())
                bar.update(bar.task_ids[0], completed=done, total=total)
            elif now >= due:
                due = now + _LINE_SECONDS
                warn(f"Simulated {done:,} of {total:,} ({done / total:.0%}).")

        yield report


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("Simulating")
    return bar
