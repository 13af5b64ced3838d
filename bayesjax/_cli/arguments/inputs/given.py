"""The data of a command, and what a report can say of their origin."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._engine.arguments import index_of, with_index
from ...._models.protocol import Model
from ...._models.raw.columns import Summary
from ...._tables.choices import Choices
from .. import assumptions

if TYPE_CHECKING:
    from ...._tables.reading import Reading

#: Each statistic, with a row for each level and a column for each group.
Summaries = dict[str, np.ndarray]
#: The options that the user gave, by name.
Options = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Input:
    data: Model
    #: What the groups are called in a sentence.
    groups: list[str] = dataclasses.field(default_factory=list)
    summaries: Summaries = dataclasses.field(default_factory=dict)
    choices: Choices = dataclasses.field(default_factory=Choices)
    reading: "Reading | None" = None
    notes: list[str] = dataclasses.field(default_factory=list)
    #: The names of the data sets if there are several, and what each of them is.
    levels: list[str] | None = None
    by: str | None = None
    #: Why some of the levels have no data.
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)
    #: If `data` is a pool, its studies as levels.
    strata: "Input | None" = None
    #: The model's fields that the user set beside the data, such as `fixed_time`.
    stated_fields: Options = dataclasses.field(default_factory=dict)
    options: Options = dataclasses.field(default_factory=dict)

    def as_stated(self, data: Model) -> Model:
        """Other data of this model, with those fields."""
        if not self.stated_fields:
            return data
        return with_index(dataclasses.replace(data, **self.stated_fields), index_of(data))

    @property
    def unpooled(self) -> "Input":
        return self.strata or self

    @property
    def design_is_assumed(self) -> bool:
        """Whether these are a life test's summaries, with no word on how it stopped."""
        read = self.reading and (self.reading.rows or "fixed_time" in self.reading.columns)
        known = read or "fixed_time" in self.stated_fields
        return assumptions.has_field(self.data, "fixed_time") and not known

    @property
    def labels(self) -> list[str]:
        """The groups as the data spell them."""
        return self.reading.groups if self.reading and self.groups else self.groups

    @property
    def paired(self) -> bool:
        return len(self.groups) == 2 and self.data.has("raw_data") and self.data.raw_data.paired

    def meaning(self) -> str:
        """The parameter in words, with the groups' names."""
        if self.strata:
            return f"{self.strata.meaning()}, the same in every {self.strata.by}"
        if not self.data.has("parameter"):
            return ""
        return self.data.parameter_in_words(self.groups, **self.choices.settings)

    @property
    def statistics(self) -> list[Summary]:
        """Each group's statistics, with a row for each level."""
        if self.reading:
            return self.reading.statistics
        count = len(self.groups)
        by_group = {name: x for name, x in self.summaries.items() if x.shape[1] == count}
        return [{name: x[:, group] for name, x in by_group.items()} for group in range(count)]
