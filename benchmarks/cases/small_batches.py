"""Small batches.

The exponential ratio's d at equal counts of 17. Times are for a whole call. The bare jitted call
adds two NumPy arrays of that length and brings the sum back. No batch should take longer than the
next larger one, and a tenth is allowed for noise.
"""

import functools

import jax
import numpy as np

import bayesjax as bj
from benchmarks.cases.batches import NULL, lifetimes, times
from benchmarks.harness import CONTEXT, EXPERT, NODES, Case, Peer, Target, against, columns
from benchmarks.peers import exponential_ratio as ratio
from benchmarks.peers import tools

N, SIZES = 17, (1, 10, 100, 1000, 3000, 10_000, 30_000, 100_000)
TARGETS = {100: "bare jitted call", 1000: "bare jitted call", 10_000: "NumPy"}


def batch(rows):
    t1, t2 = times(N, N, SIZES[-1])
    data = columns(t1, t2) if rows > 1 else lambda _: (float(t1[0]), float(t2[0]))
    right = against(lambda a, b: ratio.quad_d(N, a, N, b, NULL), t1, t2, tolerance=1e-10)

    def ours(t1, t2):
        return bj.brc(lifetimes(N, t1, N, t2), NULL).statistic

    def peers():
        add = jax.jit(lambda a, b: a + b)
        summed = against(np.add, t1, t2, tolerance=1e-6)
        bare = lambda a, b: np.atleast_1d(add(a, b))  # noqa: E731
        yield Peer(CONTEXT, "bare jitted call", bare, check=summed)
        rule = functools.partial(ratio.numpy_equal, N, NULL)
        if rows == 1:
            yield Peer(EXPERT, "NumPy", rule, NODES)
            yield Peer(CONTEXT, "`quad`", lambda a, b: ratio.quad_d(N, a, N, b, NULL, 1e-9))
        else:
            yield Peer(CONTEXT, "NumPy", lambda size: tools.blocked(rule(size)), NODES)
            yield Peer(EXPERT, "Numba", functools.partial(ratio.numba_equal, N, NULL), NODES)

    def check(found, rows):
        return right(np.atleast_1d(found), rows)

    targets = [Target(3, TARGETS[rows])] if rows in TARGETS else []
    if rows < SIZES[-1]:
        targets.append(Target(1.1, "the next batch", list(CASES.values())[SIZES.index(rows) + 1]))
    return Case(ours, rows, data, check, peers, targets, per_call=True)


CASES = {f"d, a batch of {rows:,}": functools.partial(batch, rows) for rows in SIZES}
