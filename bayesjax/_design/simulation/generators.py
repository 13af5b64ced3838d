"""Simulate raw observations from a generator, in place of a model's own statistics."""

import functools
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.caching.functions import PureFunction
from ..._engine.records import Record, static
from ..._models.protocol import Model
from ..._models.studies import Totals
from ..._numerics.types import PyTree, Real
from .jobs import BLOCK

MOST_OBSERVATIONS = 10**7
_OBSERVATIONS_IN_A_BLOCK = 2**17


class Generator(Record):
    """Draws raw observations. Its numbers broadcast with the rest of a simulation's grid."""

    #: What `n` counts.
    unit: ClassVar[str] = "observations"

    @property
    def smallest(self) -> int:
        """The least sample size that it can draw."""
        return 1

    def with_settings(self, model: type[Model], settings: dict[str, Real]) -> "Generator":
        """Take those of the model's settings that say what its truth means, and refuse the rest."""
        if settings:
            raise ValueError(
                f"{min(settings)} cannot be given with a generator, which sets the data"
            )
        return self

    def source(self, model: type[Model], sizes: tuple[int, ...], dtype: np.dtype) -> "RawSource":
        """Check the generator against the model and sizes, and do its work on the host."""
        raise NotImplementedError


#: A `Lifetimes`, or a JAX function `(key, truth, n)` or `(key, truth, n, n2)`.
GeneratorLike: TypeAlias = Generator | Callable[..., PyTree]


class RawSource(Record):
    """Draws raw observations, and summarises them as a user would."""

    model: type[Model] = static()
    #: The length of each group's arrays.
    lengths: tuple[int, ...] = static()
    dtype: np.dtype = static()

    @property
    def size(self) -> int:
        """The data sets in a block."""
        return max(min(BLOCK, _OBSERVATIONS_IN_A_BLOCK >> sum(self.lengths).bit_length()), 2)

    def observations(self, key: jax.Array, truth: Real) -> PyTree:
        """One data set."""
        raise NotImplementedError

    def summarise(self, raw: PyTree) -> Model:
        """A block of data sets as a model."""
        raise NotImplementedError

    def summarise_first(self, raw: PyTree, sizes: Sequence[Real]) -> Model:
        """The same from each group's first observations, whose number may be traced."""
        raise NotImplementedError

    def block(self, key: jax.Array, truth: Real) -> PyTree:
        """The observations of a block of data sets, in float64."""
        source, truth = jax.tree.map(lambda x: jnp.asarray(x, self.dtype), (self, truth))
        draw = jax.vmap(source.observations, (0, 0 if truth.ndim else None))
        raw = draw(jax.random.split(key, self.size), truth)
        return jax.tree.map(lambda leaf: jnp.asarray(leaf, float), raw)

    def __call__(self, key: jax.Array, truth: Real) -> tuple[Totals, Model]:
        return (), self.summarise(self.block(key, truth))


class _FunctionSource(RawSource):
    """A user's function may use `n` as a shape, so each size compiles anew."""

    function: PureFunction = static()

    def observations(self, key: jax.Array, truth: Real) -> PyTree:
        return self.function(key, truth, *self.lengths)

    def summarise(self, raw: PyTree) -> Model:
        return raw if isinstance(raw, Model) else _called_with(self.model.from_samples, raw)

    def summarise_first(self, raw: PyTree, sizes: Sequence[Real]) -> Model:
        if isinstance(raw, Model):
            raise ValueError(
                "generator must return observations, not a model, to be looked at part way"
            )
        return _called_with(functools.partial(self.model.from_padded_samples, sizes), raw)


def _called_with(from_samples: Callable[..., Model], raw: PyTree) -> Model:
    if isinstance(raw, dict):
        return from_samples(**raw)
    return from_samples(*raw) if isinstance(raw, tuple | list) else from_samples(raw)


class _FunctionGenerator(Generator):
    function: Callable[..., PyTree] = static()

    def source(self, model: type[Model], sizes: tuple[int, ...], dtype: np.dtype) -> RawSource:
        def with_sizes(seed: Real, truth: Real) -> PyTree:
            return self.function(jax.random.key(seed), truth, *sizes)

        try:
            traced = PureFunction.traced_on(with_sizes, np.uint32(0), np.float64(1))
        except (AttributeError, TypeError) as error:
            arguments = ", ".join(("key", "truth", "n", "n2")[: 2 + len(sizes)])
            raise ValueError(f"generator must be a JAX function of ({arguments})") from error
        function = PureFunction(self.function, f"of a key: {traced.fingerprint}")
        return _FunctionSource(model, sizes, dtype, function)


def as_generator(generator: GeneratorLike) -> Generator:
    if isinstance(generator, Generator):
        return generator
    if not callable(generator):
        raise ValueError(f"generator must be a function, but is {generator!r:.60}")
    return _FunctionGenerator(generator)
