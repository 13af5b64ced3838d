"""Whole processes.

Times are for a whole process, with bytecode kept as in any installation. The first row has no
compilation cache. Commands have theirs, filled by a first run. For a file, pandas only reads it,
and then pays a small command's start-up.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import stats

from benchmarks.harness import CONTEXT, Case, Peer, Target, scaled
from benchmarks.peers import t_test

FOLDER = tempfile.TemporaryDirectory()
TEST = ["-m", "bayesjax", "test", "exponential-ratio", "--event", "failed", "--json"]
SAMPLES = """
import numpy as np
random = np.random.default_rng(0)
x, y = random.normal(0.6, 1, 31), random.normal(0, 1, 42)
"""
OURS = """
import bayesjax as bj
data = bj.TwoSampleT.from_samples(x, y)
factor, p = bj.bayes_factor(data, 0), bj.p_value(data, 0)
found, d = bj.estimate(data), bj.brc(data, 0)
assert found.lower < found.value < found.upper and d.statistic > 0
print(np.exp(factor.log_bf10), p)
"""
PINGOUIN = """
import pingouin
found = pingouin.ttest(x, y, correction=False).rename(columns={"p-val": "p_val"})
print(found["BF10"].iloc[0], found["p_val"].iloc[0])
"""


def python(*arguments):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": FOLDER.name, "PYTHONDONTWRITEBYTECODE": ""}
    environment["PYTHONPYCACHEPREFIX"] = str(Path(FOLDER.name, "bytecode"))
    return subprocess.check_output([sys.executable, *map(str, arguments)], env=environment)


def first_t_test():
    random = np.random.default_rng(0)
    t, p = stats.ttest_ind(random.normal(0.6, 1, 31), random.normal(0, 1, 42))
    log_bf10 = t_test.log_marginal(t_test.cauchy.py_func, t, 71, 31 * 42 / 73, -np.inf, np.inf)

    def check(printed, rows, tolerance=1e-8):
        found = np.array(printed.split(), float)
        return np.abs(found / [np.exp(log_bf10), p] - 1).max() / tolerance

    # pingouin rounds its Bayes factor.
    rounded = functools.partial(check, tolerance=2e-3)
    peers = [Peer(CONTEXT, "pingouin", lambda: python("-c", SAMPLES + PINGOUIN), check=rounded)]
    ours = functools.partial(python, "-c", SAMPLES + OURS)
    return Case(ours, 1, lambda _: (), check, lambda: peers, [Target(2, "pingouin")])


@functools.cache
def lifetimes_file(rows):
    """The file, which has a level for each thousand rows, and the total time on test in it."""
    random, levels = np.random.default_rng(0), max(rows // 1000, 1)
    columns = {
        "site": pa.array([f"s{i}" for i in range(levels)]).take(random.integers(levels, size=rows)),
        "arm": pa.array(["control", "treated"]).take(random.integers(2, size=rows)),
        "hours": random.exponential(100, rows).round(3),
        "failed": random.integers(2, size=rows),
    }
    path = Path(FOLDER.name, f"{rows}.csv")
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path, columns["hours"].sum()


def command(rows, *options):
    return python(*TEST, lifetimes_file(rows)[0], "--value", "hours", "--group", "arm", *options)


def on_file(rows, options, peer, most):
    total = lifetimes_file(rows)[1]

    def check(printed, _):
        found = json.loads(printed)
        levels = found.get("levels", [found])
        time = sum(group["time"] for level in levels for group in level["groups"])
        return abs(time / total - 1) / 1e-8 if all(level["brc"] for level in levels) else np.inf

    ours = functools.partial(command, rows, *options)
    return Case(ours, 1, lambda _: (), check, lambda: [peer], [Target(most, peer.label)])


def repeated_command():
    def imports():
        return python("-c", "import jax, pandas; print('ready')")

    def check(printed, _):
        return 0 if b"ready" in printed else np.inf

    return on_file(40, (), Peer(CONTEXT, "`import jax, pandas`", imports, check=check), 2.5)


def many_levels(rows):
    path, total = lifetimes_file(scaled(rows))

    def read_and_start():
        command(40)
        return pd.read_csv(path)

    def check(frame, _):
        return abs(frame.hours.sum() / total - 1) / 1e-8

    peer = Peer(CONTEXT, "pandas, plus start-up", read_and_start, check=check)
    return on_file(scaled(rows), ("--by", "site"), peer, 2)


CASES = {
    "a first t-test: Bayes factor, p-value, estimate and d": first_t_test,
    "a repeated `bayesjax test`": repeated_command,
    "10 million rows (230 MB) in 10,000 `--by` levels": functools.partial(many_levels, 10**7),
}
