"""Exact power, calibration and sample sizes, against SciPy."""

import functools

import jax
import numpy as np
import pytest
from scipy import integrate, optimize, stats

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("design")

RATIO = bj.ExponentialRatio
BRC = bj.BRCRule(null=1)


def criterion(log_ratio, n):
    """Kang, Kim and Lee's d for equal counts: the posterior mean of 2n·log cosh(y/2)."""

    def integrand(x):
        density = stats.beta.pdf(1 / (1 + np.exp(-x)), n, n) / (2 + 2 * np.cosh(x))
        return density * 2 * n * np.log(np.cosh((x + log_ratio) / 2))

    reach = 40 / n**0.5
    return integrate.fixed_quad(integrand, -reach / 2, reach / 2, n=300)[0]


@functools.cache
def critical(n, threshold):
    return optimize.brentq(lambda x: criterion(x, n) - threshold, 0, 5, xtol=1e-13)


def f_power(truth, n, threshold=5):
    law, ratio = stats.f(2 * n, 2 * n, scale=truth), np.exp(critical(n, threshold))
    return law.sf(ratio) + law.cdf(1 / ratio)


def z_power(truth, n, threshold):
    """With sigma = 1, d is (1 + z²)/2."""
    z, shift = np.sqrt(2 * threshold - 1), truth * np.sqrt(n)
    return stats.norm.sf(z - shift) + stats.norm.cdf(-z - shift)


def binomial_power(truth, n, threshold=10):
    """Against a uniform prior, every count has chance 1/(n + 1)."""
    counts = np.arange(n + 1)
    fires = 1 / (n + 1) / stats.binom.pmf(counts, n, 0.5) > threshold
    return stats.binom.pmf(counts[fires], n, truth).sum()


def test_power_broadcasts_with_thresholds_last():
    truths, sizes, thresholds = [1, 0.4, 3], [5, 10, 60], [2.5, 5, 9]
    found = bj.power(RATIO, bj.BRCRule(1, thresholds), truth=np.c_[truths], n=sizes)
    expected = [[[f_power(t, n, d) for d in thresholds] for n in sizes] for t in truths]
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_a_threshold_below_every_d_always_fires():
    assert bj.power(RATIO, bj.BRCRule(1, 0.1), truth=1, n=10) == 1


def test_sample_size_is_the_least():
    found = bj.sample_size(RATIO, BRC, truth=[2, 0.25], power=[0.8, 0.95])
    for truth, target, n, reached in zip([2, 0.25], [0.8, 0.95], found.n, found.power, strict=True):
        assert f_power(truth, n - 1) < target <= reached == pytest.approx(f_power(truth, n))


def test_allocation_rounds_up():
    found = bj.sample_size(RATIO, BRC, truth=2, allocation=1.5)
    assert found.n2 == np.ceil(1.5 * found.n)
    fewer = bj.power(RATIO, BRC, truth=2, n=found.n - 1, n2=np.ceil(1.5 * (found.n - 1)))
    assert fewer < 0.8 <= found.power


def test_calibrate_gives_d_at_the_f_quantile():
    found = bj.calibrate(RATIO, BRC, n=10, alpha=0.01)
    assert found == pytest.approx(criterion(np.log(stats.f.isf(0.005, 20, 20)), 10), rel=1e-7)


def test_derivatives_in_truth_n_and_threshold():
    def chance(at):
        return bj.power(bj.NormalMean, bj.BRCRule(0.0, at[2]), truth=at[0], n=at[1], sigma=1.0)

    at, steps = np.array([0.4, 30.0, 4.0]), 1e-5 * np.eye(3)
    with jax.enable_x64(True):
        value, gradient = jax.jit(jax.value_and_grad(chance))(at)
    assert float(value) == pytest.approx(z_power(*at), rel=1e-8)
    expected = [(z_power(*at + step) - z_power(*at - step)) / 2e-5 for step in steps]
    np.testing.assert_allclose(gradient, expected, rtol=1e-6)


def test_derivative_in_the_truth_for_counts():
    rule = bj.BayesFactorRule(0.5)
    with jax.enable_x64(True):
        slope = jax.jit(jax.grad(lambda p: bj.power(bj.Binomial, rule, truth=p, n=40)))(0.7)
    expected = (binomial_power(0.70001, 40) - binomial_power(0.69999, 40)) / 2e-5
    assert float(slope) == pytest.approx(expected, rel=1e-6)


def test_bayes_factors_for_each_side():
    # BF01 is √(n + 1)·exp(−z²·n/(2n + 2)) under the default prior.
    n, design = 48, {"truth": 0.2, "n": 48, "sigma": 1}
    for favour, bf01 in (("alternative", 1 / 3), ("null", 3)):
        z_squared = 2 * (n + 1) / n * np.log(7 / bf01)
        outside = z_power(0.2, n, (1 + z_squared) / 2)
        found = bj.power(bj.NormalMean, bj.BayesFactorRule(0, 3, favour=favour), **design)
        assert found == pytest.approx(outside if favour == "alternative" else 1 - outside, rel=1e-7)


def test_design_priors_average_the_power():
    law = stats.lognorm(0.3, scale=2)
    found = bj.power(RATIO, BRC, truth=bj.priors.LogNormal(np.log(2), 0.3), n=[10, 60])
    expected = [law.expect(functools.partial(f_power, n=n)) for n in (10, 60)]
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    found = bj.power(RATIO, BRC, truth=bj.priors.Discrete([1, 3], [1, 3]), n=10)
    assert found == pytest.approx((f_power(1, 10) + 3 * f_power(3, 10)) / 4)
    found = bj.power(bj.Binomial, bj.BayesFactorRule(0.5), truth=bj.priors.Beta(7, 3), n=40)
    assert found == pytest.approx(stats.beta(7, 3).expect(lambda p: binomial_power(p, 40)))


