"""How cells are spelt. The same rules serve headers, labels and what the user types."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null")
#: Where a number is expected these mean "missing" too. As labels they may be meant.
MISSING_NUMBERS = (*MISSING, "none", ".", "-", "–", "—", "?")
UNSAVED_FORMULA = "a formula with no saved value"
#: What a spreadsheet shows in place of a value that it could not work out.
ERRORS = (
    *("#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!"),
    UNSAVED_FORMULA,
)
TRUE = ("1", "true", "yes", "t", "y")
FALSE = ("0", "false", "no", "f", "n")

_SPACES = "[\\s\u00a0\u2009\u202f\u3000]+"
_INVISIBLE = "[\\x00\u200b\ufeff\u00ad]"
_ZERO_FRACTION = r"^(-?\d+)\.0+$"


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, whose thousands may be set off by the other or a space."""
    mark, thousands = re.escape(decimal), "[ '’.]" if decimal == "," else "[ '’,]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    return rf"^[-+−]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+−]?\d+)?$"


_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")


def is_number(text: str) -> bool:
    return _NUMBER.match(text) is not None


def tidy(cells: pa.Array) -> pa.Array:
    """Strings in one spelling: no stray spaces and composed accents."""
    cells = pc.utf8_normalize(pc.fill_null(cells, ""), "NFC")
    for pattern, replacement in ((_INVISIBLE, ""), (_SPACES, " ")):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pc.utf8_trim_whitespace(cells)


def tidy_labels(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(tidy(cells), _ZERO_FRACTION, r"\1")


def spellings(texts: Sequence[str]) -> list[str]:
    """`tidy_labels`, for a few strings."""
    return tidy_labels(pa.array(texts, pa.string())).to_pylist()


def keys(texts: Sequence[str]) -> list[str]:
    """What is compared when a name is looked up."""
    return [text.lower() for text in spellings(texts)]


def among(cells: pa.Array, words: Sequence[str]) -> np.ndarray:
    """A mask of the tidy strings that are one of `words`, in any letter case."""
    found = pc.is_in(pc.utf8_lower(cells), pa.array(words, pa.string()))
    return found.to_numpy(zero_copy_only=False)
