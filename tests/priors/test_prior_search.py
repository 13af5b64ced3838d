"""Users' densities whose mass is hard to find, and their derivatives, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.stats import norm as jax_norm
from numpy import inf
from numpy.testing import assert_allclose
from numpyro import distributions
from numpyro.distributions.transforms import AffineTransform, ExpTransform
from scipy import stats

import bayesjax as bj
from bayesjax._engine.caching.functions import PureFunction
from bayesjax.priors import Density
from tests.oracles.integration import mp

pytestmark = pytest.mark.xdist_group("prior search")

_ERROR = 20**-0.5
_DATA = bj.NormalMean(mean=0.5, n=20, sigma=1)
_LOG_NULL = stats.norm.logpdf(0.5, 0, _ERROR)


def _likelihood_between(low, high):
    return stats.norm.cdf(high, 0.5, _ERROR) - stats.norm.cdf(low, 0.5, _ERROR)


def test_spikes_of_any_width_and_place_keep_their_mass():
    def two_normals(x, loc, scale):
        return jnp.logaddexp(jax_norm.logpdf(x, loc, scale), jax_norm.logpdf(x, 0.5, 1))

    locs = np.array([0, 0, 0.3, 0.77, 50, -1234.5, 1e6])
    scales = np.array([3e-4, 1e-12, 1e-6, 1e-7, 1e-3, 1e-4, 1])
    found = bj.bayes_factor(_DATA, 0, prior=Density(two_normals, params=(locs, scales)))
    spike, slab = (
        stats.norm.pdf(0.5, loc, np.hypot(scale, _ERROR))
        for loc, scale in ((locs, scales), (0.5, 1))
    )
    assert_allclose(found.log_bf10, np.log((spike + slab) / 2) - _LOG_NULL, atol=1e-8)


def test_a_distant_or_narrow_box_keeps_its_mass():
    def boxes(x, centre, half):
        return jnp.log(((x > 0) & (x < 1)) + (jnp.abs(x - centre) < half) / (2 * half))

    centres, halves = np.array([1001, 1001, 0.4, -3]), np.array([1, 1e-3, 1e-6, 1e-5])
    found = bj.bayes_factor(_DATA, 0, prior=Density(boxes, params=(centres, halves)))
    other = _likelihood_between(centres - halves, centres + halves) / (2 * halves)
    expected = np.log((_likelihood_between(0, 1) + other) / 2) - _LOG_NULL
    assert_allclose(found.log_bf10, expected, atol=1e-8)


def test_many_bumps_are_found_and_too_many_are_an_error():
    def bumps(locs):
        return Density(lambda x: jax.nn.logsumexp(jax_norm.logpdf(x, locs, 0.01)))

    locs = np.linspace(-20, 20.5, 40)
    marginal = stats.norm.pdf(0.5, locs, np.hypot(0.01, _ERROR)).mean()
    found = bj.bayes_factor(_DATA, 0, prior=bumps(locs)).log_bf10
    assert found == pytest.approx(np.log(marginal) - _LOG_NULL, abs=1e-8)
    with pytest.raises(ValueError, match="at most 256 spikes and steps"):
        bj.prior_odds(Density(lambda x: jnp.sign(jnp.sin(1e5 * x)), 0, 1), bj.Interval(0, 0.5))


def test_a_histogram_that_hides_its_steps_in_a_lookup():
    edges = np.array([-2, -1, 0.3, 0.3005, 1, 700, 700.5])
    heights = np.array([0, 1, 0, 900, 2, 0, 3, 0.0])
    prior = Density(lambda x: jnp.log(jnp.asarray(heights)[jnp.searchsorted(edges, x)]))
    marginal = heights[1:-1] @ _likelihood_between(edges[:-1], edges[1:])
    expected = np.log(marginal / (heights[1:-1] @ np.diff(edges))) - _LOG_NULL
    assert bj.bayes_factor(_DATA, 0, prior=prior).log_bf10 == pytest.approx(expected, abs=1e-8)


def test_jitted_functions_over_other_arrays_are_other_functions():
    def over(values):
        inner = jax.jit(lambda x: jnp.sum(x * values))
        return PureFunction.traced_on(lambda x: jax.lax.cond(x > 0, inner, jnp.sin, x), 0.5)

    values = np.arange(2000.0)
    assert over(values) == over(values.copy())
    assert over(values) != over(np.where(values == 1000, 0, values))


def test_a_cached_function_does_not_see_a_later_change_to_what_it_captured():
    captured = [2.0]
    cached = PureFunction.traced_on(lambda x: x * captured[0], 0.5)
    captured[0] = 3.0
    assert PureFunction.traced_on(lambda x: x * 2.0, 0.5) == cached
    assert cached(1.0) == 2


def test_a_density_said_to_be_normalised_must_be():
    prior = Density(lambda x, rate: -rate * x, low=0, params=(2,), normalised=True)
    with pytest.raises(ValueError, match=r"must be 1, since the prior is normalised, but is 0\.5"):
        bj.prior_odds(prior, bj.Interval(0, 1))


def _mirrored_half_normal():
    return distributions.TransformedDistribution(
        distributions.HalfNormal(1), AffineTransform(0, -1)
    )


def test_a_mirrored_half_normal_lives_below_zero():
    spread = np.hypot(1, _ERROR)
    marginal = 2 * stats.norm.pdf(0.5, 0, spread) * stats.norm.cdf(-0.5 / (_ERROR * spread))
    found = bj.bayes_factor(_DATA, 0, prior=_mirrored_half_normal()).log_bf10
    assert found == pytest.approx(np.log(marginal) - _LOG_NULL, abs=1e-8)
    assert found == pytest.approx(-2.678, abs=5e-4)


@pytest.mark.parametrize(
    ("make", "below"),
    [
        (
            lambda: distributions.TransformedDistribution(
                distributions.TruncatedNormal(0, 1, low=-1, high=2),
                [AffineTransform(1, -2), ExpTransform()],
            ).mask(True),
            stats.truncnorm.sf((1 - np.log(1.5)) / 2, -1, 2),
        ),
        (lambda: distributions.FoldedDistribution(distributions.Uniform(-1, 3)), 2.5 / 4),
    ],
    ids=["truncated, transformed and masked", "folded"],
)
def test_a_numpyro_distribution_has_its_true_support(make, below):
    with jax.enable_x64():
        prior = make()
    found = bj.prior_odds(prior, bj.Interval(-inf, 1.5)).odds01
    assert found == pytest.approx(below / (1 - below), rel=1e-8)


def _step_and_kink(x, at):
    return jnp.where(x > at**2, jnp.log(3.0), 0.0) - jnp.abs(x + at)


def test_derivatives_follow_a_moving_step_and_kink():
    def exact(at):
        def density(x):
            return (3 if x > at**2 else 1) * mp.exp(-abs(x + at))

        cuts = [-60, -at, at**2, 2, 60]
        joint = mp.quad(lambda x: density(x) * mp.npdf(0.5, x, _ERROR), cuts)
        return mp.log(joint / mp.quad(density, cuts))

    prior = Density(_step_and_kink, params=(0.6,))
    found = bj.bayes_factor_sensitivity(_DATA, 0, prior=prior, to="params[0]")
    step = 1e-4
    before, here, after = (exact(mp.mpf(0.6) + side * mp.mpf(step)) for side in (-1, 0, 1))
    expected = [(after - before) / (2 * step), (after - 2 * here + before) / step**2]
    assert_allclose([found.gradient, found.curvature], np.array(expected, float), rtol=1e-5)


def test_a_step_that_cannot_be_followed_has_no_derivative():
    def log_odds(at):
        def in_a_loop(x, at):
            return jax.lax.fori_loop(0, 2, lambda _, total: total + (x > at), 0 * x)

        return bj.prior_odds(Density(in_a_loop, 0, 1, (at,)), bj.Interval(0, 0.5)).log_odds01

    with jax.enable_x64():
        value, slope = jax.jvp(log_odds, (0.7,), (1.0,))
    assert float(value) == pytest.approx(np.log(0.5 / (0.2 + 0.3 * np.e**2)), rel=1e-8)
    assert np.isnan(slope)
