"""Pad what a simulation prepares on the host, so that different sizes share a compiled kernel."""

import math
from typing import TypeVar

import jax
import numpy as np

from ..._numerics.interpolation.chebyshev import Series
from ..._numerics.samplers import zero_padded
from ..._numerics.types import Real

T = TypeVar("T")

# Below this many draws, the longest series cost far less time than one compilation.
_FEW_DRAWS = 2**21
_USUAL_TERMS = 64
_MOST_PADDED_NUMBERS = 2**22


def with_one_shape(trees: list[T], draws: int) -> list[T]:
    """The pytrees, with their series and tables padded to common lengths, for `draws` in all."""
    if draws < _FEW_DRAWS:
        trees = jax.tree.map(_lengthened, trees, is_leaf=lambda node: isinstance(node, Series))
    structures = {jax.tree.structure(tree) for tree in trees}
    if len(structures) > 1 or not jax.tree.leaves(trees):
        return trees
    columns = [
        _padded_to_longest(leaves) for leaves in zip(*map(jax.tree.leaves, trees), strict=True)
    ]
    structure = structures.pop()
    return [jax.tree.unflatten(structure, row) for row in zip(*columns, strict=True)]


def stacked(trees: list[T], draws: int) -> T:
    """One pytree with a leading axis. The last is repeated to a round number, if that is cheap."""
    trees = with_one_shape(trees, draws)
    places = 32 * 4 ** max(math.ceil(math.log(len(trees) / 32, 4)), 0)
    if places * sum(map(np.size, jax.tree.leaves(trees[0]))) <= _MOST_PADDED_NUMBERS:
        trees = trees + trees[-1:] * (places - len(trees))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _lengthened(node: object) -> object:
    if not isinstance(node, Series):
        return node
    return Series(zero_padded(node.coefficients, _USUAL_TERMS))


def _padded_to_longest(leaves: tuple[Real, ...]) -> list[Real]:
    if not np.ndim(leaves[0]):
        return list(leaves)
    longest = max(map(len, leaves))
    return [zero_padded(leaf, longest) for leaf in leaves]