def test_power_for_counts_is_the_sum_over_outcomes():
    found = bj.power(bj.Binomial, bj.BayesFactorRule(0.5), truth=np.c_[[0.5, 0.8, 1]], n=[12, 90])
    expected = [[binomial_power(truth, n) for n in (12, 90)] for truth in (0.5, 0.8, 1)]
    np.testing.assert_allclose(found, expected, rtol=1e-8)


def test_with_counts_the_size_starts_a_steady_run():
    n = int(bj.sample_size(bj.Binomial, bj.BayesFactorRule(0.5), truth=0.7).n)
    assert binomial_power(0.7, n - 1) < 0.8
    assert min(binomial_power(0.7, size) for size in range(n, n + 20)) >= 0.8


def test_with_counts_calibration_is_the_most_lenient_within_alpha():
    threshold = bj.calibrate(bj.Binomial, bj.BayesFactorRule(0.5), n=40, alpha=0.05)
    assert binomial_power(0.5, 40, threshold) <= 0.05 < binomial_power(0.5, 40, 0.999 * threshold)


def test_calibration_lets_every_outcome_fire_if_few_have_a_statistic():
    def rarely_defined(data):
        return (data.successes - 4) ** 0.5

    # The least statistic is 0, at 4 successes, and 4 or more have chance 0.0067.
    design = {"truth": 0.2, "n": 5}
    threshold = bj.calibrate(bj.Binomial, rarely_defined, alpha=0.05, **design)
    assert -1e-9 < threshold < 0
    fired = bj.power(bj.Binomial, rarely_defined, threshold=threshold, **design)
    assert fired == pytest.approx(stats.binom.sf(3, 5, 0.2))


def null_power(truth, n, threshold):
    """The chance that BF01, which is √(n + 1)·exp(−z²·n/(2n + 2)), exceeds the threshold."""
    z_squared = np.maximum(2 * (n + 1) / n * np.log(np.sqrt(n + 1) / threshold), 0)
    return 1 - z_power(truth, n, (1 + z_squared) / 2)


@pytest.mark.parametrize(("truth", "threshold"), [(0.05, 10), (0.2, 3), (0.6, 1.2), (0.01, 30)])
def test_sample_size_where_power_rises_and_falls(truth, threshold):
    sizes, rule = np.arange(1, 20000), bj.BayesFactorRule(0, threshold, favour="null")
    curve = null_power(truth, sizes, threshold)
    targets = np.array([0.3 * curve.max(), min(0.54, 0.99 * curve.max()), curve.max() - 1e-6])
    found = bj.sample_size(bj.NormalMean, rule, truth=truth, power=targets, sigma=1)
    np.testing.assert_array_equal(found.n, sizes[np.argmax(curve >= targets[:, None], axis=1)])
    with pytest.raises(ValueError, match="cannot be reached"):
        bj.sample_size(bj.NormalMean, rule, truth=truth, power=curve.max() + 1e-4, sigma=1)


def test_sample_size_where_power_falls_and_rises():
    # At BF10 > 1, a small effect is found by luck at first, then seldom, and at last surely.
    sizes, targets = np.arange(1, 20000), np.array([0.2, 0.5])
    curve = 1 - null_power(0.05, sizes, 1)
    assert curve[0] > 0.2 > curve[23]
    found = bj.sample_size(
        bj.NormalMean, bj.BayesFactorRule(0, 1), truth=0.05, power=targets, sigma=1
    )
    np.testing.assert_array_equal(found.n, sizes[np.argmax(curve >= targets[:, None], axis=1)])


def test_with_counts_a_steady_run_is_found_on_a_hump():
    def chance(n):
        counts = np.arange(n + 1)
        fires = (n + 1) * stats.binom.pmf(counts, n, 0.5) > 5
        return stats.binom.pmf(counts[fires], n, 0.54).sum()

    curve = np.array([chance(n) for n in range(1, 400)])
    steady = np.lib.stride_tricks.sliding_window_view(curve, 20).min(axis=1)
    rule, target = bj.BayesFactorRule(0.5, 5, favour="null"), steady.max() - 1e-3
    found = bj.sample_size(bj.Binomial, rule, truth=0.54, power=target)
    assert found.n == 1 + np.argmax(steady >= target)


@pytest.mark.parametrize("truth", [1, bj.priors.Discrete([1, 3], [1, 1])])
def test_unreachable_targets(truth):
    with pytest.raises(ValueError, match="cannot be reached"):
        bj.sample_size(RATIO, BRC, truth=truth)


@pytest.mark.parametrize(
    ("model", "rule", "changes", "message"),
    [
        (RATIO, BRC, {"truth": -1}, "truth must be"),
        (RATIO, BRC, {"n": 0}, "n must be"),
        (RATIO, BRC, {"sigma": 1}, "sigma is not a setting"),
        (RATIO, "brc", {}, "rule must be"),
        (RATIO, bj.BRCRule(-1), {}, "null must be"),
        (RATIO, lambda data: data.time1 > 1, {}, "use simulate"),
        ("ratio", BRC, {}, "model must be a class"),
        (bj.NormalMean, BRC, {}, "sigma .* is needed"),
        (bj.TwoProportions, BRC, {"baseline": 0.5}, "TwoProportions has none"),
    ],
)
def test_bad_input(model, rule, changes, message):
    with pytest.raises(ValueError, match=message):
        bj.power(model, rule, **{"truth": 2, "n": 10} | changes)
