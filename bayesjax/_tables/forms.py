"""What a model's declared columns mean for a table."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence

from .._engine.checks import Bounds
from .._models.protocol import COUNT, Model
from .._models.raw.columns import Column, RawData, Summary, suffixes
from .._numerics.types import Real
from .._wording import listed, option_name
from .choices import Choices

#: A model's class, or its `from_summaries`.
Builder = Callable[..., Model]

MOST_GROUPS = 1000
#: The columns that the reader knows the pitfalls of, and the options that each brings.
_KNOWN_COLUMNS = {
    "event": ("event", "event_value", "no_censoring", "no_late_entry"),
    "exposure": ("exposure", "totals"),
    "trials": ("trials", "totals"),
}
#: The options of `read` that only some models take.
PARTICULAR_OPTIONS = {"success", "pair", "shifted", "mu", "sigma"}.union(*_KNOWN_COLUMNS.values())


@dataclasses.dataclass(frozen=True)
class Form:
    """A model's `raw_data`, in the reader's terms."""

    raw: RawData
    for_more_groups: str | None = None

    @classmethod
    def of(cls, model: type[Model]) -> "Form":
        if not (isinstance(model, type) and issubclass(model, Model)):
            raise ValueError(
                f"model must be a class such as ExponentialRatio, but is {model!r:.60}"
            )
        model.require("raw_data", "read")
        return cls(model.raw_data, model.for_more_groups)

    @property
    def beside(self) -> Sequence[Column]:
        """The columns that go with each value, or with each pair of values."""
        return self.raw.columns[1 + self.raw.paired :]

    @property
    def own_columns(self) -> dict[str, Column]:
        """Those that the reader knows only from the declaration."""
        return {each.name: each for each in self.beside if each.name not in _KNOWN_COLUMNS}

    @property
    def settings(self) -> tuple[str, ...]:
        return *self.raw.options, *self.raw.settings

    @property
    def bounds(self) -> Bounds:
        """Of values that are numbers. Beside its trials, an outcome is a count of successes."""
        value = self.raw.columns[0]
        return COUNT if value.is_flag else value.bounds

    @property
    def whole(self) -> bool:
        return self.raw.columns[0].whole

    @property
    def groups(self) -> range:
        """How many groups, or paired variables, a table may hold."""
        if self.raw.paired:
            return range(1 if self.raw.columns[1].optional else 2, 3)
        return range(self.raw.groups or 2, (self.raw.groups or MOST_GROUPS) + 1)

    @functools.cached_property
    def _options(self) -> set[str]:
        brought = (_KNOWN_COLUMNS.get(each.name, [each.name]) for each in self.beside)
        own = {"success": self.raw.columns[0].is_flag, "pair": self.raw.paired}
        return {*self.settings, *(name for name in own if own[name])}.union(*brought)

    def takes(self, option: str) -> bool:
        return option in self._options

    def choices(self, options: Mapping[str, object]) -> Choices:
        general = {name: x for name, x in options.items() if name in Choices.names()}
        columns = {name: x for name, x in options.items() if name in self.own_columns}
        settings = {name: x for name, x in options.items() if name in self.settings}
        return Choices(
            **general,  # type: ignore[arg-type]
            columns={name: x for name, x in columns.items() if x is not None},
            settings={name: x for name, x in settings.items() if x is not None},
        )


def builders(model: type[Model]) -> list[Builder]:
    """Published summaries come first, since they say more than a test statistic."""
    return [build for build in (getattr(model, "from_summaries", None), model) if build]


def needed(build: Builder) -> list[str]:
    parameters = inspect.signature(build).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]


def group_names(model: type[Model], given: Sequence[str], count: int | None = None) -> list[str]:
    """What the groups behind summaries are called. By default there are as few as it takes."""
    if count is None:
        count = min(Form.of(model).groups) if model.has("raw_data") else 0
    names = list(map(str, given))
    if names and len(names) != count:
        raise ValueError(
            f"{option_name('groups')} must name {count} for these data, but names {len(names)}:"
            f" {listed(names)}"
        )
    paired = count == 2 and model.has("raw_data") and model.raw_data.paired
    return names or (["x", "y"] if paired else [f"group {at + 1}" for at in range(count)])


def by_group(numbers: Mapping[str, Real], count: int) -> list[Summary]:
    """`events1` and `events2` become each group's `events`."""
    return [
        {name.removesuffix(end): x for name, x in numbers.items() if name.endswith(end)}
        for end in (suffixes(count) if count else ())
    ]
