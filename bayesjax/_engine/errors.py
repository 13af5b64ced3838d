"""Errors about some rows of a batch. Each says which, so that a caller can go on without them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Index = tuple[int, ...]


class RowError(ValueError):
    """Some rows have no answer.

    Attributes:
        reason: Why, in words that name no row.
        failed: A mask of those rows, which broadcasts to the batch.
        labels: The labels of the first of them, if pandas objects came in.
    """

    labels: tuple[object, ...] = ()

    def __init__(self, reason: str, failed: np.ndarray | np.bool_ = np.True_) -> None:
        super().__init__(reason, failed)
        self.reason, self.failed = reason, np.asarray(failed)

    @property
    def index(self) -> Index:
        """The first of the rows."""
        return tuple(map(int, np.unravel_index(np.argmax(self.failed), self.failed.shape)))

    def reason_at(self, index: Index) -> str:
        """The message for one of the rows, had it been alone."""
        return self.reason

    def label(self, axes: Mapping[int, "pd.Index | None"]) -> None:
        """Name the first row by the indices of these axes of `failed`, counted from the end."""
        shape, found = self.failed.shape, []
        for axis, index in axes.items():
            if index is not None and -axis <= len(shape) and shape[axis] == len(index):
                found += index[[self.index[axis]]].tolist()
        self.labels = self.labels or tuple(found)

    @property
    def _place(self) -> str:
        if not self.index:
            return ""
        # pandas's default labels are the positions, and would only repeat them.
        named = self.labels and self.labels != self.index
        labels = f", labelled {', '.join(map(repr, self.labels))}" if named else ""
        return f" at index {', '.join(map(str, self.index))}{labels}"

    def __str__(self) -> str:
        return f"{self.reason} (first{self._place})" if self.index else self.reason


class InputError(RowError):
    """An argument does not meet a requirement in some rows.

    Attributes:
        name: The argument.
        requirement: The end of the sentence "name must …".
        values: The argument's values, shaped like `failed`, or None if they are not worth quoting.
    """

    def __init__(
        self, name: str, requirement: str, values: np.ndarray | None, failed: np.ndarray
    ) -> None:
        super().__init__(f"{name} must {requirement}", failed)
        self.args = (name, requirement, values, failed)
        self.name, self.requirement, self.values = name, requirement, values

    def reason_at(self, index: Index) -> str:
        found = "" if self.values is None else f", but is {self.values[index]:.12g}"
        return self.reason + found

    def __str__(self) -> str:
        return self.reason_at(self.index) + self._place


class RangeError(RowError):
    """The inputs are valid, but the answer cannot be computed in floating point."""
