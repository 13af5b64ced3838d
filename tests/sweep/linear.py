"""The sweep's checks for ANOVA, regression and contingency tables."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

import bayesjax as bj
from tests.oracles import linear
from tests.sweep.form import ROUTES, Check, log_uniform

#: Each prior's parameters in a case, and its SciPy distribution.
PRIORS = {
    "ZellnerSiow": (lambda rng: {"scale": log_uniform(rng, 0.02, 5)}, linear.zellner_siow),
    "InverseGamma": (
        lambda rng: {"shape": log_uniform(rng, 0.3, 100), "scale": log_uniform(rng, 1e-3, 100)},
        lambda shape, scale: stats.invgamma(shape, scale=scale),
    ),
}


def _listed(case, name):
    """The entries name0, name1, … on a last axis."""
    parts = [x for key, x in case.items() if key.rstrip("0123456789") == name]
    xp = jnp if isinstance(parts[0], jax.Array) else np
    return xp.stack(xp.broadcast_arrays(*parts), -1)


def _numbered(**lists):
    return {f"{name}{at}": x for name, values in lists.items() for at, x in enumerate(values)}


def _effect_variance(rng, size):
    return rng.choice([0, log_uniform(rng, 0.1, 100) / size, log_uniform(rng, 1e-3, 1e4)])


def _regression(rng, size):
    predictors = round(log_uniform(rng, 1, 300 if rng.random() < 0.3 else 10))
    n = float(np.float32(size + predictors + 1))
    explained = rng.chisquare(predictors) * (1 + n * _effect_variance(rng, n))
    r2 = min(explained / (explained + rng.chisquare(size)), 1 - 2**-23)
    return {"r2": r2, "n": n, "predictors": predictors}


def _anova(groups):
    def draw(rng, size):
        least = size if rng.random() < 0.2 else size / 3 if rng.random() < 0.5 else 1
        n = np.ceil([size + 1, *(log_uniform(rng, least, size + 1) for _ in range(groups - 1))])
        means = rng.normal(0, np.sqrt(1 / n + _effect_variance(rng, size)))
        return _numbered(means=means, sds=rng.uniform(0.5, 1.5, groups), n=n)

    return draw


def _with_prior(name, draw, fields, likelihood, family, varying):
    draw_prior, law = PRIORS[family]

    def parameters(case):
        return {key: case[key] for key in ("shape", "scale") if key in case}

    def ours(**case):
        data = getattr(bj, name.split()[0])(**fields(case))
        return bj.bayes_factor(data, prior=getattr(bj.priors, family)(**parameters(case))).log_bf10

    return Check(
        f"{name} {family}",
        lambda rng, size: draw(rng, size) | draw_prior(rng),
        ours,
        lambda **case: linear.log_bf10(likelihood(**fields(case)), law(**parameters(case))),
        floor=1,
        varying=varying,
        # Large batches of many groups take too long by the general rule.
        routes=("single", "mixed") if "10" in name and family == "InverseGamma" else ROUTES,
    )


def _contingency(fixed):
    def draw(rng, size):
        chances = np.outer(rng.dirichlet([1, 1]), rng.dirichlet([1, 1, 1])).ravel()
        chances *= np.exp(rng.normal(0, rng.choice([1, 1 / math.sqrt(size)]), 6))
        return _numbered(cell=rng.multinomial(int(size), chances / chances.sum()))

    def counts(case):
        cells = _listed(case, "cell")
        return cells.reshape(*cells.shape[:-1], 2, 3)

    return Check(
        f"Contingency {fixed} fixed",
        draw,
        lambda **case: bj.bayes_factor(bj.Contingency(counts=counts(case), fixed=fixed)).log_bf10,
        lambda **case: linear.contingency_log_bf10(counts(case), fixed),
        floor=1,
        varying="cell0",
    )


def _regression_fields(case):
    return {name: case[name] for name in ("r2", "n", "predictors")}


def _anova_fields(case):
    return {name: _listed(case, name) for name in ("means", "sds", "n")}


_MODELS = [
    ("Regression", _regression, _regression_fields, linear.regression_likelihood, "r2"),
    *(
        (f"OneWayAnova of {k}", _anova(k), _anova_fields, linear.anova_likelihood, "means0")
        for k in (3, 10)
    ),
]
CHECKS = [
    *(_with_prior(*model[:4], family, model[4]) for model in _MODELS for family in PRIORS),
    *map(_contingency, ("rows", "columns", "total")),
]
