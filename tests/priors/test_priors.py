"""The built-in families against SciPy, and the priors that users bring against the oracle."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from numpyro import distributions
from scipy import stats

import bayesjax as bj
from bayesjax import priors
from bayesjax.priors import Density
from tests.oracles import inference, models
from tests.oracles.integration import mp
from tests.oracles.priors import Curve, beta

pytestmark = pytest.mark.xdist_group("priors")

FAMILIES = [
    (priors.Normal(1, 2), stats.norm(1, 2)),
    (priors.Cauchy(1, 2), stats.cauchy(1, 2)),
    (priors.StudentT(0.7, 1, 2), stats.t(0.7, 1, 2)),
    (priors.LogNormal(1, 2), stats.lognorm(2, scale=np.e)),
    (priors.Gamma(0.01, 3), stats.gamma(0.01, scale=1 / 3)),
    (priors.Exponential(3), stats.expon(scale=1 / 3)),
    (priors.InverseGamma(3, 2), stats.invgamma(3, scale=2)),
    (priors.ZellnerSiow(0.5), stats.levy(scale=0.25)),
    (priors.Beta(9, 9), stats.beta(9, 9)),
    (priors.BetaPrime(2, 30, 4), stats.betaprime(2, 30, scale=4)),
    (priors.StretchedBeta(0.25), stats.beta(4, 4, -1, 2)),
    (priors.Uniform(-1, 2), stats.uniform(-1, 3)),
]


@pytest.mark.parametrize(("prior", "law"), FAMILIES, ids=[str(prior) for prior, _ in FAMILIES])
def test_a_family_has_scipys_normalised_density(prior, law):
    values = np.array([0.01, 0.3, 0.95])

    def log_density(prior, x):
        free = prior.domain.free(x)
        return prior.log_free_density(free) - prior.domain.log_jacobian(free)

    with jax.enable_x64():
        found = np.asarray(jax.jit(log_density)(prior, values))
    assert_allclose(found, law.logpdf(values), rtol=1e-11)
    assert prior.support() == law.support()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: priors.Normal(0, 0), "scale must"),
        (lambda: priors.Gamma(1e-4, 1), "shape must be a number at least 0.001"),
        (lambda: priors.Uniform(1, 1), "high must be above"),
        (lambda: priors.Uniform(0, inf), "high must be a finite number"),
        (lambda: priors.Discrete([1, 2], [0, 0]), "some mass"),
        (lambda: priors.Discrete([1, 2], [1]), "two lists of one length"),
        (lambda: Density(3), "log_density must be a function"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(ValueError, match=message):
        make()


_MEANS, _SIZES = [0.3, 1.1, -2, 4], [5, 300, 1e5, 1]
_DATA = bj.NormalMean(mean=_MEANS, n=_SIZES, sigma=1)
_LOCS, _SCALES = np.array([-5, -2, 0.3, 1, 7]), np.array([0.1, 0.02, 1, 0.01, 2])


def _awkward(x):
    """A pole at 0, a step at 1 and kinks at ±2, on (−3, 3)."""
    return jnp.log(jnp.log1p(2 / x**2) * jnp.where(x > 1, 5, 1) * jnp.minimum(1, 3 - jnp.abs(x)))


def _awkward_exactly(x):
    return mp.log(mp.log1p(2 / (x**2 + 1e-300)) * (5 if x > 1 else 1) * min(1, 3 - abs(x)))


def _mixture_exactly(x):
    return mp.log(sum(mp.npdf(x, loc, scale) for loc, scale in zip(_LOCS, _SCALES, strict=True)))


@pytest.mark.parametrize(
    ("prior", "curve"),
    [
        (
            Density(_awkward, -3, 3),
            Curve(_awkward_exactly, -3, 3, [(0, 1e-9), (1, 0), (2, 0), (-2, 0)]),
        ),
        (
            distributions.MixtureSameFamily(
                distributions.Categorical(np.full(5, 0.2)), distributions.Normal(_LOCS, _SCALES)
            ),
            Curve(_mixture_exactly, -inf, inf, list(zip(_LOCS, _SCALES / 3, strict=True))),
        ),
    ],
    ids=["pole, step and kinks", "NumPyro mixture"],
)
def test_a_users_density_matches_the_oracle(prior, curve):
    data = [
        models.model("NormalMean", mean=m, n=n, sigma=1)
        for m, n in zip(_MEANS, _SIZES, strict=True)
    ]
    expected = [inference.log_bf10(each, curve, 0.2, [(-inf, inf)]) for each in data]
    assert_allclose(bj.bayes_factor(_DATA, 0.2, prior=prior).log_bf10, expected, 1e-8, 1e-8)


def test_numpyro_families_reach_shapes_that_a_log_density_cannot():
    found = bj.bayes_factor(
        bj.Binomial(successes=10, trials=10), 0.5, prior=distributions.Beta(2, 1 / 64)
    )
    data = models.model("Binomial", successes=10, trials=10)
    expected = inference.log_bf10(data, beta(2, 1 / 64), 0.5, [(0, 1)])
    assert found.log_bf10 == pytest.approx(expected, rel=1e-10)


def test_a_discrete_numpyro_distribution():
    data = bj.DiscreteUniformBound(maximum=3, n=2)
    found = bj.bayes_factor(data, 3, prior=distributions.DiscreteUniform(1, 5))
    assert found.bf10 == pytest.approx((1 / 16 + 1 / 25) / 4 * 9)


def test_a_density_is_differentiable_in_a_parameter_that_moves_its_kink():
    def log_odds(loc):
        prior = Density(lambda x, loc: -jnp.abs(x - loc), params=(loc,))
        return bj.prior_odds(prior, bj.Interval(-inf, 0)).log_odds01

    # The mass below 0 is exp(−loc)/2.
    mass = np.exp(-0.7) / 2
    found = jax.jit(jax.value_and_grad(log_odds))(0.7)
    assert_allclose(found, [np.log(mass / (1 - mass)), -1 / (1 - mass)], rtol=1e-4)


def test_a_captured_value_is_never_stale_and_an_improper_density_is_refused(compilations):
    def odds(power):
        prior = Density(lambda x: -power * jnp.log1p(x), low=0)
        return bj.prior_odds(prior, bj.Interval(0, 1)).odds01

    assert odds(2.0) == pytest.approx(1)
    with compilations() as again:
        assert odds(2.0) == pytest.approx(1)
    assert not again
    with pytest.raises(ValueError, match="the prior is improper"):
        odds(1.0)


def test_a_density_that_cannot_be_resolved_is_an_error():
    prior = Density(lambda x: jnp.log(x - 0.25), 0, 1)
    with pytest.raises(ValueError, match="two node counts disagree"):
        bj.prior_odds(prior, bj.Interval(0, 0.5))
