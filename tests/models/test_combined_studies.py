"""Pools, random effects, and a posterior as the prior of the next study."""

import pickle

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesjax as bj
from bayesjax.priors import Beta, Cauchy, Density, Discrete, Mixture, Normal
from tests.oracles.studies import pooled_t_log_bf10, random_effects_marginals, random_effects_mass


def log_bf10(data, *hypotheses, **options):
    return bj.bayes_factor(data, *hypotheses, **options).log_bf10


def test_pooled_t_tests_in_any_order_even_in_conflict():
    t = np.array([[1.1, 2.5, -0.4], [-0.4, 1.1, 2.5], [300, -200, 40]])
    n = np.array([[20, 30, 45], [45, 20, 30], [1e5, 2e5, 9]])
    found = log_bf10(bj.pool(bj.OneSampleT(t=t, n=n)))
    assert_allclose(found, list(map(pooled_t_log_bf10, t, n)), 1e-8, 1e-8)
    assert_allclose(found[0], found[1], 1e-12)


def test_a_batch_of_pools_by_the_quick_rule():
    rng = np.random.default_rng(0)
    n = rng.integers(10, 200, (1024, 3))
    t = rng.normal(size=n.shape) + rng.normal(0, 0.4, (1024, 1)) * n**0.5
    found = log_bf10(bj.pool(bj.OneSampleT(t=t, n=n)))
    assert_allclose(found[:20], list(map(pooled_t_log_bf10, t[:20], n)), 1e-8, 1e-8)


def test_a_pool_of_one_study_is_that_study():
    study = bj.Binomial(successes=[7], trials=30)
    pooled = pickle.loads(pickle.dumps(bj.pool(study)))
    exact = special.betaln(8, 24) - 30 * np.log(0.5)
    assert_allclose([log_bf10(pooled, 0.5), *log_bf10(study, 0.5)], exact, 1e-9)
    assert_allclose(bj.p_value(pooled, 0.5), 2 * stats.binom.cdf(7, 30, 0.5), 1e-9)


def test_a_narrow_peak_between_conflicting_studies():
    means, n = np.array([-1000.0, 3, 2000]), np.array([1e8, 1, 3e8])
    data = bj.pool(bj.NormalMean(mean=means, n=n, sigma=1))
    mean, error = means @ n / n.sum(), n.sum() ** -0.5
    z = np.array([-3, -1e-5, 0.4])
    gentle = bj.pool(bj.NormalMean(mean=means / 1e7, n=n, sigma=1))
    assert_allclose(bj.p_value(gentle, mean / 1e7 + z * error, "less"), stats.norm.sf(z), 1e-8)
    found = bj.estimate(data, prior=Normal(mean, 100))
    assert_allclose([found.lower, found.upper], stats.norm(mean, error).interval(0.95), 1e-8)


def test_pools_with_a_cliff_or_an_edge():
    none = bj.pool(bj.Binomial(successes=np.zeros(50), trials=1000))
    assert_allclose(log_bf10(none, 1e-5), -np.log(50001) - 50000 * np.log1p(-1e-5), 1e-8)
    bounded = bj.pool(bj.UniformBound(maximum=[0.5, 0.8], n=[4, 7]))
    found = log_bf10(bounded, [0.9, 0.7], prior=bj.priors.Uniform(0, 1))
    assert_allclose(found, [np.log((0.8**-10 - 1) / 10 * 0.9**11), np.inf], 1e-9)


def test_what_cannot_be_pooled():
    with pytest.raises(ValueError, match="studies on its last axis"):
        bj.pool(bj.OneSampleT(t=1, n=9))
    with pytest.raises(ValueError, match="default priors differ"):
        bj.bayes_factor(bj.pool(bj.NormalMean(mean=[1, 2], n=9, sigma=[1, 2])), 0)
    with pytest.raises(ValueError, match="PooledOneSampleT has none"):
        bj.brc(bj.pool(bj.OneSampleT(t=[1, 2], n=9)))


def test_a_pool_is_differentiable_and_a_bad_study_spoils_its_own_row():
    def result(means):
        return log_bf10(bj.pool(bj.NormalMean(mean=means, n=4, sigma=1)), 0, prior=Normal(0, 1))

    means = np.array([[0.25, 0.75], [np.nan, 1]], np.float32)
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(result)))(means)
    assert_allclose(values, [8 / 9 - np.log(3), np.nan], 1e-6)
    assert_allclose(slopes[0], 16 / 9, 1e-6)


def test_simulated_studies():
    rule, model = bj.PValueRule(0), bj.pool(bj.NormalMean)
    found = bj.simulate(model, rule, truth=0.3, n=9, sigma=1, studies=4, draws=4000, seed=0)
    exact = stats.norm.cdf(1.8 - 1.96) + stats.norm.cdf(-1.8 - 1.96)
    assert_allclose(found.rate, exact, atol=4 * 0.5 / 4000**0.5)
    drawn = bj.draw(bj.RandomEffects, truth=1, n=25, tau=0.3, studies=3, draws=999, seed=0)
    assert stats.kstest(drawn.estimates.ravel(), stats.norm(1, 0.13**0.5).cdf).pvalue > 1e-3


