"""The public names: their types, and their docstrings."""

import inspect
import re
from pathlib import Path

import pytest

import bayesjax as bj

# Each line that ends in "# wrong" must be a type error, and no other line may be.
PROGRAM = """
import jax.numpy as jnp
import numpy as np

import bayesjax as bj

data = bj.Binomial(successes=[6, 7], trials=10)
lives = bj.ExponentialRatio.from_samples([3, 5.5], np.ones(3), event1=(True, False))
d: float = float(bj.brc(lives, null=1, threshold=jnp.array([2.5, 5])).statistic[0])
bj.bayes_factor(data, bj.Interval(0, 0.5), "greater", bj.priors.Beta([1, 2], 1)).bf10.mean()
bj.bayes_factor(data, np.float32(0.5), prior=bj.priors.Normal(0, 1))
bj.posterior(data, bj.priors.Discrete([0.2, 0.5], [1, 1])).quantile([[0.1], [0.9]])
bj.estimate(data, side="less")
bj.power(bj.Binomial, bj.BRCRule(null=[0.4, 0.5], threshold=[2.5, 5]), truth=0.7, n=range(5, 9))
bj.simulate(bj.Binomial, bj.PValueRule(0.5, alpha=[0.05]), truth=0.7, n=9, draws=1e4, seed=0)

bj.brc("text")  # wrong
bj.brc(data, "text")  # wrong
bj.brc(data, ["text"])  # wrong
bj.brc(data, bj.Interval(0, 1))  # wrong
bj.bayes_factor(data, prior=3)  # wrong
bj.bayes_factor(data, 0.5, "bigger")  # wrong
bj.bayes_factor(data, method="bic")  # wrong
bj.Binomial(successes="six", trials=10)  # wrong
bj.priors.Normal(0, None)  # wrong
bj.power(bj.Binomial, "brc", truth=0.7, n=10)  # wrong
"""


def test_mypy_tells_right_calls_from_wrong_ones(monkeypatch, tmp_path):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(__file__).parents[1])  # for the project's settings and mypy's cache
    (program := tmp_path / "program.py").write_text(PROGRAM, encoding="utf-8")
    report, _, _ = api.run([str(program)])
    found = set(map(int, re.findall(r"program\.py:(\d+): error", report)))
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {number for number, line in lines if line.endswith("# wrong")}, report


# Methods that only the package calls.
INTERNAL = {
    *("as_prior", "at", "cause", "from_rows", "integrand", "named_values", "one_cdf"),
    *("one_quantile", "own_axes", "replace", "report", "requirements", "unchecked"),
}


def public_functions():
    """The modules' functions, the models' constructors and the results' methods."""
    for module in (bj, bj.priors, bj.plot, bj.modelling):
        for item in (getattr(module, name) for name in module.__all__):
            if inspect.isfunction(item):
                yield item
            elif inspect.isclass(item) and issubclass(item, bj.Model):
                names = ("from_samples", "from_summaries")
                yield from (getattr(item, name) for name in names if hasattr(item, name))
            elif hasattr(item, "to_dict") or item in (bj.Posterior, bj.Histogram, bj.Reading):
                for name, method in inspect.getmembers(item, callable):
                    if not name.startswith("_") and name not in INTERNAL:
                        yield method


def omissions(function):
    text = function.__doc__ or ""
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    parts = ["Args:"] * bool(names) + ["Returns:", ">>>"]
    undescribed = [name for name in names if not re.search(rf"^ +\**{name}:", text, re.MULTILINE)]
    return [part for part in parts if part not in text] + undescribed


def test_every_public_function_has_its_arguments_its_result_and_an_example():
    found = {f"{f.__module__}.{f.__qualname__}": omissions(f) for f in public_functions()}
    assert len(found) > 60
    assert {name: missing for name, missing in found.items() if missing} == {}
