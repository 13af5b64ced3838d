"""`simulate` against exact power, and against the verbs on the data sets of `draw`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("design")

RATIO, NORMAL = bj.ExponentialRatio, bj.NormalMean
Z_RULE, Z_DESIGN = bj.BRCRule(0, [1, 2.5]), {"truth": 0.3, "n": 16, "sigma": 1, "seed": 5}
LEVELS = [0.05, 0.001]
EVERY_MODEL = {
    bj.ExponentialRatio: (bj.BRCRule(1, [2.5, 5]), {"truth": [1, 3], "n": 5, "n2": 12}),
    bj.ExponentialRate: (
        bj.BayesFactorRule(2, [1, 3], method="schwarz"),
        {"truth": [2, 5], "n": 4},
    ),
    bj.ExponentialMean: (bj.PValueRule(2, LEVELS, "less"), {"truth": [2, 1], "n": 4}),
    bj.NormalMean: (bj.BayesFactorRule(0, [3, 10]), {"truth": [0, 1], "n": 9, "sigma": 2}),
    bj.UniformBound: (bj.BRCRule(1, [1.5, 3]), {"truth": [0.8, 1.05], "n": 6}),
    bj.OneSampleT: (bj.PValueRule(0, LEVELS), {"truth": [0, 1], "n": 6}),
    bj.TwoSampleT: (bj.PValueRule(0, LEVELS), {"truth": [0, -1], "n": 5, "n2": 9}),
    bj.Correlation: (bj.PValueRule(0, LEVELS), {"truth": [0, 0.7], "n": 8}),
    bj.Binomial: (bj.BayesFactorRule(0.5, [3, 10]), {"truth": [0.5, 0.7], "n": 40}),
    bj.PoissonRate: (bj.PValueRule(2, LEVELS), {"truth": [2, 3], "n": 10}),
    bj.PoissonRatio: (bj.PValueRule(1, LEVELS), {"truth": [1, 2], "n": 10, "baseline": 2}),
    bj.TwoProportions: (bj.BayesFactorRule(0, [1, 3]), {"truth": [0, 1], "n": 9, "baseline": 0.3}),
    bj.DiscreteUniformBound: (bj.PValueRule(50, LEVELS), {"truth": [50, 30], "n": 4}),
}


def assert_near(result, exact):
    """Within five standard errors."""
    spread = np.sqrt(exact * (1 - exact) / result.draws)
    np.testing.assert_array_less(np.abs(result.rate - exact), 5 * spread + 1e-12)


def z_power(shift, threshold):
    z = np.sqrt(2 * np.asarray(threshold) - 1)
    return stats.norm.sf(z - shift) + stats.norm.cdf(-z - shift)


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_simulation_meets_exact_power(model):
    rule, design = EVERY_MODEL[model]
    result = bj.simulate(model, rule, **design, draws=10**6, seed=0)
    assert result.rate.shape == (2, 2)
    assert 0.01 < result.rate[1, 0] < 0.99
    assert_near(result, bj.power(model, rule, **design))


def test_exact_t_power_is_the_noncentral_t():
    rule, design = EVERY_MODEL[bj.OneSampleT]
    law, cuts = stats.nct(5, np.c_[design["truth"]] * 6**0.5), stats.t.isf(np.divide(LEVELS, 2), 5)
    found = bj.power(bj.OneSampleT, rule, **design)
    np.testing.assert_allclose(found, law.sf(cuts) + law.cdf(-cuts), rtol=1e-6)


@pytest.mark.parametrize("draws", [1, 16_383, 16_385, 100_003])
def test_it_judges_exactly_the_data_sets_of_draw(draws):
    result = bj.simulate(NORMAL, Z_RULE, **Z_DESIGN, draws=draws)
    d = (1 + 16 * bj.draw(NORMAL, **Z_DESIGN, draws=draws).mean ** 2) / 2
    assert result.draws == len(d) == draws
    assert result.count.tolist() == [np.sum(d > 1), np.sum(d > 2.5)]


def test_the_interval_is_clopper_and_pearsons():
    result = bj.simulate(NORMAL, Z_RULE, **Z_DESIGN, draws=50)
    expected = stats.binomtest(int(result.count[1]), 50).proportion_ci(0.9)
    np.testing.assert_allclose(np.array(result.interval(0.9))[:, 1], expected)
    assert "d > 2.5: rate" in str(result)


def test_seeds_differ_in_either_word():
    seeds = (0, 1, 2**32, 2**62 + 1, 2**62 + 2)
    firsts = {bj.draw(NORMAL, **Z_DESIGN | {"seed": seed}, draws=1).mean[0] for seed in seeds}
    assert len(firsts) == len(seeds)


def test_a_new_grid_compiles_nothing_for_its_cells(compilations):
    rule = EVERY_MODEL[RATIO][0]
    bj.simulate(RATIO, rule, truth=np.c_[[1, 2]], n=[2, 50], draws=1000, seed=0)
    grid = {"truth": np.c_[[0.5, 1, 3]], "n": [2, 7, 20, 50]}
    with compilations() as compiled:
        result = bj.simulate(RATIO, rule, **grid, draws=50_000, seed=1)
    assert len(compiled) <= 1
    assert_near(result, bj.power(RATIO, rule, **grid))


def test_a_design_prior_as_the_truth():
    result = bj.simulate(
        NORMAL, Z_RULE, **Z_DESIGN | {"truth": bj.priors.Normal(0, 0.5)}, draws=1e6
    )
    assert_near(result, 2 * stats.norm.sf(np.sqrt([1, 4]) / np.sqrt(1 + 16 * 0.25)))


def test_float32():
    result = bj.simulate(NORMAL, Z_RULE, **Z_DESIGN, draws=10**6, dtype=np.float32)
    assert_near(result, z_power(1.2, [1, 2.5]))
    assert bj.draw(NORMAL, **Z_DESIGN, draws=5, dtype=jnp.float32).mean.dtype == np.float32


def test_several_rules_share_draws_and_keep_histograms():
    def positive(data):
        return data.mean > 0

    result = bj.simulate(NORMAL, [Z_RULE, positive], **Z_DESIGN, draws=10**5, histogram=True)
    mean = bj.draw(NORMAL, **Z_DESIGN, draws=10**5).mean
    d = (1 + 16 * mean**2) / 2
    fires = np.array([d > 1, d > 2.5, mean > 0])
    assert result.labels == ("d > 1", "d > 2.5", "positive")
    np.testing.assert_array_equal(result.disagreements, (fires[:, None] != fires).sum(-1))
    levels = [0.01, 0.5, 0.999]
    np.testing.assert_allclose(result.histogram.quantile(levels)[0], np.quantile(d, levels), 4e-3)
    counts, edges = result.histogram.merged([0, 1, 2, 50])
    np.testing.assert_allclose(counts[0], np.histogram(d, edges)[0], atol=1)


def test_a_users_generator():
    def noisier(key, truth, n):
        return {"x": truth + 2 * jax.random.normal(key, (n,)), "sigma": 1.0}

    result = bj.simulate(NORMAL, Z_RULE, truth=0, n=5, generator=noisier, draws=10**5, seed=0)
    assert_near(result, 2 * stats.norm.sf(np.array([1, 2]) / 2))


def test_data_sets_with_no_statistic_are_counted_and_reported():
    design = {"truth": 1, "n": 3, "generator": bj.Lifetimes(censor_time=0.5), "draws": 20_000}
    rule = bj.BayesFactorRule(1, method="schwarz")  # which needs a failure
    with pytest.warns(RuntimeWarning, match="of 20,000 data sets had no statistic"):
        result = bj.simulate(bj.ExponentialMean, rule, **design, seed=0)
    assert stats.binomtest(int(result.undefined), 20_000, np.exp(-1.5)).pvalue > 1e-5
    assert "had no statistic" in str(result)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"draws": 0}, "draws must be a whole number"),
        ({"draws": 10.5}, "draws must be a whole number"),
        ({"draws": 1e20}, "draws must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"truth": np.nan}, "truth must be"),
        ({"truth": []}, "must not be empty"),
        ({"truth": [1, 2], "n": [3, 4, 5]}, "do not broadcast"),
        ({"dtype": np.int32}, "dtype must be float32 or float64"),
        ({"device": "abacus"}, "no such device"),
        ({"device": 0}, "device must be"),
        ({"executor": "tcp://localhost"}, "executor must be"),
        ({"generator": 3}, "generator must be a function"),
        ({"generator": bj.Lifetimes(), "n": 2.5}, "n must be a whole number"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        bj.simulate(RATIO, bj.BRCRule(1), **{"truth": 1, "n": 5, "draws": 10, "seed": 0} | changes)


def test_new_sizes_and_numbers_of_looks_compile_nothing(compilations):
    def run(n):
        design = {"truth": 2, "draws": 10 * n, "seed": n}
        rule = bj.BRCRule(null=1 + 1 / n)
        bj.simulate(bj.ExponentialRatio, rule, n=n, **design)
        bj.sequential(bj.ExponentialRatio, rule, looks=np.arange(1, n % 29), **design)
        return bj.draw(bj.ExponentialRatio, n=n, **design).shape

    run(4)
    with compilations() as later:
        assert [run(n) for n in (9, 40, 1000)] == [(90,), (400,), (10_000,)]
    assert not later
