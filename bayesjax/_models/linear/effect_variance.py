"""What ANOVA and regression share: normal effects of variance g, and the null that g = 0."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from types import ModuleType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ..._domains import VARIANCES
from ..._engine.methods import Answer, Configured, Method, only_if
from ..._engine.precision import is_zero
from ..._numerics.distributions.tails import beta_tails
from ..._numerics.elementary import at_least, at_most, clamp, exp, log, log1p, sqrt
from ..._numerics.quadrature.gauss import weighted_sum
from ..._numerics.types import Anchor, Real
from ...priors import Prior, ZellnerSiow
from ..protocol import Model, Parameter

# Below the first value of log g the likelihood is level, and above the second it is a power of g.
_LEVEL, _POWER = -48.0, 300.0


class Balanced(NamedTuple):
    """A design whose likelihood is (1 + size·g)^(−df/2) (1 + ratio/(1 + size·g))^(−total_df/2)."""

    size: Real
    #: The explained sum of squares over the residual one.
    ratio: Real


class EffectVariance(Model):
    """A linear model with `df` standardised effects, which are normal with variance g."""

    classical_test = "F test"
    test_statistic = "F"
    parameter = Parameter("g", "variance of the standardised effects", VARIANCES, no_effect=0)

    @property
    def df(self) -> Real:
        """The degrees of freedom of the effects."""
        raise NotImplementedError

    @property
    def total_df(self) -> Real:
        """Those of the effects and the residuals together."""
        return self.sample_size() - 1

    def explained_ratio(self) -> Real:
        """The explained sum of squares over the residual one."""
        raise NotImplementedError

    def nearest_balanced(self) -> Balanced:
        """A design with much the same likelihood, which says where to put quadrature nodes."""
        raise NotImplementedError

    def log_likelihood_at(self, precision: Real, free: Real) -> Real:
        """At g = 1/`precision` = exp(`free`), of moderate size. Its constant is `Balanced`'s."""
        raise NotImplementedError

    def log_likelihood(self, free: Real) -> Real:
        near = clamp(free, _LEVEL, _POWER)
        return self.log_likelihood_at(exp(-near), near) - self.df / 2 * at_least(free - _POWER, 0.0)

    def peak_width(self) -> Real:
        """Of the likelihood of log g, when that is far from level."""
        return at_most(jnp.sqrt(2 / self.df + 2 / (self.total_df - self.df)), 1.0)

    def classical_statistic(self) -> tuple[Real, ...]:
        residual_df = self.total_df - self.df
        return self.explained_ratio() * residual_df / self.df, jnp.asarray(self.df), residual_df

    def omnibus_log_p_value(self) -> Real:
        """The F test."""
        logit = log(at_least(self.explained_ratio(), 1e-100))
        effects = jnp.zeros_like(logit) + self.df / 2
        return beta_tails(logit, effects, (self.total_df - self.df) / 2)[1]

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        if isinstance(prior, ZellnerSiow) and side != "less" and is_zero(null):
            yield Method(Configured(_default_factor, _FEW_NODES), partial=True, least_rows=4096)
            yield Method(Configured(_default_factor, _MANY_NODES), partial=True)


def peak_or_bend(estimate: Real, size: Real, width: Real) -> Anchor:
    """The anchor of log g, from an estimate of g and the width of the peak in log(1 + size·g)."""
    excess = at_least(size * estimate, width)
    return Anchor(log(excess / size), at_most(width * (1 + 1 / excess), 1.0))


def precise_copy(axes: int = 0) -> Real:
    """Declare a field in which `from_samples` keeps the digits that another field rounds away."""
    return dataclasses.field(default=None, repr=False, metadata={"axes": axes})  # type: ignore[return-value]


def refined(xp: ModuleType, value: Real, precise: Real | None, size: Real) -> Real:
    """The precise copy of a value that was rounded at this size, unless it is of another value."""
    if precise is None:
        return value
    return xp.where(abs(precise - value) <= size * 2.0**-22, precise, value)


