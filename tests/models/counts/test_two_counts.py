"""The ratio of two Poisson rates, and two proportions."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bayesjax as bj
from tests.models.common_checks import assert_sweeps, unbounded_nodes_are_harmless
from tests.oracles import common_tests
from tests.oracles.integration import mp
from tests.sweep import common as sweep_common

pytestmark = pytest.mark.xdist_group("two_counts")


def rates(*fields):
    return bj.PoissonRatio(**dict(zip(bj.PoissonRatio.quantities(), fields, strict=True)))


def proportions(*fields, nuisance_prior=None):
    named = dict(zip(bj.TwoProportions.quantities(), fields, strict=True))
    return bj.TwoProportions(**named, nuisance_prior=nuisance_prior)


JASP = bj.priors.Normal(0, 1)


def test_samples_are_totalled():
    counts = bj.PoissonRatio.from_samples([2, 0, 5], [1, 3], exposure2=[0.5, 4])
    assert jax.tree.leaves(counts) == [7, 3, 4, 4.5]
    outcomes = bj.TwoProportions.from_samples([True, False, True], [0, 0, 0, 1])
    assert jax.tree.leaves(outcomes) == [2, 3, 1, 4]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: bj.PoissonRatio.from_samples([1], [0.5]), "x2 must be a whole number"),
        (lambda: rates(1, 0, 1, 1), "exposure1 must be"),
        (lambda: bj.TwoProportions.from_samples([1], [2]), "x2 must be"),
        (lambda: proportions(1, 5, 6, 5), "successes2 must not exceed trials2"),
        (lambda: bj.brc(proportions(1, 5, 2, 5), 0), "TwoProportions has none"),
        (lambda: bj.p_value(proportions(1.5, 5, 2, 5), 0), "successes1 must be a whole number"),
        (lambda: proportions(1, 5, 2, 5, nuisance_prior="flat"), "nuisance_prior must be from"),
        (
            lambda: proportions(1, 5, 2, 5, nuisance_prior=bj.priors.Discrete([0, 1], [1, 1])),
            "nuisance_prior must be continuous",
        ),
    ],
)
def test_bad_input_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


# From 32-digit quadrature: zero counts and narrow peaks.
@pytest.mark.parametrize(
    ("data", "null", "side", "exact"),
    [
        (rates(101, 39220, 630, 142247), 1, None, 11.769866494204388),
        (proportions(0, 10**4, 10, 10**6), 0, None, -0.0461650984892259),
        (proportions(18, 1129, 0, 1131), 0, None, 7.741916699183207),
        (proportions(1, 1, 0, 2), 0, "greater", 0.5345683407317771),
        (rates(2, 1, 0, 5), 1, None, 1.4922098648189515),
        (proportions(18, 1129, 0, 1131, nuisance_prior=JASP), 0, None, 5.841726958889496),
        (
            proportions(120, 60000, 120, 60000, nuisance_prior=JASP),
            0,
            "greater",
            -2.0659737478839206,
        ),
    ],
)
def test_cases_that_other_tools_miss(data, null, side, exact):
    assert_allclose(bj.bayes_factor(data, null, side).log_bf10, exact, rtol=1e-9)


@pytest.mark.parametrize("method", ["prior", "fractional", "schwarz"])
def test_no_events_are_no_evidence(method):
    assert abs(bj.bayes_factor(rates(0, 3, 0, 50), 1, method=method).log_bf10) < 1e-9


@pytest.mark.parametrize("method", ["fractional", "schwarz"])
def test_a_rate_ratio_is_a_binomial_test_given_the_total(method):
    found = bj.bayes_factor(rates(30, 10, 14, 60), 2, method=method).log_bf10
    exact = bj.bayes_factor(bj.Binomial(successes=30, trials=44), 0.25, method=method).log_bf10
    assert_allclose(found, exact)


def test_the_p_value_is_the_conditional_exact_tests():
    exact = stats.binomtest(30, 44, 0.5, alternative="greater").pvalue
    assert_allclose(bj.p_value(rates(30, 10, 14, 20), 2, "greater"), exact)


def test_the_criterion_against_mpmath():
    assert_sweeps(sweep_common.criterion("PoissonRatio"))


def log_likelihoods(data, differences):
    """For each row of the data, relative to the first difference."""
    with jax.enable_x64():
        kernel = jax.jit(jax.vmap(bj.TwoProportions.log_likelihood, (0, None)))
        rows = jax.tree.map(lambda leaf: np.broadcast_to(leaf, data.shape), data)
        found = np.asarray(kernel(rows, differences))
    return found - found[:, :1]


@pytest.mark.parametrize("prior", [None, JASP])
def test_the_proportions_likelihood_is_right_with_any_cells(prior):
    groups = [(0, 1), (1, 1), (0, 40), (3, 10), (0, 1e7), (1e7, 1e7), (2, 1e5), (4e6, 1e7)]
    groups += [(1, 2), (7, 10), (0.01, 3), (2.8, 3), (0.85, 2), (0.95, 2)]
    differences = np.array([0, -3000, -45, -9, 0.3, 4, 25, 31, 90])
    fields = np.array([(*a, *b) for a, b in itertools.combinations_with_replacement(groups, 2)])
    oracles = [
        common_tests.two_proportions(*map(mp.mpf, row), precision=prior is JASP).likelihood.log
        for row in fields
    ]
    logs = [[log(mp.mpf(x)) for x in differences] for log in oracles]
    exact = [[float(each - row[0]) for each in row] for row in logs]
    found = log_likelihoods(proportions(*fields.T, nuisance_prior=prior), differences)
    assert_allclose(found, exact, rtol=3e-9, atol=3e-9)


def test_the_flat_likelihood_is_a_hypergeometric_function():
    cells = [c for c in itertools.product([0, 1, 2, 9], repeat=4) if c[0] + c[1] and c[2] + c[3]]
    differences = np.array([0, 0.7, 6, 30, 200])

    def exact(s1, f1, s2, f2, psi):
        if not (s1 + s2) * (f1 + f2):
            return 0.0
        with mp.workdps(110):
            series = mp.hyp2f1(s2 + f2, s1 + s2, s1 + f1 + s2 + f2, -mp.expm1(-psi))
            return float(mp.log(series) - s2 * psi)

    cells = cells[::7]
    s1, f1, s2, f2 = np.array(cells, float).T
    found = log_likelihoods(proportions(s1, s1 + f1, s2, s2 + f2), differences)
    expected = [[exact(*row, mp.mpf(psi)) for psi in differences] for row in cells]
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


def test_outcomes_that_are_all_alike_are_no_evidence():
    found = bj.bayes_factor(proportions([0, 50, 0], 50, [0, 7000, 0], [7000, 7000, 1e9]), 0)
    assert_allclose(found.log_bf10, 0, atol=1e-9)
    assert set(found.favours) == {"neither"}


def marginal(s1, n1, s2, n2, laws, psi):
    """The likelihood of ψ by Gauss–Legendre in β, under weighted SciPy distributions."""

    def joint(beta, law):
        first, second = (special.expit(beta + way * psi[:, None] / 2) for way in (1, -1))
        return law.pdf(beta) * stats.binom.pmf(s1, n1, first) * stats.binom.pmf(s2, n2, second)

    return sum(
        weight * integrate.fixed_quad(joint, *ends, args=(law,), n=100)[0]
        for weight, law in laws
        for ends in itertools.pairwise(law.ppf([1e-40, 0.01, 0.5, 0.99, 1 - 1e-16]))
    )


def test_a_narrow_nuisance_prior_moves_the_peak():
    data = proportions(13, 30, 190, 400, nuisance_prior=bj.priors.Normal(1, 0.02))
    psi = np.linspace(-3, 4, 701)
    heights = marginal(13, 30, 190, 400, [(1, stats.norm(1, 0.02))], psi)
    exact = np.log(np.trapezoid(heights * stats.norm.pdf(psi), psi) / heights[300])
    assert_allclose(bj.bayes_factor(data, 0).log_bf10, exact, rtol=1e-8)


def test_any_continuous_nuisance_prior():
    components = [bj.priors.Uniform(-1, 0.5), bj.priors.Gamma(2, 3), dist.Laplace(-2, 0.5)]
    laws = [stats.uniform(-1, 1.5), stats.gamma(2, scale=1 / 3), stats.laplace(-2, 0.5)]
    weights, psi = [1, 3, 9], np.array([0, -4, 0.5, 2])
    data = proportions(13, 30, 19, 40, nuisance_prior=bj.priors.Mixture(components, weights))
    with jax.enable_x64():
        found = np.asarray(jax.jit(bj.TwoProportions.log_likelihood)(data, psi))
    exact = np.log(marginal(13, 30, 19, 40, zip(weights, laws, strict=True), psi))
    assert_allclose(found - found[0], exact - exact[0], atol=1e-9)


def test_the_nuisance_prior_reaches_samples_and_studies():
    psi = np.linspace(-10, 10, 201)
    heights = marginal(3, 3, 0, 2, [(1, stats.norm())], psi)
    exact = np.log(np.trapezoid(heights * stats.norm.pdf(psi), psi) / heights[100])
    data = bj.TwoProportions.from_samples([1, 1, 1], [0, 0], nuisance_prior=JASP)
    assert_allclose(bj.bayes_factor(data, 0).log_bf10, exact, rtol=1e-8)
    assert data.replace(nuisance_prior=bj.priors.Normal(0, [1, 2])).shape == (2,)
    # Only this outcome and its mirror image come near the threshold.
    rule = bj.BayesFactorRule(0, np.exp(exact + np.array([-1e-5, 1e-5])))
    design = {"truth": 0, "n": 3, "n2": 2, "baseline": 0.5}
    assert_allclose(bj.power(bj.TwoProportions, rule, **design, nuisance_prior=JASP), [2 / 32, 0])
    drawn = bj.draw(bj.TwoProportions, **design, nuisance_prior=JASP, draws=9, seed=0)
    assert str(drawn.nuisance_prior) == "Normal(0, 1)"


def test_a_heavy_tailed_prior_where_the_likelihood_levels_off():
    # With 1 of 1 against 1 of 2, the likelihood is e^ψ·(e^ψ − 1 − ψ)/(e^ψ − 1)², and ½ at 0.
    def exact(scale):
        def joint(psi):
            likelihood = mp.exp(psi) * (mp.expm1(psi) - psi) / mp.expm1(psi) ** 2
            return 2 * likelihood / (mp.pi * scale * (1 + (psi / scale) ** 2))

        beyond = 2 * mp.atan(scale / mp.mpf(200)) / mp.pi
        return float(mp.log(mp.quad(joint, [-200, -20, -3, 1, 5, 20, 200]) + beyond))

    for scale in (1, 30, 3000, 1e6):
        found = bj.bayes_factor(proportions(1, 1, 1, 2), 0, prior=bj.priors.Cauchy(0, scale))
        assert_allclose(found.log_bf10, exact(scale), atol=1e-9)


def test_a_bayes_factor_that_diverges_is_refused():
    # With all successes against all failures the likelihood grows like ψ, and Cauchy has no mean.
    with pytest.raises(ValueError, match="tail is too heavy"):
        bj.bayes_factor(proportions(5, 5, 0, 5), 0, prior=bj.priors.Cauchy(0, 1))


def test_fishers_test_against_scipy():
    tables = np.array([(0, 10, 0, 7), (3, 10, 9, 12), (18, 1129, 0, 1131), (5, 5, 0, 5)])
    s1, n1, s2, n2 = tables.T
    nulls = np.array([0, -3, 0.4, 7])[:, None]
    law = stats.nchypergeom_fisher(n1 + n2, n1, s1 + s2, np.exp(nulls))
    counts = np.arange(19)[:, None, None]
    less, greater = ((law.pmf(counts) * side).sum(0) for side in (counts <= s1, counts >= s1))
    exact = {"less": less, "greater": greater, None: np.minimum(2 * np.minimum(less, greater), 1)}
    for side, expected in exact.items():
        assert_allclose(bj.p_value(proportions(*tables.T), nulls, side), expected, rtol=1e-8)


def test_fishers_test_at_large_counts():
    assert_sweeps(sweep_common.p_value("TwoProportions"), 24)
    huge = {"successes1": 5e8 + 4e4, "trials1": 1e9, "successes2": 5e8, "trials2": 1e9}
    exact = common_tests.upper_tail("TwoProportions", null=-2e-4, **huge)
    assert_allclose(bj.p_value(bj.TwoProportions(**huge), -2e-4, "greater"), exact, rtol=1e-8)


def test_the_loops_have_derivatives_of_second_order():
    def both(psi):
        data = proportions(*jnp.array([3.0, 10, 9, 12]))
        return data.log_likelihood(psi) + data.log_tails(psi)[0]

    def exact(psi):
        terms = [mp.binomial(10, k) * mp.binomial(12, 12 - k) * mp.exp(k * psi) for k in range(11)]
        series = mp.hyp2f1(12, 12, 22, -mp.expm1(-psi))
        return mp.log(series * sum(terms[:4]) / sum(terms)) - 9 * psi

    with jax.enable_x64():
        found = jax.jit(jax.value_and_grad(jax.grad(both)))(0.4)
    assert_allclose(found, [float(mp.diff(exact, 0.4, order)) for order in (1, 2)], rtol=1e-8)


def test_extreme_nodes():
    first = {"successes1": [0, 0, 5e8], "trials1": [1, 1e9, 1e9]}
    second = {"successes2": [1, 0, 3], "trials2": [1, 1e9, 7]}
    assert unbounded_nodes_are_harmless(bj.TwoProportions, **first, **second)


def test_the_baseline_belongs_to_group_2():
    sizes = {"n": 50, "n2": 200, "draws": 40000, "seed": 0}
    counts = bj.draw(bj.PoissonRatio, truth=3, baseline=0.1, **sizes)
    assert_allclose([counts.count1.mean(), counts.count2.mean()], [15, 20], atol=0.1)
    outcomes = bj.draw(bj.TwoProportions, truth=1, baseline=0.1, **sizes)
    means = [50 * special.expit(special.logit(0.1) + 1), 20]
    assert_allclose([outcomes.successes1.mean(), outcomes.successes2.mean()], means, atol=0.1)
