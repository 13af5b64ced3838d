"""The sweep's checks for `CoxRatio` and `ExponentialGroups`."""

import math

import mpmath
import numpy as np
from scipy import special

import bayesjax as bj
from tests.oracles import cox
from tests.sweep.form import Check, log_uniform

_UNITS = 16


def _draw_samples(rng, size):
    """A case holds the seed of its samples."""
    return {"seed": rng.integers(2**20), "null": math.exp(rng.normal() * rng.choice([0.3, 3]))}


def _samples(seed):
    """Groups of 1 to 16 units, with ties and late entry. The other units are never at risk."""
    rng, named = np.random.default_rng(int(seed)), {}
    for group in "12":
        present = np.arange(_UNITS) <= rng.integers(_UNITS)
        entry = rng.integers(rng.choice([1, 10]), size=_UNITS)
        life = rng.weibull(log_uniform(rng, 0.5, 3), _UNITS) * log_uniform(rng, 3, 60)
        columns = {"x": entry + np.ceil(life), "entry": entry, "event": rng.random(_UNITS) < 0.8}
        named |= {name + group: values * present for name, values in columns.items()}
    return named


def _cox(seed):
    each = [_samples(one) for one in np.ravel(seed)]
    shape = (*np.shape(seed), _UNITS)
    return bj.CoxRatio.from_samples(
        **{name: np.reshape([one[name] for one in each], shape) for name in each[0]}
    )


def _exact(name):
    def exact(seed, null):
        first, a, b = cox.failures(**_samples(seed))
        return getattr(cox.Grid(first, a, b), name)(null) if (a * b).any() else math.nan

    return exact


def _draw_groups(rng, size):
    spread, case = rng.choice([0, 1 / math.sqrt(size), 3]), {}
    for group in "123":
        expected = log_uniform(rng, 0.3, size + 1) / 3
        case[f"events{group}"] = rng.poisson(expected)
        case[f"time{group}"] = expected * math.exp(spread * rng.normal())
    return case


def _by_group(case):
    return [
        np.stack(np.broadcast_arrays(*(case[name + group] for group in "123")), -1).astype(float)
        for name in ("events", "time")
    ]


def _groups(**case):
    events, time = _by_group(case)
    return bj.bayes_factor(bj.ExponentialGroups(events=events, time=time)).log_bf10


def _exact_groups(**case):
    events, time = _by_group(case)
    if not events.any():
        return 0.0
    free, step = np.linspace(-60, 70, 2601, retstep=True)
    x = free[:, None] + np.log(time)
    integral = special.logsumexp((events * special.log_expit(x) + special.log_expit(-x)).sum(1))
    with mpmath.workdps(40):
        total = mpmath.fsum(time)
        groups = zip(events, time, strict=True)
        terms = (mpmath.loggamma(n + 1) + n * mpmath.log(total / t) for n, t in groups)
        return float(mpmath.fsum(terms) - mpmath.loggamma(events.sum())) + integral + math.log(step)


CHECKS = [
    Check(
        "CoxRatio d",
        _draw_samples,
        lambda seed, null: bj.brc(_cox(seed), null).statistic,
        _exact("d"),
        tolerance=1e-5,
        routes=("single", "mixed", "float32"),
    ),
    Check(
        "CoxRatio log BF10",
        _draw_samples,
        lambda seed, null: bj.bayes_factor(_cox(seed), null).log_bf10,
        _exact("log_bf10"),
        floor=1,
        tolerance=1e-6,
    ),
    Check(
        "CoxRatio fractional log BF10",
        _draw_samples,
        lambda seed, null: bj.bayes_factor(_cox(seed), null, method="fractional").log_bf10,
        _exact("fractional"),
        floor=1,
        tolerance=1e-6,
        routes=("single", "mixed"),
    ),
    Check(
        "ExponentialGroups log BF10",
        _draw_groups,
        _groups,
        _exact_groups,
        floor=1,
        routes=("single", "mixed"),
    ),
]
