"""The share of true nulls among many tests, whatever the shape of the other effects.

The prior is a mixture of fixed components, on a grid in standard errors from the null. Effects near
the null cannot be told from none, so the fit leans towards the null, as in Stephens (2017), "False
discovery rates: a new deal". Unlike his, these components may have their peaks away from it.
"""

import math
from types import ModuleType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from ..._domains import PROBABILITIES, VARIANCES, Domain
from ..._engine.precision import apply, float64_scope
from ..._engine.rowwise import rowwise
from ..._hypotheses import Side
from ..._models.protocol import Model
from ..._numerics.mixture_weights import best_weights
from ..._numerics.types import Anchor, Real
from ...priors import Beta, LogNormal, Mixture, Normal, Prior
from ...priors._mixture import terms
from ..bayes_factors.bayes_factor import bayes_factor
from ..posteriors.posterior import posterior

#: In standard errors. Narrow components let effects gather at one size, near the null.
_NARROW_AT, _NARROW_WIDTH = np.arange(1.5, 4.6, 0.5), 0.2
# A single peak gives a share that is not too high, but only many effects can confirm its shape.
_FEWEST_EFFECTS = 500
# What a mixture's many weights may add to the log likelihood by chance.
_CHANCE_GAIN = 6


class Fit(NamedTuple):
    prior: Prior
    null_share: np.float64
    log_bf10: np.ndarray
    converged: bool

    def log_ratios(self) -> np.ndarray:
        """Each test's log marginal likelihood, less that under its null."""
        return np.logaddexp(np.log(self.null_share), np.log1p(-self.null_share) + self.log_bf10)


def suits(data: Model, null: float) -> bool:
    """Whether effects can lie on a grid about this null, and no data can rule it out."""
    domain = data.parameter.domain
    inside = domain.bounds.low < null < domain.bounds.high
    return (inside or domain is VARIANCES) and not (data.has("support") or domain.whole_numbers)


@rowwise()
def _locations(data: Model) -> tuple[Real, Real]:
    centre, scale = data.location()
    return jnp.asarray(centre, float), jnp.asarray(scale, float)


def fit_any_shape(data: Model, null: float, side: Side | None) -> Fit:
    """For concrete data on the host, and a null that `suits` them."""
    domain, (centres, scales) = data.parameter.domain, _locations(data)
    if null > domain.bounds.low:
        with float64_scope():
            origin = float(domain.free(np.float64(null)))
        unit = np.quantile(scales, 0.1)  # The more precise tests see the most of the shape.
        offsets, widths, narrow = _about_zero(np.abs(centres - origin).max() / unit, side)
        grid = Anchor(origin + unit * offsets, unit * widths)
    else:  # With no effect, the likelihood of a variance is centred where it starts to fall.
        origin = np.quantile(centres, 0.1)
        steps = np.arange(origin, centres.max() + 2, 0.6)
        grid, narrow = Anchor(steps, np.full_like(steps, 0.4)), np.zeros(len(steps), bool)
    found, moments = _fit_grid(data, null, side, grid, narrow)
    if (1 - found.null_share) * centres.size < _FEWEST_EFFECTS:
        return found
    single, (centre, scale) = _fit_one_peak(data, null, side, moments, found)
    # A peak that is no wider than the noise could be the null itself.
    clear = math.hypot(centre - origin, scale) > 1.5 * np.median(scales)
    return single if single.converged and clear else found


def _fit_grid(
    data: Model, null: float, side: Side | None, grid: Anchor, narrow: np.ndarray
) -> tuple[Fit, Anchor]:
    """The mixture comes with its mean and standard deviation on the free scale."""
    domain, count = data.parameter.domain, math.prod(data.shape)
    components = [_peak(domain, Anchor(*each)) for each in np.transpose(grid)]
    # Each test's likelihood under the null, and under each component, over the greatest of them.
    ratios = np.zeros((count + 2, 1 + len(components)), order="F")
    for at, component in enumerate(components, 1):
        ratios[:count, at] = bayes_factor(data, null, side, component).log_bf10.ravel()
    greatest = ratios[:count].max(1, keepdims=True)
    np.exp(ratios[:count] - greatest, out=ratios[:count])
    # Pseudo-observations: √n nulls, about one standard error of the share, and one wide effect.
    ratios[-2, 0] = ratios[-1, -1] = 1
    counts = np.concatenate([np.ones(count), [math.sqrt(count), 1]])
    # Narrow components are penalised, so that estimates do not gather at chance peaks.
    penalties = 1 + np.concatenate([[0], narrow]) / math.sqrt(count)
    weights, converged = best_weights(ratios, counts / counts.sum(), penalties)

    kept = np.flatnonzero(weights[1:] > 1e-3 / count)
    shares = weights[1:][kept] / weights[1:][kept].sum()
    log_bf10 = np.log(ratios[:count, kept + 1] @ shares) + greatest[:, 0]
    components, mean = [components[at] for at in kept], shares @ grid.centre[kept]
    spread = math.sqrt(shares @ ((grid.centre[kept] - mean) ** 2 + grid.scale[kept] ** 2))
    # A mixture is restricted to the alternative as a whole, and its components were one by one.
    shares /= [_mass(each, domain, null, side) for each in components]
    prior = Mixture(components, list(shares / shares.sum()))
    return Fit(prior, weights[0], log_bf10.reshape(data.shape), converged), Anchor(mean, spread)


