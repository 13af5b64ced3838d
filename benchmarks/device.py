"""Accuracy, then throughput, on JAX's default device: `python -m benchmarks.device`.

On a GPU the peer is PyTorch or CuPy, whichever is installed, with the same Gauss–Laguerre rule.
The floor is the time to read two arrays and write one, which no method can beat.
Ordinary sizes and costly models follow, each with its first call's time, which includes compiling.
"""

import argparse
import functools
import importlib.util
import os
import time
import timeit

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leave memory for the peer

import jax
import numpy as np

import bayesjax as bj
from benchmarks.peers.exponential_ratio import laguerre, quad_d

# No case begins after this, so that the command ends within ten minutes.
BUDGET_SECONDS = 480
N, TOLERANCES = 10, {"float32": 1e-4, "float64": 1e-10}


def nanoseconds(function, rows):
    function()
    return min(timeit.repeat(function, number=1, repeat=5)) / rows * 1e9


def array_library(on_gpu):
    """A peer's name, its module, how to move an array there, and how to wait for it."""
    for name in ("torch", "cupy") if on_gpu else ():
        if importlib.util.find_spec(name):
            xp = importlib.import_module(name)
            if name == "cupy":
                return "CuPy", xp, xp.asarray, xp.cuda.Device().synchronize
            if xp.cuda.is_available():
                move = functools.partial(xp.asarray, device="cuda")
                return "PyTorch", xp, move, xp.cuda.synchronize
    return "NumPy", np, np.asarray, lambda: None


def measure(dtype, rows, draws, library):
    times = np.random.default_rng(0).gamma(N, size=(2, rows)).astype(dtype)
    expected = [quad_d(N, a, N, b, tolerance=1e-12) for a, b in times[:, :200].T.tolist()]
    t1, t2 = map(jax.numpy.asarray, times)
    name, xp, move, wait = library
    (a, b), (constant, nodes, weights) = map(move, times), laguerre(N, 8)

    def ours(t1, t2):
        return bj.brc(bj.ExponentialRatio(events1=N, time1=t1, events2=N, time2=t2), 1).statistic

    def peer():
        spread = (a - b) ** 2 / (4 * a * b)
        pairs = zip(nodes.tolist(), weights.tolist(), strict=True)
        d = sum(weight * xp.log1p(spread * node) for node, weight in pairs) + float(constant)
        wait()
        return d

    for entrant, found in (("bayesjax", ours(t1, t2)), (name, peer())):
        error = np.max(np.abs(np.array(found[:200].tolist()) / expected - 1))
        print(f"{dtype}: worst relative error of {entrant} {error:.1e}")
        assert error < TOLERANCES[dtype]

    jitted, add = jax.jit(ours), jax.jit(jax.numpy.add)
    design = {"truth": 1, "n": N, "draws": draws, "seed": 0, "dtype": dtype}
    rule = bj.BRCRule(1, [1, 2, 2.42, 3, 4, 5, 6, 7, 9])
    for label, function, count in (
        ("d, bayesjax", lambda: ours(t1, t2).block_until_ready(), rows),
        ("d, bayesjax under jit", lambda: jitted(t1, t2).block_until_ready(), rows),
        (f"d, {name}", peer, rows),
        ("memory-bandwidth floor", lambda: add(t1, t2).block_until_ready(), rows),
        ("simulate, bayesjax", lambda: bj.simulate(bj.ExponentialRatio, rule, **design), draws),
    ):
        print(f"  {label:26}{nanoseconds(function, count):10.3f} ns for each data set")


def batches(rows):
    """Verbs on arrays that lie on the device."""
    random, put = np.random.default_rng(0), jax.numpy.asarray
    t1, t2 = put(random.gamma(N, size=(2, rows)))
    k1, k2 = put(random.binomial(200, 0.3, size=(2, rows)).astype(float))
    t, n = put(random.normal(size=rows)), put(random.integers(5, 200, rows).astype(float))
    ratio = bj.ExponentialRatio(events1=N, time1=t1, events2=N, time2=t2)
    t_test = bj.OneSampleT(t=t, n=n)
    table = bj.TwoProportions(successes1=k1, trials1=200, successes2=k2, trials2=200)
    yield "d, exponential ratio", lambda: bj.brc(ratio, 1).statistic
    yield "Bayes factor, t-tests of many sizes", lambda: bj.bayes_factor(t_test, 0).log_bf10
    yield "Bayes factor, two proportions", lambda: bj.bayes_factor(table, 0).log_bf10


def simulations(draws):
    def run(model, rule, **design):
        return lambda: bj.simulate(model, rule, **design, draws=draws, seed=0).count

    ratio = functools.partial(run, bj.ExponentialRatio, bj.BRCRule(1), truth=1, n=20)
    censored = bj.Lifetimes("weibull", 2, censor_time=1.5, mean_life=1)
    proportions = {"truth": 0, "n": 5000, "baseline": 0.3}
    yield "simulate, exponential ratio", ratio()
    yield "simulate, censored Weibull lifetimes", ratio(generator=censored)
    yield "simulate, two proportions", run(bj.TwoProportions, bj.BayesFactorRule(0), **proportions)


def ordinary(batch_sizes, draw_counts, deadline):
    for cases, sizes in ((batches, batch_sizes), (simulations, draw_counts)):
        for size in sizes:
            for label, function in cases(size):
                print(f"  {label:38}{size:>12,}", end="", flush=True)
                if time.monotonic() > deadline:
                    print("  skipped: out of time")
                    continue
                seconds = timeit.repeat(
                    lambda f=function: jax.block_until_ready(f()), number=1, repeat=3
                )
                print(
                    f"{min(seconds[1:]) / size * 1e9:12.1f} ns each; first call {seconds[0]:.2f} s"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    quick, deadline = parser.parse_args().quick, time.monotonic() + BUDGET_SECONDS
    device = jax.devices()[0]
    on_gpu = device.platform != "cpu"
    print(f"{device.device_kind}, jax {jax.__version__}")
    rows, draws = (1000, 1000) if quick else (2**26, 2**32) if on_gpu else (2**21, 2**24)
    for dtype in TOLERANCES:
        with jax.enable_x64(dtype == "float64"):
            measure(dtype, rows, draws, array_library(on_gpu))
    print("Ordinary sizes, in float64:")
    with jax.enable_x64(True):
        if quick:
            ordinary([100], [1000], deadline)
        else:
            ordinary([1000, 40_000, 10**6], [10**4, 10**6], deadline)


if __name__ == "__main__":
    main()
