"""Floor 7: the command line. Nothing here imports JAX until a verb is chosen."""

from .app import app
from .cache import use_private_cache


def main() -> None:
    app(prog_name="bayesjax", obj=use_private_cache())
