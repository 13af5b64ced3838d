"""The values over which a result is drawn or tabulated."""

from collections.abc import Iterable

import numpy as np

from .._domains import is_positive
from .._engine.checks import Bounds
from .._hypotheses import Hypothesis, ends_of
from .._inference.estimates import compatible
from .._models.protocol import Model
from .._numerics.types import Real
from ..priors._base import PriorLike
from ..priors._parameters import parameters_of, with_parameters

# The names under which the families keep their width, in order of preference.
_WIDTHS = ("scale", "kappa")


def spanning(
    values: Iterable[Real], bounds: Bounds, count: int, margin: float = 0.05
) -> np.ndarray:
    """Points inside `bounds` that reach a little beyond `values`: even in logs, if positive."""
    inside = np.array([value for value in values if bounds.contains(value)], np.float64)
    forward, back = (np.log, np.exp) if is_positive(bounds) else (np.asarray, np.asarray)
    low, high = forward(inside.min()), forward(inside.max())
    room = margin * (high - low) or 1.0
    start, stop = max(back(low - room), bounds.low), min(back(high + room), bounds.high)
    # An end that the bounds exclude moves just inside them.
    inset = 1e-4 * (stop - start) * ~bounds.contains(np.array([start, stop]))
    return back(np.linspace(forward(start + inset[0]), forward(stop - inset[1]), count))


def nulls_around(data: Model, null: Hypothesis | None, threshold: float, count: int) -> np.ndarray:
    """A grid that takes in the null and goes well past the threshold on each side."""
    wide = compatible(data, 1.6 * max(threshold, 5))
    values = [wide.lower, wide.upper, *ends_of(null)]
    return spanning(values, data.parameter.domain.bounds, count)


def around(value: float, count: int) -> np.ndarray:
    """From a tenth to ten times a positive value; otherwise, one unit to each side."""
    return value * np.geomspace(0.1, 10, count) if value > 0 else value + np.linspace(-1, 1, count)


def width_name(prior: PriorLike) -> str | None:
    """The prior's parameter that a robustness check varies, unless another is asked for."""
    known = parameters_of(prior)
    if "a" in known:  # A beta prior has no one width, and the scale of a beta prime is its centre.
        return "concentration"
    return next((name for name in _WIDTHS if name in known), None)


def value_in_use(prior: PriorLike, name: str) -> float:
    """The prior's parameter of this name. "concentration" is a + b."""
    known = parameters_of(prior)
    known |= {"concentration": known["a"] + known["b"]} if "a" in known else {}
    if name not in known:
        names = ", ".join(known) or "none"
        raise ValueError(f"the prior's parameters are {names}, and {name!r} is not among them")
    return float(known[name])


def varied(prior: PriorLike, name: str, values: Real) -> PriorLike:
    """The prior with one parameter set to `values`. Its concentration changes at the same a/b."""
    known, used = parameters_of(prior), value_in_use(prior, name)
    if name != "concentration":
        return with_parameters(prior, {name: np.asarray(values, float)})
    return type(prior)(**known | {each: values * known[each] / used for each in "ab"})
