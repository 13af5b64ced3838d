"""The files that the command line writes: whole or not at all, and with users' text as text."""

import contextlib
import csv
import errno
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

PLOT_FORMATS = (".png", ".svg", ".pdf")


def check_writable(path: Path | None) -> Path | None:
    """Refuse a file that cannot be written before the work is done, not after."""
    if path is not None and (path.is_dir() or not path.parent.is_dir()):
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(path))
    return path


def refuse_overwriting(inputs: Iterable[Path], **outputs: Path | None) -> None:
    """Refuse an output that is the same file as an input, even a redirected one, or as another."""
    taken = {_identity(sys.stdin.fileno() if str(x) == "-" else x): "the data" for x in inputs}
    for name, output in outputs.items():
        if output is not None and (file := _identity(output)) is not None:
            if file in taken:
                raise ValueError(f"--{name} would overwrite {taken[file]} in {output}")
            taken[file] = f"what --{name} writes"


def _identity(file: Path | int) -> tuple[int, int] | str | None:
    """What all the names of a file share. A pipe or a device, which holds nothing, has None."""
    if isinstance(file, Path) and not file.exists():
        return os.path.normcase(file.resolve())
    status = os.stat(file)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def check_plot_file(path: Path | None) -> Path | None:
    if path is not None:
        if path.suffix.lower() not in PLOT_FORMATS:
            raise ValueError(f"--plot must end in {', '.join(PLOT_FORMATS)}, but is {path}")
        from ...plot._axes import require_matplotlib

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
