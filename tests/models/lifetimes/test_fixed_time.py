"""Life tests that stop at a fixed time, against SciPy's laws and quadrature."""

import pickle

import jax
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import bayesjax as bj

# events1, time1, events2, time2. Group 2 gets better from the first row to the second.
ROWS = np.array([[13, 12.6, 4, 18], [13, 12.6, 1, 19.5], [20, 1e4, 1, 3e4], [7, 41702, 0, 80640]])
MIXED = np.array([False, True, False, True])


def ratio(rows, fixed_time):
    fields = dict(zip(bj.ExponentialRatio.quantities(), rows.T, strict=True))
    return bj.ExponentialRatio(**fields, fixed_time=fixed_time)


def mean_under(law, function, kinks):
    """Over the law's quantiles, which removes the density's poles."""
    points = law.cdf(kinks)
    return integrate.quad(lambda u: function(law.ppf(u)), 0, 1, points=points, epsrel=1e-10)[0]


def binomial_loss(trials, p, q):
    def divergence(a, b):
        return special.rel_entr(a, b) + special.rel_entr(1 - a, 1 - b)

    return trials * min(divergence(p, q), divergence(q, p))


def d_at_fixed_time(row, null):
    n1, t1, n2, t2 = row
    chance = null * t1 / (null * t1 + t2)
    law = stats.beta(n1 + 0.5, n2 + 0.5)
    return mean_under(law, lambda p: binomial_loss(n1 + n2, p, chance), [chance, 1 - chance])


def d_at_fixed_failures(row, null):
    n1, t1, n2, t2 = row
    share, law = min(n1, n2) / (n1 + n2), stats.betaprime(n1, n2, scale=t2 / t1)

    def loss(eta):
        y = abs(np.log(eta / null))
        return (n1 + n2) * (np.log1p(share * np.expm1(-y)) + share * y)

    return mean_under(law, loss, [null])


def d_of_mixed(null):
    routes = [d_at_fixed_time if flag else d_at_fixed_failures for flag in MIXED]
    return np.array([d(row, null) for d, row in zip(routes, ROWS, strict=True)])


def d_of_count(count, expected):
    def loss(mean):
        return min(special.kl_div(mean, expected), special.kl_div(expected, mean))

    return mean_under(stats.gamma(count + 0.5), loss, [expected])


def test_d_rises_as_group_2_gets_better():
    found = bj.brc(ratio(ROWS, True), 1).statistic
    np.testing.assert_allclose(found, [d_at_fixed_time(row, 1) for row in ROWS], rtol=1e-8)
    assert found[0] < 5 < found[1]


def test_each_row_has_its_own_design():
    data = ratio(ROWS, MIXED)
    found, (below, at, above) = bj.sensitivity(data, 2.5), map(d_of_mixed, (2.499, 2.5, 2.501))
    np.testing.assert_allclose(found.statistic, at, rtol=1e-8)
    np.testing.assert_allclose(found.gradient, (above - below) / 0.002, rtol=1e-5)
    n1, t1, n2, t2 = ROWS.T
    by_counts = stats.binom.sf(n1 - 1, n1 + n2, t1 / (t1 + t2))
    by_times = stats.beta.cdf(t1 / (t1 + t2), n1, n2)
    expected = np.where(MIXED, by_counts, by_times)
    np.testing.assert_allclose(bj.p_value(data, 1, "greater"), expected, rtol=1e-8)
    loss = binomial_loss(14, 3 * 12.6 / (3 * 12.6 + 19.5), 12.6 / 32.1)
    assert bj.intrinsic_loss(data, 3, 1)[1] == pytest.approx(loss)


def test_a_traced_flag_has_derivatives_with_no_failures_at_all():
    def total(time1, flags):
        counts = np.array([0.0, 4.0, 0.0, 4.0])
        data = bj.ExponentialRatio(
            events1=counts, time1=time1, events2=counts / 2, time2=3, fixed_time=flags
        )
        return bj.brc(data, 1).statistic

    with jax.enable_x64(True):
        flags = np.array([1.0, 0.0, 0.0, 0.5])
        found, slopes = map(
            np.asarray, jax.jit(lambda f: jax.jvp(lambda t: total(t, f), (2.0,), (1.0,)))(flags)
        )
    below, at, above = (d_at_fixed_failures((4, t, 2, 3), 1) for t in (1.999, 2, 2.001))
    np.testing.assert_allclose(found, [0, at, np.nan, np.nan], rtol=1e-8)
    np.testing.assert_allclose(slopes[:2], [0, (above - below) / 0.002], rtol=1e-5)


@pytest.mark.parametrize(("model", "power"), [(bj.ExponentialRate, 1), (bj.ExponentialMean, -1)])
def test_one_group_is_a_poisson_count(model, power):
    counts = np.array([0, 3])
    data = model(events=counts, time=5000, fixed_time=True)
    expected = [d_of_count(count, 5) for count in counts]
    np.testing.assert_allclose(bj.brc(data, 1e-3**power).statistic, expected, rtol=1e-8)
    fewer = bj.p_value(data, 1e-3**power, "less" if power > 0 else "greater")
    np.testing.assert_allclose(fewer, stats.poisson.cdf(counts, 5), rtol=1e-8)


