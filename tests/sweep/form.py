"""The form of a check in the accuracy sweep, and how one is run.

To sweep a model, list its `Check`s in a module and add that module to `tests/sweep.py`.
"""

import math
import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

ROUTES = ("single", "mixed", "many", "float32", "float32 many")
_MANY = 16384


class Check(NamedTuple):
    """One number, by the package and by an oracle. Both take a case's entries by name."""

    name: str
    #: `draw(rng, size)` gives a case of about `size` observations, as a dictionary of floats.
    draw: Callable
    ours: Callable
    #: It may give NaN for a case that has no answer, which is then left out.
    exact: Callable
    #: Errors are relative to the larger of this and the exact value: 1 for a log Bayes factor.
    floor: float = 0.0
    #: In float64, up to 1e7 observations.
    tolerance: float = 1e-8
    smallest: float = 1
    #: The entry that is an array on the routes for many rows, while the others stay single.
    varying: str = "null"
    routes: tuple = ROUTES


class Outcome(NamedTuple):
    """One case on one route. `share` is the part of the tolerance that the error takes."""

    share: float
    error: float
    case: dict
    found: float
    exact: float


def log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def cases_of(check, count, seed=0):
    """(size, case, exact value). Entries are float32 numbers, so both precisions see the same."""
    rng = np.random.default_rng([seed, zlib.crc32(check.name.encode())])
    cases = []
    while len(cases) < count:
        size = round(log_uniform(rng, check.smallest, (30, 1e4, 1e7, 1e9)[len(cases) % 4]))
        case = {name: float(np.float32(x)) for name, x in check.draw(rng, float(size)).items()}
        if not math.isnan(exact := float(check.exact(**case))):
            cases.append((size, case, exact))
    return cases


def tolerance(check, route, size):
    if route.startswith("float32"):
        return 1e-4 if size <= 1e4 else 1e-3 if size <= 1e6 else math.inf
    return check.tolerance if size <= 1e7 else 1e-6


def _attempt(check, case):
    try:
        return np.asarray(check.ours(**case), float)
    except ValueError as error:
        single = any(getattr(value, "dtype", None) == np.float32 for value in case.values())
        return None if single and re.search("too (coarse|narrow)", str(error)) else np.nan


def _found(check, route, case):
    convert = jnp.float32 if route.startswith("float32") else np.float64
    case = {name: convert(value) for name, value in case.items()}
    if route.endswith("many"):
        case[check.varying] = case[check.varying] * np.ones(_MANY, np.float32)
    found = _attempt(check, case)
    return None if found is None else float(np.ravel(found)[-1])


def _rounding_cost(check, case, epsilon):
    """How far the result moves if each input is off by a rounding error."""
    base, total = _attempt(check, case), 0.0
    for name, value in case.items():
        if value % 1 or abs(value) > 2**24:
            with np.errstate(invalid="ignore"):
                change = _attempt(check, {**case, name: value * (1 + 1e-10)}) - base
            total += abs(change) * 1e10 * epsilon if np.isfinite(change) else 0.0
    return total


def run(check, route, cases):
    """The outcomes, worst first. Float32 errors are net of what rounding the inputs costs.

    A case that float32 refuses, saying that it is too coarse or the prior too narrow, is left out.
    """
    cases = [entry for entry in cases if tolerance(check, route, entry[0]) < math.inf]
    if route == "mixed":
        columns = {name: np.array([c[name] for _, c, _ in cases]) for name in cases[0][1]}
        results = np.broadcast_to(_attempt(check, columns), len(cases))
    else:
        results = [_found(check, route, case) for _, case, _ in cases]
    outcomes = []
    for (size, case, exact), found in zip(cases, results, strict=True):
        if found is None:
            continue
        unit, allowed = max(abs(exact), check.floor, 1e-300), tolerance(check, route, size)
        error = 0.0 if found == exact else abs(found - exact) / unit
        if route.startswith("float32") and error > allowed / 100:
            error = max(error - _rounding_cost(check, case, 2.0**-23) / unit, allowed / 100)
        error = math.inf if math.isnan(error) else error
        outcomes.append(Outcome(error / allowed, error, case, found, exact))
    return sorted(outcomes, key=lambda outcome: -outcome.share)
