"""A table of scores says when it misses a draw, and only then does the verb run."""

import numpy as np
import pytest
from scipy import stats

import bayesjax as bj
from bayesjax._design.simulation.scorers import Scorer

pytestmark = pytest.mark.xdist_group("design")


@pytest.mark.parametrize(("alpha", "falls_back"), [(0.05, False), (0.99, True)])
def test_a_kink_matters_only_beside_a_threshold(monkeypatch, alpha, falls_back):
    """The two-sided p-value of a skewed statistic has its kink inside a piece of the table."""
    changes = []

    def replace(self, **fields):
        changes.append(fields)
        return super(Scorer, self).replace(**fields)

    monkeypatch.setattr(Scorer, "replace", replace)
    design = {"truth": 2, "n": 4, "draws": 100_000, "seed": 0}
    result = bj.simulate(bj.ExponentialMean, bj.PValueRule(2, alpha), **design)
    below = stats.gamma.cdf(bj.draw(bj.ExponentialMean, **design).time, 4, scale=2)
    assert result.count == np.sum(2 * np.minimum(below, 1 - below) < alpha)
    assert result.undefined == 0
    assert bool(changes) == falls_back
