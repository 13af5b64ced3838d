"""`design`, life tests that stop at a time, and sizes, thresholds and looks from a generator."""

import jax
import numpy as np
import pytest
from scipy import optimize, stats

import bayesjax as bj
from tests.oracles.life_tests import timed_d_of_mean, timed_d_of_ratio, timed_p_values, timed_power

pytestmark = pytest.mark.xdist_group("design")

RATIO, P = bj.ExponentialRatio, bj.PValueRule()
TIMED = {"truth": 3, "mean_life": 1000, "draws": 4000}
DRAWS = {"draws": 4000, "seed": 0}


def assert_near(found, expected, stderr):
    np.testing.assert_array_less(np.abs(found - np.asarray(expected)), 4.5 * stderr)


def f_power(n, ratio):
    cut, law = stats.f.isf(0.025, 2 * n, 2 * n), stats.f(2 * n, 2 * n, scale=ratio)
    return law.sf(cut) + law.cdf(1 / cut)


def test_a_bayes_factor_that_ties_with_the_threshold_is_no_evidence():
    # BF01 is 3² if both observations are below 1, and otherwise 0.
    tied, passed = (
        bj.design(bj.UniformBound, bj.BayesFactorRule(1, threshold, 3), truth=3, n=2).evidence
        for threshold in (9, 8)
    )
    assert tied["null"] == pytest.approx({"alternative": 0, "null": 0, "neither": 1})
    assert tied["truth"] == pytest.approx({"alternative": 8 / 9, "null": 0, "neither": 1 / 9})
    assert (passed["null"]["null"], passed["truth"]["null"]) == pytest.approx((1, 1 / 9))


def test_a_generator_takes_the_setting_that_says_what_the_truth_means():
    def first_life(data):
        return data.x[0]

    # With a reliability of 0.8 at the age of 30, four lives in five exceed 30.
    design = {"truth": 0.8, "n": 8, "generator": bj.Lifetimes(law="weibull", shape=2), **DRAWS}
    found = bj.calibrate(bj.WeibullReliability, first_life, alpha=0.8, age=30, **design)
    assert_near(found.threshold, 30, found.stderr)
    with pytest.raises(ValueError, match="sigma cannot be given with a generator"):
        bj.calibrate(bj.WeibullReliability, first_life, age=30, sigma=1, **design)


def test_the_hours_for_so_many_units():
    plan = bj.plan_life_test(RATIO, P, units=30, **TIMED)
    assert (plan.n, plan.n2, plan.n_stderr) == (30, 30, 0)
    assert plan.power >= 0.8
    below, at, above = (timed_power(30, plan.duration * x, 3) for x in (0.9, 1, 1.1))
    assert_near(0.8, at, plan.stderr)
    slope = (above - below) / (0.2 * plan.duration)
    assert plan.duration_stderr == pytest.approx(plan.stderr / slope, rel=0.4)
    assert_near(plan.type_i_error, timed_power(30, plan.duration, 1), plan.type_i_stderr)
    assert plan.failures == pytest.approx(30 * stats.expon.cdf(plan.duration, 0, [1000, 3000]))
    assert f"Test 30 units per group for {plan.duration:,g}" in str(plan)


def test_the_units_for_so_many_hours():
    plan = bj.plan_life_test(RATIO, P, duration=900, **TIMED)
    assert plan.n == plan.n2
    assert timed_power(plan.n, 900, 3) > 0.8 - 4.5 * plan.stderr
    assert timed_power(plan.n - 1, 900, 3) < 0.8 + 4.5 * plan.stderr


def test_a_timed_test_of_two_groups_under_the_default_rule():
    plan = bj.plan_life_test(RATIO, bj.BRCRule(), units=30, duration=900, **TIMED)
    assert plan.rule == "d > 5"
    power, error = (np.mean(timed_d_of_ratio(30, 900, truth) > 5) for truth in (3, 1))
    assert_near(plan.power, power, plan.stderr)
    assert_near(plan.type_i_error, error, np.sqrt(error / 4000))


def test_the_units_for_a_timed_test_of_one_group():
    rule = bj.BRCRule(null=1000)
    plan = bj.plan_life_test(bj.ExponentialMean, rule, truth=400, duration=500, draws=4000)
    assert plan.n2 is None
    assert plan.failures == pytest.approx([plan.n * stats.expon.cdf(500, 0, 400)])
    fewer, enough = (np.mean(timed_d_of_mean(n, 500, 400) > 5) for n in (plan.n - 1, plan.n))
    assert_near(plan.power, enough, plan.stderr)
    assert plan.power >= 0.8 > fewer - 4.5 * plan.stderr


