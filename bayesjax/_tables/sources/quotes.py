"""Strict quoting. Arrow's parser is lenient, and would let a stray quote swallow rows."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from ..cells import text

_LINE_END = r"(?:\r\n|\r|\n|$)"


def check_quotes(body: bytes, separator: str, source: str, first_row: int) -> None:
    """Refuse the first row of `body` with a stray quotation mark. Its rows start at `first_row`."""
    if (last := body.rfind(b'"')) < 0:
        return
    # The rows after the last quote need no check, and are all of them if only the header has any.
    body = body[: body.find(b"\n", last) + 1 or None]
    # Most files pass in one quick scan, which does not allow for line breaks in cells.
    one_line_rows = f"^(?:{_row(separator, multiline=False)}{_LINE_END})*$"
    if pc.match_substring_regex(pa.scalar(body, pa.large_binary()), one_line_rows).as_py():
        return
    row = re.compile(f"({_row(separator, multiline=True)}){_LINE_END}".encode())
    position, number = 0, first_row
    while position < len(body):
        found = row.match(body, position)
        if found is None:
            raise ValueError(
                f"{source}, row {number}: a quotation mark is never closed, or text follows the"
                ' closing one. Remove it, or put the cell in quotes and write the mark as ""'
            )
        if _holds_rows(found[1].splitlines(), separator):
            raise ValueError(
                f"{source}, row {number}: a quotation mark opens a cell that runs on over what"
                " look like further rows. Remove the mark, or the line breaks in the cell"
            )
        position, number = found.end(), number + 1


def _row(separator: str, multiline: bool) -> str:
    """The pattern of a row. A quote within an unquoted cell, as in 5" pipe, is only text."""
    mark, inside = re.escape(separator), '[^"]*' if multiline else r'[^"\r\n]*'
    cell = rf'(?:"{inside}(?:""{inside})*" *|[^"{mark}\r\n][^{mark}\r\n]*|)'
    return f"{cell}(?:{mark}{cell})*"


def _holds_rows(lines: list[bytes], separator: str) -> bool:
    """Two stray quotes, such as ditto marks, make one valid cell of the rows between them."""
    if len(lines) < 2:
        return False
    first, *others = (
        [text.is_number(cell.strip()) for cell in line.decode().split(separator)] for line in lines
    )
    return any(first) and first in others
