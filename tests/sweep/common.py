"""The sweep's checks for the t-tests, the correlation and the two-count models."""

import math

import numpy as np

import bayesjax as bj
from tests.oracles import common_tests, inference, priors
from tests.sweep.core import FORMS, binomial, draw_prior, stated_log_bf10
from tests.sweep.form import Check, log_uniform


def _score(rng):
    """In standard errors: mostly near, sometimes very far."""
    return rng.normal() * (2 if rng.random() < 0.7 else log_uniform(rng, 2, 300))


def _t_test(rng, df, size):
    """A t of a null effect, of a real one, or of an absurd one."""
    effect = rng.choice(
        [0, log_uniform(rng, 0.01, 10), log_uniform(rng, 10, 1e11)], p=[0.4, 0.45, 0.15]
    )
    t = np.clip(_score(rng) + rng.choice([-1, 1]) * effect * math.sqrt(size), -9e11, 9e11)
    centre = math.asinh(t / math.sqrt(size))
    error = math.sqrt((1 + t * t / (2 * df)) / (size + t * t))
    return t, lambda z: math.sinh(centre + np.clip(z * error, -10, 10))


# Each gives the fields, and a map from a distance in standard errors to a value of the parameter.


def one_sample_t(rng, size):
    t, value_at = _t_test(rng, size, size + 1)
    return {"t": t, "n": size + 1}, value_at


def two_sample_t(rng, size):
    n1, n2 = rng.permutation([size + 1, round(log_uniform(rng, 1, size + 1))])
    t, value_at = _t_test(rng, n1 + n2 - 2, n1 * n2 / (n1 + n2))
    return {"t": t, "n1": n1, "n2": n2}, value_at


def correlation(rng, size):
    error = 1 / math.sqrt(size)
    z = np.clip(rng.choice([_score(rng) * error, rng.normal(), rng.uniform(-8, 8)]), -8, 8)
    return {"r": math.tanh(z), "n": size + 2}, lambda k: math.tanh(np.clip(z + k * error, -8, 8))


def poisson_ratio(rng, size):
    counts = binomial(rng, size, 0)[0]
    count1, count2 = counts["successes"], counts["trials"] - counts["successes"]
    exposure1, exposure2 = (log_uniform(rng, 1e-4, 1e6) for _ in range(2))
    centre = (count1 + 0.5) / (count2 + 0.5) * exposure2 / exposure1
    error = math.sqrt(1 / (count1 + 0.5) + 1 / (count2 + 0.5))
    fields = {"count1": count1, "exposure1": exposure1, "count2": count2, "exposure2": exposure2}
    return fields, lambda z: centre * math.exp(np.clip(z * error, -25, 25))


def two_proportions(rng, size):
    sizes = rng.permutation(
        [size, size if rng.random() < 0.5 else round(log_uniform(rng, 1, size + 1))]
    )
    (s1, n1), (s2, n2) = (binomial(rng, n, 0)[0].values() for n in sizes)
    if (s1, s2) in ((0, n2), (n1, 0)):  # Under a Cauchy prior, such data have no Bayes factor.
        s1, n1 = s1 + 1, n1 + 2
    centre = math.log((s1 + 0.5) / (n1 - s1 + 0.5) * (n2 - s2 + 0.5) / (s2 + 0.5))
    error = math.sqrt(sum(1 / (count + 0.5) for count in (s1, n1 - s1, s2, n2 - s2)))
    fields = {"successes1": s1, "trials1": n1, "successes2": s2, "trials2": n2}
    return fields, lambda z: centre + z * error


DATA = {
    "OneSampleT": one_sample_t,
    "TwoSampleT": two_sample_t,
    "Correlation": correlation,
    "PoissonRatio": poisson_ratio,
    "TwoProportions": two_proportions,
}
_WITH_LOSS = list(DATA)[:-1]


def _with_null(name):
    def case(rng, size):
        fields, value_at = DATA[name](rng, size)
        usual = getattr(bj, name).parameter.no_effect
        return {**fields, "null": usual if rng.random() < 0.3 else value_at(_score(rng))}

    return case


def criterion(name):
    return Check(
        f"{name} d",
        _with_null(name),
        lambda null, **fields: bj.brc(getattr(bj, name)(**fields), null).statistic,
        lambda null, **fields: inference.criterion(common_tests.model(name, **fields), null),
    )


def at_fixed_time():
    """A life test that stopped at a time has the criterion of its counts."""

    def ours(null, count1, exposure1, count2, exposure2):
        first, second = (
            {"events1": count1, "time1": exposure1},
            {"events2": count2, "time2": exposure2},
        )
        return bj.brc(bj.ExponentialRatio(**first, **second, fixed_time=True), null).statistic

    return criterion("PoissonRatio")._replace(name="ExponentialRatio d at a fixed time", ours=ours)


