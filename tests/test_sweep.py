"""The quick part of the accuracy sweep: a few cases of each model and of each family of priors."""

import pytest

from .sweep_core import CHECKS
from .sweep_form import cases_of, run

QUICK = {
    "ExponentialRatio d at equal counts": ("single", "many", "float32"),
    "ExponentialRatio d": ("single", "many"),
    "ExponentialMean d": ("single",),
    "PoissonRate d": ("single",),
    "Binomial d": ("single",),
    "UniformBound d": ("single",),
    "ExponentialRatio BetaPrime two-sided": ("single", "many"),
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
