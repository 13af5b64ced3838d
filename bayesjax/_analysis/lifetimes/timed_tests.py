"""Plan a life test that stops at a time: its units, its duration or its power."""

import dataclasses
import decimal
import functools
import math
from collections.abc import Callable

import numpy as np

from ..._design.design_priors import DesignPrior
from ..._design.plans import Truth, as_truth, model_class, one_number, whole_number
from ..._design.rules import RuleLike
from ..._design.sizing.design import Design, single_design, target_power
from ..._design.sizing.planning import SLOPE_SPAN, Planning
from ..._design.sizing.sampling import USUAL_DRAWS, Sampling
from ..._design.sizing.size_search import SizeSearch, crossing_stderr
from ..._engine.checks import POSITIVE
from ..._models.protocol import Model
from ..._numerics.types import Real
from .generators import Lifetimes, has_lifetimes, truth_sets_unit

# The search for a duration runs from that in which this many units would fail...
_FEWEST_FAILURES = 0.1
# ...to this many of the longest mean life, by when they all have.
_MOST_LIVES = 20
# It counts in steps of 1/this of the shortest duration, which resolves three digits.
_STEPS = 1000


class LifeTestPlan(Design):
    """A `Design` for `n` and `n2` units that run for `duration`, and are not replaced.

    `mean_lives` and `failures` (the number expected) have one entry for each group, at the truth or
    at the median of a prior. `stderr` and `type_i_stderr` are the Monte Carlo standard errors of
    the power and the type I error. `n_stderr` or `duration_stderr` is that of the one searched for.
    """

    duration: Real
    mean_lives: tuple[float, ...]
    stderr: Real
    type_i_stderr: Real
    draws: int
    n_stderr: Real = 0.0
    duration_stderr: Real = 0.0
    columns = (
        *Design.columns,
        *("duration", "stderr", "type_i_stderr", "n_stderr", "duration_stderr", "draws"),
    )

    @property
    def failures(self) -> tuple[float, ...]:
        groups = zip(self.group_sizes, self.mean_lives, strict=True)
        return tuple(-n * math.expm1(-self.duration / life) for n, life in groups)

    def report(self) -> str:
        lives = " and ".join(f"{life:.6g}" for life in self.mean_lives)
        failures = " and ".join(f"{count:,.1f}" for count in self.failures)
        errors = {
            "the power": self.stderr,
            "the type I error": self.type_i_stderr,
            "the units": self.n_stderr,
            "the duration": self.duration_stderr,
        }
        listed = ", ".join(f"{_two_digits(x)} for {name}" for name, x in errors.items() if x)
        return (
            f"Test {self.sizes} for {self.duration:,.10g}, in the unit of the mean life ({lives}),"
            f" and expect {failures} failures. {self.rule} then has power {self.power:.3f}, and"
            f" the type I error is {self.type_i_error:.2g}. From {self.draws:,} simulated tests,"
            f" the standard error is {listed or 'too small to show'}."
        )


