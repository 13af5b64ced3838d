"""What a model declares of its raw data."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import NamedTuple, TypeVar, cast

import numpy as np

from ..._engine.checks import FINITE, POSITIVE, Bounds, Requirement, between
from ..._numerics.types import Real
from .arguments import SampleArguments, checked, sample_arguments
from .samples import Sample

S = TypeVar("S", bound=Sample)
#: One group's statistics by name. Reports show those whose names do not start with "_".
Summary = dict[str, Real]


class Column(NamedTuple):
    """One column of a model's raw data.

    Attributes:
        name: The keyword of `from_samples` and of `read`, and its name in a `Sample`.
        bounds: The range of its values.
        whole: Whether they are whole numbers.
        optional: Whether it may be left out.
        meaning: What it holds, for help texts.
    """

    name: str
    bounds: Bounds = FINITE
    whole: bool = False
    optional: bool = False
    meaning: str = "observations"

    @property
    def is_flag(self) -> bool:
        """Whether it holds 0 or 1, which a file may spell in words."""
        return self.whole and self.bounds == between(0, 1)


EVENT = Column("event", between(0, 1), whole=True, optional=True, meaning="failure flags")
EXPOSURE = Column("exposure", POSITIVE, optional=True, meaning="exposures")


def by_group(xp: ModuleType, *summaries: Summary) -> Summary:
    """The fields are the statistics. Two groups' `count` become `count1` and `count2`."""
    return {
        name + suffix: value
        for suffix, summary in zip(suffixes(len(summaries)), summaries, strict=True)
        for name, value in summary.items()
        if not name.startswith("_")
    }


def stacked(xp: ModuleType, *summaries: Summary) -> Summary:
    """The fields are the statistics, with the groups on a last axis."""
    names = [name for name in summaries[0] if not name.startswith("_")]
    return {k: xp.stack(xp.broadcast_arrays(*(each[k] for each in summaries)), -1) for k in names}


def side_by_side(groups: list[Summary]) -> dict[str, np.ndarray]:
    """The statistics to show, with a row for each data set and a column for each group."""
    first = groups[0] if groups else {}
    shown = [name for name, x in first.items() if not name.startswith("_") and np.ndim(x) == 1]
    return {name: np.stack([each[name] for each in groups], -1) for name in shown}


def suffixes(count: int) -> list[str]:
    return [""] if count == 1 else [str(index + 1) for index in range(count)]


@dataclasses.dataclass(frozen=True)
class RawData:
    """A model's columns, and the one way in which they reduce to its fields.

    Keyword-only parameters of `summarise` and `combine` are options of `from_samples` and `read`.

    Attributes:
        columns: The observations themselves, and then what goes with each, such as `EVENT`.
        summarise: From one group's `Sample` to its statistics by name.
        groups: How many independent groups there are: 1, 2, or None for any number from two.
        combine: `combine(xp, *summaries)` gives the fields. By default the statistics are the
            fields: with 1 and 2 after their names, or for any number of groups on a last axis.
        requirements: `requirements(*summaries)` yields what the data must meet, for clear errors.
        least: The fewest observations in a group.
        settings: The model's fields that the user gives beside the data, such as a known sigma.
        paired: Whether the second column is another measurement of the same units.
        symmetric: Whether the order of the groups, or of the paired columns, changes nothing.
        checks: Of the model's assumptions: "exponential", "equal_variances", or your functions.
        transform: From a `Sample` and the options of `summarise` to what checks and plots see.
    """

    columns: Sequence[Column]
    summarise: Callable[..., Summary]
    _: dataclasses.KW_ONLY
    groups: int | None = 1
    combine: Callable[..., Summary] | None = None
    requirements: Callable[..., Iterable[Requirement]] | None = None
    least: int = 1
    settings: tuple[str, ...] = ()
    paired: bool = False
    symmetric: bool = False
    checks: tuple[str | Callable[..., object], ...] = ()
    transform: Callable[..., Sample] | None = None

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the reduction's own options."""
        return *_keywords(self.summarise), *_keywords(self.combine or by_group)

    def summary(self, sample: Sample, options: Mapping[str, object]) -> Summary:
        return self.summarise(sample, **_own(self.summarise, options))

    def transformed(self, sample: S, options: Mapping[str, object]) -> S:
        if self.transform is None:
            return sample
        return sample.replace(**self.transform(sample, **_own(self.transform, options)).columns)

    def fields(
        self, xp: ModuleType, summaries: Sequence[Summary], options: Mapping[str, object]
    ) -> tuple[Summary, list[Requirement]]:
        """The model's fields, which mean nothing where one of the requirements fails."""
        combine = self.combine or (by_group if self.groups else stacked)
        needs = list(self.requirements(*summaries)) if self.requirements else []
        return combine(xp, *summaries, **_own(combine, options)), needs

    def arguments(self, count: int) -> list[dict[str, Column]]:
        """For each of this many groups, its columns under their names in `from_samples`."""
        return [{each.name + suffix: each for each in self.columns} for suffix in suffixes(count)]

    @contextlib.contextmanager
    def bind(
        self, samples: Sequence[object], named: Mapping[str, object]
    ) -> Iterator[tuple[list[dict[str, Column]], SampleArguments]]:
        """From the arguments of `from_samples` to each group's columns, and their numbers."""
        by_name = [name for name in named if name.rstrip("0123456789") == self.columns[0].name]
        count = self.groups or max(len(samples) + len(by_name), 2)
        layout = self.arguments(count)
        places = list(layout[0]) if count == 1 else [next(iter(group)) for group in layout]
        if len(samples) > len(places) or named.keys() & places[: len(samples)]:
            raise TypeError(f"from_samples takes {', '.join(places)} once each")
        given = dict(zip(places, samples, strict=False)) | dict(named)
        given = {name: x for name, x in given.items() if x is not None}
        unit = cast("str | None", given.pop("unit", None))
        columns = {name: column for group in layout for name, column in group.items()}
        known = [*columns, *self.options, *self.settings]
        if unknown := [name for name in given if name not in known]:
            raise TypeError(f"from_samples has no {unknown[0]}, but has {', '.join(known)}")
        if missing := [k for k, column in columns.items() if not (k in given or column.optional)]:
            raise ValueError(f"{missing[0]} must be a list of observations, but is missing")
        layout = [{k: x for k, x in group.items() if k in given} for group in layout]
        groups = [{name: given[name] for name in group} for group in layout]
        options = {name: x for name, x in given.items() if name not in columns}
        with sample_arguments(groups, options, unit, self.least) as held:
            yield layout, held

    def observed(self, *samples: object, **named: object) -> SampleArguments:
        """The arguments of `from_samples`, matched and checked."""
        with self.bind(samples, named) as (layout, held):
            values = {
                name: checked(name, held.samples[name], column.bounds, column.whole)
                for group in layout
                for name, column in group.items()
            }
        return held._replace(samples=values)


@functools.lru_cache(maxsize=256)
def _keywords(function: Callable[..., object]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)


def _own(function: Callable[..., object], options: Mapping[str, object]) -> dict[str, object]:
    return {name: options[name] for name in _keywords(function) if name in options}
