"""Log densities, up to constants, written from their definitions."""

from collections.abc import Callable
from typing import NamedTuple

from .integration import mp


class Curve(NamedTuple):
    """A log density or log likelihood, its range, and the (place, width) of its features."""

    log: Callable
    low: float
    high: float
    landmarks: list


def log(x):
    # Rounded first: a point beside 1 is held exactly, in more digits than a logarithm can bear.
    return mp.log(+x)


def normal(loc, scale):
    return Curve(lambda x: -(((x - loc) / scale) ** 2) / 2, -mp.inf, mp.inf, [(loc, scale)])


def student_t(df, loc, scale):
    def log_density(x):
        return -(df + 1) / 2 * log(1 + ((x - loc) / scale) ** 2 / df)

    return Curve(log_density, -mp.inf, mp.inf, [(loc, scale)])


def cauchy(loc, scale):
    return student_t(mp.one, loc, scale)


def log_normal(loc, scale):
    landmarks = [(mp.exp(loc), mp.exp(loc) * min(scale, 1))]
    return Curve(lambda x: -(((log(x) - loc) / scale) ** 2) / 2 - log(x), 0, mp.inf, landmarks)


def gamma(shape, rate):
    landmarks = [((shape + 1) / rate, mp.sqrt(shape + 1) / rate)]
    return Curve(lambda x: (shape - 1) * log(x) - rate * x, 0, mp.inf, landmarks)


def exponential(rate):
    return gamma(1, rate)


def beta(a, b):
    landmarks = [((a + 1) / (a + b + 2), mp.sqrt((a + 1) * (b + 1) / (a + b + 2) ** 3))]
    return Curve(lambda x: (a - 1) * log(x) + (b - 1) * log(1 - x), 0, 1, landmarks)


def beta_prime(a, b, scale):
    centre = scale * (a + 1) / (b + 1)
    landmarks = [(centre, centre * mp.sqrt(1 / (a + 1) + 1 / (b + 1)))]
    return Curve(lambda x: (a - 1) * log(x) - (a + b) * log(1 + x / scale), 0, mp.inf, landmarks)


def stretched_beta(kappa):
    landmarks = [(0, mp.sqrt(kappa))]
    return Curve(lambda x: (1 / kappa - 1) * log((1 - x) * (1 + x)), -1, 1, landmarks)


def uniform(low, high):
    return Curve(lambda x: mp.zero, low, high, [])


FAMILIES = {
    "Normal": normal,
    "StudentT": student_t,
    "Cauchy": cauchy,
    "LogNormal": log_normal,
    "Gamma": gamma,
    "Exponential": exponential,
    "Beta": beta,
    "BetaPrime": beta_prime,
    "StretchedBeta": stretched_beta,
    "Uniform": uniform,
}


def prior(family, **parameters):
    return FAMILIES[family](**{name: mp.mpf(value) for name, value in parameters.items()})
