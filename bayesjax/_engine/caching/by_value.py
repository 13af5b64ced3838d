"""Remember what was fitted for a concrete pytree, by its values."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np
from jax.tree_util import PyTreeDef

from ..._numerics.types import PyTree

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class _Key:
    structure: PyTreeDef
    values: tuple[tuple[tuple[int, ...], bytes], ...]
    arguments: tuple[PyTree, ...] = dataclasses.field(compare=False)


def cache_by_value(function: Callable[..., T]) -> Callable[..., T]:
    """Like `functools.lru_cache`, for arguments that are pytrees of numbers."""
    cached = functools.lru_cache(maxsize=256)(lambda key: function(*key.arguments))

    @functools.wraps(function)
    def call(*arguments: PyTree) -> T:
        leaves, structure = jax.tree.flatten(arguments)
        values = tuple((np.shape(leaf), np.asarray(leaf, float).tobytes()) for leaf in leaves)
        return cached(_Key(structure, values, arguments))

    return call
