"""How many units a life test needs to see its failures in time."""

import math
from typing import NamedTuple

#: The chance with which `Units.assured` give the failures.
ASSURANCE = 0.9


class Units(NamedTuple):
    """For one group of units that start together and are not replaced."""

    mean_life: float
    #: The chance that a unit fails during the test.
    failing: float
    #: The fewest units that give the failures on average, and with chance `ASSURANCE`.
    expected: int
    assured: int

    @classmethod
    def of(cls, failures: float, mean_life: float, duration: float) -> "Units":
        from scipy.stats import nbinom

        failing, failures = -math.expm1(-duration / mean_life), math.ceil(failures)
        if failures > 1e12 * failing:
            raise ValueError("duration is so far below the mean life that hardly a unit would fail")
        survivors = int(nbinom.ppf(ASSURANCE, failures, failing))
        return cls(mean_life, failing, math.ceil(failures / failing), failures + survivors)
