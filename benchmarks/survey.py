"""Time every verb on every model: `python -m benchmarks.survey [MODEL or VERB ...]`.

Each line comes from a new process, so that its first call and its peak memory are its own. Sizes
run from 3 to a million and differ in every row, and the batches are of odd lengths. For a verb that
plans a study, a row is a draw or a true value.
"""

import functools
import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np

import bayesjax as bj

SMALL, LARGE, MOST_SECONDS = 1009, 1_000_003, 0.4

# For each model: its null, and its fields from sizes n and m and a normal score z.
MODELS = {
    "ExponentialRatio": (1, lambda n, m, z: (n, n, m, m * np.exp(z / n**0.5))),
    "ExponentialRate": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5))),
    "ExponentialMean": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5))),
    "PoissonRate": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5))),
    "Binomial": (0.5, lambda n, m, z: (share(n, z), n)),
    "NormalMean": (0, lambda n, m, z: (z / n**0.5, n, 1.0)),
    "UniformBound": (1, lambda n, m, z: (np.exp(-np.abs(z) / n), n)),
    "DiscreteUniformBound": (50, lambda n, m, z: (np.ceil(50 * np.exp(-np.abs(z) / n)), n)),
    "OneSampleT": (0, lambda n, m, z: (z, n)),
    "TwoSampleT": (0, lambda n, m, z: (z, n, m)),
    "Correlation": (0, lambda n, m, z: (np.tanh(z / n**0.5), n)),
    "PoissonRatio": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5), m, m)),
    "TwoProportions": (0, lambda n, m, z: (share(n, z), n, share(m, -z), m)),
}
PRIORS = {"DiscreteUniformBound": bj.priors.Discrete(np.arange(1, 101), np.ones(100))}
SETTINGS = {
    "NormalMean": {"sigma": 1},
    "PoissonRatio": {"baseline": 1},
    "TwoProportions": {"baseline": 0.3},
}
# For each verb on data: the part of a model that it needs, and the call.
VERBS = {
    "brc": ("loss", lambda data, null, prior: bj.brc(data, null).statistic),
    "bayes_factor": ("location", lambda d, null, prior: bj.bayes_factor(d, null, prior=prior)),
    "p_value": ("log_tails", lambda data, null, prior: bj.p_value(data, null)),
    "sensitivity": ("loss", lambda data, null, prior: bj.sensitivity(data, null)),
    "estimate": ("location", lambda data, null, prior: bj.estimate(data, prior=prior)),
    "compatible": ("loss", lambda data, null, prior: bj.compatible(data)),
}
PLANS = ("draw", "simulate", "sequential", "power", "calibrate", "sample_size")


def share(n, z):
    return np.round(n / (1 + np.exp(-2 * z / n**0.5)))


def data_sets(name, shape):
    generator, model = np.random.default_rng(0), getattr(bj, name)
    n, m = np.round(np.exp(generator.uniform(np.log(3), np.log(1e6), (2, *shape))))
    fields = MODELS[name][1](n, m, 2 * generator.normal(size=shape))
    return model(**dict(zip(model.quantities(), fields, strict=True)))


def on_data(name, verb, rows, transform=lambda call: call):
    call = transform(lambda data: VERBS[verb][1](data, MODELS[name][0], PRIORS.get(name)))
    return functools.partial(call, data_sets(name, (rows,) if rows > 1 else ()))


def on_plan(name, verb, rows):
    null, model = MODELS[name][0], getattr(bj, name)
    rule, truth = bj.BayesFactorRule(null, prior=PRIORS.get(name)), 1.4 * null or 0.4
    drawn = {"truth": truth, "draws": rows, "seed": 0}
    truths = np.linspace(truth, 1.3 * truth, rows)
    arguments = {
        "draw": {"n": 37, **drawn},
        "simulate": {"rule": rule, "n": 37, **drawn},
        "sequential": {"rule": rule, "looks": np.arange(5, 55, 5), **drawn},
        "power": {"rule": rule, "n": 37, "truth": truths.round() if name in PRIORS else truths},
        "calibrate": {"rule": rule, "n": 37},
        "sample_size": {"rule": rule, "truth": truth if name != "TwoProportions" else 1.0},
    }[verb]
    return functools.partial(getattr(bj, verb), model, **arguments, **SETTINGS.get(name, {}))


def seconds(call):
    start = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - start


def warm(call):
    """The best of a few calls after the first, or the second alone if it is slow."""
    call()
    second = seconds(call)
    return second if second > 0.05 else min(seconds(call) for _ in range(5))


def measure(name, verb):
    case = functools.partial(on_data if verb in VERBS else on_plan, name, verb)
    first, times, rows = seconds(case(1)), [warm(case(1))], 1
    if verb not in ("calibrate", "sample_size"):
        times.append(warm(case(SMALL)) / SMALL)
        # A simulation's time for a few draws is nearly all preparation.
        affordable = LARGE if verb in PLANS[:3] else int(MOST_SECONDS / times[-1])
        rows = max(min(LARGE, affordable), SMALL) | 1
        times.append(warm(case(rows)) / rows)
    if verb in VERBS:
        with jax.enable_x64(True):
            times.append(warm(case(rows, jax.jit)) / rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    cells = "".join(f"{1e6 * each:12.3f}" for each in times)
    return f"{name:21}{verb:13}{first:6.1f}{cells:48}{rows:11,}{peak:8.0f}"


def main(wanted):
    bare = warm(lambda: subprocess.run([sys.executable, "-c", "import jax"], check=True).returncode)
    print(f"`import jax` takes {bare:.2f} s.")
    print("First call in seconds; then warm microseconds for each row; peak memory in MB.")
    heads = "".join(f"{head:>12}" for head in ("one", SMALL, "large", "under jit"))
    print(f"{'':34}{'first':>6}{heads}{'large is':>11}{'memory':>8}")
    verbs = [*VERBS, *PLANS]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name in [each for each in MODELS if each in wanted] or MODELS:
            for verb in [each for each in verbs if each in wanted] or verbs:
                if verb in PLANS or getattr(bj, name).has(VERBS[verb][0]):
                    print(pool.submit(measure, name, verb).result(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
