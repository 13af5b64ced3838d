"""One-way ANOVA, regression, and the comparison of subsets."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesjax as bj
from bayesjax._analysis.checks.declared import run_checks
from tests.oracles import linear

pytestmark = pytest.mark.xdist_group("linear models")
RNG = np.random.default_rng(16)
GROUPS = [RNG.normal(mean, 1, n) for mean, n in ((0, 8), (1, 5), (0.4, 13))]
X = RNG.normal(size=(30, 3)) + RNG.normal(size=(30, 1))
Y = X @ [0.6, 0, -0.3] + RNG.normal(size=30)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def log_bf10(data, **options):
    return bj.bayes_factor(data, **options).log_bf10


def r_squared(x, y):
    residual = np.linalg.lstsq(np.column_stack([np.ones(len(y)), x]), y)[1][0]
    return 1 - residual / (len(y) * y.var())


def test_anova_has_its_definition_in_any_order_and_at_any_offset():
    data = bj.OneWayAnova.from_samples(*GROUPS)
    likelihood = linear.anova_likelihood(data.means, data.sds, data.n)
    expected = linear.log_bf10(likelihood, linear.zellner_siow(0.5))
    for order in itertools.permutations(GROUPS):
        assert_allclose(log_bf10(bj.OneWayAnova.from_samples(*order)), expected, atol=1e-9)
    assert_allclose(bj.p_value(data), stats.f_oneway(*GROUPS).pvalue, rtol=1e-9)
    median = linear.posterior_median(likelihood, linear.zellner_siow(0.5))
    assert_allclose(bj.estimate(data).value, median, rtol=1e-5)
    far = [group + 1e12 for group in GROUPS]
    near = bj.OneWayAnova.from_samples(*(group - 1e12 for group in far))
    assert_allclose(log_bf10(bj.OneWayAnova.from_samples(*far)), log_bf10(near), atol=1e-9)


def test_anova_of_two_groups_is_the_default_t_test():
    n = np.array([[2, 1], [5, 2], [40, 25], [1e6, 3e5]])
    means, sds = np.array([[0, 9], [1, 0], [0.2, 0.3], [0, 0.01]]), [1.0, 2.0]
    groups = {f"{k}{i + 1}": x.T[i] for k, x in (("mean", means), ("n", n)) for i in (0, 1)}
    t_test = bj.TwoSampleT.from_summaries(**groups, sd1=1, sd2=2)
    assert_allclose(
        log_bf10(bj.OneWayAnova(means=means, sds=sds, n=n)), log_bf10(t_test), atol=1e-8
    )


def test_pairs_are_the_t_tests_of_each_two_groups():
    data = bj.OneWayAnova.from_samples(*GROUPS)
    expected = [stats.ttest_ind(GROUPS[i], GROUPS[j]).statistic for i, j in data.pair_indices()]
    assert_allclose(data.pairs().t, expected)
    odds = data.pair_prior_odds01()
    assert_allclose((odds / (1 + odds)) ** (3 / 2), 0.5)


def test_anova_is_read_and_its_variances_are_checked():
    frame = {"y": np.concatenate(GROUPS), "arm": np.repeat(list("pqr"), list(map(len, GROUPS)))}
    reading = bj.read(bj.OneWayAnova, frame)
    assert_allclose(reading.data.means, list(map(np.mean, GROUPS)))
    (check,) = run_checks(bj.OneWayAnova, reading.rows, reading.statistics)
    assert_allclose(check.p_value, stats.bartlett(*GROUPS).pvalue)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"means": [1], "sds": [1], "n": [5]}, "at least two groups"),
        ({"means": [1, 2], "sds": [1, 1, 1], "n": 5}, "sds must list 2 groups"),
        ({"means": [1, 2], "sds": [1, 1], "n": 1}, "above the number of groups"),
        ({"means": [1, 2], "sds": [0, 3], "n": [4, 1]}, "sds must be above 0"),
    ],
)
def test_anova_refuses(fields, message):
    with pytest.raises(ValueError, match=message):
        bj.OneWayAnova(**fields)


def test_regression_from_data_frames_and_files(tmp_path):
    r2 = r_squared(X, Y)
    data = bj.Regression.from_samples(FRAME, pd.Series(Y)[::-1])
    expected = linear.log_bf10(
        linear.regression_likelihood(r2, 30, 3), linear.zellner_siow(8**-0.5)
    )
    assert_allclose(log_bf10(data), expected, atol=1e-9)
    assert_allclose(bj.p_value(data), stats.f.sf(r2 / (1 - r2) * 26 / 3, 3, 26), rtol=1e-9)
    assert_allclose(bj.Regression.from_samples(X, [Y, Y**2]).r2, [r2, r_squared(X, Y**2)])
    FRAME.assign(y=Y, site=["n"] * 27 + ["s"] * 3).to_csv(path := tmp_path / "data.csv")
    assert_allclose(bj.read(bj.Regression, path, value="y", predictors="a,b,c").data.r2, r2)
    sites = bj.read(bj.Regression, path, value="y", predictors=["a", "c"], by="site")
    assert (sites.levels, list(sites.skipped)) == (["n"], ["s"])
    assert_allclose(sites.data.r2, [r_squared(X[:27, ::2], Y[:27])])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (FRAME.assign(d=0.1), Y, "predictor 'd' must not be constant"),
        (FRAME.assign(d=FRAME.a - 3 * FRAME.c), Y, "predictors 'a', 'c' and 'd' must not be colli"),
        (FRAME.assign(d=FRAME.b / 3 + 1e11), Y, "predictors 'b' and 'd' must not be collinear"),
        (FRAME.assign(b=np.nan), Y, "predictor 'b' must be a finite"),
        (X, X[:, 1] + 2, "y must not be an exact linear function of predictor 'x2'"),
        (X, np.ones(30), "y must not be constant"),
        (X[:4], Y[:4], "at least 5 observations"),
        (X.T, Y, "a row for each observation"),
    ],
)
def test_degenerate_predictors_are_named(x, y, message):
    for call in (bj.Regression.from_samples, bj.compare_subsets)[: 1 + (x.shape[1] < 20)]:
        with pytest.raises(ValueError, match=message):
            call(x, y)


def test_a_traced_regression_has_a_gradient_and_is_nan_if_collinear():
    def evidence(x):
        return log_bf10(bj.Regression.from_samples(x, Y))

    step = np.zeros_like(X)
    step[4, 1] = 1e-4
    with jax.enable_x64():
        both = jax.jit(jax.vmap(jax.value_and_grad(evidence)))
        values, slopes = map(np.asarray, both(jnp.asarray([X, X[:, [0, 1, 0]]])))
    assert_allclose(values, [evidence(X), np.nan])
    assert_allclose(slopes[0, 4, 1], (evidence(X + step) - evidence(X - step)) / 2e-4, rtol=1e-5)


@pytest.mark.parametrize("model_prior", ["uniform", "beta-binomial"])
def test_subsets_are_their_regressions_one_by_one(model_prior):
    holds = np.array([[i >> j & 1 for j in range(3)] for i in range(8)], bool)
    likelihoods = (linear.regression_likelihood(r_squared(X[:, h], Y), 30, h.sum()) for h in holds)
    expected = np.array(
        [linear.log_bf10(each, linear.zellner_siow(8**-0.5)) for each in likelihoods]
    )
    chances = np.exp(expected) / (1 if model_prior == "uniform" else special.comb(3, holds.sum(1)))
    chances /= chances.sum()
    result = bj.compare_subsets(FRAME, Y, model_prior=model_prior)
    assert_allclose(result.log_bf10, expected, atol=1e-8)
    assert_allclose(result.posterior_probability, chances, rtol=1e-8)
    assert_allclose(result.inclusion_probability, chances @ holds, rtol=1e-8)
    assert_allclose(result.inclusion_bf10, (chances @ holds) / (chances @ ~holds), rtol=1e-8)
    assert result.best(1).predictors.item() == tuple(FRAME.columns[holds[chances.argmax()]])
    assert "The most probable of 8 models" in str(result)
    batch = bj.compare_subsets(X, [Y[::-1], Y], model_prior=model_prior)
    assert_allclose(batch.inclusion_probability[1], chances @ holds, rtol=1e-8)


def test_more_than_twenty_predictors_are_refused():
    with pytest.raises(ValueError, match=r"at most 20 predictors.*has 21"):
        bj.compare_subsets(np.zeros((50, 21)), np.zeros(50))


@pytest.mark.parametrize(
    ("model", "setting", "df"),
    [(bj.OneWayAnova, {"groups": 3}, (2, 33)), (bj.Regression, {"predictors": 2}, (2, 9))],
)
def test_simulated_power_is_that_of_the_f_test(model, setting, df):
    truth, draws = np.array([0, 0.3]), 20_000
    found = bj.simulate(model, bj.PValueRule(), truth=truth, n=12, draws=draws, seed=1, **setting)
    exact = stats.f.sf(stats.f.isf(0.05, *df) / (1 + 12 * truth), *df)
    assert (abs(np.ravel(found.rate) - exact) < 4 * np.sqrt(exact * (1 - exact) / draws)).all()
