"""The search of a user's density for every place that quadrature must not step over.

Two searches complement each other. A fine grid finds where the density bends down sharply: peaks,
spikes on a flank, and the tops of steps. The zeros of the function's own `switches` give steps,
kinks and the centres of spikes exactly, even between the grid's points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._numerics.elementary import EPSILON, clamp, log, sinh_cosh
from .._numerics.quadrature.sinh_rule import LogFunction
from .._numerics.types import Real

MOST_LANDMARKS = 256
MOST_ZEROS = 256
_ANCHORS = 3
_CHUNKS, _CHUNK = 64, 8192  # the fine grid, evaluated a chunk at a time
_BLOCK = 16  # neighbouring points that share one landmark
_ZERO_GRID = 4096


class Grid(NamedTuple):
    """Free values between two ends. They are even near 0, and ever sparser beyond 1."""

    first: Real
    last: Real

    @classmethod
    def between(cls, low: Real, high: Real) -> "Grid":
        return cls(*jnp.arcsinh(clamp(jnp.arcsinh(jnp.stack([low, high])), -30.0, 30.0) / 4))

    def at(self, share: Real) -> Real:
        return sinh_cosh(4 * sinh_cosh(self.first + (self.last - self.first) * share)[0])[0]

    def fine(self) -> Real:
        """The fine grid, in chunks that have two more points on each side."""
        offsets = jnp.asarray(np.arange(-2, _CHUNK + 2), float)
        return jax.lax.map(lambda start: self.at((start + offsets) / (_CHUNKS * _CHUNK)), _starts())

    def spacing(self, free: Real) -> Real:
        """The distance between the fine grid's points."""
        stretch = jnp.hypot(1, free) * jnp.hypot(4, jnp.arcsinh(free))
        return stretch * (self.last - self.first) / (_CHUNKS * _CHUNK)


def _starts() -> Real:
    return jnp.asarray(np.arange(_CHUNKS) * _CHUNK, float)


def _bend(before: Real, here: Real, after: Real) -> Real:
    """From three log densities, minus the density's second difference over its middle value."""
    return 2 - jnp.exp(before - here) - jnp.exp(after - here)


def _log_bend(before: Real, here: Real, after: Real) -> Real:
    """The log of minus the second difference, or −inf if that is lost in rounding."""
    bend = _bend(before, here, after)
    visible = bend > 500 * EPSILON * (1 + jnp.abs(here))
    return jnp.where(visible, here + log(bend), -jnp.inf)


