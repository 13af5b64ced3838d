"""Several exponential groups, against mpmath and SciPy."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj

EVENTS = np.array([[4, 11, 15], [0, 0, 1], [1, 0, 2], [3e6, 3.004e6, 1e3], [1, 1, 1], [500, 0, 2]])
TIME = np.array([[9, 8, 5], [1, 2, 3], [1e-9, 1, 1e9], [3, 3, 1e-3], [1, 1e6, 1e12], [1, 90, 2]])


def exact_log_bf10(events, time):
    with mpmath.workdps(25):
        groups = [(mpmath.mpf(n), mpmath.mpf(t)) for n, t in zip(events, time, strict=True)]
        total = sum(n for n, _ in groups)

        def log_f(u):
            return sum(n * u - (n + 1) * mpmath.log1p(mpmath.exp(u) * t) for n, t in groups)

        cuts = np.arange(-70, 70, 2)
        height = max(map(log_f, cuts))
        live = [u for u in cuts if max(log_f(u - 2), log_f(u), log_f(u + 2)) > height - 30]
        area = mpmath.quad(lambda u: mpmath.exp(log_f(u) - height), live, method="gauss-legendre")
        constant = total * mpmath.log(sum(t for _, t in groups)) - mpmath.loggamma(total)
        factorials = sum(mpmath.loggamma(n + 1) for n, _ in groups)
        return float(constant + factorials + height + mpmath.log(area))


def test_the_overall_tests():
    data = bj.ExponentialGroups(events=EVENTS, time=TIME)
    exact = list(map(exact_log_bf10, EVENTS, TIME))
    assert_allclose(bj.bayes_factor(data).log_bf10, exact, 1e-8, 1e-8)
    expected = EVENTS.sum(1, keepdims=True) * TIME / TIME.sum(1, keepdims=True)
    ratios = 2 * (stats.poisson.logpmf(EVENTS, EVENTS) - stats.poisson.logpmf(EVENTS, expected))
    assert_allclose(bj.p_value(data), stats.chi2.sf(ratios.sum(1), 2), 1e-7)


def test_no_failures_are_no_evidence():
    data = bj.ExponentialGroups(events=[0, 0, 0], time=[1, 5, 9])
    assert_allclose([bj.bayes_factor(data).bf10, bj.p_value(data)], 1)


def test_samples_and_files_give_the_groups_and_their_pairs():
    table = {
        "hours": [3, 5, 8, 20, 9, 4, 30],
        "supplier": list("aabbbcc"),
        "failed": [1, 1, 1, 0, 1, 1, 1],
    }
    samples = bj.ExponentialGroups.from_samples([3, 5], [8, 20, 9], [4, 30], event2=[1, 0, 1])
    for data in (samples, bj.read(bj.ExponentialGroups, table, event="failed").data):
        assert data.pair_indices() == [(0, 1), (0, 2), (1, 2)]
        assert data.pairs().fixed_time
        assert_allclose([data.pairs().time1, data.pairs().time2], [[8, 8, 37], [37, 34, 34]])
        assert_allclose(data.mean_lives().events, [2, 2, 2])


@pytest.mark.parametrize(
    ("events", "time", "message"), [([3], [4], "two groups"), ([3, 4], [1, 2, 3], "2 groups too")]
)
def test_the_groups_must_match(events, time, message):
    with pytest.raises(ValueError, match=message):
        bj.ExponentialGroups(events=events, time=time)


def test_each_data_set_has_a_flag_of_its_own():
    fields = {"events": EVENTS[:2], "time": TIME[:2]}
    data = bj.ExponentialGroups(**fields, fixed_time=[True, False])
    assert data.pairs().fixed_time.tolist() == [[1], [0]]
    with pytest.raises(ValueError, match=r"fixed_time has shape \(3,\)"):
        bj.ExponentialGroups(**fields, fixed_time=[True, False, True])
