"""What the command line prints and writes. Users' text stays text, and files are whole."""

import contextlib
import csv
import errno
import json
import os
import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

PLOT_FORMATS = (".png", ".svg", ".pdf")
_WIDEST = 100
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str = "", stream: TextIO | None = None) -> None:
    """Print with no markup. Control characters, which a terminal would obey, are spelt out."""
    stream = stream or sys.stdout
    text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def warn(text: str) -> None:
    say(text, sys.stderr)


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Headings down the left, each with its paragraph."""
    fields = list(fields)
    indent = max(len(heading) for heading, _ in fields) + 2
    width = max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), indent + 30)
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
        whole = abs(value) < 1e12 and (value.is_integer() or abs(value) >= 10**digits)
        return f"{value:.0f}" if whole else f"{value:.{digits}g}"
    return str(value).replace("\n", "\\n")


def print_json(value: Any) -> None:
    """Strict JSON has no NaN or infinity, so they become null."""
    text = json.dumps(value, default=lambda array: array.tolist())
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=lambda _: None))
    print(text)


def check_writable(path: Path | None) -> Path | None:
    """Refuse a file that cannot be written before the work is done, not after."""
    if path is not None and (path.is_dir() or not path.parent.is_dir()):
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(path))
    return path


def refuse_overwriting(inputs: Iterable[Path], **outputs: Path | None) -> None:
    for name, output in outputs.items():
        if output and output.exists() and any(x.exists() and x.samefile(output) for x in inputs):
            raise ValueError(f"--{name} would overwrite the data in {output}")


def check_plot_file(path: Path | None) -> Path | None:
    if path is not None:
        if path.suffix.lower() not in PLOT_FORMATS:
            raise ValueError(f"--plot must end in {', '.join(PLOT_FORMATS)}, but is {path}")
        from ..plot._axes import require_matplotlib

        require_matplotlib()
    return check_writable(path)


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device cannot be replaced.
        return
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".bayesjax-", dir=target.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_csv(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(zip(*(map(_cell, each) for each in columns.values()), strict=True))


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula, so a quote goes before it."""
    if isinstance(value, str):
        formula = re.match(r"\s*[=+\-@]|[\t\r]", value) and not re.fullmatch(r"-[\d.]+", value)
        return f"'{value}" if formula else value
    return None if value != value else value


@contextlib.contextmanager
def plot_file(path: Path, panels: int = 1) -> Iterator[list[Any]]:
    """Axes to draw on, two abreast, which are saved when the block ends."""
    from matplotlib.figure import Figure

    across, down = min(panels, 2), (panels + 1) // 2
    figure = Figure(figsize=(5.6 * across, 4 * down), layout="constrained")
    yield [figure.add_subplot(down, across, index + 1) for index in range(panels)]
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=130)
