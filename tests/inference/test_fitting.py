"""`fit_prior` and `bayes_factor_range`."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import bayesjax as bj
from bayesjax.priors import Beta, Density, Gamma, Normal

pytestmark = pytest.mark.xdist_group("fitting")


def _best(log_likelihood, start):
    options = {"xatol": 1e-8, "fatol": 1e-12, "maxiter": 5000, "maxfev": 5000}
    return optimize.minimize(
        lambda x: -log_likelihood(*x), start, method="Nelder-Mead", options=options
    ).x


def test_fit_recovers_a_normal_prior_and_the_share_of_nulls():
    rng, size = np.random.default_rng(0), 20_000
    means = np.where(rng.random(size) < 0.6, 0, rng.normal(1, 2, size)) + rng.normal(size=size)
    fit = bj.fit_prior(bj.NormalMean(mean=means, n=1, sigma=1), null=0)

    def sides(loc, scale, share):
        slab = stats.norm.pdf(means, loc, np.hypot(1, scale))
        return share * stats.norm.pdf(means), (1 - share) * slab

    best = _best(lambda *x: np.log(sum(sides(*x))).mean(), [1, 2, 0.6])
    found = [fit.prior.loc, fit.prior.scale, fit.null_share]
    assert fit.converged
    assert_allclose(found, best, rtol=1e-5)
    # Four standard errors, from the information matrix at these sizes.
    assert np.all(np.abs(np.subtract(found, [1, 2, 0.6])) < 4 * np.array([0.04, 0.03, 0.012]))
    assert_allclose(fit.posterior_prob0, sides(*best)[0] / sum(sides(*best)), atol=1e-5)
    assert "20,000 tests" in str(fit)
    assert {"loc", "scale", "posterior_prob0"} <= fit.to_dict().keys()


def test_fit_with_a_known_share_and_a_null_that_some_data_rule_out():
    rng = np.random.default_rng(1)
    successes = rng.binomial(30, rng.beta(2, 9, 400) * (rng.random(400) < 0.7))
    fit = bj.fit_prior(bj.Binomial(successes=successes, trials=30), null=0, null_share=0.3)

    def log_likelihood(a, b):
        return np.log(
            0.3 * (successes == 0) + 0.7 * stats.betabinom.pmf(successes, 30, a, b)
        ).mean()

    assert fit.converged
    assert_allclose([fit.prior.a, fit.prior.b], _best(log_likelihood, [2, 9]), rtol=1e-4)
    assert np.all(fit.posterior_prob0[successes > 0] == 0)


def test_a_prior_that_shrinks_onto_the_null_makes_no_discoveries_in_noise():
    noise = bj.NormalMean(mean=np.random.default_rng(1).normal(size=300), n=1, sigma=1)
    fitted = bj.fit_prior(noise, 0, prior=Normal(0, 1))
    assert (fitted.null_share, fitted.q_value.min()) == (1, 1)


def test_fit_is_differentiable_in_the_data():
    def scale(means):
        data = bj.NormalMean(mean=means, n=1, sigma=1)
        return bj.fit_prior(data, 0, fit="scale", null_share=0).prior.scale

    # The best scale is √(mean of squares − 1), which is 2.
    means = jnp.array([-3.0, -1, 1, 3])
    value, gradient = jax.jit(jax.value_and_grad(scale))(means)
    assert_allclose(value, 2, rtol=1e-3)
    assert_allclose(gradient, means / 8, rtol=1e-2)


_TWO = bj.NormalMean(mean=[0, 1], n=1, sigma=1)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (bj.NormalMean(mean=0, n=1, sigma=1), {}, "two or more tests"),
        (_TWO, {"fit": "width"}, r"fit must name a parameter of the prior \(loc, scale\)"),
        (_TWO, {"null_share": 2}, "null_share must"),
        (_TWO, {"prior": Normal(0, [1, 2])}, "scale must be one number"),
        ([0, 1], {}, "data must be a model"),
    ],
)
def test_fit_refuses_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        bj.fit_prior(data, 0, **options)


def test_range_agrees_with_a_dense_grid():
    successes, box = np.array([0, 6, 17, 20]), {"a": (0.2, 30), "b": (0.5, 8)}
    found = bj.bayes_factor_range(bj.Binomial(successes=successes, trials=20), 0.5, over=box)

    def log_bf10(k, a, b):
        return special.betaln(a + k, b + 20 - k) - special.betaln(a, b) + 20 * np.log(2)

    a, b = (axis.ravel() for axis in np.meshgrid(*(np.geomspace(*e, 600) for e in box.values())))
    grid = log_bf10(successes[:, None], a, b)
    assert found.converged.all()
    assert_allclose(found.least_log_bf10, grid.min(1), atol=1e-4)
    assert_allclose(found.greatest_log_bf10, grid.max(1), atol=1e-4)
    assert np.all(found.greatest_log_bf10 >= grid.max(1) - 1e-10)
    assert_allclose(log_bf10(successes, **found.greatest_at), found.greatest_log_bf10, atol=1e-7)
    assert_allclose(log_bf10(successes, **found.least_at), found.least_log_bf10, atol=1e-7)
    assert "least_at_a" in found.to_dict()

    ruled_out = bj.bayes_factor_range(bj.Binomial(successes=successes, trials=20), 0, over=box)
    assert np.isinf(ruled_out.least_log_bf10).tolist() == [False, True, True, True]


def test_the_ends_of_a_range_are_paired_by_label():
    data = bj.NormalMean(mean=pd.Series({"a": 0.0, "b": 1.0}), n=1, sigma=1)
    found = bj.bayes_factor_range(data, 0, over={"scale": (0.1, pd.Series({"b": 3, "a": 9}))})
    # With |z| ≤ 1, BF10 falls as the scale grows.
    assert found.to_frame().least_at_scale.to_dict() == {"a": 9, "b": 3}
    with pytest.raises(ValueError, match="only one of them has"):
        bj.bayes_factor_range(data, 0, over={"scale": (0.1, pd.Series({"a": 3, "c": 9}))})


def test_range_is_differentiable():
    def greatest(mean):
        data = bj.NormalMean(mean=mean, n=1, sigma=1)
        return bj.bayes_factor_range(data, 0, over={"scale": (0.1, 10)}).greatest_log_bf10

    # Over all scales, the greatest log BF10 is (z² − 1)/2 − log z.
    value, slope = jax.jit(jax.value_and_grad(greatest))(2.0)
    assert_allclose([value, slope], [1.5 - np.log(2), 1.5], rtol=1e-3)


@pytest.mark.parametrize(
    ("prior", "over", "message"),
    [
        (Gamma(1, 1), {}, "one to four parameters"),
        (Gamma(1, 1), {"scale": (1, 2)}, r"\(shape, rate\), but names 'scale'"),
        (Gamma(1, 1), {"rate": (0, 2)}, "must be a finite number above 0"),
        (Gamma(1, 1), {"rate": (3, 2)}, "end no lower than it starts"),
        (Beta(1, 1), {"a": 3}, "must be a pair"),
        (Beta(1, 1), {"a": np.array(3.0)}, "must be a pair"),
        (Density(lambda x: -x, low=0), {"rate": (1, 2)}, "none to adjust"),
    ],
)
def test_range_refuses_bad_input(prior, over, message):
    with pytest.raises(ValueError, match=message):
        bj.bayes_factor_range(bj.PoissonRate(count=3, exposure=2), 1, prior=prior, over=over)
