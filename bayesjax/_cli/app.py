"""The list of verbs. Each lives in the module of its name in `commands`."""

import importlib
import shlex
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from .. import __version__
from .._wording import spelt_for
from .printing import typed_command, warn

VERBS = {
    "test": "Test a hypothesis on a file of observations or on summaries.",
    "sensitivity": "Show how the evidence depends on the null and on the prior.",
    "prior-odds": "Give the odds of two hypotheses under a prior, before any data.",
    "design": "Find the sample size or the power of a planned study.",
    "simulate": "Simulate how often a rule fires, beside the exact rates.",
    "sequential": "Follow the evidence as observations arrive, in real or simulated studies.",
}
BAD_INPUT = 2


class _Verbs(TyperGroup):
    """Help lists placeholders, so that only the verb that runs is imported."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {name: TyperCommand(name, help=text) for name, text in VERBS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        typed_command.set(shlex.join(["bayesjax", *args]))
        name, placeholder, args = super().resolve_command(ctx, args)
        if name is None or placeholder is None:
            return name, placeholder, args
        module = f".commands.{name.replace('-', '_')}"
        command = importlib.import_module(module, __package__).command
        command.name, command.help = name, command.help or placeholder.help
        return name, command, args

    def invoke(self, ctx: Any) -> Any:
        try:
            with spelt_for(python=False):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader has gone.
        except (ValueError, OSError, ModuleNotFoundError) as error:
            warn(f"Error: {_in_words(error)}")
            raise typer.Exit(BAD_INPUT) from None


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


app = typer.Typer(
    cls=_Verbs, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bayesjax {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Objective Bayesian hypothesis tests. The form is: bayesjax VERB MODEL [OPTIONS]."""
    if context.obj is not None:
        from .._engine.solving.kernels import use_store
        from .kernel_files import KernelFiles

        use_store(KernelFiles(context.obj))
