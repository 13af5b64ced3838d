"""A quick Bayes factor for small samples: the partial likelihood as a product, with no logs."""

import functools
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from ...._engine.methods import Answer, Configured, Method, only_if
from ...._numerics.elementary import at_least, clamp, exp, log, magnitude, sqrt
from ...._numerics.quadrature.gauss import weighted_sum
from ...._numerics.types import Real
from ....priors import BetaPrime, Prior

if TYPE_CHECKING:
    from .cox_ratio import CoxRatio

#: The nodes of each trapezoid rule, and their spacing in standard errors.
_RULES = (32, 0.52), (96, 0.3)
# The nodes spread out beyond this many standard errors, where the tails are exponential.
_CORE = 5.0
_MOST_WRITTEN_OUT = 64


def product_methods(prior: Prior, side: str | None) -> Iterable[Method]:
    if side is None and type(prior) is BetaPrime:
        for rule in _RULES:
            yield Method(Configured(_log_bf10, rule), partial=True, least_rows=128)


def _log_bf10(
    rule: tuple[int, float], data: "CoxRatio", null: Real, prior: Prior, side: None
) -> Answer:
    count, spacing = rule
    centre, scale = jax.lax.stop_gradient(_rough_peak(data))
    t = spacing * (np.arange(count // 2) + 0.5) / _CORE
    distances, to_null = scale * jnp.asarray(_CORE * np.sinh(t), float), log(null) - centre
    # A step x from the centre multiplies the likelihood by e^(−nx)/Π(1 + p(e^(−x) − 1)), with n
    # and p the failures and chances of the group that it makes less likely. No factor exceeds 1.
    odds, fall = exp(centre) * data.odds, exp(-distances) - 1
    below = data.compared1, odds / (1 + odds)
    above = data.compared2, jnp.where(odds > 0, 1.0, 0.0) / (1 + odds)
    sums: Real = 0.0
    for way, (failures, chances) in ((-1, below), (1, above)):
        log_prior = prior.log_density_on(data.parameter.domain, centre + way * distances)
        values = exp(log_prior - failures * distances) / _product(chances, fall)
        sums += weighted_sum(values, _columns(t, way))
    total, half, *quarter, ends = sums
    failures, chances = (jnp.where(to_null < 0, *each) for each in zip(below, above, strict=True))
    product = _product(chances * (exp(-magnitude(to_null)) - 1), 1.0)
    log_bf10 = log(total * spacing * scale * product) + failures * magnitude(to_null)
    smooth = (magnitude(half) < 5e-5 * total) & (jnp.hypot(*quarter) < 0.03 * total)
    return only_if(smooth & (ends < 3e-8 * total) & jnp.isfinite(log_bf10), log_bf10)


def _rough_peak(data: "CoxRatio") -> tuple[Real, Real]:
    """The posterior's centre and width, were the logit of group 1's expected share a line."""
    first, second = data.compared1 + 1, data.compared2 + 1
    expected1, expected2 = data.expected1 + 0.01, data.compared - data.expected1 + 0.01
    slope = at_least(data.variance * (1 / expected1 + 1 / expected2), 0.3)
    centre = log(first * expected2 / (second * expected1)) / slope
    return clamp(centre, -30.0, 30.0), sqrt((1 / first + 1 / second) / slope)


def _columns(t: np.ndarray, way: int) -> np.ndarray:
    """One side's weights: for the integral, three Fourier coefficients and the last node.

    The rule's error is the coefficient at one cycle for each node. Those at a half and a quarter
    of that frequency bound it.
    """
    turns = np.pi * (way * (np.arange(len(t)) + 0.5) - 0.5)
    waves = np.cos(0 * turns), np.cos(turns), np.cos(turns / 2), np.sin(turns / 2)
    return np.stack([*waves, t == t[-1]], axis=1) * np.cosh(t)[:, None]


def _product(chances: Real, fall: Real) -> Real:
    """Π(1 + chance·fall). Written out, it is one loop over the nodes with nothing stored."""
    if len(chances) > _MOST_WRITTEN_OUT:
        return jnp.prod(1 + chances * jnp.expand_dims(fall, -1), axis=-1)
    return functools.reduce(operator.mul, (1 + chances[at] * fall for at in range(len(chances))))