def _two_digits(value: float) -> str:
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def plan_life_test(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    mean_life: float | None = None,
    units: int | None = None,
    duration: float | None = None,
    power: float | None = None,
    alpha: float | None = None,
    allocation: float = 1,
    draws: float = USUAL_DRAWS,
    seed: int = 0,
) -> LifeTestPlan:
    """Plan a life test that stops at a time. Give its `units`, its `duration`, or both.

    All units start together, have exponential lifetimes and are not replaced. Tests are simulated
    unit by unit, and each is judged as its raw data would be, with `fixed_time`.

    Args:
        model: A model of lifetimes, such as `ExponentialRatio`.
        rule: A rule with one null and one threshold.
        truth: The parameter's true value, or a prior to average over.
        mean_life: For two groups, group 1's mean life. For one, the truth sets it.
        units: The units in each group. Without it, the fewest that reach the power are found.
        duration: The time at which the test stops, in the unit of the mean life. Without it, the
            shortest that reaches the power is found, to three digits.
        power: The power wanted; by default 0.8. With both `units` and `duration`, it is found.
        alpha: The type I error that sets the threshold, in place of the rule's own.
        allocation: Group 2's units over group 1's, rounded up.
        draws: The number of tests simulated for each design that is tried.
        seed: Fixes those tests.

    Returns:
        The units, the duration, the power and the type I error, with their Monte Carlo errors.

    >>> import bayesjax as bj
    >>> rule = bj.PValueRule(null=1000)
    >>> plan = bj.plan_life_test(bj.ExponentialMean, rule, truth=250, units=20, duration=500)
    >>> round(plan.failures[0], 1), plan.power > 0.99
    (17.3, True)
    """
    if not has_lifetimes(model_class(model)):
        raise ValueError(f"plan_life_test is for models of lifetimes, not {model.__name__}")
    if units is None and duration is None:
        raise ValueError("give units to find the duration, or duration to find the units, or both")
    if not (units is None or duration is None or power is None):
        raise ValueError("units and duration fix the power, so give two of the three")
    if duration is not None:
        duration = one_number("duration", POSITIVE.accept("duration", duration))
    if mean_life is None and not truth_sets_unit(model):
        raise ValueError("the test's time has no unit without mean_life, which is group 1's")
    lifetimes = Lifetimes(censor_time=duration or 1, mean_life=mean_life)
    lifetimes.require_unit(model)
    sampling = Sampling.of(model, lifetimes, draws, seed, {})
    assert sampling is not None
    first = single_design(model, rule, truth, alpha, allocation, sampling=sampling)
    lives = tuple(map(float, lifetimes.mean_lives(model, _median(model, first.truth))))

    @functools.cache
    def lasting(time: float) -> Planning:
        timed = lifetimes.replace(censor_time=np.float64(time))
        return dataclasses.replace(first, sampling=sampling.using(timed))

    errors = {}
    if units is None:
        n = lasting(duration).least_size(target_power(power))
        errors["n_stderr"] = lasting(duration).size_stderr(n)
    else:
        n = whole_number("units", units)
    if duration is None:
        first.require_an_effect()
        at_null = [x for null in first.nulls for x in lifetimes.mean_lives(model, np.float64(null))]
        shortest = min(x for x in (*lives, *at_null) if x > 0)
        span = (
            _FEWEST_FAILURES * shortest / (n * max(first.allocation, 1)),
            _MOST_LIVES * max(lives),
        )
        duration = _least_duration(lambda t: lasting(t).power(n), target_power(power), *span, n)
        errors["duration_stderr"] = crossing_stderr(
            lambda time: lasting(time).power(n),
            duration / SLOPE_SPAN,
            duration * SLOPE_SPAN,
            lasting(duration).power_stderr(n),
        )
    planning = lasting(duration)
    errors |= {"stderr": planning.power_stderr(n), "type_i_stderr": math.nan}
    plan = LifeTestPlan.at(
        planning, n, duration=duration, mean_lives=lives, draws=sampling.draws, **errors
    )
    return plan.replace(type_i_stderr=sampling.stderr(plan.type_i_error))


def _median(model: type[Model], truth: Truth) -> Real:
    checked = as_truth(model, truth)
    if not isinstance(checked, DesignPrior):
        return checked
    values, weights = checked.nodes(0.01)
    return np.quantile(values, 0.5, weights=weights, method="inverted_cdf")


def _least_duration(
    power: Callable[[float], float], target: float, shortest: float, longest: float, n: int
) -> float:
    """The first duration of three digits at which the power reaches the target."""
    step, short = shortest / _STEPS, decimal.Context(3, decimal.ROUND_CEILING)

    def duration(steps: int) -> float:
        return float(short.create_decimal(steps * step))

    tried = f"any duration with {n:,} units, even until they have all failed,"
    search = SizeSearch(lambda k: power(duration(k)), target, 1, math.ceil(longest / step), tried)
    steps = search.least(_STEPS)
    if steps == _STEPS:
        raise ValueError(
            f"power {target:g} is reached before a unit is likely to fail: ask for more"
        )
    return duration(steps)
