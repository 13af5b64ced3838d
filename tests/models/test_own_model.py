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
from tests.contract import CHECKS, Example
from tests.oracles import inference, models

pytestmark = pytest.mark.xdist_group("own model")

PAGE = Path(__file__).parents[2] / "docs" / "writing-a-model.md"


@pytest.fixture(scope="module")
def example():
    definition = re.search(r"```python\n(.*?)\ndata = ", PAGE.read_text(encoding="utf-8"), re.S)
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


def test_its_power_is_that_of_the_chi_square_test():
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    page = {"print": lambda _: None}
    exec("\n".join(blocks[:3]), page)
    low, high = stats.chi2.ppf([0.025, 0.975], 20) / 2
    exact = stats.chi2.cdf(low, 20) + stats.chi2.sf(high, 20)
    asked = {"rule": page["rule"], "truth": 2, "n": 20}
    assert_allclose(bj.power(page["PlannedVariance"], **asked), exact, 1e-7)
    found = bj.simulate(
        page["NormalVariance"], **asked, generator=page["normal_errors"], draws=2000, seed=1
    )
    assert abs(found.rate - exact) < 4 * (exact * (1 - exact) / 2000) ** 0.5
