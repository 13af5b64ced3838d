"""Time every verb on every model: `python -m benchmarks.survey [MODEL, VERB or INTERFACE ...]`.

Each line comes from a new process, so that its first call and its peak memory are its own. Sample
sizes run from 3 to a million and differ in every row, and the batches are of odd lengths. In a
study's plan, a row is a draw or a true value. A batch that would take too long is left out.
"""

import functools
import itertools
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np
import pandas as pd

import bayesjax as bj

ROWS, MOST_SECONDS = (1, 1009, 30_011, 1_000_003), 5
INTERFACES = ("numpy", "frames", "jit", "vmap")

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
    "WelchT": (0, lambda n, m, z: (z / n**0.5, 1 + z**2 / 9, n, 0.0, 1.0, m)),
    "VarianceRatio": (1, lambda n, m, z: (np.exp(z / n**0.5), n, 1.0, m)),
    "Regression": (0, lambda n, m, z: ((1 + z**2) / (n + 4 + z**2), n + 4, 1 + m % 3)),
    "OneWayAnova": (0, lambda n, m, z: (three(z / n**0.5, 0, 0), three(1, 1, 1), three(n, m, n))),
    "ExponentialGroups": (
        None,
        lambda n, m, z: (three(n, m, n), three(n, m, n * np.exp(z / n**0.5))),
    ),
    "Contingency": (
        None,
        lambda n, m, z: (np.stack([three(n, share(n, z), m), three(n, n // 2, m)], -2),),
    ),
    "RandomEffects": (0, lambda n, m, z: (three(z, -z / 2, 1) / 4, three(n, m, 9) ** -0.25)),
}
# Those of raw lifetimes, with their nulls and settings. Each sample has 20 units.
RAW = {
    "CoxRatio": (1, {}),
    "WeibullRatio": (1, {}),
    "WeibullLife": (0.3, {}),
    "WeibullReliability": (0.5, {"age": 0.8}),
    "WeibullShape": (1, {}),
}
NULLS = {name: null for name, (null, _) in (MODELS | RAW).items()}
PRIORS = {"DiscreteUniformBound": bj.priors.Discrete(np.arange(1, 101), np.ones(100))}
SETTINGS = {
    "NormalMean": {"sigma": 1},
    "PoissonRatio": {"baseline": 1},
    "TwoProportions": {"baseline": 0.3},
    "Regression": {"predictors": 2},
    "OneWayAnova": {"groups": 3},
    "RandomEffects": {"studies": 5, "tau": 0.2},
}
# For each verb on data: the part of a model that it needs, and the call.
VERBS = {
    "brc": ("loss", lambda data, null, prior: bj.brc(data, null)),
    "bayes_factor": (None, lambda d, null, prior: bj.bayes_factor(d, null, prior=prior)),
    "p_value": (None, lambda data, null, prior: bj.p_value(data, own_null(data, null))),
    "sensitivity": ("loss", lambda data, null, prior: bj.sensitivity(data, null)),
    "estimate": ("parameter", lambda data, null, prior: bj.estimate(data, prior=prior)),
    "compatible": ("loss", lambda data, null, prior: bj.compatible(data)),
}
PLANS = ("draw", "simulate", "sequential", "power", "calibrate", "sample_size")


def share(n, z):
    return np.round(n / (1 + np.exp(-2 * z / n**0.5)))


def three(*columns):
    return np.stack(np.broadcast_arrays(*columns), -1)


def own_null(data, null):
    """An omnibus test takes none."""
    return null if data.has("log_tails") else None


def builder(name, rows):
    """The function that makes the model, and its arguments."""
    generator, model = np.random.default_rng(0), getattr(bj, name)
    shape = (rows,) if rows > 1 else ()
    if name in RAW:
        names = ("x1", "x2") if model.raw_data.groups == 2 else ("x",)
        samples = {x: generator.weibull(2, (*shape, 20)) for x in names}
        return functools.partial(model.from_samples, **RAW[name][1]), samples
    n, m = np.round(np.exp(generator.uniform(np.log(3), np.log(1e6), (2, *shape))))
    fields = MODELS[name][1](n, m, 2 * generator.normal(size=shape))
    arguments = {}
    for (key, axes), x in zip(model.axes().items(), fields, strict=True):
        arguments[key] = np.broadcast_to(x, shape + np.shape(x)[np.ndim(x) - axes :]).copy()
    return model, arguments


def on_data(name, verb, interface, rows):
    """The call includes making the model, and for frames `to_frame`."""
    build, arguments = builder(name, rows)

    def call(arguments):
        return VERBS[verb][1](build(**arguments), NULLS[name], PRIORS.get(name))

    if interface == "frames":
        frame = pd.DataFrame(arguments, pd.RangeIndex(rows).map("test {}".format))
        return lambda: getattr(call(dict(frame.items())), "to_frame", lambda: None)()
    if interface == "vmap" and rows == 1:
        arguments = {key: x[None] for key, x in arguments.items()}
    wrapped = {"numpy": call, "jit": jax.jit(call), "vmap": jax.jit(jax.vmap(call))}[interface]
    return functools.partial(wrapped, arguments)


def on_plan(name, verb, _, rows):
    null, model = NULLS[name], getattr(bj, name)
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


def measure(name, verb, interface):
    case = functools.partial(on_data if verb in VERBS else on_plan, name, verb, interface)
    with jax.enable_x64(interface in ("jit", "vmap")):
        try:
            first, times = seconds(case(1)), [warm(case(1))]
        except ValueError as refusal:
            return f"{name:21}{verb:13}{interface:7}refused: {refusal!s:.60}"
        for rows in ROWS[1:] if verb not in ("calibrate", "sample_size") else ():
            # The time of a few rows, above all in a simulation, is mostly preparation.
            if len(times) > 1 and verb not in PLANS[:3] and times[-1] * rows > MOST_SECONDS:
                break
            times.append(warm(case(rows)) / rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    cells = "".join(f"{1e6 * each:12.3f}" for each in times)
    return f"{name:21}{verb:13}{interface:7}{first:6.1f}{cells:48}{peak:8.0f}"


def applies(name, verb, interface):
    model = getattr(bj, name)
    if verb in PLANS:
        return interface == "numpy" and model.has("study") and model.has("parameter")
    needs = VERBS[verb][0]
    in_columns = name not in RAW and not any(model.axes().values())
    return (not needs or model.has(needs)) and (interface != "frames" or in_columns)


def main(wanted):
    choices = NULLS, (*VERBS, *PLANS), INTERFACES
    if unknown := set(wanted).difference(*choices):
        raise SystemExit(f"{unknown.pop()} is not a model, a verb or an interface")
    print("First call in seconds; then warm microseconds for each row; peak memory in MB.")
    print(f"{'':41}{'first':>6}{''.join(f'{rows:12,}' for rows in ROWS)}{'memory':>8}")
    chosen = ([each for each in names if each in wanted] or names for names in choices)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for line in itertools.product(*chosen):
            if applies(*line):
                print(pool.submit(measure, *line).result(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
