"""Make commands from functions, with one subcommand for each model."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Annotated, Any, TypeVar, cast

import typer
from typer.core import TyperCommand, TyperGroup

import bayesjax

from ..._engine.records import Record
from ..._models.protocol import Model
from ..._wording import flag, kebab

T = TypeVar("T")
ModelOptions = Callable[[type[Model]], Iterable[inspect.Parameter]]


def as_command(function: Callable[..., None]) -> TyperCommand:
    """The command whose options are the function's parameters, and whose help is its docstring."""
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return cast(TyperCommand, typer.main.get_command(app))


def for_each_model(
    function: Callable[..., None],
    options: ModelOptions = lambda model: (),
    offers: Callable[[type[Model]], bool] = lambda model: True,
) -> TyperGroup:
    """A verb with one subcommand for each public model that it `offers`.

    `function(model, ...)` declares the options that all models share. `options(model)` adds the
    model's own, whose values arrive as keyword arguments, and may replace shared ones.
    """
    group = _Models(help=inspect.getdoc(function), no_args_is_help=True, subcommand_metavar="MODEL")
    group.offers = offers
    group.build = lambda model: as_command(_bound(function, model, options(model)))
    return group


def option(
    name: str, kind: object, text: str, default: object = None, **settings: Any
) -> inspect.Parameter:
    """The option `--name`, for `for_each_model`. A default of `...` makes it required."""
    declared = typer.Option(flag(name), help=text, **settings)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        annotation=Annotated[kind, declared],
        default=inspect.Parameter.empty if default is ... else default,
    )


def field_options(
    record: type[Record], panel: str, without: Iterable[str] = ()
) -> list[inspect.Parameter]:
    """One option for each `quantity` of a model or a study. Those left out arrive as None."""
    return [
        option(field.name, float | None, sentence(field.metadata["meaning"]), rich_help_panel=panel)
        for field in dataclasses.fields(record)
        if "meaning" in field.metadata and field.name not in without
    ]


def stated(values: Mapping[str, T | None]) -> dict[str, T]:
    """The options that the user gave."""
    return {name: x for name, x in values.items() if x is not None and x is not False}


def refuse_strays(options: Iterable[str], allowed: Container[str], why: str) -> None:
    if strays := [name for name in options if name not in allowed]:
        raise ValueError(f"{flag(strays[0])} {why}")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


class _Models(TyperGroup):
    """Only the model that is asked for is imported."""

    offers: Callable[[type[Model]], bool]
    build: Callable[[type[Model]], TyperCommand]

    def list_commands(self, ctx: object) -> list[str]:
        return sorted(name for name in public_classes() if self._model(name))

    def get_command(self, ctx: object, cmd_name: str) -> TyperCommand:
        model = self._model(cmd_name)
        if model is None:
            known = ", ".join(self.list_commands(ctx))
            raise ValueError(f"MODEL must be one of {known}, but is {cmd_name!r}")
        command = self.build(model)
        command.name = cmd_name
        return command

    def _model(self, name: str) -> type[Model] | None:
        model = public_model(name)
        return model if model and self.offers(model) else None


def public_model(name: str) -> type[Model] | None:
    """The model that has this name on the command line."""
    public = public_classes().get(name)
    found = getattr(bayesjax, public) if public else None
    is_model = isinstance(found, type) and issubclass(found, Model) and found is not Model
    return found if is_model else None


def public_classes() -> dict[str, str]:
    return {kebab(name): name for name in bayesjax.__all__ if name[0].isupper()}  # type: ignore[attr-defined]


def _bound(
    function: Callable[..., None], model: type[Model], own: Iterable[inspect.Parameter]
) -> Callable[..., None]:
    shared = list(inspect.signature(function).parameters.values())[1:]
    parameters = {
        each.name: each.replace(kind=each.KEYWORD_ONLY)
        for each in (*shared, *own)
        if each.kind is not each.VAR_KEYWORD
    }
    bound: Any = functools.partial(function, model)
    bound.__name__ = kebab(model.__name__)
    bound.__doc__ = (inspect.getdoc(model) or "").split("\n\n")[0].replace("`", "")
    bound.__signature__ = inspect.Signature(list(parameters.values()))
    bound.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return bound
