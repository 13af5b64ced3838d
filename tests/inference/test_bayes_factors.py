"""Bayes factors and odds: hard regions, edges, errors, and the laws that they obey."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesjax as bj
from bayesjax import Interval
from bayesjax.priors import Beta, Cauchy, Discrete, Gamma, Normal, Uniform

pytestmark = pytest.mark.xdist_group("bayes factors")


def normal_log_marginal(mean, error, loc, scale, low, high):
    """Under a normal prior cut to one side of a point, in closed form."""
    spread = np.hypot(error, scale)
    centre, width = (mean * scale**2 + loc * error**2) / spread**2, error * scale / spread

    def log_mass(centre, width):
        return special.log_ndtr((centre - low if high == inf else high - centre) / width)

    return stats.norm.logpdf(mean, loc, spread) + log_mass(centre, width) - log_mass(loc, scale)


def normal_factor(mean, n, loc, scale, low, high):
    data = bj.NormalMean(mean=mean, n=n, sigma=1)
    return bj.bayes_factor(data, 0, Interval(low, high), Normal(loc, scale)).log_bf10


def decades(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


@given(st.floats(-50, 50), decades(0, 7), st.floats(-300, 300), decades(-6, 4))
def test_a_prior_far_from_the_data_or_far_narrower_is_integrated_right(mean, n, distance, scale):
    loc, error = distance * scale, n**-0.5
    for ends in ((0, inf), (-inf, 0)):
        marginal = normal_log_marginal(mean, error, loc, scale, *ends)
        expected = marginal - stats.norm.logpdf(mean, 0, error)
        # The closed form itself loses digits in proportion to its terms.
        slack = 1e-8 + 1e-14 * abs(marginal)
        assert normal_factor(mean, n, loc, scale, *ends) == pytest.approx(expected, 1e-8, slack)


@given(st.floats(-20, 20), decades(0, 6), st.floats(-3, 3), decades(-1, 1))
def test_the_two_sides_average_to_the_whole(mean, n, loc, scale):
    less, greater, whole = (
        normal_factor(mean, n, loc, scale, *ends) for ends in ((-inf, 0), (0, inf), (-inf, inf))
    )
    log_shares = special.log_ndtr([-loc / scale, loc / scale])
    assert special.logsumexp(log_shares + np.array([less, greater])) == pytest.approx(
        whole, 1e-8, 1e-8
    )


@given(st.integers(0, 10**6), decades(-1, 5), decades(-2, 2), decades(-2, 2))
def test_swapping_the_hypotheses_inverts_the_factor_and_the_odds(count, exposure, cut, shape):
    data, prior = bj.PoissonRate(count=count, exposure=exposure), Gamma(shape, 1)
    low, high = Interval(0, cut), Interval(cut, inf)
    one, other = bj.bayes_factor(data, low, high, prior), bj.bayes_factor(data, high, low, prior)
    assert one.log_bf10 == pytest.approx(-other.log_bf10, 1e-12, 1e-12)
    assert one.log_posterior_odds01 == pytest.approx(-other.log_posterior_odds01, 1e-12, 1e-12)


def test_the_quick_rules_hand_hard_rows_on():
    # Zero counts and a tiny shape have no peak for the quick rule to find.
    count, exposure = np.arange(40_000) % 5, np.geomspace(0.1, 30, 40_000)
    data, shape = bj.PoissonRate(count=count, exposure=exposure), 0.05
    found = bj.bayes_factor(data, Interval(0.5, 2), prior=Gamma(shape, 1))

    def log_odds(law):
        return np.log(law.sf(0.5) - law.sf(2)) - np.log(law.cdf(0.5) + law.sf(2))

    after = log_odds(stats.gamma(shape + count, scale=1 / (1 + exposure)))
    assert_allclose(found.log_bf10, log_odds(stats.gamma(shape)) - after, rtol=1e-8, atol=1e-8)


def test_a_binomial_null_at_an_edge():
    data, nulls = bj.Binomial(successes=[0, 3, 10, 3], trials=10), [0, 0, 1, 1]
    assert_allclose(bj.bayes_factor(data, nulls).bf10, [1 / 11, inf, 1 / 11, inf])
    assert_allclose(bj.bayes_factor(data, nulls, 0.5).bf10, [2**-10, inf, 2**-10, inf])
    assert_allclose(bj.bayes_factor(data, nulls, method="schwarz").bf10[::2], 10**-0.5)


def test_a_null_at_an_edge_has_no_derivative_but_the_data_have():
    def log_bf10(null, trials):
        return bj.bayes_factor(bj.Binomial(successes=0, trials=trials), null).log_bf10

    # BF10 = 1/((n + 1)(1 − null)ⁿ)
    in_null, in_trials = jax.vmap(jax.grad(log_bf10, (0, 1)), (0, None))(np.array([0, 0.5]), 10.0)
    assert_allclose(in_null, [np.nan, 20], rtol=1e-4)
    assert_allclose(in_trials, [-1 / 11, np.log(2) - 1 / 11], rtol=1e-4)


def test_the_ratio_with_no_failures_and_in_extreme_units():
    units = np.array([1, 1e-300, 1e300])
    data = bj.ExponentialRatio(
        events1=0, time1=80640 * units, events2=[[0], [7]], time2=41702 * units
    )
    # With no failure in group 1, the marginal is ∫ (1 + η·T₁/T₂)⁻⁷ (1 + η)⁻² dη; by mpmath.
    assert_allclose(
        bj.bayes_factor(data, 1).log_bf10, [[0] * 3, [4.913938499394213] * 3], 1e-9, 1e-9
    )


def test_derivatives_in_the_null_the_ends_and_the_prior_where_they_all_coincide():
    def ours(x):
        return normal_factor(x[0], 4.0, x[1], x[2], x[3], inf)

    def exact(x):
        marginal = normal_log_marginal(x[0], 0.5, x[1], x[2], x[3], inf)
        return marginal - stats.norm.logpdf(x[0], 0, 0.5)

    point, steps = np.array([0.0, 0.0, 1.0, 0.0]), 1e-3 * np.eye(4)
    with jax.enable_x64():
        both = jax.jacfwd(lambda x: (jax.grad(ours)(x),) * 2, has_aux=True)
        curvature, slope = map(np.asarray, jax.jit(both)(point))

    def difference(function):
        return lambda x: np.array([function(x + h) - function(x - h) for h in steps]) / 2e-3

    assert_allclose(slope, difference(exact)(point), atol=1e-5)
    assert_allclose(curvature, difference(difference(exact))(point), atol=1e-4)


def test_a_discrete_prior_leaves_the_null_out_of_the_alternative():
    data, grid = bj.Binomial(successes=3, trials=10), np.linspace(0, 1, 11)
    prior, chances = Discrete(grid, np.ones(11)), stats.binom.pmf(3, 10, grid)
    point = bj.bayes_factor(data, 0.3, prior=prior)
    assert point.bf10 == pytest.approx(np.delete(chances, 3).mean() / chances[3])
    region = bj.bayes_factor(data, Interval(0, 0.3), prior=prior)
    assert region.bf10 == pytest.approx(chances[4:].mean() / chances[:4].mean())
    assert region.prior_odds01 == pytest.approx(4 / 7)


def test_odds_labels_and_report():
    found = bj.bayes_factor(bj.Binomial(successes=6, trials=10), 0.5, 0.9, prior_odds01=0.01)
    bf01 = 0.5**10 / (0.9**6 * 0.1**4)
    assert found.bf01 == pytest.approx(bf01)
    assert found.posterior_prob0 == pytest.approx(bf01 / (100 + bf01))
    assert (found.favours, found.evidence) == ("null", "strong")
    assert "the alternative is still the more probable" in str(found)
    labels = bj.BayesFactor(np.log([1, 2, 1 / 5, 20, 50, 1e-9]), np.float64(0))
    assert labels.favours.tolist()[:3] == ["neither", "alternative", "null"]
    assert labels.evidence.tolist()[1:] == [
        *("anecdotal", "substantial", "strong", "very strong", "decisive")
    ]
    assert "e+868" in str(bj.BayesFactor(np.float64(2000), np.float64(0)))


def test_a_factor_beyond_floating_point_is_rounded_to_the_next_power_of_ten():
    assert "BF10 = 1.000e+400," in str(bj.BayesFactor(400 * np.log(10) - 1e-6, np.float64(0)))


def test_traced_prior_odds_out_of_range_are_nan():
    def odds(given):
        data = bj.NormalMean(mean=0.5, n=4, sigma=1)
        return bj.bayes_factor(data, 0, 1, prior_odds01=given).prior_odds01

    assert_allclose(jax.jit(odds)(np.array([2, 0, -1, inf])), [2, *[np.nan] * 3], rtol=1e-6)


def test_an_empty_batch_gives_an_empty_result():
    assert bj.bayes_factor(bj.Binomial(successes=[], trials=10), 0.5).log_bf10.shape == (0,)


_NORMAL = bj.NormalMean(mean=1, n=4, sigma=1)
_SERIAL = bj.DiscreteUniformBound(maximum=25, n=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((_NORMAL, Interval(0, 2), Interval(1, 3)), "alternative must not overlap the null"),
        ((_NORMAL, 1, 1), "alternative must not overlap the null"),
        ((_NORMAL, Interval(-inf, inf)), "alternative must include values"),
        ((_NORMAL, 0, "two-sided"), "alternative must be a number, an Interval"),
        ((_NORMAL, 0, Interval(2, 3), Uniform(0, 1)), "prior has no mass on the alternative"),
        ((_NORMAL, 0, Interval(0, inf), Normal(1, 1e-14)), "prior is too narrow"),
        ((_NORMAL, 0, Interval(0, inf), Normal(-1e6, 1)), "next to no mass"),
        ((_NORMAL, 0, None, stats.norm()), "prior must be from bayesjax.priors"),
        ((_NORMAL, 0, None, Cauchy(0, 1), "schwarz"), "prior cannot be given"),
        ((_NORMAL, 0, None, None, "bic"), "method must be one of"),
        ((_NORMAL, 0, None, None, "prior", 0), "prior_odds01 must"),
        ((_SERIAL, 10, 20), "impossible under both"),
        ((_SERIAL, 30.5, 40), "null must be a whole number"),
        ((_SERIAL, 30, None, Gamma(1, 1)), "prior must be Discrete"),
        ((bj.Binomial(successes=1, trials=2), 1.5, None, Beta(1, 1)), "null must .* at most 1"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        bj.bayes_factor(*arguments)


def test_among_many_nulls_one_that_falls_on_an_atom_takes_it():
    atoms, nulls = np.array([0.25, 0.4, 0.75]), np.arange(1, 10_000) / 10_000
    data, prior = bj.Binomial(successes=4, trials=10), bj.priors.Discrete(atoms, np.ones(3))
    others = nulls[:, None] != atoms
    marginal = others @ stats.binom.pmf(4, 10, atoms) / others.sum(1)
    expected = np.log(marginal / stats.binom.pmf(4, 10, nulls))
    assert_allclose(bj.bayes_factor(data, nulls, prior=prior).log_bf10, expected, 1e-8, 1e-8)