def p_value(name):
    return Check(
        f"{name} p-value",
        _with_null(name),
        lambda null, **fields: bj.p_value(getattr(bj, name)(**fields), null, "greater"),
        lambda **case: common_tests.upper_tail(name, **case),
        floor=1e-30,
        routes=("mixed", *_routes(name)["routes"]),
    )


def _factor(label, name, family, case, hypotheses, **options):
    """`hypotheses` is a pair of functions of `null` and `high`: the package's and the oracle's."""

    def parts(null=0.0, high=0.0, **rest):
        prior = {key.removeprefix("prior_"): rest.pop(key) for key in list(rest) if "prior" in key}
        return rest, prior, (null, high)

    def ours(**case):
        fields, prior, ends = parts(**case)
        prior = getattr(bj.priors, family)(**{**_CENTRED.get(family, {}), **prior})
        return bj.bayes_factor(getattr(bj, name)(**fields), *hypotheses[0](*ends), prior).log_bf10

    def exact(**case):
        fields, prior, ends = parts(**case)
        prior = priors.prior(family, **{**_CENTRED.get(family, {}), **prior})
        return stated_log_bf10(common_tests.model(name, **fields), prior, hypotheses[1](*ends))

    return Check(f"{name} {label}", case, ours, exact, floor=1, **options)


_CENTRED = {"Cauchy": {"loc": 0.0}, "Normal": {"loc": 0.0}}
_USUAL = {
    "OneSampleT": ("Cauchy", "prior_scale"),
    "TwoSampleT": ("Cauchy", "prior_scale"),
    "Correlation": ("StretchedBeta", "prior_kappa"),
    "TwoProportions": ("Normal", "prior_scale"),
}


def usual_factor(name, form):
    """The null 0 with the default family of prior, at the default width or any other."""
    family, width = _USUAL[name]

    def case(rng, size):
        spread = 2 if rng.random() < 0.6 else 900
        return {**DATA[name](rng, size)[0], width: log_uniform(rng, 1 / spread, spread)}

    varying = next(iter(getattr(bj, name).quantities()))
    return _factor(
        f"usual {form}", name, family, case, FORMS[form], varying=varying, **_routes(name)
    )


def informed_factor(name, family, form):
    def case(rng, size):
        fields, value_at = DATA[name](rng, size)
        null, high = sorted(value_at(_score(rng)) for _ in range(2))
        error = abs(value_at(0.5) - value_at(-0.5)) or 1e-7
        prior = draw_prior(rng, family, value_at(_score(rng)) or error, error)
        return {**fields, "null": null, "high": high, **{f"prior_{k}": x for k, x in prior.items()}}

    varying = "high" if form == "less" else "null"
    return _factor(
        f"{family} {form}", name, family, case, FORMS[form], varying=varying, **_routes(name)
    )


def _routes(name):
    """Many rows of two proportions take too long to repeat for every case."""
    return {
        "routes": ("single", "float32", *(() if name == "TwoProportions" else ("many", "table")))
    }


def _estimates(name):
    """What the oracle makes of the ends of the credible region and of the compatible range."""

    def case(rng, size):
        return {**DATA[name](rng, size)[0], "aim": rng.choice([0.5, 0.9, 0.95, 0.999])}

    def mass(aim, **fields):
        found = bj.estimate(getattr(bj, name)(**fields), aim)
        data = common_tests.model(name, **fields)
        return inference.reference_mass(data, float(found.lower), float(found.upper))

    def share_of_threshold(aim, **fields):
        data = common_tests.model(name, **fields)
        end = float(bj.compatible(getattr(bj, name)(**fields), 8 * aim).upper)
        return aim if end == data.domain[1] else inference.criterion(data, end) / 8

    for label, ours in (("credible mass", mass), ("compatible upper", share_of_threshold)):
        yield Check(f"{name} {label}", case, ours, lambda aim, **_: aim, routes=("single",))


_INFORMED = {
    "OneSampleT": "Cauchy:interval Normal:two-sided StudentT:less",
    "TwoSampleT": "StudentT:greater Normal:interval Uniform:two-sided",
    "Correlation": "StretchedBeta:interval Normal:less Beta:two-sided",
    "PoissonRatio": "BetaPrime:two-sided BetaPrime:interval LogNormal:greater",
    "TwoProportions": "Normal:interval Cauchy:two-sided",
}

CHECKS = [
    *map(criterion, _WITH_LOSS),
    at_fixed_time(),
    *map(p_value, DATA),
    *(usual_factor(name, form) for name in _USUAL for form in ("two-sided", "greater")),
    *(informed_factor(name, *p.split(":")) for name in _INFORMED for p in _INFORMED[name].split()),
    *(check for name in _WITH_LOSS for check in _estimates(name)),
]
