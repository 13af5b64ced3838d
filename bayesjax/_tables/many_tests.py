"""Read a table that has one test in each row."""

import dataclasses
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd

from .._engine.labels.matching import with_index
from .._models.protocol import Model
from .._wording import counted, listed, option_name
from .cells.columns import Table
from .choices import CELL_OPTIONS, Choices, as_list
from .forms import Builder, Form, builders, by_group, group_names, needed
from .reading import Reading
from .sources.files import load
from .summaries import SKIPPING, Options, absent, read_summaries


@dataclasses.dataclass(frozen=True, repr=False)
class SummariesReading(Reading):
    """A reading whose levels are the table's rows. It has `statistics`, but `rows` is empty."""

    #: The label of each of `every_level`, of the type that the table has it in.
    index: pd.Index

    @property
    def swapped(self) -> None:
        return None

    def samples(self, level: str | None = None) -> NoReturn:
        raise ValueError("a table of summaries holds no observations")

    def _origin(self) -> str:
        return f"{counted(len(self.levels or ()), 'row')} of summaries"


def as_tests(
    model: type[Model], sources: Sequence[object], options: Options
) -> tuple[Sequence[object], SummariesReading | None]:
    """The reading, if the rows are tests. The sources come back too, since a pipe is read once."""
    form = Form.of(model) if model.has("raw_data") else None
    either = {"by", "groups", "drop_missing", *CELL_OPTIONS, *(form.settings if form else ())}
    for_rows = {*Choices.names(), *(x.name for x in model.variables)} - either
    for_rows |= set(form.own_columns if form else ())
    own = {"skip_bad_rows", *(name for x in builders(model) for name in needed(x))}
    asked = [name for name in options if name in own - for_rows - either]
    if len(sources) != 1 or any(model.own_axes()):
        if "skip_bad_rows" in asked:
            raise ValueError(
                f"{option_name('skip_bad_rows')} is for one table with the summaries of a test in"
                " each row, and a model whose summaries are single numbers"
            )
        return sources, None
    if not asked and any(options[name] is not False for name in options.keys() & for_rows):
        return sources, None
    cells = {k: x for k, x in options.items() if k in (*CELL_OPTIONS, "by")}
    titles = {k: x for k, x in options.items() if k in own and isinstance(x, str)}
    table = load(sources[0], Choices(**cells, columns=titles))  # type: ignore[arg-type]
    build = _builder(model, table, options, asked)
    return [table], build and _read_tests(model, build, table, options)


def _builder(
    model: type[Model], table: Table, options: Options, asked: list[str]
) -> Builder | None:
    """None if the rows are observations. `asked` has the options that say that they are not."""
    # The summaries that the user named decide between the model's sets of them.
    build = min(
        builders(model),
        key=lambda x: (len(set(asked) - set(needed(x))), len(absent(x, table, options))),
    )
    if lacking := absent(build, table, options):
        nearly = len(lacking) == 1 and len(needed(build)) >= 4
        if not (nearly or any(isinstance(options[name], str | bool) for name in asked)):
            return None
        raise ValueError(
            f"to hold the summaries of a test in each row, {table.source} needs a column for"
            f" {listed(lacking)}: name it with {option_name(lacking[0])}. For observations, give"
            f" {option_name('value')} and no summaries. {table.contents()}"
        )
    # Lifetimes have columns with the same names, such as time and events, for each unit.
    lifetimes = model.has("raw_data") and Form.of(model).takes("event") and not asked
    counts = [table.named(k)[0] for k in needed(build) if lifetimes and k.startswith("events")]
    return None if counts and all(set(x.sample) <= {"0", "1"} for x in counts) else build


def _read_tests(
    model: type[Model], build: Builder, table: Table, options: Options
) -> SummariesReading:
    own = {name: x for name, x in options.items() if name not in ("by", "groups")}
    label = table.find(str(options["by"]), option_name("by")) if "by" in options else None
    found = read_summaries(model, build, table, label, own)
    groups = group_names(model, as_list(options.get("groups")))
    paired = len(groups) == 2 and model.raw_data.paired
    settings = own.keys() - {*found.numbers, *CELL_OPTIONS, *SKIPPING}
    settings |= own.keys() & set(Form.of(model).settings if groups else ()) - found.columns.keys()
    how = f"{option_name('strata')} pools them" if model.has("parameter") else ""
    if len(groups) == 1:
        how += f", and {option_name('value')} reads them as observations"
    note = f"Each row holds the summaries of one test{f'. {how}' * bool(how)}."
    summaries = {name: found.numbers[name] for name in needed(build)}
    skipping = len(found.kept) < len(found.names)
    return SummariesReading(
        data=with_index(found.data, found.labels[found.kept] if skipping else found.labels),
        groups=groups,
        levels=[found.names[row] for row in found.kept.tolist()] if skipping else found.names,
        skipped=found.skipped,
        columns={name: [x.name] for name, x in found.columns.items()}
        | ({"by": [label.name]} if label else {}),
        notes=[note, *found.notes, *found.data.assumptions()],
        every_level=found.names,
        ordered=True,
        rows=[],
        statistics=[] if paired else by_group(summaries, len(groups)),
        origins=np.zeros(0, np.intp),
        settings={name: own[name] for name in settings},
        index=found.labels,
    )
