"""Quantiles from one pass over a density."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesjax._numerics.quadrature.cumulative import WINDOW_NODES, quantiles_of
from bayesjax._numerics.types import Anchor

CHANCES = np.array([0.001, 0.3, 0.5, 0.975])


def quantiles(log_f, low=-np.inf, high=np.inf):
    anchors = [Anchor(0.4, 1.0), Anchor(-30.0, 9.0)]
    return quantiles_of(
        log_f, anchors, jnp.asarray(low), jnp.asarray(high), CHANCES, WINDOW_NODES[1]
    )


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64():
        yield


def test_a_heavy_tail_and_one_too_heavy_to_integrate():
    student = jax.jit(lambda df: quantiles(lambda x: -(df + 1) / 2 * jnp.log1p(x * x / 2)))
    found, error = student(2.0)
    assert error < 1e-12
    assert_allclose(found, stats.t(2).ppf(CHANCES), 1e-10, 1e-11)
    assert student(0.0)[1] > 1e-3


def test_a_finite_end_and_the_derivative_in_it():
    def beyond(low):
        return quantiles(lambda x: -x * x / 2, low)[0]

    found, slope = jax.jit(lambda low: jax.jvp(beyond, (low,), (1.0,)))(1.5)
    exact = stats.truncnorm(1.5, np.inf).ppf(CHANCES)
    assert_allclose(found, exact, 1e-11)
    assert_allclose(slope, (1 - CHANCES) * stats.norm.pdf(1.5) / stats.norm.pdf(exact), 1e-8)
