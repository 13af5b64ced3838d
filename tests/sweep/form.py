"""The form of a check in the accuracy sweep, and how one is run.

To sweep a model, list its `Check`s in a module and add that module to `__main__.py`.
"""

import math
import zlib
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import jax.numpy as jnp
import numpy as np

from bayesjax._engine.errors import RowError
from bayesjax._engine.solving import solver

#: One row; all the cases as a batch; a large batch by its methods, and by a table; float32 input.
ROUTES = ("single", "mixed", "many", "table", "float32")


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
    #: Up to 1e7 observations.
    tolerance: float = 1e-8
    smallest: float = 1
    #: The entry that is an array on the routes "many" and "table", while the others stay single.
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
    """A float32 result is allowed its one rounding, and no more."""
    return (check.tolerance if size <= 1e7 else 1e-6) + 2.0**-24 * (route == "float32")


def _last_row(check, case):
    """The result in the last row, for which any other rows that are refused make way."""
    while True:
        try:
            return float(np.ravel(check.ours(**case))[-1])
        except RowError as error:
            if error.failed.ndim == 0 or error.failed[-1]:
                return math.nan
            case = {**case, check.varying: case[check.varying][~error.failed]}


def _found(check, route, case):
    convert = jnp.float32 if route == "float32" else np.float64
    case = {name: convert(value) for name, value in case.items()}
    if route in ("many", "table"):
        case[check.varying] = case[check.varying] * np.linspace(0.99, 1, 2 * solver.TABLE_ROWS)
    if route != "many":
        return _last_row(check, case)
    with mock.patch.object(solver, "table_for", return_value=None):
        return _last_row(check, case)


def run(check, route, cases):
    """The outcomes, worst first."""
    if route == "mixed":
        columns = {name: np.array([c[name] for _, c, _ in cases]) for name in cases[0][1]}
        results = check.ours(**columns)
    else:
        results = [_found(check, route, case) for _, case, _ in cases]
    outcomes = []
    for (size, case, exact), found in zip(cases, results, strict=True):
        if route == "float32" and not 1e-37 < abs(exact) < 1e38 and not check.floor:
            continue  # The type has no such number.
        error = 0.0 if found == exact else abs(found - exact) / max(abs(exact), check.floor, 1e-300)
        error = math.inf if math.isnan(error) else error
        outcomes.append(Outcome(error / tolerance(check, route, size), error, case, found, exact))
    return sorted(outcomes, key=lambda outcome: -outcome.share)
