"""A method is one way to compute a row. Every row comes back with a status."""

import dataclasses
import enum
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from .._numerics.types import Flag, Numbers, PyTree
from .errors import RangeError, RowError

#: Pure JAX, of one row of a computation's inputs. It returns a pytree of numbers, or an `Answer`.
RowFunction = Callable[..., PyTree]


class Method(NamedTuple):
    """A quicker way to a computation's result than its general one.

    Attributes:
        function: It takes the same inputs, and is defined at the top level of a module.
        partial: Whether it may decline a row, with `only_if`. The next method then takes that.
            One that can give NaN must say so, or that row stays NaN under a caller's `jit`.
        least_rows: The number of rows from which it is worth compiling. Above 1, it may also be
            too rough to fit a table to, and is not used for that.
        in_numpy: The same formula for a few rows at once, in NumPy. It returns None if it
            cannot answer them all, as when one is invalid.
    """

    function: RowFunction
    partial: bool = False
    least_rows: int = 1
    in_numpy: Callable[..., PyTree | None] | None = None

    def within(self, wrapper: RowFunction) -> "Method":
        """The method whose function is `wrapper(function, *inputs)`."""
        return Method(Configured(wrapper, self.function), self.partial, self.least_rows)


@dataclasses.dataclass(frozen=True)
class Configured:
    """A function with its first argument fixed. Unlike a `partial`, it compares by value."""

    function: RowFunction
    setting: Hashable

    def __call__(self, *inputs: PyTree) -> PyTree:
        return self.function(self.setting, *inputs)


class Failure(NamedTuple):
    """A reason for which a row may have no answer, and the error that reports it."""

    reason: str
    error: type[RowError] = RangeError


NOT_COMPUTABLE = Failure("the inputs are beyond the range in which the result can be computed")


class Answer(NamedTuple):
    """One row's values, and a flag for each way it may fail. The first that is set counts."""

    values: PyTree
    failures: Mapping[Failure, Flag]


def only_if(trusted: Flag, values: PyTree) -> Answer:
    """What a partial method returns: its values, if they can be trusted for this row.

    Args:
        trusted: Whether the formula is accurate for this row.
        values: The formula's result.

    Returns:
        The values, marked so that the next method takes the row if they are not trusted.

    >>> only_if(True, 2.5).values
    2.5
    """
    return Answer(values, {NOT_COMPUTABLE: jnp.logical_not(trusted)})


def as_answer(found: PyTree) -> Answer:
    return found if isinstance(found, Answer) else Answer(found, {})


class Status(enum.IntEnum):
    OK = 0
    #: The inputs break a requirement.
    INVALID = 1
    #: A method or table could not answer, and the next should be tried.
    DECLINED = 2
    #: The general method failed. Its k-th failure has the code FAILED + k.
    FAILED = 3


class Answers(NamedTuple):
    """The values and `Status` of rows. The values are NaN wherever the status is not OK."""

    values: PyTree
    status: Numbers

    def in_shape(self, shape: tuple[int, ...]) -> "Answers":
        """Answers for rows in one line, as a batch of this shape."""
        if len(shape) < 2:
            return self
        return jax.tree.map(lambda x: x.reshape(shape + x.shape[1:]), self)
