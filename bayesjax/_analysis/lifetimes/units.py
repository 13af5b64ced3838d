"""How many units a life test needs to see its failures in time."""

import math

from ..._design.plans import one_number
from ..._engine.checks import POSITIVE
from ..._inference.results import Result

#: The chance with which `Units.assured` give the failures.
ASSURANCE = 0.9


class Units(Result):
    """The fewest units that give some failures: on average (`expected`), or with 90% chance.

    `failing` is the chance that a unit fails during the test.
    """

    mean_life: float
    failing: float
    expected: int
    assured: int
    columns = ("mean_life", "failing", "expected", "assured")

    def report(self) -> str:
        return (
            f"With a mean life of {self.mean_life:g}, {self.failing:.1%} of units fail in time."
            f" {self.expected:,} units give the failures on average, and {self.assured:,} with"
            f" {ASSURANCE:.0%} chance."
        )


def units_for_failures(failures: float, *, mean_life: float, duration: float) -> Units:
    """The units to put on test, in one group, to see this many failures within a time.

    They start together, have exponential lifetimes and are not replaced.

    Args:
        failures: The failures wanted, as from `sample_size`.
        mean_life: The units' mean life.
        duration: The time available, in the unit of `mean_life`.

    Returns:
        The units that give the failures on average, and those that do so with 90% chance.

    >>> import bayesjax as bj
    >>> bj.units_for_failures(63, mean_life=1000, duration=500).expected
    161
    """
    from scipy.stats import nbinom

    given = {"failures": failures, "mean_life": mean_life, "duration": duration}
    failures, mean_life, duration = (one_number(k, POSITIVE.accept(k, x)) for k, x in given.items())
    failing, failures = -math.expm1(-duration / mean_life), math.ceil(failures)
    if failures > 1e12 * failing:
        raise ValueError("duration is so far below the mean life that hardly a unit would fail")
    survivors = int(nbinom.ppf(ASSURANCE, failures, failing))
    return Units(mean_life, failing, math.ceil(failures / failing), failures + survivors)
