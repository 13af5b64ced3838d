"""Mixtures of priors in every verb, and design priors with gaps, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy import inf
from numpy.testing import assert_allclose
from numpyro import distributions
from scipy import integrate, optimize, stats

import bayesjax as bj
from bayesjax import plot
from bayesjax._inference.posteriors.posterior import posterior
from bayesjax.priors import Beta, Density, Discrete, Gamma, Mixture, Normal, Uniform

pytestmark = pytest.mark.xdist_group("mixtures")

_ERROR = 20**-0.5
_DATA = bj.NormalMean(mean=0.5, n=20, sigma=1)


def _marginal(loc, scale):
    return stats.norm.pdf(0.5, loc, np.hypot(scale, _ERROR))


def test_each_component_is_normalised_on_its_own():
    inner = Mixture([Normal(0, 3e-4), Discrete([0.2, 0.9], [5, 15])], [1, 1])
    weights = np.array([0, 0.3, 2])
    prior = Mixture([inner, Density(lambda x: 7 - (x - 1) ** 2 / 2)], [weights, 1])
    atoms = (_marginal(0.2, 0) + 3 * _marginal(0.9, 0)) / 4
    marginal = (weights * (_marginal(0, 3e-4) + atoms) / 2 + _marginal(1, 1)) / (weights + 1)
    assert_allclose(bj.bayes_factor(_DATA, 0, prior=prior).bf10, marginal / _marginal(0, 0), 1e-8)


def test_a_component_loses_the_mass_that_the_parameter_cannot_take():
    data, null = bj.Binomial(successes=0, trials=1), bj.Interval(0, 0.5)
    found = bj.bayes_factor(data, null, prior=Mixture([Beta(2, 1), Uniform(0.5, 2.5)], [1, 1]))
    # The masses are 1/4 against 3/4 + 1/4, and the integrals of 1 − p are 1/6 against 1/6 + 1/16.
    assert found.prior_odds01 == pytest.approx(1 / 4, rel=1e-9)
    assert found.posterior_odds01 == pytest.approx(8 / 11, rel=1e-9)


def test_numpyro_mixtures_are_taken_by_component():
    with jax.enable_x64():
        halves = distributions.Categorical(np.array([0.25, 0.75]))
        spike = distributions.MixtureSameFamily(
            halves, distributions.Normal(np.array([0.0, 50]), np.array([1, 1e-3]))
        )
        boxes = distributions.MixtureGeneral(
            halves, [distributions.Uniform(0, 1), distributions.Uniform(1000, 1002)]
        )
    found = bj.bayes_factor(_DATA, 0, prior=spike).bf10
    assert found == pytest.approx(_marginal(0, 1) / 4 / _marginal(0, 0), rel=1e-9)
    assert bj.prior_odds(boxes, bj.Interval(0, 1001)).odds01 == pytest.approx(5 / 3, rel=1e-9)


def test_a_spike_and_slab_posterior():
    prior = Mixture([Discrete([0], [1]), Normal(0, 1)], [1, 1])
    atom = _marginal(0, 0) / (_marginal(0, 0) + _marginal(0, 1))
    slab = stats.norm(0.5 * 20 / 21, 21**-0.5)
    after, values = posterior(_DATA, prior), np.array([-0.1, 0, 0.4])
    assert_allclose(after.cdf(values), (1 - atom) * slab.cdf(values) + atom * (values >= 0), 1e-8)
    assert_allclose(after.density(values), (1 - atom) * slab.pdf(values), 1e-8)
    found = bj.estimate(_DATA, prior=prior)
    assert found.lower == 0
    expected = slab.isf(np.array([0.5, 0.025]) / (1 - atom))
    assert_allclose([found.value, found.upper], expected, 1e-8)


def test_quantiles_of_a_mixture_of_conjugate_priors():
    prior = Mixture([Gamma(2, 1), Gamma(400, 10)], [1, 1])
    laws = stats.gamma([14, 412], scale=[1 / 2, 1 / 11])
    shares = stats.nbinom.pmf(12, [2, 400], [1 / 2, 10 / 11])
    chances = [0.01, 0.5, 0.999]
    expected = [
        optimize.brentq(lambda x, p=p: laws.cdf(x) @ shares / shares.sum() - p, 0, 99)
        for p in chances
    ]
    found = posterior(bj.PoissonRate(count=12, exposure=1), prior).quantile([0, *chances, 1])
    assert_allclose(found, [0, *expected, inf], 1e-8)


def test_discrete_components_serve_a_whole_number():
    prior = Mixture([Discrete([4], [1]), Discrete([5, 10], [1, 1])], [1, 1])
    found = bj.bayes_factor(bj.DiscreteUniformBound(maximum=3, n=2), 3, prior=prior)
    assert found.bf10 == pytest.approx(9 * (1 / 32 + 1 / 100 + 1 / 400))


def test_sensitivity_to_a_weight():
    weights = np.array([0, 0.5])
    prior = Mixture([Normal(0, 0.1), Normal(1, 2)], [weights, 1])
    found = bj.bayes_factor_sensitivity(_DATA, 0, prior=prior, to="weights[0]")
    slope = 1 / (weights + _marginal(1, 2) / _marginal(0, 0.1))
    assert_allclose(found.gradient, slope - 1 / (weights + 1), 1e-8)
    assert_allclose(found.curvature, 1 / (weights + 1) ** 2 - slope**2, 1e-8)


def test_fitting_a_mixture():
    means = np.array([-9.0, -11, 8, 10, 12, 10])
    fit = bj.fit_prior(
        bj.NormalMean(mean=means, n=1, sigma=1),
        null=0,
        prior=Mixture([Normal(-8, 1), Normal(7, 1)], [1, 1]),
        fit=["weights[1]", "components[0].loc", "components[1].loc"],
        null_share=0,
    )
    assert_allclose(fit.prior.shares, [1 / 3, 2 / 3], 1e-4)
    assert_allclose([each.loc for each in fit.prior.components], [-10, 10], 1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Mixture([Normal(0, 1)], [1, 2]), "two lists of one length"),
        (lambda: Mixture(Normal(0, 1), 1), "two lists of one length"),
        (lambda: Mixture([0], [1]), "components must be priors"),
        (lambda: Mixture([Normal(0, 1)] * 2, [1, -1]), r"weights\[1\] must be"),
        (lambda: Mixture([Normal(0, 1)], [0]), "some mass"),
    ],
)
def test_bad_mixtures(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def _z_test_power(truth):
    return stats.norm.sf(stats.norm.isf(0.025) - np.array([1, -1]) * truth * 30**0.5).sum()


def _mean_power(low, high):
    return integrate.quad(_z_test_power, low, high)[0] / (high - low)


def _two_boxes(x):
    return jnp.where(((x > 0) & (x < 0.1)) | ((x > 0.6) & (x < 0.7)), 0.0, -inf)


def _spike_on_a_box(x):
    return jnp.logaddexp(jax.scipy.stats.norm.logpdf(x, 0.05, 1e-6), 0.0)


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (Density(_two_boxes), (_mean_power(0, 0.1) + _mean_power(0.6, 0.7)) / 2),
        (
            Mixture([Density(_spike_on_a_box, 0, 1), Discrete([0], [9]), Uniform(3, 5)], [2, 1, 1]),
            (_z_test_power(0.05) + _mean_power(0, 1) + 0.05 + _mean_power(3, 5)) / 4,
        ),
    ],
    ids=["a gap", "a spike, an atom and a gap"],
)
def test_power_and_simulation_under_a_rough_design_prior(truth, expected):
    design = {"rule": bj.PValueRule(0), "truth": truth, "n": 30, "sigma": 1}
    assert bj.power(bj.NormalMean, **design) == pytest.approx(expected, abs=1e-8)
    rate = bj.simulate(bj.NormalMean, **design, draws=400_000, seed=1).rate
    assert abs(rate - expected) < 4 * (0.25 / 400_000) ** 0.5


def test_a_plot_gives_the_chance_of_an_atom():
    prior = Mixture([Discrete([0], [1]), Normal(0, 1)], [1, 1])
    ax = plot.prior_and_posterior(_DATA, 0, prior, ax=Figure().subplots())
    chance = _marginal(0, 0) / (_marginal(0, 0) + _marginal(0, 1))
    assert f"posterior chance {chance:.3g} at 0" in ax.get_legend_handles_labels()[1]


def test_an_improper_design_prior_is_refused():
    with pytest.raises(ValueError, match="truth is an improper prior"):
        bj.power(bj.NormalMean, bj.PValueRule(0), truth=Density(jnp.zeros_like, 0), n=30, sigma=1)
