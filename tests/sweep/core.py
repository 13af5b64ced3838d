"""The sweep's checks for the lifetime, count, normal and uniform models, and for every prior."""

import functools
import math

import numpy as np
from scipy.special import expit, logit

import bayesjax as bj
from tests.oracles import inference, models, priors
from tests.oracles.integration import mp
from tests.sweep.form import Check, log_uniform


def _unit(rng):
    return log_uniform(rng, 1e-2, 1e2) if rng.random() < 0.6 else log_uniform(rng, 1e-12, 1e12)


def _count(rng, size, least):
    """The size itself, or now and then a handful."""
    return size if rng.random() < 0.85 else float(rng.integers(least, 3))


def _distance(rng):
    """In standard errors: mostly near, sometimes very far."""
    return rng.normal() * (2 if rng.random() < 0.7 else log_uniform(rng, 2, 300))


def _positive(centre, error):
    return lambda z: centre * math.exp(np.clip(z * error, -25, 25))


# Each gives the fields, and a map from a distance in standard errors to a value of the parameter.


def exponential_ratio(rng, size, least, equal=False):
    counts = [_count(rng, size, least), float(round(log_uniform(rng, 1, size + 1)))]
    n1, n2 = (size, size) if equal else rng.permutation(counts)
    unit, ratio = _unit(rng), log_uniform(rng, 1e-3, 1e3)
    fields = {"events1": n1, "time1": unit * (n1 + 0.5), "events2": n2}
    fields["time2"] = unit * ratio * (n2 + 0.5)
    return fields, _positive(ratio, math.sqrt(1 / (n1 + 0.5) + 1 / (n2 + 0.5)))


def _counted(count, amount, power, fewest=None):
    def draw(rng, size, least):
        n, rate = _count(rng, size, least if fewest is None else fewest), _unit(rng)
        return {count: n, amount: (n + 0.5) / rate}, _positive(rate**power, (n + 0.5) ** -0.5)

    return draw


def binomial(rng, size, least):
    few = math.floor(log_uniform(rng, 1, size / 2 + 2)) - 1 if rng.random() < 0.6 else size // 3
    size = float(np.float32(size))
    k = few if rng.random() < 0.7 else float(np.float32(size - few))
    centre, error = logit((k + 0.5) / (size + 1)), math.sqrt(1 / (k + 0.5) + 1 / (size - k + 0.5))
    return {"successes": k, "trials": size}, lambda z: expit(np.clip(centre + z * error, -40, 15))


def normal_mean(rng, size, least):
    sigma = _unit(rng)
    mean = sigma * rng.normal() * log_uniform(rng, 0.01, 30)
    return {"mean": mean, "n": size, "sigma": sigma}, lambda z: mean + z * sigma / math.sqrt(size)


def uniform_bound(rng, size, least):
    maximum = _unit(rng)
    return {"maximum": maximum, "n": size}, lambda z: _positive(maximum, 1 / size)(z + 3)


DATA = {
    "ExponentialRatio": exponential_ratio,
    "ExponentialRate": _counted("events", "time", 1),
    "ExponentialMean": _counted("events", "time", -1),
    "PoissonRate": _counted("count", "exposure", 1, fewest=0),
    "Binomial": binomial,
    "NormalMean": normal_mean,
    "UniformBound": uniform_bound,
}


def draw_prior(rng, family, centre, error):
    """Parameters of a prior about `centre`, from far narrower than `error` to far wider."""
    size = abs(centre)
    width = max(error * log_uniform(rng, 1e-3, 1e4), size * 1e-5)
    shape, other = (log_uniform(rng, 1e-3, 1e9 if rng.random() < 0.3 else 30) for _ in range(2))
    share = min(max(size, 1e-6), 1 - 1e-6)
    matched = np.clip(shape * (1 - share) / share, 1.01e-3, 0.99e9)
    return {
        "Normal": {"loc": centre, "scale": width},
        "Cauchy": {"loc": centre, "scale": width},
        "StudentT": {"df": max(shape, 0.5), "loc": centre, "scale": width},
        "LogNormal": {"loc": math.log(size), "scale": min(width / size, 100)},
        "Gamma": {"shape": shape, "rate": (shape if rng.random() < 0.7 else 1) / size},
        "Exponential": {"rate": log_uniform(rng, 1e-4, 1e4) / size},
        "Beta": {"a": shape, "b": matched if rng.random() < 0.5 else other},
        "BetaPrime": {"a": shape, "b": other, "scale": size * (other + 0.5) / (shape + 0.5)},
        "StretchedBeta": {"kappa": 1 / shape},
        "Uniform": {"low": centre - width * rng.random(), "high": centre + width},
    }[family]


def _split(name, case):
    fields = {field: case[field] for field in getattr(bj, name).quantities()}
    return fields, {key[6:]: x for key, x in case.items() if key.startswith("prior_")}


def _criterion(name, draw, label="", **options):
    def case(rng, size):
        fields, value_at = draw(rng, size, 1)
        return {**fields, "null": value_at(_distance(rng))}

    return Check(
        f"{name} d{label}",
        case,
        lambda null, **fields: bj.brc(getattr(bj, name)(**fields), null).statistic,
        lambda null, **fields: inference.criterion(models.model(name, **fields), null),
        **options,
    )


# The null and the alternative from two values, for the package and for the oracle.
_ALL = [(-math.inf, math.inf)]
FORMS = {
    "two-sided": (lambda a, b: (a, None), lambda a, b: (a, _ALL)),
    "greater": (lambda a, b: (a, "greater"), lambda a, b: (a, [(a, math.inf)])),
    "less": (lambda a, b: (b, "less"), lambda a, b: (b, [(-math.inf, b)])),
    "interval": (
        lambda a, b: (bj.Interval(a, b), None),
        lambda a, b: ([(a, b)], [(-math.inf, a), (b, math.inf)]),
    ),
}