def test_a_mean_life_with_no_failures_has_an_estimate_at_a_fixed_time_only():
    found = bj.estimate(bj.ExponentialMean(events=0, time=5000, fixed_time=[True, False]))
    best = optimize.minimize_scalar(lambda x: d_of_count(0, x), bracket=(0.2, 0.3, 0.5), tol=1e-5)
    assert found.classical.tolist() == [False, True]
    assert found.value[0] == pytest.approx(5000 / best.x, rel=1e-4)
    bounds = 5000 / stats.gamma.ppf(0.95, [0.5, 1])
    np.testing.assert_allclose([found.lower, found.upper], [bounds, [np.inf] * 2], rtol=1e-7)


def test_the_compatible_range_ends_where_d_is_5():
    found = bj.compatible(ratio(ROWS, True))
    ends = [(0, found.lower[0]), (0, found.upper[0]), (3, found.lower[3])]
    np.testing.assert_allclose([d_at_fixed_time(ROWS[i], end) for i, end in ends], 5, rtol=1e-7)
    assert found.upper[3] == np.inf


def test_bayes_factors_do_not_depend_on_the_design():
    n1, t1, n2, t2 = ROWS[:3].T

    def log_b(b):
        powers = (n1 + n2) * np.log(t1 + t2) - n1 * np.log(t1) - n2 * np.log(t2)
        return special.betaln(b * n1, b * n2) + b * powers

    found = bj.bayes_factor(ratio(ROWS[:3], True), 1, method="fractional").log_bf10
    np.testing.assert_allclose(found, log_b(1) - log_b(2 / (n1 + n2)), rtol=1e-8)
    for method in ("fractional", "schwarz"):
        with pytest.raises(ValueError, match="events2 must count a failure"):
            bj.bayes_factor(ratio(ROWS, True), 1, method=method)


def test_raw_data_show_their_design():
    times = [[3, 8, 14, 20], [3, 8, 14, 14], [3, 8, 14, 30], [3, 8, 14, 14], [9, 9, 9, 9]]
    failed = [[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 1, 0], [1, 0, 1, 0], [0, 0, 0, 0]]
    expected = [False, False, True, True, True]
    assert bj.ExponentialMean.from_samples(times, event=failed).fixed_time.tolist() == expected
    both = bj.ExponentialRatio.from_samples([5, 7], times, event2=failed)
    assert both.fixed_time.tolist() == expected
    traced = jax.jit(jax.vmap(lambda x, e: bj.ExponentialRate.from_samples(x, event=e)))
    assert traced(np.array(times), np.array(failed)).fixed_time.tolist() == expected
    assert bj.ExponentialRate.from_samples(times[0], fixed_time=True).fixed_time


def test_a_shared_flag_is_no_leaf_and_a_bad_one_is_refused():
    for flag in (False, True):
        data = pickle.loads(pickle.dumps(ratio(ROWS, [flag] * 4)))
        assert (len(jax.tree.leaves(data)), data.fixed_time) == (4, flag)
    assert ratio(ROWS[0], [False] * 3).shape == (3,)
    with pytest.raises(ValueError, match="fixed_time must be true or false, but is 2 at index 1"):
        ratio(ROWS, [0, 2, 1, 0])
    with pytest.raises(ValueError, match=r"fixed_time has shape \(3,\)"):
        ratio(ROWS, [0, 1, 1])


def test_each_look_has_its_own_design():
    times, failed = [3, 8, 8, 2, 20], [1, 1, 0, 0, 1]
    rule = bj.PValueRule(1, alternative="less")
    found = bj.running_evidence(bj.ExponentialRate, rule, times, event=failed)
    by_times, by_counts = (
        stats.gamma.sf([3, 11, 19], [1, 2, 2]),
        stats.poisson.cdf([2, 3], [21, 41]),
    )
    np.testing.assert_allclose(found.score, -np.log([*by_times, *by_counts]), rtol=1e-8)


def test_power_rises_with_the_ratio_when_the_test_stops_at_a_mean_life():
    design = {
        "n": 20,
        "generator": bj.Lifetimes(censor_time=1),
        "draws": 20_000,
        "seed": 0,
    }
    found = bj.simulate(bj.ExponentialRatio, bj.BRCRule(1, 5), truth=[1, 2, 5, 10, 50], **design)
    # From an independent simulation, to the digits shown.
    expected, rounding = [0.0026, 0.06, 0.46, 0.75, 0.95], [5e-5, *[5e-3] * 4]
    assert (abs(found.rate - expected) < 4 * found.stderr + rounding).all()
    assert not found.undefined.any()
