"""Read raw observations into a model."""

import dataclasses
import difflib
import re
from typing import Any

import numpy as np
import pyarrow as pa

from .._engine.checks import FINITE, POSITIVE
from .._models.protocol import Model
from .choices import Choices, flag, quoted
from .files import load
from .forms import PARTICULAR_OPTIONS, UNREPORTED, Form, Summaries, build, form_of
from .gathering import Gathered, gather
from .layout import Part, lay_out
from .observations import Observations
from .row_errors import sift


@dataclasses.dataclass(frozen=True, repr=False)
class Reading:
    """A model's data, with an account of what was read."""

    #: What the verbs take. With `by`, it has one data set for each of `levels`.
    data: Model
    #: The names of the groups, in the model's order.
    groups: list[str]
    #: The levels of `by` that could be read, in sorted order; None without `by`.
    levels: list[str] | None
    #: The levels that could not, each with its reason.
    skipped: dict[str, str]
    #: The columns that were read, under the names of their options.
    columns: dict[str, list[str]]
    #: What was left out, joined or assumed.
    notes: list[str]
    #: The statistics, with a row for every level, skipped or not, and a column for each group.
    summaries: Summaries
    #: The clean rows, and the same before `shifted` moved them.
    observations: Observations
    unshifted: Observations
    every_level: list[str] | None
    #: Whether the user fixed the order of the groups.
    ordered: bool
    #: The rows of each level and group, shaped like the summaries.
    sizes: np.ndarray
    #: `data` with two groups in the other order, where that changes the parameter.
    swapped: Model | None

    def samples(self, level: str | None = None) -> dict[str, tuple[np.ndarray, Any]]:
        """Each group's values, with their events, exposures or trials if there are any."""
        if level not in self.every_level if self.every_level else level is not None:
            raise ValueError(f"level must be one of the levels of by, but is {level!r}")
        rows, width = self.observations, self.observations.shape[1]
        first = width * self.every_level.index(level) if self.every_level and level else 0
        if rows.partner is not None:
            both = (rows.value[rows.cell == first], None), (rows.partner[rows.cell == first], None)
            return dict(zip(self.groups, both, strict=True))
        masks = {name: rows.cell == first + index for index, name in enumerate(self.groups)}
        return {
            name: (rows.value[mask], None if rows.companion is None else rows.companion[mask])
            for name, mask in masks.items()
        }

    def __repr__(self) -> str:
        levels = "" if self.levels is None else f" in {len(self.levels):,} levels"
        skipped = [f"{quoted(level)} was skipped: {why}." for level, why in self.skipped.items()]
        summary = (
            f"{type(self.data).__name__} from {len(self.observations.value):,} rows of"
            f" {' and '.join(map(quoted, self.groups))}{levels}."
        )
        return "\n".join([summary, *self.notes, *skipped[:10]])


def read(model: type[Model], *sources: Any, **options: Any) -> Reading:
    """Read a model's raw observations from CSV, TSV, xlsx, Parquet or pandas data frames.

    Give one source in long or wide form, or one source for each group. Columns that are
    unambiguous need not be named. A cell that cannot be read is an error that names its row.

    Args:
        model: The model's class.
        *sources: Paths or data frames. "-" is standard input.
        **options: The command line's options for files, as keywords. `value` and `group` name
            columns; `value` may list one column for each group. `groups` picks the groups and fixes
            their order, and `by` makes one data set for each level of a column. `frequency` says
            how many times each row counts. Lifetimes take `event`, `event_value`, `no_censoring`
            and `shifted`; counts take `exposure`; outcomes take `success` or `trials`; paired data
            take `pair`; t-tests take `mu`, and a normal mean `sigma`. `totals` says whether counts
            are "running" or "separate". `unit`, such as "hours", is that of durations.
            `drop_missing`, `match_case`, `decimal`, `encoding` and `sheet` say how cells are read.

    Returns:
        A `Reading`: its `data` go to the verbs, and its `notes` say what was left out or assumed.

    >>> import bayesjax as bj
    >>> frame = {"hours": [3, 5, 8, 20, 9], "type": ["a", "a", "b", "b", "b"]}
    >>> reading = bj.read(bj.ExponentialRatio, frame)
    >>> reading.groups, float(reading.data.time2)
    (['a', 'b'], 37.0)
    """
    if unknown := [name for name in options if name not in Choices.names()]:
        known = difflib.get_close_matches(unknown[0], Choices.names(), 1) or Choices.names()
        raise ValueError(f"read has no option `{unknown[0]}`, but has `{'`, `'.join(known)}`")
    try:
        reading = read_sources(model, sources, Choices(**options))
    except ValueError as error:
        raise ValueError(_as_keywords(str(error))) from None
    return dataclasses.replace(reading, notes=list(map(_as_keywords, reading.notes)))


