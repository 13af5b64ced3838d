"""The ratio of two Poisson rates, and two proportions."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesjax as bj

from . import sweep_common
from .common_checks import assert_sweeps, unbounded_nodes_are_harmless
from .oracles import common_tests
from .oracles.integration import mp

pytestmark = pytest.mark.xdist_group("two_counts")


def rates(*fields):
    return bj.PoissonRatio(**dict(zip(bj.PoissonRatio.quantities(), fields, strict=True)))


def proportions(*fields):
    return bj.TwoProportions(**dict(zip(bj.TwoProportions.quantities(), fields, strict=True)))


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
        (rates(2, 1, 0, 5), 1, None, 1.4922098648189515),
        (proportions(18, 1129, 0, 1131), 0, None, 5.841726958889496),
        (proportions(120, 60000, 120, 60000), 0, "greater", -2.0659737478839206),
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


def test_the_proportions_likelihood_is_right_with_any_cells():
    groups = [(0, 1), (1, 1), (0, 40), (3, 10), (0, 1e7), (1e7, 1e7), (2, 1e5), (4e6, 1e7)]
    differences = np.array([0, -45, -9, 0.3, 4, 25])
    fields = np.array([(*a, *b) for a, b in itertools.combinations_with_replacement(groups, 2)])
    oracles = [common_tests.two_proportions(*map(mp.mpf, row)).likelihood.log for row in fields]
    exact = [[float(log(mp.mpf(x)) - log(mp.zero)) for x in differences] for log in oracles]
    with jax.enable_x64():
        kernel = jax.jit(jax.vmap(bj.TwoProportions.log_likelihood, (0, None)))
        found = np.asarray(kernel(proportions(*fields.T), differences))
    assert_allclose(found - found[:, :1], exact, rtol=3e-9, atol=3e-9)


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
