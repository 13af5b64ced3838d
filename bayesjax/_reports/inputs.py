"""From a model or a reading to the data of an analysis."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from .._analysis.checks.base import refuse_tracers
from .._analysis.findings.assumptions import has_field
from .._analysis.findings.inputs import Input, Options
from .._engine.batches import map_rows
from .._engine.labels.matching import index_of, with_index
from .._engine.precision import to_host
from .._models.combined.pool import Pool
from .._models.protocol import Model, as_model
from .._models.raw.columns import Summary
from .._models.raw.samples import Ragged
from .._numerics.types import Real
from .._tables.forms import by_group, group_names

if TYPE_CHECKING:
    from .._tables.correlations import CorrelationMatrix
    from .._tables.reading import Reading
    from .._tables.strata import StrataReading

Data: TypeAlias = "Model | Reading | StrataReading | CorrelationMatrix"


def as_input(data: Data, groups: Sequence[str] | None = None) -> Input:
    if isinstance(data, Model) or not isinstance(getattr(data, "data", None), Model):
        return _from_model(as_model(data), groups)
    # The reader is imported late, so that summaries do not wait for Arrow.
    from .._tables.correlations import CorrelationMatrix
    from .._tables.strata import StrataReading

    if groups is not None:
        raise ValueError("groups names a model's groups: for a table, give it to read")
    if isinstance(data, CorrelationMatrix):
        return from_matrix(data)
    return from_strata(data) if isinstance(data, StrataReading) else from_reading(data)


def from_reading(reading: "Reading") -> Input:
    from .._tables.cells.text import is_number

    variables, index = getattr(reading, "variables", {}), index_of(reading.data)
    labels = [] if variables else reading.groups
    # "The mean of 2" would be unclear, so a group that is a number is called "sex 2".
    kind = reading.columns.get("group", ["group"])[0]
    designs = {"fixed_time"} & {*reading.settings, *reading.columns}
    return Input(
        reading.data,
        groups=[f"{kind} {name}" if is_number(name) else name for name in labels],
        labels=labels,
        statistics=reading.statistics,
        rows=reading.rows,
        variables=variables,
        settings=reading.settings,
        stated_fields={name: getattr(reading.data, name) for name in designs},
        options=reading.options,
        reading=reading,
        notes=reading.notes,
        levels=reading.every_level,
        by=None if index is None else str(index.name or "row"),
        skipped=reading.skipped,
    )


def from_strata(found: "StrataReading", groups: Sequence[str] | None = None) -> Input:
    strata = found.options.get("strata")
    if found.each is not None:
        return from_reading(found.each).replace(options=found.options).pooled()
    if not isinstance(found.data, Pool):  # The rows are the model's own groups.
        rows = found.strata if strata else [f"row {row}" for row in found.strata]
        given = from_summaries(found.data, groups or rows)
        return given.replace(notes=found.notes + given.notes, options=found.options)
    settings = {"mu": found.options["mu"]} if "mu" in found.options else {}
    each = from_summaries(found.data.studies, groups, settings=settings)
    named = {"levels": found.strata, "by": strata or "row"}
    return each.replace(notes=found.notes, options=found.options, **named).pooled()


def from_matrix(matrix: "CorrelationMatrix") -> Input:
    pairs = {" and ".join(pair): pair for pair in (*matrix.pairs, *matrix.skipped)}
    columns = ["the first column", "the second"]
    return Input(
        matrix.data,
        groups=columns,
        labels=columns,
        options=matrix.options,
        notes=[*matrix.notes, "Each pair uses the rows that have both values."],
        levels=list(pairs),
        by="pair",
        skipped={" and ".join(pair): why for pair, why in matrix.skipped.items()},
        groups_by_level=pairs,
    )


def from_summaries(
    data: Model,
    groups: Sequence[str] | None,
    numbers: Mapping[str, Real] | None = None,
    settings: Options | None = None,
) -> Input:
    """Data with no rows behind them. `numbers` are those to show, if not the model's fields."""
    numbers = numbers or {name: getattr(data, name) for name in data.quantities()}
    statistics: list[Summary] = []
    model, levels, given = type(data), data.shape or (1,), [] if groups is None else list(groups)
    if data.has("group_statistics"):
        columns = data.group_statistics()
        count = np.shape(next(iter(columns.values())))[-1]
        names = group_names(model, given, count)
        statistics = [{name: x[..., at] for name, x in columns.items()} for at in range(count)]
    elif names := group_names(model, given):
        single = {name: x for name, x in numbers.items() if not data.field_axes().get(name)}
        statistics = by_group(single, 1 if data.raw_data.paired else len(names))
    shared = [name for name in (statistics or [{}])[0] if all(name in x for x in statistics)]
    statistics = [{k: np.broadcast_to(each[k], levels) for k in shared} for each in statistics]
    return Input(data, names, names, statistics, settings=settings or {}, notes=data.assumptions())


def _from_model(data: Model, groups: Sequence[str] | None) -> Input:
    refuse_tracers("analyse", data)
    if isinstance(groups, str):
        raise ValueError(f"groups must be a list of names, but is {groups!r}")
    if isinstance(data, Pool):
        if data.shape:
            raise ValueError(f"data must be one pool of studies, but has shape {data.shape}")
        each = _from_model(data.studies, groups)
        return each.replace(by=each.by if each.by != "row" else "study").pooled()
    shape, index = data.shape, index_of(data)
    if 0 in shape:
        raise ValueError("data must hold a data set, but the batch is empty")
    data = map_rows(lambda x, own: np.broadcast_to(x, shape + own).reshape(-1, *own), to_host(data))
    raw = data.raw_data if data.has("raw_data") else None
    own = {
        name: getattr(data, name, None) for name in ((*raw.options, *raw.settings) if raw else ())
    }
    settings = {name: x for name, x in own.items() if x is not None and not np.ndim(x)}
    given = from_summaries(with_index(data, index if len(shape) == 1 else None), groups)
    design = {"fixed_time": vars(data)["fixed_time"]} if has_field(data, "fixed_time") else {}
    named = {} if groups is None else {"groups": given.groups}
    given = given.replace(settings=settings, stated_fields=design, options=named)
    if data.life_law and data.observation_columns().keys() & data.quantities():
        rows = _lifetimes_in(data)
        given = given.replace(rows=rows, statistics=[data.raw_data.summary(x, {}) for x in rows])
    if not shape:
        return given
    labels, by = np.ndindex(shape), None
    if index is not None and len(shape) == 1 and index.is_unique:
        labels, by = index, index.name
    levels = [" ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in labels]
    return given.replace(levels=levels, by=str(by or "row"))


def _lifetimes_in(data: Model) -> list[Ragged]:
    """Each group's units, less the padding, which is censored at time 0."""
    count, rows = (data.shape or (1,))[0], []
    for group in data.raw_data.arguments(data.raw_data.groups or 1):
        held = {
            each.name: x for k, each in group.items() if (x := getattr(data, k, None)) is not None
        }
        arrays = np.broadcast_arrays(*held.values(), np.zeros((count, 1)))[:-1]
        real = np.any(arrays, axis=0)
        columns = {name: values[real] for name, values in zip(held, arrays, strict=True)}
        rows.append(Ragged(columns, np.nonzero(real)[0], count))
    return rows
