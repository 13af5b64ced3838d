"""The quick part of the accuracy sweep: a few cases of each model and of each family of priors."""

import pytest

import bayesjax as bj
from tests.sweep.__main__ import CHECKS
from tests.sweep.form import cases_of, run

QUICK = {
    "ExponentialRatio d at equal counts": ("single", "many", "table", "float32"),
    "ExponentialRatio d": ("single", "many"),
    "ExponentialMean d": ("single",),
    "PoissonRate d": ("single",),
    "Binomial d": ("single",),
    "UniformBound d": ("single",),
    "ExponentialRatio BetaPrime two-sided": ("single", "many", "table"),
    "ExponentialRate Gamma two-sided": ("single",),
    "ExponentialMean Uniform less": ("single",),
    "PoissonRate LogNormal two-sided": ("single",),
    "Binomial Beta two-sided": ("single", "float32"),
    "Binomial StretchedBeta greater": ("single",),
    "NormalMean StudentT two-sided": ("single",),
    "UniformBound BetaPrime two-sided": ("single",),
}


@pytest.mark.xdist_group("criterion")
@pytest.mark.parametrize("name", QUICK)
def test_within_tolerance(name):
    (check,) = (check for check in CHECKS if check.name == name)
    cases = cases_of(check, 8)
    for route in QUICK[name]:
        worst = run(check, route, cases)[0]
        assert worst.share <= 1, (route, worst)


# A prior's heavy tail far from its centre, and a posterior with a sharp bend far from its peak.
HARD = {
    "TwoSampleT StudentT greater": {"t": 0.5, "n1": 88, "n2": 24, "null": 0.75, "high": 2}
    | {"prior_df": 0.5, "prior_loc": -10_000, "prior_scale": 0.125},
    "Correlation d": {"r": 1 - 2**-18, "n": 3, "null": 1 - 2**-19},
}


@pytest.mark.xdist_group("criterion")
@pytest.mark.parametrize("name", HARD)
def test_hard_cases(name):
    (check,) = (check for check in CHECKS if check.name == name)
    case = {field: float(value) for field, value in HARD[name].items()}
    assert run(check, "single", [(100, case, float(check.exact(**case)))])[0].share <= 1


def test_every_public_model_is_swept():
    classes = {name for name in bj.__all__ if isinstance(getattr(bj, name), type)}
    models = {name for name in classes if issubclass(getattr(bj, name), bj.Model)} - {"Model"}
    assert models <= {check.name.split()[0] for check in CHECKS}
