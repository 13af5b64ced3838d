"""The reference criterion: the paper's integral, its laws, its derivatives and its parts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from tests.oracles import inference, models

pytestmark = pytest.mark.xdist_group("criterion")

counts = st.floats(0, 6).map(lambda exponent: round(10**exponent))
positives = st.floats(-3, 3).map(lambda exponent: 10.0**exponent)


def ratio(events1, time1, events2, time2):
    return bj.ExponentialRatio(events1=events1, time1=time1, events2=events2, time2=time2)


def d(*fields, null):
    return bj.brc(ratio(*fields), null).statistic


@pytest.mark.parametrize("n", [1, 2, 11, 500, 10**7])
@pytest.mark.parametrize("null", [1e-9, 1, 1.1956, 40])
def test_equal_counts_match_the_papers_integral(n, null):
    expected = inference.papers_integral(n, 659.7, 788.7, null)
    assert d(n, 659.7, n, 788.7, null=null) == pytest.approx(expected, rel=1e-10)


@given(counts, positives, counts, positives, positives, st.floats(-250, 250))
def test_a_change_of_units_changes_nothing(n1, t1, n2, t2, null, exponent):
    scaled = d(n1, t1 * 10**exponent, n2, t2 * 10**exponent, null=null)
    assert scaled == pytest.approx(d(n1, t1, n2, t2, null=null), rel=1e-9)


@given(counts, positives, counts, positives, positives)
def test_swapping_the_groups_inverts_the_null(n1, t1, n2, t2, null):
    assert d(n2, t2, n1, t1, null=1 / null) == pytest.approx(d(n1, t1, n2, t2, null=null), rel=1e-9)


@given(counts, st.floats(0, 30), st.floats(1e-2, 10), st.sampled_from([-1, 1]))
def test_d_rises_with_the_distance_from_the_estimate(n, distance, step, sign):
    near, far = (d(n, 1, n, 1, null=np.exp(sign * x)) for x in (distance, distance + step))
    assert far > near > 0


@given(counts, positives)
def test_no_jump_between_the_routes_for_equal_and_unequal_counts(n, null):
    beside = d(n, 1, n * (1 + 1e-13), 1, null=null)
    assert beside == pytest.approx(d(n, 1, n, 1, null=null), rel=1e-9)


@pytest.mark.parametrize("events2", [3, 40])
def test_no_jump_between_the_routes_for_one_row_and_for_many(events2):
    times = np.geomspace(1e-300, 1e300, 20_001)
    times[1::2] = np.geomspace(0.01, 100, 10_000)
    single = [d(3, 1, events2, time, null=1) for time in times[::125]]
    assert_allclose(d(3, 1, events2, times, null=1)[::125], single, rtol=1e-10)


def test_censored_and_shifted_samples():
    censored = bj.ExponentialRatio.from_samples([1, 2, 3], [4, 5], event1=[1, 0, 1], event2=[0, 1])
    shifted = bj.ExponentialRatio.from_samples([11, 12, 15], [4, 9], shifted=True)
    for data, expected in ((censored, [2, 6, 1, 9]), (shifted, [2, 5, 1, 5])):
        assert [data.events1, data.time1, data.events2, data.time2] == expected


def test_labels_and_a_null_that_the_data_rule_out():
    found = bj.brc(bj.NormalMean(mean=[0, 1.5, 2.5, 3.5], n=1, sigma=1), 0)
    assert found.evidence.tolist() == ["none", "weak", "mild", "significant"]
    assert found.reject.tolist() == [False, False, False, True]
    assert str(found).splitlines()[-1].split() == ["3", "6.625", "5", "True", "significant"]
    impossible = bj.brc(bj.UniformBound(maximum=1.001, n=5), 1)
    assert impossible.statistic < 5
    assert impossible.reject
    assert "impossible" in str(impossible)


def test_a_binomial_null_at_an_edge():
    cases = [(0, 0), (3, 0), (10, 1), (0, 1)]
    successes, nulls = np.transpose(cases)
    found = bj.brc(bj.Binomial(successes=successes, trials=10), nulls)
    data = [models.model("Binomial", successes=k, trials=10) for k, _ in cases]
    assert_allclose(found.statistic, list(map(inference.criterion, data, nulls.tolist())), 1e-8)
    assert found.reject.tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("name", "fields", "null"),
    [
        ("ExponentialRatio", {"events1": 5, "time1": 2, "events2": 5, "time2": 2}, 1),
        ("ExponentialRatio", {"events1": 5, "time1": 2, "events2": 7, "time2": 2}, 1),
        ("Binomial", {"successes": 5, "trials": 10}, 0.5),
        ("UniformBound", {"maximum": 2, "n": 5}, 2.1),
    ],
)
def test_sensitivity_where_peaks_and_kinks_coincide(name, fields, null):
    found = bj.sensitivity(getattr(bj, name)(**fields), null)
    expected = inference.criterion_derivatives(models.model(name, **fields), null, 1e-3)
    assert_allclose([found.gradient, found.curvature], expected, rtol=1e-6, atol=1e-9)


def test_sensitivity_of_a_bayes_factor_to_the_null_and_the_prior():
    data, prior = bj.NormalMean(mean=0.5, n=4, sigma=2), bj.priors.Normal(0, 2)
    # log BF10 = −½·log(1 + s²) − (0.5 − loc)²/(2 + 2s²) + (0.5 − null)²/2
    for to, expected in (("null", [-0.5, 1]), ("loc", [0.1, -0.2])):
        found = bj.bayes_factor_sensitivity(data, 0, prior=prior, to=to)
        assert_allclose([found.gradient, found.curvature], expected)
    with pytest.raises(ValueError, match="to must be one of null, loc, scale"):
        bj.bayes_factor_sensitivity(data, 0, to="width")


def test_the_reference_posterior_the_loss_and_the_f_test():
    data, values = ratio(9, 359, 21, 182), np.array([1e-3, 0.2, 1, 8])
    law, posterior = stats.betaprime(9, 21, scale=182 / 359), bj.reference_posterior(data)
    assert_allclose(posterior.density(values), law.pdf(values), rtol=1e-9)
    assert_allclose(posterior.cdf(values), law.cdf(values), rtol=1e-9)
    assert_allclose(posterior.quantile([0, 1e-9, 0.5, 1]), law.ppf([0, 1e-9, 0.5, 1]), rtol=1e-9)
    assert_allclose(bj.p_value(data, values), 2 * np.minimum(law.cdf(values), law.sf(values)), 1e-9)
    exact = models.model("ExponentialRatio", events1=9, time1=359, events2=21, time2=182)
    losses = [float(exact.loss(inference.mp.mpf(value), 2)) for value in values]
    assert_allclose(bj.intrinsic_loss(data, values, 2), losses, rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: d(0, 5, 3, 2, null=1), "events1 must count a failure"),
        (lambda: d(3e9, 5, 3, 2, null=1), r"events1 must .* at most 2e\+09"),
        (lambda: d(3, 5, 3, 2, null=bj.Interval(1, 2)), "null must be a point"),
        (lambda: bj.brc(ratio(3, 5, 3, 2), 1, threshold=0), "threshold must"),
        (lambda: bj.brc(ratio(3, [5, 6, 7], 3, 2), 1, threshold=[1, 2]), "threshold has shape"),
        (lambda: bj.sensitivity(bj.Binomial(successes=0, trials=3), 0), "null must lie inside"),
        (lambda: bj.ExponentialRatio.from_samples([1, np.nan], [2]), "x1 must .* index 1"),
        (lambda: bj.ExponentialRatio.from_samples([1], [2], event1=[1, 0]), "lengths must match"),
        (lambda: bj.ExponentialRate.from_samples([3, 3], shifted=True), "constant"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
