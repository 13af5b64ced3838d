"""Welch's test, the variance ratio and the difference of means."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from tests.oracles.studies import welch_log_bf10

X, Y = [5.1, 6.3, 5.9, 7.2, 6.6, 9.5], [4.8, 5.2, 4.1, 5.9, 5.0]
NAMES = "mean1", "sd1", "n1", "mean2", "sd2", "n2"
# In the last three, either group's variance can explain the difference under the null.
ROWS = np.array(
    [
        [10.2, 4, 8, 7.1, 0.9, 60],
        [1, 3, 2, 9, 1, 3],
        [0.53, 2, 5000, 0.4, 5, 9000],
        [1, 1e-3, 40, 0, 1, 5],
        [3, 1, 30, 0, 1, 30],
        [12, 1, 400, 0, 1.1, 390],
        [50, 1, 20000, 0, 1, 20000],
    ]
)


def welch(rows, **options):
    return bj.WelchT(**dict(zip(NAMES, rows.T, strict=True)), **options)


def test_welch_by_its_formula_and_by_its_likelihood():
    expected = [welch_log_bf10(*row) for row in ROWS]
    assert_allclose(bj.bayes_factor(welch(ROWS)).log_bf10, expected, 1e-8, 1e-8)
    data = welch(ROWS, nuisance_prior=bj.priors.Beta(2, 5))
    found = bj.bayes_factor(data, 0, bj.Interval(-np.inf, np.inf)).log_bf10
    assert_allclose(found, [welch_log_bf10(*row, a=2, b=5) for row in ROWS], 1e-8, 1e-8)


def test_a_batch_of_welch_tests_by_the_quick_rule():
    rng = np.random.default_rng(0)
    (n1, n2), (sd1, sd2) = rng.integers(8, 400, (2, 4096)), rng.lognormal(0, 0.7, (2, 4096))
    rows = np.column_stack([rng.normal(0, 0.3, 4096), sd1, n1, 0 * sd1, sd2, n2])
    expected = [welch_log_bf10(*row) for row in rows[:40]]
    assert_allclose(bj.bayes_factor(welch(rows)).log_bf10[:40], expected, 1e-8, 1e-8)


@pytest.mark.parametrize("model", [bj.TwoSampleT, bj.WelchT])
def test_the_classical_test_and_interval_are_scipy_s(model):
    pooled = model is bj.TwoSampleT
    data = model.from_samples(X, Y, mu=0.5)
    shifted = stats.ttest_ind(np.subtract(X, 0.5), Y, equal_var=pooled)
    assert_allclose(bj.p_value(data), shifted.pvalue, 1e-9)
    found = bj.mean_difference(data, 0.9)
    interval = stats.ttest_ind(X, Y, equal_var=pooled).confidence_interval(0.9)
    assert_allclose([found.lower, found.upper], interval, 1e-9)


def test_one_sided_bounds_of_a_mean():
    levels = [0.2, 0.5, 0.999999]
    found = bj.mean_difference(bj.OneSampleT(t=2, n=2, stderr=1.5), levels, "greater")
    assert_allclose(found.lower, 3 - 1.5 * stats.t.ppf(levels, 1), 1e-8)
    assert np.all(found.upper == np.inf)
    with pytest.raises(ValueError, match="t alone has no units"):
        bj.mean_difference(bj.OneSampleT(t=2, n=9))


def test_welch_keeps_the_digits_of_large_means():
    x, y = np.array([[1, 4, 2], [0, 1, 1]]) + 2.0**48
    found = bj.mean_difference(bj.WelchT.from_samples(x, y))
    assert_allclose(found.value, 5 / 3, 1e-12)


def test_the_variance_ratio_is_the_f_test():
    data, ratio = bj.VarianceRatio.from_samples(X, Y), np.var(X, ddof=1) / np.var(Y, ddof=1)
    assert_allclose(bj.p_value(data, 2, "greater"), stats.f.sf(ratio / 2, 5, 4), 1e-9)
    rule = bj.PValueRule(alternative="greater")
    found = bj.power(bj.VarianceRatio, rule, truth=3, n=12, n2=7)
    assert_allclose(found, stats.f.sf(stats.f.isf(0.05, 11, 6) / 3, 11, 6), 1e-7)


def test_simulated_spreads():
    data = bj.draw(bj.WelchT, truth=0.5, n=6, n2=11, sd_ratio=3, draws=4000, seed=0)
    error = np.sqrt(1.8 / 6 + 0.2 / 11)
    assert stats.kstest(data.mean1 - data.mean2, stats.norm(0.5, error).cdf).pvalue > 1e-3
    assert stats.kstest((data.sd1 / data.sd2) ** 2 / 9, stats.f(5, 10).cdf).pvalue > 1e-3


@pytest.mark.parametrize("model", [bj.WelchT, bj.VarianceRatio])
def test_a_constant_group_is_refused(model):
    with pytest.raises(ValueError, match="x2 must not be constant"):
        model.from_samples(X, [2, 2, 2])
