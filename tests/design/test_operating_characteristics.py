"""Under its defaults, each model seldom rejects a true null, and finds larger effects more often.

These tests need no formula, so they can catch a definition that is itself wrong.
"""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_less

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("operating characteristics")


class Case(NamedTuple):
    """Truths that move away from the null on each side, and designs side by side."""

    null: float
    above: list
    below: list
    designs: dict


RATIOS = (1, [2, 5, 30], [1 / 2, 1 / 5, 1 / 30])
EFFECTS = (0, [0.5, 1.5, 4], [-0.5, -1.5, -4])
SIZES = {"n": [8, 30, 500]}
UNEQUAL = {"n": [8, 8, 400], "n2": [8, 400, 8]}
CONTINUOUS = {
    bj.ExponentialRatio: Case(*RATIOS, UNEQUAL),
    bj.ExponentialRate: Case(*RATIOS, SIZES),
    bj.ExponentialMean: Case(*RATIOS, SIZES),
    bj.NormalMean: Case(*EFFECTS, {**SIZES, "sigma": 1}),
    bj.UniformBound: Case(1, [1.01, 1.1, 3], [0.9, 0.7, 0.2], SIZES),
    bj.OneSampleT: Case(*EFFECTS, SIZES),
    bj.TwoSampleT: Case(*EFFECTS, UNEQUAL),
    bj.Correlation: Case(0, [0.4, 0.8, 0.99], [-0.4, -0.8, -0.99], SIZES),
}
# Most of these expect a few events only, and the two groups' sizes differ up to a hundredfold.
COUNTS = {
    bj.Binomial: Case(1e-3, [2e-3, 5e-3, 0.03], [], {"n": [1000, 5000, 30000]}),
    bj.PoissonRate: Case(1, [2, 5, 30], [], {"n": [1, 5, 30]}),
    bj.PoissonRatio: Case(1, [2, 5, 20], [], {"n": [1, 3, 30], "n2": [100, 3, 3], "baseline": 1}),
    bj.TwoProportions: Case(
        0,
        [0.7, 1.6, 3],
        [],
        {"n": [1e4, 3e4, 60], "n2": [1e6, 3e4, 20], "baseline": [1e-4, 1e-4, 0.2]},
    ),
    bj.DiscreteUniformBound: Case(100, [101, 120, 400], [90, 70, 20], {"n": [8, 30, 100]}),
}
# d > 5 is three standard errors, or 0.0027. BF10 > 10 can have a chance of at most 1/10, and
# ordinary designs give a tenth of that.
MOST_ERROR = {bj.BRCRule: 0.01, bj.BayesFactorRule: 0.02, bj.PValueRule: 0.05 + 1e-8}


def default_rules(model):
    needs = {bj.BRCRule: "loss", bj.BayesFactorRule: "default_prior", bj.PValueRule: "log_tails"}
    return [rule for rule, part in needs.items() if model.has(part)]


def assert_rises(rates, slack=1e-9):
    """Along the first axis, to near certainty."""
    assert_array_less(-slack, np.diff(rates, axis=0))
    assert_array_less(0.9, rates[-1])


@pytest.mark.parametrize(
    ("model", "rule"),
    [(model, rule) for model in CONTINUOUS | COUNTS for rule in default_rules(model)],
    ids=lambda kind: kind.__name__,
)
def test_exact_error_rates(model, rule):
    null, above, below, designs = (CONTINUOUS | COUNTS)[model]
    rates = bj.power(model, rule(null), truth=np.c_[[null, *above, *below]], **designs)
    assert_array_less(rates[0], MOST_ERROR[rule])
    if model in CONTINUOUS and rule is bj.PValueRule:
        assert_allclose(rates[0], 0.05, rtol=1e-6)
    if model in CONTINUOUS and rule is bj.BRCRule:
        assert_array_less(0.0005, rates[0])
    assert_rises(rates[:4])
    if below:
        assert_rises(rates[[0, 4, 5, 6]])


RATIO = bj.ExponentialRatio, {"n": 40, "n2": 120}
RATE, MEAN = (bj.ExponentialRate, {"n": 40}), (bj.ExponentialMean, {"n": 40})
# The rate and the mean are one model on two scales, so they share out the kinds of censoring.
CENSORED = {
    "ratio, fixed time": (*RATIO, bj.Lifetimes(censor_time=1)),
    "ratio, few failures": (*RATIO, bj.Lifetimes(censor_time=0.3)),
    "ratio, fixed failures": (*RATIO, bj.Lifetimes(censor_count=8)),
    "ratio, dropouts": (*RATIO, bj.Lifetimes(censor_rate=1)),
    "mean, few failures": (*MEAN, bj.Lifetimes(censor_time=0.3)),
    "rate, fixed failures": (*RATE, bj.Lifetimes(censor_count=8)),
    "mean, dropouts": (*MEAN, bj.Lifetimes(censor_rate=1)),
}
DRAWS = 1000


@pytest.mark.parametrize(("model", "sizes", "generator"), CENSORED.values(), ids=CENSORED)
def test_censored_error_rates(model, sizes, generator):
    truths = [1, 2, 5, 50, 1 / 2, 1 / 5, 1 / 50]
    data = bj.draw(model, truth=truths, generator=generator, draws=DRAWS, seed=0, **sizes)
    for kind in default_rules(model):
        rule = kind(1)
        rates = (rule.score(data) > rule.firing_cuts).mean(axis=-1)
        most = MOST_ERROR[kind]
        assert rates[0] < most + 3 * np.sqrt(most / DRAWS)
        assert_rises(rates[:4])
        assert_rises(rates[[0, 4, 5, 6]])
