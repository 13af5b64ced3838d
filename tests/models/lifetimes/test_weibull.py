"""The Weibull models. Samples have eight units or fewer where they can, to share kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from tests.oracles import weibull as oracle

pytestmark = pytest.mark.xdist_group("weibull")

X, EVENT = np.array([0.4, 0.9, 1.1, 1.5, 1.7, 2.0, 2.0]), np.array([1, 0, 1, 1, 1, 0, 0])
Y, FAILED = np.array([0.8, 1.9, 2.4, 2.9, 3.3]), np.array([1, 1, 1, 0, 1])


def ratio(x1=X, x2=Y, event1=EVENT, event2=FAILED):
    return bj.WeibullRatio.from_samples(x1, x2, event1=event1, event2=event2)


@pytest.mark.parametrize("event2", [FAILED, 0 * FAILED], ids=["failures", "none in group 2"])
def test_the_ratios_bayes_factor(event2):
    for null in (1, 0.01, 30):
        exact = oracle.log_bf10("ratio", [(X, EVENT), (Y, event2)], null)
        for unit in (1, 1e-200):
            found = bj.bayes_factor(ratio(unit * X, unit * Y, event2=event2), null).log_bf10
            assert_allclose(found, exact, 1e-7, 1e-7)


@pytest.mark.parametrize("kind", ["ratio", "reliability", "shape"])
def test_another_prior_with_a_point_and_an_interval_null(kind):
    # They are of the default priors' families, to share those kernels.
    positive = bj.priors.BetaPrime(3, 5, 2), stats.betaprime(3, 5, scale=2)
    beta = bj.priors.Beta(4, 2), stats.beta(4, 2)
    data, (prior, law) = {
        "ratio": (ratio(), positive),
        "reliability": (bj.WeibullReliability.from_samples(X, EVENT, age=1.2), beta),
        "shape": (bj.WeibullShape.from_samples(X, EVENT), positive),
    }[kind]
    groups = [(X, EVENT), (Y, FAILED)] if kind == "ratio" else [(X, EVENT)]
    whole, inside, outside = (
        oracle.log_mean_likelihood(kind, groups, law, pieces, 1.2)
        for pieces in ([(0, np.inf)], [(0.6, 0.9)], [(0, 0.6), (0.9, np.inf)])
    )
    (at_null,) = oracle.log_marginal(kind, groups, np.array([0.8]), 1.2)
    found = [bj.bayes_factor(data, x, prior=prior).log_bf10 for x in (0.8, bj.Interval(0.6, 0.9))]
    assert_allclose(found, [whole - at_null, outside - inside], 1e-7, 1e-7)


def test_a_batch_gets_what_its_rows_get_alone():
    """A batch takes the trapezoid rules, which must decline the rows with few failures."""
    random = np.random.default_rng(0)
    lives = random.exponential(size=(2, 32, 8)) ** np.geomspace(0.05, 4, 32)[:, None]
    lives[1] *= np.exp(random.normal(size=(32, 1)))
    events = (np.arange(8) < random.integers(2, 9, (2, 32, 1))).astype(float)
    events[:, ::2] = 1
    alone = [bj.bayes_factor(ratio(*lives[:, i], *events[:, i])).log_bf10 for i in range(32)]
    assert_allclose(bj.bayes_factor(ratio(*lives, *events)).log_bf10, alone, 1e-6, 1e-6)


def test_a_large_sample_whose_shape_moves_with_the_ratio():
    x = stats.weibull_min.ppf((np.arange(3000) + 0.5) / 3000, 2.5)
    groups = [(x, np.ones(3000)), (2 * x[::2], np.ones(1500))]
    exact = oracle.log_bf10("ratio", groups, 1, shapes=(1.3, 3), reach=1, nodes=400)
    found = bj.bayes_factor(bj.WeibullRatio.from_samples(x, 2 * x[::2])).log_bf10
    assert_allclose(found, exact, 1e-9)


@pytest.mark.parametrize(
    ("kind", "units", "failures"),
    [
        ("ratio", 5, 5),
        ("B10", 5, 5),
        ("B10", 8, 3),
        ("mean", 5, 5),
        ("reliability", 8, 3),
        ("shape", 5, 5),
    ],
)
def test_limits_cover_exactly(kind, units, failures):
    """Limits cover at every level just if the posterior's cdf at the truth is uniform."""
    draws, law = 400, stats.weibull_min(1.7, scale=3)
    lives = np.sort(law.rvs((2, draws, units), random_state=np.random.default_rng(1)))
    (x, other), event = np.minimum(lives, lives[..., [failures - 1]]), np.arange(units) < failures
    data, truth = {
        "ratio": (ratio(x, 2 * other, event, event), 2),
        "B10": (bj.WeibullLife.from_samples(x, event), law.ppf(0.1)),
        "mean": (bj.WeibullLife.from_samples(x, event, life="mean"), law.mean()),
        "reliability": (bj.WeibullReliability.from_samples(x, event, age=2), law.sf(2)),
        "shape": (bj.WeibullShape.from_samples(x, event), 1.7),
    }[kind]
    chances = bj.reference_posterior(data).cdf(truth)
    assert stats.kstest(chances, "uniform").pvalue > 0.005
    assert abs(np.mean(np.abs(chances - 0.5) < 0.45) - 0.9) < 3 * np.sqrt(0.09 / draws)