def sharpest_bends(log_f: LogFunction, grid: Grid, fine: Real) -> Real:
    """The points of the fine grid at which the density bends most, each moved onto its feature."""
    size = _CHUNKS * _CHUNK

    def scan(chunk: tuple[Real, Real]) -> tuple[Real, Real]:
        start, points = chunk
        index = start + jnp.asarray(np.arange(-2, _CHUNK + 2), float)
        heights = log_f(points)
        # Most chunks have nothing to score.
        nothing = jnp.full(_CHUNK // _BLOCK, -jnp.inf), index[2:-2:_BLOCK]
        some = jnp.logical_or(*peak_or_sharp(heights)).any()
        return jax.lax.cond(some, score_blocks, lambda *_: nothing, heights, index)

    def peak_or_sharp(heights: Real) -> tuple[Real, Real]:
        before, here, after = heights[1:-3], heights[2:-2], heights[3:-1]
        return (here > before) & (here >= after), _bend(before, here, after) > 1e-7

    def score_blocks(heights: Real, index: Real) -> tuple[Real, Real]:
        score = _log_bend(heights[:-2], heights[1:-1], heights[2:])
        is_peak, sharp = peak_or_sharp(heights)
        is_bend = sharp & (score[1:-1] > score[:-2]) & (score[1:-1] >= score[2:])
        # Quadrature has nodes at the ends already.
        inside = (index[2:-2] > 2) & (index[2:-2] < size - 2)
        score = jnp.where((is_peak | is_bend) & inside, score[1:-1], -jnp.inf).reshape(-1, _BLOCK)
        return score.max(axis=1), index[2:-2:_BLOCK] + jnp.argmax(score, axis=1)

    def zoom(_: int, state: tuple[Real, Real]) -> tuple[Real, Real]:
        centre, step = state[0], state[1] / 8
        points = centre[:, None] + step[:, None] * jnp.asarray(np.arange(-9, 10), float)
        heights = log_f(points)
        score = _log_bend(heights[:, :-2], heights[:, 1:-1], heights[:, 2:])
        offset = jnp.where(score.max(axis=1) > -jnp.inf, jnp.argmax(score, axis=1) - 8, 0)
        return centre + step * offset, step

    scores, index = jax.lax.map(scan, (_starts(), fine))
    best, chosen = jax.lax.top_k(_ranks(scores.ravel()), MOST_LANDMARKS + 1)
    points = grid.at(index.ravel()[chosen] / size)
    points = jax.lax.fori_loop(0, 12, zoom, (points, grid.spacing(points)))[0]
    return jnp.where(best > -jnp.inf, points, jnp.inf)


def _ranks(scores: Real) -> Real:
    """Scores in the type that `top_k` is fast for, with none of them overflowing."""
    return jnp.arcsinh(scores - jnp.nan_to_num(scores.max())).astype(jnp.float32)


class Zeros(NamedTuple):
    """Where the entries of a vector function change sign. Unused places hold inf."""

    points: Real
    entries: Real


def find_zeros(function: Callable[[Real], Real], grid: Grid) -> Zeros:
    """The zeros of the first entries, as many as there is room for."""
    coarse = grid.at(jnp.asarray(np.linspace(0, 1, _ZERO_GRID), float))

    def search(_: int, known: Zeros) -> Zeros:
        # |x − m| − w has two zeros close together, and that of x − m lies between them.
        points = jnp.sort(jnp.append(coarse, clamp(known.points, coarse[0], coarse[-1])))
        values = jax.vmap(function)(points).T
        before, after = values[:, :-1], values[:, 1:]
        changes = ((before <= 0) & (after > 0)) | ((before > 0) & (after <= 0))
        entries, cells = jnp.nonzero(changes, size=MOST_ZEROS, fill_value=0)
        start = before[entries, cells] > 0

        def halve(_: int, ends: tuple[Real, Real]) -> tuple[Real, Real]:
            middle = (ends[0] + ends[1]) / 2
            found = jax.vmap(lambda x, entry: function(x)[entry])(middle, entries)
            same = (found > 0) == start
            return jnp.where(same, middle, ends[0]), jnp.where(same, ends[1], middle)

        zeros = jax.lax.fori_loop(0, 100, halve, (points[cells], points[cells + 1]))[1]
        used = jnp.arange(MOST_ZEROS) < changes.sum()
        return Zeros(jnp.where(used, zeros, jnp.inf), entries.astype(float))

    nothing = jnp.full(MOST_ZEROS, jnp.inf, float)
    return jax.lax.fori_loop(0, 2, search, Zeros(nothing, jnp.zeros_like(nothing)))


def choose_landmarks(log_f: LogFunction, grid: Grid, candidates: Real) -> tuple[Real, Real]:
    """The candidates at which the density bends most, and whether a spike had to be left out."""
    points = jnp.sort(candidates)
    step = grid.spacing(points)
    around: tuple[Real, ...] = tuple(log_f(points + step * jnp.asarray([[-1], [0], [1]], float)))
    # Both searches may have found one feature. The higher of two such points stays.
    close = jnp.diff(points) < 1e-6 * step[1:]
    rises = jnp.diff(around[1]) > 0
    repeated = jnp.append(close & rises, False) | jnp.append(False, close & ~rises)
    scores = jnp.where(jnp.isfinite(points) & ~repeated, _log_bend(*around), -jnp.inf)
    best, chosen = jax.lax.top_k(_ranks(scores), MOST_LANDMARKS + 1)
    spare = chosen[-1]
    crowded = (scores[spare] > scores.max() - 40) & (_bend(*around)[spare] > 1e-3)
    return jnp.where(best > -jnp.inf, points[chosen], jnp.inf)[:-1], crowded


def highest(log_f: LogFunction, grid: Grid, landmarks: Real) -> Real:
    """The highest landmarks. The highest point of a coarse grid stands in if there are too few."""
    coarse = grid.at(jnp.asarray(np.linspace(0, 1, _ZERO_GRID), float))
    heights = jnp.where(jnp.isfinite(landmarks), log_f(landmarks), -jnp.inf)
    best, chosen = jax.lax.top_k(_ranks(heights), _ANCHORS - 1)
    # Of the points on a plateau, the one nearest 0.
    summit = coarse[jnp.argmax(log_f(coarse) - 1e-12 * jnp.abs(jnp.arcsinh(coarse)))]
    return jnp.append(jnp.where(best > -jnp.inf, landmarks[chosen], summit), summit)


def width(log_f: LogFunction, centre: Real) -> Real:
    """How far from a peak the density starts to fall on both sides."""
    steps = jnp.asarray(2.0 ** np.arange(-60, 61), float)
    beside = jnp.maximum(log_f(centre - steps), log_f(centre + steps))
    found = jnp.min(jnp.where(log_f(centre) - beside > 0.25, steps, math.inf))
    return jnp.where(found < math.inf, found, 1.0)
