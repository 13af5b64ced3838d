"""The optional parts of the protocol: a default null, fields with axes, and omnibus tests."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from bayesjax.modelling import FINITE, Model, gamma_tails, quantity

pytestmark = pytest.mark.xdist_group("protocol")


class Scores(Model):
    """Are some z scores all noise? Under the alternative each has variance 2."""

    z: np.ndarray = quantity(FINITE, "the scores", axes=1)

    def omnibus_log_bf10(self):
        return jnp.sum(self.z**2 / 4 - jnp.log(2) / 2)

    def omnibus_log_p_value(self):
        return gamma_tails(jnp.log(jnp.sum(self.z**2) / 2), jnp.asarray(len(self.z) / 2))[1]


Z = np.array([[0.3, -2.0, 1.1], [4.0, 0.0, -3.0]])


def test_a_model_with_groups_and_no_parameter():
    data = Scores(z=Z)
    ratio = stats.norm.logpdf(Z, scale=2**0.5) - stats.norm.logpdf(Z)
    assert data.shape == (2,)
    assert_allclose(bj.bayes_factor(data).log_bf10, ratio.sum(1))
    assert_allclose(bj.p_value(data), stats.chi2.sf((Z**2).sum(1), 3))


def test_what_needs_a_parameter_says_so():
    for verb in (bj.estimate, bj.bayes_factor_sensitivity):
        with pytest.raises(ValueError, match=r"single parameter.*Scores has none"):
            verb(Scores(z=Z))
    with pytest.raises(ValueError, match="null cannot be given"):
        bj.bayes_factor(Scores(z=Z), 0)


def test_the_null_is_no_effect_unless_it_is_given():
    data = bj.OneSampleT(t=2.1, n=20)
    assert bj.p_value(data) == pytest.approx(2 * stats.t.sf(2.1, 19), rel=1e-9)
    assert bj.bayes_factor(data).log_bf10 == bj.bayes_factor(data, 0).log_bf10
    assert bj.power(bj.OneSampleT, bj.PValueRule(), truth=0, n=20) == pytest.approx(0.05, rel=1e-8)
    with pytest.raises(ValueError, match="null is needed: which mean"):
        bj.brc(bj.NormalMean(mean=1, n=4, sigma=1))