def test_an_estimate_is_the_reference_posteriors_median_and_tails():
    log_shapes = np.linspace(-12, 5, 200_001)
    density = np.exp(oracle.log_joint("shape", [(X, EVENT)], None, np.exp(log_shapes)))
    below = (np.cumsum(density) - density / 2) / density.sum()
    found = bj.estimate(bj.WeibullShape.from_samples(X, EVENT))
    exact = np.exp(np.interp([0.5, 0.025, 0.975], below, log_shapes))
    assert_allclose([found.value, found.lower, found.upper], exact, 1e-6)


def test_p_values_are_likelihood_ratio_tests():
    def one(shape, scale):
        return oracle.log_likelihood(X, EVENT, shape, scale)

    def two(shape, scale, other):
        return one(shape, scale) + oracle.log_likelihood(Y, FAILED, shape, other)

    def root(free, size, tied):
        return np.sqrt(2 * (oracle.maximum(free, size) - oracle.maximum(tied, size - 1)))

    score = root(two, 3, lambda shape, scale: two(shape, scale, 1.2 * scale))
    assert_allclose(bj.p_value(ratio(), 1.2, "greater"), stats.norm.sf(score), 1e-6)
    score = root(one, 2, lambda shape: one(shape, 1.3 / (-np.log(0.9)) ** (1 / shape)))
    life = bj.WeibullLife.from_samples(X, EVENT)
    assert_allclose(bj.p_value(life, 1.3, "less"), stats.norm.sf(score), 1e-6)
    assert life.classical_test == "likelihood-ratio test"


@pytest.mark.parametrize(
    ("model", "settings", "truth", "statistic"),
    [
        (bj.WeibullLife, {"life": "mean"}, 50, lambda data: data.x.mean()),
        (bj.WeibullReliability, {"age": 30}, 0.8, lambda data: np.mean(data.x > 30)),
        (bj.WeibullLife, {}, 50, lambda data: np.quantile(data.x, 0.1)),
        (bj.WeibullRatio, {}, 3, lambda data: data.x2.mean() / data.x1.mean()),
        (bj.WeibullShape, {}, 4, lambda data: np.pi / np.sqrt(6 * np.log(data.x).var())),
    ],
)
def test_lifetimes_are_drawn_at_the_truth(model, settings, truth, statistic):
    wearing_out = bj.Lifetimes(law="weibull", shape=2)
    data = bj.draw(model, truth=truth, n=8, generator=wearing_out, draws=4000, seed=0, **settings)
    # Each statistic's standard error is below 1%.
    assert_allclose(statistic(data), truth, 0.035)


def test_levels_of_different_sizes_are_read_as_one_batch():
    table = {
        "hours": [*X, *X[:5], 5, 5],
        "failed": [*EVENT, *EVENT[:5], 1, 1],
        "plant": ["a"] * 7 + ["b"] * 5 + ["constant"] * 2,
    }
    reading = bj.read(bj.WeibullShape, table, value="hours", event="failed", by="plant")
    exact = [oracle.log_bf10("shape", [(X[:n], EVENT[:n])], 1) for n in (7, 5)]
    assert_allclose(bj.bayes_factor(reading.data).log_bf10, exact, 1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bj.WeibullShape.from_samples([5, 5, 5]), "constant.*unbounded"),
        (lambda: bj.WeibullLife.from_samples([[1, 2, 3], [2, 5, 5]], [0, 1, 1]), "index 1"),
        (lambda: bj.WeibullRatio.from_samples([3, 3], [7, 7]), "x1 and x2 must.*unbounded"),
        (lambda: bj.WeibullShape.from_samples([1, 2, 3], [1, 0, 0]), "at least 2 failures"),
        (lambda: bj.WeibullShape.from_samples([0, 2, 3]), "above 0"),
        (lambda: bj.WeibullShape(x=[1, 2, 3], event=[1, 1]), "lengths"),
        (lambda: bj.WeibullShape(x=[1, 2, 3], event=[1, 1, 0.5]), "0 or 1"),
        (lambda: bj.WeibullShape.from_samples([2, 3, 4], entry=[0, 1, 0]), "late entry"),
        (lambda: bj.WeibullLife.from_samples(X, life="median"), "life must be a share"),
        (lambda: bj.WeibullLife.from_samples(X, life=10), "life must be"),
        (lambda: bj.p_value(ratio(event2=0 * FAILED)), "event2 must hold a failure"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_check_of_one_shape_is_the_likelihood_ratios():
    def both(shape1, shape2, scale1, scale2):
        first = oracle.log_likelihood(X, EVENT, shape1, scale1)
        return first + oracle.log_likelihood(Y**3, FAILED, shape2, scale2)

    tied = oracle.maximum(lambda shape, *scales: both(shape, shape, *scales), 3)
    corrected = 2 * (oracle.maximum(both, 4) - tied) / (1 + 1.8 * 2 / 3 - 4 / 6)
    found = bj.check_equal_shapes(X, Y**3, EVENT, FAILED)
    assert_allclose(found.p_value, stats.chi2.sf(corrected, 1), 1e-5)
    assert np.isnan(bj.check_equal_shapes(X, [1, 2]).p_value)


@pytest.mark.parametrize("sizes", [(5, 5), (4, 30), (20, 20)])
def test_the_check_of_one_shape_keeps_its_level(sizes):
    random, draws = np.random.default_rng(2), 10_000
    x1, x2 = (scale * random.weibull(3, (draws, n)) for scale, n in zip((1, 9), sizes, strict=True))
    rate = bj.check_equal_shapes(x1, x2).contradicted.mean()
    assert abs(rate - 0.05) < 4 * np.sqrt(0.05 * 0.95 / draws)
