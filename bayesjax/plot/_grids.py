"""The values over which a result is drawn or tabulated."""

import math
from typing import Any

import numpy as np

from .._hypotheses import Interval
from .._models.protocol import Model, as_model
from .._numerics.checks import Bounds
from ..priors._custom import parameters_of

# The names under which the families keep their width, in order of preference.
_WIDTHS = ("scale", "kappa")


def one_data_set(data: Any) -> Model:
    if as_model(data).shape:
        raise ValueError(f"data must hold one data set for a plot, but has shape {data.shape}")
    return data


def is_positive(bounds: Bounds) -> bool:
    return (bounds.low, bounds.high) == (0, math.inf)


def ends_of(hypothesis: Any) -> list[float]:
    if isinstance(hypothesis, Interval):
        return [float(hypothesis.low), float(hypothesis.high)]
    return [] if hypothesis is None else [float(hypothesis)]


def spanning(values: Any, bounds: Bounds, count: int, margin: float = 0.05) -> np.ndarray:
    """Points inside `bounds` that reach a little beyond `values`: even in logs, if positive."""
    values = np.array([value for value in values if bounds.contains(value)], float)
    there, back = (np.log, np.exp) if is_positive(bounds) else (np.asarray, np.asarray)
    low, high = there(values.min()), there(values.max())
    room = margin * (high - low) or 1.0
    start, stop = max(back(low - room), bounds.low), min(back(high + room), bounds.high)
    inset = 1e-4 * (stop - start) * ~bounds.contains(np.array([start, stop]))
    return back(np.linspace(there(start + inset[0]), there(stop - inset[1]), count))


def width_name(prior: Any) -> str | None:
    """The prior's parameter that a robustness check varies, unless another is asked for."""
    known = parameters_of(prior)
    # A beta or gamma prior has no one width, and the scale of a beta prime is its centre.
    widths = [name for name in _WIDTHS if name in known and "a" not in known]
    return widths[0] if widths else "concentration" if "a" in known else None


def varied(prior: Any, name: str, values: Any) -> Any:
    """The prior with one parameter set to `values`. "concentration" is a + b, at the same a/b."""
    known = parameters_of(prior)
    if name == "concentration" and "a" in known:
        changes = {each: values * known[each] / (known["a"] + known["b"]) for each in "ab"}
    elif name in known:
        changes = {name: values}
    else:
        names = ", ".join([*known, *["concentration"] * ("a" in known)]) or "none"
        raise ValueError(f"the prior's parameters are {names}, and {name!r} is not among them")
    return type(prior)(**{**known, **changes})


def value_in_use(prior: Any, name: str) -> float:
    known = parameters_of(prior)
    varied(prior, name, np.float64(known.get(name, 1)))  # refuses a name that it lacks
    return float(known["a"] + known["b"] if name == "concentration" else known[name])
