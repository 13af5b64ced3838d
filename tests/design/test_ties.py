"""A score within rounding of its threshold is a tie, and does not exceed it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("design")

# Each success multiplies BF10 by 3, and each failure divides it by 3.
POWERS = np.array([3.0, 9, 27, 81])


def tripling(threshold, **options):
    return bj.BayesFactorRule(0.25, threshold, alternative=0.75, **options)


@pytest.mark.parametrize("favour", ["alternative", "null"])
def test_power_and_simulation_spare_ties(favour):
    sizes, rule = np.arange(3, 9), tripling(POWERS, favour=favour)
    exact = stats.binom.sf((sizes[:, None] + np.arange(1, 5)) // 2, sizes[:, None], 0.5)
    assert exact[0, 0] == pytest.approx(0.125)
    assert_allclose(bj.power(bj.Binomial, rule, truth=0.5, n=sizes), exact)
    drawn = bj.simulate(bj.Binomial, rule, truth=0.5, n=sizes, draws=10**4, seed=0)
    assert_allclose(drawn.rate, exact, atol=0.02)


def test_a_threshold_just_below_a_score_is_exceeded():
    assert_allclose(bj.power(bj.Binomial, tripling(3 - 1e-7), truth=0.5, n=3), 0.5)


def test_a_p_value_equal_to_alpha_is_not_below_it():
    # One tail of six fair trials is 1/64, 7/64, 22/64 or 42/64.
    rule = bj.PValueRule(0.5, np.array([1, 7, 22, 42]) / 64, "greater")
    assert_allclose(64 * bj.power(bj.Binomial, rule, truth=0.5, n=6), [0, 1, 7, 22])


def test_a_function_ties_on_its_own_scale():
    for scale in (1e-12, 1, 1e12):
        rule = bj.FunctionRule(lambda data, s=scale: s * (0.1 * data.successes), 0.3 * scale)
        assert_allclose(bj.power(bj.Binomial, rule, truth=0.5, n=4), 1 / 16)


def test_sequential_studies_go_on_at_both_bounds():
    # A fair random walk takes 4 steps on average to reach ±2.
    looks = range(1, 61)
    study = bj.sequential(bj.Binomial, tripling(3), truth=0.5, looks=looks, draws=10**4, seed=0)
    assert study.mean_n == pytest.approx(4, abs=0.12)
    assert not study.sample_sizes[:-1:2].any()


def test_running_evidence_goes_on_at_both_bounds():
    for outcome, side in ((1, "alternative"), (0, "null")):
        for steps, threshold in enumerate(POWERS, start=1):
            found = bj.running_evidence(bj.Binomial, tripling(threshold), [outcome] * 6)
            assert (found.first_crossing, found.favours) == (steps + 1, side)


def test_a_continuous_statistic_can_tie_over_a_stretch():
    # Bounds 3 and 1: BF01 is 3ⁿ whenever the maximum is below 1, and 0 otherwise.
    sizes = np.arange(1, 6)
    for n in sizes:
        rule = bj.BayesFactorRule(1, [3.0**n, 3.0**n - 1e-4], alternative=3, favour="null")
        assert_allclose(bj.power(bj.UniformBound, rule, truth=1, n=n), [0, 1], atol=1e-8)
    rule = bj.BayesFactorRule(3, [243, 242.9], alternative=1)
    drawn = bj.simulate(bj.UniformBound, rule, truth=1, n=5, draws=1000, seed=0)
    assert_array_equal(drawn.rate, [0, 1])
    threshold = bj.calibrate(bj.UniformBound, rule, n=2, alpha=0.05)
    assert threshold == pytest.approx(9, rel=1e-7)
    assert bj.power(bj.UniformBound, rule.with_threshold(threshold), truth=3, n=2) == 0


def test_the_criterion_does_not_reject_at_a_tie():
    # d is (1 + z²)/2, so z = 1, 2 and 3 land on the cuts 1, 2.5 and 5.
    sigma = np.linspace(0.1, 7, 40)
    for z, evidence in ((1, "none"), (2, "weak"), (3, "mild")):
        data = bj.NormalMean(mean=z * sigma / 7**0.5, n=7, sigma=sigma)
        found = bj.brc(data, 0, threshold=(1 + z * z) / 2)
        assert not found.reject.any()
        assert set(found.evidence) == {evidence}
        assert bj.brc(data, 0, threshold=(1 + z * z) / 2 - 1e-6).reject.all()


def test_a_bayes_factor_on_a_cut_has_the_weaker_label():
    # One success: the Bayes factor is the ratio of the two chances.
    low, data = np.linspace(1e-4, 9e-3, 40), bj.Binomial(successes=1, trials=1)
    labels = {3: "anecdotal", 10: "substantial", 30: "strong", 100: "very strong"}
    for ratio in labels:
        assert set(bj.bayes_factor(data, low, ratio * low).evidence) == {labels[ratio]}
        assert set(bj.bayes_factor(data, ratio * low, low).evidence) == {labels[ratio]}
    even = bj.bayes_factor(bj.Binomial(successes=3, trials=6), low, 1 - low)
    assert set(even.favours) == {"neither"}
