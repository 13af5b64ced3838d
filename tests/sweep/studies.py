"""The sweep's checks for unequal variances and for several studies."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

import bayesjax as bj
from tests.oracles import studies
from tests.sweep.form import Check, log_uniform

# The oracles work in float64, and lose digits to cancellation in larger samples.
_LARGEST = 1e5


def _spreads(rng, size):
    n1 = min(size, _LARGEST)
    n1, n2 = rng.permutation([n1, round(log_uniform(rng, 2, n1 + 1))])
    sd1 = log_uniform(rng, 1e-6, 1e6)
    return {"sd1": sd1, "n1": n1, "sd2": sd1 * log_uniform(rng, 0.02, 50), "n2": n2}


def _groups(rng, size):
    case = _spreads(rng, size)
    error = math.sqrt(case["sd1"] ** 2 / case["n1"] + case["sd2"] ** 2 / case["n2"])
    return case | {"mean1": error * rng.normal() * log_uniform(rng, 1, 10), "mean2": 0.0}


def _variances(rng, size):
    case = _spreads(rng, size)
    error = math.sqrt(2 / case["n1"] + 2 / case["n2"])
    return case | {"null": (case["sd1"] / case["sd2"]) ** 2 * math.exp(3 * error * rng.normal())}


def _welch_p_value(mean1, sd1, n1, mean2, sd2, n2):
    return stats.ttest_ind_from_stats(mean1, sd1, n1, mean2, sd2, n2, equal_var=False).pvalue


def _three(first, second):
    """Three studies, as entries x0, x1, x2 and y0, y1, y2."""

    def draw(rng, size):
        ys = [second(rng, min(size, _LARGEST)) for _ in range(3)]
        spread = log_uniform(rng, 0.3, 10)
        xs = {f"x{at}": first(y) * rng.normal(1, spread) for at, y in enumerate(ys)}
        return xs | {f"y{at}": y for at, y in enumerate(ys)}

    return draw


def _stacked(case):
    xp = jnp if isinstance(case["x0"], jax.Array) else np
    rows = ([case[f"{name}{at}"] for at in range(3)] for name in "xy")
    return [xp.stack(xp.broadcast_arrays(*row), -1) for row in rows]


def _pooled(**case):
    t, n = _stacked(case)
    return bj.bayes_factor(bj.pool(bj.OneSampleT(t=t, n=n))).log_bf10


def _random_effects(**case):
    estimates, stderrs = _stacked(case)
    return bj.RandomEffects(estimates=estimates, stderrs=stderrs)


def _mass_below(high, case):
    return studies.random_effects_mass(*_stacked(case), stats.cauchy(0, 0.5**0.5), high)


def _credible_mass(**case):
    found = bj.estimate(_random_effects(**case))
    below, within, whole = (_mass_below(end, case) for end in (found.lower, found.upper, np.inf))
    return (within - below) / whole


_ESTIMATES = _three(lambda error: error, lambda rng, size: log_uniform(rng, 1, size + 1) ** -0.5)


CHECKS = [
    Check(
        "WelchT log_bf10",
        _groups,
        lambda **case: bj.bayes_factor(bj.WelchT(**case)).log_bf10,
        studies.welch_log_bf10,
        floor=1,
        smallest=2,
        varying="mean1",
        routes=("single", "mixed", "float32"),
    ),
    Check(
        "WelchT p_value",
        _groups,
        lambda **case: bj.p_value(bj.WelchT(**case)),
        _welch_p_value,
        smallest=2,
        varying="mean1",
    ),
    Check(
        "VarianceRatio p_value",
        _variances,
        lambda null, **case: bj.p_value(bj.VarianceRatio(**case), null, "greater"),
        lambda sd1, n1, sd2, n2, null: stats.f.sf((sd1 / sd2) ** 2 / null, n1 - 1, n2 - 1),
        smallest=2,
    ),
    Check(
        "pool OneSampleT log_bf10",
        _three(lambda n: 1, lambda rng, size: round(log_uniform(rng, 5, size + 5))),
        _pooled,
        lambda **case: studies.pooled_t_log_bf10(*_stacked(case)),
        floor=1,
        routes=("single", "mixed", "float32"),
    ),
    Check(
        "RandomEffects log_bf10",
        _ESTIMATES,
        lambda **case: bj.bayes_factor(_random_effects(**case)).log_bf10,
        lambda **case: np.diff(studies.random_effects_marginals(*_stacked(case)))[0],
        floor=1,
        routes=("single", "mixed", "float32"),
    ),
    Check(
        "RandomEffects less",
        _ESTIMATES,
        lambda **case: bj.bayes_factor(_random_effects(**case), 0, "less").log_bf10,
        lambda **case: math.log(2 * _mass_below(0.0, case)),
        floor=1,
        routes=("single", "mixed", "float32"),
    ),
    Check(
        "RandomEffects credible mass",
        _ESTIMATES,
        _credible_mass,
        lambda **_: 0.95,
        routes=("single",),
    ),
]
