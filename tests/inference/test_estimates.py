"""Estimates, credible regions and compatible ranges."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from tests.oracles import inference, models

pytestmark = pytest.mark.xdist_group("estimates")


def ratio(events1, time1, events2, time2):
    return bj.ExponentialRatio(events1=events1, time1=time1, events2=events2, time2=time2)


@pytest.mark.parametrize(("n1", "n2"), [(1, 1), (10, 10), (3, 25)])
@pytest.mark.parametrize("level", [0.5, 0.95])
def test_regions_for_the_ratio_have_their_nominal_coverage(n1, n2, level):
    rng, draws, truth = np.random.default_rng([n1, n2]), 200_000, 2.5
    found = bj.estimate(ratio(n1, rng.gamma(n1, 1, draws), n2, rng.gamma(n2, truth, draws)), level)
    covered = np.mean((found.lower < truth) & (truth < found.upper))
    assert abs(covered - level) < 4 * np.sqrt(level * (1 - level) / draws)


def test_the_estimate_minimises_d_and_the_region_is_a_level_set_of_the_right_mass():
    found = bj.estimate(ratio(9, 359, 21, 182))
    exact = models.model("ExponentialRatio", events1=9, time1=359, events2=21, time2=182)
    slope, curvature = inference.criterion_derivatives(exact, found.value, 1e-4)
    assert abs(slope / curvature) < 1e-8 * found.value
    ends = [inference.criterion(exact, end) for end in (found.lower, found.upper)]
    assert ends[0] == pytest.approx(ends[1], rel=1e-8)
    assert inference.reference_mass(exact, found.lower, found.upper) == pytest.approx(0.95, 1e-9)


def test_a_batch_under_a_prior_has_the_conjugate_quantiles_also_where_the_quick_rule_gives_up():
    count, prior = np.arange(200) % 40, bj.priors.Gamma(0.7, 1)
    data = bj.PoissonRate(count=count, exposure=np.linspace(1, 9, 200))
    found = bj.estimate(data, 0.999, prior)
    exact = stats.gamma(0.7 + count, scale=1 / (1 + data.exposure)).ppf([[0.5], [5e-4], [1 - 5e-4]])
    assert_allclose([found.value, found.lower, found.upper], exact, rtol=1e-8)


def test_reliability_is_the_chance_that_group_2_outlives_group_1():
    # At equal counts, η/(1 + η) is Beta(n, n) when the two times are equal.
    found = bj.estimate(ratio(11, 5, 11, 5), 0.9).reliability
    expected = stats.beta(11, 11).ppf([0.5, 0.05, 0.95])
    assert_allclose([found.value, found.lower, found.upper], expected, rtol=1e-9)
    bound = bj.estimate(ratio(11, 5, 11, 5), 0.95, side="greater").reliability
    assert_allclose([bound.lower, bound.upper], [expected[1], 1], rtol=1e-9)
    assert bj.estimate(ratio(11, 1, 11, 3)).reliability.value == pytest.approx(0.75)


def test_no_failures_give_the_classical_bound_and_say_so():
    expected = 2 * 1000 / stats.chi2.ppf(0.9, 2)
    mean = bj.estimate(bj.ExponentialMean(events=0, time=1000), 0.9)
    assert_allclose([mean.value, mean.lower, mean.upper], [np.nan, expected, np.inf])
    assert "classical one-sided 90% confidence bound is at least 434.3" in str(mean)
    assert mean.reliability is None
    rates = bj.estimate(bj.ExponentialRate(events=[0, 3], time=1000), 0.9, side="less")
    assert rates.classical.tolist() == [True, False]
    assert_allclose(rates.upper, [1 / expected, stats.gamma(3).ppf(0.9) / 1000], rtol=1e-9)
    assert rates.lower.tolist() == [0, 0]


def test_a_region_can_end_at_an_edge():
    found = bj.estimate(bj.Binomial(successes=[0, 12], trials=12))
    end = stats.beta(0.5, 12.5).ppf(0.95)
    assert_allclose([found.lower, found.upper], [[0, 1 - end], [end, 1]], rtol=1e-8)


def test_compatible_ranges_that_are_empty_unbounded_or_end_at_the_support():
    found = bj.compatible(bj.UniformBound(maximum=2, n=1), [0.6, 0.9, 5, 1e4])
    assert found.empty.tolist() == [True, False, False, False]
    assert found.lower[2:].tolist() == [2, 2]
    assert found.upper[3] == np.inf
    exact = models.model("UniformBound", maximum=2, n=1)
    ends = [found.lower[1], found.upper[1], found.upper[2]]
    assert_allclose([inference.criterion(exact, end) for end in ends], [0.9, 0.9, 5], rtol=1e-8)
    assert "empty" in str(jax.tree.map(lambda values: values[0], found))
    assert "no upper bound" in str(jax.tree.map(lambda values: values[3], found))


def test_with_a_prior_it_is_the_median_and_equal_tails():
    found = bj.estimate(bj.Binomial(successes=3, trials=10), prior=bj.priors.Beta(2, 0.5))
    expected = stats.beta(5, 7.5).ppf([0.5, 0.025, 0.975])
    assert_allclose([found.value, found.lower, found.upper], expected, rtol=1e-8)

    values, data = np.arange(1, 100), bj.DiscreteUniformBound(maximum=9, n=3)
    found = bj.estimate(data, prior=bj.priors.Discrete(values[::-1], np.ones(99)))
    chances = (values >= 9) / values**3
    law = stats.rv_discrete(values=(values, chances / chances.sum()))
    assert [found.value, found.lower, found.upper] == law.ppf([0.5, 0.025, 0.975]).tolist()
    with pytest.raises(ValueError, match="estimate needs a prior"):
        bj.estimate(data)


def test_derivatives_pass_through_the_roots():
    def ends(x):
        data = bj.NormalMean(mean=1.0, n=x[0], sigma=1.0)
        return bj.estimate(data, x[1]).upper + bj.compatible(data, x[2]).upper

    # The two upper ends are 1 + z/√n and 1 + √((2·threshold − 1)/n).
    z = stats.norm.ppf(0.95)
    with jax.enable_x64():
        found = np.asarray(jax.jit(jax.grad(ends))(np.array([4, 0.9, 5])))
    assert_allclose(found, [-(z + 3) / 16, 1 / (4 * stats.norm.pdf(z)), 1 / 6], rtol=1e-7)


def test_bad_input():
    data = ratio(3, 1, 3, 1)
    for call, message in (
        (lambda: bj.estimate(data, 95), "level must be a number above 0 and below 1"),
        (lambda: bj.estimate(data, side="both"), "side must be"),
        (lambda: bj.estimate(ratio(0, 1, 3, 1)), "events1 must count a failure"),
        (lambda: bj.compatible(data, -1), "threshold must"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
