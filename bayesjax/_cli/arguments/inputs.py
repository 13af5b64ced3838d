"""A model's data from the command line: files of observations, or one option for each summary."""

import dataclasses
import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from ..._models.protocol import Model
from ..._models.raw.columns import Summary
from ..._tables.choices import Choices, as_list, flag
from ..._tables.forms import PARTICULAR_OPTIONS, Form
from . import assumptions
from .parsing import parse_number
from .subcommands import field_options, option, refuse_strays, stated

if TYPE_CHECKING:
    from ..._tables.reading import Reading

#: Each statistic, with a row for each level and a column for each group.
Summaries = dict[str, np.ndarray]

_FILES, _SUMMARIES = "Data in files", "Data as summaries"
_TEXT, _NUMBER = str | None, float | None
# For each of the reader's options: its type, its placeholder and its help.
_READING: dict[str, tuple[Any, str | None, str]] = {
    "value": (_TEXT, "COL[,COL]", "The column of observations, or one column for each group."),
    "group": (_TEXT, "COL", "The column that says which group a row is in."),
    "groups": (_TEXT, "A,B", "The groups to test, in order. By default, in sorted order."),
    "by": (_TEXT, "COL", "Run one test for each level of this column."),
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
    "match_case": (bool, None, "Keep apart labels that differ only in letter case."),
    "decimal": (_TEXT, "MARK", "The decimal mark, '.' or ',', where the file leaves a doubt."),
    "encoding": (_TEXT, "NAME", "The encoding, if it is not UTF-8, UTF-16 or Windows-1252."),
    "sheet": (_TEXT, "NAME", "The sheet of a workbook that has several."),
}
_PUBLISHED = {"mean": "The mean", "sd": "The standard deviation", "n": "The size"}


@dataclasses.dataclass(frozen=True)
class Input:
    """The data, and what the report can say of their origin."""

    data: Model
    #: What the groups are called in a sentence.
    groups: list[str]
    #: As in `Reading`: a row for each level and a column for each group.
    summaries: Summaries
    choices: Choices
    reading: "Reading | None" = None
    #: The model's fields that the user set beside the data, such as `fixed_time`.
    stated_fields: dict[str, Any] = dataclasses.field(default_factory=dict)

    def as_stated(self, data: Model) -> Model:
        """Other data of this model, with those fields."""
        return dataclasses.replace(data, **self.stated_fields) if self.stated_fields else data

    @property
    def design_is_assumed(self) -> bool:
        """Whether these are a life test's summaries, with no word on how it stopped."""
        known = self.reading is not None or "fixed_time" in self.stated_fields
        return assumptions.has_field(self.data, "fixed_time") and not known

    @property
    def levels(self) -> list[str] | None:
        return self.reading.every_level if self.reading else None

    @property
    def labels(self) -> list[str]:
        """The groups as the data spell them."""
        return self.reading.groups if self.reading else self.groups

    @property
    def notes(self) -> list[str]:
        return self.reading.notes if self.reading else []

    @property
    def paired(self) -> bool:
        return len(self.groups) == 2 and self.data.raw_data.paired

    def meaning(self) -> str:
        """The parameter in words, with the groups' names."""
        return self.data.parameter_in_words(self.groups, **self.choices.settings)

    @property
    def statistics(self) -> list[Summary]:
        """Each group's statistics, with a row for each level."""
        if self.reading:
            return self.reading.statistics
        count = len(self.groups)
        by_group = {name: x for name, x in self.summaries.items() if x.shape[1] == count}
        return [{name: x[:, group] for name, x in by_group.items()} for group in range(count)]


