"""The correlation: its statistic, its likelihood, its closed form and its sampler."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from bayesjax._numerics.distributions.pearson import pearson_kernel
from tests.models.common_checks import assert_sweeps, grown, unbounded_nodes_are_harmless
from tests.oracles import common_tests
from tests.oracles.integration import mp
from tests.sweep import common as sweep_common

pytestmark = pytest.mark.xdist_group("correlation")


def test_the_statistic_is_scipys_in_any_unit():
    x, y = np.random.default_rng(0).normal(size=(2, 3, 9))
    found = bj.Correlation.from_samples(x * 1e200, (y + 1e3) * 1e-200)
    assert_allclose(found.r, stats.pearsonr(x, y, axis=-1).statistic)
    assert found.n == 9


@pytest.mark.parametrize(
    ("x1", "x2", "message"),
    [
        ([1, 2, 3], [0.1, 0.1, 0.1], "x2 must not be constant"),
        ([0.1, 0.7, 0.8, 2.9], [0.7, -1.1, -1.4, -7.7], "straight line"),
        ([1, 2], [2, 1], "at least 3 observations"),
        ([1, 2, 3], [1, 3, 2, 4], "lengths must match"),
    ],
)
def test_bad_samples_are_refused(x1, x2, message):
    with pytest.raises(ValueError, match=message):
        bj.Correlation.from_samples(x1, x2)


@pytest.mark.parametrize(("r", "n", "name"), [(1, 10, "r"), (-1, 10, "r"), (0.5, 2, "n")])
def test_bad_summaries_are_refused(r, n, name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        bj.Correlation(r=r, n=n)


def test_the_likelihood_is_right_at_every_size():
    cases = []
    for n, z, score in itertools.product(
        (3, 3.5, 4, 11, 300, 1e7), (0, -0.4, 2, 9), (-9, -1, 2, 9)
    ):
        zeta = z + score / n**0.5
        log = common_tests.model("Correlation", r=mp.tanh(z), n=n).likelihood.log
        cases.append((z, zeta, n, float(log(mp.tanh(zeta)) - log(mp.tanh(z)))))
    z, zeta, n, exact = np.array(cases, float).T
    with jax.enable_x64():
        kernel = jax.vmap(pearson_kernel)
        found = np.asarray(kernel(z, zeta, n) - kernel(z, z, n))
    assert_allclose(found, exact, rtol=0, atol=1e-10)


def test_extreme_nodes():
    assert unbounded_nodes_are_harmless(bj.Correlation, r=[0, 1 - 1e-15, -0.5], n=[3, 3, 1e9])


# From 32-digit quadrature: an ordinary case, an overflow, and a side lost by subtraction.
@pytest.mark.parametrize(
    ("r", "n", "side", "kappa", "exact"),
    [
        (0.6, 20, None, 1, 2.3640203352641334),
        (0.95, 900, None, 0.5, 1037.8138232516865),
        (-0.9, 70, "greater", 1, -4.125446449274439),
    ],
)
def test_cases_that_other_tools_miss(r, n, side, kappa, exact):
    found = bj.bayes_factor(bj.Correlation(r=r, n=n), 0, side, bj.priors.StretchedBeta(kappa))
    assert_allclose(found.log_bf10, exact, rtol=1e-9)


def test_the_closed_form_agrees_with_the_general_route():
    rng = np.random.default_rng(0)
    n = np.floor(3 * 10 ** (6 * rng.random(600) ** 3))
    data = bj.Correlation(r=np.tanh(rng.normal(size=600) * 1.5), n=n)
    prior = bj.priors.StretchedBeta(10 ** rng.uniform(-3, 1, 600))
    general = bj.bayes_factor(data, 0, bj.Interval(-1, 1), prior).log_bf10
    assert_allclose(bj.bayes_factor(data, 0, None, prior).log_bf10, general, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("make", [sweep_common.criterion, sweep_common.p_value])
def test_against_mpmath(make):
    assert_sweeps(make("Correlation"))


def test_the_p_value_at_no_correlation_is_scipys():
    x, y = np.random.default_rng(1).normal(size=(2, 12))
    exact = stats.pearsonr(x, y, alternative="greater").pvalue
    assert_allclose(bj.p_value(bj.Correlation.from_samples(x, y), 0, "greater"), exact)


@pytest.mark.parametrize("steps", [(5,), (1, 2, 1, 1)])
def test_the_sampler_matches_raw_pairs_however_the_sample_grows(steps):
    data = grown(bj.Correlation.study(n=5), [{"n": n} for n in steps], truth=0.6)
    x, noise = np.random.default_rng(0).normal(size=(2, 100000, 5))
    raw = stats.pearsonr(x, 0.6 * x + 0.8 * noise, axis=-1).statistic
    assert stats.ks_2samp(data.r, raw).pvalue > 1e-3