def test_random_effects_and_heterogeneity():
    y = np.array([[0.1, 0.9, -0.2, 0.4], [0.3, 0.3, 0.31, 0.29], [5, -4, 30, 0.1]])
    errors = np.array([[0.1, 0.2, 0.15, 0.3], [0.01, 0.2, 0.1, 0.1], [0.5, 0.5, 0.3, 2]])
    data = bj.RandomEffects(estimates=y, stderrs=errors)
    at_zero, free, common = np.transpose(list(map(random_effects_marginals, y, errors)))
    assert_allclose(log_bf10(data), free - at_zero, 1e-8, 1e-8)
    found = bj.heterogeneity(data)
    assert_allclose(found.log_bf10, free - common, 1e-8, 1e-8)
    w = errors**-2
    q = np.sum(w * (y - np.average(y, 1, w, keepdims=True)) ** 2, 1)
    assert_allclose(found.p_value, stats.chi2.sf(q, 3), 1e-8)
    tau2 = np.maximum(q - 3, 0) / (w.sum(1) - (w * w).sum(1) / w.sum(1))
    w = 1 / (errors**2 + tau2[:, None])
    assert_allclose(bj.p_value(data), 2 * stats.norm.sf(abs((w * y).sum(1)) / w.sum(1) ** 0.5))


_FEW = np.array([[0.1, 0.9, -0.2], [3, 3.1, 2.8]]), np.array([[0.1, 0.2, 0.15], [0.01, 0.2, 0.1]])


def test_random_effects_under_an_informed_prior_near_the_studies_and_far_from_them():
    found = log_bf10(bj.RandomEffects(estimates=_FEW[0], stderrs=_FEW[1]), prior=Normal(0.3, 0.2))
    exact = [random_effects_mass(*x, stats.norm(0.3, 0.2)) for x in zip(*_FEW, strict=True)]
    assert_allclose(found, np.log(exact), 1e-8, 1e-8)


def test_a_precise_study_among_few_makes_a_second_peak():
    y, errors = np.array([4.08, -2.6, -1.92]), np.array([1.68, 0.153, 0.218])
    data, prior = bj.RandomEffects(estimates=y, stderrs=errors), stats.cauchy(1.56, 0.106)
    exact = random_effects_mass(y, errors, prior, 0.0) / prior.cdf(0)
    assert_allclose(log_bf10(data, 0, "less", prior=Cauchy(1.56, 0.106)), np.log(exact), 1e-8)


def test_the_estimate_of_few_studies_whose_likelihood_has_heavy_tails():
    found = bj.estimate(bj.RandomEffects(estimates=_FEW[0][0], stderrs=_FEW[1][0]))
    ends = found.lower, found.value, found.upper, np.inf
    prior = stats.cauchy(0, 0.5**0.5)
    *masses, whole = (random_effects_mass(_FEW[0][0], _FEW[1][0], prior, end) for end in ends)
    assert_allclose(np.divide(masses, whole), [0.025, 0.5, 0.975], 1e-8)


_ATOMS = Discrete([0.2, 0.5, 0.7], [1, 2, 1])


def _atoms(k, n):
    return special.logsumexp(stats.binom.logpmf(k, n, [0.2, 0.5, 0.7]), b=[0.25, 0.5, 0.25])


def _beta(k, n):
    return stats.betabinom.logpmf(k, n, 2, 1)


@pytest.mark.parametrize(
    ("prior", "log_marginal"),
    [
        (Beta(2, 1), _beta),
        (Density(jax.numpy.log, 0, 1), _beta),
        (Mixture([_ATOMS, Beta(2, 1)], [1, 1]), lambda *x: np.logaddexp(_atoms(*x), _beta(*x))),
    ],
    ids=["family", "density", "mixture"],
)
def test_two_batches_in_turn_give_what_they_give_pooled(prior, log_marginal):
    # The second row's batches conflict, so far that a normalised weight would underflow.
    first, second = np.array([[9, 20], [4900, 5000]]), np.array([[14, 25], [100, 5000]])
    old, new = (bj.Binomial(successes=x[:, 0], trials=x[:, 1]) for x in (first, second))

    def pooled(k, n):
        return log_marginal(k, n) - stats.binom.logpmf(k, n, 0.4)

    expected = [pooled(*(a + b)) - pooled(*a) for a, b in zip(first, second, strict=True)]
    assert_allclose(log_bf10(new, 0.4, prior=bj.posterior(old, prior)), expected, 1e-8, 1e-8)


def test_a_reference_posterior_updated_twice():
    one, two, three = (bj.Binomial(successes=k, trials=10) for k in (0, 6, 4))
    belief = bj.posterior(three, bj.posterior(two, bj.reference_posterior(one)))
    assert_allclose(belief.cdf(0.3), stats.beta.cdf(0.3, 10.5, 20.5), 1e-9)
