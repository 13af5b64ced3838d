"""What the models of two normal samples with variances of their own share."""

import jax
import jax.numpy as jnp

from ..._engine.checks import between, quantity
from ..._numerics.elementary import at_least
from ..._numerics.samplers import normal_pair
from ..._numerics.types import PyTree, Quantity, Real
from ..protocol import LARGEST_COUNT
from ..studies import Study, Totals
from .moments import ChiSquare

GROUP_SIZE = between(2, LARGEST_COUNT)


class TwoSpreadsStudy(Study):
    """Totals are those of the standard normal noise: each group's sum and sum of squares."""

    n: Quantity = quantity(GROUP_SIZE, "the size of group 1")
    n2: Quantity = quantity(GROUP_SIZE, "the size of group 2")
    smallest = 2

    def tables(self) -> PyTree:
        return ChiSquare.of(self.n - 1), ChiSquare.of(self.n2 - 1)

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        totals: list[Real] = []
        for index, n in enumerate((self.n, self.n2)):
            mean, spread = normal_pair(jax.random.fold_in(key, index), (size,), truth.dtype)
            totals += [mean * jnp.sqrt(n), mean * mean + tables[index](spread)]
        return tuple(totals)

    def noise(self, totals: Totals) -> list[tuple[Real, Real]]:
        """The mean and standard deviation of each group's noise."""
        groups = zip(totals[::2], totals[1::2], (self.n, self.n2), strict=True)
        return [
            (total / n, jnp.sqrt(at_least(squares - total * total / n, 1e-30) / (n - 1)))
            for total, squares, n in groups
        ]
