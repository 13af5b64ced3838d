"""Each sampler against SciPy's distribution, in the body and in the tails."""

import jax
import numpy as np
import pytest
from scipy import stats

import bayesjax as bj
from bayesjax._numerics.samplers import GammaQuantile, normals, uniforms

pytestmark = pytest.mark.xdist_group("samplers")

DRAWS = 2**20
TAILS = np.array([1e-5, 1e-4, 1e-3, 1e-2])
LEVELS = np.concatenate([TAILS, np.linspace(0.05, 0.95, 19), 1 - TAILS[::-1]])


def assert_follows(values, law):
    """The count below each of the law's quantiles is no stranger than one in a million."""
    cuts = law.ppf(LEVELS)
    below = np.searchsorted(np.sort(values, axis=None), cuts, side="right")
    counts = stats.binom(np.size(values), law.cdf(cuts))
    assert np.minimum(counts.cdf(below), counts.sf(below - 1)).min() > 1e-6


def drawn(model, **design):
    return bj.draw(model, **{"draws": DRAWS, "seed": 1} | design)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_uniforms_and_normals(dtype):
    with jax.enable_x64(dtype is np.float64):
        both = jax.jit(lambda key: (uniforms(key, (DRAWS,), dtype), normals(key, 4 * DRAWS, dtype)))
        flat, bell = map(np.asarray, both(jax.random.key(0)))
    assert flat.dtype == bell.dtype == dtype
    assert 0 < flat.min() < flat.max() < 1
    assert_follows(flat, stats.uniform())
    assert_follows(bell, stats.norm())
    assert_follows(bell.reshape(2, -1).astype(float).sum(0), stats.norm(scale=2**0.5))


@pytest.mark.parametrize("shape", [0.5, 1, 7.5, 300, 1e6])
def test_gamma_quantiles_beyond_where_draws_reach(shape):
    scores = np.linspace(-8, 8, 33) if shape < 1e5 else np.linspace(-4, 4, 33)
    with jax.enable_x64(True):
        found = np.asarray(jax.jit(GammaQuantile.__call__)(GammaQuantile.fit(shape), scores))
    law = stats.gamma(shape)
    tails = np.where(scores < 0, law.cdf(found), law.sf(found))
    np.testing.assert_allclose(tails, stats.norm.sf(np.abs(scores)), rtol=1e-6)


def test_lifetime_totals():
    data = drawn(bj.ExponentialRatio, truth=3, n=[1, 40], n2=7)
    assert data.shape == (2, DRAWS)
    for n, first, second in zip([1, 40], data.time1, data.time2, strict=True):
        assert_follows(first, stats.gamma(n))
        assert_follows((second / 7) / (first / n), stats.f(14, 2 * n, scale=3))


@pytest.mark.parametrize(
    ("model", "design", "field", "law"),
    [
        (bj.ExponentialRate, {"truth": 4, "n": 3}, "time", stats.gamma(3, scale=1 / 4)),
        (bj.ExponentialMean, {"truth": 4, "n": 3}, "time", stats.gamma(3, scale=4)),
        (bj.NormalMean, {"truth": -1, "n": 9, "sigma": 6}, "mean", stats.norm(-1, 2)),
        (bj.UniformBound, {"truth": 5, "n": 4}, "maximum", stats.powerlaw(4, scale=5)),
        (bj.DiscreteUniformBound, {"truth": 90, "n": 1}, "maximum", stats.randint(1, 91)),
        (bj.OneSampleT, {"truth": 0.5, "n": 4}, "t", stats.nct(3, 1)),
        (bj.TwoSampleT, {"truth": -1, "n": 3, "n2": 6}, "t", stats.nct(7, -(2**0.5))),
        (bj.Correlation, {"truth": 0, "n": 6}, "r", stats.beta(2, 2, loc=-1, scale=2)),
        (bj.Binomial, {"truth": 0.03, "n": 200}, "successes", stats.binom(200, 0.03)),
        (bj.PoissonRate, {"truth": 2.5, "n": 80}, "count", stats.poisson(200)),
    ],
)
def test_statistics(model, design, field, law):
    assert_follows(getattr(drawn(model, **design), field), law)


def test_correlation_away_from_zero():
    noise = np.random.default_rng(0).standard_normal((2, 200_000, 5))
    raw = stats.pearsonr(noise[0], 0.8 * noise[0] + 0.6 * noise[1], axis=-1).statistic
    assert stats.ks_2samp(drawn(bj.Correlation, truth=0.8, n=5).r, raw).pvalue > 1e-4


def test_two_counts():
    data = drawn(bj.PoissonRatio, truth=2, n=10, n2=30, baseline=0.4)
    assert_follows(data.count1, stats.poisson(8))
    assert_follows(data.count1 + data.count2, stats.poisson(20))
    data = drawn(bj.TwoProportions, truth=np.log(4), n=50, n2=20, baseline=0.2)
    assert_follows(data.successes1, stats.binom(50, 0.5))
    assert_follows(data.successes2, stats.binom(20, 0.2))


def test_design_priors_give_the_mixtures():
    few = {"draws": 2**18}
    data = drawn(bj.Binomial, truth=bj.priors.Beta(2, 5), n=60, **few)
    assert_follows(data.successes, stats.betabinom(60, 2, 5))
    data = drawn(bj.PoissonRate, truth=bj.priors.Gamma(3, 0.5), n=2, **few)
    assert_follows(data.count, stats.nbinom(3, 0.2))
    data = drawn(bj.NormalMean, truth=bj.priors.Normal(1, 3), n=1, sigma=4)
    assert_follows(data.mean, stats.norm(1, 5))


@pytest.mark.parametrize(
    ("options", "law"),
    [
        ({"law": "weibull", "shape": 0.5}, stats.weibull_min(0.5, scale=1.5)),
        ({"law": "gamma", "shape": 2.5}, stats.gamma(2.5, scale=3 / 2.5)),
        ({"law": "lognormal", "shape": 0.8}, stats.lognorm(0.8, scale=3 * np.exp(-0.32))),
    ],
)
def test_lifetimes_have_their_law_and_the_true_mean(options, law):
    assert law.mean() == pytest.approx(3)
    data = drawn(bj.ExponentialMean, truth=3, n=1, generator=bj.Lifetimes(**options))
    assert_follows(data.time, law)


def test_censoring():
    design = {"truth": 2, "n": 12, "draws": 2**16}
    data = drawn(bj.ExponentialRate, generator=bj.Lifetimes(censor_count=5), **design)
    assert (data.events == 5).all()
    assert_follows(data.time, stats.gamma(5, scale=1 / 2))
    both = bj.Lifetimes(censor_time=0.4, censor_rate=1)
    data = drawn(bj.ExponentialRate, generator=both, **design)
    assert_follows(data.events, stats.binom(12, 2 / 3 * stats.expon.cdf(3 * 0.4)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"law": "normal"}, "law must be one of"),
        ({"law": "weibull"}, "shape must be given"),
        ({"shape": 2}, "shape must be given for every law but the exponential"),
        ({"censor_time": -1}, "censor_time must be"),
        ({"censor_rate": 0.001}, "without mean_life"),
        ({"censor_time": 500}, "without mean_life"),
        ({"censor_count": 6}, "censor_count must be a whole number from 1 to 5"),
    ],
)
def test_bad_lifetimes(options, message):
    with pytest.raises(ValueError, match=message):
        drawn(bj.ExponentialRatio, truth=1, n=5, generator=bj.Lifetimes(**options))
