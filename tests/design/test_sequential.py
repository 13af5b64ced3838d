"""Sequential designs, and the running evidence in real data."""

import numpy as np
import pytest
from scipy import special, stats

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("sequential")

COIN = bj.BayesFactorRule(null=0.5, threshold=3)
ONE_SIDED = bj.BayesFactorRule(null=0, threshold=10, alternative="greater")
# Schönbrodt and Stefan's BFDA manual reports on this many runs.
BFDA_RUNS = 1000


def coin_log_bf10(successes, n):
    return special.betaln(successes + 1, n - successes + 1) + n * np.log(2)


def coin_endings(truth, looks):
    """The chance of stopping for each side at each look, by convolution."""
    running, endings = np.ones(1), []
    for n, step in zip(looks, np.diff(looks, prepend=0), strict=True):
        running = np.convolve(running, stats.binom.pmf(np.arange(step + 1), step, truth))
        score = coin_log_bf10(np.arange(n + 1), n)
        endings.append([running[score > np.log(3)].sum(), running[score < -np.log(3)].sum()])
        running[np.abs(score) > np.log(3)] = 0
    return np.transpose(endings)


def mean_n_error(result, runs):
    return np.sqrt(result.sample_sizes @ (result.looks - result.mean_n) ** 2 / runs)


def test_every_ending_has_its_exact_chance():
    truths, looks, draws = [0.5, 0.7], [6, 15, 30, 50], 200_001
    result = bj.sequential(bj.Binomial, COIN, truth=truths, looks=looks, draws=draws, seed=0)
    exact = np.array([coin_endings(truth, looks) for truth in truths])
    found = np.stack([result.stopped_for_alternative, result.stopped_for_null], 1) / draws
    np.testing.assert_array_less(np.abs(found - exact), 5 * np.sqrt(exact / draws) + 1e-12)
    np.testing.assert_allclose(result.undecided, 1 - exact.sum((1, 2)), atol=0.005)
    np.testing.assert_allclose(result.sample_sizes.sum(-1), 1)
    with pytest.raises(ValueError, match=r"probability must be .* at most 1, but is 90"):
        result.n_quantile(90)


def test_a_lower_bound_of_zero_never_stops_for_the_null():
    design = {"truth": 0.5, "looks": [6, 15, 30, 50], "draws": 1000, "seed": 0}
    assert bj.sequential(bj.Binomial, COIN, lower=0, **design).null == 0


def test_looks_accumulate_as_raw_data_do():
    looks, draws = np.array([3, 4, 9, 20]), 200_000
    rule = bj.FunctionRule(lambda data: data.t, threshold=2)
    design = {"truth": 0.3, "looks": looks, "lower": -1, "allocation": 2}
    result = bj.sequential(bj.TwoSampleT, rule, **design, draws=draws, seed=0)
    noise = np.random.default_rng(0).standard_normal((draws, 60))
    t = np.array(
        [stats.ttest_ind(0.3 + noise[:, :n], noise[:, 20 : 20 + 2 * n], axis=1)[0] for n in looks]
    )
    crossed = (t > 2) | (t < -1)
    first = crossed & (np.cumsum(crossed, 0) == 1)
    for found, side in ((result.stopped_for_alternative, t > 2), (result.stopped_for_null, t < -1)):
        expected = (first & side).sum(1)
        np.testing.assert_array_less(np.abs(found - expected), 5 * np.sqrt(2 * expected))


def test_bfda_two_samples():
    looks = range(20, 301, 10)
    result = bj.sequential(bj.TwoSampleT, ONE_SIDED, truth=0.5, looks=looks, draws=50_000, seed=0)
    assert result.mean_n == pytest.approx(67, abs=3 * mean_n_error(result, BFDA_RUNS))


def test_bfda_paired_under_the_null():
    looks = range(50, 301, 5)
    result = bj.sequential(bj.OneSampleT, ONE_SIDED, truth=0, looks=looks, draws=50_000, seed=0)
    found = np.array([result.alternative, result.null, result.undecided])
    errors = np.sqrt(found * (1 - found) / BFDA_RUNS)
    np.testing.assert_array_less(np.abs(found - [0.018, 0.856, 0.126]), 3 * errors)
    assert result.mean_n == pytest.approx(127, abs=3 * mean_n_error(result, BFDA_RUNS))


def test_running_evidence_and_its_first_crossing():
    tosses = np.random.default_rng(3).random(60) < 0.75
    result = bj.running_evidence(bj.Binomial, COIN, tosses)
    expected = coin_log_bf10(np.cumsum(tosses), np.arange(1, 61))
    np.testing.assert_allclose(result.score, expected, atol=1e-8)
    assert result.first_crossing == 1 + np.argmax(np.abs(expected) > np.log(3))
    assert result.favours == "alternative"
    assert bj.running_evidence(bj.Binomial, COIN, [0, 1] * 20).favours == "null"
    assert bj.running_evidence(bj.Binomial, COIN, [0, 1]).first_crossing is None


def test_running_evidence_has_gaps_where_there_is_no_statistic():
    x = [2, 2, 2, 3, 5]
    result = bj.running_evidence(bj.OneSampleT, bj.FunctionRule(lambda data: data.t, 9), x, mu=1)
    expected = [np.nan, np.nan] + [stats.ttest_1samp(x[:n], 1).statistic for n in (4, 5)]
    np.testing.assert_allclose(result.score, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"looks": [10, 5]}, "looks must increase"),
        ({"looks": []}, "looks must be a list"),
        ({"looks": [1, 5]}, "looks must be at least 2"),
        ({"lower": 20}, "lower must lie on the null's side"),
        ({"lower": -1}, "lower must be"),
        ({"allocation": 0.1}, "add to group 2 at every look"),
        ({"rule": bj.BayesFactorRule(0, [3, 10])}, "one threshold"),
        ({"rule": bj.BayesFactorRule(0, favour="null")}, "favour the alternative"),
    ],
)
def test_bad_input(changes, message):
    usual = {"rule": ONE_SIDED, "truth": 0, "looks": [5, 10], "draws": 10, "seed": 0}
    with pytest.raises(ValueError, match=message):
        bj.sequential(bj.TwoSampleT, **usual | changes)
