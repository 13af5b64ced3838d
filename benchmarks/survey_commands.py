"""Time every command on every model: `python -m benchmarks.survey_commands [MODEL or CASE ...]`.

Each line is two whole processes: a first run with an empty cache folder, and the same again.
"""

import contextlib
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

LEVELS, BAD_INPUT = 1000, 2
# For each model: its null, a truth to plan for, its column in the files, and its summaries.
MODELS = {
    "exponential-ratio": (1, 2, "x", "--events1 9 --time1 359 --events2 21 --time2 182"),
    "exponential-rate": (1, 2, "x", "--events 9 --time 7"),
    "exponential-mean": (1, 2, "x", "--events 9 --time 7"),
    "poisson-rate": (1, 2, "k", "--count 9 --exposure 7"),
    "poisson-ratio": (1, 2, "k", "--count1 9 --exposure1 7 --count2 4 --exposure2 6"),
    "binomial": (0.5, 0.7, "won", "--successes 14 --trials 20"),
    "two-proportions": (0, 1, "won", "--successes1 9 --trials1 20 --successes2 4 --trials2 25"),
    "normal-mean": (1, 1.5, "x", "--mean 1.4 --n 12"),
    "one-sample-t": (0, 0.5, "x --mu 1", "--t 2.1 --n 12"),
    "two-sample-t": (0, 0.5, "x", "--t 2.1 --n1 12 --n2 15"),
    "correlation": (0, 0.3, "x,k", "--r 0.4 --n 25"),
    "uniform-bound": (20, 15, "x", "--maximum 17 --n 9"),
    "discrete-uniform-bound": (20, 15, "serial", "--maximum 17 --n 9"),
    "welch-t": (0, 0.5, "x", "--mean1 3 --sd1 2 --n1 12 --mean2 1 --sd2 1 --n2 15"),
    "variance-ratio": (1, 2, "x", "--sd1 2 --n1 12 --sd2 1 --n2 15"),
    "one-way-anova": (0, 0.2, "x", "--means 1,2,4 --sds 2,2,2 --n 9"),
    "regression": (0, 0.2, "x --predictors k,won", "--r2 0.3 --n 40 --predictors 3"),
    "random-effects": (0, 0.3, None, "--estimates 0.3,0.1,0.5 --stderrs 0.1,0.2,0.2"),
    "contingency": (None, None, "won", "--counts 10,3,7/4,12,9"),
    "exponential-groups": (None, None, "x", "--events 9,4,7 --time 7,8,9"),
    "cox-ratio": (1, 2, "x", "--x1 3,5,9,12 --x2 8,15,22,30"),
    "weibull-ratio": (1, 2, "x", "--x1 3,5,9,12 --x2 8,15,22,30"),
    "weibull-life": (0.1, 0.2, "x", "--x 3,5,9,12"),
    "weibull-reliability": (0.5, 0.7, "x", "--x 3,5,9,12"),
    "weibull-shape": (1, 2, "x", "--x 3,5,9,12"),
}
GROUPED = ("two", "welch", "one-way", "contingency", "exponential-groups")
ALWAYS = {
    "weibull-reliability": "--age 1",
    "normal-mean": "--sigma 1",
    "discrete-uniform-bound": "--prior discrete(1:100)",
}
TO_PLAN = {"poisson-ratio": "--baseline 1", "two-proportions": "--baseline 0.3"}
CASES = {
    "test": "test {model} {summaries}",
    "thousand": "test {model} thousand.csv {columns}",
    "million": "test {model} million.csv {columns}",
    "by": "test {model} million.csv {columns} --by site",
    "sensitivity": "sensitivity {model} {summaries}",
    "design": "design {model} {plan}",
    "simulate": "simulate {model} {plan} --n 20",
    "sequential": "sequential {model} {plan} --looks 10:100:10",
}


def write_files():
    random, rows = np.random.default_rng(0), 10**6
    table = pa.table(
        {
            "site": random.integers(LEVELS, size=rows),
            "arm": random.choice(["control", "treated"], rows),
            "x": random.exponential(size=rows).round(4),
            "k": random.poisson(1, rows),
            "won": random.integers(2, size=rows),
            "serial": random.integers(1, 18, rows),
        }
    )
    pyarrow.csv.write_csv(table[:1000], "thousand.csv")
    pyarrow.csv.write_csv(table, "million.csv")


def command(model, case):
    null, truth, column, summaries = MODELS[model]
    group = " --group arm" if model.startswith(GROUPED) or model.endswith("ratio") else ""
    censoring = " --no-censoring" if model.startswith(("exponential", "cox", "weibull")) else ""
    columns, plan = (
        f"--value {column}{group}{censoring}",
        f"--truth {truth} {TO_PLAN.get(model, '')}",
    )
    line = CASES[case].format(model=model, summaries=summaries, columns=columns, plan=plan)
    line += f" --null {null}" * (null is not None)
    return ["-m", "bayesjax", *f"{line} {ALWAYS.get(model, '')}".split()]


def run(arguments, cache):
    """The seconds that a process takes, and its peak memory in MB."""
    environment = {k: x for k, x in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    # Bytecode is kept, as in any installation, so that no import is slower than it need be.
    environment |= {"XDG_CACHE_HOME": cache, "PYTHONDONTWRITEBYTECODE": ""}
    environment.setdefault("PYTHONPYCACHEPREFIX", str(Path("bytecode").absolute()))
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL
    )
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode == BAD_INPUT:  # The model has no such command, as its message says.
        return math.nan, math.nan
    if child.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(wanted):
    if unknown := set(wanted) - {*MODELS, *CASES}:
        raise SystemExit(f"{unknown.pop()} is not one of {', '.join([*MODELS, *CASES])}")
    write_files()
    run(command("normal-mean", "thousand"), os.getcwd())  # to write the bytecode
    bare = min(run(["-c", "import jax"], os.getcwd())[0] for _ in range(3))
    print(f"import jax takes {bare:.2f} s. Each run has its seconds, that ratio and its peak MB.")
    print(f"{'':36}{'first':>21}{'repeated':>21}")
    for model in [each for each in MODELS if each in wanted] or MODELS:
        for case in [each for each in CASES if each in wanted] or CASES:
            with tempfile.TemporaryDirectory() as cache:
                runs = [run(command(model, case), cache) for _ in range(2)]
            cells = (f"{s:8.1f}{s / bare:6.1f}×{peak:6.0f}" for s, peak in runs)
            print(f"{model:24}{case:12}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:])
