"""Where the data sets in each cell of a simulation's grid come from."""

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.arguments import as_real
from ..._engine.records import Record, Shared, static
from ..._models.protocol import Model
from ..._models.studies import CountStudy, Study, Totals
from ..._numerics.samplers import AliasTable
from ..._numerics.types import ArrayLike, PyTree, Real
from ..design_priors import DesignPrior, TruthSampler
from ..outcomes import Outcomes
from ..plans import Truth, as_truth, has_two_groups, plan, whole_number
from .generators import MOST_OBSERVATIONS, Generator, GeneratorLike, RawSource, as_generator
from .jobs import BLOCK

_LARGEST_ALIAS_TABLE = 2**20


class Source(Record):
    """Draws a study's sufficient statistics from their exact law."""

    study: Study
    tables: PyTree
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
        return BLOCK

    def totals(self, key: jax.Array, truth: Real) -> Totals:
        source, truth = jax.tree.map(lambda leaf: jnp.asarray(leaf, self.dtype), (self, truth))
        return tuple(total.astype(float) for total in source._draw(key, truth))

    def _draw(self, key: jax.Array, truth: Real) -> Totals:
        return self.study.totals(self.tables, key, truth, self.size)

    def __call__(self, key: jax.Array, truth: Real) -> tuple[Totals, Model]:
        totals = self.totals(key, truth)
        return totals, self.study.summarise(totals, truth)


class _CountSource(Source):
    """Draws each count from an alias table of its likely values, which is for one truth."""

    def _draw(self, key: jax.Array, truth: Real) -> Totals:
        return tuple(
            first + table.sample(jax.random.fold_in(key, index), self.size)
            for index, (first, table) in enumerate(self.tables)
        )


class Setup(Record):
    """What to simulate. Its leaves broadcast to a grid, and its methods are for one cell."""

    model: type[Model] = static()
    #: None with a generator, which takes `sizes` instead.
    study: Study | None
    sizes: dict[str, Real]
    #: The true value, or a `Shared` sampler of a design prior.
    true_value: PyTree
    #: Quantiles of a design prior, from its least value to its greatest.
    quantiles: Shared | None
    generator: Generator | None

    @classmethod
    def of(
        cls,
        model: type[Model],
        verb: str,
        truth: Truth,
        n: ArrayLike,
        n2: ArrayLike | None,
        generator: GeneratorLike | None,
        settings: dict[str, ArrayLike],
    ) -> "Setup":
        study, sizes = None, {}
        if generator is None:
            study = plan(model, verb, n, n2, settings)
        else:
            generator = as_generator(generator).with_settings(model, settings)
            sizes["n"] = as_real("n", n)
            if has_two_groups(model) or n2 is not None:
                sizes["n2"] = as_real("n2", n if n2 is None else n2)
        checked = as_truth(model, truth)
        if not isinstance(checked, DesignPrior):
            return cls(model, study, sizes, checked, None, generator)
        quantiles = np.quantile(checked.nodes(1.0)[0], np.linspace(0, 1, 9))
        return cls(model, study, sizes, Shared(checked.sampler()), Shared(quantiles), generator)

    @property
    def truth(self) -> Real | TruthSampler:
        return self.true_value.value if isinstance(self.true_value, Shared) else self.true_value

    def span(self) -> np.ndarray:
        """True values that reach across all that may be drawn."""
        return self.true_value[None] if self.quantiles is None else self.quantiles.value

    def source(self, dtype: np.dtype) -> Source | RawSource:
        if self.study is not None:
            return Source.of(self.study, self.truth, dtype)
        assert self.generator is not None
        sizes = (whole_number(name, n, 1, MOST_OBSERVATIONS) for name, n in self.sizes.items())
        return self.generator.source(self.model, tuple(sizes), dtype)


def draw_block(
    source: Source | RawSource, truth: Real | TruthSampler, key: jax.Array
) -> tuple[Totals, Model]:
    return source(key, draw_truth(truth, key, source.size))


def draw_truth(truth: Real | TruthSampler, key: jax.Array, size: int) -> Real:
    """The true value for each data set of a block, or the one that they share."""
    return truth(jax.random.fold_in(key, 2**32 - 1), size) if callable(truth) else truth
