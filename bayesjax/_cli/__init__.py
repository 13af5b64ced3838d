"""Floor 8: the command line. Nothing here imports JAX until a verb is chosen."""

import atexit
import gc
import sys

from .app import app
from .cache import use_private_cache


def main() -> None:
    # Importing JAX and tabulating results make many objects and little garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Not every terminal's encoding has Greek letters.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="bayesjax", obj=use_private_cache())
