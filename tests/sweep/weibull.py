"""The Weibull models' Bayes factors. A case is twelve units a group at quantiles of a law."""

import numpy as np

import bayesjax as bj
from tests.oracles import weibull as oracle
from tests.sweep.form import Check, log_uniform

_HAZARDS = -np.log1p(-(np.arange(12) + 0.5) / 12)


def _draw(rng, size):
    return {
        "shape": log_uniform(rng, 0.4, 5),
        "failures": rng.integers(3, 13),
        "scale": log_uniform(rng, 0.3, 3),
        "null": rng.uniform(0.1, 0.95),
    }


def _sample(shape, failures, scale):
    """A test that stops at a failure. Rounded to float32, every route sees the same times."""
    shape, failures, scale = (np.asarray(x, float)[..., None] for x in (shape, failures, scale))
    last = _HAZARDS[failures.astype(int) - 1]
    x = scale * np.minimum(_HAZARDS, last) ** (1 / shape)
    return x.astype(np.float32).astype(float), 1.0 * (np.arange(12) < failures)


def _check(model, kind, **setting):
    def groups(shape, failures, scale):
        other = [_sample(shape, 7, 1)] if kind == "ratio" else []
        return [_sample(shape, failures, scale), *other]

    def ours(null, **case):
        times, events = zip(*groups(**case), strict=True)
        names = ("event1", "event2") if kind == "ratio" else ("event",)
        data = model.from_samples(*times, **dict(zip(names, events, strict=True)), **setting)
        return bj.bayes_factor(data, null).log_bf10

    def exact(null, **case):
        return oracle.log_bf10(kind, groups(**case), null, *setting.values())

    name = " ".join([model.__name__, *map(str, setting.values()), "default two-sided"])
    routes = ("single", "mixed", "float32") + ("many",) * (kind == "ratio")
    return Check(name, _draw, ours, exact, floor=1, tolerance=1e-6, routes=routes)


CHECKS = [
    _check(bj.WeibullRatio, "ratio"),
    _check(bj.WeibullLife, "life", life=0.1),
    _check(bj.WeibullLife, "life", life="mean"),
    _check(bj.WeibullReliability, "reliability", age=0.8),
    _check(bj.WeibullShape, "shape"),
]
