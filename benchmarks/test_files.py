"""The command line as users meet it: whole processes, with the cache filled by a first run."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

LEVELS = 10_000
ROWS = 10_000_000
TEST = ["-m", "bayesjax", "test", "exponential-ratio", "--event", "failed", "--json"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    # Bytecode is kept, as in any installation, so that no import is slower than it need be.
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    environment["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    return run


def write_lifetimes(path, rows):
    """The file, and the total time on test in it."""
    random = np.random.default_rng(0)
    columns = {
        "site": pa.array([f"s{i}" for i in range(LEVELS)]).take(random.integers(LEVELS, size=rows)),
        "arm": pa.array(["control", "treated"]).take(random.integers(2, size=rows)),
        "hours": random.exponential(100, rows).round(3),
        "failed": random.integers(2, size=rows),
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path, columns["hours"].sum()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_lifetimes(tmp_path_factory.mktemp("data") / "small.csv", 40)


def total_time(findings):
    return sum(group["time"] for found in findings for group in found["groups"])


def test_start_up(race, python, small):
    path, total = small
    command = [*TEST, path, "--value", "hours", "--group", "arm"]
    printed = race("a repeated command", "bayesjax", lambda: python(*command), rows=1, rounds=3)
    assert total_time([json.loads(printed)]) == pytest.approx(total)


def test_start_up_of_the_imports(race, python):
    def imports():
        return python("-c", "import jax, pandas; print('ready')")

    name = "import jax, pandas"
    assert b"ready" in race("a repeated command", name, imports, rows=1, target=1 / 2.5, rounds=3)


@pytest.fixture(scope="module", params=[ROWS // 4, ROWS])
def large(request, tmp_path_factory):
    """Two sizes, so that the growth can be seen."""
    rows = request.param
    path, total = write_lifetimes(tmp_path_factory.mktemp("data") / "large.csv", rows)
    yield f"{rows:,} rows in {LEVELS:,} levels", rows, path, total
    path.unlink()


def test_many_levels(race, python, large):
    name, rows, path, total = large
    printed = race(
        name, "bayesjax", lambda: python(*TEST, path, "--by", "site"), rows=rows, rounds=2
    )
    levels = json.loads(printed)["levels"]
    assert sum(level["brc"] is not None for level in levels) == LEVELS
    assert total_time(levels) == pytest.approx(total)


def test_reading_with_pandas(race, python, small, large):
    """The peer does the file's reading in a warm process, and pays a command's start-up."""
    name, rows, path, total = large

    def read_and_start():
        python(*TEST, small[0], "--value", "hours", "--group", "arm")
        return pd.read_csv(path)

    target = 1 / 2 if rows == ROWS else None
    frame = race(name, "pandas, plus start-up", read_and_start, rows=rows, target=target, rounds=2)
    assert frame.hours.sum() == pytest.approx(total)
