"""Generators of raw data: kernels that sizes share, and models that have no `Study`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import bayesjax as bj
from bayesjax.modelling import FINITE, Model, quantity

pytestmark = pytest.mark.xdist_group("design")


class Scores(Model):
    """Are some z scores all noise? Under the alternative each has variance 2."""

    z: np.ndarray = quantity(FINITE, "the scores", axes=1)
    scale: float = quantity(FINITE, "their scale", default=1.0)

    def omnibus_log_bf10(self):
        return jnp.sum(self.z**2 / 4 - jnp.log(2) / 2)


def scores(key, truth, n):
    return Scores(z=truth + jax.random.normal(key, (n,)))


def test_a_model_with_no_study_no_parameter_and_an_axis_of_its_own():
    def contrast(data):
        return data.z @ jnp.array([1.0, 1.0, -1.0]) > 1

    design = {"truth": [0, 1], "n": 3, "generator": scores, "draws": 20_000, "seed": 0}
    result = bj.simulate(Scores, [bj.BayesFactorRule(threshold=3), contrast], **design)
    z = bj.draw(Scores, **design).z
    assert z.shape == (2, 20_000, 3)
    cut = 4 * np.log(3 * 2**1.5)
    fires = np.stack([(z**2).sum(-1) > cut, z @ [1, 1, -1] > 1], -1)
    np.testing.assert_array_equal(result.count, fires.sum(1))
    exact = [stats.chi2.sf(cut, 3), stats.ncx2.sf(cut, 3, 3)]
    np.testing.assert_array_less(np.abs(result.rate[:, 0] - exact), 5 * result.stderr[:, 0])


def test_nearby_sizes_share_a_kernel_and_ignore_the_padding(compilations):
    def failures_and_time(n, count):
        design = {"truth": 1, "n": n, "draws": 20_000, "seed": 0}
        data = bj.draw(bj.ExponentialMean, generator=bj.Lifetimes(censor_count=count), **design)
        assert np.all(data.events == count)
        assert stats.kstest(data.time, stats.gamma(count).cdf).pvalue > 1e-4

    failures_and_time(17, 17)
    with compilations() as later:
        for n, count in [(18, 3), (21, 20), (24, 24)]:
            failures_and_time(n, count)
    assert not later
