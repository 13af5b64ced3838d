"""Bayes factors for a million data sets, with counts that differ by row."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesjax as bj
from benchmarks import factor_peers as peers

ROWS, LOOP_ROWS = 10**6, 300
_RNG = np.random.default_rng(0)
N1, N2 = _RNG.integers(3, 200, (2, ROWS)).astype(float)
T1, T2 = _RNG.gamma(N1), _RNG.gamma(N2) * np.exp(_RNG.normal(0, 0.3, ROWS))
K = _RNG.binomial(N1.astype(int), 0.4).astype(float)

CONJUGATE = {
    "beta and binomial": (
        lambda: bj.bayes_factor(
            bj.Binomial(successes=K, trials=N1), 0.4, prior=bj.priors.Beta(2, 3)
        ),
        lambda: peers.scipy_beta_binomial(K, N1, 0.4, 2, 3),
    ),
    "gamma and Poisson": (
        lambda: bj.bayes_factor(
            bj.PoissonRate(count=K, exposure=T1), 0.4, prior=bj.priors.Gamma(2, 3)
        ),
        lambda: peers.scipy_gamma_poisson(K, T1, 0.4, 2, 3),
    ),
}


@pytest.mark.parametrize("entrant", ["bayesjax", "scipy.special"])
@pytest.mark.parametrize("case", CONJUGATE)
def test_conjugate_point_null(race, case, entrant):
    ours, theirs = CONJUGATE[case]
    function = theirs if entrant != "bayesjax" else lambda: ours().log_bf10
    found = race(f"conjugate Bayes factor, {case}", entrant, function, rows=ROWS, target=2)
    assert_allclose(found, theirs() if entrant == "bayesjax" else ours().log_bf10, atol=1e-9)


def one_sided(marginal):
    return marginal(0, math.inf) + math.log(2)


def two_sided(marginal):
    return marginal(-math.inf, math.inf)


def interval(marginal):
    end, mass = math.log(1.25), 1 / 9
    outside = np.logaddexp(marginal(-math.inf, -end), marginal(end, math.inf))
    return outside - math.log(1 - mass) - marginal(-end, end) + math.log(mass)


REGIONS = {
    "one-sided, default prior": (
        {"null": 1, "alternative": "greater"},
        peers.default_prior,
        one_sided,
    ),
    "interval null, default prior": (
        {"null": bj.Interval(0.8, 1.25)},
        peers.default_prior,
        interval,
    ),
    "point null, lognormal prior": (
        {"null": 1, "prior": bj.priors.LogNormal(0, 1)},
        peers.log_normal_prior,
        two_sided,
    ),
}


@pytest.mark.parametrize("entrant", ["bayesjax", "quad", "Numba"])
@pytest.mark.parametrize("case", REGIONS)
def test_regions_and_other_priors(race, case, entrant):
    arguments, log_prior, combine = REGIONS[case]
    compiled, rule = peers.numba_log_marginal(log_prior), peers.pinched_rule()
    rows = np.column_stack([N1, T1, N2, T2])[:LOOP_ROWS].tolist()

    def ours():
        data = bj.ExponentialRatio(events1=N1, time1=T1, events2=N2, time2=T2)
        return bj.bayes_factor(data, **arguments).log_bf10

    def looped(tolerance=1.49e-8):
        def one(row):
            return combine(lambda *ends: peers.quad_log_marginal(*row, log_prior, *ends, tolerance))

        return [one(row) for row in rows]

    def with_numba():
        return combine(lambda *ends: compiled(N1, T1, N2, T2, *np.clip(ends, -1e9, 1e9), *rule))

    function, count, target = {
        "bayesjax": (ours, ROWS, None),
        "quad": (looped, LOOP_ROWS, 300),
        "Numba": (with_numba, ROWS, 2),
    }[entrant]
    found = race(f"Bayes factor, {case}", entrant, function, rows=count, target=target, rounds=2)
    assert_allclose(found[:LOOP_ROWS], looped(1e-11), rtol=1e-8, atol=1e-8)
