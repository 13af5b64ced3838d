"""The check of Poisson counts for overdispersion."""

import itertools

import numpy as np
import pytest
from scipy import stats

import bayesjax as bj
from bayesjax._analysis.checks.declared import run_checks
from bayesjax._analysis.checks.overdispersion import _moments
from bayesjax._models.raw.samples import Rectangular


def test_large_counts_give_the_index_of_dispersion():
    x1, x2 = np.random.default_rng(0).poisson(5000, (2, 4, 12))
    pearson = sum(stats.chisquare(x, axis=-1).statistic for x in (x1, x2))
    check = bj.check_overdispersion(x1, x2)
    np.testing.assert_allclose(check.dispersion, pearson / 22)
    np.testing.assert_allclose(check.p_value, stats.chi2.sf(pearson, 22), atol=1e-3)


def test_the_moments_are_those_of_the_multinomial_law():
    exposure = np.array([0.1, 1, 3, 7])
    x = np.array([each for each in itertools.product(range(7), repeat=4) if sum(each) == 6])
    chances = stats.multinomial(6, exposure / exposure.sum()).pmf(x)
    excess, _, variance, third, _ = _moments(Rectangular(np, {"x": x, "exposure": exposure}))
    found = [chances @ excess**power for power in (1, 2, 3)]
    np.testing.assert_allclose(found, [0, variance[0], third[0]], atol=1e-12)


@pytest.mark.parametrize("spread", [0, 1, 2.5])
@pytest.mark.parametrize("rows", [2, 8, 40])
def test_poisson_counts_are_contradicted_at_most_one_time_in_twenty(rows, spread):
    random, draws = np.random.default_rng(rows), 4000
    exposure = np.exp(spread * random.normal(size=rows))
    means = np.array([0.05, 0.3, 2, 50])[:, None, None] * exposure / exposure.mean()
    x = random.poisson(means, (4, draws, rows))
    rates = bj.check_overdispersion(x, exposure1=exposure).contradicted.mean(-1)
    assert rates.max() < 0.05 + 4 * np.sqrt(0.05 * 0.95 / draws)


def test_a_reading_is_checked_level_by_level():
    counts = [[12, 30, 9], [25, 4, 14], [5, 6, 5], [7, 6, 8]]
    frame = {"n": np.ravel(counts), "arm": list("aaabbb" * 2), "site": list("uuuuuuvvvvvv")}
    reading = bj.read(bj.PoissonRatio, frame, value="n", group="arm", by="site")
    (check,) = run_checks(bj.PoissonRatio, reading.rows, reading.statistics)
    assert check.contradicted.tolist() == [True, False]
    assert check.p_value[0] == pytest.approx(bj.check_overdispersion(*counts[:2]).p_value)


def test_what_cannot_be_checked():
    assert "Not checked" in str(bj.check_overdispersion([0, 1, 0]))
    with pytest.raises(ValueError, match=r"x2 must be .* at index 1"):
        bj.check_overdispersion([1, 2], [3, -1])
