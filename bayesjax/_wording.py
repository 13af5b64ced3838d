"""How messages and reports spell names and lists, for Python or for the command line."""

import contextlib
import contextvars
import math
import re
from collections.abc import Iterator, Sequence
from typing import SupportsInt

#: How messages spell an option: as a flag of the command line, or as a keyword in Python.
in_python = contextvars.ContextVar("in_python", default=True)


@contextlib.contextmanager
def spelt_for(python: bool) -> Iterator[None]:
    token = in_python.set(python)
    try:
        yield
    finally:
        in_python.reset(token)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def kebab(name: str) -> str:
    """The name of a class on the command line: `TwoSampleT` is two-sample-t."""
    return re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower()


def model_name(name: str) -> str:
    """A model's name, for a message."""
    return name if in_python.get() else kebab(name)


def option_name(name: str) -> str:
    """An option's name, for a message."""
    return f"`{name}`" if in_python.get() else flag(name)


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'s' * (int(count) != 1)}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def rounded(value: float, spread: float = math.inf) -> str:
    """To three digits, or to more if it takes those to show two digits of the `spread`."""
    narrow = 0 < spread < abs(value) < math.inf
    if not narrow and abs(value) < 999:
        return f"{value:.3g}"
    digits = min(max(math.ceil(math.log10(abs(value) / spread)) + 1, 3), 12) if narrow else 3
    short = float(f"{value:.{digits}g}")
    return f"{short:,.0f}" if 10**digits <= abs(short) < 1e9 else f"{short:.{digits}g}"
