"""Keep traced kernels between runs.

JAX's own cache saves compiling, but finds a kernel only after tracing it again, which takes longer
than all the rest of a command. Here a kernel is found by what it is asked to do.
"""

import contextlib
import functools
import hashlib
import pickle
from pathlib import Path
from typing import Any

import jax
import jaxlib
import numpy as np
from jax import export

from .._numerics.kernels import Kernel, wrap_kernels
from .output import whole_file

_MOST_FILES = 300
_DIGEST_BYTES = 32


def keep_traces(folder: Path) -> None:
    """Send every block of this process through the files in `folder`, which must be private."""
    wrap_kernels(functools.partial(StoredKernel, folder))


class StoredKernel:
    """Stands in for a jitted function, which is known by its layout."""

    def __init__(self, folder: Path, layout: Any, kernel: Kernel) -> None:
        self.folder, self.layout, self.kernel = folder, layout, kernel
        self.loaded: dict[Any, Kernel] = {}

    def __call__(self, *arguments: Any) -> Any:
        arrays, tree = jax.tree.flatten(arguments)
        shapes = tuple((array.shape, str(array.dtype)) for array in arrays)
        key: Any = (tree, shapes, jax.enable_x64.value, jax.default_backend())
        if key not in self.loaded:
            self.loaded[key] = self._find(
                key, lambda *flat: self.kernel(*jax.tree.unflatten(tree, flat)), arrays
            )
        return self.loaded[key](*arrays)

    def _find(self, key: Any, function: Kernel, arrays: list[Any]) -> Any:
        try:
            name = hashlib.sha256(pickle.dumps((self.layout, key, _source_stamp()))).hexdigest()
        except (pickle.PicklingError, AttributeError, TypeError):
            return function  # It holds something with no lasting name, such as a lambda.
        path = self.folder / name
        stored = _read(path) or _write(path, _trace(function, arrays))
        serialised, tree = pickle.loads(stored)
        call = jax.jit(export.deserialize(serialised).call)
        return lambda *flat: tree.unflatten(call(*flat))


def _trace(function: Kernel, arrays: list[Any]) -> bytes:
    trees = []

    def flat(*arguments: Any) -> list[Any]:
        results, tree = jax.tree.flatten(function(*arguments))
        trees.append(tree)
        return results

    shapes = [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays]
    return pickle.dumps((export.export(jax.jit(flat))(*shapes).serialize(), trees[0]))


def _read(path: Path) -> bytes | None:
    """A file that is missing or damaged is made again."""
    try:
        contents = path.read_bytes()
    except OSError:
        return None
    digest, stored = contents[:_DIGEST_BYTES], contents[_DIGEST_BYTES:]
    return stored if hashlib.sha256(stored).digest() == digest else None


def _write(path: Path, stored: bytes) -> bytes:
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as draft:
            draft.write_bytes(hashlib.sha256(stored).digest() + stored)
        by_age = sorted(path.parent.glob("[0-9a-f]*"), key=lambda each: each.stat().st_mtime)
        for old in by_age[:-_MOST_FILES]:
            old.unlink()
    return stored


@functools.cache
def _source_stamp() -> str:
    """Any change to the package or to what it stands on makes every stored trace stale."""
    digest = hashlib.sha256(f"{jax.__version__} {jaxlib.__version__} {np.__version__}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
