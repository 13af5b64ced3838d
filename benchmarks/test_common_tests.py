"""A million t-tests and correlations, with sample sizes that differ by row."""

import shutil
import subprocess

import numpy as np
import pingouin
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from bayesjax._numerics.quadrature.gauss import legendre_rule
from benchmarks import common_peers
from tests.oracles import common_tests, inference, priors

ROWS = 10**6
_RNG = np.random.default_rng(0)
N = _RNG.integers(10, 500, ROWS).astype(float)
T = (_RNG.normal(size=ROWS) + _RNG.normal(0, 0.3, ROWS) * N**0.5) / np.sqrt(
    _RNG.chisquare(N - 1) / (N - 1)
)
R = np.tanh(_RNG.normal(0, 0.3, ROWS) + _RNG.normal(size=ROWS) / np.sqrt(N - 3))

WIDTH = 0.5**0.5
# For bayesjax, SciPy and the oracle.
PRIORS = {
    "one-sided t-test": (None, stats.cauchy(0, WIDTH), priors.cauchy(0, WIDTH)),
    "informed t-test": (
        bj.priors.StudentT(3, 0.35, 0.102),
        stats.t(3, 0.35, 0.102),
        priors.student_t(3, 0.35, 0.102),
    ),
}
SCIPY_LOOPS = {
    "SciPy quad loop": (common_peers.scipy_quad_greater, 30),
    "SciPy fixed_quad loop": (common_peers.scipy_fixed_greater, 300),
}
CHECKED = 6


def check(found, name, prior, low, tolerance=1e-8, **fields):
    """The first rows against mpmath, for the alternative that starts at `low`."""
    rows = [{key: column[row] for key, column in fields.items()} for row in range(CHECKED)]
    alternative = [(low, np.inf)]
    exact = [inference.log_bf10(common_tests.model(name, **r), prior, 0, alternative) for r in rows]
    assert_allclose(found[:CHECKED], exact, rtol=tolerance, atol=tolerance)


def loop(function, statistic, n, rows, **options):
    pairs = list(zip(statistic[:rows].tolist(), n[:rows].astype(int).tolist(), strict=True))
    return lambda: [function(*pair, **options) for pair in pairs]


def default_t_entrants():
    route = bj.OneSampleT(t=T, n=N).bayes_factor_route(bj.priors.Cauchy(0, WIDTH), 0, None)
    nodes = legendre_rule(route.shortcut().nodes)
    scalar = loop(pingouin.bayesfactor_ttest, T, N, 1000, r=WIDTH)
    return {
        "bayesjax": (lambda: bj.bayes_factor(bj.OneSampleT(t=T, n=N), 0).log_bf10, ROWS, None),
        "parallel Numba": (lambda: common_peers.numba_default_t(T, N, *nodes), ROWS, 2),
        "pingouin loop": (lambda: np.log(scalar()), 1000, 300),
    }


@pytest.mark.parametrize("entrant", ["bayesjax", "parallel Numba", "pingouin loop"])
def test_default_t(race, entrant):
    function, rows, target = default_t_entrants()[entrant]
    found = race("default t-test", entrant, function, rows=rows, target=target)
    check(found, "OneSampleT", priors.cauchy(0, WIDTH), -np.inf, t=T, n=N)


@pytest.mark.parametrize("entrant", ["bayesjax", *SCIPY_LOOPS])
@pytest.mark.parametrize("name", PRIORS)
def test_positive_effect(race, name, entrant):
    ours, frozen, exact = PRIORS[name]
    if entrant == "bayesjax":
        t, n, rows, target = T, N, ROWS, None
        function = lambda: bj.bayes_factor(bj.OneSampleT(t=t, n=n), 0, "greater", ours).log_bf10  # noqa: E731
    else:
        # SciPy's noncentral t density overflows far on the wrong side, so it is spared those rows.
        peer, rows = SCIPY_LOOPS[entrant]
        t, n, target = T[T > -1], N[T > -1], 100
        function = loop(peer, t, n, rows, prior=frozen)
    found = race(name, entrant, function, rows=rows, target=target, rounds=2)
    check(found, "OneSampleT", exact, 0, t=t, n=n)


def test_positive_effect_in_r(race, tmp_path):
    load = ["Rscript", "-e", "library(BayesFactor)"]
    if not shutil.which("Rscript") or subprocess.run(load, capture_output=True).returncode:
        pytest.skip("R with BayesFactor is not installed")
    process, run = common_peers.r_greater(tmp_path, T[:300], N[:300])
    with process:
        found = race("one-sided t-test", "R BayesFactor", run, rows=300, target=100, rounds=3)
    # R prints seven digits, and approximates above |t| = 5.
    usual = np.abs(T[:300]) < 5
    t, n = T[:300][usual], N[:300][usual]
    check(found[usual], "OneSampleT", priors.cauchy(0, WIDTH), 0, 1e-4, t=t, n=n)


@pytest.mark.parametrize("entrant", ["bayesjax", "pingouin loop"])
def test_correlation(race, entrant):
    scalar = loop(pingouin.bayesfactor_pearson, R, N, 10000)
    function, rows, target = {
        "bayesjax": (lambda: bj.bayes_factor(bj.Correlation(r=R, n=N), 0).log_bf10, ROWS, None),
        "pingouin loop": (lambda: np.log(scalar()), 10000, 100),
    }[entrant]
    found = race("correlation", entrant, function, rows=rows, target=target)
    check(found, "Correlation", priors.stretched_beta(1), -1, r=R, n=N)