def _fit_one_peak(
    data: Model, null: float, side: Side | None, peak: Anchor, rival: Fit
) -> tuple[Fit, Anchor]:
    """Fisher scoring, which converges in a few steps if the shape is right, and else gives up.

    Differences stand in for derivatives, which would forgo the Bayes factor's quick formulas.
    """
    share, small, best = rival.null_share, 1e-3, rival.log_ratios().sum()

    def moved(shift: float, growth: float) -> Anchor:
        return Anchor(peak.centre + shift * peak.scale, peak.scale * math.exp(growth))

    def fit_at(shift: float, growth: float) -> Fit:
        prior = _peak(data.parameter.domain, moved(shift, growth))
        return Fit(prior, share, bayes_factor(data, null, side, prior).log_bf10, False)

    for _ in range(15):
        fit = fit_at(0, 0)
        logs = fit.log_ratios()
        slopes = [(fit_at(*x).log_ratios() - fit_at(*-x).log_ratios()) for x in small * np.eye(2)]
        in_share = np.exp(-logs) - np.exp(fit.log_bf10 - logs)
        scores = np.reshape([*np.divide(slopes, 2 * small), in_share], (3, -1))
        step = np.linalg.lstsq(scores @ scores.T, scores.sum(1))[0]
        gain = step @ scores.sum(1)  # about twice what is left to gain
        if gain < 1e-9:
            return fit._replace(converged=logs.sum() > best - _CHANCE_GAIN), peak
        step /= max(1, 2 * np.abs(step[:2]).max())
        peak, share = moved(*step[:2]), share + step[2]
        hopeless = logs.sum() + 5 * gain < best - _CHANCE_GAIN
        if hopeless or not 0.75 * rival.null_share < share < 1:
            break
    return fit, peak


def _about_zero(reach: float, side: Side | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The components' centres and widths, and which are narrow. The last is the widest."""
    doublings = math.log2(np.clip(reach, 4, 1e6))
    wide_at = 1.25 * 1.5 ** np.arange(doublings / math.log2(1.5) + 0.5)
    centres = np.concatenate([_NARROW_AT, wide_at])
    widths = np.concatenate([np.full_like(_NARROW_AT, _NARROW_WIDTH), wide_at / 4])
    signs = {None: (-1, 1), "greater": (1,), "less": (-1,)}[side]
    centred = 2.0 ** np.arange(1, doublings + 0.5)
    narrow = np.tile(np.arange(len(centres)) < len(_NARROW_AT), len(signs))
    return (
        np.concatenate([*(sign * centres for sign in signs), np.zeros_like(centred)]),
        np.concatenate([np.tile(widths, len(signs)), centred]),
        np.concatenate([narrow, np.zeros(len(centred), bool)]),
    )


def _peak(domain: Domain, free: Anchor) -> Prior:
    """The prior that is most like a normal one with this centre and scale on the free scale."""
    if domain.bounds.low == 0 and domain.bounds.high > 1:
        return LogNormal(*free)
    with float64_scope():
        if domain.bounds == PROBABILITIES.bounds:
            centre, scale = map(float, PROBABILITIES.convert_anchor(free, domain))
            odds = np.exp(np.clip([centre, -centre], -50, 50))
            return Beta(*np.clip((1 + odds) / scale**2, 0.1, 1e9))
        stretch = math.exp(domain.log_jacobian(free.centre))
        return Normal(float(domain.value(free.centre)), free.scale * stretch)


def _mass(prior: Prior, domain: Domain, null: Real, side: Side | None) -> Real:
    """A prior's mass on the alternative."""
    if side is None and domain.holds(prior.domain):
        return 1.0
    law = posterior(None, prior)
    below = law.cdf(null if side == "greater" else domain.bounds.low)
    return law.cdf(null if side == "less" else domain.bounds.high) - below


def log_bf10_by_component(data: Model, null: Real, side: Side | None, prior: Mixture) -> Real:
    """For a point null. Unlike the mixture as a whole, each component has its quick formulas."""
    domain = data.parameter.domain
    parts = [(share * _mass(each, domain, null, side), each) for share, each in terms(prior)]

    def add(xp: ModuleType, total: Real, weight: Real, log_bf10: Real) -> Real:
        return xp.logaddexp(total, xp.log(weight) + log_bf10)

    total, whole = np.float64(-math.inf), sum(weight for weight, _ in parts)
    for weight, each in parts:
        total = apply(add, total, weight / whole, bayes_factor(data, null, side, each).log_bf10)
    return total
