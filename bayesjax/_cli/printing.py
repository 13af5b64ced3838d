"""What the command line prints. Users' text stays text."""

import contextvars
import sys

from .._reports.blocks import spelt_out

#: The command as it was typed.
typed_command = contextvars.ContextVar("typed_command", default="bayesjax")


def warn(text: str) -> None:
    print(spelt_out(text), file=sys.stderr)
