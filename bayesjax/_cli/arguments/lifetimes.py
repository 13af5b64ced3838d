"""The options that make a simulated study draw raw lifetimes, and how reports put them."""

import inspect

import numpy as np

from ..._analysis.lifetimes.generators import LAWS, Lifetimes, has_lifetimes, truth_sets_unit
from ..._models.protocol import Model
from ..._reports.blocks import Fields
from .subcommands import option

MEAN_LIFE = "Group 1's mean life, such as 1000 hours. It sets the unit of every time."
OPTIONS = {
    "law": (str, f"The true law: {', '.join(LAWS)}."),
    "shape": (float, "The Weibull or gamma shape, or a lognormal's standard deviation in logs."),
    "censor_time": (float, "The test stops at this time, in the unit of the mean life."),
    "censor_count": (int, "Each group's test stops at this many failures."),
    "censor_rate": (float, "Units drop out at random, at this rate per unit of time."),
    "mean_life": (float, MEAN_LIFE),
}


def lifetime_options(
    model: type[Model], *, lists: tuple[str, ...] = (), without: tuple[str, ...] = ()
) -> list[inspect.Parameter]:
    """Those in `lists` arrive as text, to be parsed as lists of numbers."""
    if not has_lifetimes(model):
        return []
    without += ("mean_life",) if truth_sets_unit(model) else ()
    panel = "Raw lifetimes (n then counts units)"
    return [
        option(name, str | None, text, metavar="A,B,…", rich_help_panel=panel)
        if name in lists
        else option(name, kind | None, text, rich_help_panel=panel)
        for name, (kind, text) in OPTIONS.items()
        if name not in without
    ]


def assumed_fields(generator: Lifetimes | None) -> dict[str, bool]:
    """The model's fields that such data would set."""
    return {"fixed_time": True} if generator and not generator.fixes_failures else {}


def time_unit(model: type[Model], generator: Lifetimes | None) -> str | None:
    """What the censoring times are measured in, if there are any."""
    if generator is None or generator.fixes_failures:
        return None
    if generator.mean_life is None and not truth_sets_unit(model):
        return "the mean life of group 1. --mean-life sets another"
    if generator.mean_life is None:
        return f"that of the truth, which is the {model.parameter.describe()}"
    unit = f"that in which group 1's mean life is {generator.mean_life:g}"
    if generator.censor_time is None:
        return unit
    lives = ", ".join(f"{x:.4g}" for x in np.unique(generator.censor_time / generator.mean_life))
    return f"{unit}, so the test stops after {lives} of those mean lives"


def data_fields(settings: dict[str, object], unit: str | None) -> Fields:
    """How the data are drawn, for a report."""
    pairs = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings.items())
    return [(title, text) for title, text in (("Data", pairs), ("Unit of time", unit)) if text]
