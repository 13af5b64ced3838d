"""Write a file whole or not at all, and never over the data."""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._wording import option_name


def refuse_overwriting(inputs: Iterable[Path], **outputs: Path | None) -> None:
    """Refuse an output that is the same file as an input, even a redirected one, or as another."""
    taken = {_identity(sys.stdin.fileno() if str(x) == "-" else x): "the data" for x in inputs}
    for name, output in outputs.items():
        if output is not None and (file := _identity(output)) is not None:
            if file in taken:
                raise ValueError(f"{option_name(name)} would overwrite {taken[file]} in {output}")
            taken[file] = f"what {option_name(name)} writes"


def _identity(file: Path | int) -> tuple[int, int] | str | None:
    """What all the names of a file share. A pipe or a device, which holds nothing, has None."""
    if isinstance(file, Path) and not file.exists():
        return os.path.normcase(file.resolve())
    status = os.stat(file)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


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
