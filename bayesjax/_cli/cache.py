"""Keep compiled kernels between runs of the command line."""

import os
from pathlib import Path


def use_private_cache() -> Path | None:
    """The folder for kernels, unless JAX's own cache has been turned off.

    What is found there is run, so a folder that others could fill is left unused.
    """
    off = os.environ.get("JAX_ENABLE_COMPILATION_CACHE", "1").lower() in ("0", "false", "no", "off")
    folder = None if off else _private_folder()
    return folder and folder / "kernels"


def _private_folder() -> Path | None:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bayesjax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    shared = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o077)
    return None if shared or not os.access(folder, os.W_OK) else folder
