"""The names of the types that numbers have, on the way in and inside a kernel."""

from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

#: A number, or an array of them, inside a kernel or a record.
Real: TypeAlias = Any
#: What arguments become: NumPy on the host, and JAX arrays or tracers as they came.
Numbers: TypeAlias = Any
Flag: TypeAlias = jax.Array | np.ndarray | np.bool_ | bool
#: Nested tuples, lists, dictionaries and records, with numbers for leaves. No static type says so.
PyTree: TypeAlias = Any


class Anchor(NamedTuple):
    """Where a function has a peak or a cliff, and about how wide that is."""

    centre: Real
    scale: Real
