"""From risk sets to the fields of `CoxRatio`: a short list of odds, however long the samples."""

from types import ModuleType

import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from ...._numerics.types import Real
from ...raw.columns import Summary
from .risk_sets import risk_sets

# Panels of log odds, wide enough for 1e8 units. The interpolation's error is about 1e-13.
_PANELS, _WIDTH, _NODES = 24, 3.0, 20
_POINTS = chebyshev.chebpts1(_NODES)
_GRID = (_WIDTH * (np.arange(_PANELS)[:, None] - _PANELS / 2 + (_POINTS + 1) / 2)).ravel()


def cox_fields(xp: ModuleType, one: Summary, two: Summary) -> Summary:
    sets = risk_sets(xp, one, two)
    odds, (first, second) = sets.odds(xp), sets.at_risk
    units, tied = xp.maximum(first + second, 1), sets.tied[0] + sets.tied[1]
    share = xp.where(odds > 0, first, 0.0) / units
    ones = xp.ones(odds.shape[-1])  # XLA's products are quicker than its sums.
    fields = {
        "events1": one["events"],
        "events2": two["events"],
        "compared1": xp.where(odds > 0, sets.in_first, 0.0) @ ones,
        "expected1": share @ ones,
        "variance": (share * (1 - share) * (units - tied) / xp.maximum(units - 1, 1)) @ ones,
    }
    if xp is np:
        longest = np.count_nonzero(odds, axis=-1).max(initial=0)
        odds = np.flip(np.sort(odds, axis=-1), -1)[..., :longest]
    length = odds.shape[-1]
    if length > _GRID.size:
        return fields | _on_grid(xp, odds)
    # Traced samples compile for their own length anyway. The others share a few lengths.
    spare = max(1 << (length - 1).bit_length(), 16) - length if xp is np else 0
    return fields | {"odds": xp.pad(odds, [(0, 0)] * (odds.ndim - 1) + [(0, spare)])}


def _on_grid(xp: ModuleType, odds: Real) -> Summary:
    """Weights at fixed odds that give any smooth function of the log odds the same sum.

    Each failure is shared among the nodes of its panel as Chebyshev interpolation would weigh them.
    """
    batch, rows = odds.shape[:-1], odds.reshape(-1, odds.shape[-1])
    place = xp.log(xp.where(rows > 0, rows, 1.0)) / _WIDTH + _PANELS / 2
    panel = xp.clip(xp.floor(place), 0, _PANELS - 1)
    within = (2 * (place - panel) - 1).ravel()
    bins = (panel.astype(int) + _PANELS * xp.arange(len(rows))[:, None]).ravel()
    count = len(rows) * _PANELS
    term = xp.where(rows > 0, 1.0, 0.0).ravel()
    following, moments = term * within, []
    for _ in range(_NODES):
        moments.append(
            np.bincount(bins, term, count) if xp is np else jnp.zeros(count).at[bins].add(term)
        )
        term, following = following, 2 * within * following - term
    to_nodes = xp.asarray(np.linalg.inv(chebyshev.chebvander(_POINTS, _NODES - 1)), float)
    weights = (xp.stack(moments, -1) @ to_nodes).reshape(*batch, _GRID.size)
    return {"odds": xp.asarray(np.exp(_GRID), float) + 0 * weights, "weights": weights}
