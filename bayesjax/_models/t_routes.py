"""Faster routes to a t-test's Bayes factor, for a point null and a Cauchy or Student prior."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from .._numerics.elementary import (
    arcsinh,
    at_least,
    at_most,
    clamp,
    exp,
    expm1,
    log,
    log1p,
    ordinary_log1p,
    sinh_cosh,
    sqrt,
    value_and_slope,
)
from .._numerics.gauss import legendre_rule, legendre_tail, weighted_sum
from .._numerics.noncentral import least_divergence, noncentral_kernel
from .._numerics.precision import by_precision, constant, is_zero
from .._numerics.records import Real, static
from .._numerics.tails import log_tails
from ..priors import Cauchy, Prior, StudentT
from .protocol import Route

# How far below its peak a log integrand is cut off.
_FADED = 24.0
_PANEL_NODES = 48


def t_route(data: Any, prior: Prior, null: Real, side: str | None) -> Route | None:
    if isinstance(prior, Cauchy) and side is None and is_zero(prior.loc) and is_zero(null):
        return CauchyMixture(prior.scale)
    return OnePanel(prior, side) if isinstance(prior, Cauchy | StudentT) else None


class CauchyMixture(Route):
    """The default test: a Cauchy prior at 0, against δ = 0 on both sides.

    A Cauchy law is a normal one whose variance g is inverse gamma, and δ integrates out given g.
    Put k = df + 1, τ² = t²/df, B = effective size · scale²/2 and u = 1/(effective size · g). Then

        BF10 = (1 + τ²)^(k/2) · √(B/π) · ∫ exp(−B·u) · (1 + τ²u/(1 + u))^(−k/2) / √(1 + u) du.

    In y = log(1 + (1 + τ²)·u) every singularity is at least π from the real line, so one
    Gauss–Legendre panel serves, from 0 to where the integrand has faded.
    """

    scale: Real
    nodes: ClassVar[int] = 96

    def __call__(self, data: Any, null: Real) -> Real:
        half_k, square = (data.df + 1) / 2, data.t * data.t / data.df
        rate = data.effective_size * self.scale**2 / 2
        end = stop_gradient(_panel_end(half_k, square, rate))
        nodes, weights = legendre_rule(self.nodes)
        u, heights = self._heights(end * constant(nodes, end), half_k, square)
        total = weighted_sum(exp(heights - rate * u), weights)
        return (half_k - 1) * log1p(square) + log(total * end * jnp.sqrt(rate / math.pi))

    def _heights(self, y: Real, half_k: Real, square: Real) -> tuple[Real, Real]:
        """u, and the log integrand in y but for its factor exp(−B·u)."""
        u = expm1(y) * (1 / (1 + square))
        return u, y - half_k * log1p(square * u / (1 + u)) - log1p(u) / 2

    def cost(self) -> float:
        return 20 + 4 * self.nodes

    def shortcut(self) -> Route:
        return _ShortMixture(self.scale)


class _ShortMixture(CauchyMixture):
    """A quarter of the nodes are right to 1e-9 if B ≥ ½ and df is from 3 to a million."""

    nodes = 24
    partial = True

    def __call__(self, data: Any, null: Real) -> Real:
        ample = (data.df >= 3) & (data.df <= 1e6) & (data.effective_size * self.scale**2 >= 1)
        return jnp.where(ample, super().__call__(data, null), jnp.nan)

    def _heights(self, y: Real, half_k: Real, square: Real) -> tuple[Real, Real]:
        if y.dtype != np.float64:
            return super()._heights(y, half_k, square)
        # A third quicker, at the price of a rounding error that grows with k.
        u = expm1(y) * (1 / (1 + square))
        return u, (half_k - 0.5) * ordinary_log1p(u) - (half_k - 1) * y


def _panel_end(half_k: Real, square: Real, rate: Real) -> Real:
    """Each of the two decaying factors would fade at some u; their reciprocals add."""
    drop = _FADED + 2 + log1p(1 / rate) / 2
    growth = expm1(at_most(drop / at_least(half_k - 1, 1e-3), 60.0))
    return log1p((1 + square) / (rate / _FADED + at_least(square / growth - 1, 0.0)))


class OnePanel(Route):
    """Gauss–Legendre across the likelihood, on a sinh scale that tames the prior's poles."""

    prior: Any
    side: str | None = static()
    partial = True

    def __call__(self, data: Any, null: Real) -> Real:
        prior, k, tau = self.prior, data.df + 1, data.t / sqrt(data.df)
        unit = jnp.sqrt(data.effective_size / k)
        low = null if self.side == "greater" else -jnp.inf
        high = null if self.side == "less" else jnp.inf

        def log_joint(effect: Real) -> Real:
            return prior.log_free_density(effect) + noncentral_kernel(tau, effect * unit, k)

        # Elsewhere the prior may be higher than at the likelihood's peak, and make up for its fall.
        peak, summit = clamp(tau / unit, low, high), clamp(prior.loc, low, high)
        lift = prior.log_free_density(summit) - prior.log_free_density(peak) + log1p(tau * tau) / 2
        level = least_divergence(tau, peak * unit)[0] + (by_precision(k, _FADED, 14.0) + lift) / k
        ends = clamp(_contour(tau, level) / unit, low, high)

        scale = prior.scale * jnp.sqrt(getattr(prior, "df", 1.0))
        first, last = arcsinh((ends - prior.loc) / scale)
        nodes, weights = legendre_rule(_PANEL_NODES)
        sinh, cosh = sinh_cosh(first + (last - first) * constant(nodes, k))
        height = log_joint(peak)
        values = exp(log_joint(prior.loc + scale * sinh) - height) * cosh
        total, *rest = weighted_sum(values, np.column_stack([weights, legendre_tail(_PANEL_NODES)]))
        # The panel must resolve the integrand, and floating point the panel.
        converged = sum(map(jnp.abs, rest)) < total * by_precision(k, 1e-5, 1e-3)
        converged &= last - first > jnp.abs(first) * by_precision(k, 1e-6, 1e-2)
        marginal = height + log(total * (last - first) * scale) - self._log_mass(null)
        return jnp.where(converged, marginal - noncentral_kernel(tau, null * unit, k), jnp.nan)

    def _log_mass(self, null: Real) -> Real:
        if self.side is None:
            return 0.0
        below, above = log_tails(self.prior.log_free_density, self.prior.location(), null)
        return above if self.side == "greater" else below

    def cost(self) -> float:
        return 30 * _PANEL_NODES


def _contour(tau: Real, level: Real) -> Real:
    """Points just outside the two at which the least divergence has this level.

    It is convex, with curvature at least 1/(1 + τ²), so Newton's method stays outside them.
    """

    def step(_: int, d: Real) -> Real:
        value, slope = value_and_slope(lambda d: least_divergence(tau, d)[0], d)
        return d - (value - level) / slope

    reach = jnp.sqrt(2 * level * (1 + tau * tau))
    return jax.lax.fori_loop(0, 2, step, jnp.stack([tau - reach, tau + reach]))