def data_options(model: type[Model], by: bool = True) -> list[inspect.Parameter]:
    """FILE, the options for reading it, and the summaries. `load_input` takes their values."""
    files = typer.Argument(
        metavar="FILE",
        help="CSV, TSV, xlsx or Parquet: one file, or one for each group. - is standard input.",
        show_default=False,
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    annotation = Annotated[list[Path] | None, files]
    summaries = field_options(model, _SUMMARIES, without=assumptions.OPTIONS) + [
        option(name, _NUMBER, _published_help(name), rich_help_panel=_SUMMARIES)
        for name in _published(model)
        if name not in model.quantities()
    ]
    reading = [_reading_option(model, name) for name in _READING if by or name != "by"]
    reading += [
        option(name, _TEXT, f"The column of {each.meaning}.", metavar="COL", rich_help_panel=_FILES)
        for name, each in Form.of(model).own_columns.items()
    ]
    argument = inspect.Parameter("files", keyword, annotation=annotation, default=None)
    summaries = [each for each in summaries if each.name not in [x.name for x in reading]]
    assumed = assumptions.design_options(model) + assumptions.nuisance_options(model)
    return [argument, *reading, *summaries, *assumed]


def _reading_option(model: type[Model], name: str) -> inspect.Parameter:
    kind, metavar, text = _READING[name]
    if name in model.quantities() and kind is _TEXT:
        metavar, text = "COL|NUMBER", f"{text} With no file, the total {name}."
    # An option of another model is hidden, but known, so that the reader can explain it.
    hidden = name in PARTICULAR_OPTIONS and not Form.of(model).takes(name)
    default = False if kind is bool else None
    return option(name, kind, text, default, metavar=metavar, hidden=hidden, rich_help_panel=_FILES)


def _published(model: type[Model]) -> list[str]:
    """The arguments that `from_summaries` needs, if the model has it."""
    build = getattr(model, "from_summaries", lambda: None)
    parameters = inspect.signature(build).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]


def _published_help(name: str) -> str:
    stem = name.rstrip("12")
    return f"{_PUBLISHED.get(stem, stem)}{f' of group {name[-1]}' * (stem != name)}."


def load_input(model: type[Model], options: dict[str, Any]) -> Input:
    options = stated(options)
    files, fields = options.pop("files", None), assumptions.stated_fields(options)
    options = {name: x for name, x in options.items() if name not in assumptions.OPTIONS}
    given = _from_files(model, files, options) if files else _from_summaries(model, options)
    given = dataclasses.replace(given, stated_fields=fields)
    return dataclasses.replace(given, data=given.as_stated(given.data))


def _from_files(model: type[Model], files: list[Path], options: dict[str, Any]) -> Input:
    # Summaries and planned studies need not wait for Arrow to load.
    from ..._tables.cells.text import is_number
    from ..._tables.reading import read_sources

    form = Form.of(model)
    allowed = *_READING, *form.own_columns, *form.settings
    refuse_strays(options, allowed, "is a summary: give a file or summaries, not both")
    choices = form.choices(options)
    reading = read_sources(model, files, choices)
    # "The mean of 2" would be unclear, so a group that is a number is called "sex 2".
    kind = reading.columns.get("group", ["group"])[0]
    groups = [f"{kind} {name}" if is_number(name) else name for name in reading.groups]
    return Input(reading.data, groups, reading.summaries, choices, reading)


def _from_summaries(model: type[Model], options: dict[str, Any]) -> Input:
    fields, published = list(model.quantities()), _published(model)
    names = options.pop("groups", None)
    refuse_strays(options, (*fields, *published, "mu"), "is for a file, and none was given")
    numbers = {name: parse_number(flag(name), str(value)) for name, value in options.items()}
    numbers = {name: numbers[name] for name in (*published, *fields, "mu") if name in numbers}
    if published and numbers.keys() - {"mu"} == set(published):
        data = model.from_summaries(**numbers)  # type: ignore[attr-defined]
    elif numbers.keys() == set(fields):
        data = model(**numbers)
    else:
        ways = (" ".join(map(flag, each)) for each in (fields, published) if each)
        found = f", but got {' '.join(map(flag, numbers))}" if numbers else ""
        raise ValueError(f"give a FILE, or exactly {', or '.join(ways)}{found}")
    choices = Form.of(model).choices({"mu": numbers.pop("mu", None), "groups": names})
    return Input(data, _group_names(model, choices), _by_group(numbers), choices)


def _group_names(model: type[Model], choices: Choices) -> list[str]:
    count = min(Form.of(model).groups)
    names = as_list(choices.groups) or [f"group {index + 1}" for index in range(count)]
    if len(names) != count:
        raise ValueError(f"--groups must name {count} for this model, but names {len(names)}")
    return (
        ["x", "y"] if Form.of(model).takes("pair") and count == 2 and not choices.groups else names
    )


def _by_group(numbers: dict[str, float]) -> Summaries:
    """events1 and events2 become one row of events."""
    stems: dict[str, list[float]] = {name.rstrip("12"): [] for name in numbers}
    for name in sorted(numbers):
        stems[name.rstrip("12")].append(numbers[name])
    return {stem: np.array([values]) for stem, values in stems.items()}
