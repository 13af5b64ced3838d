"""The checks of the exponential law and of equal variances."""

import jax
import numpy as np
import pytest
from scipy import optimize, stats

import bayesjax as bj


def weibull_by_scipy(times, failed):
    """The best shape and the likelihood ratio statistic, by a general optimiser."""

    def loss(log_shape, log_scale):
        law = stats.weibull_min(np.exp(log_shape), scale=np.exp(log_scale))
        return -law.logpdf(times[failed]).sum() - law.logsf(times[~failed]).sum()

    start = [0, np.log(times.sum() / failed.sum())]
    options = {"xatol": 1e-8, "fatol": 1e-12}
    best = optimize.minimize(lambda x: loss(*x), start, method="Nelder-Mead", options=options)
    return np.exp(best.x[0]), 2 * (loss(*start) - best.fun)


@pytest.mark.parametrize(("shape", "unit"), [(0.2, 1), (1, 1e-30), (3, 1), (40, 1e100)])
def test_weibull_fit_matches_a_general_optimiser(shape, unit):
    lives = np.random.default_rng(0).weibull(shape, 25)
    failed = lives < np.quantile(lives, 0.7)
    times = np.minimum(lives, np.quantile(lives, 0.7))
    expected_shape, ratio = weibull_by_scipy(times, failed)
    check = bj.check_exponential(times * unit, failed)
    assert check.shape == pytest.approx(expected_shape, rel=1e-6)
    corrected = ratio / (1 + 1.8 / (failed.sum() - 1))
    assert check.p_value == pytest.approx(stats.chi2.sf(corrected, 1), rel=1e-5)
    assert check.contradicted == (corrected > stats.chi2.ppf(0.95, 1))


@pytest.mark.parametrize("n", [4, 10, 50])
def test_exponential_data_are_contradicted_one_time_in_twenty(n):
    draws = 20_000
    rate = bj.check_exponential(np.random.default_rng(n).exponential(size=(draws, n))).contradicted
    assert abs(rate.mean() - 0.05) < 4 * np.sqrt(0.05 * 0.95 / draws)


def test_a_fit_does_not_depend_on_the_rest_of_its_batch():
    lives = np.random.default_rng(2).weibull([[1]] * 8 + [[0.05]], (9, 12))
    alone = [bj.check_exponential(each).shape for each in lives]
    np.testing.assert_allclose(bj.check_exponential(lives).shape, alone, rtol=1e-13)


def test_degenerate_lifetimes():
    few = bj.check_exponential([1, 2, 3, 4], [1, 0, 1, 0])
    assert np.isnan(few.shape)
    assert not few.contradicted
    assert "Not checked" in str(few)
    assert bj.check_exponential([5, 5, 5, 5]).contradicted
    assert bj.check_exponential([0, 1, 2, 7]).shape == bj.check_exponential([1, 2, 7]).shape


def test_the_variance_check_is_the_f_test():
    random = np.random.default_rng(1)
    x1, x2 = random.normal(0, [[1], [4]], (2, 12)), random.normal(size=20)
    ratio = x1.var(-1, ddof=1) / x2.var(ddof=1)
    law = stats.f(11, 19)
    check = bj.check_equal_variances(x1, x2)
    np.testing.assert_allclose(check.sd_ratio**2, ratio)
    np.testing.assert_allclose(check.p_value, 2 * np.minimum(law.cdf(ratio), law.sf(ratio)))
    assert check.contradicted[1]
    assert not bj.check_equal_variances(x2, x2 + 5).contradicted


def test_bad_input():
    with pytest.raises(ValueError, match=r"x must be .* at index 1"):
        bj.check_exponential([1, -2, 3])
    with pytest.raises(ValueError, match="lengths must match"):
        bj.check_exponential([1, 2, 3], [1, 0])
    with pytest.raises(ValueError, match="x2 must be a list of at least 2"):
        bj.check_equal_variances([1, 2], [3])
    with pytest.raises(ValueError, match="concrete"):
        jax.jit(bj.check_exponential)(np.ones(3, np.float32))
