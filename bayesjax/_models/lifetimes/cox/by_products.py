"""A quick Bayes factor for small samples: the partial likelihood as a product, with no logs."""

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


def product_methods(prior: Prior, side: str | None) -> Iterable[Method]:
    if side is None and type(prior) is BetaPrime:
        for rule in _RULES:
            yield Method(Configured(_log_bf10, rule), partial=True, least_rows=128)


def _log_bf10(
    rule: tuple[int, float], data: "CoxRatio", null: Real, prior: Prior, side: None
) -> Answer:
    count, spacing = rule
    centre, scale = jax.lax.stop_gradient(_rough_peak(data))
    t = spacing * (np.arange(count) - (count - 1) / 2) / _CORE
    steps = scale * jnp.asarray(_CORE * np.sinh(t), float)
    chances = data.chances(centre)
    decay, product = _relative_likelihood(data, chances, steps)
    values = exp(prior.log_density_on(data.parameter.domain, centre + steps) - decay) / product
    # The rule's error is the integrand's Fourier coefficient at one cycle for each node.
    # Those at a half and a quarter of that frequency bound it.
    turns = np.pi * np.arange(count)
    waves = np.stack([np.cos(0 * turns), np.cos(turns), np.cos(turns / 2), np.sin(turns / 2)], 1)
    columns = np.hstack([waves, np.eye(count)[:, [0, -1]].sum(1, keepdims=True)])
    total, half, *quarter, ends = weighted_sum(values, columns * np.cosh(t)[:, None])
    decay, product = _relative_likelihood(data, chances, log(null) - centre)
    log_bf10 = log(total * spacing * scale * product) + decay
    smooth = (magnitude(half) < 5e-5 * total) & (jnp.hypot(*quarter) < 0.03 * total)
    return only_if(smooth & (ends < 3e-8 * total) & jnp.isfinite(log_bf10), log_bf10)


def _rough_peak(data: "CoxRatio") -> tuple[Real, Real]:
    """Two of Newton's steps on the posterior under the default prior, on the logit scale."""
    total, centre = data.compared, 0.0
    target = (data.compared1 + 1) / (data.compared2 + 1)
    for _ in range(2):
        chances = data.chances(centre)
        expected, information = chances.sum() + 1e-9, (chances * (1 - chances)).sum() + 1e-9
        slope = information * (total + 2e-9) / (expected * (total + 2e-9 - expected))
        centre += clamp(log(target * (total + 2e-9 - expected) / expected) / slope, -4.0, 4.0)
    return centre, sqrt(
        (1 / (data.compared1 + 1) + 1 / (data.compared2 + 1)) / at_least(slope, 0.1)
    )


def _relative_likelihood(data: "CoxRatio", chances: Real, steps: Real) -> tuple[Real, Real]:
    """Steps away from where `chances` hold, the likelihood is e^(−decay)/product times as high.

    Each factor is written for the group that the step makes less likely, so none exceeds 1.
    """
    up, fall = steps > 0, exp(-magnitude(steps)) - 1

    def multiply(product: Real, pair: tuple[Real, Real]) -> tuple[Real, None]:
        return product * (1 + jnp.where(up, *pair) * fall), None

    pairs = jnp.where(data.odds > 0, 1 - chances, 0.0), chances
    product, _ = jax.lax.scan(multiply, jnp.ones_like(steps), pairs, unroll=64)
    return jnp.where(up, data.compared2, -data.compared1) * steps, product