@dataclasses.dataclass(frozen=True)
class _Trapezoid:
    """Nodes at s − bend·exp(−(s + knee)/bend) for even steps in s, to cover a long left tail."""

    nodes: int
    first: float
    last: float
    knee: float
    bend: float
    #: The most that the values' Fourier transform may be at ¾ of the Nyquist frequency.
    roughness: float
    #: The limits within which the rule has been verified. The last is on `_Peak.order`.
    most_df: float = math.inf
    least_residual_df: float = 0
    least_order: float = 0

    @functools.cached_property
    def scores_and_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights give the integral, that transform's two parts, and the two end values."""
        s, step = np.linspace(self.first, self.last, self.nodes, retstep=True)
        stretch = np.exp(-(s + self.knee) / self.bend)
        weights, phase = (1 + stretch) * step, 0.75 * np.pi * np.arange(self.nodes)
        ends = np.isin(s, s[[0, -1]])
        columns = weights, weights * np.cos(phase), weights * np.sin(phase), ends
        return s - self.bend * stretch, np.column_stack(columns)


_FEW_NODES = _Trapezoid(
    28,
    -8,
    9.5,
    knee=3,
    bend=1.5,
    roughness=1.5e-3,
    most_df=32,
    least_residual_df=8,
    least_order=0.45,
)
_MANY_NODES = _Trapezoid(96, -13, 18, knee=6, bend=2, roughness=1e-7)


def _default_factor(
    rule: _Trapezoid, data: EffectVariance, null: Real, prior: ZellnerSiow, side: str | None
) -> Answer:
    """The trapezoid rule in log(1/g). The prior of 1/g is gamma, and so nearly is its posterior."""
    rate = prior.scale**2 / 2
    design = data.nearest_balanced()
    peak, order = stop_gradient(_peak(design, data.df, data.total_df, rate))
    # It depends on nothing else, so that rows with the same df share their nodes' exponentials.
    width = stop_gradient(1 / sqrt(0.4 * data.df + 2.4))

    def log_joint(precision: Real, log_precision: Real) -> Real:
        log_prior = log_precision / 2 - rate * precision
        return log_prior + data.log_likelihood_at(precision, -log_precision)

    scores, weights = rule.scores_and_weights
    steps, centre = width * jnp.asarray(scores, float), log(peak)
    height = stop_gradient(log_joint(peak, centre))
    values = exp(log_joint(peak * exp(steps), centre + steps) - height)
    total, real, imaginary, at_ends = weighted_sum(values, weights)
    trusted = (real**2 + imaginary**2 < (rule.roughness * total) ** 2) & (at_ends < 1e-9 * total)
    # A narrower prior can make a second peak, beyond the nodes.
    trusted &= design.size * rate >= 0.25
    trusted &= (data.df <= rule.most_df) & (data.total_df - data.df > rule.least_residual_df)
    trusted &= order > rule.least_order
    log_marginal = height + log(total * width * jnp.sqrt(rate / math.pi))
    return only_if(trusted, log_marginal + data.total_df / 2 * log1p(data.explained_ratio()))


class _Peak(NamedTuple):
    """Of the posterior density of log(1/g)."""

    precision: Real
    #: Its curvature over that of a gamma kernel. It is near 0 for a plateau.
    order: Real


def _peak(design: Balanced, df: Real, total_df: Real, rate: Real) -> _Peak:
    """By Newton's method, on x = 1/(size·g)."""
    size, ratio = design
    shape, rate = (df + 1) / 2, rate * size
    x = shape / (rate + df / 2 + at_least(total_df / 2 - shape, 0.5) * ratio)
    for _ in range(3):
        a, b = 1 / (1 + x), 1 / (1 + (1 + ratio) * x)
        explained = total_df / 2 * ratio * a * b
        # The log density has slope shape − x·pull, and x·pull grows as the power `order` of x.
        pull = rate + df / 2 * a + explained
        order = at_least((rate + df / 2 * a * a + explained * (a + b - 1)) / pull, 0.1)
        half_step = clamp((shape - x * pull) / ((shape + x * pull) * order), -0.8, 0.8)
        x *= (1 + half_step) / (1 - half_step)
    return _Peak(x * size, order)