def test_alpha_sets_the_threshold_of_a_test_that_stops_at_a_time():
    plan = bj.plan_life_test(RATIO, P, units=30, duration=500, alpha=0.05, **TIMED)
    level = np.quantile(timed_p_values(30, 500, 1), 0.05)
    assert_near(plan.power, timed_power(30, 500, 3, level), plan.stderr)
    assert plan.stderr > np.sqrt(plan.power * (1 - plan.power) / 4000)


def test_sample_size_by_simulation_is_that_of_the_f_test():
    found = bj.sample_size(RATIO, P, truth=[2, 3], generator=bj.Lifetimes(), **DRAWS)
    exact = [optimize.brentq(lambda n, x=x: f_power(n, x) - 0.8, 2, 99) for x in (2, 3)]
    # Rounding up adds half a unit on average.
    assert (np.abs(found.n - 0.5 - exact) < 0.5 + 4.5 * found.n_stderr).all()
    assert_near(found.power, f_power(found.n, [2, 3]), found.stderr)
    slope = f_power(found.n + 0.5, [2, 3]) - f_power(found.n - 0.5, [2, 3])
    np.testing.assert_allclose(found.n_stderr, found.stderr / slope, rtol=0.4)


def test_calibrate_over_a_grid_of_shapes():
    shapes = np.array([0.5, 1, 3])
    found = bj.calibrate(RATIO, P, n=12, generator=bj.Lifetimes("gamma", shapes), **DRAWS)
    # The ratio of the totals is F(24 shape, 24 shape), and the test takes it for F(24, 24).
    exact = 2 * stats.f.sf(stats.f.isf(0.025, 24 * shapes, 24 * shapes), 24, 24)
    assert_near(found.threshold, exact, found.stderr)
    assert ((found.lower < found.threshold) & (found.threshold < found.upper)).all()
    np.testing.assert_array_equal(found.rate, 0.05)


def test_censoring_times_are_an_axis_in_the_unit_of_the_mean_life():
    times = bj.Lifetimes(censor_time=[[500], [900]], mean_life=1000)
    data = bj.draw(RATIO, truth=[1, 3], n=30, generator=times, **DRAWS)
    law = stats.binom(30, stats.expon.cdf([[500], [900]], scale=[1000, 3000]))
    assert_near(data.events2.mean(-1), law.mean(), law.std() / np.sqrt(4000))


def test_each_look_sees_the_start_of_one_generated_sample():
    def tosses(key, truth, n):
        return jax.random.bernoulli(key, truth, (n,))

    def heads(data):
        return data.successes

    rule = bj.FunctionRule(heads, 2.5)
    found = bj.sequential(bj.Binomial, rule, truth=0.4, looks=[3, 5, 9], generator=tosses, **DRAWS)
    exact = np.diff(stats.binom.sf(2, [3, 5, 9], 0.4), prepend=0)
    assert_near(found.stopped_for_alternative / 4000, exact, np.sqrt(exact * (1 - exact) / 4000))


def test_looks_at_censored_lifetimes():
    timed = bj.Lifetimes(censor_time=500, mean_life=1000)
    found = bj.sequential(RATIO, P, truth=3, looks=[20, 30], generator=timed, **DRAWS)
    exact = timed_power(20, 500, 3)
    assert_near(found.stopped_for_alternative[0] / 4000, exact, np.sqrt(exact * (1 - exact) / 4000))


@pytest.mark.parametrize(
    ("verb", "arguments", "message"),
    [
        (bj.plan_life_test, TIMED, "give units to find the duration"),
        (bj.plan_life_test, TIMED | {"units": 9, "duration": 9, "power": 0.9}, "two of the three"),
        (bj.plan_life_test, {"truth": 3, "units": 9}, "no unit without mean_life"),
        (bj.plan_life_test, TIMED | {"units": 30, "truth": 1.2}, "any duration with 30 units"),
        (bj.plan_life_test, TIMED | {"units": 30, "truth": 1}, "truth is the null"),
        (bj.plan_life_test, TIMED | {"units": 30, "truth": [2, 3]}, "truth must be one number"),
        (bj.sample_size, {"truth": 2, "draws": 1000}, "need a generator"),
        (bj.calibrate, {"n": 12, "alpha": 1e-3, "generator": bj.Lifetimes(), **DRAWS}, "10,000"),
        (
            bj.sequential,
            {"truth": 2, "looks": [5, 9], "generator": bj.Lifetimes(censor_count=3), **DRAWS},
            "censor_count cannot go with looks",
        ),
    ],
)
def test_bad_input(verb, arguments, message):
    with pytest.raises(ValueError, match=message):
        verb(RATIO, P, **arguments)
