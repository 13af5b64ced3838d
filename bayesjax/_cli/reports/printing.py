"""What the command line prints. Users' text stays text."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TextIO

from pydantic_core import to_json

#: Headings, each with its paragraph.
Fields = list[tuple[str, str]]

_WIDEST = 100
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str = "", stream: TextIO | None = None) -> None:
    """Print with no markup. Control characters, which a terminal would obey, are spelt out."""
    print(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text), file=stream)


def warn(text: str) -> None:
    say(text, sys.stderr)


def _width(least: int = 30) -> int:
    return max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), least)


def print_paragraph(text: str) -> None:
    say(textwrap.fill(text, _width(), break_on_hyphens=False))


def print_blocks(first: Fields, between: Callable[[], None], second: Fields) -> None:
    """Two lists of fields that line up, with whatever `between` prints."""
    indent = max(len(heading) for heading, _ in first + second) + 2
    print_fields(first, indent)
    between()
    print_fields(second, indent)


def print_fields(fields: Iterable[tuple[str, str]], indent: int = 0) -> None:
    """Headings down the left, each with its paragraph."""
    fields = list(fields)
    indent = indent or max(len(heading) for heading, _ in fields) + 2
    width = _width(indent + 30)
    for heading, text in fields:
        lines = textwrap.wrap(text, width - indent, break_on_hyphens=False, break_long_words=False)
        say((heading.ljust(indent) + f"\n{' ' * indent}".join(lines)).rstrip())


def print_table(columns: Mapping[str, Sequence[Any]], words: Iterable[str] = ()) -> None:
    """Columns are set flush right, but for those named in `words`."""
    padded = []
    for name, values in columns.items():
        cells = [name, *map(show, values)]
        width, pad = max(map(len, cells)), str.ljust if name in words else str.rjust
        padded.append([pad(cell, width) for cell in cells])
    say("\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True)))


def show(value: Any, digits: int = 4) -> str:
    """A cell of a report. Whole numbers are given in full."""
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        whole = abs(value) < 1e12 and (value.is_integer() or 10**digits <= abs(value) < 1e9)
        return f"{value:.0f}" if whole else f"{value:.{digits}g}"
    return str(value).replace("\n", "\\n")


def print_json(value: Any) -> None:
    """Strict JSON has no NaN or infinity, so they become null."""
    text = to_json(value, inf_nan_mode="null", ensure_ascii=True, fallback=lambda x: x.tolist())
    print(text.decode())
