"""The contract, over every built-in model."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bayesjax as bj
from bayesjax._engine.arguments import as_real
from tests import contract
from tests.contract import CHECKS, Example

_LIFETIMES = {"events": [10, 1, 400], "time": [6.08, 3, 190]}
_RATIO = {"time1": [659.7, 3, 250], "time2": [788.7, 40, 310]}


def _multiples(inputs, factors):
    return {k: as_real(k, inputs[k])[..., None] * np.float32(x) for k, x in factors.items()}


class WeibullExample(Example):
    """The first field's value stands for the first lifetime of its sample."""

    def split(self, inputs):
        name, *others = self.fields
        first, fields = inputs[name], {other: inputs[other] for other in others}
        if not isinstance(first, str):
            xp = jnp if isinstance(first, jax.Array) else np
            rest = xp.asarray([1, 0.5, 1.25, 2, 2.5, 3, 3.5, 4], xp.asarray(first).dtype)
            first = xp.where(np.arange(8) == 0, xp.asarray(first)[..., None], rest)
        fields |= {"x2": [1.0, 3, 4.5, 6]} if name == "x1" else {}
        return self.model(**{name: first}, **fields), inputs["null"]


_SPREADS = {"sd1": [2, 1, 3], "n1": [20, 3, 300], "sd2": [1, 1.5, 4], "n2": [14, 4, 250]}


class _ThreeStudies(Example):
    """Each input is the first study's value, and the other two studies are multiples of it."""

    def split(self, inputs):
        factors = {"estimates": [1, 2, 0.25], "stderrs": [1, 0.5, 2]}
        return self.model(**_multiples(inputs, factors)), inputs["null"]


class _FiveFailures(Example):
    """The input is the odds at the first failure, and those at the others are multiples of it."""

    def split(self, inputs):
        odds = _multiples(inputs, {"odds": [1, 0.5, 0.25, 2, 0.125]})
        totals = {"events1": 3, "events2": 2, "compared1": 3, "expected1": 2, "variance": 1}
        return self.model(**odds, **totals), inputs["null"]


class _ThreeGroups(Example):
    """Each input is the first group's value, and the other two groups' are multiples of it."""

    def split(self, inputs):
        factors = {"means": [1, 2, 0.25], "sds": [1, 0.5, 2], "n": [1, 2, 4]}
        return self.model(**_multiples(inputs, factors)), inputs["null"]


class _Omnibus(Example):
    """There is no null, so the checks of one do not apply."""

    without = (
        contract.broadcasts,
        contract.names_bad_input,
        contract.names_a_missing_part,
        contract.formulas_match_the_general_method,
    )


class _ThreeLifeTests(_Omnibus):
    """Each input is the first group's value, and the other two groups' are multiples of it."""

    def split(self, inputs):
        factors = {"events": [1, 2, 4], "time": [1, 0.5, 2]}
        return self.model(**_multiples(inputs, factors)), None


class _Table(_Omnibus):
    """The input is the first cell."""

    def split(self, inputs):
        first = inputs["counts"][..., None, None] * np.float32([[1, 0, 0], [0, 0, 0]])
        return self.model(counts=first + np.float32([[0, 3, 7], [4, 12, 0]])), None


