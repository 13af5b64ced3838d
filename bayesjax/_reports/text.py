"""A report as plain text."""

import shutil
import textwrap
from collections.abc import Iterable

from .blocks import Block, Code, Fields, Heading, Table, spelt_out

_WIDEST, _NARROWEST = 100, 30


def as_text(blocks: Iterable[Block]) -> str:
    """Fields line up throughout, and paragraphs are wrapped to the terminal."""
    blocks = [each for each in blocks if each]
    headings = (name for each in blocks if isinstance(each, list) for name, _ in each)
    indent = max(map(len, headings), default=0) + 2
    return spelt_out("\n\n".join(_block(each, indent) for each in blocks))


def _block(block: Block, indent: int) -> str:
    match block:
        case Table():
            return "\n".join(filter(None, [block.title, _table(block), *_wrapped(block.note)]))
        case Heading():
            lines = _wrapped(block.text)
            return "\n".join([*lines, "-" * max(map(len, lines))])
        case Code():
            return block.text
        case str():
            return "\n".join(_wrapped(block))
    return _fields(block, indent)


def _wrapped(text: str, indent: int = 0) -> list[str]:
    width = max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST) - indent, _NARROWEST)
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)


def _fields(fields: Fields, indent: int) -> str:
    lines = (
        heading.ljust(indent) + f"\n{' ' * indent}".join(_wrapped(text, indent))
        for heading, text in fields
    )
    return "\n".join(map(str.rstrip, lines))


def _table(table: Table) -> str:
    padded = []
    for name, cells in table.cells().items():
        width = max(map(len, [name, *cells]))
        pad = str.ljust if name in table.words else str.rjust
        padded.append([pad(cell, width) for cell in (name, *cells)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
