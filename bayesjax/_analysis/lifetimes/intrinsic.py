"""The intrinsic Bayes factors of Berger and Pericchi (1996) for the ratio of exponential means.

A minimal training sample is one lifetime from each group. With u = log(η₀·x₁/x₂), its Bayes factor
for the null is g(u) = eᵘ/(1 + eᵘ)², and BF10 is the improper prior's factor times an average of g
over all pairs.
"""

import functools
import math
from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ..._engine.checks import POSITIVE, broadcast_shape
from ..._engine.labels.matching import with_index
from ..._engine.precision import apply
from ..._engine.records import Record, with_axes
from ..._engine.rowwise import rowwise
from ..._hypotheses import as_point
from ..._inference.bayes_factors.odds import BayesFactor
from ..._models.lifetimes.exponential_ratio import ExponentialRatio
from ..._models.raw.arguments import checked, sample_arguments
from ..._numerics.elementary import log, log1p, magnitude
from ..._numerics.quadrature.sinh_rule import log_sum
from ..._numerics.types import ArrayLike, Real

#: The most pairs in one data set. The time grows with them, and the memory does not.
MOST_PAIRS = 10**9
_PAIRS_AT_ONCE = 2**16


def intrinsic_bayes_factor(
    x1: ArrayLike,
    x2: ArrayLike,
    null: ArrayLike = 1,
    average: Literal["arithmetic", "geometric", "median"] = "arithmetic",
    *,
    unit: str | None = None,
) -> BayesFactor:
    """The Bayes factor for η = mean 2 / mean 1 that trains the prior on every pair of lifetimes.

    Args:
        x1: The uncensored lifetimes of group 1, on the last axis.
        x2: Those of group 2. The two sizes may multiply to at most 10⁹.
        null: The value of η under the null.
        average: "arithmetic", "geometric" or "median".
        unit: That in which durations are read, such as "hours".

    Returns:
        The Bayes factor, at even prior odds.

    >>> import bayesjax as bj
    >>> float(bj.intrinsic_bayes_factor([2.0], [5.0], null=1).bf10)
    1.000
    """
    if not isinstance(average, str) or average not in _AVERAGES:
        raise ValueError(f"average must be one of {', '.join(_AVERAGES)}, but is {average!r}")
    with sample_arguments([{"x1": x1}, {"x2": x2}], {"null": null}, unit) as held:
        samples, options, index = held
        x1, x2 = (checked(name, x, POSITIVE) for name, x in samples.items())
        null = POSITIVE.accept("null", as_point("null", options["null"], "intrinsic_bayes_factor"))
    if (pairs := x1.shape[-1] * x2.shape[-1]) > MOST_PAIRS:
        raise ValueError(
            f"x1 and x2 must form at most {MOST_PAIRS:,} pairs, but form {pairs:,};"
            ' bayes_factor with method="fractional" has no such limit'
        )
    data = ExponentialRatio.from_samples(x1, x2)
    broadcast_shape(x1=data.time1, x2=data.time2, null=null)
    log_bf10 = _log_bf10(data, _Sample.of(x1), _Sample.of(x2), null, average)
    return with_index(BayesFactor(log_bf10, np.float64(0)), index)


class _Sample(Record):
    """Lifetimes, padded to a power of two so that many sizes share a kernel."""

    times: Real = with_axes(1)
    size: Real

    @classmethod
    def of(cls, times: Real) -> "_Sample":
        size = times.shape[-1]
        padding = [(0, 0)] * (times.ndim - 1) + [(0, max(1 << (size - 1).bit_length(), 16) - size)]
        return cls(apply(lambda xp, x: xp.pad(x, padding, "edge"), times), np.float64(size))


@rowwise(
    requirements=lambda data, first, second, null, average: [POSITIVE.requirement("null", null)]
)
def _log_bf10(
    data: ExponentialRatio, first: _Sample, second: _Sample, null: Real, average: str
) -> Real:
    sizes = first.size.astype(int), second.size.astype(int)
    correction = _AVERAGES[average](log(first.times) + log(null), log(second.times), *sizes)
    return correction - data.log_tempered_posterior(log(null), jnp.ones_like(null))


def _log_g(u: Real) -> Real:
    return -magnitude(u) - 2 * log1p(jnp.exp(-magnitude(u)))


def _over_pairs(reduce: Callable[..., Real], a: Real, b: Real, n1: Real, n2: Real) -> Real:
    """`reduce(log g, which pairs are real)` for one strip of the table of pairs after another."""
    height = max(min(_PAIRS_AT_ONCE // len(b), len(a)), 1)
    columns = jnp.arange(len(b)) < n2

    @jax.checkpoint
    def strip(part: tuple[Real, Real]) -> Real:
        return reduce(_log_g(part[0][:, None] - b), part[1][:, None] & columns)

    return jax.lax.map(strip, (a.reshape(-1, height), jnp.arange(len(a)).reshape(-1, height) < n1))


def _arithmetic(a: Real, b: Real, n1: Real, n2: Real) -> Real:
    sums = _over_pairs(lambda logs, real: log_sum(jnp.where(real, logs, -jnp.inf)), a, b, n1, n2)
    return log_sum(sums) - log((n1 * n2).astype(float))


def _geometric(a: Real, b: Real, n1: Real, n2: Real) -> Real:
    sums = _over_pairs(lambda logs, real: jnp.sum(jnp.where(real, logs, 0.0)), a, b, n1, n2)
    return jnp.sum(sums) / (n1 * n2).astype(float)


def _median(a: Real, b: Real, n1: Real, n2: Real) -> Real:
    """g falls with |u|, so its middle values belong to the pairs of middle distance."""
    b = jnp.sort(jnp.where(jnp.arange(len(b)) < n2, b, jnp.inf))
    ranks = jnp.stack([(n1 * n2 + 1) // 2, n1 * n2 // 2 + 1])
    find = functools.partial(_pair_of_rank, stop_gradient(a), stop_gradient(b), n1)
    first, second = jax.vmap(find)(ranks)
    return log_sum(_log_g(a[first] - b[second])) - math.log(2)


def _pair_of_rank(a: Real, b: Real, n1: Real, rank: Real) -> tuple[Real, Real]:
    """The indices of the pair whose |a − b| has this rank, by bisection on that distance."""
    real = jnp.arange(len(a)) < n1

    def within(distance: Real) -> tuple[Real, Real]:
        return jnp.searchsorted(b, a - distance), jnp.searchsorted(b, a + distance, side="right")

    def halve(_: int, bracket: tuple[Real, Real]) -> tuple[Real, Real]:
        middle = (bracket[0] + bracket[1]) / 2
        start, stop = within(middle)
        enough = jnp.sum(jnp.where(real, stop - start, 0)) >= rank
        return jnp.where(enough, bracket[0], middle), jnp.where(enough, middle, bracket[1])

    # No two logarithms, with that of the null, are 4096 apart.
    bracket = jnp.zeros(()), jnp.full((), 4096, float)
    start, stop = within(jax.lax.fori_loop(0, 64, halve, bracket)[1])
    outermost = jnp.stack([start, stop - 1])
    distances = jnp.where(real & (stop > start), jnp.abs(a - b[outermost]), -1.0)
    side, first = jnp.unravel_index(jnp.argmax(distances), distances.shape)
    return first, outermost[side, first]


_AVERAGES = {"arithmetic": _arithmetic, "geometric": _geometric, "median": _median}
