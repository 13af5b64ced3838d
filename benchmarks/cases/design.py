"""Exact design.

The exponential ratio with equal counts, and the rule d > 4. The expert solves for every sample
size's critical value at once, and shares it among the true values.
"""

import numpy as np

import bayesjax as bj
from benchmarks.harness import CONTEXT, EXPERT, NODES, Case, Peer, faster
from benchmarks.peers import exponential_ratio as ratio

THRESHOLD = 4


def power_surface():
    truths, sizes = np.geomspace(0.25, 4, 100), np.arange(4, 104)

    def looped():
        return np.transpose([ratio.quad_power(truths, n, THRESHOLD) for n in sizes.tolist()])

    def ours():
        rule = bj.BRCRule(1, THRESHOLD)
        return bj.power(bj.ExponentialRatio, rule, truth=truths[:, None], n=sizes)

    def numpy(size):
        power = ratio.numpy_power(THRESHOLD, size)
        return lambda: power(truths[:, None], sizes)

    def check(found, rows):
        return np.abs(found / exact - 1).max() / 1e-8

    exact = looped()
    peers = [Peer(EXPERT, "NumPy", numpy, NODES), Peer(CONTEXT, "`quad` for each n", looped)]
    return Case(ours, exact.size, lambda _: (), check, lambda: peers, [faster(2)])


def sample_size():
    truth, wanted = 1.7, 0.85

    def ours():
        rule = bj.BRCRule(1, THRESHOLD)
        return bj.sample_size(bj.ExponentialRatio, rule, truth=truth, power=wanted).n

    def by_quad(n):
        return ratio.quad_power(truth, n, THRESHOLD)

    def numpy(size):
        power = ratio.numpy_power(THRESHOLD, size)
        return lambda: ratio.sample_size(lambda n: power(truth, n), wanted)

    def check(n, rows):
        return 0 if by_quad(int(n) - 1) < wanted <= by_quad(int(n)) else np.inf

    peers = [
        Peer(EXPERT, "NumPy", numpy, NODES),
        Peer(CONTEXT, "`quad`", lambda: ratio.sample_size(by_quad, wanted)),
    ]
    return Case(ours, 1, lambda _: (), check, lambda: peers, [faster(2)])


CASES = {"`power`, each cell of 100 × 100": power_surface, "`sample_size`": sample_size}
