"""The Bayes factors that need no prior: intrinsic, fractional and Schwarz."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import betaln

import bayesjax as bj
from tests.oracles.inference import intrinsic_log_bf10

pytestmark = pytest.mark.xdist_group("intrinsic")

# Lawless's breakdown times, each less its group's minimum, as the paper uses them.
TYPE_A = [9.5, 58.4, 12.1, 126.3, 139.6, 63.0, 83.2, 85.8, 30.9, 16.3, 34.6]
TYPE_B = [200.8, 60.9, 67.5, 131.7, 3.2, 103.4, 22.0, 128.6, 16.6, 23.8, 30.2]
AVERAGES = {"arithmetic": 0.2112, "geometric": 0.1899, "median": 0.2348}


@pytest.mark.parametrize("average", AVERAGES)
def test_lawless_data(average):
    found = bj.intrinsic_bayes_factor(TYPE_A, TYPE_B, null=1, average=average)
    assert found.bf10 == pytest.approx(AVERAGES[average], abs=5e-5)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("sizes", [(1, 1), (1, 2), (4, 7), (16, 15)])
def test_batches_with_ties_and_extreme_units_match_the_oracle(average, sizes):
    rng = np.random.default_rng(sizes)
    x1 = rng.exponential(size=(3, sizes[0])) * [[1], [1e-200], [1]]
    x1[2] = np.ceil(2 * x1[2])
    x2, nulls = np.ceil(rng.exponential(3, sizes[1])), np.array([[1], [1e-150]])
    expected = [[intrinsic_log_bf10(x, x2, null, average) for x in x1] for (null,) in nulls]
    found = bj.intrinsic_bayes_factor(x1, x2, nulls, average).log_bf10
    assert_allclose(found, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(("average", "reduce"), [("arithmetic", np.mean), ("median", np.median)])
def test_samples_that_span_several_strips(average, reduce):
    rng = np.random.default_rng(0)
    x1, x2 = rng.exponential(size=700), rng.exponential(size=300)
    improper = -stats.betaprime(700, 300).logpdf(r := x1.sum() / x2.sum()) - np.log(r)
    expected = improper + np.log(reduce(x1[:, None] * x2 / (x1[:, None] + x2) ** 2))
    found = bj.intrinsic_bayes_factor(x1, x2, 1, average).log_bf10
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("average", ["arithmetic", "median"])
def test_traced_gradient_matches_differences_and_bad_rows_are_nan(average):
    def log_bf10(x1, null):
        return bj.intrinsic_bayes_factor(x1, TYPE_B, null, average).log_bf10

    x1 = np.array([TYPE_A, [-1, *TYPE_A[1:]]])
    both = jax.jit(jax.vmap(jax.value_and_grad(log_bf10, (0, 1)), (0, None)))
    values, (in_x1, in_null) = both(jnp.asarray(x1, jnp.float32), 1.3)
    assert np.isnan(values).tolist() == [False, True]
    steps = 1e-5 * np.eye(11)
    slopes = (log_bf10(x1[0] + steps, 1.3) - log_bf10(x1[0] - steps, 1.3)) / 2e-5
    assert_allclose(in_x1[0], slopes, rtol=1e-3, atol=1e-6)
    assert_allclose(in_null[0], np.diff(log_bf10(x1[0], [1.29999, 1.30001])) / 2e-5, rtol=1e-3)


def test_float32_arrays_give_float32():
    found = bj.intrinsic_bayes_factor(jnp.array(TYPE_A), TYPE_B, 1, "median").bf10
    assert found.dtype == jnp.float32
    assert float(found) == pytest.approx(AVERAGES["median"], abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 0], [1], 1), "x1 must .* above 0, but is 0 at index 1"),
        (([1], [], 1), "x2 must be a list"),
        (([1], [1], -1), "null must"),
        (([1], [1], bj.Interval(1, 2)), "null must be a point"),
        (([1], [1], 1, "harmonic"), "average must be one of"),
        ((np.ones((2, 3)), np.ones((3, 3)), 1), "do not broadcast"),
        ((np.ones(40_000), np.ones(40_000), 1), "at most 1,000,000,000 pairs"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        bj.intrinsic_bayes_factor(*arguments)


def test_fractional_and_schwarz_factors_of_the_ratio():
    n1, t1, n2, t2, null = np.array([[11, 659.7, 11, 788.7, 1], [2, 5, 900, 310, 0.3]]).T
    data, total = bj.ExponentialRatio(events1=n1, time1=t1, events2=n2, time2=t2), n1 + n2
    log_kernel = total * np.log(t1 + t2 / null) - n1 * np.log(t1) - n2 * np.log(t2 / null)
    fractional = (
        betaln(n1, n2) - betaln(2 * n1 / total, 2 * n2 / total) + (1 - 2 / total) * log_kernel
    )
    schwarz = log_kernel + n1 * np.log(n1 / total) + n2 * np.log(n2 / total) - np.log(total) / 2
    assert_allclose(bj.bayes_factor(data, null, method="fractional").log_bf10, fractional, 1e-9)
    assert_allclose(bj.bayes_factor(data, null, method="schwarz").log_bf10, schwarz, 1e-9)
    assert np.exp(fractional[0]) == pytest.approx(0.2927, abs=5e-5)


def test_fractional_factor_of_a_mean_life_is_a_ratio_of_posterior_densities():
    found = bj.bayes_factor(bj.ExponentialMean(events=7, time=41702), 4000, method="fractional")
    trained, whole = stats.invgamma([1, 7], scale=[41702 / 7, 41702]).logpdf(4000)
    assert found.log_bf10 == pytest.approx(trained - whole, rel=1e-10)
