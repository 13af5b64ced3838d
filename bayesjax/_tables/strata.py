"""Read studies or strata that are analysed together: from raw rows, or a row of summaries each."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from .._models.combined.pool import pool
from .._models.protocol import Model
from .._wording import counted, listed, option_name, quoted
from .cells.columns import Column, Table
from .choices import CELL_OPTIONS, Choices
from .forms import Builder, builders, needed
from .sources.files import load
from .summaries import Options, absent, read_summaries

if TYPE_CHECKING:
    from .reading import Reading


@dataclasses.dataclass(frozen=True, repr=False)
class StrataReading:
    """Studies or strata as one data set, with an account of what was read."""

    #: What the verbs take.
    data: Model
    #: The names of the strata, in the order of the data's last axis.
    strata: list[str]
    #: The names of the groups, in the model's order. Summaries have none.
    groups: list[str]
    #: The strata that could not be read, each with its reason.
    skipped: dict[str, str]
    #: What was left out, joined or assumed.
    notes: list[str]
    #: The strata as levels, if they were read from observations.
    each: "Reading | None" = None
    options: Options = dataclasses.field(default_factory=dict)

    def __repr__(self) -> str:
        groups = f" of {' and '.join(map(quoted, self.groups))}" * bool(self.groups)
        summary = f"{type(self.data).__name__}{groups} from {listed(self.strata)}."
        skipped = [f"{quoted(name)} was skipped: {why}." for name, why in self.skipped.items()]
        return "\n".join([summary, *self.notes, *skipped[:10]])


def read_strata(
    model: type[Model],
    sources: Sequence[object],
    strata: str | None,
    options: Options,
    read_rows: Callable[..., "Reading"],
) -> StrataReading:
    """`read_rows` is `read`. `strata` may be None for a model whose rows can only be studies."""
    if options.get("by") is not None:
        raise ValueError(f"{option_name('by')} cannot be given with {option_name('strata')}")
    choices = Choices(**{k: x for k, x in options.items() if k in CELL_OPTIONS})  # type: ignore[arg-type]
    tables = [load(source, choices) for source in sources]
    # With no column of that name, "row" makes each row of summaries a study.
    named = [x for x in tables if strata is not None and (strata != "row" or x.named("row"))]
    labels = [table.find(str(strata), option_name("strata")) for table in named]
    raw = model.has("raw_data")
    if len(tables) == 1 and not (raw and options.keys() & {"value", "group"}):
        table = tables[0]
        for build in builders(model):
            if not absent(build, table, options):
                return _from_summaries(model, build, table, next(iter(labels), None), options)
    if not raw:
        raise ValueError(
            f"{model.__name__} is read from one table with a row for each study, and the columns"
            f" {listed(needed(model))}. If those have other names, give each as an option"
        )
    reading = read_rows(model, *tables, **{**options, "by": strata})
    names = reading.levels or []
    account = reading.groups, reading.skipped, reading.notes
    return StrataReading(pool(reading.data), names, *account, each=reading)


def _from_summaries(
    model: type[Model], build: Builder, table: Table, label: Column | None, options: Options
) -> StrataReading:
    found = read_summaries(model, build, table, label, options)
    names = [found.names[row] for row in found.kept]
    notes = [
        *found.notes,
        f"Each of {counted(len(names), 'row')} holds the summaries of one study.",
    ]
    data = pool(found.data) if found.data.shape else found.data
    return StrataReading(data, names, [], found.skipped, notes)
