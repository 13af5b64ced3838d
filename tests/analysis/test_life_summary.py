"""`life_summary`: which law it takes, and its figures under each."""

import numpy as np
import pytest
from scipy import optimize, stats

import bayesjax as bj


def test_with_no_law_the_limits_are_binomial():
    x = np.concatenate([np.linspace(1, 2, 30), np.linspace(100, 101, 30)])
    life = bj.life_summary(x, age=50)
    assert life.law == "none (Kaplan–Meier)"
    limits = stats.binomtest(30, 60).proportion_ci()
    assert (life.reliability_lower, life.reliability_upper) == pytest.approx(tuple(limits))
    assert (life.mean_life, life.b10) == pytest.approx((x.mean(), x[5]))
    margin = stats.norm.isf(0.025) * x.std() / np.sqrt(60) / x.mean()
    assert life.mean_life_upper == pytest.approx(x.mean() * np.exp(margin))


def test_no_failures_give_only_limits():
    life = bj.life_summary([100] * 50, [0] * 50, age=80, law="weibull")
    assert life.reliability_lower == pytest.approx(0.025 ** (1 / 50))
    assert "B10 100 upwards" in str(life)


def test_late_entry_gives_the_weibull_law_of_greatest_likelihood():
    rng = np.random.default_rng(0)
    x, entry = 100 * rng.weibull(4, (400, 25)), np.full((400, 25), 1e-3)
    lives = bj.life_summary(x, entry=entry, law="weibull")
    truth = stats.weibull_min(4, scale=100).mean()
    covered = (lives.mean_life_lower < truth) & (truth < lives.mean_life_upper)
    assert 0.9 < covered.mean() < 0.98
    x, entry = x[0], x[0] * rng.uniform(0.3, 0.9, 25)

    def deviance(logs):
        law = stats.weibull_min(np.exp(logs[0]), scale=np.exp(logs[1]))
        return (law.logsf(entry) - law.logpdf(x)).sum()

    shape, scale = np.exp(optimize.minimize(deviance, [1, 4.5]).x)
    law = stats.weibull_min(shape, scale=scale)
    life = bj.life_summary(x, entry=entry, age=70, law="weibull")
    expected = law.mean(), law.ppf(0.1), law.sf(70)
    assert (life.mean_life, life.b10, life.reliability) == pytest.approx(expected, rel=1e-3)


def test_many_failures_get_limits_that_are_close_to_the_exact_ones():
    x = 100 * np.random.default_rng(3).weibull(3, 200)
    life, exact = bj.life_summary(x), bj.estimate(bj.WeibullLife.from_samples(x, life=0.1))
    shape, _, scale = stats.weibull_min.fit(x, floc=0)
    assert life.law == "Weibull, approximate limits"
    assert life.b10 == pytest.approx(stats.weibull_min.ppf(0.1, shape, scale=scale), rel=1e-4)
    assert [life.b10_lower, life.b10_upper] == pytest.approx([exact.lower, exact.upper], rel=0.015)
