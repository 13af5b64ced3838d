"""A pytree as a batch: what all its rows share, and what differs by row."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from .records import Whole

NUMBERS = frozenset([np.float64, float, int])


class Layout(NamedTuple):
    """What a compiled kernel depends on, besides shapes and types."""

    tree: Any
    roles: str  # for each leaf: s(calar), w(hole) or r(ow)

    def run(self, scalars: Sequence[Any], wholes: Sequence[Any], row: Sequence[Any]) -> Any:
        sources = {"s": iter(scalars), "w": iter(wholes), "r": iter(row)}
        return self.tree.unflatten([next(sources[role]) for role in self.roles])()

    def run_rows(self, scalars: Sequence[Any], wholes: Sequence[Any], rows: Sequence[Any]) -> Any:
        run = functools.partial(self.run, scalars, wholes)
        return jax.vmap(run)(rows) if rows else run(())


class Batch(NamedTuple):
    """A callable pytree taken apart into what all rows share and what differs by row."""

    layout: Layout
    shape: tuple[int, ...]
    scalars: list[Any]
    wholes: list[Any]
    rows: list[Any]
    #: Whether it is known to hold nothing but single numbers on the host.
    plain_numbers: bool = False

    @classmethod
    def of(cls, task: Any) -> "Batch":
        leaves, tree = jax.tree_util.default_registry.flatten(task)
        if NUMBERS.issuperset(map(type, leaves)):  # one data set, where microseconds count
            return cls(Layout(tree, "s" * len(leaves)), (), leaves, [], [], True)
        leaves, tree = jax.tree.flatten(task, is_leaf=lambda node: type(node) is Whole)
        parts: dict[str, list[Any]] = {"s": [], "w": [], "r": []}
        roles = ""
        for leaf in leaves:
            role = "w" if isinstance(leaf, Whole) else "r" if getattr(leaf, "ndim", 0) else "s"
            parts[role].append(leaf)
            roles += role
        return cls(Layout(tree, roles), _shape(parts["r"]), parts["s"], parts["w"], parts["r"])

    def arrays(self) -> list[Any]:
        return self.scalars + self.rows + jax.tree.leaves(self.wholes)

    def flat_rows(self, xp: Any) -> list[Any]:
        full = (r if r.shape == self.shape else xp.broadcast_to(r, self.shape) for r in self.rows)
        return [row.reshape(-1) for row in full]

    def restore(self, results: Any) -> Any:
        size = math.prod(self.shape)
        return jax.tree.map(lambda r: r.reshape(-1)[:size].reshape(self.shape), results)


def _shape(rows: list[Any]) -> tuple[int, ...]:
    shapes = dict.fromkeys(row.shape for row in rows)
    try:
        return next(iter(shapes)) if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"the arguments' shapes do not broadcast: {listed}") from None


def row_count(tree: Any) -> int:
    """The number of rows that the leaves of a pytree broadcast to."""
    return math.prod(Batch.of(tree).shape)


def map_rows(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to the leaves that differ by row, and leave those that all rows share."""

    def visit(leaf: Any) -> Any:
        return leaf if isinstance(leaf, Whole) or not np.ndim(leaf) else function(leaf)

    return jax.tree.map(visit, tree, is_leaf=lambda node: isinstance(node, Whole))


def select_rows(tree: Any, shape: tuple[int, ...], rows: Any) -> Any:
    """The pytree at an index or a mask of the shape that its leaves broadcast to."""
    return map_rows(lambda leaf: np.broadcast_to(leaf, shape)[rows], tree)
