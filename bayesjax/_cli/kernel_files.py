"""Keep compiled kernels between runs, so that a repeated command neither traces nor compiles."""

import contextlib
import functools
import hashlib
import io
import os
import pickle
import platform
import sys
from collections.abc import Callable, Hashable
from pathlib import Path

import jax
import jaxlib
import numpy as np

from .._reports.files import whole_file
from .printing import warn

_LARGEST_BYTES = 256 * 2**20
_DIGEST_BYTES = 32


class KernelFiles:
    """A store of kernels in a folder, which must be private: what is found there is run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def fetch(self, key: Hashable, make: Callable[[], bytes]) -> bytes | None:
        try:
            path = self.folder / hashlib.sha256(_describe(key) + _stamp()).hexdigest()
        except (pickle.PicklingError, AttributeError, TypeError):
            return None  # It holds something with no lasting name, such as a lambda.
        if stored := _read(path):
            return stored
        _explain_the_wait()
        return _write(path, make())


@functools.cache
def _explain_the_wait() -> None:
    if sys.stderr.isatty():
        warn("Compiling for this kind of analysis. Later runs will be quicker.")


class _KeyPickler(pickle.Pickler):
    def persistent_id(self, part: object) -> str | None:
        return repr(part) if isinstance(part, jax.Device | jax.sharding.Sharding) else None


def _describe(key: Hashable) -> bytes:
    stream = io.BytesIO()
    pickler = _KeyPickler(stream)
    pickler.fast = True  # With no memo, equal keys give equal bytes.
    pickler.dump(key)
    return stream.getvalue()


def _read(path: Path) -> bytes | None:
    """A file that is missing or damaged is made again."""
    try:
        contents = path.read_bytes()
        path.touch()
    except OSError:
        return None
    digest, stored = contents[:_DIGEST_BYTES], contents[_DIGEST_BYTES:]
    return stored if hashlib.sha256(stored).digest() == digest else None


def _write(path: Path, stored: bytes) -> bytes:
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as draft:
            draft.write_bytes(hashlib.sha256(stored).digest() + stored)
        files = [(each.stat(), each) for each in path.parent.glob("[0-9a-f]*")]
        kept = 0
        for status, each in sorted(files, key=lambda pair: -pair[0].st_mtime):
            if (kept := kept + status.st_size) > _LARGEST_BYTES:
                each.unlink()
    return stored


@functools.cache
def _stamp() -> bytes:
    """A kernel is stale after any change to the package, to what it stands on or to the machine."""
    versions = jax.__version__, jaxlib.__version__, np.__version__, os.environ.get("XLA_FLAGS")
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    digest = hashlib.sha256(repr((versions, platform.machine(), features)).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