def _as_keywords(message: str) -> str:
    """Messages are written for the command line, whose --drop-missing is `drop_missing` here."""
    flags = "|".join(map(flag, Choices.names()))
    return re.sub(rf"({flags})(?![\w-])", lambda m: f"`{m[0][2:].replace('-', '_')}`", message)


def read_sources(model: type[Model], sources: Any, choices: Choices) -> Reading:
    form = form_of(model)
    _check_options(model, form, choices, len(sources))
    notes: list[str] = []
    (unshifted, groups, levels), columns, ordered = _clean_rows(sources, form, choices, notes)
    pa.default_memory_pool().release_unused()  # It would keep twice the size of the file.
    observations = unshifted.since_first_failure() if choices.shifted else unshifted
    with np.errstate(all="ignore"):
        summaries = form.summarise(observations)
    sizes = observations.total().astype(int)
    usable, reasons = _usable(model, summaries, sizes, groups, choices)
    kept = {name: each[usable] for name, each in summaries.items()}
    return Reading(
        data=build(model, kept, choices),
        groups=groups,
        levels=levels and [level for index, level in enumerate(levels) if index not in reasons],
        skipped={(levels or [])[index]: reasons[index] for index in sorted(reasons)},
        columns=columns,
        notes=list(dict.fromkeys(notes)),
        summaries={name: each for name, each in summaries.items() if name not in UNREPORTED},
        observations=observations,
        unshifted=unshifted,
        every_level=levels,
        ordered=ordered,
        sizes=sizes,
        swapped=_swapped(model, kept, groups, choices),
    )


def _clean_rows(
    sources: Any, form: Form, choices: Choices, notes: list[str]
) -> tuple[Gathered, dict[str, list[str]], bool]:
    """The rows, the columns that they came from, and whether the user fixed the groups' order."""
    tables = [load(source, choices) for source in sources]
    layouts = [lay_out(table, form, choices, len(tables) == 1) for table in tables]
    if len(tables) > 1 and any(len(parts) > 1 for parts, _ in layouts):
        raise ValueError("--value must name one column, since each file is one group")
    notes += [note for table in tables for note in table.notes]
    parts = [part for parts, _ in layouts for part in parts]
    ordered = len(tables) > 1 or layouts[0][1] or choices.groups is not None
    return gather(parts, form, choices, notes), _columns_of(parts), ordered


def _columns_of(parts: list[Part]) -> dict[str, list[str]]:
    each = [{"value": part.value, **part.beside} for part in parts]
    return {role: list(dict.fromkeys(own[role].name for own in each)) for role in each[0]}


def _check_options(model: type[Model], form: Form, choices: Choices, sources: int) -> None:
    if not sources:
        raise ValueError("a source is needed: a path or a data frame")
    for name in choices.given():
        if name in PARTICULAR_OPTIONS and not form.takes(name):
            hint = ". Paired measurements take the one-sample t-test" * (name == "pair")
            raise ValueError(f"{flag(name)} does not apply to {model.__name__}{hint}")
    if sources > 1 and choices.group is not None:
        raise ValueError("--group is for one file, and with several each file is one group")
    if choices.success is not None and choices.trials is not None:
        raise ValueError("--success is for single outcomes and --trials for totals: give one")
    if choices.totals == "running" and form.takes("trials") and choices.trials is None:
        raise ValueError("--totals running needs --trials, the column of the trials so far")
    if form.takes("sigma") and choices.sigma is None:
        raise ValueError("--sigma is needed: the known standard deviation of one observation")
    for name, bounds in (("sigma", POSITIVE), ("mu", FINITE)):
        if name in choices.given():
            bounds.accept(flag(name), getattr(choices, name))


def _usable(
    model: type[Model], summaries: Summaries, sizes: np.ndarray, groups: list[str], choices: Choices
) -> tuple[Any, dict[int, str]]:
    """The index of the levels that make a model, and why the others do not."""

    def model_of(levels: Any) -> Model:
        return build(model, {name: each[levels] for name, each in summaries.items()}, choices)

    reasons = {
        int(level): f"{quoted(groups[group])} has no rows"
        for level, group in np.argwhere(sizes == 0)
    }
    filled = np.flatnonzero(sizes.all(axis=1))
    usable = [levels for levels, _ in sift(model_of, filled, reasons)]
    if not usable:
        why = reasons[min(reasons)] if reasons else "there are no rows"
        raise ValueError(why if choices.by is None else f"no level of --by can be tested: {why}")
    return 0 if choices.by is None else np.concatenate(usable), reasons


def _swapped(model: type[Model], kept: Summaries, groups: list[str], choices: Choices) -> Any:
    if len(groups) < 2 or "r" in kept:
        return None
    if "mean" in kept and kept["mean"].shape[-1] == 1:
        return build(model, kept | {name: -kept[name] for name in ("origin", "offset")}, choices)
    return build(model, {name: each[..., ::-1] for name, each in kept.items()}, choices)
