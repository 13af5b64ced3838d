"""A model's fields that are assumptions, not data: a life test's design, and a nuisance prior."""

import inspect
from typing import Any

from ..._analysis.findings.assumptions import has_field
from ..._models.protocol import Model
from ...priors import Prior
from .parsing import parse_prior
from .subcommands import option

#: The options' names as keywords.
OPTIONS = ("fixed_time", "fixed_failures", "nuisance_prior")


def design_options(model: type[Model]) -> list[inspect.Parameter]:
    texts = {
        "fixed_time": "The test stopped at a set time, or units dropped out.",
        "fixed_failures": "Each group ran to the end, or stopped at a failure.",
    }
    return [
        option(name, bool, text, False, rich_help_panel="Design (a file shows its own)")
        for name, text in texts.items()
        if has_field(model, "fixed_time")
    ]


def nuisance_options(model: type[Model]) -> list[inspect.Parameter]:
    """`--nuisance-prior`, whose value arrives as a prior."""
    if not has_field(model, "nuisance_prior"):
        return []
    meaning, default = model.nuisance

    def parse(text: str | None) -> Prior | None:
        flat = text is None or (default is None and text.strip().lower() == "flat")
        return None if flat else parse_prior(text, "--nuisance-prior")

    text = f"The prior of {meaning}. By default, {default or 'flat'}."
    settings = {"metavar": "PRIOR", "callback": parse, "rich_help_panel": "Hypotheses"}
    return [option("nuisance_prior", str | None, text, **settings)]


def stated_fields(options: dict[str, Any]) -> dict[str, Any]:
    """The model's fields that are set by those options which the user gave."""
    if "fixed_time" in options and "fixed_failures" in options:
        raise ValueError("give --fixed-time or --fixed-failures, not both")
    fields = {name: options[name] for name in ("fixed_time", "nuisance_prior") if name in options}
    return fields | ({"fixed_time": False} if "fixed_failures" in options else {})
