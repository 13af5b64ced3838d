"""The data of an analysis, with the names and the observations behind them."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from ..._engine.batches import select_rows
from ..._engine.checks import enforce
from ..._engine.labels.matching import index_of, with_index
from ..._engine.partial import without_failed_rows
from ..._models.combined.pool import Pool, pool
from ..._models.protocol import Model
from ..._models.raw.columns import Summary
from ..._models.raw.reduction import from_statistics
from ..._models.raw.samples import Ragged
from ..._models.reporting import Names
from ..checks.base import ModelCheck
from ..checks.common_parameter import check_common_parameter
from ..checks.declared import run_checks
from .assumptions import has_field

if TYPE_CHECKING:
    import pandas as pd

Options = Mapping[str, object]


class Origin(Protocol):
    """What an analysis asks of the table that its data came from."""

    @property
    def columns(self) -> Mapping[str, list[str]]: ...
    @property
    def ordered(self) -> bool: ...
    @property
    def swapped(self) -> Model | None: ...


@dataclasses.dataclass(frozen=True)
class Input:
    """One data set or, with `levels`, one for each level that is not `skipped`."""

    data: Model
    #: What the groups are called in a sentence, and as the data spell them.
    groups: list[str] = dataclasses.field(default_factory=list)
    labels: list[str] = dataclasses.field(default_factory=list)
    #: Each group's statistics and observations, for every level. Summaries have no `rows`.
    statistics: list[Summary] = dataclasses.field(default_factory=list)
    rows: list[Ragged] = dataclasses.field(default_factory=list)
    #: In their place, the whole columns of a model that has `variables`.
    variables: Mapping[str, "pd.Series | pd.DataFrame"] = dataclasses.field(default_factory=dict)
    #: The model's own options, such as `mu`.
    settings: Options = dataclasses.field(default_factory=dict)
    #: The model's fields that the user set beside the data, such as `fixed_time`.
    stated_fields: Options = dataclasses.field(default_factory=dict)
    #: All that the user said of the data, from which the call can be written out again.
    options: Options = dataclasses.field(default_factory=dict)
    reading: Origin | None = None
    notes: list[str] = dataclasses.field(default_factory=list)
    levels: list[str] | None = None
    #: What each level is, such as "site".
    by: str | None = None
    #: Why some of the levels have no data.
    skipped: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: The groups' names in each level, if those differ, as for pairs of columns.
    groups_by_level: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    #: The level that `at_level` picked. The `reading` and the `options` are still those of all.
    picked: str | None = None
    #: If `data` is a pool, its studies as levels.
    strata: "Input | None" = None

    def replace(self, **changes: object) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]

    def as_stated(self, data: Model) -> Model:
        """Other data of this model, with the stated fields."""
        if not self.stated_fields:
            return data
        return with_index(dataclasses.replace(data, **self.stated_fields), index_of(data))

    def pooled(self) -> "Input":
        """The levels as strata that share the parameter."""
        named = Input(pool(self.data), self.groups, self.labels)
        return named.replace(settings=self.settings, notes=self.notes, strata=self)

    @property
    def unpooled(self) -> "Input":
        return self.strata or self

    @property
    def design_is_assumed(self) -> bool:
        """Whether these are a life test's summaries, with no word on how it stopped."""
        known = bool(self.rows) or "fixed_time" in self.stated_fields
        return has_field(self.data, "fixed_time") and not known

    @property
    def paired(self) -> bool:
        return len(self.groups) == 2 and self.data.has("raw_data") and self.data.raw_data.paired

    def meaning(self, level: str | None = None) -> str:
        """The parameter in words, with the groups' names."""
        if self.strata:
            return f"{self.strata.meaning()}, the same in every {self.strata.by}"
        if not self.data.has("parameter"):
            return ""
        groups = self.groups_by_level.get(level or "", self.groups)
        return self.data.parameter_in_words(groups, **self.settings)

    @functools.cached_property
    def names(self) -> Names:
        each = self.unpooled
        values = each.reading.columns.get("value", []) if each.reading else []
        said = each.options.get("unit") or each.options.get("success")
        column = values[0] if len(values) == 1 else None
        quantity = column if said is None else str(said)
        tables = [name for name, axes in self.data.field_axes().items() if axes == 2]
        if not tables:
            return Names(self.groups, quantity)
        sizes = zip(("row", "column"), np.shape(getattr(self.data, tables[0]))[-2:], strict=True)
        sides = [[f"{side} {at + 1}" for at in range(size)] for side, size in sizes]
        if self.variables:
            sides = [list(self.variables[x.name].cat.categories) for x in self.data.variables]
        return Names(sides[0], quantity, sides[1])

    @functools.cached_property
    def samples(self) -> list[Ragged]:
        """The rows as checks and plots see them: after `shifted`, for example."""
        if not self.data.has("raw_data"):
            return []
        with np.errstate(all="ignore"):
            return [self.data.raw_data.transformed(each, self.settings) for each in self.rows]

    @functools.cached_property
    def checks(self) -> list[ModelCheck]:
        if isinstance(self.data, Pool):
            return [check_common_parameter(self.data)]
        return run_checks(type(self.data), self.samples, self.statistics)

    @property
    def tested(self) -> np.ndarray:
        """Which of the levels are in `data`."""
        return np.array([level not in self.skipped for level in self.levels or [""]])

    def at_levels(self, chosen: np.ndarray) -> "Input":
        """Only the levels that a mask marks, which must all have been tested."""
        if self.levels is None or chosen.all():
            return self
        count = int(self.tested.sum())
        return self.replace(
            data=select_rows(self.data, (count,), np.flatnonzero(chosen[self.tested])),
            statistics=[_rows_of(each, chosen) for each in self.statistics],
            rows=[each.data_sets(chosen) for each in self.rows],
            levels=np.array(self.levels, object)[chosen].tolist(),
            skipped={},
        )

    def at_level(self, index: int) -> "Input":
        """One level as a data set by itself."""
        assert self.levels is not None
        level = self.levels[index]
        if level in self.skipped:
            raise ValueError(f"{self.by} {level} was skipped: {self.skipped[level]}")
        chosen = np.zeros(len(self.levels), bool)
        chosen[index] = True
        one, groups = self.at_levels(chosen), list(self.groups_by_level.get(level, self.groups))
        return one.replace(
            data=select_rows(one.data, (1,), (0,)),
            groups=groups,
            labels=groups if self.groups_by_level else self.labels,
            levels=None,
            picked=level,
            notes=[f"These are the data of {self.by} {level} alone.", *self.notes],
        )

    def as_model(
        self, model: type[Model], groups: Sequence[int], settings: Options
    ) -> "Input | None":
        """Some of the groups under another model, which skips the levels that it cannot estimate.

        It is None if that leaves none.
        """
        raw = model.raw_data
        shared = {k: x for k, x in self.settings.items() if k in (*raw.options, *raw.settings)}
        settings = {**shared, **settings}
        rows = [self.rows[at] for at in groups] if self.rows else []
        with np.errstate(all="ignore"):
            statistics = [raw.summary(each, settings) for each in rows]
        statistics = statistics or [self.statistics[at] for at in groups]

        def build(levels: np.ndarray) -> Model:
            data = from_statistics(model, [_rows_of(x, levels) for x in statistics], settings)
            enforce(data.reference_requirements())
            return data

        present = self.tested & np.all([each.size >= raw.least for each in rows], 0)
        usable = without_failed_rows(build, np.flatnonzero(present), lambda *_: "").rows
        if not usable.size:
            return None
        left_out = np.delete(np.array(self.levels or [""], object), usable)
        return self.replace(
            data=build(usable if self.levels else usable[0]),
            groups=[self.groups[at] for at in groups],
            labels=[self.labels[at] for at in groups],
            statistics=statistics,
            rows=rows,
            settings=settings,
            stated_fields={},
            notes=[],
            skipped={x: self.skipped.get(x, "this model does not suit it") for x in left_out},
        )


def _rows_of(statistics: Summary, rows: np.ndarray) -> Summary:
    return {name: x[rows] if np.ndim(x) else x for name, x in statistics.items()}
