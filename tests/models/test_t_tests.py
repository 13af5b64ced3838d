"""The t-tests: their statistics, their likelihood, their fast routes and their samplers."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from bayesjax._numerics.distributions.noncentral_t import noncentral_kernel
from tests.models.common_checks import assert_sweeps, grown, unbounded_nodes_are_harmless
from tests.oracles import common_tests
from tests.oracles.integration import mp
from tests.sweep import common as sweep_common

pytestmark = pytest.mark.xdist_group("t_tests")

WIDTH = 0.5**0.5
X, Y = [5.1, 6.3, 5.9, 7.2, 6.6], [4.8, 5.2, 4.1, 5.9]


def test_statistics_are_scipys():
    x, y = np.random.default_rng(0).normal(size=(2, 3, 7))
    one, two = bj.OneSampleT.from_samples, bj.TwoSampleT.from_samples
    assert_allclose(one(x, mu=0.4).t, stats.ttest_1samp(x, 0.4, axis=-1).statistic)
    assert_allclose(one(x, y).t, stats.ttest_rel(x, y, axis=-1).statistic)
    assert_allclose(two(x, Y, mu=-5).t, stats.ttest_ind(x + 5, [Y], axis=-1).statistic)
    assert_allclose(two([3.0], Y).t, -2 / np.std(Y, ddof=1) / 1.25**0.5)


def test_summaries_agree_with_samples():
    first = {"mean1": np.mean(X), "sd1": np.std(X, ddof=1), "n1": 5}
    second = {"mean2": np.mean(Y), "sd2": np.std(Y, ddof=1), "n2": 4}
    assert_allclose(bj.TwoSampleT.from_summaries(**first, **second).t, 2.356886878976169)
    one = bj.OneSampleT.from_summaries(mean=np.mean(X), sd=np.std(X, ddof=1), n=5, mu=5)
    assert_allclose(one.t, 3.4729797480883855)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_does_not_matter(unit):
    scaled = bj.TwoSampleT.from_samples(np.multiply(X, unit), np.multiply(Y, unit))
    assert_allclose(scaled.t, 2.356886878976169)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: bj.OneSampleT.from_samples([0.1] * 3), "x must not be constant"),
        (lambda: bj.OneSampleT.from_samples([X, [0] * 5]), "constant at index 1"),
        (lambda: bj.OneSampleT.from_samples([1.1, 2.1, 7.1], [1, 2, 7]), "x − y must not be const"),
        (lambda: bj.OneSampleT.from_samples([1.0]), "at least 2 observations"),
        (lambda: bj.OneSampleT.from_samples(X, Y), "lengths must match"),
        (lambda: bj.OneSampleT.from_samples(X, mu=np.nan), "mu must be"),
        (lambda: bj.OneSampleT.from_summaries(mean=1, sd=0, n=5), "sd must be"),
        (lambda: bj.OneSampleT(t=1, n=1), "n must be"),
        (lambda: bj.TwoSampleT.from_samples([1, 1], [2, 2]), "not both be constant"),
        (lambda: bj.TwoSampleT.from_samples([1], [2]), "at least 3 observations"),
        (lambda: bj.TwoSampleT.from_samples([X, X], [Y, Y, Y]), "do not broadcast"),
    ],
)
def test_bad_data_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_traced_constant_samples_give_nan_in_their_row_alone():
    t = jax.jit(lambda x: bj.OneSampleT.from_samples(x, mu=5).t)(jnp.array([X, [0.1] * 5]))
    assert_allclose(t, [3.47298, np.nan], rtol=1e-5)


@pytest.mark.parametrize(("k", "a"), [(2, -30), (2, 0.3), (2, 9), (3.5, -2), (200, 40)])
def test_the_oracles_integral_is_a_parabolic_cylinder_function(k, a):
    exact = mp.loggamma(k) + mp.mpf(a) ** 2 / 4 + mp.log(mp.pcfd(-k, -a))
    assert abs(common_tests.log_tilted_chi(mp.mpf(k), mp.mpf(a)) - exact) < 1e-12


def test_the_likelihood_is_right_at_every_size():
    sizes, scores = (2, 2.5, 3, 9, 400, 1e7), (-9, -3, -1, 1, 3, 9)
    cases = []
    for n, tau, z in itertools.product(sizes, (0, -0.3, 2, 50, -1e6), scores):
        t, effect = tau * (n - 1) ** 0.5, tau + z * ((1 + tau * tau / 2) / n) ** 0.5
        log = common_tests.model("OneSampleT", t=t, n=n).likelihood.log
        cases.append((tau, effect, n, float(log(mp.mpf(effect)) - log(mp.mpf(tau)))))
    tau, effect, n, exact = np.array(cases).T
    with jax.enable_x64():
        kernel = jax.vmap(noncentral_kernel)
        found = np.asarray(kernel(tau, effect, n) - kernel(tau, tau, n))
    assert_allclose(found, exact, rtol=1e-10, atol=3e-10)


def test_extreme_nodes():
    assert unbounded_nodes_are_harmless(bj.OneSampleT, t=[0, 3, -1e5, 1e9], n=[2, 1e9, 2, 30])


# JASP publishes the first two to 10 digits. The rest are from 32-digit quadrature.
@pytest.mark.parametrize(
    ("t", "sizes", "side", "prior", "exact"),
    [
        (2.3, (23,), "greater", bj.priors.Cauchy(0, 0.707), 1.3245067064142775),
        (2.3, (20,), "less", bj.priors.Cauchy(1, 0.707), -2.7420992212171256),
        (0.4, (25,), "greater", None, -1.2252291482617301),
        (0.4, (25,), "less", None, -1.8328373075040858),
        (900, (80, 120), None, None, 815.2817906106837),
        (2.7, (70000, 90000), None, None, -1.5251421183310632),
        (-60, (40, 40), "greater", None, -3.782799904004842),
        (-0.9, (53, 57), "greater", bj.priors.StudentT(3, 0.35, 0.102), -2.4467415790893217),
    ],
)
def test_cases_that_other_tools_miss(t, sizes, side, prior, exact):
    model = bj.OneSampleT if len(sizes) == 1 else bj.TwoSampleT
    data = model(**dict(zip(model.quantities(), (t, *sizes), strict=True)))
    assert_allclose(bj.bayes_factor(data, 0, side, prior).log_bf10, exact, rtol=1e-9)


def test_an_interval_null_has_no_jump():
    exact = {
        4.99: 3.6710885447417,
        5.02: 3.7017563732203,
        14.9: 10.34189248093,
        15.1: 10.43132524978,
    }
    for t, log_bf10 in exact.items():
        found = bj.bayes_factor(bj.OneSampleT(t=t, n=9), bj.Interval(-0.1, 0.1))
        assert_allclose(found.log_bf10, log_bf10, rtol=1e-9)


@pytest.mark.parametrize(("least", "side"), [(2, None), (4, None), (2, "greater")])
def test_fast_routes_agree_with_the_general_one(least, side):
    rng = np.random.default_rng(least)
    n = np.floor(least * 10 ** rng.uniform(0, 5, 400) ** rng.random(400) / 10 + least)
    t = rng.normal(size=400) * 10 ** rng.uniform(-1, 3, 400)
    data, prior = bj.OneSampleT(t=t, n=n), bj.priors.Cauchy(0, WIDTH)
    general = bj.bayes_factor(data, 0, bj.Interval(0 if side else -np.inf, np.inf), prior)
    fast = bj.bayes_factor(data, 0, side, prior)
    assert_allclose(fast.log_bf10, general.log_bf10, rtol=2e-9, atol=2e-9)


def test_the_default_tests_gradients_match_differences():
    def log_bf10(t, n, scale):
        return bj.bayes_factor(
            bj.OneSampleT(t=t, n=n), 0, prior=bj.priors.Cauchy(0, scale)
        ).log_bf10

    for point in np.array([[0, 2.5, 0.7], [5, 9, 1], [-300, 4000, 0.05]]):
        steps = np.diag(1e-5 * np.maximum(np.abs(point), 0.05))
        slopes = [(log_bf10(*point + h) - log_bf10(*point - h)) / (2 * h.sum()) for h in steps]
        with jax.enable_x64():
            found = np.array(jax.grad(log_bf10, (0, 1, 2))(*point.tolist()))
        assert_allclose(found, slopes, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    "check",
    [
        sweep_common.criterion("TwoSampleT"),
        sweep_common.p_value("OneSampleT"),
        sweep_common.usual_factor("TwoSampleT", "two-sided"),
        sweep_common.informed_factor("OneSampleT", "Cauchy", "interval"),
    ],
    ids=lambda check: check.name,
)
def test_against_mpmath(check):
    assert_sweeps(check)


@pytest.mark.parametrize("steps", [(6,), (1, 1, 4)])
def test_samplers_draw_noncentral_t_however_the_sample_grows(steps):
    one = grown(bj.OneSampleT.study(n=6), [{"n": n} for n in steps], truth=0.7)
    assert stats.kstest(one.t, stats.nct(5, 0.7 * 6**0.5).cdf).pvalue > 1e-3
    two = grown(bj.TwoSampleT.study(n=6, n2=12), [{"n": n, "n2": 2 * n} for n in steps], truth=-0.5)
    assert stats.kstest(two.t, stats.nct(16, -1).cdf).pvalue > 1e-3


def test_the_power_of_the_classical_test_is_scipys():
    rule = bj.PValueRule(null=0, alternative="greater", alpha=0.05)
    exact = stats.nct.sf(stats.t.isf(0.05, 48), 48, 0.5 * 12**0.5)
    assert_allclose(bj.power(bj.TwoSampleT, rule, truth=0.5, n=20, n2=30), exact, rtol=1e-7)
