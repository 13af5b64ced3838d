"""Likelihoods, reference priors and losses, written from their definitions in the parameter."""

from collections.abc import Callable
from typing import NamedTuple

from . import priors
from .integration import mp
from .priors import Curve, log


class Exact(NamedTuple):
    """A data set. The likelihood is zero outside its curve's range, which is inside `domain`."""

    likelihood: Curve
    domain: tuple
    log_reference_prior: Callable
    divergence: Callable  # from the whole data's law at one value to that at another
    kinks: Callable = lambda null: [null]

    def loss(self, value, null):
        return min(self.divergence(value, null), self.divergence(null, value))


_POSITIVE = (0, mp.inf)


def _scale_free(x):
    return -log(x)


def exponential_ratio(events1, time1, events2, time2):
    total = events1 + events2

    def divergence(true, other):
        # From means (1, true) to the nearest (m, other·m).
        nearest = (events1 + events2 * true / other) / total
        return total * log(nearest) + events2 * log(other / true)

    landmarks = priors.beta_prime(events1, events2, time2 / time1).landmarks
    curve = Curve(
        lambda x: -events2 * log(x) - total * log(time1 + time2 / x), 0, mp.inf, landmarks
    )
    return Exact(curve, _POSITIVE, _scale_free, divergence)


def _lifetime_divergence(events, rate_ratio):
    return events * (rate_ratio - 1 - log(rate_ratio))


def exponential_rate(events, time):
    curve = priors.gamma(events + 1, time)
    return Exact(curve, _POSITIVE, _scale_free, lambda a, b: _lifetime_divergence(events, b / a))


def exponential_mean(events, time):
    landmarks = [(time / (events + 1), time / (events + 1) ** 1.5)]
    curve = Curve(lambda x: -events * log(x) - time / x, 0, mp.inf, landmarks)
    return Exact(curve, _POSITIVE, _scale_free, lambda a, b: _lifetime_divergence(events, a / b))


def _x_log_ratio(x, y):
    return mp.zero if x == 0 else mp.inf if y == 0 else x * log(x / y)


def poisson_rate(count, exposure):
    return Exact(
        priors.gamma(count + 1, exposure),
        _POSITIVE,
        lambda x: -log(x) / 2,
        lambda a, b: exposure * (_x_log_ratio(a, b) + b - a),
    )


def binomial(successes, trials):
    failures = trials - successes

    def log_likelihood(p):
        return (successes and successes * log(p)) + (failures and failures * log(1 - p))

    return Exact(
        priors.beta(successes, failures)._replace(log=log_likelihood),
        (0, 1),
        priors.beta(mp.mpf(0.5), mp.mpf(0.5)).log,
        lambda a, b: trials * (_x_log_ratio(a, b) + _x_log_ratio(1 - a, 1 - b)),
        lambda null: [null, 1 - null],
    )


def normal_mean(mean, n, sigma):
    return Exact(
        priors.normal(mean, sigma / mp.sqrt(n)),
        (-mp.inf, mp.inf),
        lambda x: 0,
        lambda a, b: n * ((a - b) / sigma) ** 2 / 2,
    )


def uniform_bound(maximum, n):
    return Exact(
        Curve(lambda x: -n * log(x), maximum, mp.inf, [(maximum, maximum / n)]),
        _POSITIVE,
        _scale_free,
        lambda a, b: n * log(b / a) if a <= b else mp.inf,
    )


MODELS = {
    "ExponentialRatio": exponential_ratio,
    "ExponentialRate": exponential_rate,
    "ExponentialMean": exponential_mean,
    "PoissonRate": poisson_rate,
    "Binomial": binomial,
    "NormalMean": normal_mean,
    "UniformBound": uniform_bound,
    "DiscreteUniformBound": uniform_bound,
}


def model(name, **fields):
    return MODELS[name](**{field: mp.mpf(value) for field, value in fields.items()})
