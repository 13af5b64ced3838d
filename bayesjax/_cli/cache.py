"""Keep compiled kernels between runs of the command line."""

import os
from pathlib import Path

_LARGEST_BYTES = 256 * 2**20


def use_private_cache() -> Path | None:
    """Point JAX, before it is imported, at a folder that only this user can write to.

    What is found there is run, so a folder that others could fill is left unused. A cache that the
    user has set up for JAX, or turned off, stays so. The result is the folder for traces.
    """
    off = os.environ.get("JAX_ENABLE_COMPILATION_CACHE", "1").lower() in ("0", "false", "no", "off")
    folder = None if off else _private_folder()
    if folder and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder / "compiled")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_LARGEST_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    return folder and folder / "traced"


def _private_folder() -> Path | None:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bayesjax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    shared = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077)
    return None if shared or not os.access(folder, os.W_OK) else folder
