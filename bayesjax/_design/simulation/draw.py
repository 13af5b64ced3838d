"""Simulated data sets themselves, for any verb."""

import math
from typing import TypeVar, cast

import jax
import numpy as np
from numpy.typing import DTypeLike

from ..._engine.batches import split_shape, take_apart
from ..._engine.precision import float64_scope
from ..._engine.solving.kernels import call
from ..._engine.threads import thread_pool
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..design_priors import TruthSampler
from ..grids import on_a_grid
from ..plans import Truth, cells, concrete
from .generators import GeneratorLike, RawSource
from .jobs import block_key, seed_words
from .padding import with_one_shape
from .scheduler import DeviceLike, Run
from .sources import Setup, Source, draw_block

M = TypeVar("M", bound=Model)

_MOST_HELD = 2**30


@on_a_grid
def draw(
    model: type[M],
    *,
    truth: Truth,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    draws: float,
    seed: int,
    generator: GeneratorLike | None = None,
    dtype: DTypeLike = np.float64,
    device: DeviceLike | None = None,
    **settings: ArrayLike,
) -> M:
    """The data sets that `simulate` judges with this seed.

    Args:
        model: A model class, such as `ExponentialRatio`.
        truth: The parameter's true value, or a prior to draw it from for each data set.
        n: The sample size. It broadcasts with `n2` and `truth`.
        n2: The second group's size; by default `n`.
        draws: The number of data sets in each cell of that grid.
        seed: Fixes the data sets.
        generator: Draws raw data in place of the model, as in `simulate`.
        dtype: float64 or float32.
        device: The JAX device that draws them and keeps them.
        **settings: What else the model needs to be simulated, such as `sigma`.

    Returns:
        A model whose batch has the grid's axes, and then one for the draws. Its fields are NumPy
        arrays, or JAX arrays if a `device` or float32 is asked for.

    >>> import bayesjax as bj
    >>> bj.draw(bj.ExponentialRatio, truth=2, n=9, draws=1000, seed=0).shape
    (1000,)
    """
    run = Run.of(draws, seed, dtype, device)
    setup = Setup.of(model, "draw", truth, n, n2, generator, settings)
    shape, grid = cells(concrete(setup, "the arguments of draw"))
    total = run.draws * math.prod(shape)
    if not 0 < total <= _MOST_HELD:
        raise ValueError(
            f"draws must make 1 to {_MOST_HELD:,} data sets in all; simulate holds none"
        )
    sources = with_one_shape([(cell.source(run.dtype), cell.truth) for cell in grid], total)
    drawn = [_cell(source, truth, run) for source, truth in sources]
    data = cast(M, _as_grid(drawn, shape) if shape else drawn[0])
    if device is None and run.dtype == np.float64:
        return data
    with float64_scope():
        return jax.device_put(data, run.devices[0] if device is not None and run.devices else None)


def _block(
    source: Source | RawSource, truth: Real | TruthSampler, seed: Real, index: Real
) -> Model:
    return draw_block(source, truth, block_key(seed, index))[1]


def _cell(source: Source | RawSource, truth: Real | TruthSampler, run: Run) -> Model:
    source, truth = jax.tree.map(lambda leaf: np.asarray(leaf, float), (source, truth))
    assert run.devices
    device = run.devices[0]
    sharding = jax.sharding.make_single_device_sharding(device)

    def block(index: int) -> Model:
        with float64_scope(), jax.default_device(device):
            found = call(_block, sharding, source, truth, seed_words(run.seed), np.uint32(index))
        return jax.tree.map(lambda leaf: np.asarray(leaf, run.dtype), found)

    def join(own_axes: int, *parts: np.ndarray) -> Real:
        return np.concatenate(parts)[: run.draws] if parts[0].ndim > own_axes else parts[0][()]

    # The first block goes alone, so that the threads do not all compile the same kernel.
    blocks = [block(0), *thread_pool().map(block, range(1, -(-run.draws // source.size)))]
    structure, _, own_axes = take_apart((blocks[0],))
    return structure.build(list(map(join, own_axes, *(take_apart(b)[1] for b in blocks))))[0]


def _as_grid(drawn: list[Model], shape: tuple[int, ...]) -> Model:
    def stack(own_axes: int, *parts: Real) -> Real:
        if len({part.shape for part in parts}) > 1:
            raise ValueError(
                "n must be one number to draw this model, since it sets a field's length"
            )
        draws, within_row = split_shape(parts[0], own_axes)
        if not draws and all(np.array_equal(part, parts[0], equal_nan=True) for part in parts):
            return parts[0]  # What all cells share, such as a size, is not repeated.
        return np.stack(parts).reshape(*shape, -1, *within_row)

    structure, _, own_axes = take_apart((drawn[0],))
    return structure.build(list(map(stack, own_axes, *(take_apart(d)[1] for d in drawn))))[0]
