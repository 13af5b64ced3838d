"""Sensitivity, estimates, power and sample size for the exponential ratio."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesjax as bj
from benchmarks import factor_peers as peers
from benchmarks.engine_peers import quad_d

RULE = bj.BRCRule(null=1, threshold=5)


@pytest.mark.parametrize("entrant", ["bayesjax", "the value alone"])
@pytest.mark.parametrize(("n1", "n2"), [(11, 11), (9, 21)])
def test_sensitivity(race, entrant, n1, n2):
    data = bj.ExponentialRatio(events1=n1, time1=659.7, events2=n2, time2=788.7)
    nulls, verb = np.geomspace(0.1, 10, 10**6), bj.sensitivity if entrant == "bayesjax" else bj.brc
    name = f"value, gradient and curvature, counts {n1} and {n2}"
    found = race(name, entrant, lambda: verb(data, nulls), rows=len(nulls), target=1 / 5)
    assert found.statistic[0] == pytest.approx(quad_d(n1, 659.7, n2, 788.7, 0.1, 1e-11), rel=1e-9)


@pytest.mark.parametrize("entrant", ["bayesjax", "quad and brentq"])
@pytest.mark.parametrize("counts", ["fixed", "from 5 to 59", "all different"])
def test_estimate(race, entrant, counts):
    rows, generator = 100_000, np.random.default_rng(0)
    n1, n2 = {
        "fixed": (9.0, 21.0),
        "from 5 to 59": generator.integers(5, 60, (2, rows)).astype(float),
        "all different": generator.uniform(5, 200, (2, rows)),
    }[counts]
    t1, t2 = generator.gamma(n1, size=rows), generator.gamma(n2, size=rows)
    few = np.column_stack(np.broadcast_arrays(n1, t1, n2, t2))[:10].tolist()

    def ours():
        result = bj.estimate(bj.ExponentialRatio(events1=n1, time1=t1, events2=n2, time2=t2))
        return np.column_stack([result.value[:10], result.lower[:10], result.upper[:10]])

    def looped():
        return [peers.scipy_estimate(*row) for row in few]

    function, count = (ours, rows) if entrant == "bayesjax" else (looped, len(few))
    found = race(f"estimate, counts {counts}", entrant, function, rows=count, target=1000, rounds=1)
    assert_allclose(found, looped(), rtol=2e-6)


@pytest.mark.parametrize(
    "entrant", ["bayesjax", "quad and brentq", "the same, one root for each n"]
)
def test_power_surface(race, entrant):
    truths, sizes = np.geomspace(0.2, 5, 100), np.arange(2, 102)
    expected = np.transpose([peers.scipy_power(truths, n) for n in sizes.tolist()])
    function, cells, target = {
        "bayesjax": (
            lambda: bj.power(bj.ExponentialRatio, RULE, truth=truths[:, None], n=sizes),
            expected.size,
            None,
        ),
        "quad and brentq": (
            lambda: [[peers.scipy_power(truths[0], n) for n in sizes.tolist()]],
            len(sizes),
            100,
        ),
        "the same, one root for each n": (
            lambda: np.transpose([peers.scipy_power(truths, n) for n in sizes.tolist()]),
            expected.size,
            2,
        ),
    }[entrant]
    found = race("power, 100 × 100 surface", entrant, function, rows=cells, target=target, rounds=3)
    assert_allclose(found, expected[: len(found)], rtol=1e-6)


@pytest.mark.parametrize("entrant", ["bayesjax", "quad and brentq"])
def test_sample_size(race, entrant):
    function = {
        "bayesjax": lambda: bj.sample_size(bj.ExponentialRatio, RULE, truth=2, power=0.8).n,
        "quad and brentq": lambda: peers.scipy_sample_size(2, 0.8),
    }[entrant]
    assert race("sample size", entrant, function, rows=1, target=5) == 63
