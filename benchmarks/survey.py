"""Time every verb on every model: `python -m benchmarks.survey [MODEL or VERB ...]`.

Each line comes from a new process, so that its first call and its peak memory are its own. Sizes
run from 3 to a million and differ in every row, and the batches are of odd lengths.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np

import bayesjax as bj

SMALL, LARGE, MOST_SECONDS = 1009, 1_000_003, 1.0

# For each model: its null, and its fields from sizes n and m and a normal score z.
MODELS = {
    "ExponentialRatio": (1, lambda n, m, z: (n, n, m, m * np.exp(z / n**0.5))),
    "ExponentialRate": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5))),
    "ExponentialMean": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5))),
    "PoissonRate": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5))),
    "Binomial": (0.5, lambda n, m, z: (share(n, z), n)),
    "NormalMean": (0, lambda n, m, z: (z / n**0.5, n, 1.0)),
    "UniformBound": (1, lambda n, m, z: (np.exp(-np.abs(z) / n), n)),
    "OneSampleT": (0, lambda n, m, z: (z, n)),
    "TwoSampleT": (0, lambda n, m, z: (z, n, m)),
    "Correlation": (0, lambda n, m, z: (np.tanh(z / n**0.5), n)),
    "PoissonRatio": (1, lambda n, m, z: (n, n * np.exp(z / n**0.5), m, m)),
    "TwoProportions": (0, lambda n, m, z: (share(n, z), n, share(m, -z), m)),
}
# For each verb: the part of a model that it needs, and the call.
VERBS = {
    "brc": ("loss", lambda data, null: bj.brc(data, null).statistic),
    "bayes_factor": ("default_prior", lambda data, null: bj.bayes_factor(data, null).log_bf10),
    "p_value": ("log_tails", lambda data, null: bj.p_value(data, null)),
    "sensitivity": ("loss", lambda data, null: bj.sensitivity(data, null)),
    "estimate": ("log_likelihood", lambda data, null: bj.estimate(data)),
    "compatible": ("loss", lambda data, null: bj.compatible(data)),
}


def share(n, z):
    return np.round(n / (1 + np.exp(-2 * z / n**0.5)))


def data_sets(name, rows):
    generator, model = np.random.default_rng(0), getattr(bj, name)
    n, m = np.round(np.exp(generator.uniform(np.log(3), np.log(1e6), (2, *rows))))
    fields = MODELS[name][1](n, m, 2 * generator.normal(size=rows))
    return model(**dict(zip(model.quantities(), fields, strict=True)))


def first_and_second(function, data):
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        jax.block_until_ready(function(data))
        seconds.append(time.perf_counter() - start)
    return seconds


def measure(name, verb):
    def call(data):
        return VERBS[verb][1](data, MODELS[name][0])

    first, one = first_and_second(call, data_sets(name, ()))
    small = first_and_second(call, data_sets(name, (SMALL,)))[1] / SMALL
    rows = max(min(LARGE, int(MOST_SECONDS / small)), SMALL) | 1
    large = first_and_second(call, data_sets(name, (rows,)))[1] / rows
    with jax.enable_x64(True):
        jitted = first_and_second(jax.jit(call), data_sets(name, (SMALL,)))[1] / SMALL
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    times = "".join(f"{1e6 * each:11.3f}" for each in (one, small, jitted, large))
    return f"{name:18}{verb:14}{first:8.1f}{times}{rows:11,}{peak:9.0f}"


def main(wanted):
    print("First call in seconds; then warm microseconds for each data set; peak memory in MB.")
    heads = "".join(f"{head:>11}" for head in ("one", SMALL, "under jit", "large", "its rows"))
    print(f"{'':32}{'first':>8}{heads}{'memory':>9}")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name in [each for each in MODELS if each in wanted] or MODELS:
            for verb in [each for each in VERBS if each in wanted] or VERBS:
                if getattr(bj, name).has(VERBS[verb][0]):
                    print(pool.submit(measure, name, verb).result(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
