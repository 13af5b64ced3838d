"""The criterion for the exponential ratio, and its simulation."""

import math
import subprocess
import sys

import numpy as np
import pytest

import bayesjax as bj
from benchmarks import engine_peers as peers

ROWS, MIXED_ROWS, LOOP_ROWS, DRAWS = 2_000_000, 200_000, 300, 20_000_000
THRESHOLDS = np.array([1, 2, 2.42, 3, 4, 5, 6, 7, 9])


def ours(n1, t1, n2, t2):
    return bj.brc(bj.ExponentialRatio(events1=n1, time1=t1, events2=n2, time2=t2), null=1).statistic


def looped(*columns, **settings):
    rows = zip(*(each[:LOOP_ROWS].tolist() for each in np.broadcast_arrays(*columns)), strict=True)
    return np.array([peers.quad_d(*row, **settings) for row in rows])


def assert_right(found, *columns):
    np.testing.assert_allclose(found[:LOOP_ROWS], looped(*columns, tolerance=1e-11), rtol=1e-9)


def times(n1, n2, rows):
    generator = np.random.default_rng(0)
    return generator.gamma(n1, size=rows), 1.5 * generator.gamma(n2, size=rows)


@pytest.mark.parametrize(("n", "nodes"), [(5, 8), (10, 8), (50, 4)])
@pytest.mark.parametrize("entrant", ["bayesjax", "NumPy", "Numba", "Numba, fitted series", "quad"])
def test_equal_counts(race, entrant, n, nodes):
    t1, t2 = times(n, n, ROWS)
    rule, series = peers.laguerre(n, nodes), peers.series(n)
    function, rows, target = {
        "bayesjax": (lambda: ours(n, t1, n, t2), ROWS, None),
        "NumPy": (lambda: peers.numpy_equal(t1, t2, *rule), ROWS, 2),
        "Numba": (lambda: peers.numba_equal(t1, t2, *rule), ROWS, 2),
        "Numba, fitted series": (lambda: peers.numba_series(t1, t2, n, series), ROWS, None),
        "quad": (lambda: looped(n, t1, n, t2), LOOP_ROWS, None),
    }[entrant]
    found = race(f"d, equal counts of {n}", entrant, function, rows=rows, target=target)
    assert_right(found, n, t1, n, t2)


@pytest.mark.parametrize("entrant", ["bayesjax", "itself at equal counts"])
def test_fixed_unequal_counts(race, entrant):
    n1, n2 = (9, 21) if entrant == "bayesjax" else (10, 10)
    t1, t2 = times(n1, n2, ROWS)
    name = "d, unequal counts fixed over the batch"
    found = race(name, entrant, lambda: ours(n1, t1, n2, t2), rows=ROWS, target=1 / 3)
    assert_right(found, n1, t1, n2, t2)


@pytest.mark.parametrize("entrant", ["bayesjax", "NumPy", "Numba"])
def test_counts_that_differ_by_row(race, entrant):
    n1, n2 = np.random.default_rng(1).integers(3, 200, (2, MIXED_ROWS)).astype(float)
    t1, t2 = times(n1, n2, MIXED_ROWS)
    columns, rule = (n1, t1, n2, t2), peers.panel_rule()
    function = {
        "bayesjax": lambda: ours(*columns),
        "NumPy": lambda: peers.numpy_unequal(*columns, *rule),
        "Numba": lambda: peers.numba_unequal(*columns, *rule),
    }[entrant]
    name = "d, counts that differ in every row"
    assert_right(race(name, entrant, function, rows=MIXED_ROWS, target=2, rounds=3), *columns)


@pytest.mark.parametrize("entrant", ["bayesjax", "quad"])
def test_one_data_set(race, entrant):
    function = ours if entrant == "bayesjax" else peers.quad_d
    found = race(
        "d, one data set",
        entrant,
        lambda: [function(11, 659.7, 11, 788.7) for _ in range(200)],
        rows=200,
        target=2,
    )
    assert found[0] == pytest.approx(0.5951602689746408, rel=1e-9)


def equal_entrants(n):
    rule = peers.laguerre(n, 4)

    def draw(generator, size):
        u, v = generator.random((2, size))
        x = np.sqrt(1 - u ** (2 / (2 * n - 1))) * np.cos(2 * np.pi * v)
        return 1 + x, 1 - x

    def score(pair):
        return peers.numpy_equal(*pair, *rule)

    return {
        "NumPy": lambda draws: peers.numpy_simulate(draw, score, THRESHOLDS, draws),
        "Numba": lambda draws: peers.numba_simulate_equal(n, *rule, THRESHOLDS, draws),
    }


def unequal_entrants(n1, n2):
    def d(x):
        ones = np.ones_like(x)
        return peers.numpy_unequal(n1 * ones, np.exp(x), n2 * ones, ones, *peers.panel_rule())

    def draw(generator, size):
        return np.log(generator.standard_gamma(n1, size) / generator.standard_gamma(n2, size))

    table = peers.cubic_table(d, -6, 4)
    compiled = peers.numba_simulator(
        lambda a, b: math.log(np.random.standard_gamma(a) / np.random.standard_gamma(b))
    )
    return {
        "NumPy": lambda draws: peers.numpy_simulate(
            draw, lambda x: peers.numpy_look_up(x, *table), THRESHOLDS, draws
        ),
        "Numba": lambda draws: compiled(float(n1), float(n2), *table, THRESHOLDS, draws),
    }


@pytest.mark.parametrize(("n1", "n2", "target"), [(10, 10, 4), (9, 21, 2)])
@pytest.mark.parametrize("entrant", ["bayesjax", "NumPy", "Numba"])
def test_simulate(race, entrant, n1, n2, target):
    design = {"model": bj.ExponentialRatio, "rule": bj.BRCRule(1, THRESHOLDS), "truth": 1}
    design |= {"n": n1, "n2": n2}
    entrants = equal_entrants(n1) if n1 == n2 else unequal_entrants(n1, n2)
    entrants["bayesjax"] = lambda draws: bj.simulate(**design, draws=draws, seed=0).rate
    draws = DRAWS // 5 if entrant == "NumPy" else DRAWS
    name = f"simulate, 9 thresholds, counts {n1} and {n2}"
    rate = race(
        name, entrant, lambda: entrants[entrant](draws), rows=draws, target=target, rounds=3
    )
    exact = bj.power(**design)
    assert np.all(np.abs(rate - exact) < 5 * np.sqrt(exact / draws))


BILLION = """
import bayesjax as bj
rule = bj.BRCRule(null=1, threshold=[1, 2, 2.42, 3, 4, 5, 6, 7, 9])
result = bj.simulate(bj.ExponentialRatio, rule, truth=1, n=10, draws=10**9, seed=0)
print(result.rate[5], open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_billion_in_flat_memory(benchmark, capsys):
    command = [sys.executable, "-c", BILLION]
    rate, kilobytes = benchmark.pedantic(subprocess.check_output, (command,), rounds=1).split()
    with capsys.disabled():
        print(f"\n1e9 data sets: peak memory {int(kilobytes) / 1024:.0f} MB (target: under 1,000)")
    assert float(rate) == pytest.approx(0.0025310271, abs=5 * math.sqrt(0.0025 / 1e9))
