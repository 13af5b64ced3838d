"""The forest plot."""

import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj

Figure = pytest.importorskip("matplotlib.figure").Figure


def test_each_study_has_its_interval_and_the_pool_a_diamond():
    data = bj.pool(bj.NormalMean(mean=[0, 3], n=1, sigma=1))
    ax = bj.plot.forest(data, ["a", "b"], prior=bj.priors.Normal(0, 1), ax=Figure().subplots())
    assert [each.get_text() for each in ax.get_yticklabels()] == ["a", "b", "all studies"]
    assert_allclose(ax.collections[0].get_segments()[1][:, 0], stats.norm(3).interval(0.95), 1e-6)
    assert_allclose(ax.patches[0].get_xy()[[0, 2], 0], stats.norm(1, 3**-0.5).interval(0.95), 1e-6)
    with pytest.raises(ValueError, match="labels must name 2 studies"):
        bj.plot.forest(data, ["a"])
