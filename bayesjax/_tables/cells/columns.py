"""Tables, and their columns read as numbers, labels or flags. A bad cell names its row."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._engine.threads import thread_pool
from ..._models.raw.durations import UNITS
from ..._wording import listed, option_name, quoted
from . import text
from .typed import TypedCells

SAMPLE_ROWS = 2000
_GROUPS = re.compile(r"groups?|grp|arm|treat(ment)?|trt|condition")


@dataclasses.dataclass(eq=False)
class Column:
    name: str
    #: An Arrow array of strings or numbers.
    cells: pa.Array
    source: str
    #: What each row is called: its number in a spreadsheet, or its index in a data frame.
    rows: pd.Index
    #: Whether the file is of the kind in which 1.234 may be a whole number.
    semicolons: bool = False
    #: Where `cells` are text, the values of those that were numbers or durations in the source.
    typed: TypedCells | None = None
    #: Whether it stands for one number that the user gave for every row.
    constant: bool = False
    #: In a file of SPSS or Stata, the label of each code that occurs, in the order of the codes.
    value_labels: dict[str, str] = dataclasses.field(default_factory=dict)
    _coded: tuple[np.ndarray, pa.Array] | None = dataclasses.field(default=None, init=False)

    @classmethod
    def of(
        cls,
        name: str,
        cells: pa.ChunkedArray | TypedCells,
        source: str,
        rows: pd.Index,
        semicolons: bool = False,
    ) -> "Column":
        if isinstance(cells, TypedCells):
            return cls(name, cells.text, source, rows, typed=cells)
        return cls(name, cells, source, rows, semicolons)

    def select(self, mask: np.ndarray) -> "Column":
        if mask.all():
            return self
        typed = self.typed and self.typed.take(np.flatnonzero(mask))
        cells = typed.text if typed else self.cells.filter(mask)
        return dataclasses.replace(self, cells=cells, rows=self.rows[mask], typed=typed)

    def refuse(self, bad: np.ndarray, complaint: str) -> None:
        """Raise if any cell is bad. The complaint follows the first such cell's text."""
        if bad.any():
            self.raise_at(bad, complaint)

    def refuse_labels(self, bad: np.ndarray, complaint: str) -> None:
        """The same, for a mask of the distinct cells of `coded`."""
        if bad.any():
            self.refuse(bad[self.coded[0]], complaint)

    def refuse_errors(self, codes: np.ndarray, distinct: pa.Array) -> None:
        """A spreadsheet's error is neither a label nor a missing value."""
        if (errors := text.among(distinct, text.ERRORS)).any():
            self.raise_at(errors[codes], "cannot be read: correct or recalculate the sheet")

    def raise_at(self, bad: np.ndarray, complaint: str) -> NoReturn:
        index, count = int(np.argmax(bad)), np.count_nonzero(bad)
        cell = str(self.cells[index].as_py() if self.cells[index].is_valid else "").strip()
        others = f" (the first of {count:,} such rows)" if count > 1 else ""
        raise ValueError(
            f"{self.source}, row {self.rows[index]}, column {quoted(self.name)}{others}:"
            f" {quoted(cell) if cell else 'the value'} {complaint}"
        )

    @property
    def coded(self) -> tuple[np.ndarray, pa.Array]:
        """Each row's index into the column's distinct cells, and those cells as tidy strings."""
        # Before Python 3.12, cached_property would make the columns' threads take turns.
        if self._coded is None:
            codes, distinct = self._distinct()
            self._coded = codes, text.tidy_labels(distinct)
        return self._coded

    def _distinct(self) -> tuple[np.ndarray, pa.Array]:
        chunks = pc.dictionary_encode(self.cells, null_encoding="encode").chunks
        distinct = chunks[-1].dictionary if chunks else self.cells.combine_chunks()
        # Fresh memory is much of a large file's cost, so the codes are as narrow as they can be.
        narrow = np.min_scalar_type(len(distinct))
        codes = [np.empty(0, narrow), *(chunk.indices.to_numpy() for chunk in chunks)]
        return np.concatenate(codes, dtype=narrow, casting="unsafe"), distinct.cast(pa.string())

    def matches(self, words: Sequence[str]) -> np.ndarray:
        codes, distinct = self.coded
        return text.among(distinct, words)[codes]

    def label_of(self, value: str) -> str:
        """A labelled value may be named by its code too."""
        key = text.keys([value])[0]
        by_code = {code.lower(): label for code, label in self.value_labels.items()}
        return value if key in map(str.lower, by_code.values()) else by_code.get(key, value)

    @property
    def coded_as_flags(self) -> bool:
        """Whether its labels, if they are not yes and no, stand for 0 and 1."""
        labels = {label.lower() for label in self.value_labels.values()}
        return self.value_labels.keys() <= {"0", "1"} and not labels <= {*text.TRUE, *text.FALSE}

    def spelt(self, word: str) -> np.ndarray:
        """Which cells are exactly this text. It is quicker than `matches` among many numbers."""
        if not pa.types.is_string(self.cells.type):
            return np.zeros(len(self.cells), bool)
        return np.asarray(pc.equal(self.cells, word))

    @functools.cached_property
    def sample(self) -> list[str]:
        """Cells from all over the column, tidy and in lower case, to tell what it holds."""
        size = len(self.cells)
        spread = np.linspace(0, size - 1, min(size, SAMPLE_ROWS)).round().astype(int)
        cells = pc.utf8_lower(text.tidy_labels(self._cells_at(spread).cast(pa.string())))
        return [cell for cell in cells.to_pylist() if cell not in text.MISSING]

    def _chunks(self) -> list[tuple[int, pa.Array]]:
        """The pieces in which Arrow keeps the cells, each after the index of its first."""
        starts = itertools.accumulate(map(len, self.cells.chunks), initial=0)
        return list(zip(starts, self.cells.chunks, strict=False))

    def _cells_at(self, indices: np.ndarray) -> pa.Array:
        """Arrow's own `take` would first copy the whole column."""
        parts = (
            chunk.take(indices[(indices >= start) & (indices < start + len(chunk))] - start)
            for start, chunk in self._chunks()
        )
        return pa.chunked_array(parts, self.cells.type)

    @property
    def key(self) -> str:
        return text.keys([self.name])[0]

    @property
    def named_as_groups(self) -> bool:
        return _GROUPS.fullmatch(self.key) is not None

    @property
    def mostly_numbers(self) -> bool:
        numbers = sum(text.is_number(cell) or cell in text.ERRORS for cell in self.sample)
        return self.has_durations or 2 * numbers >= len(self.sample)

    @property
    def has_durations(self) -> bool:
        return self.typed is not None and not np.isnan(self.typed.seconds).all()

    def numbers(self, decimal: str | None, unit: str | None) -> np.ndarray:
        """The cells as floats, with NaN for those that are missing. Durations are in `unit`."""
        if self.typed is None:
            return self._parsed(decimal)
        numbers, timed = self.typed.numbers.copy(), ~np.isnan(self.typed.seconds)
        if (written := np.isnan(numbers) & ~timed).any():
            numbers[written] = self.select(written)._parsed(decimal)
        if not timed.any():
            return numbers
        if unit is None:
            self.raise_at(
                timed, f"is a duration: give {option_name('unit')}, such as seconds, hours or days"
            )
        self.refuse(~np.isnan(numbers), "is a plain number in a column of durations")
        return self.typed.seconds / UNITS[unit]

    def unreadable(self) -> np.ndarray:
        """Which cells are neither numbers, with either decimal mark, nor missing."""
        codes, distinct = self.coded
        fits = pc.match_substring_regex(distinct, "|".join(map(text.number_pattern, ".,")))
        bad = ~(np.asarray(fits) | text.among(distinct, text.MISSING_NUMBERS))[codes]
        if self.typed is None:
            return bad
        return bad & np.isnan(self.typed.numbers) & np.isnan(self.typed.seconds)

    def _parsed(self, decimal: str | None) -> np.ndarray:
        typed = not pa.types.is_string(self.cells.type)
        if typed or decimal == "." or not (decimal or self.semicolons):
            try:
                return self._plain_numbers()
            except pa.ArrowInvalid:
                pass  # Some cell is missing or is not spelt plainly.
        codes, distinct = self._distinct()
        distinct = text.tidy(distinct)
        self.refuse_errors(codes, distinct)
        missing = text.among(distinct, text.MISSING_NUMBERS)
        decimal = self._decimal_mark(codes, distinct, missing, decimal)
        plain = pc.replace_substring_regex(distinct, "[ '’.]" if decimal == "," else "[ '’,]", "")
        plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
        return pc.if_else(missing, "nan", plain).cast(pa.float64()).to_numpy()[codes]

    def _plain_numbers(self) -> np.ndarray:
        numbers = np.empty(len(self.cells))

        def read(start: int, chunk: pa.Array) -> None:
            numbers[start : start + len(chunk)] = chunk.cast(pa.float64(), safe=False)

        list(thread_pool().map(lambda each: read(*each), self._chunks()))
        return numbers

    def _decimal_mark(
        self, codes: np.ndarray, distinct: pa.Array, missing: np.ndarray, stated: str | None
    ) -> str:
        def where(pattern: str) -> np.ndarray:
            found = pc.match_substring_regex(distinct, pattern)
            return found.to_numpy(zero_copy_only=False) & ~missing

        fits = {mark: where(text.number_pattern(mark)) | missing for mark in ".,"}
        self.refuse(~(fits["."] | fits[","])[codes], "is not a number")
        if stated:
            self.refuse(
                ~fits[stated][codes], f"is not a number with {option_name('decimal')} {stated}"
            )
            return stated
        if fits["."].all() and fits[","].all():
            doubt = (
                f"could have a decimal mark or a thousands mark: give {option_name('decimal')} , or"
                f" {option_name('decimal')} ."
            )
            self.refuse(where("[.,]" if self.semicolons else ",")[codes], doubt)
        if fits["."].all():
            return "."
        # Outside a file of semicolons, 1.234 beside 2,5 is more likely a slip than a thousand.
        points = ~fits[","] if self.semicolons else ~fits[","] | where("^[^,]*\\.[^,]*$")
        if points.any():
            rarer = min(points[codes], ~fits["."][codes], key=np.count_nonzero)
            self.raise_at(rarer, "has a different decimal mark from other values in its column")
        return ","


@dataclasses.dataclass(eq=False)
class Table:
    source: str
    columns: list[Column]
    #: What was skipped or assumed on the way in.
    notes: list[str] = dataclasses.field(default_factory=list)
    #: Whether its rows are called by the index of a pandas object.
    indexed: bool = False

    def __post_init__(self) -> None:
        if not self.columns or not len(self.columns[0].cells):
            raise ValueError(f"{self.source} has no rows of data")

    def named(self, name: str) -> list[Column]:
        exact = [column for column in self.columns if column.name == name]
        key = text.keys([name])[0]
        return exact or [column for column in self.columns if column.key == key]

    def find(self, name: str, option: str) -> Column:
        found = self.named(name)
        if len(found) != 1:
            count = f"{len(found)} columns" if found else "no column"
            raise ValueError(
                f"{option}: {self.source} has {count} named {quoted(name)}. {self.contents()}"
            )
        return found[0]

    def contents(self) -> str:
        return f"Its columns are {listed([column.name for column in self.columns], 40)}"
