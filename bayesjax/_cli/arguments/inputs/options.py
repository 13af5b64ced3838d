"""The options that give a model its data."""

import dataclasses
import inspect
from pathlib import Path
from typing import Annotated

import typer

from ...._models.protocol import Model
from ...._tables.choices import CELL_OPTIONS
from ...._tables.forms import PARTICULAR_OPTIONS, Form, builders, needed
from .. import assumptions
from ..subcommands import option, sentence

_FILES, _SUMMARIES = "Data in files", "Data as summaries (with a file, their columns)"
_TEXT, _NUMBER = str | None, float | None
# For each of the reader's options: its type, its placeholder and its help.
READING: dict[str, tuple[object, str | None, str]] = {
    "value": (_TEXT, "COL[,COL]", "The column of observations, or one column for each group."),
    "group": (_TEXT, "COL", "The column that says which group a row is in."),
    "groups": (_TEXT, "A,B", "The groups to test, in order. By default, in sorted order."),
    "by": (_TEXT, "COL", "Run one test for each level of this column, or name rows of summaries."),
    "pair": (_TEXT, "COL", "The column that says which rows belong together."),
    "event": (_TEXT, "COL", "The column that is 1, true or yes for a failure, not censored."),
    "event_value": (
        _TEXT,
        "VALUE",
        "What marks a failure in that column, if it is coded otherwise.",
    ),
    "no_censoring": (bool, None, "Every time is a failure, whatever the other columns suggest."),
    "no_late_entry": (bool, None, "No unit entered late, whatever the other columns suggest."),
    "shifted": (bool, None, "Measure each group's times from its first failure."),
    "success": (_TEXT, "VALUE", "The outcome that is counted, unless it is 1, true or yes."),
    "trials": (_TEXT, "COL", "The column of trials, if each row holds a number of successes."),
    "exposure": (_TEXT, "COL", "The column of each row's exposure. By default it is 1."),
    "frequency": (_TEXT, "COL", "The column that says how many times each row counts."),
    "totals": (_TEXT, "running|separate", "Whether each row's counts include the rows before it."),
    "unit": (_TEXT, "NAME", "The unit to read durations in, such as seconds, hours or days."),
    "sigma": (_NUMBER, None, "The known standard deviation of one observation."),
    "mu": (_NUMBER, None, "The mean, or difference, to compare with, in the data's own units."),
    "drop_missing": (bool, None, "Leave out rows with a missing value, and say how many."),
    "skip_bad_rows": (bool, None, "In a table of summaries, leave out bad rows, and say why."),
    "match_case": (bool, None, "Keep apart labels that differ only in letter case."),
    "decimal": (_TEXT, "MARK", "The decimal mark, '.' or ',', where the file leaves a doubt."),
    "encoding": (_TEXT, "NAME", "The encoding, if it is not UTF-8, UTF-16 or Windows-1252."),
    "sheet": (_TEXT, "NAME", "The sheet of a workbook that has several."),
}
_PUBLISHED = {"mean": "The mean", "sd": "The standard deviation", "n": "The size"}
_BY_AXES = ("NUMBER", "A,B,…", "A,B/C,D")


def data_options(model: type[Model], by: bool = True) -> list[inspect.Parameter]:
    """FILE, the options for reading it, and the summaries. `load_input` takes their values."""
    files = typer.Argument(
        metavar="FILE",
        help="CSV, TSV, xlsx, Parquet, SPSS, Stata or SAS: one file, or one for each group. - is"
        " standard input.",
        show_default=False,
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    annotation = Annotated[list[Path] | None, files]
    argument = inspect.Parameter("files", keyword, annotation=annotation, default=None)
    assumed = assumptions.design_options(model) + assumptions.nuisance_options(model)
    options = {each.name: each for each in (argument, *assumed)}
    typed = _typed(model)
    for name, (kind, metavar, text, hidden) in _for_files(model).items():
        if name in typed and kind is _TEXT:
            metavar, text = f"COL|{typed[name][0]}", f"{text} With no file: {typed[name][1]}."
        default, shown = False if kind is bool else None, {"metavar": metavar, "hidden": hidden}
        options[name] = option(name, kind, text, default, **shown, rich_help_panel=_FILES)
    for name, (metavar, meaning) in typed.items():
        shown = {"metavar": metavar, "rich_help_panel": _SUMMARIES}
        options.setdefault(name, option(name, _TEXT, sentence(meaning), **shown))
    for name, meaning in own_settings(model).items():
        shown = {"metavar": "VALUE", "rich_help_panel": "Hypotheses"}
        options.setdefault(name, option(name, _TEXT, sentence(meaning), **shown))
    return [each for name, each in options.items() if by or name != "by"]


def strata_options(model: type[Model]) -> list[inspect.Parameter]:
    text = "The column of the studies or strata that are analysed together."
    hidden = not can_be_pooled(model)
    return [option("strata", _TEXT, text, metavar="COL", hidden=hidden, rich_help_panel=_FILES)]


def can_be_pooled(model: type[Model]) -> bool:
    return model.has("parameter") and not model.variables


def offered_for_files(model: type[Model]) -> list[str]:
    return [name for name, (*_, hidden) in _for_files(model).items() if not hidden]


def _for_files(model: type[Model]) -> dict[str, tuple[object, str | None, str, bool]]:
    """As in `READING`, and whether the option is hidden."""
    if model.has("raw_data"):
        # An option of another model is hidden, but known, so that the reader can explain it.
        form = Form.of(model)
        shown = [name for name in READING if name not in PARTICULAR_OPTIONS or form.takes(name)]
        own = {name: ("COL", f"The column of {x.meaning}.") for name, x in form.own_columns.items()}
    else:
        shown = ["groups"] * model.has("group_statistics") + list(CELL_OPTIONS)
        shown += ["by", "frequency", "drop_missing"] if model.variables else []
        shown += ["skip_bad_rows"]
        own = {
            each.name: ("COL" + ",COL" * each.several, f"The column of {each.meaning}.")
            for each in model.variables
        }
    general = {name: (*each, name not in shown) for name, each in READING.items()}
    return general | {name: (_TEXT, *each, False) for name, each in own.items()}


def _typed(model: type[Model]) -> dict[str, tuple[str, str]]:
    """The placeholder and the meaning of each option that stands in for a file."""
    if columns := model.observation_columns():
        return {name: (_BY_AXES[1], f"the {each.meaning}") for name, each in columns.items()}
    fields = {
        each.name: (_BY_AXES[each.metadata["axes"]], each.metadata["meaning"])
        for each in dataclasses.fields(model)
        if each.name in model.quantities()
    }
    return fields | {x: ("NUMBER", _published_help(x)) for x in published(model) if x not in fields}


def own_settings(model: type[Model]) -> dict[str, str]:
    """The meanings of the fields that go beside the data and have no option yet, such as `life`."""
    declared = model.raw_data.settings if model.has("raw_data") else ()
    return {
        each.name: each.metadata.get("meaning", each.name)
        for each in dataclasses.fields(model)
        if (each.name in declared or each.metadata.get("static"))
        and each.name not in (*READING, *assumptions.OPTIONS)
    }


def published(model: type[Model]) -> list[str]:
    """The arguments that `from_summaries` needs, if the model has it."""
    return needed(builders(model)[0]) if hasattr(model, "from_summaries") else []


def _published_help(name: str) -> str:
    stem = name.rstrip("12")
    return f"{_PUBLISHED.get(stem, stem)}{f' of group {name[-1]}' * (stem != name)}"
