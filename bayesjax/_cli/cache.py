"""Keep compiled kernels between runs of the command line."""

import os
from pathlib import Path

_LARGEST_BYTES = 256 * 2**20


def use_private_cache() -> None:
    """Point JAX, before it is imported, at a folder that only this user can write to.

    JAX runs what it finds there. A folder that others could fill is left unused, and a cache that
    the user has set up for JAX is left as it is.
    """
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    if folder := _private_folder():
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_LARGEST_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _private_folder() -> Path | None:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bayesjax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    shared = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077)
    return None if shared or not os.access(folder, os.W_OK) else folder
