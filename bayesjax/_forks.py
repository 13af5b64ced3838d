"""JAX's threads do not survive a fork, so a child that used them would wait for ever."""

import os
import sys

_inherited_backend = False


def refuse_if_forked() -> None:
    if _inherited_backend:
        raise RuntimeError(
            "JAX would deadlock, since this process was forked from one that had started it."
            ' Start processes with multiprocessing.get_context("spawn"), which an executor takes'
            " as mp_context"
        )


def _after_fork() -> None:
    global _inherited_backend
    if "jax" in sys.modules:
        from ._jax_internals import backend_has_started

        _inherited_backend = backend_has_started()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
