"""Where simulated data sets come from. Each source is prepared on the host for one cell."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.functions import PureFunction
from ..._engine.records import Record, static
from ..._models.protocol import Model
from ..._models.studies import CountStudy, Study, Totals
from ..._numerics.samplers import AliasTable
from ..._numerics.types import Real
from ..design_priors import TruthSampler
from ..outcomes import Outcomes

BLOCK = 16384
_LARGEST_ALIAS_TABLE = 2**20


class Source(Record):
    """Draws a study's sufficient statistics from their exact law."""

    study: Study
    tables: Any
    #: The type of the random numbers. All that follows the totals is in float64.
    dtype: np.dtype = static()

    @staticmethod
    def of(study: Study, truth: Real | TruthSampler, dtype: np.dtype) -> "Source":
        if isinstance(study, CountStudy) and not isinstance(truth, TruthSampler):
            outcomes = Outcomes.of(study, truth[None])
            if max(map(len, outcomes.ranges)) <= _LARGEST_ALIAS_TABLE:
                tables = [AliasTable.of(each[0]) for each in outcomes.chances(truth[None])]
                firsts = [np.float64(each.start) for each in outcomes.ranges]
                return _CountSource(study, list(zip(firsts, tables, strict=True)), dtype)
        return Source(study, study.tables(), dtype)

    @property
    def size(self) -> int:
        """The data sets in a block. It fixes which random numbers each one gets."""
        return BLOCK

    def cost(self, truth: Real | TruthSampler) -> float:
        """Rough nanoseconds for a data set."""
        rejects = isinstance(self.study, CountStudy) and type(self) is Source
        return 1000 if rejects else 30 if callable(truth) else 10

    def totals(self, key: jax.Array, truth: Real) -> Totals:
        source, truth = jax.tree.map(lambda leaf: jnp.asarray(leaf, self.dtype), (self, truth))
        return tuple(total.astype(float) for total in source._draw(key, truth))

    def _draw(self, key: jax.Array, truth: Real) -> Totals:
        return self.study.totals(self.tables, key, truth, self.size)

    def __call__(self, key: jax.Array, truth: Real) -> tuple[Totals, Model]:
        totals = self.totals(key, truth)
        return totals, self.study.summarise(totals, truth)


class _CountSource(Source):
    def _draw(self, key: jax.Array, truth: Real) -> Totals:
        return tuple(
            first + table.sample(jax.random.fold_in(key, index), self.size)
            for index, (first, table) in enumerate(self.tables)
        )


class Generator(Record):
    """Draws one data set's raw observations."""

    def prepared(self, model: type[Model], sizes: tuple[int, ...]) -> "Generator":
        """Check the generator against the model and sizes, and do its work on the host."""
        return self

    def __call__(self, key: jax.Array, truth: Real, *sizes: int) -> Any:
        """The arguments of the model's `from_samples`, as an array, a tuple or a dictionary."""
        raise NotImplementedError


class _UserGenerator(Generator):
    function: Callable[..., Any] = static()

    def prepared(self, model: type[Model], sizes: tuple[int, ...]) -> Generator:
        def with_sizes(seed: Real, truth: Real) -> Any:
            return self.function(jax.random.key(seed), truth, *sizes)

        traced = PureFunction.traced_on(with_sizes, np.uint32(0), np.float64(1))
        return _UserGenerator(PureFunction(self.function, f"of a key: {traced.fingerprint}"))

    def __call__(self, key: jax.Array, truth: Real, *sizes: int) -> Any:
        return self.function(key, truth, *sizes)


class RawSource(Record):
    """Draws raw observations, and summarises them as a user would."""

    model: type[Model] = static()
    sizes: tuple[int, ...] = static()
    generator: Generator
    dtype: np.dtype = static()

    @classmethod
    def of(
        cls, model: type[Model], sizes: tuple[int, ...], generator: Any, dtype: np.dtype
    ) -> "RawSource":
        if not callable(generator):
            raise ValueError(f"generator must be a function, but is {generator!r:.60}")
        generator = generator if isinstance(generator, Generator) else _UserGenerator(generator)
        return cls(model, sizes, generator.prepared(model, sizes), dtype)

    @property
    def size(self) -> int:
        return max(min(BLOCK, 2**17 >> sum(self.sizes).bit_length()), 2)

    def cost(self, truth: Real | TruthSampler) -> float:
        return 30 * sum(self.sizes)

    def __call__(self, key: jax.Array, truth: Real) -> tuple[None, Model]:
        keys = jax.random.split(key, self.size)
        generator, truth = jax.tree.map(
            lambda x: jnp.asarray(x, self.dtype), (self.generator, truth)
        )
        one = jax.vmap(lambda k, t: generator(k, t, *self.sizes), (0, 0 if truth.ndim else None))
        raw = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), one(keys, truth))
        if isinstance(raw, Model):
            return None, raw
        summarise = self.model.from_samples  # type: ignore[attr-defined]
        if isinstance(raw, dict):
            return None, summarise(**raw)
        return None, summarise(*raw) if isinstance(raw, tuple | list) else summarise(raw)


def draw_truth(truth: Real | TruthSampler, key: jax.Array, size: int) -> Real:
    """The true value for each data set of a block, or the one that they share."""
    return truth(jax.random.fold_in(key, 2**32 - 1), size) if callable(truth) else truth
