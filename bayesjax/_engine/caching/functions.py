"""Users' functions as keys of the compilation cache."""

import dataclasses
import hashlib
import weakref
from collections.abc import Callable

import jax
import numpy as np

from ..._jax_internals import Tracer, captured_arrays
from ..._numerics.types import PyTree
from ..precision import float64_scope


@dataclasses.dataclass
class _Latest:
    function: Callable[..., PyTree]


# A cached kernel keeps the first function that it met, and traces it again for each new shape.
# What that one captures may have changed by then, so equal functions all call the newest.
_LATEST: weakref.WeakValueDictionary[str, _Latest] = weakref.WeakValueDictionary()


@dataclasses.dataclass(frozen=True)
class PureFunction:
    """A function that equals another if it computes the same thing.

    JAX compares functions by identity. A changed captured variable would then give the old
    answer, and a fresh lambda would compile again.
    """

    function: Callable[..., PyTree] = dataclasses.field(compare=False)
    fingerprint: str = dataclasses.field(repr=False)
    latest: _Latest = dataclasses.field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        latest = _LATEST.setdefault(self.fingerprint, _Latest(self.function))
        latest.function = self.function
        object.__setattr__(self, "latest", latest)

    @classmethod
    def traced_on(cls, function: Callable[..., PyTree], *examples: PyTree) -> "PureFunction":
        with float64_scope():
            # A new wrapper, since tracing too is cached by identity.
            program = jax.make_jaxpr(lambda *arguments: function(*arguments))(*examples)
            digest = hashlib.sha256(str(program).encode())
            for value in captured_arrays(program):
                if isinstance(value, Tracer):
                    raise ValueError(
                        "the function captures a traced value: pass that as a parameter"
                    )
                is_key = jax.dtypes.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key)
                digest.update(np.asarray(jax.random.key_data(value) if is_key else value).tobytes())
        return cls(function, digest.hexdigest())

    def __call__(self, *arguments: PyTree, **named: PyTree) -> PyTree:
        return self.latest.function(*arguments, **named)
