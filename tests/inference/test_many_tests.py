"""The default of `fit_prior`, its q-values, and the estimates that follow from a fit."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

import bayesjax as bj
from bayesjax.priors import Mixture, Normal

pytestmark = pytest.mark.xdist_group("fitting")
SIZE = 20_000
SHAPES = {
    "weak": lambda rng: rng.normal(0, 1, SIZE),
    "heavy": lambda rng: 1.5 * rng.standard_t(2, SIZE),
    "apart": lambda rng: rng.choice([-3.0, 3.0], SIZE),
}


def z_tests(shape, share):
    rng = np.random.default_rng(0)
    effects = np.where(rng.random(SIZE) < share, 0, SHAPES[shape](rng))
    return effects, bj.NormalMean(mean=effects + rng.normal(size=SIZE), n=1, sigma=1)


def assert_rate_is_kept(effects, fit):
    false = effects[fit.q_value <= 0.1] == 0
    assert false.sum() <= stats.binom.ppf(0.999, false.size, 0.1)


@pytest.mark.parametrize(
    ("shape", "share"), [("weak", 0.5), ("heavy", 0.9), ("apart", 0.5), ("weak", 1), ("apart", 0)]
)
def test_the_share_is_right_or_high_whatever_the_shape(shape, share):
    effects, data = z_tests(shape, share)
    fit = bj.fit_prior(data, null=0)
    assert fit.converged
    assert fit.null_share > share - 0.015
    assert_rate_is_kept(effects, fit)
    if shape == "apart":
        assert fit.null_share < share + 0.03


def test_t_tests_with_normal_effects():
    rng = np.random.default_rng(0)
    effects = np.where(rng.random(SIZE) < 0.9, 0, rng.normal(0, 0.5, SIZE))
    t = stats.nct.rvs(29, effects * 30**0.5, random_state=rng)
    fit = bj.fit_prior(bj.OneSampleT(t=t, n=30))
    assert fit.null_share == pytest.approx(0.9, abs=0.02)
    assert_rate_is_kept(effects, fit)

    def joint(effect):
        return stats.nct.pdf(t[0], 29, effect * 30**0.5) * stats.norm.pdf(effect, *peak)

    peak = fit.prior.loc, fit.prior.scale
    expected = integrate.quad(joint, -2, 2)[0] / stats.t.pdf(t[0], 29)
    assert fit.log_bf10[0] == pytest.approx(np.log(expected), abs=1e-8)


def test_q_values_and_the_marginal_likelihood():
    z = np.array([[3.0, 0.5], [-3.0, 2.0]])
    data = bj.NormalMean(mean=z, n=1, sigma=1)
    fit = bj.fit_prior(data, 0, prior=Normal(0, 2), fit=[], null_share=0.7)
    ratios = 0.7 + 0.3 * stats.norm.pdf(z, 0, 5**0.5) / stats.norm.pdf(z)
    prob0 = 0.7 / ratios
    assert_allclose(fit.q_value.ravel(), [prob0[prob0 <= x].mean() for x in prob0.ravel()])
    assert fit.log_marginal_likelihood == pytest.approx(np.log(ratios).sum())


def test_the_default_cannot_be_traced():
    with pytest.raises(ValueError, match="give a family"):
        jax.jit(lambda z: bj.fit_prior(bj.NormalMean(mean=z, n=1, sigma=1), 0))(np.ones(3))


def test_estimates_allow_for_true_nulls():
    effects, data = z_tests("heavy", 0.9)
    found = bj.estimate(data, prior=bj.fit_prior(data, null=0))
    assert np.mean(effects[(found.lower > 0) | (found.upper < 0)] == 0) < 0.025
    assert np.mean((found.lower <= effects) & (effects <= found.upper)) > 0.94


@pytest.mark.parametrize(
    ("null", "alternative"), [(0, None), (0, "greater"), (bj.Interval(-0.5, 0.5), None)]
)
def test_estimates_match_the_conjugate_posterior(null, alternative):
    z, parts = np.array([-4.0, 0.3, 2.2, 3.1, 6.0]), [(0.6, 0, 3), (0.4, 2.5, 0.3)]
    prior = Mixture([Normal(*each[1:]) for each in parts], [each[0] for each in parts])
    data = bj.NormalMean(mean=z, n=1, sigma=1)
    fit = bj.fit_prior(data, null, alternative, prior, fit=[], null_share=0.8)
    low, high = (0, 0) if null == 0 else (-0.5, 0.5)

    def below(x, z=None):
        """The prior's mass below x, times the likelihood if there is a z."""
        if z is None:
            return sum(w * stats.norm.cdf(x, m, s) for w, m, s in parts)
        laws = ((w, m, np.hypot(1, s), s) for w, m, s in parts)
        return sum(
            w * stats.norm.pdf(z, m, h) * stats.norm.cdf(x, (m + z * s * s) / h**2, s / h)
            for w, m, h, s in laws
        )

    def other(x, z=None):
        left = 0 if alternative else below(min(x, low), z)
        return left + below(max(x, high), z) - below(high, z)

    def mass(x, z):
        if null == 0:
            inside = stats.norm.pdf(z) * (x >= 0)
        else:
            inside = (below(np.clip(x, low, high), z) - below(low, z)) / (below(high) - below(low))
        return 0.8 * inside + 0.2 * other(x, z) / other(99)

    def quantile(chance, z):
        return optimize.brentq(lambda x: mass(x, z) / mass(99, z) - chance, -20, 20, xtol=1e-12)

    expected = [[quantile(chance, each) for each in z] for chance in (0.5, 0.025, 0.975)]
    found = bj.estimate(data, prior=fit)
    assert_allclose([found.value, found.lower, found.upper], expected, atol=1e-8)
