"""Sums over the components of a mixture prior, for one row."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp

from ..._numerics.quadrature.sinh_rule import log_sum
from ..._numerics.types import Real
from ...priors import Prior
from ...priors._mixture import terms

T = TypeVar("T")


def map_components(function: Callable[[Prior], T], prior: Prior) -> tuple[Real, T]:
    """The components' shares, and their results stacked on a first axis.

    Components of one family go through one loop, so that they compile once.
    """
    groups: dict[object, list[tuple[Real, Prior]]] = {}
    for share, component in terms(prior):
        leaves, structure = jax.tree.flatten(component)
        groups.setdefault((structure, *map(jnp.shape, leaves)), []).append((share, component))
    results = []
    for group in groups.values():
        shares, stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *group)
        results.append((shares, jax.lax.map(function, stacked)))
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *results)


def log_mixture(shares: Real, logs: Real) -> Real:
    """log Σ shares·exp(logs), over the first axis of `logs`."""
    present = shares > 0
    log_shares = jnp.where(present, jnp.log(jnp.where(present, shares, 1.0)), -jnp.inf)

    def one(logs: Real) -> Real:
        total = log_sum(log_shares + logs)
        # A share of 0 has no log, but the sum still has a derivative in it.
        ratios = jnp.exp(jnp.minimum(jnp.where(total > -jnp.inf, logs - total, -jnp.inf), 80.0))
        return total + jnp.log1p(jnp.sum(jnp.where(present, 0.0, shares) * ratios))

    return jnp.vectorize(one, signature="(k)->()")(jnp.moveaxis(logs, 0, -1))