EXAMPLES = [
    _ThreeGroups(
        bj.OneWayAnova,
        {"means": [1, 0.1, -3], "sds": [1, 2, 40], "n": [8, 2, 300]},
        [0, 0.3, 0],
        rigid=("null",),
    ),
    Example(
        bj.Regression,
        {"r2": [0.3, 0.01, 0.9], "n": [40, 5, 300], "predictors": [3, 1, 7]},
        [0, 0.3, 0],
        rigid=("null", "predictors"),
    ),
    _Table(bj.Contingency, {"counts": [10, 1, 400]}, 0, rigid=("null",)),
    _ThreeLifeTests(bj.ExponentialGroups, _LIFETIMES, 0, rigid=("null",)),
    _FiveFailures(bj.CoxRatio, {"odds": [1, 0.2, 6]}, [1, 2, 0.3]),
    WeibullExample(bj.WeibullRatio, {"x1": [0.1, 2.2, 9]}, [1, 2, 0.3]),
    WeibullExample(bj.WeibullLife, {"x": [0.1, 2.2, 9]}, [1, 2, 0.3]),
    WeibullExample(bj.WeibullReliability, {"x": [0.1, 2.2, 9], "age": [1, 2, 5]}, [0.9, 0.5, 0.3]),
    WeibullExample(bj.WeibullShape, {"x": [0.1, 2.2, 9]}, [1, 2, 0.3]),
    Example(
        bj.ExponentialRatio,
        {"events1": [9, 1, 300], "events2": [21, 4, 280], **_RATIO},
        [1, 2, 1.2],
    ),
    Example(bj.ExponentialRate, _LIFETIMES, [1, 0.1, 2], bj.priors.Gamma(2, 1.5)),
    Example(bj.ExponentialMean, _LIFETIMES, [1, 10, 0.5]),
    Example(bj.PoissonRate, {"count": [22, 1, 500], "exposure": [30, 4, 90]}, [1, 1, 5]),
    Example(bj.Binomial, {"successes": [6, 1, 682], "trials": [10, 12, 925]}, [0.5, 0.3, 0.75]),
    Example(bj.NormalMean, {"mean": [0.9, 0, -3], "n": [1, 99, 20], "sigma": [2, 1, 7]}, [1, 0, 0]),
    Example(bj.UniformBound, {"maximum": [0.85, 0.3, 0.7], "n": [10, 1, 200]}, [0.9, 2, 1]),
    Example(
        bj.DiscreteUniformBound,
        {"maximum": [9, 3, 10], "n": [1, 5, 40]},
        [10, 20, 12],
        bj.priors.Discrete(np.arange(1, 41), np.ones(40)),
        rigid=("maximum", "null"),
    ),
    Example(bj.OneSampleT, {"t": [2.1, 0, -5], "n": [20, 4, 300]}, [0, 0.3, -0.2]),
    Example(
        bj.TwoSampleT, {"t": [2.1, 0, -5], "n1": [20, 3, 300], "n2": [14, 4, 250]}, [0, 0.3, -0.2]
    ),
    Example(bj.VarianceRatio, _SPREADS, [1, 2, 0.5]),
    Example(
        bj.WelchT, {"mean1": [2.1, 0, -1], "mean2": [0.4, 0, -0.5], **_SPREADS}, [0, 0.3, -0.2]
    ),
    _ThreeStudies(
        bj.RandomEffects, {"estimates": [0.3, 0.1, -2], "stderrs": [0.2, 1, 0.1]}, [0, 0.3, -1]
    ),
    Example(bj.Correlation, {"r": [0.4, 0, -0.9], "n": [20, 5, 300]}, [0, 0.3, -0.88]),
    Example(
        bj.PoissonRatio,
        {"count1": [12, 1, 300], "exposure1": [4, 2, 90], "count2": [5, 3, 280], "exposure2": 5},
        [1, 2, 0.06],
    ),
    Example(
        bj.TwoProportions,
        {"successes1": [12, 1, 300], "trials1": [30, 5, 900], "successes2": 9, "trials2": 40},
        [0, 1, 0.5],
    ),
]


_COSTLY = ("WelchT", "WeibullLife")


def _cases(example):
    name = example.model.__name__
    group = pytest.mark.xdist_group(f"contract {name}")
    for check in CHECKS:
        if check not in getattr(example, "without", ()):
            # A table takes thousands of rows, and each row of these is a double integral.
            slow = check is contract.a_table_matches_rows_by_themselves and name in _COSTLY
            marks = [group, pytest.mark.optimised] if slow else group
            yield pytest.param(example, check, id=f"{name}-{check.__name__}", marks=marks)


@pytest.mark.parametrize(("example", "check"), [case for x in EXAMPLES for case in _cases(x)])
def test_contract(example, check):
    check(example)


def test_every_public_model_has_an_example():
    named = {name for name in bj.__all__ if name[0].isupper()}
    models = {name for name in named if issubclass(getattr(bj, name), bj.Model)} - {"Model"}
    assert models == {example.model.__name__ for example in EXAMPLES}
