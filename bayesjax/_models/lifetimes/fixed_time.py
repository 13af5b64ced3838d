"""The flag that says whether a life test stopped at a set time, or at a failure."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import jax
import numpy as np

from ..._engine.arguments import as_real
from ..._engine.batches import split_shape
from ..._engine.checks import Requirement, broadcast_shape, enforce
from ..._engine.precision import is_traced, to_host
from ..._numerics.types import Real
from ..protocol import Model


@jax.tree_util.register_static
class StaticFlag(np.float64):
    """A flag that all rows share. It is no pytree leaf, so kernels leave out the other branch."""

    def __repr__(self) -> str:
        return repr(bool(self))

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return StaticFlag, (bool(self),)


FIXED_FAILURES = StaticFlag(False)


class WithFixedTime(Model):
    """A model whose field `fixed_time` is one flag, or one for each data set."""

    if TYPE_CHECKING:  # Subclasses declare the field, so that it follows their own.
        fixed_time: Real = FIXED_FAILURES

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.fixed_time, StaticFlag):
            self.__dict__["fixed_time"] = self._accepted_flag()

    def _accepted_flag(self) -> Real:
        flag = to_host(as_real("fixed_time", self.fixed_time))
        shapes = {k: split_shape(self.__dict__[k], axes)[0] for k, axes in self.axes().items()}
        fields = {name: np.broadcast_to(0, shape) for name, shape in shapes.items()}
        adds_rows = broadcast_shape(**fields, fixed_time=flag) != broadcast_shape(**fields)
        if is_traced(flag):
            return flag
        enforce([_is_flag(flag)])
        if adds_rows or flag.any() != flag.all():
            return flag.astype(np.float64)
        return StaticFlag(flag.any())

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        if not isinstance(self.fixed_time, StaticFlag):
            yield _is_flag(self.fixed_time)


def _is_flag(flag: Real) -> Requirement:
    return Requirement("fixed_time", flag, (flag == 0) | (flag == 1), "be true or false")
