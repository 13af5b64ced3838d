"""The model of the manual's page on writing one, taken from that page."""

import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from bayesjax.modelling import Remedy
from tests.contract import CHECKS, Example
from tests.oracles import inference, models

pytestmark = pytest.mark.xdist_group("own model")

PAGE = Path(__file__).parents[2] / "docs" / "writing-a-model.md"


@pytest.fixture(scope="module")
def example():
    definition = re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    # Pickling finds a class through its module.
    module = sys.modules["own_model"] = types.ModuleType("own_model")
    exec(definition[1], vars(module))
    yield Example(module.NormalVariance, {"squares": [31, 0.2, 900], "n": [12, 1, 400]}, [1, 3, 2])
    del sys.modules["own_model"]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_contract(example, check):
    check(example)


def test_it_is_a_mean_life_with_half_as_many_failures(example):
    data, nulls = example.split(example.inputs)
    rows = zip(data.n / 2, data.squares / 2, strict=True)
    exact = [models.model("ExponentialMean", events=events, time=time) for events, time in rows]
    assert_allclose(example.expected["d"], list(map(inference.criterion, exact, nulls)), 1e-8)
    law, statistic = stats.chi2(data.n), data.squares / nulls
    assert_allclose(bj.p_value(data, nulls), 2 * np.minimum(law.cdf(statistic), law.sf(statistic)))


def test_the_page_analyses_and_plans_as_the_chi_square_test_does():
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    printed = []
    exec("\n".join(blocks[:3]), {"print": printed.append})
    analysis, power, simulated, with_heavy_tails = printed
    assert_allclose(analysis.p_value, 2 * stats.chi2.sf(32.75, 8))
    low, high = stats.chi2.ppf([0.025, 0.975], 20) / 2
    exact = stats.chi2.cdf(low, 20) + stats.chi2.sf(high, 20)
    assert_allclose(power, exact, 1e-7)
    assert abs(simulated.rate - exact) < 4 * (exact * (1 - exact) / 2000) ** 0.5
    squares = (np.random.default_rng(0).standard_t(5, (200_000, 20)) ** 2).sum(-1) * 3 / 5
    size = np.mean((squares < 2 * low) | (squares > 2 * high))
    assert abs(with_heavy_tails.rate - size) < 4 * (size * (1 - size) / 2000) ** 0.5


class AnySpread(bj.OneSampleT):
    pass


class OwnRate(bj.PoissonRate):
    remedies = (Remedy(AnySpread, "counts of any spread", same_scale=False, null_setting="mu"),)


def test_a_remedy_may_be_a_class_of_ones_own():
    counts = [0, 0, 1, 0, 25, 0, 31, 2, 0, 14]
    (remedy,) = bj.analyse(bj.read(OwnRate, {"count": counts}), null=2).remedies
    assert remedy.to_dict()["model"] == "any-spread"
    assert_allclose(remedy.p_value, stats.ttest_1samp(counts, 2).pvalue)
