"""The pictures: what each line holds is compared with a formula."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import bayesjax as bj
from tests.oracles.weibull import log_joint

pytestmark = pytest.mark.xdist_group("command line")

NORMAL = bj.NormalMean(mean=1, n=4, sigma=2)


@pytest.fixture
def ax():
    ax = Figure().add_subplot()
    yield ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)


def test_the_papers_figure(ax):
    assert bj.plot.intrinsic_loss([2, 10], ax=ax) is ax
    for n, line in zip((2, 10), ax.lines, strict=True):
        ratio, loss = line.get_data()
        np.testing.assert_allclose(loss, n * np.log((1 + ratio) ** 2 / (4 * ratio)), atol=1e-10)


def test_criterion(ax):
    assert bj.plot.criterion(NORMAL, 0, ax=ax) is ax
    nulls, d = ax.lines[0].get_data()
    np.testing.assert_allclose(d, (1 + (nulls - 1) ** 2) / 2)
    assert min(d[0], d[-1]) > 5
    shaded = ax.patches[0].get_path().get_extents(ax.patches[0].get_patch_transform())
    np.testing.assert_allclose(shaded.intervalx, [-2, 4])


def test_prior_and_posterior(ax):
    assert bj.plot.prior_and_posterior(NORMAL, 0, ax=ax) is ax
    laws = stats.norm(0, 2), stats.norm(0.8, 0.8**0.5)
    for law, line in zip(laws, ax.lines, strict=False):
        np.testing.assert_allclose(line.get_ydata(), law.pdf(line.get_xdata()), rtol=1e-7)


def test_prior_sensitivity(ax):
    assert bj.plot.prior_sensitivity(NORMAL, 0, ax=ax) is ax
    scales, decades = ax.lines[0].get_data()
    expected = stats.norm.pdf(1, 0, np.hypot(1, scales)) / stats.norm.pdf(1)
    np.testing.assert_allclose(10**decades, expected, rtol=1e-7)
    assert (scales[0], scales[-1]) == pytest.approx((0.2, 20))


def test_kaplan_meier(ax):
    times, failed = np.array([6, 6, 6, 7, 10, 13, 16.0]), np.array([1, 1, 0, 1, 0, 1, 0])
    assert bj.plot.kaplan_meier(times, failed, label=r"_$\bad$", ax=ax) is ax
    curve, censored, fit = ax.lines
    expected = stats.ecdf(stats.CensoredData.right_censored(times, failed == 0)).sf
    np.testing.assert_allclose(curve.get_ydata(), expected.evaluate(curve.get_xdata()))
    assert censored.get_xdata().tolist() == [6, 10, 16]
    np.testing.assert_allclose(fit.get_ydata(), np.exp(-fit.get_xdata() * 4 / 64))
    assert len(ax.get_legend().get_texts()) == 1


def test_spreads(ax):
    assert bj.plot.spreads([1, 2, 3], [0, 4, 8], ax=ax) is ax
    values, fit = ax.lines[3].get_data()
    np.testing.assert_allclose(fit, stats.norm.cdf(values, 4, 8.5**0.5))


def test_a_batch_is_refused(ax):
    with pytest.raises(ValueError, match="one data set"):
        bj.plot.criterion(bj.NormalMean(mean=[1, 2], n=4, sigma=2), ax=ax)


def test_weibull_probability(ax):
    x = stats.weibull_min.ppf((np.arange(20) + 0.5) / 20, 2, scale=100)
    assert bj.plot.weibull_probability(x, ax=ax) is ax
    (times, heights), (ends, line) = (each.get_data() for each in ax.lines)
    np.testing.assert_allclose(heights, 2 * np.log(times / 100), atol=1e-12)
    shape, _, scale = stats.weibull_min.fit(x, floc=0)
    np.testing.assert_allclose(line, shape * np.log(ends / scale), atol=1e-3)


def test_weibull_survival(ax):
    x = [62, 70, 75, 81, 84, 90, 97]
    assert bj.plot.weibull_survival(x, level=0.8, ax=ax) is ax
    ages, survival = ax.lines[-1].get_data()
    band = ax.collections[0].get_paths()[0].vertices
    drawn = [survival[300], *np.unique(band[band[:, 0] == ages[300], 1])]
    # The grid's weights, over log(−log R) and log k, are those of the reference posterior.
    logs = np.linspace(-12, 4, 3201)
    grid = log_joint(
        "reliability", [(x, np.ones(7))], logs[:, None], np.geomspace(0.1, 60, 200), ages[300]
    )
    density = np.exp(grid - grid.max()).sum(1)
    exact = np.interp([0.5, 0.9, 0.1], (density.cumsum() - density / 2) / density.sum(), logs)
    np.testing.assert_allclose(drawn, np.exp(-np.exp(exact)), atol=1e-3)