def stated_log_bf10(data, prior, hypotheses):
    """The oracle's value, or NaN if the prior's log mass on a side is near the stated −1e7."""
    regions = [side for side in hypotheses if isinstance(side, list)]
    least = min(inference.log_prior_mass(prior, side, data.domain) for side in regions)
    if not least - inference.log_prior_mass(prior, _ALL) > -9e6:
        return math.nan
    return inference.log_bf10(data, prior, *hypotheses)


def _bayes_factor(name, family, form):
    def case(rng, size):
        fields, value_at = DATA[name](rng, size, 0)
        low, high = sorted(value_at(_distance(rng)) for _ in range(2))
        error = abs(value_at(0.5) - value_at(-0.5)) or 1e-7
        prior = draw_prior(rng, family, value_at(_distance(rng)), error)
        return {**fields, "null": low, "high": high, **{f"prior_{k}": x for k, x in prior.items()}}

    def ours(null, high, **case):
        fields, prior = _split(name, case)
        hypotheses, prior = FORMS[form][0](null, high), getattr(bj.priors, family)(**prior)
        return bj.bayes_factor(getattr(bj, name)(**fields), *hypotheses, prior).log_bf10

    def exact(null, high, **case):
        fields, prior = _split(name, case)
        data, prior = models.model(name, **fields), priors.prior(family, **prior)
        return stated_log_bf10(data, prior, FORMS[form][1](null, high))

    varying = "high" if form == "less" else "null"
    routes = ("single", "many", "table", "float32")
    return Check(f"{name} {family} {form}", case, ours, exact, 1, varying=varying, routes=routes)


def _discrete_bound():
    """A prior in proportion to 1/N on 200 bounds, evenly spaced from 1."""

    def case(rng, size):
        step = round(log_uniform(rng, 1, 5e4))
        maximum = int(rng.integers(1, 190 * step))
        null = maximum + round(log_uniform(rng, 1, 1 + 10 * maximum / size)) - 1
        return {"maximum": maximum, "n": size, "null": null, "step": step}

    def ours(maximum, n, null, step):
        bounds = 1 + float(step) * np.arange(200)
        data = bj.DiscreteUniformBound(maximum=maximum, n=n)
        return bj.bayes_factor(data, null, prior=bj.priors.Discrete(bounds, 1 / bounds)).log_bf10

    def exact(maximum, n, null, step):
        bounds = [mp.mpf(1 + step * k) for k in range(200) if 1 + step * k != null]
        joint = mp.fsum((null / bound) ** n / bound for bound in bounds if bound >= maximum)
        return mp.log(joint / mp.fsum(1 / bound for bound in bounds))

    name = "DiscreteUniformBound Discrete two-sided"
    return Check(name, case, ours, exact, floor=1, routes=("single", "float32"))


def _credible_mass(name):
    """The posterior mass of the credible region, whose ends must also have one value of d."""

    def case(rng, size):
        return {**DATA[name](rng, size, 1)[0], "level": rng.choice([0.5, 0.9, 0.95, 0.999])}

    def ours(level, **fields):
        found = bj.estimate(getattr(bj, name)(**fields), level)
        data = models.model(name, **{field: float(x) for field, x in fields.items()})
        return inference.reference_mass(data, float(found.lower), float(found.upper))

    return Check(f"{name} credible mass", case, ours, lambda level, **_: level, routes=("single",))


def _compatible_end(name, end):
    """The oracle's d at an end of the compatible range, which must be the threshold."""

    def case(rng, size):
        return {**DATA[name](rng, size, 1)[0], "threshold": log_uniform(rng, 1.5, 50)}

    def ours(threshold, **fields):
        data = models.model(name, **fields)
        value = float(getattr(bj.compatible(getattr(bj, name)(**fields), threshold), end))
        d = inference.criterion(data, value)
        return max(d, threshold) if value in (data.likelihood.low, data.likelihood.high) else d

    exact = lambda threshold, **_: threshold  # noqa: E731
    return Check(f"{name} compatible {end}", case, ours, exact, routes=("single",))


_PAIRS = {
    "ExponentialRatio": "BetaPrime:two-sided BetaPrime:interval LogNormal:less Gamma:greater"
    " Cauchy:two-sided",
    "ExponentialRate": "Gamma:two-sided Exponential:interval Normal:greater Beta:two-sided",
    "ExponentialMean": "BetaPrime:greater Gamma:two-sided Uniform:less",
    "PoissonRate": "Gamma:two-sided Gamma:interval LogNormal:two-sided StudentT:less",
    "Binomial": "Beta:two-sided Beta:interval Normal:two-sided Gamma:less StretchedBeta:greater",
    "NormalMean": "Normal:two-sided Normal:interval Cauchy:greater StudentT:two-sided"
    " Uniform:interval LogNormal:two-sided",
    "UniformBound": "BetaPrime:two-sided Gamma:interval",
}

CHECKS = [
    _criterion(
        "ExponentialRatio",
        functools.partial(exponential_ratio, equal=True),
        " at equal counts",
        tolerance=1e-10,
    ),
    _criterion("ExponentialRatio", exponential_ratio, tolerance=1e-9),
    *(_criterion(name, DATA[name]) for name in list(DATA)[1:]),
    *(_bayes_factor(name, *pair.split(":")) for name in _PAIRS for pair in _PAIRS[name].split()),
    _discrete_bound(),
    *map(_credible_mass, DATA),
    *(_compatible_end(name, end) for name in DATA for end in ("lower", "upper")),
]
