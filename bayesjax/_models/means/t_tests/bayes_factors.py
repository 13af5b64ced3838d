"""Formulas for a t-test's Bayes factor, for a point null and a Cauchy, Student or normal prior."""

import math
from collections.abc import Callable, Iterable
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ...._engine.methods import Answer, Method, only_if
from ...._engine.precision import is_zero
from ...._numerics.distributions.noncentral_t import least_divergence, noncentral_kernel
from ...._numerics.distributions.tails import log_tails
from ...._numerics.elementary import (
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
from ...._numerics.quadrature.gauss import legendre_rule, legendre_tail, weighted_sum
from ...._numerics.types import Real
from ....priors import Cauchy, Normal, Prior, StudentT

# How far below its peak a log integrand is cut off.
_FADED = 24.0
_PANEL_NODES = 48


class TStatistic(Protocol):
    """Student's test, or Welch's at a given variance ratio."""

    @property
    def t(self) -> Real: ...
    @property
    def df(self) -> Real: ...
    @property
    def effective_size(self) -> Real: ...


def is_default_test(prior: Prior, null: Real, side: str | None) -> bool:
    """Whether it is the test of `default_factor`: a Cauchy prior at 0, against 0 on both sides."""
    return isinstance(prior, Cauchy) and side is None and is_zero(prior.loc) and is_zero(null)


def t_test_methods(prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
    if is_default_test(prior, null, side):
        yield Method(_quick_default_factor, partial=True, least_rows=4096)
        yield Method(default_factor)
    elif isinstance(prior, Cauchy | StudentT):
        yield Method(_one_panel_factor, partial=True)
    elif type(prior) is Normal and side is None:
        yield Method(_normal_factor)


def _normal_factor(data: TStatistic, null: Real, prior: Normal, side: None) -> Real:
    """Under a normal prior, t over √(1 + effective size · scale²) is noncentral t too."""
    k, tau = data.df + 1, data.t / sqrt(data.df)
    unit = jnp.sqrt(data.effective_size / k)
    spread = jnp.hypot(1, jnp.sqrt(data.effective_size) * prior.scale)
    marginal = noncentral_kernel(tau / spread, prior.loc * unit / spread, k) - log(spread)
    return marginal - noncentral_kernel(tau, null * unit, k)


def default_factor(data: TStatistic, null: Real, prior: Cauchy, side: None) -> Real:
    """The default test: a Cauchy prior at 0, against δ = 0 on both sides.

    A Cauchy law is a normal one whose variance g is inverse gamma, and δ integrates out given g.
    Put k = df + 1, τ² = t²/df, B = effective size · scale²/2 and u = 1/(effective size · g). Then

        BF10 = (1 + τ²)^(k/2) · √(B/π) · ∫ exp(−B·u) · (1 + τ²u/(1 + u))^(−k/2) / √(1 + u) du.

    In y = log(1 + (1 + τ²)·u) every singularity is at least π from the real line, so one
    Gauss–Legendre panel serves, from 0 to where the integrand has faded.
    """

    def height(y: Real, u: Real, half_k: Real, square: Real) -> Real:
        return y - half_k * log1p(square * u / (1 + u)) - log1p(u) / 2

    return _over_variance(data, prior, height, nodes=96)


def default_factor_on_few_nodes(data: TStatistic, prior: Cauchy) -> Real:
    """A quarter of the nodes are right to 1e-9 if B ≥ ½ and df is from 3 to a million."""

    def height(y: Real, u: Real, half_k: Real, square: Real) -> Real:
        # A third quicker, at the price of a rounding error that grows with k.
        return (half_k - 0.5) * ordinary_log1p(u) - (half_k - 1) * y

    return _over_variance(data, prior, height, nodes=24)


def _quick_default_factor(data: TStatistic, null: Real, prior: Cauchy, side: None) -> Answer:
    ample = (data.df >= 3) & (data.df <= 1e6) & (data.effective_size * prior.scale**2 >= 1)
    return only_if(ample, default_factor_on_few_nodes(data, prior))


def _over_variance(
    data: TStatistic, prior: Cauchy, height: Callable[..., Real], nodes: int
) -> Real:
    """`height` is the log integrand in y, but for its factor exp(−B·u)."""
    half_k, square = (data.df + 1) / 2, data.t * data.t / data.df
    rate = data.effective_size * prior.scale**2 / 2
    end = stop_gradient(_panel_end(half_k, square, rate))
    points, weights = legendre_rule(nodes)
    y = end * jnp.asarray(points, float)
    u = expm1(y) * (1 / (1 + square))
    total = weighted_sum(exp(height(y, u, half_k, square) - rate * u), weights)
    return (half_k - 1) * log1p(square) + log(total * end * jnp.sqrt(rate / math.pi))


def _panel_end(half_k: Real, square: Real, rate: Real) -> Real:
    """Each of the two decaying factors would fade at some u; their reciprocals add."""
    drop = _FADED + 2 + log1p(1 / rate) / 2
    growth = expm1(at_most(drop / at_least(half_k - 1, 1e-3), 60.0))
    return log1p((1 + square) / (rate / _FADED + at_least(square / growth - 1, 0.0)))


def _one_panel_factor(
    data: TStatistic, null: Real, prior: Cauchy | StudentT, side: str | None
) -> Answer:
    """Gauss–Legendre across the likelihood, on a sinh scale that tames the prior's poles."""
    k, tau = data.df + 1, data.t / sqrt(data.df)
    unit = jnp.sqrt(data.effective_size / k)
    low = null if side == "greater" else -jnp.inf
    high = null if side == "less" else jnp.inf

    def log_joint(effect: Real) -> Real:
        return prior.log_free_density(effect) + noncentral_kernel(tau, effect * unit, k)

    # Elsewhere the prior may be higher than at the likelihood's peak, and make up for its fall.
    peak, summit = clamp(tau / unit, low, high), clamp(prior.loc, low, high)
    lift = prior.log_free_density(summit) - prior.log_free_density(peak) + log1p(tau * tau) / 2
    level = least_divergence(tau, peak * unit)[0] + (_FADED + lift) / k
    ends = clamp(_contour(tau, level) / unit, low, high)

    scale = prior.scale * jnp.sqrt(getattr(prior, "df", 1.0))
    first, last = arcsinh((ends - prior.loc) / scale)
    nodes, weights = legendre_rule(_PANEL_NODES)
    sinh, cosh = sinh_cosh(first + (last - first) * jnp.asarray(nodes, float))
    height = log_joint(peak)
    values = exp(log_joint(prior.loc + scale * sinh) - height) * cosh
    total, *rest = weighted_sum(values, np.column_stack([weights, legendre_tail(_PANEL_NODES)]))
    # The panel must resolve the integrand, and floating point the panel.
    converged = sum(map(jnp.abs, rest)) < total * 1e-5
    converged &= last - first > jnp.abs(first) * 1e-6
    marginal = height + log(total * (last - first) * scale) - _log_mass(prior, null, side)
    return only_if(converged, marginal - noncentral_kernel(tau, null * unit, k))


def _log_mass(prior: Prior, null: Real, side: str | None) -> Real:
    if side is None:
        return 0.0
    below, above = log_tails(prior.log_free_density, prior.location(), null)
    return above if side == "greater" else below


def _contour(tau: Real, level: Real) -> Real:
    """Points just outside the two at which the least divergence has this level.

    It is convex, with curvature at least 1/(1 + τ²), so Newton's method stays outside them.
    """

    def step(_: int, d: Real) -> Real:
        value, slope = value_and_slope(lambda d: least_divergence(tau, d)[0], d)
        return d - (value - level) / slope

    reach = jnp.sqrt(2 * level * (1 + tau * tau))
    return jax.lax.fori_loop(0, 2, step, jnp.stack([tau - reach, tau + reach]))
