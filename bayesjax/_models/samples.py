"""Checks on raw observations, for the models' `from_samples`."""

from typing import Any

import jax.numpy as jnp

from .._engine.checks import FINITE, Bounds, Requirement, broadcast_shape, enforce
from .._engine.precision import is_traced, to_host
from .._numerics.types import Real


def observations(
    name: str, values: Any, bounds: Bounds = FINITE, *, least: int = 1, whole: bool = False
) -> Real:
    """Observations along the last axis. Bad ones raise, or become NaN if they are traced."""
    values = bounds.accept(name, values)
    if values.ndim == 0 or values.shape[-1] < least:
        count = "a single number" if values.ndim == 0 else values.shape[-1]
        raise ValueError(
            f"{name} must be a list of at least {least} observation{'s' * (least > 1)},"
            f" but has {count}"
        )
    if is_traced(values):
        valid = bounds.contains(values) & ((values % 1 == 0) if whole else True)
        return jnp.where(valid, values, jnp.nan)
    if whole:
        host = to_host(values)
        enforce([Requirement(name, host, host % 1 == 0, "be a whole number")])
    return values


def indicators(name: str, values: Any) -> Real:
    """Observations that are 0 or 1, or false or true."""
    return observations(name, values, Bounds(0, 1, closed=(True, True)), whole=True)


def paired(**named: Real) -> None:
    """Refuse arrays that do not hold one entry for each observation."""
    if len({values.shape[-1] for values in named.values()}) > 1:
        lengths = " and ".join(f"{name} has {values.shape[-1]}" for name, values in named.items())
        raise ValueError(f"the lengths must match, but {lengths}")
    broadcast_shape(**named)
