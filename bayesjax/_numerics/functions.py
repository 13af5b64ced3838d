"""Users' functions as keys of the compilation cache."""

import dataclasses
import hashlib
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .precision import HOST


@dataclasses.dataclass(frozen=True)
class PureFunction:
    """A function that equals another if it computes the same thing.

    JAX compares functions by identity. A changed captured variable would then give the old
    answer, and a fresh lambda would compile again.
    """

    function: Callable[..., Any] = dataclasses.field(compare=False)
    fingerprint: str = dataclasses.field(default="", repr=False)

    @classmethod
    def traced_on(cls, function: Callable[..., Any], *examples: Any) -> "PureFunction":
        with HOST.scope():
            # A new wrapper, since tracing too is cached by identity.
            program = jax.make_jaxpr(lambda *arguments: function(*arguments))(*examples)
        if any(isinstance(value, jax.core.Tracer) for value in program.consts):
            raise ValueError("the function captures a traced value: pass that as a parameter")
        digest = hashlib.sha256(str(program).encode())
        for value in program.consts:
            digest.update(np.asarray(value).tobytes())
        return cls(function, digest.hexdigest())

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)
