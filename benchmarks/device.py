"""Accuracy, then throughput, on JAX's default device: `python -m benchmarks.device`.

On a GPU the peer is PyTorch or CuPy, whichever is installed, with the same Gauss–Laguerre rule.
The floor is the time to read two arrays and write one, which no method can beat.
"""

import functools
import importlib.util
import os
import timeit

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leave memory for the peer

import jax
import numpy as np

import bayesjax as bj
from benchmarks.engine_peers import laguerre, quad_d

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


def main():
    device = jax.devices()[0]
    on_gpu = device.platform != "cpu"
    print(f"{device.device_kind}, jax {jax.__version__}")
    rows, draws = (2**26, 2**32) if on_gpu else (2**21, 2**24)
    for dtype in TOLERANCES:
        with jax.enable_x64(dtype == "float64"):
            measure(dtype, rows, draws, array_library(on_gpu))


if __name__ == "__main__":
    main()
