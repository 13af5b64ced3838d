"""Read whole columns, for a model that relates several variables of each unit."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NoReturn

import jax
import numpy as np
import pandas as pd

from .._engine.checks import FINITE, Bounds
from .._models.protocol import COUNT, Model
from .._models.raw.samples import Ragged
from .._wording import counted, listed, option_name, quoted
from .cells.columns import Column, Table
from .cells.labels import read_labels
from .choices import CELL_OPTIONS, Choices, as_list
from .limits import MOST_ROWS, within_limit
from .reading import Reading, with_levels
from .rows import ambiguities
from .sources.files import load

Variables = dict[str, "pd.Series | pd.DataFrame"]
_ROW_OPTIONS = ("by", "frequency", "drop_missing")


@dataclasses.dataclass(frozen=True, repr=False)
class VariablesReading(Reading):
    """A reading that keeps its clean columns."""

    #: Under the names of their options, for all levels. Labels are categorical.
    variables: Variables

    @property
    def swapped(self) -> None:
        return None

    def samples(self, level: str | None = None) -> NoReturn:
        raise ValueError("this model has no groups: its columns are in `variables`")


def _option_names(model: type[Model]) -> list[str]:
    """The keywords of `read` for this model."""
    return [
        *(each.name for each in model.variables),
        *_ROW_OPTIONS,
        *CELL_OPTIONS,
        *_settings(model),
    ]


def _settings(model: type[Model]) -> list[str]:
    return [field.name for field in dataclasses.fields(model) if field.metadata.get("static")]


def read_variables(
    model: type[Model], sources: Sequence[object], options: Mapping[str, object]
) -> VariablesReading:
    given = {name: x for name, x in options.items() if x is not None}
    if unknown := [name for name in given if name not in _option_names(model)]:
        known = ", ".join(map(option_name, _option_names(model)))
        raise ValueError(
            f"{option_name(unknown[0])} does not apply to {model.__name__}, which takes {known}"
        )
    if len(sources) != 1:
        raise ValueError(f"{model.__name__} is read from one source, but {len(sources)} were given")
    settings = {name: given.pop(name) for name in _settings(model) if name in given}
    own = {name: given.pop(name) for name in list(given) if name not in Choices.names()}
    choices = Choices(**given, columns=own)  # type: ignore[arg-type]
    table = load(sources[0], choices)
    named, notes = _named_columns(model, table, choices), table.notes
    variables = _clean_rows(model, named, choices, notes)
    by = variables.pop("by").cat if "by" in variables else None
    levels = None if by is None else list(by.categories)
    size = len(next(iter(variables.values())))
    owner = np.zeros(size, np.intp) if by is None else by.codes.to_numpy(np.intp)
    data, skipped = _by_level(model, variables, settings, owner, levels)
    tested = levels and [level for level in levels if level not in skipped]
    columns = {role: [column.name for column in each] for role, each in named.items()}
    return VariablesReading(
        data=with_levels(data, tested, columns),
        groups=[column.name for each in model.variables for column in named[each.name]],
        levels=tested,
        skipped=skipped,
        columns=columns,
        notes=list(dict.fromkeys([*notes, *data.assumptions()])),
        every_level=levels,
        ordered=True,
        rows=[Ragged({}, owner, len(levels or [None]))],
        statistics=[{}],
        origins=np.zeros(size, np.intp),
        settings=settings,
        variables=variables,
    )


def _named_columns(model: type[Model], table: Table, choices: Choices) -> dict[str, list[Column]]:
    ambiguities.refuse_totals(table)
    roles = choices.roles()
    for each in model.variables:
        if not as_list(roles.get(each.name)):
            raise ValueError(
                f"{option_name(each.name)} is needed, to name {each.meaning}. {table.contents()}"
            )
    if str(roles.get("frequency")) == "1" and not table.named("1"):
        del roles["frequency"]
    several = {each.name for each in model.variables if each.several}
    named = {
        role: find_columns(table, role, names if role in several else [names])
        for role, names in roles.items()
    }
    used = [column for columns in named.values() for column in columns]
    if twice := [column for column in used if used.count(column) > 1]:
        raise ValueError(f"column {quoted(twice[0].name)} is named twice")
    if choices.frequency is None:
        spare = [column for column in table.columns if column not in used and column.mostly_numbers]
        ambiguities.refuse_unused(spare, "frequency")
    return named


def find_columns(table: Table, role: str, names: object) -> list[Column]:
    """From a list of names, or text such as A,B."""
    each = [names] if isinstance(names, str) and table.named(names) else as_list(names)
    return [table.find(name, option_name(role)) for name in each]


def numbers_of(column: Column, choices: Choices, bounds: Bounds = FINITE) -> np.ndarray:
    """With NaN where a cell is missing."""
    numbers = column.numbers(choices.decimal, choices.unit)
    column.refuse(~(bounds.contains(numbers) | np.isnan(numbers)), f"must {bounds.text}")
    return numbers


def _clean_rows(
    model: type[Model], named: dict[str, list[Column]], choices: Choices, notes: list[str]
) -> Variables:
    labelled = {"by", *(each.name for each in model.variables if each.labels)}

    def cells(role: str, column: Column) -> pd.Series:
        if role in labelled:
            values = pd.Categorical.from_codes(*read_labels([column], choices.match_case, notes))
        else:
            values = numbers_of(column, choices, COUNT if role == "frequency" else FINITE)
        if role == "frequency":
            column.refuse(values > np.floor(values), "must be a whole number")
        if not choices.drop_missing:
            advice = f"Fill it in, or leave such rows out with {option_name('drop_missing')}"
            column.refuse(pd.isna(values), f"is missing. {advice}")
        return pd.Series(values, name=column.name)

    frames = {
        role: pd.concat([cells(role, c) for c in each], axis=1) for role, each in named.items()
    }
    complete = np.all([frame.notna().all(axis=1) for frame in frames.values()], axis=0)
    if not complete.any():
        raise ValueError("every row has a missing value")
    if dropped := np.count_nonzero(~complete):
        notes.append(f"{counted(dropped, 'row')} with a missing value dropped.")
    kept = np.flatnonzero(complete)
    if "frequency" in frames and not all(each.labels for each in model.variables):
        # Labels are only counted, and take their frequencies as they stand.
        repeats = frames.pop("frequency").to_numpy()[kept, 0]
        within_limit(
            f"the table, with {option_name('frequency')},", repeats.sum(), MOST_ROWS, "rows"
        )
        kept = np.repeat(kept, repeats.astype(int))
    several = {each.name for each in model.variables if each.several}
    variables = {
        role: frame.iloc[kept, slice(None) if role in several else 0].reset_index(drop=True)
        for role, frame in frames.items()
    }
    for each in (each for each in model.variables if each.labels):
        labels = variables[each.name] = variables[each.name].cat.remove_unused_categories()
        found = listed(list(labels.cat.categories))
        notes.append(f"Column {quoted(labels.name)} gives {each.meaning}: {found}.")
    return variables


def _by_level(
    model: type[Model],
    variables: Variables,
    settings: dict[str, object],
    owner: np.ndarray,
    levels: list[str] | None,
) -> tuple[Model, dict[str, str]]:
    """The data of the levels that make a model, and why the others do not."""
    if levels is None:
        return model.from_variables(variables, **settings), {}
    ends = np.cumsum(np.bincount(owner, minlength=len(levels)))[:-1]
    found, skipped = [], {}
    for level, rows in zip(levels, np.split(np.argsort(owner, kind="stable"), ends), strict=True):
        try:
            own = {role: values.iloc[rows] for role, values in variables.items()}
            found.append(model.from_variables(own, **settings))
        except ValueError as error:
            skipped[level] = str(error)
    if not found:
        raise ValueError(f"no level of {option_name('by')} can be tested: {skipped[levels[0]]}")
    return jax.tree.map(lambda *each: np.stack(each), *found), skipped
