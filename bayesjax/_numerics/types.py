"""The types that numbers have, on the way in and inside a kernel."""

import datetime
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import jax
import numpy as np

if TYPE_CHECKING:
    # A union of float with NumPy's and JAX's arrays would need a cast at every index, and takes
    # mypy minutes. With the base `Any`, it checks what is passed as one of these protocols, and
    # lets the value be used as whichever array it is.
    class Real(Any, Protocol):
        def __float__(self) -> float: ...
        def __add__(self, other: "Real", /) -> "Real": ...
        def __radd__(self, other: "Real", /) -> "Real": ...
        def __mul__(self, other: "Real", /) -> "Real": ...
        def __rmul__(self, other: "Real", /) -> "Real": ...
        def __sub__(self, other: "Real", /) -> "Real": ...
        def __rsub__(self, other: "Real", /) -> "Real": ...
        def __truediv__(self, other: "Real", /) -> "Real": ...
        def __rtruediv__(self, other: "Real", /) -> "Real": ...
        def __lt__(self, other: "Real", /) -> "Real": ...
        def __gt__(self, other: "Real", /) -> "Real": ...
        def __le__(self, other: "Real", /) -> "Real": ...
        def __ge__(self, other: "Real", /) -> "Real": ...
        def __eq__(self, other: "Real", /) -> "Real": ...  # type: ignore[override]

    class SupportsArray(Any, Protocol):
        def __array__(self) -> np.ndarray: ...

    class NestedList(Any, Protocol):
        def __iter__(self) -> Iterator["ArrayLike | datetime.timedelta | None"]: ...
        # This keeps text out, since a string's `__contains__` takes only strings.
        def __contains__(self, value: object, /) -> bool: ...

else:

    class Real:
        """A number or an array of them: Python's, NumPy's or JAX's, concrete or traced."""

    class SupportsArray:
        """Whatever NumPy can convert, such as a pandas object."""

    class NestedList:
        """A list, tuple or range of numbers, or of further lists."""


#: What an argument may be: a number, an array, a pandas object, or nested lists of them.
ArrayLike: TypeAlias = Real | SupportsArray | NestedList
#: What arguments become: NumPy on the host, and JAX arrays or tracers as they came.
Numbers: TypeAlias = Real
Flag: TypeAlias = jax.Array | np.ndarray | np.bool_ | bool
#: Nested tuples, lists, dictionaries and records, with numbers for leaves. No static type says so.
PyTree: TypeAlias = Any


class Quantity(Protocol):
    """The type of a numeric field, which is given as an `ArrayLike` and read as a `Real`."""

    def __get__(self, record: object, owner: type | None = None, /) -> Real: ...
    def __set__(self, record: object, value: ArrayLike, /) -> None: ...


class Anchor(NamedTuple):
    """Where a function has a peak or a cliff, and about how wide that is."""

    centre: Real
    scale: Real
