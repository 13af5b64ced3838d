"""What a model's declared columns mean for a table."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

from .._engine.checks import Bounds
from .._models.protocol import COUNT, Model
from .._models.raw.columns import Column, RawData
from .._models.raw.refusals import reason_in_words as reason_in_words
from .choices import Choices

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
