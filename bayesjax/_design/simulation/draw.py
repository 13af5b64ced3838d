"""Simulated data sets themselves, for any verb."""

import math
from typing import Any

import jax
import numpy as np

from ..._engine.precision import default_device, float64_scope
from ..._engine.solving.kernels import call
from ..._engine.threads import thread_pool
from ..._models.protocol import Model
from ..._numerics.types import Real
from ..plans import cells, concrete, joined
from .jobs import block_key, seed_words
from .padding import with_one_shape
from .scheduler import Run
from .setups import Setup
from .sources import draw_truth

_MOST_HELD = 2**30


def draw(
    model: type[Model],
    *,
    truth: Any,
    n: Any,
    n2: Any = None,
    draws: int,
    seed: int,
    generator: Any = None,
    dtype: Any = np.float64,
    device: Any = None,
    **settings: Any,
) -> Any:
    """A model that holds simulated data sets: the ones that `simulate` judges with this seed.

    The draws run along the last axis, after those of `truth` and `n`. The fields are NumPy arrays,
    or JAX arrays if a `device` or float32 is asked for. The arguments are those of `simulate`.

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
    data = joined(lambda *parts: _gathered(parts, shape), *drawn)
    if run.devices is None and run.dtype == np.float64:
        return data
    with float64_scope():
        return jax.device_put(data, run.devices and run.devices[0])


def _block(source: Any, truth: Any, seed: Real, index: Real) -> Model:
    key = block_key(seed, index)
    return source(key, draw_truth(truth, key, source.size))[1]


def _cell(source: Any, truth: Any, run: Run) -> Model:
    source, truth = jax.tree.map(lambda leaf: np.asarray(leaf, float), (source, truth))
    sharding = jax.sharding.SingleDeviceSharding(
        run.devices[0] if run.devices else default_device()
    )

    def block(index: int) -> Model:
        with float64_scope():
            found = call(_block, sharding, source, truth, seed_words(run.seed), np.uint32(index))
        return jax.tree.map(lambda leaf: np.asarray(leaf, run.dtype), found)

    def join(*parts: np.ndarray) -> Real:
        return np.concatenate(parts)[: run.draws] if parts[0].ndim else parts[0][()]

    first = block(0)
    return joined(join, first, *thread_pool().map(block, range(1, -(-run.draws // source.size))))


def _gathered(parts: tuple[Real, ...], shape: tuple[int, ...]) -> Real:
    """One field over the grid. A size that all cells share stays a single number."""
    if not shape or (not parts[0].ndim and len(set(parts)) == 1):
        return parts[0]
    return np.stack(parts).reshape(*shape, -1)
