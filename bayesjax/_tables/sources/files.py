"""Open a source, and tell from its first bytes what kind of table it is."""

import os
import sys
from collections.abc import Iterable

from ..._wording import option_name
from ..cells.columns import Table
from ..choices import Choices
from ..limits import MOST_BYTES, within_limit
from .delimited import from_text
from .frames import from_frame, from_parquet
from .statistical import from_statistical, kind_of

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file: save it as .xlsx or CSV",
    b"\x1f\x8b": "compressed: unpack it first",
    b"%PDF": "a PDF file, not a table",
}


def load(source: object, choices: Choices) -> Table:
    """`source` is a path, "-" for standard input, or what makes a data frame."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return from_frame(source, "the data frame")
    name, raw = _contents(os.fspath(source))
    for signature, what in _UNREADABLE.items():
        if raw.startswith(signature):
            raise ValueError(f"{name} is {what}")
    if raw.startswith(b"PK\x03\x04"):
        from .workbooks import from_workbook

        return from_workbook(raw, name, choices)
    if choices.sheet is not None:
        raise ValueError(f"{option_name('sheet')} is for workbooks, and {name} is not one")
    if kind := kind_of(raw):
        return from_statistical(raw, name, kind, choices.encoding)
    return from_parquet(raw, name) if raw.startswith(b"PAR1") else from_text(raw, name, choices)


def _contents(path: str) -> tuple[str, bytes]:
    name = "standard input" if path == "-" else path
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        size = os.fstat(file.fileno()).st_size
        within_limit(name, size, MOST_BYTES, "bytes")
        raw = file.read(size + 1 if size and file.seekable() else MOST_BYTES + 1)
    within_limit(name, len(raw), MOST_BYTES, "bytes")
    return name, raw


def paths_of(sources: Iterable[object]) -> list[object]:
    return [each if isinstance(each, str | os.PathLike) else None for each in sources]
